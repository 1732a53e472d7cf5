"""Follow every attempt of a property from one block to the next.

Blocks that hold an undecided attempt are kept, at one bit per leaf and cycle. A new block is swept on
its own, and the sweep goes on into older blocks only while it brings them a newly decided verdict. A
verdict is decided once, so the work stays linear however long an attempt waits.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from traceguard.sva.expr import Expr
from traceguard.sva.nodes import Circuit
from traceguard.sva.sweep import Ahead, Verdicts, sweep
from traceguard.waves.changes import Times
from traceguard.waves.logic import Logic, Mask
from traceguard.waves.sampling import Edges


class Disabling(NamedTuple):
    """Where a `disable iff` condition is true, as `Edges.overlaps` gives it."""

    at_edge: Mask
    since_edge: Mask

    def spares(self, starts: NDArray[np.int64], ends: NDArray[np.int64] | int) -> Mask:
        """Which attempts it does not disable after their first edge. `starts` and `ends` are rows."""
        so_far = np.append(0, np.cumsum(self.since_edge))
        spared: Mask = so_far[ends + 1] == so_far[np.maximum(starts + 1, 0)]
        return spared


class Culprit(NamedTuple):
    """A leaf without which an attempt would not have failed when it did."""

    leaf: int
    values: Mapping[Expr, Logic] = {}  # of the local variables that it reads


def needed(suspects: Iterable[int], fails_without: Callable[[list[int]], bool]) -> list[int]:
    """The suspects that together are enough for a failure, with none to spare."""
    cleared, kept = list[int](), list[int]()
    for suspect in suspects:
        (cleared if fails_without([*cleared, suspect]) else kept).append(suspect)
    return kept


class Failures(NamedTuple):
    """Attempts that failed in one block. `starts` and `cycles` are cycle numbers."""

    starts: NDArray[np.int64]
    cycles: NDArray[np.int64]
    first: int  # the place of the earliest failure; among several in one cycle, of the earliest start
    start_times: Times
    culprits: Sequence[Culprit] = ()  # of the earliest, if they were asked for

    @property
    def first_start_time(self) -> int:
        return int(self.start_times[self.first])


class _Window:
    """Cycles in a row: the truth of each leaf in them, and which of their attempts are undecided."""

    def __init__(self, first_cycle: int, truths: Mask, undecided: Mask, times: Times) -> None:
        self.first_cycle = first_cycle
        self.length = len(undecided)
        self._truths = np.packbits(truths, axis=1)
        self.times: range | Times = times
        if len(times) > 16 and times[1] > times[0] and (np.diff(times) == times[1] - times[0]).all():
            self.times = range(times[0], int(times[-1]) + 1, times[1] - times[0])
        self.keep(undecided)

    def keep(self, undecided: Mask) -> None:
        self.pending = int(np.count_nonzero(undecided))
        self._undecided = np.packbits(undecided)

    def times_at(self, places: NDArray[np.int64]) -> Times:
        if isinstance(self.times, range):
            return self.times.start + self.times.step * places
        return self.times[places]

    @property
    def truths(self) -> Mask:
        return np.unpackbits(self._truths, axis=1, count=self.length).view(bool)

    @property
    def undecided(self) -> Mask:
        return np.unpackbits(self._undecided, count=self.length).view(bool)


class Attempts:
    """Follows the attempts of a circuit that has no local variables."""

    def __init__(self, circuit: Circuit) -> None:
        self._circuit = circuit
        self._windows: list[_Window] = []
        self.explains = False  # failures name their culprits

    @property
    def pending(self) -> int:
        return sum(window.pending for window in self._windows)

    @property
    def oldest_pending(self) -> tuple[int, int] | None:
        """The cycle and the time at which the oldest pending attempt started."""
        if not self._windows:
            return None
        window = self._windows[0]
        place = int(window.undecided.argmax())
        return window.first_cycle + place, int(window.times[place])

    @property
    def is_unfinished(self) -> bool:
        """Whether a pending attempt waits for something strong, and so fails if the trace ends here."""
        ahead: Ahead = {}
        for window in reversed(self._windows):
            verdicts, ahead = sweep(self._circuit, _signs(window.truths), ahead, trace_ends=True)
            if (window.undecided & (verdicts < 0)).any():
                return True
        return False

    def abandon(self) -> None:
        self._windows = []

    def count_failures(self, truths: Mask, edges: Edges, disabling: Disabling | None) -> int:
        """Like `advance`, for a caller that expects many failures and does not ask where they are."""
        if not self._circuit.is_instant:
            failures = self.advance(truths, edges, disabling)
            return len(failures.starts) if failures else 0
        holds = sweep(self._circuit, truths, {})[0]  # with nothing undecided, bools are verdicts enough
        return len(holds) - int(np.count_nonzero(holds if disabling is None else holds | disabling.at_edge))

    def advance(self, truths: Mask, edges: Edges, disabling: Disabling | None) -> Failures | None:
        """Start an attempt in each cycle. `truths` has a row for each leaf of the circuit."""
        if self._circuit.is_instant and not self.count_failures(truths, edges, disabling):
            return None
        count = len(edges)
        verdicts = list(self._sweep(truths, 1, 2))
        undecided = [np.ones(count, bool) if disabling is None else ~disabling.at_edge]
        older = self._windows[::-1][: len(verdicts) - 1]
        undecided += [window.undecided for window in older]
        failed = [alive & (verdict < 0) for alive, verdict in zip(undecided, verdicts, strict=True)]
        failures = self._failures(truths, edges, failed, disabling) if any(map(np.any, failed)) else None
        for window, alive, verdict in zip(older, undecided[1:], verdicts[1:], strict=True):
            window.keep(alive & (verdict == 0))
        waiting = undecided[0] & (verdicts[0] == 0)
        if disabling is not None:
            self.abandon()
            waiting[: count - int(disabling.since_edge[::-1].argmax())] = False
        while self._windows and not self._windows[0].pending:
            del self._windows[0]
        if self._windows or waiting.any():
            start = 0 if self._windows else int(waiting.argmax())
            times = edges.times(slice(start, None))
            self._windows.append(
                _Window(edges.first_cycle + start, truths[:, start:], waiting[start:], times)
            )
        return failures

    def _sweep(self, truths: Mask, weights: int | Verdicts, old_weight: int | np.int32) -> Iterator[Verdicts]:
        """Verdicts of the new cycles, then of each older window that they bear on, newest first."""
        signs = _signs(truths)
        verdicts, ahead = sweep(self._circuit, signs if isinstance(weights, int) else signs * weights, {})
        yield verdicts
        for window in reversed(self._windows):
            if not any(((part != 0) & (abs(part) < old_weight)).any() for part in ahead.values()):
                return
            verdicts, ahead = sweep(self._circuit, _signs(window.truths) * old_weight, ahead)
            yield verdicts

    def _failures(
        self, truths: Mask, edges: Edges, failed: list[Mask], disabling: Disabling | None
    ) -> Failures | None:
        """Sweep again to learn in which cycle each attempt failed. Most blocks have no need of it."""
        count = len(edges)
        timed = self._sweep(truths, np.arange(count, 0, -1, dtype=np.int32), np.int32(count + 1))
        offsets = [0, *(window.first_cycle - edges.first_cycle for window in reversed(self._windows))]
        places = [np.flatnonzero(mask) for mask in failed]
        starts = np.concatenate([own + offset for own, offset in zip(places, offsets, strict=False)][::-1])
        decided = [verdicts[own] for own, verdicts in zip(places, timed, strict=True)]
        ends = count + np.concatenate(decided[::-1])
        times = [window.times_at(own) for window, own in zip(self._windows[::-1], places[1:], strict=False)]
        start_times = np.concatenate([*times[::-1], edges.times(places[0])])
        if disabling is not None:
            spared = disabling.spares(starts, ends)
            starts, ends, start_times = starts[spared], ends[spared], start_times[spared]
        if not len(starts):
            return None
        first = int(ends.argmin())
        culprits = self._culprits(truths[:, : ends[first] + 1], int(starts[first])) if self.explains else []
        cycles = ends.astype(np.int64) + edges.first_cycle
        return Failures(starts + edges.first_cycle, cycles, first, start_times, culprits)

    def _culprits(self, truths: Mask, start: int) -> list[Culprit]:
        """The culprits of an attempt that fails in the last row. `start` is negative before the block."""

        def fails_without(leaves: list[int]) -> bool:
            mended, place = truths[:, max(start, 0) :].copy(), min(start, 0)
            mended[leaves, -1] = True
            verdicts, ahead = sweep(self._circuit, _signs(mended), {})
            older = reversed(self._windows)
            while place < 0:
                window = next(older)
                verdicts, ahead = sweep(self._circuit, _signs(window.truths), ahead)
                place += window.length
            return bool(verdicts[place] < 0)

        return [Culprit(leaf) for leaf in needed(np.flatnonzero(~truths[:, -1]).tolist(), fails_without)]


def _signs(truths: Mask) -> Verdicts:
    ones = truths.view(np.int8)
    return ones + ones - np.int8(1)
