"""torchrun. The IDR_TORCH_ variables describe its agent, whose workers share them out."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from .environment import EnvironmentAPI

if TYPE_CHECKING:
    import torch


class TorchElasticAPI(EnvironmentAPI):
    priority = 9000
    name = "TorchElastic"

    def is_launcher(self) -> bool:
        return "TORCHELASTIC_RUN_ID" in os.environ

    def cpus(self) -> int:
        return max(1, super().cpus() // self.local_world_size())

    def device(self) -> torch.device:
        import torch

        agents = super().device()
        if "IDR_TORCH_DEVICE" not in os.environ or agents.type == "cpu":
            return agents
        turn = (agents.index or 0) + self.local_rank()
        return torch.device(agents.type, turn % max(1, len(self.gpus())))
