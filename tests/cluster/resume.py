"""A Gloo loop that resumes from its checkpoint. Usage: resume.py FAULT

The last rank goes wrong at step 5: in the first attempt, or for "hardware" whenever it is on n2.
"""

import os
import signal
import socket
import sys

import torch
import torch.distributed as dist

fault = sys.argv[1]
attempt = int(os.environ["IDR_TORCH_ATTEMPT"])


def go_wrong():
    if fault == "hardware" and socket.gethostname() == "n2":
        raise RuntimeError("CUDA error: uncorrectable ECC error encountered")
    if attempt == 0 and fault == "raise":
        raise ValueError("bad shard 17")
    if attempt == 0 and fault == "hang":
        print("hanging\n", end="", flush=True)
        signal.pause()


dist.init_process_group("gloo")
rank, size = dist.get_rank(), dist.get_world_size()
state = torch.load("checkpoint") if os.path.exists("checkpoint") else torch.zeros(2)
first = int(state[0])
for step in range(first, 10):
    part = torch.tensor([1 / size, rank + 1])
    dist.all_reduce(part)
    state += part
    if rank == 0:
        torch.save(state, "checkpoint.new")
        os.replace("checkpoint.new", "checkpoint")
    dist.barrier()
    if step == 5 and rank == size - 1:
        go_wrong()
place = f"{rank}/{size} on {socket.gethostname()}"
print(f"result {place}: attempt {attempt} from step {first}, sum {state[1]:.0f}\n", end="")
dist.barrier()
dist.destroy_process_group()
