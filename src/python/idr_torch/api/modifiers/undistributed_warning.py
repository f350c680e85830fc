from __future__ import annotations

from ...utils import warn_once
from .decorate_methods import Launcher, before_each_answer

_TEXT = "no launcher found, so this is a world of one; on a cluster use srun --idr-torch"


def UndistributedWarning(cls: Launcher) -> Launcher:
    """Warn once, when the launcher first answers, that the process is alone."""
    return before_each_answer(cls, lambda _: warn_once(_TEXT))
