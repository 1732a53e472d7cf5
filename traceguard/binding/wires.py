"""Find the signals that are one wire, although the file stores them apart."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterable

import numpy as np

from traceguard.binding.candidate import wiring
from traceguard.binding.view import View
from traceguard.sva.expr import Expr
from traceguard.waves.logic import any_bit


class Wires:
    """Starts with all signals in one class, and splits a class whenever its members change differently."""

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

    def feed(self, view: View) -> None:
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
            by_outline: dict[Hashable, list[list[Hashable]]] = {}
            for member in members:
                changes = view.changes(self.exprs[member])
                similar = by_outline.setdefault((len(changes.steps), changes.steps[-8:].tobytes()), [])
                same = next(
                    (part for part in similar if changes.equals(view.changes(self.exprs[part[0]]))), None
                )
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
