from __future__ import annotations

import os

from ..base import API
from .decorate_methods import Launcher, before_each_answer

_EXPORTS = {
    "MASTER_ADDR": "master_address",
    "MASTER_PORT": "port",
    "RANK": "rank",
    "LOCAL_RANK": "local_rank",
    "WORLD_SIZE": "world_size",
    "LOCAL_WORLD_SIZE": "local_world_size",
}


def _export(api: API) -> None:
    if not vars(api).get("_exported"):
        vars(api)["_exported"] = True  # first, since the getters below come back here
        os.environ.update({name: str(getattr(api, method)()) for name, method in _EXPORTS.items()})


def AutoMasterAddressPort(cls: Launcher) -> Launcher:
    """Export the variables that `env://` reads, when the launcher first answers."""
    return before_each_answer(cls, _export)
