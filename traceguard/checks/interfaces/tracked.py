"""Run a bus's decoder, and keep the tallies of the rules that it judges."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import pairwise

import numpy as np

from traceguard.binding.binding import Binding
from traceguard.checks.assertions import new_check
from traceguard.checks.observations import Check, CheckKind, Violation
from traceguard.checks.recorder import Waveform
from traceguard.protocols.channel import IN_RESET, Channel, reset_rises
from traceguard.protocols.decoding.cycles import Cycles, SampledBlock, TrackedFailure, judge_payload
from traceguard.protocols.decoding.decoder import Decoder, Sync
from traceguard.protocols.traffic import Moment
from traceguard.sva.evaluator import Evaluator, Samples
from traceguard.sva.tree import Assertion
from traceguard.waves.sampling import Edges

SILENCE = 64  # cycles after which a bus that was joined in mid-traffic is presumed to have nothing open


class TrackedRules:
    """Feeds a decoder the cycles between resets, and turns what it finds into checks."""

    def __init__(
        self,
        binding: Binding,
        decoder: Decoder,
        channels: Mapping[str, Channel],
        waveform_of: Callable[[Iterable[str], int, int], Waveform],
    ) -> None:
        self._binding, self._decoder, self._channels = binding, decoder, channels
        self._waveform_of = waveform_of
        self._rules = {rule.assertion.name: rule for rule in binding.connection.tracked}
        self.tallies = {name: new_check(rule.assertion, binding.name) for name, rule in self._rules.items()}
        # Failures that may be no violations are counted apart, so that they do not hide those that are.
        self._with_caveat: dict[str, Check] = {}
        self._edges: Edges | None = None
        self._silent_for = 0
        self.starts_in_mid_traffic = False

    def feed(self, samples: Samples, evaluate: Evaluator) -> None:
        self._edges = samples.edges
        block = SampledBlock(self._binding.connection, self._channels, evaluate, samples.edges, self)
        in_reset = evaluate.truth(IN_RESET)
        # A reset that came and went before an edge, or after the last, may have been missed by the design.
        pulses = reset_rises(samples)
        pulses[:-1] &= ~in_reset
        starts = np.flatnonzero(np.diff(in_reset, prepend=~in_reset[0]) | pulses[:-1]).tolist()
        for start, stop in pairwise([*starts, len(in_reset)]):
            if in_reset[start] or pulses[start]:
                self.restart(Sync.IN_SYNC if in_reset[start] else Sync.MID_TRAFFIC)
            if not in_reset[start]:
                self._decode(block, start, stop)
        if pulses[-1]:
            self.restart(Sync.MID_TRAFFIC)
        self._edges = None

    def restart(self, sync: Sync) -> None:
        self._decoder.clear()
        self._decoder.sync, self._silent_for = sync, 0

    def start_period(self, time: int) -> None:
        for check in (*self.tallies.values(), *self._with_caveat.values()):
            check.start_period(time)

    def checks(self) -> Iterator[Check]:
        """Yield the tallies of the rules whose signals this bus has. A pack has rules for optional ones."""
        for name, tally in self.tallies.items():
            marks = self._rules[name].assertion.attributes
            needed = marks.get("needs", marks["shows"].split()[0]) if "shows" in marks else None
            if tally.triggered or needed in self._binding.roles:
                counted = tally if tally.failures else self._with_caveat.get(name, tally)
                yield counted.snapshot(triggered=tally.triggered)

    def tried(self, rule: str, count: int) -> None:
        if rule in self.tallies:
            self.tallies[rule].triggered += count

    def failed(self, failure: TrackedFailure) -> None:
        if (check := self.tallies.get(failure.rule)) is None:
            return
        if failure.caveat:
            blank = check.amended(failure.caveat, failures=0, first_violation=None, periods=())
            check = self._with_caveat.setdefault(failure.rule, blank)
        check.failures += failure.failures
        if check.first_violation is None or failure.cycle < check.first_violation.cycle:
            check.first_violation = self._violation(check, failure)

    def _violation(self, check: Check, failure: TrackedFailure) -> Violation:
        assert self._edges
        assertion, channel, *_ = self._rules[failure.rule]
        moment = Moment(failure.cycle, self._edges.time(failure.cycle - self._edges.first_cycle))
        start = min(failure.start or moment, moment)
        named = assertion.attributes.get("shows", "").split()
        roles = named or self._binding.connection.roles_of(channel or "")
        detail = f"{self._binding[failure.signal].label} has an x or z" if failure.signal else failure.detail
        violation = Violation(
            check.rule,
            check.interface,
            *moment,
            *start,
            check.blame or "design",
            ": ".join(filter(None, [assertion.message, detail])),
            is_environments_fault=check.is_assumption,
            waveform=self._waveform_of(roles, start.cycle, failure.cycle),
        )
        return with_citation(violation, assertion, self._binding, failure.signal)

    def _decode(self, block: SampledBlock, start: int, stop: int) -> None:
        decoder = self._decoder
        for name, rule in self._rules.items():
            if rule.channel and self.tallies[name].kind is CheckKind.KNOWN:
                judge_payload(Cycles(block, start, stop), rule.channel, name)
        if decoder.sync is Sync.MID_TRAFFIC and decoder.queues:
            channels = self._channels.values()
            self.starts_in_mid_traffic |= any(channel.presented[start:stop].any() for channel in channels)
            for pause in self._silences(Cycles(block, start, stop)):
                decoder.feed(Cycles(block, start, pause))
                start = pause
                if not any(decoder.waits("", 0)):
                    decoder.clear()
                    decoder.sync = Sync.PRESUMED
                    break
        if start < stop:
            decoder.feed(Cycles(block, start, stop))

    def _silences(self, run: Cycles) -> list[int]:
        """Find the rows before which the bus has been silent for just long enough."""
        busy = run.rows(self._decoder.is_busy(run))
        rows = np.concatenate([[run.start - 1 - self._silent_for], busy, [run.span.stop]])
        self._silent_for = int(rows[-1] - 1 - rows[-2])
        pauses = rows[:-1][np.diff(rows) > SILENCE] + 1 + SILENCE
        return [pause for pause in pauses.tolist() if pause > run.start]


def with_citation(violation: Violation, assertion: Assertion, bus: Binding, role: str = "") -> Violation:
    """Add the ID that other checkers give a bus's rule, and the section of its specification."""
    marks, roles = assertion.attributes, {bus[role].label: role for role in bus.roles}
    readings = violation.readings = [reading for reading in violation.readings if reading.label in roles]
    is_stability = CheckKind.of(assertion) is CheckKind.STABILITY
    culprits = (roles[r.label] for r in readings if (r.old is not None if is_stability else r.new == "1"))
    culprit = (role or next(culprits, "payload")).upper()
    rule_id = marks.get("customary", "").replace("{signal}", culprit) or None
    specification = bus.protocol.family.specification
    section = f"{specification} {marks['section']}".strip() if "section" in marks else None
    violation.details |= {"customary": rule_id, "section": section}
    violation.facts += [(label, text) for label, text in (("known as", rule_id), ("see", section)) if text]
    return violation
