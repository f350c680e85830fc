"""torch.profiler under its old name. Its trace files already carry host, pid and rank."""

from torch.profiler import *  # noqa: F403


def __getattr__(name: str) -> object:
    import torch.profiler

    return getattr(torch.profiler, name)
