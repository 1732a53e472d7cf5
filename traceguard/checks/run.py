"""The one pass over a trace, which feeds every checker."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from traceguard.binding.evidence import Evidence
from traceguard.binding.wires import BlockView, Wires
from traceguard.checks.observations import Observations
from traceguard.options import Options
from traceguard.waves.changes import Block
from traceguard.waves.hierarchy.signals import Signal
from traceguard.waves.replay import RepeatableBlocks
from traceguard.waves.sampling import Clock, Edges, Span, Timeline
from traceguard.waves.source import Progress, Source


class Checker(ABC):
    """What every kind of check offers to the pass. No checker knows of another."""

    signals: list[Signal]  # all that it will read
    clocks: list[Clock]
    only_compared: Collection[Signal] = ()  # with their own earlier values, so their radix is of no account

    @abstractmethod
    def feed(self, view: BlockView) -> None:
        """Take the next block."""

    def observations(self, next_edge: BlockView | None) -> Observations:
        """Return what it has seen. `next_edge` has the final values, and an edge of each running clock."""
        return Observations()

    def so_far(self) -> Observations:
        """Return what it has seen up to now, and stay ready for more blocks."""
        return self.observations(None)

    def start_period(self, time: int) -> None:  # noqa: B027 - some checkers have no checks
        """Count the failures from this time on apart from the earlier ones: see `Check.periods`."""


class Plan(NamedTuple):
    """The checkers of one pass."""

    checkers: Sequence[Checker]
    sampled_after: Sequence[Signal] = ()

    @property
    def signals(self) -> set[Signal]:
        """The signals that the pass has to read."""
        clocks = (signal for checker in self.checkers for clock in checker.clocks for signal in clock.signals)
        read = (signal for checker in self.checkers for signal in checker.signals)
        return {*self.sampled_after, *clocks, *read}


class Observed(NamedTuple):
    """The outcome of a pass."""

    source: Source
    plan: Plan
    observations: Observations
    wires: Wires
    truncation: str | None = None
    stopped_at: int | None = None  # the time at which it had seen enough


def observe(
    source: Source,
    planner: Callable[[Evidence], Plan],
    options: Options,
    progress: Progress | None = None,
    period_starts: Sequence[int] = (),
    is_enough: Callable[[Observed], bool] | None = None,
) -> Observed:
    """Run a plan, and again if the whole trace calls for other clocks or resets than its start did."""
    # Once glibc has freed this much in one piece, it keeps a block's memory for the next (see mallopt(3)).
    # That spares a large check up to a million page faults.
    np.empty(24 << 20, np.uint8)
    source.is_urgent = is_enough is not None
    evidence = Evidence()
    plan = planner(evidence)
    signals = plan.signals | evidence.signals
    with RepeatableBlocks(source, signals, progress, may_repeat=bool(evidence.signals)) as blocks:
        while not (observed := _Pass(source, plan, evidence, options, period_starts).run(blocks, is_enough)):
            evidence.forget_decisions()
            plan = planner(evidence)
    return observed


class _Pass:
    def __init__(
        self, source: Source, plan: Plan, evidence: Evidence, options: Options, period_starts: Sequence[int]
    ) -> None:
        self._source, self._plan, self._evidence, self._period_starts = source, plan, evidence, period_starts
        self._timeline = Timeline(clock for checker in plan.checkers for clock in checker.clocks)
        self._span = Span(options.start, options.end, source.timescale)

    def run(self, blocks: Iterable[Block], is_enough: Callable[[Observed], bool] | None) -> Observed | None:
        """Feed the checkers. Gives None if the evidence has overturned a decision that they rest on."""
        evidence, timeline, checkers = self._evidence, self._timeline, self._plan.checkers
        after = {signal.wires for signal in self._plan.sampled_after}
        clipped = self._span.clip(blocks, timeline)
        for count, whole in enumerate(clipped, 1):
            for block in self._by_period(whole):
                view = BlockView(block, timeline.advance(block), after)
                evidence.feed(view)
                for checker in checkers:
                    checker.feed(view)
            so_far = self._observed([checker.so_far() for checker in checkers]) if is_enough else None
            may_stop = is_enough and so_far and is_enough(so_far)
            if (may_stop or count.bit_count() == 1) and evidence.is_outdated():
                for rest in () if is_enough else clipped:  # so that the next pass is the last
                    evidence.feed(BlockView(rest, {}, ()))
                return None
            if so_far and may_stop:
                return so_far._replace(stopped_at=int(block.times[-1]))
        if evidence.is_outdated():
            return None
        truncation = self._source.truncation if self._span.reached_the_end else None
        next_edge = self._next_edge(block) if self._span.reached_the_end and not truncation else None
        observed = self._observed([checker.observations(next_edge) for checker in checkers])
        return observed._replace(truncation=truncation)

    def _by_period(self, block: Block) -> Iterator[Block]:
        """Split a block, and start a period before the first step at or after each of their times."""
        starts = [start for start in self._period_starts if start <= block.times[-1]]
        self._period_starts = self._period_starts[len(starts) :]
        bounds: Sequence[int] = [0, *np.searchsorted(block.times, starts).tolist(), len(block.times)]
        for time, (start, stop) in zip([*starts, 0], pairwise(bounds), strict=True):
            if start < stop:
                yield block.between(start, stop) if starts else block
            for checker in self._plan.checkers if time else ():
                checker.start_period(time)

    def _observed(self, parts: Sequence[Observations]) -> Observed:
        cycles = [(clock.name or "samples", count) for clock, count in self._timeline.cycles.items() if count]
        observations = Observations.joined([Observations(cycles=cycles), *parts])
        return Observed(self._source, self._plan, observations, self._evidence.wires)

    def _next_edge(self, last: Block) -> BlockView:
        held, cycles = last.held(), self._timeline.cycles
        edges = {
            clock: Edges(held, np.zeros(1, np.int32), count)
            for clock, count in cycles.items()
            if clock.name and count and not held[clock.signals[0]].values.is_unknown()[0]
        }
        return BlockView(held, edges, ())
