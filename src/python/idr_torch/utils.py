"""The module's warnings."""

from __future__ import annotations

import warnings
from typing import Iterable


class IdrTorchWarning(RuntimeWarning):
    """The category of this module's warnings."""


class WarningFilter:
    """Lets each of this module's warnings through once."""

    def __init__(self) -> None:
        self.registry: set[str] = set()

    def block(self, warning: str | Warning) -> bool:
        """Whether this is one of ours that was seen before."""
        if not isinstance(warning, IdrTorchWarning):
            return False
        seen = str(warning) in self.registry
        self.registry.add(str(warning))
        return seen

    def warn(self, warning_list: Iterable[warnings.WarningMessage]) -> None:
        """Issue recorded warnings again, but for those that are blocked."""
        for record in warning_list:
            if not self.block(record.message):
                warnings.warn(record.message, record.category, stacklevel=2)


warning_filter = WarningFilter()


def warn_once(text: str) -> None:
    warning = IdrTorchWarning(f"idr_torch: {text}")
    if not warning_filter.block(warning):
        warnings.warn(warning, stacklevel=2)
