"""Check users' own files of assertions, on the clocks that they write."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from traceguard.binding.binding import BoundSignal
from traceguard.binding.wires import BlockView
from traceguard.checks.assertions import AssertionMonitor, Rule
from traceguard.checks.observations import Observations, end_warning
from traceguard.checks.run import Checker
from traceguard.diagnostics import Diagnostic, Notice
from traceguard.errors import TraceguardError
from traceguard.options import Options
from traceguard.protocols.catalogue import macros_of
from traceguard.sva.evaluator import Samples
from traceguard.sva.expr import Expr
from traceguard.sva.tree import Assertion
from traceguard.text import counted, listed
from traceguard.waves.hierarchy.paths import Scope, within
from traceguard.waves.hierarchy.signals import Signal
from traceguard.waves.sampling import EVERY_SAMPLE, Clock, Edges
from traceguard.waves.source import Source

if TYPE_CHECKING:
    from traceguard.sva.frontend.placement import Placement

_MOST_MISSED = 10  # periods of the clock; a C++ testbench dumps its first values a little after time 0
UNFOLDED = 16  # cycles of an attempt that are drawn without a fold


class UserClock:
    """The clocking event of a user's assertion, which may be gated. Those with equal keys tick alike."""

    def __init__(self, clock: Clock, derived: Expr | None = None, gate: Expr | None = None) -> None:
        self.key = clock, derived, gate
        self._clock, self._derived, self._gate = clock, derived, gate
        self.shared = [] if derived else [clock]  # what the pass finds the edges of
        self.signals: Sequence[Signal] = [s for expr in (derived, gate) if expr for s in expr.signals]
        self.cycles = 0
        self.starts_late = False  # the design ran unrecorded before the first cycle
        self._recorded_since: int | None = None

    @property
    def is_plain(self) -> bool:
        return not (self._derived or self._gate)

    @property
    def shown(self) -> list[Signal]:
        """The signals that the clocking event is made of."""
        return [*(self._clock.signals if self._clock.event != "change" else ()), *self.signals]

    @property
    def name(self) -> str | None:
        if self.is_plain:
            return self._clock.name
        paths = [signal.path for signal in self.shown]
        return f"made of {', '.join(dict.fromkeys(paths))}"

    def samples(self, view: BlockView) -> Samples:
        edges = self._derived_edges(view, self._derived) if self._derived else view.edges[self._clock]
        if self._gate:
            is_open = edges.sample(view.changes(self._gate)).is_true()
            edges = Edges(view.block, edges.steps[is_open], self.cycles, self._clock == EVERY_SAMPLE)
        if view.block.starts_segment or self._recorded_since is None:
            self._recorded_since = int(view.block.times[0])
        if len(edges) and not self.cycles:
            period = edges.time(1) - edges.time(0) if len(edges) > 1 else 0
            self.starts_late = self._recorded_since > _MOST_MISSED * period
        self.cycles += len(edges)
        return Samples(view.block.__getitem__, edges, view.sampled_after)

    def _derived_edges(self, view: BlockView, clock: Expr) -> Edges:
        steps, values = view.changes(clock)
        high, low = values.is_true(), values.is_false()
        rises = low[:-1] & high[1:] & (self._clock.event != "negedge")
        falls = high[:-1] & low[1:] & (self._clock.event != "posedge")
        is_seen = steps > 0 if view.block.starts_segment else np.True_
        return Edges(view.block, steps[(rises | falls) & is_seen], self.cycles)


def clock_of(assertion: Assertion, source: Source, default: Clock | None) -> UserClock:
    """Return the clocking event that an assertion is sampled on in this trace."""
    clocking, place = assertion.clocking, assertion.place
    if source.one_step_per_cycle:
        if clocking and clocking.edge != "change" and clocking.expr.op not in ("signal", "port"):
            raise TraceguardError(f"{place}: a capture has no edges. Write @(posedge clk iff enable).")
        return UserClock(EVERY_SAMPLE, gate=clocking.gate if clocking else None)
    if clocking is None:
        if default:
            return UserClock(default)
        raise TraceguardError(f"{place}: this assertion has no clock. Add @(posedge clk), or use --clock.")
    edge, expr, gate = clocking
    if edge == "change":
        read = (signal for term in assertion.body.terms() for signal in term.signals)
        signals = tuple(expr.signals or dict.fromkeys(read))
        return UserClock(Clock("change", signals) if signals else EVERY_SAMPLE)
    if expr.op == "signal":
        return UserClock(Clock(edge, (expr.detail,)), gate=gate)
    return UserClock(Clock(edge), derived=expr, gate=gate)


def _literal(name: str, value: object) -> str:
    text = str(value)
    if not re.fullmatch(r"\w+", name) or not re.fullmatch(r"-?\d{1,999}|\d*'[sS]?[bodhBODH][\w?]+", text):
        raise TraceguardError(f"--param {name} takes a number, such as 8 or 4'hf, not {value!r}.")
    is_too_large = text.isdecimal() and int(text) >> 31  # for a literal without a size
    return f"{int(text).bit_length()}'d{text}" if is_too_large else text


