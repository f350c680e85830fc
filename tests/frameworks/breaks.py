"""Rank 1 of a Gloo loop fails in a part of PyTorch. Usage: breaks.py loader|checkpoint"""

import os
import signal
import sys

import torch
import torch.distributed as dist

way = sys.argv[1]
is_culprit = os.environ["RANK"] == "1"


class Shards(torch.utils.data.Dataset):
    def __len__(self):
        return 99

    def __getitem__(self, index):
        if is_culprit and index == 9:
            os.kill(os.getpid(), signal.SIGKILL)
        return index


def save():
    import torch.distributed.checkpoint as dcp

    class FullDisk(dcp.FileSystemWriter):
        def write_data(self, plan, planner):
            if is_culprit:
                raise OSError(122, "Disk quota exceeded")
            return super().write_data(plan, planner)

    dcp.save({"weight": torch.ones(9)}, storage_writer=FullDisk("saved"))


dist.init_process_group("gloo")
if way == "checkpoint":
    save()
for _ in torch.utils.data.DataLoader(Shards(), batch_size=None, num_workers=1):
    dist.all_reduce(torch.ones(1))
