"""A trace that is held whole in memory, as one row per sample."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Sequence
from functools import cache, partial

import numpy as np

from traceguard.kernels import expect_work
from traceguard.waves.changes import Block, Changes, Times
from traceguard.waves.hierarchy.signals import Hierarchy, Signal
from traceguard.waves.logic import Logic
from traceguard.waves.source import Progress, Source

BLOCK_ROWS = 1 << 17


class TableSource(Source):
    """`column` gives all the rows of a wire. It is called only for wires that are used, and once."""

    one_step_per_cycle = True

    def __init__(
        self,
        name: str,
        hierarchy: Hierarchy,
        times: Times,
        column: Callable[[int], Logic],
        segment_starts: Sequence[int] = (),
    ) -> None:
        self.name = name
        self.hierarchy = hierarchy
        self._times = times
        self.column = cache(column)
        self._segment_starts = segment_starts

    def blocks(self, signals: Collection[Signal], progress: Progress | None = None) -> Iterator[Block]:
        expect_work(len(self._times) * len(signals) // 4)
        for start in range(0, len(self._times), BLOCK_ROWS):
            stop = min(start + BLOCK_ROWS, len(self._times))
            block = Block(self._times[start:stop], cache(partial(self._changes, start, stop)))
            yield from block.segments([row - start for row in self._segment_starts if start <= row < stop])

    def _changes(self, start: int, stop: int, wire: int) -> Changes:
        column = self.column(wire)
        before = column[start - 1 : start] if start else Logic.constant(column.width, 0, -1)
        return Changes.settled(
            np.arange(stop - start, dtype=np.int32), Logic.stack([before, column[start:stop]])
        )
