"""Find the matches of an expression or a sequence."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from traceguard.binding.binding import BoundSignal
from traceguard.binding.clocks import ClockNames
from traceguard.binding.conventions import Conventions, conventions_of
from traceguard.binding.evidence import Evidence
from traceguard.binding.wires import BlockView
from traceguard.checks.assertions import AssertionMonitor, Rule
from traceguard.checks.rule_files import UserClock, clock_of, signals_read
from traceguard.checks.run import Checker, Plan, observe
from traceguard.diagnostics import Notice
from traceguard.errors import TraceguardError
from traceguard.options import Options
from traceguard.results.result import TraceResult
from traceguard.sva.attempts import Failures
from traceguard.sva.evaluator import Samples
from traceguard.sva.frontend.inline import load_pattern
from traceguard.sva.tree import Assertion
from traceguard.waves.changes import Times
from traceguard.waves.hierarchy.paths import Scope
from traceguard.waves.logic import Logic
from traceguard.waves.sampling import Clock
from traceguard.waves.source import Progress, Source
from traceguard.waves.trace import find_clock

if TYPE_CHECKING:
    import pandas as pd

MOMENTS = ("start_cycle", "start_time", "cycle", "time")


class Matches(NamedTuple):
    """The earliest match from each start, in the order in which they end."""

    result: TraceResult
    clock: str | None
    total: int
    moments: Times  # a row for each match that was kept, and a column for each of MOMENTS
    values: dict[BoundSignal, Logic]  # as the match's last edge sampled them

    def frame(self) -> pd.DataFrame:
        """The matches as a pandas frame, one to a row."""
        from traceguard.waves.frames import cycle_frame

        columns = {
            signal.path if signal.label in MOMENTS else signal.label: (signal.expr.detail, values)
            for signal, values in self.values.items()
        }
        timescale = self.result.timescale_text
        frame = cycle_frame(self.moments[:, -1], columns, [], timescale).rename_axis("match")
        for place, name in enumerate(MOMENTS[:-1]):
            frame.insert(place, name, self.moments[:, place])
        frame.attrs = {"clock": self.clock, "timescale": timescale}
        return frame


def find_matches(
    source: Source, pattern: str, options: Options, most: int | None = None, progress: Progress | None = None
) -> Matches:
    """Find a pattern in a trace. All matches are counted, and the first `most` are kept."""
    source = source.for_clock(options.clock)
    given = source.hierarchy.find_scope(options.scope)
    cover, scope = load_pattern(pattern, source, given)
    clock = find_clock(source, options.clock, given) if options.clock else None

    def planner(evidence: Evidence) -> Plan:
        return Plan([_Search(source, cover, scope, clock, evidence, most, conventions_of(options))])

    observed = observe(source, planner, options, progress)
    truncation = [Notice.TRUNCATED(reason=observed.truncation)] if observed.truncation else []
    result = TraceResult(source.name, source.timescale, diagnostics=truncation)
    (checker,) = observed.plan.checkers
    assert isinstance(checker, _Search)
    user_clock, found = checker.user_clock, checker.collector
    if user_clock is None or not user_clock.cycles:
        raise TraceguardError(
            "No clock ticks for this pattern. Name one with --clock, or write @(posedge clk)."
        )
    columns = (Logic.stack(list(parts)).compact() for parts in zip(*found.values, strict=True))
    values = dict(zip(found.signals, columns, strict=True))
    total = found.rules[0].check.triggered
    return Matches(result, user_clock.name, total, np.concatenate(found.moments), values)


class _MatchCollector(AssertionMonitor):
    """Counts the matches of a cover, and keeps the moments and values of the first `most`."""

    def __init__(self, cover: Assertion, scope: Scope, most: int | None) -> None:
        super().__init__([Rule(cover, "")], signals_read([cover], scope), context=0)
        self._most = most
        self.moments: list[Times] = [np.empty((0, len(MOMENTS)), np.int64)]
        self.values = [[Logic.constant(signal.expr.width, 0)[:0] for signal in self.signals]]

    def _note_hits(self, rule: Rule, hits: Failures, samples: Samples) -> None:
        room = None if self._most is None else max(self._most - rule.check.triggered, 0)
        super()._note_hits(rule, hits, samples)
        kept = np.argsort(hits.cycles, kind="stable")[:room]
        rows = hits.cycles[kept] - samples.edges.first_cycle
        columns = hits.starts[kept], hits.start_times[kept], hits.cycles[kept], samples.edges.times(rows)
        self.moments.append(np.column_stack(columns))
        self.values.append([self._evaluator(signal.expr)[rows] for signal in self.signals])


class _Search(Checker):
    """Searches on the given clock, or else on the one that the pattern's signals follow."""

    def __init__(
        self,
        source: Source,
        cover: Assertion,
        scope: Scope,
        clock: Clock | None,
        evidence: Evidence,
        most: int | None,
        conventions: Conventions,
    ) -> None:
        self._evidence, self._exprs = evidence, [signal.expr for signal in signals_read([cover], scope)]
        self.collector = _MatchCollector(cover, scope, most)
        self.collector.from_power_on = not source.one_step_per_cycle
        self.signals = [expr.detail for expr in self._exprs]
        is_given = cover.clocking or clock or source.one_step_per_cycle
        self._given = clock_of(cover, source, clock) if is_given else None
        if self._given:
            self.signals += self._given.signals
            self.clocks = self._given.shared
        else:
            scopes = [signal.scope for signal in self.signals] or [scope]
            stem = self.signals[0].name if self.signals else ""
            self._ranks = ClockNames(source.hierarchy, conventions).candidates(scopes, stem)
            self.clocks = list(self._ranks)
            evidence.clocks.watch(self._ranks, self._exprs)

    @cached_property
    def user_clock(self) -> UserClock | None:
        if self._given:
            return self._given
        clock = self._evidence.decide(lambda: self._evidence.clocks.choose(self._ranks, self._exprs))
        return UserClock(clock) if clock else None

    def feed(self, view: BlockView) -> None:
        if self.user_clock:
            if view.block.starts_segment:
                self.collector.end_segment()
            self.collector.feed(self.user_clock.samples(view))
