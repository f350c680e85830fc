"""A task of srun. Without the flag, the idr-torch command is asked once for the same variables."""

from __future__ import annotations

import os
import pathlib
import re
import shutil
import subprocess

from .environment import EnvironmentAPI, has_ranks
from .modifiers.decorate_methods import before_each_answer

_COMMAND_SECONDS = 30
_LAST_STEP_ID = 0xFFFFFFF0


def _has_variables() -> bool:
    return "IDR_TORCH_DEVICE" in os.environ and "RANK" in os.environ


def _count_tasks() -> int:
    """How many tasks srun or mpirun has started, or 0 under neither."""
    env = os.environ
    mpi = env.get("OMPI_COMM_WORLD_SIZE") or env.get("MPI_LOCALNRANKS") and env.get("PMI_SIZE")
    step = env.get("SLURM_STEP_ID", "")
    in_step = step.isdigit() and int(step) <= _LAST_STEP_ID
    return int(mpi or in_step and env.get("SLURM_STEP_NUM_TASKS") or 0)


def _find_command() -> str | None:
    # "make install" puts this file in PREFIX/share/idr-torch/python/idr_torch/api.
    prefixes = list(pathlib.Path(__file__).resolve().parents)[5:6]
    folders = [os.environ.get("PATH", os.defpath), *(str(each / "bin") for each in prefixes)]
    return shutil.which("idr-torch", path=os.pathsep.join(folders))


def _ask_command(_: object) -> None:
    if _has_variables():
        return
    command = _find_command()
    if not command:
        raise RuntimeError(
            f"idr_torch: this is one of {_count_tasks()} tasks, and the idr-torch command that "
            "knows their ranks is not in PATH; use srun --idr-torch, or install the command"
        )
    answer = subprocess.run(
        [command, "run", "--", "/bin/cat", "/proc/self/environ"],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        timeout=_COMMAND_SECONDS,
    )
    if answer.returncode:
        raise RuntimeError(
            "idr_torch: the idr-torch command could not work out the ranks, and has said why; "
            "use srun --idr-torch"
        )
    for entry in os.fsdecode(answer.stdout).split("\0"):
        name, _, value = entry.partition("=")
        if name and os.environ.get(name) != value:
            os.environ[name] = value


class SlurmAPI(EnvironmentAPI):
    priority = 10000
    name = "Slurm"

    def is_launcher(self) -> bool:
        if "TORCHELASTIC_RUN_ID" in os.environ:
            return False
        if _has_variables() or has_ranks():
            return _has_variables()
        return _count_tasks() > 1 or (_count_tasks() == 1 and bool(_find_command()))

    @staticmethod
    def get_first_host(hostlist: str) -> str:
        """The first name of a list such as "n[01-04],m7"."""
        return re.sub(r"\[(\d+)[^]]*\]", r"\1", hostlist).split(",")[0]


before_each_answer(SlurmAPI, _ask_command)
