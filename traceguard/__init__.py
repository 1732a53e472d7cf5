"""Find handshake and state-machine bugs in simulation dumps and lab captures."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from traceguard.errors import TraceguardError
from traceguard.options import Options, Waiver

if TYPE_CHECKING:
    from traceguard.api.report import Report
    from traceguard.api.rules import draw, explore, monitor, packs, prove
    from traceguard.api.traces import check, decode, export, find, inventory, search, transfers
    from traceguard.waves.trace import Trace, load

__all__ = [
    "Options",
    "Report",
    "Trace",
    "TraceguardError",
    "Waiver",
    "check",
    "decode",
    "draw",
    "explore",
    "export",
    "find",
    "inventory",
    "load",
    "monitor",
    "packs",
    "prove",
    "search",
    "transfers",
]


def __getattr__(name: str) -> Any:
    """Import a name when it is first used, so that `traceguard --help` does not wait for NumPy."""
    homes = ("waves.trace", "api.traces", "api.rules") if name in __all__ else ()
    for module in (import_module(f"traceguard.{home}") for home in homes):
        if hasattr(module, name):
            return getattr(module, name)
    raise AttributeError(f"module 'traceguard' has no attribute {name!r}")
