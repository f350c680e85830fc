"""Any launcher that sets RANK and WORLD_SIZE. The environment is read anew on every call."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from ..utils import warn_once
from .base import API

if TYPE_CHECKING:
    import torch

# Holds the port of a world of one that this module exported, which is no launcher's.
EXPORTED_ALONE = "IDR_TORCH_ALONE"


def split(variable: str) -> list[str]:
    return [part for part in os.environ.get(variable, "").split(",") if part]


def own_cpus() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def has_ranks() -> bool:
    """Whether a launcher has set RANK and WORLD_SIZE."""
    env = os.environ
    ours = env.get("WORLD_SIZE") == "1" and env.get(EXPORTED_ALONE, "") == env.get("MASTER_PORT")
    return bool(env.get("RANK") and env.get("WORLD_SIZE")) and not ours


def _variable(*names: str) -> str:
    for name in names:
        if os.environ.get(name):
            return os.environ[name]
    raise RuntimeError(
        f"idr_torch: the launcher set RANK and WORLD_SIZE but not {names[0]}; "
        "export it too, or use srun --idr-torch"
    )


class EnvironmentAPI(API):
    priority = 1000
    name = "Environment"

    def is_launcher(self) -> bool:
        return has_ranks()

    def rank(self) -> int:
        rank, size = _variable("RANK"), self.world_size()
        task = os.environ.get("SLURM_PROCID", rank)
        # What a batch script exports is the same in every task.
        if rank == "0" != task and size in (1, int(os.environ.get("SLURM_STEP_NUM_TASKS", 0))):
            if type(self) is EnvironmentAPI:
                warn_once(
                    f"RANK=0 and WORLD_SIZE={size} are kept, but this is Slurm's task {task}; "
                    "stop exporting them, or use srun --idr-torch"
                )
        return int(rank)

    def world_size(self) -> int:
        return int(_variable("WORLD_SIZE"))

    def _is_slurms_task(self) -> bool:
        return os.environ.get("SLURM_STEP_NUM_TASKS") == str(self.world_size())

    def local_rank(self) -> int:
        if self.world_size() == 1:
            return int(os.environ.get("LOCAL_RANK") or 0)
        return int(_variable("LOCAL_RANK", *["SLURM_LOCALID"] * self._is_slurms_task()))

    def local_world_size(self) -> int:
        if "LOCAL_WORLD_SIZE" not in os.environ and self._is_slurms_task():
            return len(split("SLURM_GTIDS"))
        return 1 if self.world_size() == 1 else int(_variable("LOCAL_WORLD_SIZE", "LOCAL_SIZE"))

    def num_nodes(self) -> int:
        known = os.environ.get("GROUP_WORLD_SIZE")
        return int(known) if known else -(-self.world_size() // self.local_world_size())

    def cpus(self) -> int:
        return int(os.environ.get("IDR_TORCH_CPUS") or own_cpus())

    def gpus(self) -> list[str]:
        ours = "IDR_TORCH_GPU_IDS" in os.environ
        return split("IDR_TORCH_GPU_IDS" if ours else "CUDA_VISIBLE_DEVICES")

    def nodelist(self) -> list[str]:
        names = split("IDR_TORCH_NODELIST")
        if not names and self.num_nodes() > 1:
            warn_once(
                "IDR_TORCH_NODELIST is unset, so nodelist has only the master; count with num_nodes"
            )
        return names or [self.master_address()]

    def master_address(self) -> str:
        return _variable("MASTER_ADDR")

    def port(self) -> int:
        return int(_variable("MASTER_PORT"))

    def device(self) -> torch.device:
        import torch

        if self._fell_back_to_cpu:
            return torch.device("cpu")
        if "IDR_TORCH_DEVICE" in os.environ:
            return torch.device(os.environ["IDR_TORCH_DEVICE"])
        return super().device()

    def jobid(self) -> int:
        """Slurm's job id, or 0 outside a job."""
        return int(os.environ.get("SLURM_JOB_ID") or 0)
