"""Rank 1 of a Gloo loop fails in the way of some library. Usage: breaks.py WAY"""

import ctypes
import faulthandler
import os
import signal
import sys

import torch
import torch.distributed as dist

way = sys.argv.pop(1)
is_culprit = os.environ["RANK"] == "1"


class Shards(torch.utils.data.Dataset):
    def __len__(self):
        return 99

    def __getitem__(self, index):
        if is_culprit and index == 9 and way == "loader":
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


def train(_config=None):
    dist.init_process_group("gloo")
    if way == "checkpoint":
        save()
    workers = 1 if way == "loader" else 0
    for step in torch.utils.data.DataLoader(Shards(), batch_size=None, num_workers=workers):
        dist.all_reduce(torch.ones(1))
        if is_culprit and step == 5 and way == "cpp":
            faulthandler.enable()
            # std::__throw_length_error(), with no C++ frame above it that could catch it.
            ctypes.CDLL("libstdc++.so.6")._ZSt20__throw_length_errorPKc(b"a shard is too long")
        if is_culprit and step == 5 and way != "loader":
            raise ValueError("bad shard 17")


if way == "rich":
    import rich.traceback

    rich.traceback.install()
elif way == "loguru":
    from loguru import logger

    train = logger.catch(onerror=lambda _: sys.exit(1))(train)
elif way == "hydra":
    import hydra

    train = hydra.main(version_base=None)(train)
train()