def place_files(paths: Sequence[Path], source: Source, scope: Scope, options: Options) -> Placement:
    """Elaborate the user's files of assertions on a trace. They share their packages, modules and macros."""
    from traceguard.sva.frontend.placement import Placement

    parameters = {name: _literal(name, value) for name, value in options.params.items()}
    return Placement(paths, source, scope, macros_of(options), parameters)


class RuleFiles(Checker):
    """Checks the assertions that were placed in a trace."""

    def __init__(
        self, placement: Placement, source: Source, default_clock: Clock | None, options: Options
    ) -> None:
        self._notes = placement.notes
        self._defaults = placement.defaults
        self._simulated: dict[Signal, int] = {}  # the trace's values of those parameters
        self._rules: list[Rule] = []
        user_clocks: dict[object, UserClock] = {}
        groups: dict[tuple[UserClock, Scope], list[Rule]] = {}
        seen = Counter[tuple[str, str]]()
        for name, own_scope, assertions in placement.placed:
            for assertion in assertions:
                seen[name, assertion.name] += 1
                if (count := seen[name, assertion.name]) > 1:
                    assertion = assertion._replace(name=f"{assertion.name}#{count}")
                self._rules.append(rule := Rule(assertion, name))
                user_clock = clock_of(assertion, source, default_clock)
                user_clock = user_clocks.setdefault(user_clock.key, user_clock)
                groups.setdefault((user_clock, own_scope), []).append(rule)
        self._monitors: dict[UserClock, list[AssertionMonitor]] = {}
        for (user_clock, own_scope), rules in groups.items():
            shown = signals_read((rule.assertion for rule in rules), own_scope)
            monitor = AssertionMonitor(rules, shown, options.context, UNFOLDED)
            monitor.from_power_on = not source.one_step_per_cycle and options.start is None
            self._monitors.setdefault(user_clock, []).append(monitor)
        self.clocks = [clock for user_clock in self._monitors for clock in user_clock.shared]
        self.signals = [signal for user_clock in self._monitors for signal in user_clock.signals]
        self.signals += [signal for rule in self._rules for signal in rule.reads]
        self.signals += self._defaults

    def feed(self, view: BlockView) -> None:
        for signal in self._defaults.keys() - self._simulated.keys():
            if not (value := view.block[signal].values[-1:]).is_unknown()[0]:
                self._simulated[signal] = int(value.text(0), 2)
        for user_clock, monitors in self._monitors.items():
            samples = user_clock.samples(view)
            for monitor in monitors:
                if view.block.starts_segment:
                    monitor.end_segment()
                monitor.from_power_on &= not user_clock.starts_late
                monitor.feed(samples)

    def start_period(self, time: int) -> None:
        for monitors in self._monitors.values():
            for monitor in monitors:
                monitor.start_period(time)

    def observations(self, next_edge: BlockView | None) -> Observations:
        checks = {}
        for clock, monitors in self._monitors.items():
            for monitor in monitors:
                signals = [signal.expr.detail for signal in monitor.signals]
                for rule in monitor.rules:
                    read = [signal for signal in signals if signal in rule.reads]
                    checks[rule] = rule.tally().amended(signals=[*clock.shown, *read])
        seen = Observations(checks=[checks[rule] for rule in self._rules])
        seen.diagnostics += [*(Notice.ASSUMED(assumption=note) for note in self._notes), *self._cover_notes()]
        for signal, default in self._defaults.items():
            if (value := self._simulated.get(signal, default)) != default:
                notice = Notice.OTHER_PARAMETER(signal.path, name=signal.name, value=value, default=default)
                seen.diagnostics.append(notice)
        for clock, monitors in self._monitors.items():
            if clock.name and not clock.cycles:
                seen.diagnostics.append(Notice.IDLE_CLOCK(clock.name))
            elif clock.name and not clock.is_plain:
                seen.cycles.append((clock.name, clock.cycles))
            elif next_edge and clock.shared[0] in next_edge.edges:
                samples = clock.samples(next_edge)
                for monitor in monitors:
                    seen.diagnostics += map(end_warning, monitor.next_edge_violations(samples))
        return seen

    def _cover_notes(self) -> Iterator[Diagnostic]:
        covers = [rule for rule in self._rules if rule.assertion.is_cover]
        hit = [
            f"{rule.check.rule} ({counted(rule.check.triggered, 'time')}, first at cycle {first.cycle})"
            for rule in covers
            if (first := rule.first_hit)
        ]
        if hit:
            yield Notice.COVERED(covers=listed(hit, most=20))
        if missed := [rule.check.rule for rule in covers if not rule.first_hit]:
            yield Notice.NEVER_COVERED(covers=listed(missed, most=20))


def signals_read(assertions: Iterable[Assertion], scope: Scope) -> list[BoundSignal]:
    """List the signals that the assertions read, each labelled with its path from the scope."""
    signals = dict.fromkeys(s for each in assertions for expr in each.expressions() for s in expr.signals)
    labels = {s: ".".join((*s.scope[len(scope) :], s.name)) for s in signals if within(s.scope, scope)}
    return [BoundSignal.of(s)._replace(label=labels.get(s, s.path)) for s in signals]
