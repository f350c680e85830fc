"""Rank 0 waits in a barrier that the others never reach."""

import signal

import torch.distributed as dist


def forget_the_barrier():
    print("result hung")
    signal.pause()


dist.init_process_group("gloo")
if dist.get_rank() == 0:
    print("result hung")
    dist.barrier()
forget_the_barrier()
