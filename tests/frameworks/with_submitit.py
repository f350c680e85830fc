import idr_torch
import submitit


def task():
    import torch

    idr_torch.init_process_group()
    total = torch.tensor([idr_torch.rank + 1])
    torch.distributed.all_reduce(total)
    torch.distributed.barrier()
    torch.distributed.destroy_process_group()
    return f"result {idr_torch.rank}/{idr_torch.world_size} {total.item()}"


executor = submitit.AutoExecutor("logs", cluster="slurm")
executor.update_parameters(nodes=2, slurm_srun_args=["--idr-torch=watch,profile=idr_torch"])
print(*executor.submit(task).results(), sep="\n")
