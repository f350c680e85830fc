from __future__ import annotations

import functools
from typing import Any, Callable, TypeVar

from ..base import API

Launcher = TypeVar("Launcher", bound="type[API]")


def decorate_methods(cls: Launcher, func_to_apply: Callable[[Any], Any]) -> Launcher:
    """Decorate each method that answers a name of the module."""
    # A launcher that is only being asked whether it is the one must change nothing.
    for name, member in vars(API).items():
        if callable(member) and not name.startswith("_") and name != "is_launcher":
            setattr(cls, name, func_to_apply(getattr(cls, name)))
    return cls


def before_each_answer(cls: Launcher, action: Callable[[Any], None]) -> Launcher:
    """Call `action` with the launcher before each of those methods."""

    def decorate(method: Any) -> Any:
        @functools.wraps(method)
        def wrapper(self: API, *args: Any, **kwargs: Any) -> Any:
            action(self)
            return method(self, *args, **kwargs)

        return wrapper

    return decorate_methods(cls, decorate)
