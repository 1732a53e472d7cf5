"""Find the control signal, such as a branch, that comes with every failure of a stability rule."""

from __future__ import annotations

import re
from collections.abc import Sequence

import numpy as np

from traceguard.binding.binding import BoundSignal
from traceguard.binding.names import is_bit
from traceguard.binding.wires import BlockView
from traceguard.checks.observations import Check, Coincidence
from traceguard.checks.run import Checker
from traceguard.waves.hierarchy.paths import Scope
from traceguard.waves.hierarchy.signals import Hierarchy
from traceguard.waves.sampling import Clock

_MOST_SIGNALS = 2000
_FEWEST_FAILURES = 3  # with fewer, only a telling name makes a coincidence worth telling
_CANCELS = re.compile(r"(?i)flush|kill|cancel|abort|branch|jump|redirect|squash|clear|mispred|trap|exc|halt")
_FAILED, _KEPT, _IDLE, _ANY = range(4)  # the kinds of cycle that are counted


class Cancellations(Checker):
    """Reads the bits around a pair, to find the one that explains the failures of one of its checks."""

    def __init__(
        self,
        check: Check,
        own: Sequence[BoundSignal],
        scopes: Sequence[Scope],
        clock: Clock,
        hierarchy: Hierarchy,
    ) -> None:
        # `own` are the pair's signals, with its valid and its ready first.
        self._handshake, self._clock, self._cycles = own[:2], clock, check.failed_cycles
        self._last_cycle = self._cycles[-1] if check.failures > len(self._cycles) else np.iinfo(np.int64).max
        signals = [signal for bound in own for signal in bound.expr.signals]
        scopes = list(dict.fromkeys([*scopes, *(scope[:-1] for scope in scopes)]))
        taken = {signal.wires for signal in (*signals, *clock.signals)}
        self._bits = []
        for scope in (scope for scope in scopes if hierarchy.size(scope) <= _MOST_SIGNALS):
            for signal in hierarchy.signals_in(scope):
                if is_bit(signal) and signal.wires not in taken:
                    taken.add(signal.wires)
                    self._bits.append(signal)
        del self._bits[_MOST_SIGNALS:]
        self.signals, self.clocks = [*signals, *self._bits], [clock]
        self._totals = np.zeros(4, np.int64)
        # By bit, level and delay in cycles: the cycles of each kind that show the bit at that level.
        self._counts = np.zeros((len(self._bits), 2, 2, 4), np.int64)
        self._levels_before = np.zeros((len(self._bits), 2), bool)
        self._was_stalled = False

    def feed(self, view: BlockView) -> None:
        edges = view.edges[self._clock]
        if not len(edges) or edges.first_cycle > self._last_cycle:
            return
        valid, ready = (edges.sample(view.changes(p.expr)) for p in self._handshake)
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
                for delay, at_level in enumerate((now, earlier)):
                    self._counts[place, level, delay] += np.count_nonzero(kinds & at_level, axis=1)

    def coincidence(self) -> Coincidence | None:
        counts, totals = self._counts, self._totals
        fits = (counts[..., _FAILED] == totals[_FAILED]) & (10 * counts[..., _KEPT] <= totals[_KEPT])
        # A copy of valid is low whenever valid is, and so explains nothing.
        fits &= (2 * counts[..., _ANY] < totals[_ANY]) & (counts[..., _IDLE] < totals[_IDLE])
        found = []
        for bit, level, delay in np.argwhere(fits).tolist():
            is_unnamed = not _CANCELS.search(self._bits[bit].name)
            found.append((is_unnamed, *counts[bit, level, delay, [_KEPT, _ANY]], delay, bit, level))
        if not found:
            return None
        lacks_name, at_level, _, delay, bit, level = min(found)
        if lacks_name and totals[_FAILED] < _FEWEST_FAILURES:
            return None
        other_stalls = int(totals[_KEPT])
        return Coincidence(self._bits[bit], level, delay, len(self._cycles), other_stalls, int(at_level))
