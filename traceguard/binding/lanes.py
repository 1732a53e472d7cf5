"""A crossbar numbers its valids by source and its readies by sink. Find which ready answers each valid."""

from __future__ import annotations

import numpy as np

from traceguard.binding.view import View
from traceguard.sva import expr as ex
from traceguard.sva.expr import Expr
from traceguard.waves.logic import Mask, Plane, words
from traceguard.waves.signals import Signal

_BITS_AT_ONCE = 1 << 22


class _Vectors:
    """A vector of valids and one of readies. Row 0 of `orders` pairs equal bits, and the others transpose."""

    def __init__(self, valid: Signal, ready: Signal) -> None:
        self._valid, self._ready = valid, ready
        lanes = np.arange(valid.width)
        sources = [count for count in range(1, valid.width) if valid.width % count == 0]
        self._orders = np.array([lanes.reshape(count, -1).T.ravel() for count in sources])
        self._withdrawn = np.zeros(
            self._orders.shape, np.int64
        )  # falls of each valid while its ready was low
        self._valid_falls, self._ready_falls = np.zeros((2, valid.width), np.int64)

    def feed(self, view: View) -> None:
        valid, ready = view.block[self._valid], view.block[self._ready]
        waiting = ready.at(valid.steps - 1)
        is_low = ~(waiting.value | waiting.unknown_plane)
        falls, ready_falls = (
            own.ones[:-1] & ~(own.value | own.unknown_plane)[1:] for own in (valid.values, ready.values)
        )
        size = _BITS_AT_ONCE // self._valid.width
        for start in range(0, max(len(falls), len(ready_falls)), size):
            fell, low, dropped = (
                self._bits(plane[start : start + size]) for plane in (falls, is_low, ready_falls)
            )
            self._valid_falls += np.count_nonzero(fell, axis=1)
            self._ready_falls += np.count_nonzero(dropped, axis=1)
            self._withdrawn += [np.count_nonzero(fell & low[order], axis=1) for order in self._orders]

    def _bits(self, plane: Plane) -> Mask:
        """A row for each lane."""
        octets = np.ascontiguousarray(words(plane)).view(np.uint8)
        return np.unpackbits(octets, axis=1, count=self._valid.width, bitorder="little").T.copy().view(bool)

    def ready_lane(self, lane: int) -> int:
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


class LaneEvidence:
    def __init__(self) -> None:
        self._vectors: dict[tuple[Signal, Signal], _Vectors] = {}

    @property
    def exprs(self) -> list[Expr]:
        return [ex.of_signal(signal) for pair in self._vectors for signal in pair]

    def watch(self, valid: Signal, ready: Signal) -> None:
        if (valid, ready) not in self._vectors:
            self._vectors[valid, ready] = _Vectors(valid, ready)

    def feed(self, view: View) -> None:
        for vectors in self._vectors.values():
            vectors.feed(view)

    def ready_lane(self, valid: Signal, ready: Signal, lane: int) -> int:
        """The same lane, unless a transposition explains why its valid falls."""
        return self._vectors[valid, ready].ready_lane(lane)


def may_be_matrix(width: int) -> bool:
    return any(width % count == 0 for count in range(2, width))
