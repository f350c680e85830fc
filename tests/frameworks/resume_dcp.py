"""A loop with PyTorch's distributed checkpoint, no handler, and no search for a checkpoint."""

import argparse

import torch
import torch.distributed as dist
import torch.distributed.checkpoint as dcp

from model import Model, next_batch  # isort: skip

parser = argparse.ArgumentParser()
parser.add_argument("--resume")
resume = parser.parse_args().resume
dist.init_process_group("gloo")
model = torch.nn.parallel.DistributedDataParallel(Model())
optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
state = {"model": model.state_dict(), "done": torch.tensor(0)}
if resume:
    dcp.load(state, checkpoint_id=resume)
while state["done"] < 100_000:
    optimizer.zero_grad()
    model(next_batch(state["done"]))["loss"].backward()
    optimizer.step()
    state["done"] += 1
    if state["done"] % 20 == 0:
        dcp.save(state, checkpoint_id=f"out/step-{int(state['done'])}")
dist.destroy_process_group()
