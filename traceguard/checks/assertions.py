"""Evaluate assertions that share a clock, block after block."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence

from traceguard.binding.candidate import Probe
from traceguard.binding.caveats import allowed
from traceguard.checks.explanation import Explanation, message
from traceguard.checks.recorder import Recorder
from traceguard.checks.results import Check, Moment, Reading, Violation
from traceguard.errors import TraceguardError
from traceguard.sva.attempts import Disabling, Failures
from traceguard.sva.evaluator import Evaluator, Samples
from traceguard.sva.expr import LOOKING_BACK, TRUE, Expr, conjuncts
from traceguard.sva.running import BoundProperty, Pulses, disabling_of
from traceguard.sva.tree import ANY_CYCLE, Assertion


class Rule:
    """One assertion on one interface, with its tally."""

    def __init__(self, assertion: Assertion, interface: str, ports: Mapping[str, Expr] = {}) -> None:
        self.assertion = assertion
        self.ports = ports
        self.disable = assertion.disable and assertion.disable.bind(ports)
        self.claim = BoundProperty(assertion.body, ports)
        self.has_terms = self.claim.attempts.explains = bool(assertion.terms) and not assertion.is_cover
        self.trigger = BoundProperty(ANY_CYCLE if assertion.is_cover else assertion.body.trigger, ports)
        parts = [part for expr in assertion.expressions() for part in expr.bind(ports).walk()]
        self.reads = {part.detail for part in parts if part.op == "signal"}
        self.pulses = {part for part in parts if part.op == "pulsed"}
        # Leaves are evaluated in every block anyway. Whatever else looks back has to be as well.
        is_all_leaves = not (assertion.template or assertion.terms or self.claim.circuit.assignments)
        self.remembered = [] if is_all_leaves else list({p: None for p in parts if p.op in LOOKING_BACK})
        owed = [part for term in assertion.body.obligation.terms() for part in conjuncts(term.bind(ports))]
        # What it owes, for as long as all of that has needed values from before the trace.
        self.unjudged = [part for part in owed if part != TRUE]
        self.first_hit: Moment | None = None  # of a cover
        self.check = Check(
            assertion.name,
            interface,
            caveat=allowed("its action block only warns") if assertion.is_warning else None,
            kind="cover" if assertion.is_cover else assertion.attributes.get("kind"),
            is_assumption=assertion.is_assumption,
            place=assertion.place,
        )

    @property
    def judged(self) -> set[Expr]:
        return {
            part for term in self.assertion.body.obligation.terms() for part in term.bind(self.ports).walk()
        }

    def tally(self) -> Check:
        if self.assertion.is_cover:
            return self.check.copy(pending=0)
        attempts = self.claim.attempts
        oldest = attempts.oldest_pending
        return self.check.copy(
            triggered=0 if self.unjudged and not self.check.failures else self.check.triggered,
            pending=self.check.pending + attempts.pending,
            oldest_pending=Moment(*oldest) if oldest else None,
            is_unfinished=attempts.owes,
        )

    def abandon(self) -> None:
        self.claim.attempts.abandon()
        self.trigger.attempts.abandon()


class AssertionMonitor:
    def __init__(
        self, rules: Sequence[Rule], probes: Sequence[Probe], context: int, unfolded: int = 0
    ) -> None:
        self.rules = rules
        self.probes = probes
        self.from_power_on = True  # cycle 0 is the design's first, which it is not in a capture
        self._evaluator = Evaluator()
        self._recorder = Recorder(context, unfolded)
        self._pulses = Pulses({pulse for rule in rules for pulse in rule.pulses})

    def feed(self, samples: Samples) -> None:
        pulses = self._pulses.advance(samples)
        conditions = {rule.disable for rule in self.rules if rule.disable}
        disabling = {condition: disabling_of(condition, samples) for condition in conditions}
        if not len(samples.edges):
            for rule in self.rules:
                if rule.disable and disabling[rule.disable]:
                    rule.abandon()
            return
        evaluate = self._evaluator.advance(len(samples.edges), samples.of)
        evaluate.at_power_on |= self.from_power_on and not samples.edges.first_cycle
        for pulse, values in pulses.items():
            evaluate.provide(pulse, values)
        self._recorder.begin(samples.edges, [evaluate(probe.expr) for probe in self.probes])
        self._observe(samples, evaluate)
        for rule in self.rules:
            try:
                self._advance(rule, samples, disabling[rule.disable] if rule.disable else None)
            except TraceguardError as error:
                place, name = rule.assertion.place, rule.check.rule
                raise TraceguardError(f"{place}: {name} is too large to follow: {error}.") from None
        self._recorder.end(self._waiting_since())
        evaluate.release()

    def end_segment(self) -> None:
        for rule in self.rules:
            rule.check.pending += rule.claim.attempts.pending
            rule.abandon()
        self._evaluator = Evaluator()
        self._pulses.forget()
        self._recorder.forget()

    def checks(self) -> list[Check]:
        """The tallies, were the trace to end here."""
        return [rule.tally() for rule in self.rules]

    def start_period(self, time: int) -> None:
        for rule in self.rules:
            rule.check.start_period(time)
            rule.claim.attempts.explains = rule.has_terms

    def next_edge_violations(self, samples: Samples) -> list[Violation]:
        """What one more edge would find in rules that have passed. This spends the monitor."""
        self.rules = [rule for rule in self.rules if not rule.check.failures]
        for rule in self.rules:
            rule.check = rule.check.copy()
        self._recorder.stop_growing()
        self.feed(samples)
        return [rule.check.first_violation for rule in self.rules if rule.check.first_violation]

    def _advance(self, rule: Rule, samples: Samples, disabling: Disabling | None) -> None:
        for expr in rule.remembered:
            self._evaluator(expr)
        if any(self._evaluator.rows_without_history(term) < len(samples.edges) for term in rule.unjudged):
            rule.unjudged = []
        rule.check.triggered += rule.trigger.count_failures(self._evaluator, samples.edges, disabling)
        failures = rule.claim.advance(self._evaluator, samples.edges, disabling)
        if failures and rule.assertion.is_cover:
            self._note_hits(rule, failures, samples)
        elif failures:
            rule.claim.attempts.explains = False
            rule.check.failures += len(failures.starts)
            rule.check.first_violation = rule.check.first_violation or self._violation(
                rule, failures, samples
            )
            self._note_failures(rule, failures, samples)

    def _note_hits(self, rule: Rule, hits: Failures, samples: Samples) -> None:
        cycle = int(hits.cycles[hits.first])
        rule.check.triggered += len(hits.starts)
        rule.first_hit = rule.first_hit or Moment(
            cycle, samples.edges.time(cycle - samples.edges.first_cycle)
        )

    def _violation(self, rule: Rule, failures: Failures, samples: Samples) -> Violation:
        start, cycle = int(failures.starts[failures.first]), int(failures.cycles[failures.first])
        stalled_since = self._stalled_since(rule, start, samples)
        waveform = self._recorder.capture(
            self._shown(rule), stalled_since.cycle if stalled_since else start, cycle
        )
        assertion, row = rule.assertion, cycle - samples.edges.first_cycle
        why = Explanation(assertion, rule.claim.circuit, failures.culprits, self._evaluator, row)
        judged = {part for term in why.terms for part in term.expr.walk()} or rule.judged
        readings = []
        for column, probe in enumerate(self.probes):
            if probe.expr in judged:
                old, new = waveform.value(column, cycle - 1), waveform.value(column, cycle)
                readings.append(Reading(probe.label, None if old == new else old, new or ""))
        return Violation(
            rule.check.rule,
            rule.check.interface,
            cycle,
            samples.edges.time(row),
            start,
            failures.first_start_time,
            assertion.attributes.get("blame", "design"),
            message(assertion, rule.ports, self._evaluator, row, samples.edges.time(row)),
            readings + why.readings,
            stalled_since,
            is_environments_fault=rule.check.is_assumption,
            waveform=waveform,
            details=why.details,
            terms=[term.place for term in why.terms],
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
