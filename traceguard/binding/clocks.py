"""Which signals may be an interface's clock, by their names and places."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from functools import cache
from typing import NamedTuple

from traceguard.binding.named_bits import NamedBits
from traceguard.binding.names import words
from traceguard.waves.paths import Scope, enclosing
from traceguard.waves.sampling import Clock
from traceguard.waves.signals import Hierarchy

_MOST_NAMESAKES = 24  # clocks of one name in the scopes below an interface, in a very large design

_CLOCK = re.compile(r"clk|clock|(?<![a-z])[st]?ck(?![a-z])", re.IGNORECASE)
_NOT_A_CLOCK = re.compile(
    r"([a-z]?clk|clock)?(en|ena|enable|enabled|ce|cnt|count|sel|locked|lock|req|ack|ok|stable|valid|ready|rst|reset|n?rstn)"
)


_INVERTED = re.compile(
    r"(?i)(?:clk|clock|ck)_?(?:n|inv|neg|bar|180)(?![a-z])|(?<![a-z])(?:n|inv|not)_?(?:clk|clock)"
)


class ClockRank(NamedTuple):
    """Breaks a tie between clocks that the values fit equally well. The lowest wins."""

    distance: int
    unlikeness: int  # of its name and the interface's
    is_inverted: bool


def mentions_clock(name: str) -> bool:
    return bool(_CLOCK.search(name))


def affinity(name: str, others: Iterable[str]) -> int:
    """How many words a name shares with some others: `rx_clk` goes with `rx_data`, and `wrst` with `wclk`."""
    return len(own_words(name) & {word for other in others for word in own_words(other)})


@cache
def own_words(name: str) -> frozenset[str]:
    """The words that tell one clock or reset from another."""
    generic = r"a?(clk|clock)|a?n?(rst|reset)(ni|n|b)?|^([ion]|ni)$"
    return frozenset(re.sub(generic, "", word) for word in words(name)) - {""}


def _is_clock_name(name: str) -> bool:
    return mentions_clock(name) and not any(map(_NOT_A_CLOCK.fullmatch, words(name)))


class ClockNames(NamedBits):
    def __init__(self, hierarchy: Hierarchy) -> None:
        super().__init__(hierarchy, ["clk", "ck"], _is_clock_name)

    def candidates(self, scopes: Sequence[Scope], stem: str) -> dict[Clock, ClockRank]:
        """The clocks near an interface, by rank. Where no name is a clock's, any bit may be one."""
        outer = enclosing(scopes)
        inner = [signal for scope in scopes for signal in self.in_children(scope, _MOST_NAMESAKES)]
        ranked = [(-len(scope), signal) for scope in outer for signal in self.at(scope)]
        ranked += [(1, signal) for signal in inner if signal.scope not in outer]
        ranked = ranked or [(len(signal.scope), signal) for signal in self.thinned((), _MOST_NAMESAKES)]
        ranked = ranked or [
            (-len(scope), signal)
            for scope in outer
            for signal in self._hierarchy.members(scope).values()
            if signal.width == 1
            and signal.kind == "bits"
            and not any(map(_NOT_A_CLOCK.fullmatch, words(signal.name)))
        ]
        fit = {name: affinity(name, [stem]) for name in {signal.name for _, signal in ranked}}
        ranks = [(ClockRank(depth, -fit[s.name], bool(_INVERTED.search(s.name))), s) for depth, s in ranked]
        by_wire: dict[tuple[int, ...], tuple[Clock, ClockRank]] = {}
        for rank, signal in sorted(ranks, key=lambda entry: entry[0]):
            if signal.wires not in by_wire:
                by_wire[signal.wires] = Clock("posedge", (signal,)), rank
        return dict(by_wire.values())
