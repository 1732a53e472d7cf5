"""Find the control signal, such as a branch, that comes with every failure of a stability rule."""

from __future__ import annotations

import re
from collections.abc import Sequence

import numpy as np

from traceguard.binding.candidate import Candidate
from traceguard.binding.view import View
from traceguard.checks.checker import Checker
from traceguard.checks.results import Check, TraceResult
from traceguard.waves.paths import Scope
from traceguard.waves.sampling import Clock
from traceguard.waves.signals import Hierarchy

MOST_FAILURES = 64  # of a rule, that are compared
_MOST_SIGNALS = 2000
_FEWEST_FAILURES = 3  # with fewer, only a telling name makes a coincidence worth telling
_CANCELS = re.compile(r"(?i)flush|kill|cancel|abort|branch|jump|redirect|squash|clear|mispred|trap|exc|halt")
_FAILED, _KEPT, _IDLE, _ANY = range(4)  # the kinds of cycle that are counted


class Cancellations(Checker):
    """Reads the bits around a pair, and adds to a finding the one that explains it."""

    def __init__(
        self, check: Check, pair: Candidate, clock: Clock, cycles: Sequence[int], hierarchy: Hierarchy
    ) -> None:
        """`cycles` are those of the check's first failures."""
        self._check, self._pair, self._clock, self._cycles = check, pair, clock, cycles
        self._last_cycle = cycles[-1] if check.failures > len(cycles) else np.iinfo(np.int64).max
        own = [signal for probe in pair.probes for signal in probe.expr.signals]
        scopes: dict[Scope, None] = dict.fromkeys([*pair.scopes, *(scope[:-1] for scope in pair.scopes)])
        taken = {signal.wires for signal in (*own, *clock.signals)}
        self._bits = []
        for scope in (scope for scope in scopes if hierarchy.size(scope) <= _MOST_SIGNALS):
            for signal in hierarchy.signals_in(scope):
                if signal.width == 1 and signal.kind == "bits" and signal.wires not in taken:
                    taken.add(signal.wires)
                    self._bits.append(signal)
        del self._bits[_MOST_SIGNALS:]
        self.signals, self.clocks = [*own, *self._bits], [clock]
        self._totals = np.zeros(4, np.int64)
        # By bit, level and delay in cycles: the cycles of each kind that show the bit at that level.
        self._counts = np.zeros((len(self._bits), 2, 2, 4), np.int64)
        self._levels_before = np.zeros((len(self._bits), 2), bool)
        self._was_stalled = False

    def feed(self, view: View) -> None:
        edges = view.edges[self._clock]
        if not len(edges) or edges.first_cycle > self._last_cycle:
            return
        valid, ready = (edges.sample(view.changes(p.expr)) for p in (self._pair.offer, self._pair.accept))
        stalled = np.append(self._was_stalled, valid.is_true() & ready.is_false())
        self._was_stalled = bool(stalled[-1])
        cycles = np.arange(len(edges)) + edges.first_cycle
        failed = np.isin(cycles, self._cycles)
        kinds = np.stack([failed, stalled[:-1] & ~failed, ~valid.is_true(), np.ones(len(edges), bool)])
        kinds &= cycles <= self._last_cycle
        self._totals += np.count_nonzero(kinds, axis=1)
        for place, signal in enumerate(self._bits):
            values = edges.sample(view.block[signal])
            for level, now in enumerate((values.is_false(), values.is_true())):
                earlier = np.append(self._levels_before[place, level], now[:-1])
                self._levels_before[place, level] = now[-1]
                self._counts[place, level] += [
                    np.count_nonzero(kinds & own, axis=1) for own in (now, earlier)
                ]

    def finish(self, result: TraceResult, next_edge: View | None) -> None:
        counts, totals, violation = self._counts, self._totals, self._check.first_violation
        fits = (counts[..., _FAILED] == totals[_FAILED]) & (10 * counts[..., _KEPT] <= totals[_KEPT])
        # A copy of valid is low whenever valid is, and so explains nothing.
        fits &= (2 * counts[..., _ANY] < totals[_ANY]) & (counts[..., _IDLE] < totals[_IDLE])
        found = [
            (
                not _CANCELS.search(self._bits[bit].name),
                *counts[bit, level, delay, [_KEPT, _ANY]],
                delay,
                bit,
                level,
            )
            for bit, level, delay in np.argwhere(fits).tolist()
        ]
        if not found or violation is None:
            return
        is_unnamed, *_, delay, bit, level = min(found)
        if is_unnamed and totals[_FAILED] < _FEWEST_FAILURES:
            return
        path = self._bits[bit].path
        which = (
            f"each of the first {len(self._cycles)}" if self._check.failures > len(self._cycles) else "every"
        )
        moment = (
            f"{'in the cycle before' if delay else 'at'} {which} failure{'s' if which != 'every' else ''}"
        )
        kept = f"{counts[bit, level, delay, _KEPT]:,} of the {totals[_KEPT]:,} other stalled cycles"
        violation.facts.append(("cause", f"{path} is {'high' if level else 'low'} {moment}, and for {kept}"))
        violation.details["coincides_with"] = {"signal": path, "level": level, "cycles_before": delay}
