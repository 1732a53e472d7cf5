"""Evaluate assertions that share a clock, block after block, and explain their failures."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np

from traceguard.binding.binding import BoundSignal
from traceguard.checks.observations import Check, CheckKind, Reading, Violation
from traceguard.checks.recorder import Recorder
from traceguard.diagnostics import Caveat
from traceguard.errors import TraceguardError
from traceguard.protocols.traffic import Moment
from traceguard.sva.attempts import Culprit, Disabling, Failures
from traceguard.sva.evaluator import AtRows, Evaluator, Samples
from traceguard.sva.expr import LOOKING_BACK, TRUE, Expr, conjuncts
from traceguard.sva.nodes import Circuit
from traceguard.sva.running import BoundProperty, Pulses, disabling_of
from traceguard.sva.tree import ANY_CYCLE, Assertion, Term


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
        self.obligations = [term.bind(ports) for term in assertion.body.obligation.terms()]
        # Their parts, for as long as every one has needed values from before the trace.
        self.unjudged = [part for term in self.obligations for part in conjuncts(term) if part != TRUE]
        self.first_hit: Moment | None = None  # of a cover
        self.check = new_check(assertion, interface)

    def tally(self) -> Check:
        if self.assertion.is_cover:
            return self.check.snapshot(pending=0)
        attempts = self.claim.attempts
        oldest = attempts.oldest_pending
        return self.check.snapshot(
            triggered=0 if self.unjudged and not self.check.failures else self.check.triggered,
            pending=self.check.pending + attempts.pending,
            oldest_pending=Moment(*oldest) if oldest else None,
            is_unfinished=attempts.is_unfinished,
        )

    def abandon(self) -> None:
        self.claim.attempts.abandon()
        self.trigger.attempts.abandon()


def new_check(assertion: Assertion, interface: str) -> Check:
    """Make an empty tally for a rule, with a caveat if the rule itself says that it only warns."""
    marks = assertion.attributes
    reason = marks.get("warning") or ("its action block only warns" if assertion.is_warning else "")
    return Check(
        assertion.name,
        interface,
        CheckKind.of(assertion),
        caveats=(Caveat.RULE_WARNS(reason=reason),) if reason else (),
        is_assumption=assertion.is_assumption,
        blame=marks.get("blame"),
        place=assertion.place,
    )


class AssertionMonitor:
    """Evaluates some rules on one clock, and records the `signals` around each rule's first failure."""

    def __init__(
        self, rules: Sequence[Rule], signals: Sequence[BoundSignal], context: int, unfolded: int = 0
    ) -> None:
        self.rules = rules
        self.signals = signals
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
        self._recorder.begin(samples.edges, [evaluate(signal.expr) for signal in self.signals])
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
        """Return the tallies as they would be if the trace ended here."""
        return [rule.tally() for rule in self.rules]

    def start_period(self, time: int) -> None:
        for rule in self.rules:
            rule.check.start_period(time)
            rule.claim.attempts.explains = rule.has_terms

    def next_edge_violations(self, samples: Samples) -> list[Violation]:
        """Find the passing rules that one more edge would fail. The monitor cannot be fed afterwards."""
        self.rules = [rule for rule in self.rules if not rule.check.failures]
        for rule in self.rules:
            rule.check = rule.check.snapshot()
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
            if rule.check.first_violation is None:
                rule.check.first_violation = self._violation(rule, failures, samples)
            self._note_failures(rule, failures, samples)

    def _note_hits(self, rule: Rule, hits: Failures, samples: Samples) -> None:
        cycle, edges = int(hits.cycles[hits.first]), samples.edges
        rule.check.triggered += len(hits.starts)
        rule.first_hit = rule.first_hit or Moment(cycle, edges.time(cycle - edges.first_cycle))

    def _violation(self, rule: Rule, failures: Failures, samples: Samples) -> Violation:
        start, cycle = int(failures.starts[failures.first]), int(failures.cycles[failures.first])
        stalled_since = self._stalled_since(rule, start, samples)
        first_shown = stalled_since.cycle if stalled_since else start
        waveform = self._recorder.capture(self._shown(rule), first_shown, cycle)
        assertion, row = rule.assertion, cycle - samples.edges.first_cycle
        why = Explanation(assertion, rule.claim.circuit, failures.culprits, self._evaluator, row)
        failed_terms = [term.expr for term in why.terms] or rule.obligations
        judged = {part for term in failed_terms for part in term.walk()}
        readings = []
        for column, signal in enumerate(self.signals):
            if signal.expr in judged:
                old, new = waveform.value(column, cycle - 1), waveform.value(column, cycle)
                readings.append(Reading(signal.label, None if old == new else old, new or ""))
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
        return {n: s.label for n, s in enumerate(self.signals) if rule.reads.issuperset(s.expr.signals)}

    def _waiting_since(self) -> Iterable[int]:
        return [oldest[0] for rule in self.rules if (oldest := rule.claim.attempts.oldest_pending)]

    def _observe(self, samples: Samples, evaluate: Evaluator) -> None:
        """Let a subclass see each block that has edges, before the rules are evaluated."""

    def _stalled_since(self, rule: Rule, start: int, samples: Samples) -> Moment | None:
        return None

    def _note_failures(self, rule: Rule, failures: Failures, samples: Samples) -> None:
        """Let a subclass see all of a rule's failures in a block."""


