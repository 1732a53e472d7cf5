"""Find a clock's edges between `--from` and `--to`, and take each signal's value there."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from traceguard.errors import TraceguardError
from traceguard.kernels import Indexes, Ints, kernel
from traceguard.waves.changes import Block, Changes, Steps, Times, steps_of
from traceguard.waves.hierarchy.signals import Signal
from traceguard.waves.logic import Logic, Mask, Plane
from traceguard.waves.source import Timescale, format_time, parse_time

_LATEST = np.iinfo(np.int64).max


class Clock(NamedTuple):
    """What makes a cycle: an edge of one signal, a change of any of several, or each sample of a capture."""

    event: Literal["posedge", "negedge", "edge", "change", "sample"]
    signals: tuple[Signal, ...] = ()

    @property
    def name(self) -> str | None:
        if self.event in ("change", "sample"):
            return None
        return self.signals[0].path if self.event == "posedge" else f"{self.event} {self.signals[0].path}"


EVERY_SAMPLE = Clock("sample")


class Edges:
    """The cycles of one clock in one block."""

    def __init__(self, block: Block, steps: Steps, first_cycle: int, sees_own_step: bool = False) -> None:
        self.steps = steps
        self.first_cycle = first_cycle
        self.block_times = block.times
        self._sees_own_step = sees_own_step

    def __len__(self) -> int:
        return len(self.steps)

    def times(self, rows: slice | Plane = slice(None)) -> Times:
        return self.block_times.take(self.steps[rows])

    def time(self, index: int) -> int:
        return int(self.block_times[self.steps[index]])

    @cached_property
    def _before_step(self) -> NDArray[np.int64]:
        """How many edges lie before each step, and before the block's end."""
        size = len(self.block_times)
        return _running_count(self.steps, np.arange(1, size + 1, dtype=np.int64), size)

    def sample(self, changes: Changes, after: bool = False) -> Logic:
        """The values just before each edge's timestamp or, if `after`, at its end."""
        if not len(changes.steps):
            return changes.values.repeated(len(self)).compact()
        first_to_see = self._before_step if after or self._sees_own_step else self._before_step[1:]
        rows = _running_count(changes.steps, first_to_see, len(self))[:-1]
        return changes.values.map(lambda plane: plane.take(rows, axis=0, mode="clip")).compact()

    def overlaps(self, condition: Changes) -> tuple[Mask, Mask]:
        """Find the edges at which a condition is true, as two masks.

        The first tells if it is true at the end of the edge's timestamp. The second tells if it was true at
        any moment since the edge before, and has one more entry for the rest of the block.
        """
        true = condition.values.is_true()
        at_edge = self.sample(Changes(condition.steps, Logic(1, true)), after=True).value
        since = np.append(true[0], at_edge)
        since[self._before_step[condition.steps[true[1:]]]] = True
        return at_edge, since


class Timeline:
    """Numbers the cycles of some clocks from one block to the next."""

    def __init__(self, clocks: Iterable[Clock]) -> None:
        self.cycles = dict.fromkeys(clocks, 0)

    def advance(self, block: Block) -> dict[Clock, Edges]:
        """Find each clock's edges in the next block.

        Clocks that tick alike share their edges, as the copies of one clock in a VHDL dump do.
        """
        edges, by_wiring, by_ticks = {}, dict[object, Edges](), dict[object, Edges]()
        for clock, count in self.cycles.items():
            wiring = clock.event, *(signal.wires for signal in clock.signals)
            if wiring not in by_wiring:
                own = Edges(block, _edge_steps(block, clock), count, clock.name is None)
                fingerprint = count, clock.name is None, len(own), own.steps[-8:].tobytes()
                like = by_ticks.setdefault(fingerprint, own)
                by_wiring[wiring] = like if like is own or np.array_equal(like.steps, own.steps) else own
            edges[clock] = by_wiring[wiring]
            self.cycles[clock] += len(edges[clock])
        return edges


def _edge_steps(block: Block, clock: Clock) -> Steps:
    if clock.event == "sample":
        return np.arange(len(block.times), dtype=np.int32)
    if clock.event == "change":
        steps = steps_of([block[signal] for signal in clock.signals])
        # A segment's first values are what its first change is judged against.
        return np.append(np.int32(0), steps[steps > 0]) if block.starts_segment else steps
    changes = block[clock.signals[0]]
    if not len(changes.steps):
        return changes.steps
    level = changes.values.bits(0, 1)
    high, low = level.is_true(), level.is_false()
    rises, falls = low[:-1] & high[1:], high[:-1] & low[1:]
    steps = changes.steps.compress({"posedge": rises, "negedge": falls, "edge": rises | falls}[clock.event])
    # An edge in a segment's first timestamp would sample values from before the gap.
    return steps[steps > 0] if block.starts_segment else steps


def _running_count(steps: Steps, place_of_step: NDArray[np.int64], size: int) -> NDArray[np.int64]:
    """For each place up to `size`, how many of the steps have their place there or earlier."""
    counts = np.zeros(size + 1, np.int64)
    _count_up(steps, len(steps), place_of_step, counts, size + 1)
    return counts


@kernel
def _count_up(steps: Indexes, step_count: int, place_of_step: Ints, counts: Ints, size: int) -> int:
    """Fill in `_running_count` without a branch. Merging changes with edges would mispredict one in two."""
    for index in range(step_count):
        counts[place_of_step[steps[index]]] += 1
    total = 0
    for place in range(size):
        total += counts[place]
        counts[place] = total
    return total


class Span:
    """The times from `--from` to `--to`, both included."""

    def __init__(self, start: int | str | None, end: int | str | None, timescale: Timescale | None) -> None:
        self.start = 0 if start is None else min(parse_time(start, timescale), _LATEST)
        self.end = _LATEST if end is None else min(parse_time(end, timescale), _LATEST)
        self._timescale = timescale
        self.reached_the_end = True  # of the trace

    def clip(self, blocks: Iterable[Block], timeline: Timeline) -> Iterator[Block]:
        """Yield what lies in the span. The timeline sees earlier steps too, so cycles keep their numbers."""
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
