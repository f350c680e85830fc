"""Trains for a quarter of a minute without a word."""

import os
import time

import heartbeat

beats = heartbeat.start()

import torch  # noqa: E402
import torch.distributed as dist  # noqa: E402

dist.init_process_group("gloo")
going = torch.ones(1)
model = torch.nn.Linear(256, 256)
dist.barrier()
heartbeat.stop(beats)
end = time.monotonic() + 15
while going.item():
    model(torch.ones(256, 256)).sum().backward()
    going = torch.tensor([float(time.monotonic() < end)])
    dist.all_reduce(going, dist.ReduceOp.MIN)
total = torch.tensor([dist.get_rank() + 1])
dist.all_reduce(total)
print(f"result {dist.get_rank()}/{dist.get_world_size()} {total.item()}\n", end="", flush=True)
dist.destroy_process_group()
# Python's own exit is one long silent call, which on a crowded machine outlasts the test's limit.
os._exit(0)
