"""What every file format offers to the rest of the product."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator
from typing import NamedTuple, TypeAlias

from traceguard.errors import TraceguardError
from traceguard.waves.changes import Block
from traceguard.waves.hierarchy.signals import Hierarchy, Signal
from traceguard.waves.windows import Windows

Progress: TypeAlias = Callable[[int, int | None], None]  # bytes read, and bytes in all if known

_UNITS = ("fs", "ps", "ns", "us", "ms", "s")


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
    """A time in the largest unit that shows it exactly as a whole number."""
    if timescale is None:
        return f"#{ticks}"
    amount, unit = ticks * timescale.number, _UNITS.index(timescale.unit)
    while amount and amount % 1000 == 0 and unit < _UNITS.index("ns"):
        amount, unit = amount // 1000, unit + 1
    return f"{amount} {_UNITS[unit]}"


def parse_time(time: int | str, timescale: Timescale | None) -> int:
    """Ticks, from a number of ticks or a time with its unit. A time between two ticks is rounded down."""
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
        """One forward pass, in which these signals can be looked up. No block is empty."""
