"""Watch for what a capture itself leaves unsure: a guessed radix, or a change in the clock's own sample."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from traceguard.binding.wires import BlockView
from traceguard.checks.observations import Clash, Observations
from traceguard.checks.run import Checker
from traceguard.diagnostics import Notice
from traceguard.waves.changes import Times
from traceguard.waves.hierarchy.signals import Signal
from traceguard.waves.sampling import Clock
from traceguard.waves.source import Source


class CaptureReview(Checker):
    """Reports where a capture leaves the values of the other checkers' signals in doubt."""

    def __init__(self, source: Source, checkers: Sequence[Checker]) -> None:
        self.signals, self.clocks = [], []
        self._source = source
        self._watched: dict[Clock, dict[Signal, None]] = defaultdict(dict)
        # The cycles, and their times, in whose own sample a signal changed.
        self._clashes: dict[tuple[Clock, Signal], list[Times]] = defaultdict(list)
        for checker in checkers:
            source.require_exact(signal for signal in checker.signals if signal not in checker.only_compared)
            for clock in checker.clocks if source.is_pin_capture else ():
                own = (signal for signal in checker.signals if clock.name and signal not in clock.signals)
                self._watched[clock] |= dict.fromkeys(own)
        compared = (signal for checker in checkers for signal in checker.only_compared)
        self._guessed = list(dict.fromkeys(signal.name for signal in compared if source.ambiguity(signal)))

    def feed(self, view: BlockView) -> None:
        for clock, signals in self._watched.items():
            edges = view.edges[clock]
            for signal in signals:
                rows = np.flatnonzero(np.isin(edges.steps, view.block[signal].steps, kind="table"))
                if len(rows) and signal.wires not in view.sampled_after:
                    moments = np.stack([rows + edges.first_cycle, edges.times(rows)])
                    self._clashes[clock, signal].append(moments)

    def observations(self, next_edge: BlockView | None) -> Observations:
        diagnostics = [Notice.ASSUMED(assumption=self._source.note)] if self._source.note else []
        diagnostics += [Notice.UNKNOWN_RADIX(signals=self._guessed)] if self._guessed else []
        clashes = [Clash(*key, np.concatenate(parts, axis=1)) for key, parts in self._clashes.items()]
        return Observations(clashes=clashes, diagnostics=diagnostics)
