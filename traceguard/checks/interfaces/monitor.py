"""The monitor of one interface: its protocol's assertions, its channels, and its decoder."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

import numpy as np

from traceguard.binding.binding import Binding, BoundSignal
from traceguard.binding.domain import ClockingReport
from traceguard.checks.assertions import AssertionMonitor, Rule
from traceguard.checks.interfaces.tracked import TrackedRules, with_citation
from traceguard.checks.observations import Check, CheckKind, InterfaceObservation, Violation
from traceguard.checks.recorder import Waveform
from traceguard.diagnostics import Caveat
from traceguard.protocols.channel import IN_RESET, IS_FLUSHED, Channel, record_words, reset_rises
from traceguard.protocols.decoding.decoder import Decoder, Sync
from traceguard.protocols.elaboration import RESET
from traceguard.protocols.traffic import Moment, Traffic, Wait
from traceguard.sva import expr as ex
from traceguard.sva.attempts import Disabling, Failures
from traceguard.sva.evaluator import Evaluator, Samples
from traceguard.sva.expr import Expr
from traceguard.sva.tree import Assertion
from traceguard.waves.hierarchy.signals import Signal
from traceguard.waves.logic import Logic, Mask

RACE_FAILURES = 10  # with fewer, a real bug may coincide with ready rising every time
MOST_FAILED_CYCLES = 64  # of a rule, that are kept to look for their cause


class InterfaceMonitor(AssertionMonitor):
    """Checks one interface. Given `fields`, it also lists transactions, and a stream's words by field."""

    def __init__(
        self, binding: Binding, has_flushes: bool, context: int, fields: Mapping[str, Expr] | None
    ) -> None:
        connection, family = binding.connection, binding.protocol.family
        self._binding, self._fields, self._has_flushes = binding, fields or {}, has_flushes
        self.channels = {name: Channel(each.valid, each.taken) for name, each in connection.channels.items()}
        self._channel_of: dict[str, str] = {}  # by the name of each rule that is about one
        self._screened: dict[str, tuple[Expr, Expr]] = {}
        self._screens: dict[str, Screen] = {}
        rules = list(self._rules(binding))
        shown = list(dict.fromkeys([*binding.controls.values(), *binding.signals]))
        super().__init__(rules, [BoundSignal("reset", "in reset", IN_RESET), *shown], context)
        self._traffic = Traffic(transactions=None if fields is None else [])
        self._last_cycle = 0
        self._flushed_a_stall = False
        self._decoder: Decoder | None = None
        self._tracked: TrackedRules | None = None
        if family.decoder and not binding.protocol.is_clockless:
            self._decoder = family.decoder(connection, self._traffic)
        checks = [rule.check for rule in rules]
        sides = {check.blame for check in checks} | {role.side for role in binding.protocol.roles.values()}
        if binding.protocol.is_bus:
            self._decoder = self._decoder or Decoder(connection, self._traffic)
            self._tracked = TrackedRules(binding, self._decoder, self.channels, self._tracked_waveform)
            checks += self._tracked.tallies.values()
        if (dut := binding.overrides.dut) and dut in sides:
            for check in checks:
                check.is_assumption |= check.blame not in (None, dut)

    def _rules(self, binding: Binding) -> Iterator[Rule]:
        """Make the rules. One on guessed payload is made twice: for the sure signals, and with guesses."""
        only = next(iter(self.channels)) if len(self.channels) == 1 else None
        for own in (binding, *([binding.with_guesses_as_payload()] if binding.guesses else [])):
            for assertion, channel, ports in own.connection.rules():
                reads_payload = self._reads_payload(assertion)
                if own is not binding and not reads_payload:
                    continue
                if self._has_flushes and CheckKind.of(assertion) is CheckKind.STABILITY:
                    ports = ports | {RESET: ex.any_of([IN_RESET, IS_FLUSHED])}
                if name := channel or only:
                    self._channel_of[assertion.name] = name
                valid = self.channels[channel].valid if channel and own.protocol.is_bus else None
                if valid and (sides := _about_requests(assertion, ports, valid)):
                    self._screened[assertion.name] = sides
                rule = Rule(assertion, binding.name, ports)
                if reads_payload and (guess := own.caveats.get(Caveat.GUESSED_PAYLOAD)):
                    rule.check.caveats += (guess,)
                yield rule

    def _reads_payload(self, assertion: Assertion) -> bool:
        roles = self._binding.protocol.marked("payload")
        return any(not expr.ports.isdisjoint(roles) for expr in assertion.expressions())

    def feed(self, samples: Samples) -> None:
        super().feed(samples)
        if self._decoder:
            self._decoder.watch(samples)
        if self._tracked and not len(samples.edges) and reset_rises(samples)[0]:
            self._tracked.restart(Sync.MID_TRAFFIC)
        self._screens = {}
        for channel in self.channels.values():
            channel.release()

    def end_segment(self) -> None:
        super().end_segment()
        for channel in self.channels.values():
            channel.stalled_since = None
        if self._tracked:
            self._tracked.restart(Sync.MID_TRAFFIC)

    def start_period(self, time: int) -> None:
        super().start_period(time)
        if self._tracked:
            self._tracked.start_period(time)

    def checks(self) -> list[Check]:
        checks = [*super().checks(), *(self._tracked.checks() if self._tracked else ())]
        for name, channel in self.channels.items():
            own = (check for check in checks if self._channel_of.get(check.rule) == name)
            raced = [check for check in own if 0 < check.failures == check.raced_failures]
            if any(check.failures >= RACE_FAILURES for check in raced):
                for violation in filter(None, (check.first_violation for check in raced)):
                    violation.blame, violation.raced = "race", channel.ready.signals
        if not (decoder := self._decoder):
            return checks
        return [
            check.amended(*decoder.caveats(check.rule)) for check in checks if decoder.applies(check.rule)
        ]

    def observation(self, clocking: ClockingReport, next_edge: Samples | None) -> InterfaceObservation:
        """Return what it has seen. After a `next_edge`, the monitor cannot be fed again."""
        channels = {name: channel.traffic for name, channel in self.channels.items()}
        traffic = replace(self._traffic, channels=channels)
        checks, waits, flushed = self.checks(), list(self._waits()), self._flushed_a_stall
        is_in_mid_traffic = bool(self._tracked and self._tracked.starts_in_mid_traffic)
        seen = InterfaceObservation(
            self._binding, clocking, checks, traffic, waits, self._decoder, flushed, is_in_mid_traffic
        )
        if next_edge:  # which moves nothing
            self._traffic, self._decoder, self._tracked = Traffic(), None, None
            seen.next_edge_violations = self.next_edge_violations(next_edge)
        return seen

    def _waits(self) -> Iterator[Wait]:
        binding = self._binding
        for name, wired in binding.connection.channels.items():
            if since := self.channels[name].stalled_since:
                awaited = wired.awaited or binding.ready.label
                yield Wait(binding.name, wired.sender, awaited, *since, self._last_cycle - since.cycle, True)
        if self._decoder:
            yield from self._decoder.waits(binding.name, self._last_cycle)

    def _waiting_since(self) -> Iterable[int]:
        return [*super()._waiting_since(), *(wait.cycle for wait in self._waits())]

    def _observe(self, samples: Samples, evaluate: Evaluator) -> None:
        edges = samples.edges
        self._last_cycle = edges.first_cycle + len(edges) - 1
        self._traffic.cycles += len(edges) - int(np.count_nonzero(evaluate.truth(IN_RESET)))
        for channel in self.channels.values():
            channel.observe(samples, evaluate)
            if self._binding.protocol.family.is_stream:
                record_words(self._traffic, channel, self._fields, evaluate, edges)
            if self._has_flushes and not self._flushed_a_stall:
                waiting = channel.stalled | channel.after_stall
                self._flushed_a_stall = bool((waiting & evaluate.truth(IS_FLUSHED)).any())
        screened = {self._channel_of[rule] for rule in self._screened}
        self._screens = {name: Screen(evaluate, self.channels[name].presented) for name in screened}
        if self._tracked:
            self._tracked.feed(samples, evaluate)

    def _advance(self, rule: Rule, samples: Samples, disabling: Disabling | None) -> None:
        sides = self._screened.get(rule.check.rule) if disabling is None and self._screens else None
        passed = self._screens[self._channel_of[rule.check.rule]].passes(*sides) if sides else None
        if passed is None:
            super()._advance(rule, samples, disabling)
        else:
            rule.check.triggered += passed

    def _channel(self, rule: Rule) -> Channel | None:
        return self.channels.get(self._channel_of.get(rule.check.rule, ""))

    def _stalled_since(self, rule: Rule, start: int, samples: Samples) -> Moment | None:
        channel = self._channel(rule) if rule.check.kind in (CheckKind.STABILITY, CheckKind.WAIT) else None
        return channel.stall_start(start - samples.edges.first_cycle, samples.edges) if channel else None

    def _note_failures(self, rule: Rule, failures: Failures, samples: Samples) -> None:
        if rule.check.kind is CheckKind.STABILITY and (channel := self._channel(rule)):
            rule.check.raced_failures += channel.races(failures, samples)
            cycles = [*rule.check.failed_cycles, *np.sort(failures.cycles)[:MOST_FAILED_CYCLES].tolist()]
            rule.check.failed_cycles = cycles[:MOST_FAILED_CYCLES]

    def _violation(self, rule: Rule, failures: Failures, samples: Samples) -> Violation:
        violation = super()._violation(rule, failures, samples)
        is_bus = self._binding.protocol.is_bus
        return with_citation(violation, rule.assertion, self._binding) if is_bus else violation

    def _shown(self, rule: Rule) -> dict[int, str]:
        """Choose the signals to draw: all of a pair's, or those of a bus's rule and of its channel."""
        if not self._binding.protocol.is_bus:
            return {column: signal.label for column, signal in enumerate(self.signals)}
        channel = self._channel_of.get(rule.check.rule)
        own = sorted(self._columns(self._binding.connection.roles_of(channel))) if channel else []
        columns = {*(own if rule.check.kind is CheckKind.STABILITY else own[:2]), *super()._shown(rule)}
        return {column: self.signals[column].label for column in sorted(columns)}

    def _columns(self, roles: Iterable[str]) -> list[int]:
        return [self.signals.index(self._binding[role]) for role in roles if role in self._binding.roles]

    def _tracked_waveform(self, roles: Iterable[str], start: int, cycle: int) -> Waveform:
        return self._recorder.capture({n: self.signals[n].label for n in self._columns(roles)}, start, cycle)