class Explanation:
    """The terms that failed an attempt in one row of a block, and their values that are not signals."""

    def __init__(
        self, assertion: Assertion, circuit: Circuit, culprits: Sequence[Culprit], block: Evaluator, row: int
    ) -> None:
        self._written = assertion.terms
        self._locals = {local: value for culprit in culprits for local, value in culprit.values.items()}
        self._evaluate = AtRows(block, np.array([row]), self._locals.__getitem__)
        by_leaf = [list(self._terms_of(*circuit.leaves[leaf])) for leaf, _ in culprits]
        guilty = [term for own in by_leaf for term in own]
        # The antecedent held, as it should. It is to blame only where nothing else is.
        guilty = [term for term in guilty if not term.is_premise] or guilty
        # A term that closed every way on, as that of a `throughout` does, is the whole story.
        ways = [own for own in by_leaf if any(term in guilty for term in own)]
        self.terms = list(dict.fromkeys([t for t in guilty if all(t in own for own in ways)] or guilty))
        operands = {text: expr for term in self.terms for text, expr in term.operands}
        self.readings = [
            Reading(text, None, self._evaluate(expr).text(0))
            for text, expr in operands.items()
            if expr.locals <= self._locals.keys()
        ]

    @property
    def details(self) -> dict[str, object]:
        terms = [{"file": t.place.file, "line": t.place.line, "text": t.place.text} for t in self.terms]
        return {"terms": terms} if terms else {}

    def _terms_of(self, expr: Expr, held: bool) -> Iterator[Term]:
        if same := [term for term in self._written if term.expr == expr]:
            yield min(same, key=lambda term: term.is_premise != held)
        elif any(part == term.expr for part in expr.walk() for term in self._written):
            is_conjunction = expr.op == "and" and not held
            for part in expr.args:
                if not (is_conjunction and self._evaluate.truth(part)[0]):
                    yield from self._terms_of(part, held != (expr.op == "not"))
        elif expr.op != "const" and (around := [t for t in self._written if expr in t.expr.walk()]):
            yield min(around, key=lambda term: term.is_premise != held)


def message(assertion: Assertion, ports: Mapping[str, Expr], block: Evaluator, row: int, time: int) -> str:
    if not assertion.template:
        default = f"the {'assumption' if assertion.is_assumption else 'assertion'} does not hold"
        return assertion.message or default
    parts = []
    for part in assertion.template:
        if isinstance(part, str):
            parts.append(part)
        elif part.value is None:
            parts.append(str(time))
        else:
            expr = part.value.bind(ports)
            is_seen = row >= block.rows_without_history(expr)
            parts.append(part.text(block(expr).text(row) if is_seen else "x" * expr.width))
    return "".join(parts).strip()
