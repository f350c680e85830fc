"""Prints this process's place, and the sum of rank + 1."""

import torch
import torch.distributed as dist

dist.init_process_group("gloo")
total = torch.tensor([dist.get_rank() + 1])
dist.all_reduce(total)
print(f"result {dist.get_rank()}/{dist.get_world_size()} {total.item()}\n", end="")
dist.barrier()
dist.destroy_process_group()
