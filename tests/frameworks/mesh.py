import torch
import torch.distributed as dist
from torch.distributed.device_mesh import init_device_mesh

mesh = init_device_mesh("cpu", (2, 2), mesh_dim_names=("nodes", "local"))
total = torch.tensor([dist.get_rank()])
dist.all_reduce(total, group=mesh.get_group("nodes"))
print(f"result {dist.get_rank()} {total.item()}\n", end="")
dist.barrier()
dist.destroy_process_group()
