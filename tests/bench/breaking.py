"""One step of a Gloo loop, whose time is logged. Usage: breaking.py none|once|blocked

With "once", rank 1 raises in its place if nothing has been logged yet. With "blocked", rank 0 then
also behaves as under NCCL: it spins in C, where the manual's handler for SIGTERM cannot run.
"""

import ctypes
import os
import signal
import sys
import time

import torch
import torch.distributed as dist


def log(event):
    with open("events", "a") as events:
        print(event, time.time(), file=events)


def spin():
    lock, libc = ctypes.byref(ctypes.c_int()), ctypes.CDLL(None)
    libc.pthread_spin_init(lock, 0)
    libc.pthread_spin_lock(lock)
    libc.pthread_spin_lock(lock)


fault = "none" if os.path.exists("events") else sys.argv[1]
if fault == "blocked":
    signal.signal(signal.SIGTERM, lambda *_: None)
dist.init_process_group("gloo")
time.sleep(0.1)
if fault != "none" and dist.get_rank() == 1:
    log("fault")
    raise ValueError("bad shard")
if fault == "blocked":
    spin()
dist.all_reduce(torch.zeros(1))
if dist.get_rank() == 1:
    log("step")
dist.destroy_process_group()
