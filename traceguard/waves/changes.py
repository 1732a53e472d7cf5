"""A stretch of a trace, as the changes of each signal.

A *step* is a timestamp's place in its block. Changes are settled: one per step at most, and each to a
new value.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from traceguard.waves.hierarchy.signals import Signal
from traceguard.waves.logic import Logic

Steps: TypeAlias = NDArray[np.int32]
Times: TypeAlias = NDArray[np.int64]

NO_STEPS: Steps = np.empty(0, np.int32)


class Changes(NamedTuple):
    steps: Steps
    values: Logic  # row 0 is the value before the block, and row n + 1 the value from steps[n] on

    @staticmethod
    def settled(steps: Steps, values: Logic) -> Changes:
        """Make changes of these rows, leaving out each that repeats the one before."""
        changed = values[1:].differs(values[:-1])
        if changed.all():
            return Changes(steps, values)
        kept = np.flatnonzero(changed)
        return Changes(steps[kept], values[np.append(0, kept + 1)])

    def at(self, steps: Steps) -> Logic:
        """The values at the end of these steps."""
        return self.values[np.searchsorted(self.steps, steps, side="right")]

    def between(self, start: int, stop: int) -> Changes:
        first, last = np.searchsorted(self.steps, np.array([start, stop], np.int32))
        return Changes(self.steps[first:last] - np.int32(start), self.values[first : last + 1])

    def equals(self, other: Changes) -> bool:
        return np.array_equal(self.steps, other.steps) and not self.values.differs(other.values).any()


def steps_of(parts: Sequence[Changes]) -> Steps:
    """The steps at which any of the parts changes."""
    moving = [part.steps for part in parts if len(part.steps)]
    if len(moving) <= 1:
        return moving[0] if moving else NO_STEPS
    marked = np.zeros(max(steps[-1] for steps in moving) + 1, bool)
    for steps in moving:
        marked[steps] = True
    return np.flatnonzero(marked).astype(np.int32)


def combine(parts: Sequence[Changes], merge: Callable[[list[Logic]], Logic]) -> Changes:
    """The changes of a value that is computed from others."""
    steps = steps_of(parts)
    with_start = np.append(np.int32(-1), steps)
    columns = [part.values if len(part.steps) == len(steps) else part.at(with_start) for part in parts]
    return Changes.settled(steps, merge(columns))


class Block:
    """Consecutive whole timestamps of a trace. Nothing inside a block interrupts the recording."""

    def __init__(self, times: Times, wire: Callable[[int], Changes], starts_segment: bool = False) -> None:
        self.times = times
        self.starts_segment = starts_segment  # an unknown time has passed since the block before
        self.wire = wire
        self._changes: dict[tuple[int, ...], Changes] = {}

    def __getitem__(self, signal: Signal) -> Changes:
        if signal.wires not in self._changes:
            parts = [self.wire(wire) for wire in signal.wires]
            self._changes[signal.wires] = parts[0] if len(parts) == 1 else combine(parts, Logic.concatenate)
        return self._changes[signal.wires]

    def between(self, start: int, stop: int, starts_segment: bool = False) -> Block:
        """A block of the steps from `start` up to `stop`."""
        starts_segment |= self.starts_segment and start == 0
        if start == 0 and stop == len(self.times):
            return Block(self.times, self.wire, starts_segment)
        times = self.times[start:stop]
        return Block(times, lambda wire: self.wire(wire).between(start, stop), starts_segment)

    def segments(self, starts: Sequence[int]) -> Iterator[Block]:
        """Split the block where segments start."""
        known = set(starts)
        for start, stop in pairwise(sorted({0, *known, len(self.times)})):
            yield self.between(start, stop, start in known)

    def held(self) -> Block:
        """A block of one more step, in which every signal keeps its last value."""
        return Block(self.times[-1:], lambda wire: Changes(NO_STEPS, self.wire(wire).values[-1:]))
