"""Check handshakes that have no clock, at every change of their signals."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

import numpy as np

from traceguard.binding.candidate import Candidate
from traceguard.binding.domain import IN_RESET, Domain, Timing
from traceguard.checks.assertions import Rule
from traceguard.checks.handshake_monitor import HandshakeMonitor
from traceguard.checks.handshakes import Handshakes, subject_of
from traceguard.checks.phases import MOST_LOST_KEPT, RELEASED, REQUESTED, Exchange, Request, phases_of
from traceguard.checks.results import Check, Moment, Violation
from traceguard.errors import counted, listed
from traceguard.sva.attempts import Failures
from traceguard.sva.evaluator import Evaluator, Samples
from traceguard.sva.frontend.packs import Pack
from traceguard.waves.logic import Logic
from traceguard.waves.sampling import EVERY_SAMPLE, Clock
from traceguard.waves.values import hexadecimal


def is_clockless(pack: Pack) -> bool:
    return "clockless" in pack.attributes


class ClocklessMonitor(HandshakeMonitor):
    def __init__(self, candidate: Candidate, rules: Sequence[Rule], context: int) -> None:
        super().__init__(candidate, rules, context)
        self._toggles = candidate.pack.attributes["clockless"] == "toggles"
        self.phases = Exchange(self._toggles)
        self._payload = candidate.payload
        self._victims: dict[str, Request] = {}  # of each hold rule's first failure

    @property
    def data_failures(self) -> int:
        return sum(rule.check.failures for rule in self.rules if rule.check.rule == "data_stable")

    def feed(self, samples: Samples) -> None:
        super().feed(samples)
        self.phases.release()

    def end_segment(self) -> None:
        super().end_segment()
        self.phases.end_segment()

    def checks(self) -> list[Check]:
        checks = super().checks()
        for check in checks:
            if check.first_violation:
                self._add_words(check.first_violation)
        return checks

    def _observe(self, samples: Samples, evaluate: Evaluator) -> None:
        (channel,) = self.channels.values()
        phases = phases_of(evaluate(channel.offer), evaluate(channel.accept), evaluate.truth(IN_RESET))
        data = [evaluate(probe.masked or probe.expr) for probe in self._payload]
        self.phases.advance(samples.edges, phases, Logic.concatenate(data) if data else None)
        waits = (phases == REQUESTED) | ((phases == RELEASED) & self._toggles)
        channel.transfers = self.phases.answered
        channel.stalls += int(np.count_nonzero(waits))
        latest = self.phases.request_before(len(phases))
        self.last_cycle = samples.edges.first_cycle + len(phases) - 1
        channel.stalled_since = latest.moment if latest and waits[-1] else None

    def _stalled_since(self, rule: Rule, start: int, samples: Samples) -> Moment | None:
        request = self.phases.request_before(start - samples.edges.first_cycle)
        if rule.check.kind != "hold" or request is None:
            return None
        self._victims[rule.check.rule] = request
        return request.moment

    def _note_failures(self, rule: Rule, failures: Failures, samples: Samples) -> None:
        """Without a clock there is no edge to race."""

    def _add_words(self, violation: Violation) -> None:
        traffic = self.phases
        violation.facts = []
        last = list(filter(None, [traffic.abandoned]))
        total = traffic.lost + len(last) if violation.rule == "req_hold" else 0
        shown = [*traffic.first_lost, *last][:MOST_LOST_KEPT]
        if victim := self._victims.get(violation.rule):
            violation.start_cycle, violation.start_time = victim.moment
            luck = ", which got its ack all the same" if total and shown[0].number > victim.number else ""
            violation.facts.append(("word", self._named(victim) + luck))
            violation.details["word"] = self._as_json(victim)
        if total:
            more = [f"{total - len(shown):,} more"] if total > len(shown) else []
            names = listed([*map(self._named, shown), *more])
            text = f"{total:,} of {counted(traffic.requests, 'word')} got no ack: {names}"
            violation.facts.append(("lost", text))
            violation.details["lost"] = {"count": total, "first": list(map(self._as_json, shown))}

    def _bits_of(self, request: Request) -> dict[str, str]:
        """The bits of each payload signal. Aliases share a label, and appear once."""
        fields: dict[str, str] = {}
        rest = request.word
        for probe in self._payload:
            fields.setdefault(probe.label, rest[: probe.expr.width])
            rest = rest[probe.expr.width :]
        return fields

    def _named(self, request: Request) -> str:
        fields = self._bits_of(request)
        values = [
            f"{f'{label}=' if len(fields) > 1 else ''}{len(bits)}'h{hexadecimal(bits)}"
            for label, bits in fields.items()
        ]
        return f"request {request.number:,}" + (f" ({listed(values, most=3)})" if values else "")

    def _as_json(self, request: Request) -> dict[str, object]:
        return {"request": request.number, **request.moment._asdict(), "data": self._bits_of(request)}


class ClocklessHandshakes(Handshakes):
    def monitor(self, candidate: Candidate) -> ClocklessMonitor:
        monitor = self._domains[candidate].monitor
        assert isinstance(monitor, ClocklessMonitor)
        return monitor

    def _domain(self, candidate: Candidate, timing: Timing) -> Domain[HandshakeMonitor]:
        signals = [signal for expr in candidate.ports.values() for signal in expr.signals]
        if timing.reset:
            signals += timing.reset.expr.signals
        else:
            signals += timing.reset_names.candidates(candidate.scopes, [candidate.stem])
        # A capture's cycles are its samples. The rules hold as well there, since a still step breaks none.
        clock = (
            EVERY_SAMPLE if timing.clock == EVERY_SAMPLE else Clock("change", tuple(dict.fromkeys(signals)))
        )
        return Domain(subject_of(candidate), timing, partial(self._clockless_monitor, candidate), clock)

    def _clockless_monitor(self, candidate: Candidate) -> HandshakeMonitor:
        return ClocklessMonitor(candidate, self._rules(candidate), self._options.context)
