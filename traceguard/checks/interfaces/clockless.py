"""Check handshakes that have no clock, at every change of their signals."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from traceguard.binding.binding import Binding
from traceguard.binding.domain import ClockingReport
from traceguard.checks.assertions import Rule
from traceguard.checks.interfaces.monitor import InterfaceMonitor
from traceguard.checks.observations import Check, CheckKind, InterfaceObservation, Violation
from traceguard.protocols.channel import IN_RESET
from traceguard.protocols.decoding import phases
from traceguard.protocols.traffic import Moment
from traceguard.sva.attempts import Failures
from traceguard.sva.evaluator import Evaluator, Samples
from traceguard.text import counted, listed
from traceguard.waves.logic import Logic
from traceguard.waves.values import hexadecimal


class ClocklessMonitor(InterfaceMonitor):
    """Monitors a handshake without a clock. It follows the phases, to count words and name the lost ones."""

    def __init__(self, binding: Binding, context: int) -> None:
        super().__init__(binding, False, context, None)
        self._toggles = binding.protocol.variant == "toggles"
        self._exchange = phases.Exchange(self._toggles)
        self._payload = binding.payload
        self._victims: dict[str, phases.Word] = {}  # of each stability rule's first failure

    def observation(self, clocking: ClockingReport, next_edge: Samples | None) -> InterfaceObservation:
        return replace(super().observation(clocking, None), exchange=self._exchange)

    def feed(self, samples: Samples) -> None:
        super().feed(samples)
        self._exchange.release()

    def end_segment(self) -> None:
        super().end_segment()
        self._exchange.end_segment()

    def checks(self) -> list[Check]:
        checks = super().checks()
        for check, rule in zip(checks, self.rules, strict=True):
            if check.first_violation:
                is_withdrawal = check.kind is CheckKind.STABILITY and not self._reads_payload(rule.assertion)
                self._add_words(check.first_violation, is_withdrawal)
        return checks

    def _observe(self, samples: Samples, evaluate: Evaluator) -> None:
        (channel,) = self.channels.values()
        states = phases.phases_of(evaluate(channel.valid), evaluate(channel.ready), evaluate.truth(IN_RESET))
        data = [evaluate(signal.masked or signal.expr) for signal in self._payload]
        self._exchange.advance(samples.edges, states, Logic.concatenate(data) if data else None)
        waits = (states == phases.REQUESTED) | ((states == phases.RELEASED) & self._toggles)
        channel.transfers = self._exchange.answered
        channel.stalls += int(np.count_nonzero(waits))
        latest = self._exchange.request_before(len(states))
        self._last_cycle = samples.edges.first_cycle + len(states) - 1
        channel.stalled_since = latest.moment if latest and waits[-1] else None

    def _stalled_since(self, rule: Rule, start: int, samples: Samples) -> Moment | None:
        request = self._exchange.request_before(start - samples.edges.first_cycle)
        if rule.check.kind is not CheckKind.STABILITY or request is None:
            return None
        self._victims[rule.check.rule] = request
        return request.moment

    def _note_failures(self, rule: Rule, failures: Failures, samples: Samples) -> None:
        """Do nothing, since without a clock there is no edge to race."""

    def _add_words(self, violation: Violation, is_withdrawal: bool) -> None:
        traffic = self._exchange
        violation.facts = []
        last = list(filter(None, [traffic.abandoned]))
        total = traffic.lost + len(last) if is_withdrawal else 0
        shown = [*traffic.first_lost, *last][: phases.MOST_LOST_KEPT]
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

    def _bits_of(self, request: phases.Word) -> dict[str, str]:
        """Split a word into its payload signals. Aliases share a label, and appear once."""
        fields: dict[str, str] = {}
        rest = request.word
        for signal in self._payload:
            fields.setdefault(signal.label, rest[: signal.expr.width])
            rest = rest[signal.expr.width :]
        return fields

    def _named(self, request: phases.Word) -> str:
        fields = self._bits_of(request)
        values = [
            f"{f'{label}=' if len(fields) > 1 else ''}{len(bits)}'h{hexadecimal(bits)}"
            for label, bits in fields.items()
        ]
        return f"request {request.number:,}" + (f" ({listed(values, most=3)})" if values else "")

    def _as_json(self, request: phases.Word) -> dict[str, object]:
        return {"request": request.number, **request.moment._asdict(), "data": self._bits_of(request)}
