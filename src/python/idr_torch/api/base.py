"""What a launcher must answer."""

from __future__ import annotations

import abc
import functools
import importlib.util
import socket
import warnings
from typing import TYPE_CHECKING, Any, Callable, TypeVar

from ..utils import IdrTorchWarning, warn_once

if TYPE_CHECKING:
    import torch

_Function = TypeVar("_Function")


def keep_as_func(func: _Function) -> _Function:
    """Mark a method that the module offers as a function, and not as an attribute."""
    vars(func)["__keep_as_func__"] = True
    return func


def depends_on_torch(func: Callable[..., Any]) -> Callable[..., Any]:
    """Make a function raise RuntimeError where PyTorch is not installed."""

    @functools.wraps(func)
    def checked(*args: Any, **kwargs: Any) -> Any:
        if not importlib.util.find_spec("torch"):
            raise RuntimeError(f"idr_torch: {func.__name__} needs PyTorch; install it")
        return func(*args, **kwargs)

    return checked


class API(abc.ABC):
    """Subclass this for another launcher, and pass it to `idr_torch.register_api`."""

    priority: int = 5000
    name: str = "API"
    _fell_back_to_cpu = False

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

    def _usable_device(self) -> torch.device:
        import torch

        device = self.device()
        backend = getattr(torch, device.type, None)
        if device.type in ("cuda", "xpu") and not (backend and backend.is_available()):
            warn_once(
                f"the job has GPUs, but this PyTorch cannot use {device.type}, so it runs on the "
                "CPU; install a build that can"
            )
            self._fell_back_to_cpu = True
        return torch.device("cpu") if self._fell_back_to_cpu else device

    @keep_as_func
    def init_process_group(
        self, *args: Any, force_init: bool = False, **kwargs: Any
    ) -> torch.device:
        """Call PyTorch's function of this name, and return this process's device."""
        import torch.distributed as dist

        device = self._usable_device()
        if self._fell_back_to_cpu and (args[0] if args else kwargs.get("backend")) == "nccl":
            args = ("gloo", *args[1:]) if args else ()
            kwargs.pop("backend", None)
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
