"""Evaluate assertions that share a clock, block after block."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from traceguard.binding.candidate import Probe
from traceguard.checks.recorder import Recorder
from traceguard.checks.results import Check, Moment, Reading, Violation
from traceguard.sva.attempts import Attempts, Disabling, Failures
from traceguard.sva.circuit import Leaf, compile_property
from traceguard.sva.evaluator import Evaluator, Samples, changes_of
from traceguard.sva.expr import Expr
from traceguard.sva.tree import Assertion, Temporal
from traceguard.waves.logic import Mask


class _Property:
    """A property on the signals that its ports are bound to."""

    def __init__(self, body: Temporal, ports: Mapping[str, Expr]) -> None:
        self.circuit = compile_property(body)
        self.leaves = [Leaf(leaf.term.bind(ports), leaf.negated) for leaf in self.circuit.leaves]
        self.attempts = Attempts(self.circuit)
        self._looking_back = [
            (row, leaf.term) for row, leaf in enumerate(self.leaves) if leaf.term.looks_back
        ]

    def truths(self, evaluate: Evaluator) -> Mask:
        """A term that needs a value from before the segment gets the benefit of the doubt."""
        rows = np.empty((len(self.leaves), evaluate.rows), bool)
        for row, (term, negated) in zip(rows, self.leaves, strict=True):
            row[:] = ~evaluate.truth(term) if negated else evaluate.truth(term)
        for place, term in self._looking_back:
            rows[place, : evaluate.rows_without_history(term)] = True
        return rows


class Rule:
    """One assertion on one interface, with its tally."""

    def __init__(self, assertion: Assertion, interface: str, ports: Mapping[str, Expr] = {}) -> None:
        self.assertion = assertion
        self.disable = assertion.disable and assertion.disable.bind(ports)
        self.claim = _Property(assertion.body, ports)
        self.trigger = _Property(assertion.body.trigger, ports)
        self.reads = {signal for expr in assertion.expressions() for signal in expr.bind(ports).signals}
        self.judged = {part for term in assertion.body.obligation.terms() for part in term.bind(ports).walk()}
        self.check = Check(
            assertion.name,
            interface,
            doubt="its action block only warns" if assertion.is_warning else None,
            kind=assertion.attributes.get("kind"),
            is_assumption=assertion.is_assumption,
            place=assertion.place,
        )

    def abandon(self) -> None:
        self.claim.attempts.abandon()
        self.trigger.attempts.abandon()


class AssertionMonitor:
    def __init__(self, rules: Sequence[Rule], probes: Sequence[Probe], context: int) -> None:
        self.rules = rules
        self.probes = probes
        self._evaluator = Evaluator()
        self._recorder = Recorder(context)

    def feed(self, samples: Samples) -> None:
        conditions = {rule.disable for rule in self.rules if rule.disable}
        disabling = {condition: _disabling(condition, samples) for condition in conditions}
        if not len(samples.edges):
            for rule in self.rules:
                if rule.disable and disabling[rule.disable]:
                    rule.abandon()
            return
        evaluate = self._evaluator.advance(len(samples.edges), samples.of)
        self._recorder.begin(samples.edges, [evaluate(probe.expr) for probe in self.probes])
        self._observe(samples, evaluate)
        for rule in self.rules:
            self._advance(rule, samples, disabling[rule.disable] if rule.disable else None)
        self._recorder.end(self._waiting_since())
        evaluate.release()

    def end_segment(self) -> None:
        for rule in self.rules:
            rule.check.pending += rule.claim.attempts.pending
            rule.abandon()
        self._evaluator = Evaluator()
        self._recorder.forget()

    def checks(self) -> list[Check]:
        """The tallies, were the trace to end here."""
        return [
            replace(
                rule.check,
                pending=rule.check.pending + rule.claim.attempts.pending,
                oldest_pending=(oldest := rule.claim.attempts.oldest_pending) and Moment(*oldest),
                is_unfinished=rule.claim.attempts.owes,
            )
            for rule in self.rules
        ]

    def next_edge_violations(self, samples: Samples) -> list[Violation]:
        """What one more edge would find in rules that have passed. This spends the monitor."""
        self.rules = [rule for rule in self.rules if not rule.check.failures]
        for rule in self.rules:
            rule.check = replace(rule.check)
        self._recorder.stop_growing()
        self.feed(samples)
        return [rule.check.first_violation for rule in self.rules if rule.check.first_violation]

    def _advance(self, rule: Rule, samples: Samples, disabling: Disabling | None) -> None:
        trigger, truths = rule.trigger, rule.trigger.truths(self._evaluator)
        rule.check.triggered += trigger.attempts.count_failures(truths, samples.edges, disabling)
        failures = rule.claim.attempts.advance(rule.claim.truths(self._evaluator), samples.edges, disabling)
        if failures:
            rule.check.failures += len(failures.starts)
            rule.check.first_violation = rule.check.first_violation or self._violation(
                rule, failures, samples
            )
            self._note_failures(rule, failures, samples)

    def _violation(self, rule: Rule, failures: Failures, samples: Samples) -> Violation:
        start, cycle = int(failures.starts[failures.first]), int(failures.cycles[failures.first])
        stalled_since = self._stalled_since(rule, start, samples)
        waveform = self._recorder.capture(
            self._shown(rule), stalled_since.cycle if stalled_since else start, cycle
        )
        readings = []
        for column, probe in enumerate(self.probes):
            if probe.expr in rule.judged:
                old, new = waveform.value(column, cycle - 1), waveform.value(column, cycle)
                readings.append(Reading(probe.label, None if old == new else old, new or ""))
        assertion = rule.assertion
        return Violation(
            rule.check.rule,
            rule.check.interface,
            cycle,
            samples.edges.time(cycle - samples.edges.first_cycle),
            start,
            failures.first_start_time,
            assertion.attributes.get("blame", "design"),
            assertion.message
            or f"the {'assumption' if assertion.is_assumption else 'assertion'} does not hold",
            readings,
            stalled_since,
            is_environments_fault=rule.check.is_assumption,
            waveform=waveform,
        )

    def _shown(self, rule: Rule) -> dict[int, str]:
        return {
            n: probe.label for n, probe in enumerate(self.probes) if rule.reads.issuperset(probe.expr.signals)
        }

    def _waiting_since(self) -> Iterable[int]:
        return [oldest[0] for rule in self.rules if (oldest := rule.claim.attempts.oldest_pending)]

    def _observe(self, samples: Samples, evaluate: Evaluator) -> None:
        """Called for each block with edges, before its rules are evaluated."""

    def _stalled_since(self, rule: Rule, start: int, samples: Samples) -> Moment | None:
        return None

    def _note_failures(self, rule: Rule, failures: Failures, samples: Samples) -> None:
        """Called with all of a rule's failures in a block."""


def _disabling(condition: Expr, samples: Samples) -> Disabling | None:
    changes = changes_of(condition, samples.changes)
    return Disabling(*samples.edges.overlaps(changes)) if changes.values.is_true().any() else None
