"""What a notebook's %%px cell does."""

import ipyparallel

client = ipyparallel.Client(timeout=90)
client.wait_for_engines(2, timeout=90)
cell = """
import torch, torch.distributed as dist
dist.init_process_group("gloo")
total = torch.tensor([dist.get_rank() + 1])
dist.all_reduce(total)
line = f"result {dist.get_rank()}/{dist.get_world_size()} {total.item()}"
"""
client[:].execute(cell, block=True)
print(*client[:]["line"], sep="\n")
