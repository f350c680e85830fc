"""The names of the idr_torch package, answered from the variables that the plugin sets."""

from __future__ import annotations

import importlib
import sys
import types
from typing import TYPE_CHECKING, Any

from . import _launchers
from .api import API, AutoMasterAddressPort, IdrTorchWarning

if TYPE_CHECKING:
    import torch

# Declared for type checkers, and never bound: __getattr__ answers each anew.
rank: int
local_rank: int
world_size: int
ntasks: int
size: int
local_world_size: int
local_size: int
ntasks_per_node: int
num_nodes: int
nnodes: int
cpus: int
cpus_per_task: int
gpu_ids: list[str]
nodelist: list[str]
master_addr: str
master_address: str
master_port: int
is_master: bool
device: torch.device
hostname: str
current_API: str

# Each method of API, and the attributes that it answers.
_ANSWERS = {
    "rank": "rank",
    "local_rank": "local_rank",
    "world_size": "world_size ntasks size",
    "local_world_size": "local_world_size local_size ntasks_per_node",
    "num_nodes": "num_nodes nnodes",
    "cpus": "cpus cpus_per_task",
    "gpus": "gpu_ids",
    "nodelist": "nodelist",
    "master_address": "master_addr master_address",
    "port": "master_port",
    "is_master": "is_master",
    "device": "device",
    "hostname": "hostname",
}
_METHODS = {name: method for method, names in _ANSWERS.items() for name in names.split()}
_SUMMARY = (
    "rank",
    "local_rank",
    "world_size",
    "local_world_size",
    "cpus_per_task",
    "nodelist",
    "hostname",
    "master_address",
    "master_port",
)

__all__ = [
    "API",
    "AutoMasterAddressPort",
    "IdrTorchWarning",
    "all_APIs",
    "get_launcher_API",
    "init",
    "init_pg",
    "init_process_group",
    "register_API",
    "register_api",
    "summary",
]

all_APIs: list[API] = [_launchers.Plugin(), _launchers.TorchElastic(), _launchers.Sequential()]


def register_api(api: API | type[API]) -> None:
    """Add a launcher, as a class or an instance. Among equal priorities the newest wins."""
    all_APIs.insert(0, api() if isinstance(api, type) else api)
    all_APIs.sort(key=lambda each: -each.priority)


def get_launcher_API() -> API:
    """The launcher that answers now."""
    return next(api for api in all_APIs if api.is_launcher())


def init_process_group(*args: Any, **kwargs: Any) -> torch.device:
    """Call PyTorch's function of this name, and return this process's device."""
    return get_launcher_API().init_process_group(*args, **kwargs)


def summary(tab_length: int = 4) -> None:
    """Print the launcher's name and its main answers."""
    lines = "".join(f"{' ' * tab_length}{name}={__getattr__(name)},\n" for name in _SUMMARY)
    print(f"{get_launcher_API().name}(\n{lines})")


register_API = register_api
init = init_pg = init_process_group


def __getattr__(name: str) -> Any:
    if name == "profiler":
        return importlib.import_module(".profiler", __name__)
    if name == "current_API":
        return get_launcher_API().name
    if name not in _METHODS:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(get_launcher_API(), _METHODS[name])()


def __dir__() -> list[str]:
    return [*__all__, *_METHODS, "current_API", "profiler"]


class _Module(types.ModuleType):
    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle by name, so that a job gets its own values and not its submitter's."""
        return importlib.import_module, (__name__,)


sys.modules[__name__].__class__ = _Module
