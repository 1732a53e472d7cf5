"""What a trace holds, for someone who has not seen it before."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from traceguard.binding.clocks import MOST_NAMESAKES, ClockNames
from traceguard.binding.conventions import conventions_of
from traceguard.binding.evidence import Evidence
from traceguard.binding.wires import BlockView
from traceguard.checks.run import Checker, Plan, observe
from traceguard.errors import NothingToCheckError
from traceguard.options import Options
from traceguard.pipeline import Pipeline
from traceguard.results.resolve import resolve
from traceguard.results.result import TraceResult
from traceguard.waves.hierarchy.paths import Scope
from traceguard.waves.hierarchy.signals import Hierarchy, Signal
from traceguard.waves.sampling import Clock
from traceguard.waves.source import Progress, Source


class ClockSummary(NamedTuple):
    names: list[str]  # of signals that tick alike, outermost first
    signals: int  # how many those are; the names may be only the first few
    cycles: int
    period: int | None  # the commonest, in ticks


class Inventory(NamedTuple):
    """The signals, clocks and interfaces of a trace."""

    result: TraceResult
    hierarchy: Hierarchy
    scope: Scope
    clocks: list[ClockSummary]
    span: tuple[int, int] | None  # None if no values were read
    crowded: Sequence[str] = ()  # the names of clocks that are on more than MOST_NAMESAKES wires

    @property
    def signals(self) -> list[Signal]:
        return self.hierarchy.signals_within(self.scope)


def take_inventory(
    source: Source,
    options: Options,
    read_values: bool,
    progress: Progress | None = None,
    every_name: bool = False,
) -> Inventory:
    """List a trace's clocks and interfaces. Without `every_name`, a clock has only some of its aliases."""
    scope, result = source.hierarchy.find_scope(options.scope), TraceResult(source.name, source.timescale)
    if not read_values:
        return Inventory(result, source.hierarchy, scope, [], None)
    try:
        pipeline = Pipeline(source, options)
    except NothingToCheckError:
        pipeline = None

    def planner(evidence: Evidence) -> Plan:
        census = _Census(source, ClockNames(source.hierarchy, conventions_of(options)), scope, every_name)
        return Plan([*(pipeline.plan(evidence).checkers if pipeline else ()), census])

    observed = observe(source, planner, options, progress)
    result.windows = source.windows
    if pipeline:
        result = resolve(pipeline.bindings, observed, pipeline.policy)
    census = observed.plan.checkers[-1]
    assert isinstance(census, _Census)
    clocks = census.summaries(dict(observed.observations.cycles))
    return Inventory(result, source.hierarchy, scope, clocks, census.span, census.crowded)


def _beyond_the_limit(signals: Iterable[Signal]) -> set[Signal]:
    """The signals that come after the first MOST_NAMESAKES wires with their name and depth."""
    ranks: dict[tuple[str, int], dict[tuple[int, ...], int]] = defaultdict(dict)
    beyond = set()
    for signal in signals:
        own = ranks[signal.name, len(signal.scope)]
        if own.setdefault(signal.wires, len(own)) >= MOST_NAMESAKES:
            beyond.add(signal)
    return beyond


class _Census(Checker):
    """Counts the edges of every signal that is named like a clock."""

    def __init__(self, source: Source, names: ClockNames, scope: Scope, every_name: bool) -> None:
        counts = (
            dict.fromkeys(names.within(scope), 1) if every_name else names.distinct(scope, MOST_NAMESAKES + 1)
        )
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
        self._periods = defaultdict[Clock, Counter[int]](Counter)
        self._history = dict.fromkeys(self.clocks, 0)  # a hash of every edge so far

    def feed(self, view: BlockView) -> None:
        self.span = self.span[0] if self.span else int(view.block.times[0]), int(view.block.times[-1])
        for clock in self.clocks:
            if len(edges := view.edges[clock]):
                self._periods[clock].update(np.diff(edges.times(slice(64))).tolist())
                self._history[clock] = hash((self._history[clock], self.span, edges.steps.tobytes()))

    def summaries(self, cycles: Mapping[str, int]) -> list[ClockSummary]:
        alike: dict[int, list[Clock]] = {}
        for clock in self.clocks:
            if cycles.get(clock.name or ""):
                alike.setdefault(self._history[clock], []).append(clock)
        return [self._summary(clocks, cycles) for clocks in alike.values()]

    def _summary(self, alike: list[Clock], cycles: Mapping[str, int]) -> ClockSummary:
        signals = [signal for clock in alike for signal in self._names[clock.signals[0].wires]]
        count = sum(self._counts[signal] for signal in signals)
        period = next((period for period, _ in self._periods[alike[0]].most_common(1)), None)
        return ClockSummary([s.path for s in signals], count, cycles[alike[0].name or ""], period)
