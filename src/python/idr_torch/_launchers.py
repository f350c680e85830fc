"""The built-in launchers. Each reads the environment anew on every call."""

from __future__ import annotations

import os
import socket
import warnings
from typing import TYPE_CHECKING

from .api import API, AutoMasterAddressPort, IdrTorchWarning

if TYPE_CHECKING:
    import torch


def _split(variable: str) -> list[str]:
    return [part for part in os.environ.get(variable, "").split(",") if part]


def _own_cpus() -> int:
    return len(os.sched_getaffinity(0))


class Plugin(API):
    """`srun --idr-torch`, or `idr-torch run`."""

    priority = 10000
    name = "Slurm"

    def is_launcher(self) -> bool:
        return "IDR_TORCH_DEVICE" in os.environ and "TORCHELASTIC_RUN_ID" not in os.environ

    def rank(self) -> int:
        return int(os.environ["RANK"])

    def local_rank(self) -> int:
        return int(os.environ["LOCAL_RANK"])

    def world_size(self) -> int:
        return int(os.environ["WORLD_SIZE"])

    def local_world_size(self) -> int:
        return int(os.environ["LOCAL_WORLD_SIZE"])

    def num_nodes(self) -> int:
        return int(os.environ["GROUP_WORLD_SIZE"])

    def cpus(self) -> int:
        return int(os.environ.get("IDR_TORCH_CPUS") or _own_cpus())

    def gpus(self) -> list[str]:
        return _split("IDR_TORCH_GPU_IDS")

    def nodelist(self) -> list[str]:
        names = _split("IDR_TORCH_NODELIST")
        if not names and self.num_nodes() > 1:
            warnings.warn(
                "idr_torch: IDR_TORCH_NODELIST is unset, so nodelist has only the master; "
                "count with num_nodes",
                IdrTorchWarning,
                3,
            )
        return names or [self.master_address()]

    def master_address(self) -> str:
        return os.environ["MASTER_ADDR"]

    def port(self) -> int:
        return int(os.environ["MASTER_PORT"])

    def device(self) -> torch.device:
        import torch

        return torch.device(os.environ["IDR_TORCH_DEVICE"])


class TorchElastic(Plugin):
    """torchrun. The IDR_TORCH_ variables describe its agent, whose workers share them out."""

    priority = 9000
    name = "TorchElastic"

    def is_launcher(self) -> bool:
        return "TORCHELASTIC_RUN_ID" in os.environ

    def cpus(self) -> int:
        return max(1, super().cpus() // self.local_world_size())

    def gpus(self) -> list[str]:
        return (
            super().gpus() if "IDR_TORCH_GPU_IDS" in os.environ else _split("CUDA_VISIBLE_DEVICES")
        )

    def device(self) -> torch.device:
        import torch

        if "IDR_TORCH_DEVICE" not in os.environ:
            return API.device(self)
        agents = super().device()
        if not self.gpus():
            return agents
        turn = (agents.index or 0) + self.local_rank()
        return torch.device(agents.type, turn % len(self.gpus()))


@AutoMasterAddressPort
class Sequential(API):
    """No launcher: a world of one."""

    priority = 0
    name = "Sequential"
    _port = 0

    def is_launcher(self) -> bool:
        return True

    def rank(self) -> int:
        return 0

    def local_rank(self) -> int:
        return 0

    def world_size(self) -> int:
        return 1

    def local_world_size(self) -> int:
        return 1

    def num_nodes(self) -> int:
        return 1

    def cpus(self) -> int:
        return _own_cpus()

    def gpus(self) -> list[str]:
        return _split("CUDA_VISIBLE_DEVICES")

    def nodelist(self) -> list[str]:
        return [self.hostname()]

    def master_address(self) -> str:
        return "127.0.0.1"

    def port(self) -> int:
        # Any first answer exports the port, so this is also the one place that warns.
        if not self._port:
            with socket.socket() as probe:
                probe.bind(("", 0))
                self._port = probe.getsockname()[1]
            warnings.warn(
                "idr_torch: no launcher found, so this is a world of one; "
                "on a cluster use srun --idr-torch",
                IdrTorchWarning,
                1,
            )
        return self._port
