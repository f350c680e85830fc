"""A Gloo loop with steps of 50 ms, in which the rank named by $SLOW needs 15 ms more."""

import os
import time

import torch
import torch.distributed as dist


def read_batch():
    if os.environ.get("SLOW") == os.environ["RANK"]:
        time.sleep(0.015)


def compute():
    time.sleep(0.05)


dist.init_process_group("gloo")
dist.barrier()
print("up\n", end="", flush=True)
while True:
    read_batch()
    compute()
    dist.all_reduce(torch.ones(1))
