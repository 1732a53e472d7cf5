"""Find a clock's edges, and take each signal's value there."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from traceguard.kernels import Indexes, Ints, kernel
from traceguard.waves.changes import Block, Changes, Steps, Times, steps_of
from traceguard.waves.logic import Logic, Mask, Plane
from traceguard.waves.signals import Signal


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
        self._block_times = block.times
        self._sees_own_step = sees_own_step

    def __len__(self) -> int:
        return len(self.steps)

    def times(self, rows: slice | Plane = slice(None)) -> Times:
        return self._block_times.take(self.steps[rows])

    def time(self, index: int) -> int:
        return int(self._block_times[self.steps[index]])

    @cached_property
    def _before_step(self) -> Steps:
        """How many edges lie before each step, and before the block's end."""
        counts = np.zeros(len(self._block_times) + 1, np.int32)
        _count_edges(self.steps, len(self), counts, len(counts))
        return counts

    def sample(self, changes: Changes, after: bool = False) -> Logic:
        """The values just before each edge's timestamp or, if `after`, at its end."""
        if not len(changes.steps):
            return changes.values.repeated(len(self)).compact()
        first_to_see = self._before_step if after or self._sees_own_step else self._before_step[1:]
        rows = np.zeros(len(self) + 1, np.int64)
        _latest_rows(changes.steps, len(changes.steps), first_to_see, rows, len(self))
        return changes.values.map(lambda plane: plane.take(rows[:-1], axis=0, mode="clip")).compact()

    def overlaps(self, condition: Changes) -> tuple[Mask, Mask]:
        """Where a condition is true at the end of each edge's timestamp, and where it is true at any
        moment since the edge before. The second has one more entry, for the rest of the block."""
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
        edges = {}
        for clock, count in self.cycles.items():
            edges[clock] = Edges(block, _edge_steps(block, clock), count, sees_own_step=clock.name is None)
            self.cycles[clock] += len(edges[clock])
        return edges


def _edge_steps(block: Block, clock: Clock) -> Steps:
    if clock.event == "sample":
        return np.arange(len(block.times), dtype=np.int32)
    if clock.event == "change":
        return steps_of([block[signal] for signal in clock.signals])
    changes = block[clock.signals[0]]
    level = changes.values.bits(0, 1)
    high, low = level.is_true(), level.is_false()
    rises, falls = low[:-1] & high[1:], high[:-1] & low[1:]
    steps = changes.steps.compress({"posedge": rises, "negedge": falls, "edge": rises | falls}[clock.event])
    # An edge in a segment's first timestamp would sample values from before the gap.
    return steps[steps > 0] if block.starts_segment else steps


@kernel
def _count_edges(steps: Indexes, edge_count: int, counts: Indexes, size: int) -> int:
    for edge in range(edge_count):
        counts[steps[edge] + 1] = edge + 1
    count = 0
    for step in range(size):
        count = max(count, counts[step])
        counts[step] = count
    return count


@kernel
def _latest_rows(
    steps: Indexes, change_count: int, first_to_see: Indexes, rows: Ints, edge_count: int
) -> int:
    """Two loops without a branch, where merging changes with edges would mispredict one in two."""
    for change in range(change_count):
        rows[first_to_see[steps[change]]] = change + 1
    row = 0
    for edge in range(edge_count):
        row = max(row, rows[edge])
        rows[edge] = row
    return row
