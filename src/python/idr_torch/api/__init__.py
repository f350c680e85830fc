"""The launchers, and what a new one needs."""

from ..utils import IdrTorchWarning
from .base import API
from .default import DefaultAPI
from .environment import EnvironmentAPI
from .modifiers import AutoMasterAddressPort, UndistributedWarning, decorate_methods
from .slurm import SlurmAPI
from .torchelastic import TorchElasticAPI

__all__ = [
    "API",
    "AutoMasterAddressPort",
    "DefaultAPI",
    "EnvironmentAPI",
    "IdrTorchWarning",
    "SlurmAPI",
    "TorchElasticAPI",
    "UndistributedWarning",
    "decorate_methods",
]
