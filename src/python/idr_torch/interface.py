"""The type of the idr_torch module."""

from __future__ import annotations

import importlib
import types
from typing import Any


class Interface(types.ModuleType):
    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle by name, so that a job gets its own values and not its submitter's."""
        return importlib.import_module, (self.__name__,)
