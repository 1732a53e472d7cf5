"""Check a user's own file of assertions."""

from __future__ import annotations

from pathlib import Path

from traceguard.binding.candidate import Probe
from traceguard.binding.view import View
from traceguard.checks.assertions import AssertionMonitor, Rule
from traceguard.checks.checker import Checker, next_edge_warning
from traceguard.checks.results import TraceResult
from traceguard.errors import TraceguardError
from traceguard.sva.evaluator import Samples
from traceguard.sva.frontend.rule_files import load_rule_file
from traceguard.sva.tree import Assertion
from traceguard.waves.sampling import EVERY_SAMPLE, Clock
from traceguard.waves.signals import Scope, within
from traceguard.waves.source import Source


class RuleFile(Checker):
    def __init__(
        self, path: Path, source: Source, scope: Scope, default_clock: Clock | None, context: int
    ) -> None:
        assertions, scope = load_rule_file(path, source, scope)
        self._order = [assertion.name for assertion in assertions]
        by_clock: dict[Clock, list[Rule]] = {}
        for assertion in assertions:
            clock = EVERY_SAMPLE if source.one_step_per_cycle else _clock(assertion, default_clock)
            by_clock.setdefault(clock, []).append(Rule(assertion, ".".join(scope) or path.name))
        self.clocks = list(by_clock)
        self.signals = []
        self._monitors: dict[Clock, AssertionMonitor] = {}
        for clock, rules in by_clock.items():
            exprs = [expr for rule in rules for expr in rule.assertion.expressions()]
            signals = list(dict.fromkeys(signal for expr in exprs for signal in expr.signals))
            probes = [
                Probe.of(s)._replace(
                    label=".".join((*s.scope[len(scope) :], s.name)) if within(s.scope, scope) else s.path
                )
                for s in signals
            ]
            self._monitors[clock] = AssertionMonitor(rules, probes, context)
            self.signals += signals

    def feed(self, view: View) -> None:
        for clock, monitor in self._monitors.items():
            if view.block.starts_segment:
                monitor.end_segment()
            monitor.feed(_samples(view, clock))

    def finish(self, result: TraceResult, next_edge: View | None) -> None:
        checks = [check for monitor in self._monitors.values() for check in monitor.checks()]
        result.checks += sorted(checks, key=lambda check: self._order.index(check.rule))
        for clock, monitor in self._monitors.items():
            if clock.name and clock.name not in result.cycles:
                result.warnings.append(
                    f"The clock {clock.name} never ticks, so its assertions were not checked."
                )
            elif next_edge and clock in next_edge.edges:
                result.warnings += map(
                    next_edge_warning, monitor.next_edge_violations(_samples(next_edge, clock))
                )


def _samples(view: View, clock: Clock) -> Samples:
    return Samples(view.block.__getitem__, view.edges[clock], view.sampled_after)


def _clock(assertion: Assertion, default: Clock | None) -> Clock:
    if assertion.clocking is None:
        if default is None:
            raise TraceguardError(
                f"{assertion.place}: this assertion has no clock. Add @(posedge clk), or use --clock."
            )
        return default
    edge, expr = assertion.clocking
    if expr.op != "signal":
        raise TraceguardError(f"{assertion.place}: a clock must be a signal of the trace, not an expression.")
    return Clock(edge, (expr.detail,))
