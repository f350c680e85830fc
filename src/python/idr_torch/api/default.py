"""No launcher: a world of one."""

from __future__ import annotations

import os
import socket

from .base import API
from .environment import EXPORTED_ALONE, own_cpus, split
from .modifiers import AutoMasterAddressPort, UndistributedWarning


@UndistributedWarning
@AutoMasterAddressPort
class DefaultAPI(API):
    priority = 0
    name = "Sequential"
    current_port: int | None = None

    @staticmethod
    def find_available_port() -> int:
        with socket.socket() as probe:
            probe.bind(("", 0))
            return int(probe.getsockname()[1])

    def is_launcher(self) -> bool:
        return True

    def rank(self) -> int:
        return 0

    def local_rank(self) -> int:
        return 0

    def world_size(self) -> int:
        return 1

    def local_world_size(self) -> int:
        return 1

    def num_nodes(self) -> int:
        return 1

    def cpus(self) -> int:
        return own_cpus()

    def gpus(self) -> list[str]:
        return split("CUDA_VISIBLE_DEVICES")

    def nodelist(self) -> list[str]:
        return [self.hostname()]

    def master_address(self) -> str:
        return "127.0.0.1"

    def port(self) -> int:
        if not self.current_port:
            self.current_port = self.find_available_port()
            os.environ[EXPORTED_ALONE] = str(self.current_port)
        return self.current_port
