"""What a trace holds, for someone who has not seen it before."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from traceguard.binding.clocks import ClockNames
from traceguard.binding.evidence import Evidence
from traceguard.binding.view import View
from traceguard.checks.checker import Checker
from traceguard.checks.options import Options
from traceguard.checks.plan import Plan, make_plan
from traceguard.checks.results import TraceResult
from traceguard.checks.run import run_plan
from traceguard.errors import NothingToCheckError
from traceguard.waves.paths import Scope
from traceguard.waves.sampling import Clock
from traceguard.waves.signals import Hierarchy, Signal
from traceguard.waves.source import Progress, Source

# Of the clocks with one name and depth. Some simulators give each instance's a wire of its own.
MOST_WIRES = 200


class ClockSummary(NamedTuple):
    names: list[str]  # of signals that tick alike, outermost first
    signals: int  # how many those are; the names may be only the first few
    cycles: int
    period: int | None  # the commonest, in ticks


class Survey(NamedTuple):
    result: TraceResult
    hierarchy: Hierarchy
    scope: Scope
    clocks: list[ClockSummary]
    span: tuple[int, int] | None  # None if no values were read
    crowded: Sequence[str] = ()  # the names of clocks that are on more than MOST_WIRES wires

    @property
    def signals(self) -> list[Signal]:
        return self.hierarchy.signals_within(self.scope)


def survey(
    source: Source,
    scope_name: str | None,
    read_values: bool,
    progress: Progress | None = None,
    every_name: bool = False,
) -> Survey:
    """Without `every_name`, a large design's clocks are named by only some aliases, and not all are read."""
    scope = source.hierarchy.find_scope(scope_name)
    result = TraceResult(source.name, source.timescale)
    if not read_values:
        return Survey(result, source.hierarchy, scope, [], None)
    options = Options(scope=scope_name)

    def planner(evidence: Evidence) -> Plan:
        try:
            checkers = make_plan(source, options, evidence).checkers
        except NothingToCheckError:
            checkers = []
        return Plan([*checkers, _Census(source, scope, every_name)], [])

    census = run_plan(source, planner, options, result, progress).checkers[-1]
    assert isinstance(census, _Census)
    return Survey(result, source.hierarchy, scope, census.summaries, census.span, census.crowded)


def _beyond_the_limit(signals: Iterable[Signal]) -> set[Signal]:
    ranks: dict[tuple[str, int], dict[tuple[int, ...], int]] = defaultdict(dict)
    beyond = set()
    for signal in signals:
        own = ranks[signal.name, len(signal.scope)]
        if own.setdefault(signal.wires, len(own)) >= MOST_WIRES:
            beyond.add(signal)
    return beyond


class _Census(Checker):
    def __init__(self, source: Source, scope: Scope, every_name: bool) -> None:
        names = ClockNames(source.hierarchy)
        counts = dict.fromkeys(names.within(scope), 1) if every_name else names.thinned(scope, MOST_WIRES + 1)
        self._counts = {} if source.one_step_per_cycle else counts
        unread = set() if every_name else _beyond_the_limit(self._counts)
        self.crowded = list(dict.fromkeys(signal.name for signal in self._counts if signal in unread))
        self._names: dict[tuple[int, ...], list[Signal]] = {}
        for signal in sorted(self._counts, key=lambda signal: len(signal.scope)):
            if signal not in unread:
                self._names.setdefault(signal.wires, []).append(signal)
        self.signals = []
        self.clocks = [Clock("posedge", (aliases[0],)) for aliases in self._names.values()]
        self.span: tuple[int, int] | None = None
        self.summaries: list[ClockSummary] = []
        self._periods = defaultdict[Clock, Counter[int]](Counter)
        self._history = dict.fromkeys(self.clocks, 0)  # a hash of every edge so far

    def feed(self, view: View) -> None:
        self.span = self.span[0] if self.span else int(view.block.times[0]), int(view.block.times[-1])
        for clock, edges in ((clock, view.edges[clock]) for clock in self.clocks):
            if len(edges):
                self._periods[clock].update(np.diff(edges.times(slice(64))).tolist())
                self._history[clock] = hash((self._history[clock], self.span, edges.steps.tobytes()))

    def finish(self, result: TraceResult, next_edge: View | None) -> None:
        alike: dict[int, list[Clock]] = {}
        for clock in self.clocks:
            if result.cycles.get(clock.name or ""):
                alike.setdefault(self._history[clock], []).append(clock)
        self.summaries = [self._summary(clocks, result) for clocks in alike.values()]

    def _summary(self, alike: list[Clock], result: TraceResult) -> ClockSummary:
        signals = [signal for clock in alike for signal in self._names[clock.signals[0].wires]]
        count = sum(self._counts[signal] for signal in signals)
        period = next((period for period, _ in self._periods[alike[0]].most_common(1)), None)
        return ClockSummary([s.path for s in signals], count, result.cycles[alike[0].name or ""], period)
