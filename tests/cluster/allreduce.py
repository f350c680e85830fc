"""Prints the sum of rank + 1 over the world. It knows nothing of Slurm."""

import datetime

import torch
import torch.distributed as dist

dist.init_process_group("gloo", timeout=datetime.timedelta(seconds=90))
total = torch.tensor([dist.get_rank() + 1])
dist.all_reduce(total)
print(total.item())
dist.barrier()
dist.destroy_process_group()
