"""A pack's assertions on one handshake, and what its stalls and transfers add to them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np

from traceguard.binding.candidate import Candidate, Probe
from traceguard.binding.domain import IN_RESET
from traceguard.checks.assertions import AssertionMonitor, Rule
from traceguard.checks.results import Moment
from traceguard.sva.attempts import Failures
from traceguard.sva.evaluator import Evaluator, Samples, changes_of
from traceguard.waves.logic import Mask

RACE_FAILURES = 10  # with fewer, a real bug may coincide with ready rising every time


class HandshakeMonitor(AssertionMonitor):
    def __init__(self, candidate: Candidate, rules: Sequence[Rule], context: int) -> None:
        super().__init__(rules, [Probe("reset", "in reset", IN_RESET), *candidate.probes], context)
        self._offer, self._accept = candidate.offer.expr, candidate.accept.expr
        self.transfers = self.stalls = 0
        self.stalled_since: Moment | None = None
        self._stalled: Mask = np.empty(0, bool)
        self._stalled_before: Moment | None = None
        self._accept_rose = self._accept_rose_before = False  # in the timestamp of a block's last edge
        self._raced: Counter[str] = Counter()

    @property
    def racing_rules(self) -> list[str]:
        """Hold rules that failed only where the receiver turned ready in the stalled edge's own timestamp."""
        always = [
            rule.check for rule in self.rules if 0 < rule.check.failures == self._raced[rule.check.rule]
        ]
        return [check.rule for check in always] if any(c.failures >= RACE_FAILURES for c in always) else []

    def feed(self, samples: Samples) -> None:
        super().feed(samples)
        self._stalled = np.empty(0, bool)

    def end_segment(self) -> None:
        super().end_segment()
        self.stalled_since = None

    def _observe(self, samples: Samples, evaluate: Evaluator) -> None:
        offered = evaluate.truth(self._offer) & ~evaluate.truth(IN_RESET)
        self.transfers += int(np.count_nonzero(offered & evaluate.truth(self._accept)))
        self._stalled = offered & evaluate(self._accept).is_false()
        self.stalls += int(np.count_nonzero(self._stalled))
        self._stalled_before, self._accept_rose_before = self.stalled_since, self._accept_rose
        self.stalled_since = self._stall_start(len(self._stalled) - 1, samples)
        self._accept_rose = bool(self.stalled_since and self._accepts_after(samples, np.array([-1]))[0])

    def _stall_start(self, row: int, samples: Samples) -> Moment | None:
        """The start of the stall that includes a row of this block or, for a negative row, its eve."""
        if row < 0:
            return self._stalled_before
        if not self._stalled[row]:
            return None
        length = int(self._stalled[row::-1].argmin()) or row + 1
        if length > row and self._stalled_before:
            return self._stalled_before
        return Moment(samples.edges.first_cycle + row + 1 - length, samples.edges.time(row + 1 - length))

    def _accepts_after(self, samples: Samples, rows: np.ndarray) -> Mask:
        return changes_of(self._accept, samples.changes).at(samples.edges.steps[rows]).is_true()

    def _stalled_since(self, rule: Rule, start: int, samples: Samples) -> Moment | None:
        is_about_a_stall = rule.check.kind in ("hold", "wait")
        return self._stall_start(start - samples.edges.first_cycle, samples) if is_about_a_stall else None

    def _note_failures(self, rule: Rule, failures: Failures, samples: Samples) -> None:
        if rule.check.kind == "hold":
            rows = failures.starts - samples.edges.first_cycle
            raced = np.where(
                rows < 0, self._accept_rose_before, self._accepts_after(samples, np.maximum(rows, 0))
            )
            self._raced[rule.check.rule] += int(np.count_nonzero(raced))

    def _waiting_since(self) -> Iterable[int]:
        return [*super()._waiting_since(), *([self.stalled_since.cycle] if self.stalled_since else [])]

    def _shown(self, rule: Rule) -> dict[int, str]:
        return {column: probe.label for column, probe in enumerate(self.probes)}
