"""One step of a Gloo loop, whose time is logged. Usage: breaking.py none|once

With "once", rank 1 raises in its place if nothing has been logged yet.
"""

import os
import sys
import time

import torch
import torch.distributed as dist


def log(event):
    with open("events", "a") as events:
        print(event, time.time(), file=events)


dist.init_process_group("gloo")
time.sleep(0.1)
if sys.argv[1] == "once" and dist.get_rank() == 1 and not os.path.exists("events"):
    log("fault")
    raise ValueError("bad shard")
dist.all_reduce(torch.zeros(1))
if dist.get_rank() == 1:
    log("step")
dist.destroy_process_group()
