"""The soak's program: deterministic DDP that resumes from its checkpoint, and fails on request.

A file "fault.RANK" asks that rank for a fault. The training ends at the step in the file "total".
While the file "block" exists, a rank whose peer has gone spins in C, as it would under NCCL.
While the file "upload" exists, it first sends something to the login node, for 6 s.
"""

import ctypes
import os
import pathlib
import signal
import socket
import sys
import time

import torch
import torch.distributed as dist

pause = float(sys.argv[1])
warned = []
for number in (signal.SIGUSR1, signal.SIGTERM):
    signal.signal(number, lambda *_: warned.append(True))
dist.init_process_group("gloo")
rank = dist.get_rank()
torch.manual_seed(0)
model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(8, 1))
optimizer = torch.optim.SGD(model.parameters(), lr=1e-4, momentum=0.9)


def go_wrong():
    request = pathlib.Path(f"fault.{rank}")
    if not request.exists():
        return
    fault = request.read_text()
    request.unlink()
    if fault == "kill":
        os.kill(os.getpid(), signal.SIGKILL)
    if fault == "hang":
        time.sleep(9999)
    # The same error twice within minutes is meant to stop a run, so the ranks have different ones.
    raise [ValueError, OSError][rank]("bad shard")


def block_or_fail(kind, error, traceback):
    if "gloo" in str(error) and os.path.exists("block"):
        lock, libc = ctypes.byref(ctypes.c_int()), ctypes.CDLL(None)
        libc.pthread_spin_init(lock, 0)
        libc.pthread_spin_lock(lock)
        libc.pthread_spin_lock(lock)
    if "gloo" in str(error) and os.path.exists("upload"):
        os.remove("upload")
        with socket.create_connection(("10.77.0.100", 2999)) as server:
            for _ in range(60):
                server.sendall(bytes(1000))
                time.sleep(0.1)
    usual_hook(kind, error, traceback)


usual_hook, sys.excepthook = sys.excepthook, block_or_fail
done, stop = 0, False
if os.path.exists("checkpoint"):
    done, weights, momenta = torch.load("checkpoint")
    model.load_state_dict(weights)
    optimizer.load_state_dict(momenta)
while not stop:
    began = time.time()
    go_wrong()
    torch.manual_seed(2 * done + rank)
    optimizer.zero_grad()
    (model(torch.randn(4, 8)) - torch.randn(4, 1)).square().mean().backward()
    optimizer.step()
    time.sleep(pause)
    done += 1
    votes = torch.tensor([len(warned) + (done >= int(pathlib.Path("total").read_text()))])
    dist.all_reduce(votes)
    stop = votes.item() > 0
    if rank == 0:
        if stop or done % 5 == 0:
            torch.save((done, model.state_dict(), optimizer.state_dict()), "checkpoint.new")
            os.replace("checkpoint.new", "checkpoint")
        print("trained", done, os.environ["IDR_TORCH_NODELIST"], time.time() - began, flush=True)
if rank == 0:
    print("weights", [value.tolist() for value in model.state_dict().values()])
dist.barrier()
dist.destroy_process_group()
