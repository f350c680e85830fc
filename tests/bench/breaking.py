"""A Gloo loop that logs each step's time, and whose two ranks take turns to raise.

Usage: breaking.py SECONDS FAULT_SECOND... The seconds count from the time in the file "start".
From the second in $BAD_FROM on, every rank on n2 has a hardware error.
"""

import os
import pathlib
import socket
import sys
import time

import torch
import torch.distributed as dist

start = float(pathlib.Path("start").read_text())
length, *faults = map(float, sys.argv[1:])
bad_from = float(os.environ.get("BAD_FROM", "inf"))


def log(event):
    with open("events", "a") as events:
        print(event, time.time(), file=events)


def go_wrong(now):
    if now >= bad_from and socket.gethostname() == "n2":
        log("fault")
        raise RuntimeError("CUDA error: uncorrectable ECC error encountered")
    for number, second in enumerate(faults):
        used = pathlib.Path(f"used.{start}.{number}")
        if now >= second and dist.get_rank() != number % 2 and not used.exists():
            used.touch()
            log("fault")
            raise ValueError(f"bad shard {number}")


dist.init_process_group("gloo")
is_over = torch.zeros(1)
while not is_over.item():
    time.sleep(0.1)
    go_wrong(time.time() - start)
    is_over += time.time() - start > length
    dist.all_reduce(is_over)
    if dist.get_rank() == 1:
        log("step")
dist.destroy_process_group()
