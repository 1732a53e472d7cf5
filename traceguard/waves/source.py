"""What every file format offers to the rest of the product, and a source that is held in memory."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import cache, partial
from typing import NamedTuple, TypeAlias

import numpy as np

from traceguard.errors import TraceguardError
from traceguard.kernels import expect_work
from traceguard.waves.changes import Block, Changes, Times
from traceguard.waves.hierarchy.signals import Hierarchy, Signal
from traceguard.waves.logic import Logic
from traceguard.waves.windows import Windows

Progress: TypeAlias = Callable[[int, int | None], None]  # bytes read, and bytes in all if known

_UNITS = ("fs", "ps", "ns", "us", "ms", "s")

BLOCK_ROWS = 1 << 17


class Timescale(NamedTuple):
    """The length of a tick."""

    number: int
    unit: str

    @staticmethod
    def parse(text: str) -> Timescale | None:
        match = re.fullmatch(r"(\d{1,18})(?:\.0*)?([fpnum]?s)", "".join(text.split()).lower())
        return Timescale(int(match[1]), match[2]) if match and int(match[1]) else None

    def __str__(self) -> str:
        return f"{self.number}{self.unit}"


def format_time(ticks: int, timescale: Timescale | None) -> str:
    """Write a time with its unit. Femtoseconds and picoseconds go up as far as ns while that is exact."""
    if timescale is None:
        return f"#{ticks}"
    amount, unit = ticks * timescale.number, _UNITS.index(timescale.unit)
    while amount and amount % 1000 == 0 and unit < _UNITS.index("ns"):
        amount, unit = amount // 1000, unit + 1
    return f"{amount} {_UNITS[unit]}"


def parse_time(time: int | str, timescale: Timescale | None) -> int:
    """Convert a number of ticks, or a time with its unit, to ticks. It rounds down between two ticks."""
    match = re.fullmatch(r"#?(\d{1,30})(?:\.(\d{1,30}))?\s*([fpnuµm]?s)?", str(time).strip().lower())
    if not match or (match[2] and not match[3]):
        raise TraceguardError(f"{time!r} is not a time. Write ticks, as in 1500, or a unit, as in 1.5us.")
    whole, fraction, unit = match[1], match[2] or "", match[3]
    if not unit:
        return int(whole)
    if timescale is None:
        raise TraceguardError(f"The trace has no timescale, so {time!r} has no place in it. Give ticks.")
    femtoseconds: int = int(whole + fraction) * 1000 ** _UNITS.index(unit.replace("µ", "u"))
    tick: int = timescale.number * 1000 ** _UNITS.index(timescale.unit) * 10 ** len(fraction)
    return femtoseconds // tick


class Source(ABC):
    """An opened trace. Its signals are known; their values are read on demand."""

    name: str
    hierarchy: Hierarchy
    timescale: Timescale | None = None
    one_step_per_cycle = False  # it holds samples already, so there is no clock to look for
    is_pipe = False  # its blocks can be read only once
    is_urgent = False  # a pipe's values are wanted as they come, rather than in large blocks
    truncation: str | None = None  # after a pass to the end: how the file shows that it is incomplete
    windows: Windows | None = None  # of an on-chip analyser, once a pass has begun
    is_pin_capture = False  # it was sampled by a clock that has nothing to do with the design's
    note: str | None = None  # what had to be assumed to read it

    @property
    def as_written(self) -> Source:
        """The same trace in the file's own ticks, with any clock that an analyser drew in."""
        return self

    def for_clock(self, name: str | None) -> Source:
        """The same trace, for a user who names this clock."""
        return self

    def ambiguity(self, signal: Signal) -> str | None:
        """Why a signal's values are a guess, although they change where the real ones do."""
        return None

    def require_exact(self, signals: Iterable[Signal]) -> None:
        for ambiguity in filter(None, map(self.ambiguity, signals)):
            raise TraceguardError(ambiguity)

    @abstractmethod
    def blocks(self, signals: Collection[Signal], progress: Progress | None = None) -> Iterator[Block]:
        """Read the trace once from its start, in blocks that hold these signals. No block is empty."""


class TableSource(Source):
    """A trace that is held whole in memory, with one row per sample.

    `column` gives all the rows of a wire. It is called only for wires that are used, and once.
    """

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
        steps = np.arange(stop - start, dtype=np.int32)
        return Changes.settled(steps, Logic.stack([before, column[start:stop]]))
