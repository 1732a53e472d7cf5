"""The part of a trace between `--from` and `--to`."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

import numpy as np

from traceguard.errors import TraceguardError
from traceguard.waves.changes import Block
from traceguard.waves.sampling import Timeline
from traceguard.waves.source import Timescale, format_time, parse_time

_LATEST = np.iinfo(np.int64).max


class Span:
    """Both ends are included."""

    def __init__(self, start: int | str | None, end: int | str | None, timescale: Timescale | None) -> None:
        self.start = 0 if start is None else min(parse_time(start, timescale), _LATEST)
        self.end = _LATEST if end is None else min(parse_time(end, timescale), _LATEST)
        self._timescale = timescale
        self.reached_the_end = True  # of the trace

    def clip(self, blocks: Iterable[Block], timeline: Timeline) -> Iterator[Block]:
        """The timeline is told of what comes before, so that cycles keep their numbers."""
        is_empty = True
        for block in blocks:
            first = int(np.searchsorted(block.times, self.start))
            stop = int(np.searchsorted(block.times, self.end, side="right"))
            if first:
                timeline.advance(block.between(0, first))
            if first < stop:
                is_empty = False
                yield block.between(first, stop)
            if stop < len(block.times):
                self.reached_the_end = False
                break
        if is_empty:
            reach = format_time(int(block.times[-1]), self._timescale)
            raise TraceguardError(
                f"Nothing lies between --from and --to. The trace was read as far as {reach}."
            )
