"""Rank 1 fails once, after the world has formed."""

import os

import torch
import torch.distributed as dist

dist.init_process_group("gloo")
dist.barrier()
if dist.get_rank() == 1 and not os.path.exists("failed"):
    open("failed", "w").close()
    raise RuntimeError("only this once")
total = torch.tensor([dist.get_rank() + 1])
dist.all_reduce(total)
print(f"result {dist.get_rank()}/{dist.get_world_size()} {total.item()}\n", end="")
dist.barrier()
dist.destroy_process_group()
