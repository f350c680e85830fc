"""One step of FSDP. Each rank prints how many of a layer's eight rows it holds."""

import torch
import torch.distributed as dist
from torch.distributed.fsdp import fully_shard

dist.init_process_group("gloo")
model = fully_shard(torch.nn.Linear(4, 8))
model(torch.ones(2, 4)).sum().backward()
print(f"result {dist.get_rank()} {len(model.weight.grad.to_local())}\n", end="")
dist.barrier()
dist.destroy_process_group()
