"""Keep the few samples that a report may want to show."""

from __future__ import annotations

import copy
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from traceguard.waves.changes import Times
from traceguard.waves.logic import Logic, Plane
from traceguard.waves.sampling import Edges


class _Recorded(NamedTuple):
    cycles: Times
    times: Times
    columns: Sequence[Logic]

    def rows(self, chosen: Plane) -> _Recorded:
        return _Recorded(self.cycles[chosen], self.times[chosen], [column[chosen] for column in self.columns])

    def followed_by(self, later: _Recorded) -> _Recorded:
        columns = [Logic.stack(pair) for pair in zip(self.columns, later.columns, strict=True)]
        return _Recorded(np.append(self.cycles, later.cycles), np.append(self.times, later.times), columns)


class Attempt(NamedTuple):
    """The cycles over which an attempt ran until it failed."""

    start: int
    cycle: int  # in which it failed
    unfolded: int

    def cycles_shown(self, context: int) -> list[int]:
        start, cycle, unfolded = self
        first = min(cycle - max(context, 1), start if cycle - start <= unfolded else cycle)
        opening = range(start - 1, min(start + 2, first))
        if first - opening.stop < 2:  # a fold takes as much room as a cycle
            opening = range(start - 1, first)
        return [*opening, *range(first, cycle + context + 1)]


class Row(NamedTuple):
    label: str
    cells: list[str]  # bits over 01xz, or names if `is_text`
    is_text: bool = False


class Waveform:
    """Some signals in the cycles around a failure. The cycles of a long wait are left out."""

    def __init__(self, labels: dict[int, str], excerpt: _Recorded, last_cycle: int, attempt: Attempt) -> None:
        self.labels = labels
        self.excerpt = excerpt
        self.last_cycle = last_cycle
        self.attempt = attempt

    @property
    def cycles(self) -> list[int]:
        return [int(cycle) for cycle in self.excerpt.cycles]

    @property
    def times(self) -> list[int]:
        return [int(time) for time in self.excerpt.times]

    @property
    def rows(self) -> list[Row]:
        places = range(len(self.excerpt.cycles))
        columns = self.excerpt.columns
        return [Row(label, [columns[n].text(p) for p in places]) for n, label in self.labels.items()]

    def narrowed(self, context: int) -> Waveform:
        """Return a copy that looks as if it had been recorded with this context."""
        narrow = copy.copy(self)
        narrow.excerpt = self.excerpt.rows(np.isin(self.excerpt.cycles, self.attempt.cycles_shown(context)))
        return narrow

    def value(self, column: int, cycle: int) -> str | None:
        cycles = self.cycles
        return self.excerpt.columns[column].text(cycles.index(cycle)) if cycle in cycles else None


class Recorder:
    """Keeps the recent cycles of some columns, and makes waveforms of them."""

    def __init__(self, context: int, unfolded: int = 0) -> None:
        self._context = context
        self._unfolded = unfolded  # an attempt of up to so many cycles is drawn whole
        self._kept: _Recorded | None = None
        self._block: tuple[Edges, Sequence[Logic]] | None = None
        self._growing: list[Waveform] = []

    def begin(self, edges: Edges, columns: Sequence[Logic]) -> None:
        self._block = edges, columns
        for waveform in self._growing:
            later = self._of_block(range(edges.first_cycle, waveform.last_cycle + 1))
            waveform.excerpt = waveform.excerpt.followed_by(later)

    def capture(self, labels: dict[int, str], start: int, cycle: int) -> Waveform:
        """Make a waveform of the columns in `labels`, around an attempt that has failed in this block."""
        attempt = Attempt(start, cycle, self._unfolded)
        wanted = attempt.cycles_shown(self._context)
        self._growing.append(Waveform(labels, self._gather(wanted), wanted[-1], attempt))
        return self._growing[-1]

    def end(self, waiting_since: Iterable[int]) -> None:
        """Keep the block's last cycles, and those in which something that still waits began."""
        assert self._block
        stop = self._block[0].first_cycle + len(self._block[0])
        openings = (cycle for start in waiting_since for cycle in range(start - 1, start + 3))
        latest = range(stop - max(self._context, self._unfolded) - 2, stop)
        self._kept = self._gather(sorted({*openings, *latest}))
        self._growing = [waveform for waveform in self._growing if waveform.last_cycle >= stop]
        self._block = None

    def stop_growing(self) -> None:
        """Leave the waveforms that were captured as they are."""
        self._growing = []

    def forget(self) -> None:
        self.stop_growing()
        self._kept = None

    def _gather(self, cycles: Sequence[int]) -> _Recorded:
        assert self._block
        own = self._of_block(cycles)
        if self._kept is None or cycles[0] >= self._block[0].first_cycle:
            return own
        return self._kept.rows(np.isin(self._kept.cycles, cycles)).followed_by(own)

    def _of_block(self, cycles: Iterable[int]) -> _Recorded:
        assert self._block
        edges, columns = self._block
        wanted = (cycle - edges.first_cycle for cycle in cycles)
        rows = np.array([row for row in wanted if 0 <= row < len(edges)], np.int64)
        return _Recorded(rows + edges.first_cycle, edges.times(rows), [column[rows] for column in columns])
