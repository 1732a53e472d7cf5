"""Find the signals that may be an interface's clock, by their names and places."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from functools import cache, cached_property
from typing import NamedTuple

from traceguard.binding.conventions import Conventions
from traceguard.binding.names import is_bit, words
from traceguard.waves.hierarchy.paths import Scope, enclosing
from traceguard.waves.hierarchy.signals import Hierarchy, NameTest, Signal
from traceguard.waves.sampling import Clock

MOST_NAMESAKES = 200  # the wires that are read, of the clocks with one name and depth below a scope

_CLOCK = re.compile(r"clk|clock|(?<![a-z])[st]?ck(?![a-z])", re.IGNORECASE)
_NOT_A_CLOCK = re.compile(
    r"([a-z]?clk|clock)?(en|ena|enable|enabled|ce|cnt|count|sel|locked|lock|req|ack|ok|stable|valid|ready|rst|reset|n?rstn)"
)
_INVERTED = re.compile(
    r"(?i)(?:clk|clock|ck)_?(?:n|inv|neg|bar|180)(?![a-z])|(?<![a-z])(?:n|inv|not)_?(?:clk|clock)"
)


class NamedBits:
    """The one-bit wires that have a certain kind of name."""

    def __init__(self, hierarchy: Hierarchy, words: Iterable[str], fits: NameTest) -> None:
        """Select the bits whose names pass `fits`. Each such name must hold one of the `words`."""
        self._hierarchy, self._near, self._fits = hierarchy, hierarchy.select(words, fits), cache(fits)
        self._in_children: dict[tuple[Scope, int], list[Signal]] = {}

    def at(self, scope: Scope) -> list[Signal]:
        return list(filter(self._is_wanted, self._near.signals_in(scope)))

    def within(self, scope: Scope) -> list[Signal]:
        return list(filter(self._is_wanted, self._near.signals_within(scope)))

    def distinct(self, scope: Scope, most_wires: int) -> dict[Signal, int]:
        """The wanted bits within a scope, as `Selection.distinct_within` counts them."""
        counts = self._near.distinct_within(scope, most_wires)
        return {signal: count for signal, count in counts.items() if self._is_wanted(signal)}

    def in_children(self, scope: Scope, most_wires: int) -> list[Signal]:
        if (scope, most_wires) not in self._in_children:
            found = self._near.distinct_in_children(scope, most_wires)
            self._in_children[scope, most_wires] = list(filter(self._is_wanted, found))
        return self._in_children[scope, most_wires]

    @cached_property
    def exist(self) -> bool:
        return bool(self.distinct((), most_wires=1))

    def _is_wanted(self, signal: Signal) -> bool:
        return is_bit(signal) and bool(self._fits(signal.name))


class ClockRank(NamedTuple):
    """Breaks a tie between clocks that the values fit equally well. The lowest wins."""

    distance: int
    unlikeness: int  # of its name and the interface's
    is_inverted: bool
    is_unnamed: bool  # its name is no clock's, so it has to tick evenly


def affinity(name: str, others: Iterable[str]) -> int:
    """How many words a name shares with some others: `rx_clk` goes with `rx_data`, and `wrst` with `wclk`."""
    return len(own_words(name) & {word for other in others for word in own_words(other)})


@cache
def own_words(name: str) -> frozenset[str]:
    """The words that tell one clock or reset from another."""
    generic = r"a?(clk|clock)|a?n?(rst|reset)(ni|n|b)?|^([ion]|ni)$"
    return frozenset(re.sub(generic, "", word) for word in words(name)) - {""}


class ClockNames(NamedBits):
    """The signals that are named like clocks."""

    def __init__(self, hierarchy: Hierarchy, conventions: Conventions) -> None:
        self._own_words = conventions.words("clocks")
        super().__init__(hierarchy, ["clk", "ck", *self._own_words], self._is_clock_name)

    def _mentions_clock(self, name: str) -> bool:
        return bool(_CLOCK.search(name)) or not self._own_words.isdisjoint(words(name))

    def _is_clock_name(self, name: str) -> bool:
        return self._mentions_clock(name) and not _is_ruled_out(name)

    def candidates(self, scopes: Sequence[Scope], stem: str) -> dict[Clock, ClockRank]:
        """The clocks near an interface, by rank. Where no name is a clock's, any bit may be one."""
        outer = enclosing(scopes)
        inner = [signal for scope in scopes for signal in self.in_children(scope, MOST_NAMESAKES)]
        ranked = [(-len(scope), signal) for scope in outer for signal in self.at(scope)]
        ranked += [(1, signal) for signal in inner if signal.scope not in outer]
        ranked = ranked or [(len(signal.scope), signal) for signal in self.distinct((), MOST_NAMESAKES)]
        if not ranked:
            around = ((-len(scope), s) for scope in outer for s in self._hierarchy.members(scope).values())
            ranked = [(distance, s) for distance, s in around if is_bit(s) and not _is_ruled_out(s.name)]
        by_name = {
            name: (-affinity(name, [stem]), bool(_INVERTED.search(name)), not self._mentions_clock(name))
            for name in {signal.name for _, signal in ranked}
        }
        ranks = [(ClockRank(distance, *by_name[signal.name]), signal) for distance, signal in ranked]
        by_wire: dict[tuple[int, ...], tuple[Clock, ClockRank]] = {}
        for rank, signal in sorted(ranks, key=lambda entry: entry[0]):
            if signal.wires not in by_wire:
                by_wire[signal.wires] = Clock("posedge", (signal,)), rank
        return dict(by_wire.values())


def _is_ruled_out(name: str) -> bool:
    return any(map(_NOT_A_CLOCK.fullmatch, words(name)))