def _about_requests(assertion: Assertion, ports: Mapping[str, Expr], valid: Expr) -> tuple[Expr, Expr] | None:
    """Return the sides of `condition |-> claim`, if the condition needs valid and the rule reads a vector."""
    body = assertion.body
    if body.op != "implication" or any(side.op != "boolean" or side.term.looks_back for side in body.args):
        return None
    condition, claim = (side.term.bind(ports) for side in body.args)
    needs_valid = set(ex.conjuncts(valid)) <= set(ex.conjuncts(condition))
    is_worthwhile = any(signal.width > 1 for signal in (*condition.signals, *claim.signals))
    return (condition, claim) if needs_valid and is_worthwhile else None


class Screen:
    """Passes one-cycle rules about a request by looking only at the cycles in which its valid is high.

    A bus may have dozens of them, with arithmetic, and most are about kinds of request that a block lacks.
    """

    def __init__(self, evaluate: Evaluator, presented: Mask) -> None:
        rows = np.flatnonzero(presented)

        def column(signal: Signal) -> Logic:
            return evaluate(ex.of_signal(signal)).map(lambda plane: plane.take(rows, axis=0)).compact()

        self._evaluate = Evaluator().advance(len(rows), column)

    def passes(self, condition: Expr, claim: Expr) -> int | None:
        """Count the attempts that pass, or return None if any fails."""
        tried = self._evaluate.truth(condition)
        if tried.any() and (tried & ~self._evaluate.truth(claim)).any():
            return None
        return int(np.count_nonzero(tried))
