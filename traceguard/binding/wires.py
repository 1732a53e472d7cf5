"""Follow wires through a trace: which signals are one wire, and which ready answers each lane's valid."""

from __future__ import annotations

from collections import Counter
from collections.abc import Container, Hashable, Iterable, Mapping

import numpy as np

from traceguard.binding.binding import wiring
from traceguard.sva.evaluator import changes_of
from traceguard.sva.expr import Expr
from traceguard.waves.changes import Block, Changes
from traceguard.waves.hierarchy.signals import Signal
from traceguard.waves.logic import Mask, Plane, any_bit, words
from traceguard.waves.sampling import Clock, Edges

_BITS_AT_ONCE = 1 << 22


class BlockView:
    """One block, with what all the checks of a pass work out from it once."""

    def __init__(
        self, block: Block, edges: Mapping[Clock, Edges], sampled_after: Container[tuple[int, ...]]
    ) -> None:
        self.block = block
        self.edges = edges
        self.sampled_after = sampled_after
        self._changes: dict[Expr, Changes] = {}

    def changes(self, expr: Expr) -> Changes:
        if expr not in self._changes:
            self._changes[expr] = changes_of(expr, self.block.__getitem__)
        return self._changes[expr]


class Wires:
    """Finds the signals that are one wire. They start in one class, which splits where they differ."""

    def __init__(self) -> None:
        self.exprs: dict[Hashable, Expr] = {}
        self._classes: list[list[Hashable]] = [[]]
        self._leader: dict[Hashable, Hashable] = {}
        self._was_high: set[Hashable] = set()
        self._was_low: set[Hashable] = set()
        self._was_z: set[Hashable] = set()
        self._rises = Counter[Hashable]()

    def watch(self, exprs: Iterable[Expr]) -> None:
        """Add signals, before the first block."""
        for expr in exprs:
            if (wire := wiring(expr)) not in self.exprs:
                self.exprs[wire] = expr
                self._classes[0].append(wire)

    def feed(self, view: BlockView) -> None:
        for wire, expr in self.exprs.items():
            values = view.changes(expr).values
            high, low = values.is_true(), values.is_false()
            self._rises[wire] += int(np.count_nonzero(low[:-1] & high[1:]))
            if values.unknown is not None and any_bit(values.unknown & values.value).any():
                self._was_z.add(wire)
            if wire not in self._was_high and high.any():
                self._was_high.add(wire)
            if wire not in self._was_low and low.any():
                self._was_low.add(wire)
        parts: list[list[Hashable]] = []
        for members in self._classes:
            by_summary: dict[Hashable, list[list[Hashable]]] = {}
            for member in members:
                changes = view.changes(self.exprs[member])
                similar = by_summary.setdefault((len(changes.steps), changes.steps[-8:].tobytes()), [])
                alike = (part for part in similar if changes.equals(view.changes(self.exprs[part[0]])))
                same = next(alike, None)
                if same is None:
                    similar.append(same := [])
                    parts.append(same)
                same.append(member)
                self._leader[member] = same[0]
        self._classes = [[], *(part for part in parts if len(part) > 1)]

    def likeness(self, expr: Expr) -> Hashable:
        """A key that is equal for signals that have changed alike so far, constants included."""
        wire = wiring(expr)
        return self._leader.get(wire, wire)

    def toggled(self, expr: Expr) -> bool:
        """Whether it has been both high and low. Signals that stand still look alike without being one."""
        return wiring(expr) in self._was_high and wiring(expr) in self._was_low

    def rises(self, expr: Expr) -> int:
        return self._rises[wiring(expr)]

    def was_high(self, expr: Expr) -> bool:
        return wiring(expr) in self._was_high

    def floats(self, expr: Expr) -> bool:
        """Whether it has been z, and never known."""
        return wiring(expr) in self._was_z and not self.was_known(expr)

    def was_known(self, expr: Expr) -> bool:
        return wiring(expr) in self._was_high or wiring(expr) in self._was_low


class Crossbar:
    """Pairs the lanes of two vectors that may number their valids by source and their readies by sink."""

    def __init__(self, valid: Signal, ready: Signal) -> None:
        self._valid, self._ready = valid, ready
        lanes = np.arange(valid.width)
        sources = [count for count in range(1, valid.width) if valid.width % count == 0]
        # Row 0 pairs equal bits, and each of the others is a transposition.
        self._orders = np.array([lanes.reshape(count, -1).T.ravel() for count in sources])
        self._withdrawn = np.zeros(self._orders.shape, np.int64)  # each valid's falls while ready was low
        self._valid_falls, self._ready_falls = np.zeros((2, valid.width), np.int64)

    def feed(self, view: BlockView) -> None:
        valid, ready = view.block[self._valid], view.block[self._ready]
        waiting = ready.at(valid.steps - 1)
        is_low = ~(waiting.value | waiting.unknown_plane)
        falls, ready_falls = (
            own.ones[:-1] & ~(own.value | own.unknown_plane)[1:] for own in (valid.values, ready.values)
        )
        size = _BITS_AT_ONCE // self._valid.width
        for start in range(0, max(len(falls), len(ready_falls)), size):
            rows = slice(start, start + size)
            fell, low, dropped = (self._bits(plane[rows]) for plane in (falls, is_low, ready_falls))
            self._valid_falls += np.count_nonzero(fell, axis=1)
            self._ready_falls += np.count_nonzero(dropped, axis=1)
            self._withdrawn += [np.count_nonzero(fell & low[order], axis=1) for order in self._orders]

    def _bits(self, plane: Plane) -> Mask:
        """Unpack a plane into a row for each lane."""
        octets = np.ascontiguousarray(words(plane)).view(np.uint8)
        return np.unpackbits(octets, axis=1, count=self._valid.width, bitorder="little").T.copy().view(bool)

    def ready_lane(self, lane: int) -> int:
        """The lane of a valid's ready: its own, unless a transposition explains why the valid falls."""
        totals = self._withdrawn.sum(axis=1)
        order, broken = self._orders[totals.argmin()], np.flatnonzero(self._withdrawn[0])
        if 4 * totals.min() >= totals[0]:
            return lane
        if len(broken) == 1:  # a bug in one lane may well hide behind another lane's idle ready
            (only,) = broken
            is_never_answered = self._withdrawn[0, only] == self._valid_falls[only] > 1
            if not is_never_answered or self._ready_falls[order[only]] < 2:
                return lane
        return int(order[lane])
