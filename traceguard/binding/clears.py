"""Which signals besides its reset may drop a word that waits: a flush, a clear or a soft reset.

They may leave the interface working, so they only excuse its hold rules.
"""

from __future__ import annotations

from collections.abc import Sequence

from traceguard.binding.clocks import own_words
from traceguard.binding.named_bits import NamedBits
from traceguard.binding.names import PORT_MARKS, with_mark_apart, words
from traceguard.binding.resets import named_level
from traceguard.waves.paths import Scope
from traceguard.waves.signals import Hierarchy, Signal

_CLEARS = {"flush", "clear", "clr", "sclr", "aclr"}
_KINDS = {"soft", "sw", "hard", "hw", "sync", "async", "warm", "cold"}  # how it acts, and not on what


def _named_level(name: str) -> bool | None:
    """The level at which a name says that it clears; None if it is no clear's."""
    parts = words(with_mark_apart(name))
    if not _CLEARS.isdisjoint(parts):
        return {"n", "ni"}.isdisjoint(parts)
    return None if _KINDS.isdisjoint(parts) else named_level(name)


class ClearNames(NamedBits):
    def __init__(self, hierarchy: Hierarchy) -> None:
        mentions = ["flush", "clear", "clr", "rst", "res"]
        super().__init__(hierarchy, mentions, lambda name: _named_level(name) is not None)

    def candidates(self, scopes: Sequence[Scope], stem: str) -> dict[Signal, bool]:
        """Each with its named level. `flush_i` and `rx_flush` go with `rx`, but `tx_flush` does not."""
        allowed = {*_CLEARS, *_KINDS, *PORT_MARKS, *words(stem)}
        near = [signal for scope in scopes for signal in self.at(scope)]
        own = {s.wires: s for s in near if own_words(with_mark_apart(s.name)) <= allowed}
        return {signal: bool(_named_level(signal.name)) for signal in own.values()}
