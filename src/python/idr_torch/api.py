"""What a launcher must answer."""

from __future__ import annotations

import abc
import functools
import os
import socket
import warnings
from typing import TYPE_CHECKING, Any, TypeVar

if TYPE_CHECKING:
    import torch


class IdrTorchWarning(RuntimeWarning):
    """The category of this module's warnings."""


class API(abc.ABC):
    """Subclass this for another launcher, and pass it to `idr_torch.register_api`."""

    priority: int = 5000
    name: str = "API"

    @abc.abstractmethod
    def is_launcher(self) -> bool:
        """Whether this launcher started the process."""

    @abc.abstractmethod
    def rank(self) -> int: ...

    @abc.abstractmethod
    def local_rank(self) -> int: ...

    @abc.abstractmethod
    def world_size(self) -> int: ...

    @abc.abstractmethod
    def local_world_size(self) -> int: ...

    @abc.abstractmethod
    def num_nodes(self) -> int: ...

    @abc.abstractmethod
    def cpus(self) -> int: ...

    @abc.abstractmethod
    def gpus(self) -> list[str]: ...

    @abc.abstractmethod
    def nodelist(self) -> list[str]: ...

    @abc.abstractmethod
    def master_address(self) -> str: ...

    @abc.abstractmethod
    def port(self) -> int: ...

    def is_master(self) -> bool:
        return self.rank() == 0

    def hostname(self) -> str:
        return socket.gethostname()

    def device(self) -> torch.device:
        import torch

        count = torch.cuda.device_count()
        return torch.device(f"cuda:{self.local_rank() % count}" if count else "cpu")

    def init_process_group(
        self, *args: Any, force_init: bool = False, **kwargs: Any
    ) -> torch.device:
        """Call PyTorch's function of this name, and return this process's device."""
        import torch.distributed as dist

        device = self.device()
        if dist.is_initialized():
            outcome = "replacing it" if force_init else "keeping it; force_init=True replaces it"
            warnings.warn(f"idr_torch: a process group exists; {outcome}", IdrTorchWarning, 3)
            if not force_init:
                return device
            dist.destroy_process_group()
        defaults: dict[str, Any] = {"rank": self.rank(), "world_size": self.world_size()}
        # PyTorch 1 has no default backend.
        if not args and device.type in ("cpu", "cuda"):
            defaults["backend"] = "nccl" if device.type == "cuda" else "gloo"
        dist.init_process_group(*args, **{**defaults, **kwargs})
        return device


_Class = TypeVar("_Class", bound="type[API]")

_EXPORTS = {
    "MASTER_ADDR": "master_address",
    "MASTER_PORT": "port",
    "RANK": "rank",
    "LOCAL_RANK": "local_rank",
    "WORLD_SIZE": "world_size",
    "LOCAL_WORLD_SIZE": "local_world_size",
}


def AutoMasterAddressPort(cls: _Class) -> _Class:
    """Export the variables that `env://` reads, when the launcher first answers."""

    def exporting(method: Any) -> Any:
        @functools.wraps(method)
        def wrapper(self: API, *args: Any, **kwargs: Any) -> Any:
            if not vars(self).get("_exported"):
                vars(self)["_exported"] = True  # first, since the getters below come back here
                os.environ.update({k: str(getattr(self, m)()) for k, m in _EXPORTS.items()})
            return method(self, *args, **kwargs)

        return wrapper

    # A launcher that is only being asked whether it is the one must change nothing.
    for name, member in vars(API).items():
        if callable(member) and not name.startswith("_") and name != "is_launcher":
            setattr(cls, name, exporting(getattr(cls, name)))
    return cls
