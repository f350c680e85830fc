"""Class decorators for launchers."""

from .auto_master_addr_port import AutoMasterAddressPort
from .decorate_methods import decorate_methods
from .undistributed_warning import UndistributedWarning

__all__ = ["AutoMasterAddressPort", "UndistributedWarning", "decorate_methods"]
