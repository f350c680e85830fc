import torch
import torch.distributed as dist
from torch.profiler import profile, tensorboard_trace_handler

dist.init_process_group("gloo")
with profile(on_trace_ready=tensorboard_trace_handler("traces")):
    dist.all_reduce(torch.ones(8))
dist.barrier()
dist.destroy_process_group()
