"""The names of the idr_torch package, answered from the variables that the plugin sets."""

from __future__ import annotations

import importlib
import sys
import types
from typing import TYPE_CHECKING, Any

from . import api, config, utils
from .api import API, AutoMasterAddressPort, decorate_methods, modifiers
from .interface import Interface
from .utils import IdrTorchWarning

if TYPE_CHECKING:
    import torch

# The release of the idr_torch package whose interface this is, and then our own.
__version__ = "2.5.0+spank.1.5.0"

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

_SUBMODULES = ("notebook", "profiler")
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
    "api",
    "crawl_module_for_APIs",
    "decorate_methods",
    "get_launcher_API",
    "init",
    "init_pg",
    "init_process_group",
    "modifiers",
    "register_API",
    "register_api",
    "summary",
    "summary_str",
    "utils",
]

all_APIs: list[API] = [
    api.SlurmAPI(),
    api.TorchElasticAPI(),
    api.EnvironmentAPI(),
    api.DefaultAPI(),
]


def register_api(api: API | type[API]) -> None:
    """Add a launcher, as a class or an instance. Among equal priorities the newest wins."""
    all_APIs.insert(0, api() if isinstance(api, type) else api)
    all_APIs.sort(key=lambda each: -each.priority)


def register_API(new_API: API | type[API] | None = None, *, api: Any = None) -> None:
    """The same, with either name for its argument."""
    register_api(new_API or api)


def crawl_module_for_APIs(module: types.ModuleType) -> None:
    """Add every launcher that a module holds, as a class or an instance."""
    for member in list(vars(module).values()):
        is_class = isinstance(member, type) and issubclass(member, API)
        if isinstance(member, API) or (is_class and not member.__abstractmethods__):
            register_api(member)


def get_launcher_API() -> API:
    """The launcher that answers now."""
    return next(each for each in all_APIs if each.is_launcher())


def init_process_group(*args: Any, **kwargs: Any) -> torch.device:
    """Call PyTorch's function of this name, and return this process's device."""
    return get_launcher_API().init_process_group(*args, **kwargs)


def summary_str(tab_length: int = 4) -> str:
    """The launcher's name and its main answers."""
    lines = "".join(f"{' ' * tab_length}{name}={__getattr__(name)},\n" for name in _SUMMARY)
    return f"{get_launcher_API().name}(\n{lines})"


def summary(tab_length: int = 4) -> None:
    """Print `summary_str`."""
    print(summary_str(tab_length))


init = init_pg = init_process_group


def __getattr__(name: str) -> Any:
    if name in _SUBMODULES:
        return importlib.import_module(f".{name}", __name__)
    if name == "current_API":
        return get_launcher_API().name
    if name not in config.__all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(get_launcher_API(), getattr(config, name).__name__)()


def __dir__() -> list[str]:
    return sorted({*__all__, *config.__all__, *_SUBMODULES, "current_API", "__version__"})


sys.modules[__name__].__class__ = Interface
