"""Find handshake and state-machine bugs in simulation dumps and lab captures."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from traceguard.errors import TraceguardError

if TYPE_CHECKING:
    from traceguard.api import Report, check, find, transfers
    from traceguard.formal.exploration import explore
    from traceguard.waves.trace import Trace, load

__all__ = ["Report", "Trace", "TraceguardError", "check", "explore", "find", "load", "transfers"]

# Imported on first use, so that `traceguard --help` does not wait for NumPy.
_HOMES = {"Trace": "waves.trace", "load": "waves.trace", "explore": "formal.exploration"}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'traceguard' has no attribute {name!r}")
    return getattr(import_module(f"traceguard.{_HOMES.get(name, 'api')}"), name)
