"""What a verdict on a capture has to say about the capture itself."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np

from traceguard.binding.candidate import Candidate
from traceguard.binding.view import View
from traceguard.checks.checker import Checker
from traceguard.checks.results import Interface, TraceResult, Violation
from traceguard.errors import counted, listed
from traceguard.sva.frontend.packs import RULES_FOLDER
from traceguard.waves.changes import Times
from traceguard.waves.sampling import Clock
from traceguard.waves.signals import Signal
from traceguard.waves.source import Source, format_time


def compared_payload(candidates: Iterable[Candidate]) -> set[Signal]:
    """Signals that a built-in pack only watches for changes. Beside a strobe, values count too."""
    built_in = (c for c in candidates if c.pack.path.parent == RULES_FOLDER)
    unmasked = (c for c in built_in if not any(probe.masked for probe in c.payload))
    return {probe.expr.detail for c in unmasked for probe in c.payload if probe.expr.op == "signal"}


class CaptureReview(Checker):
    """It finishes last, and adds to what the other checkers found."""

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
        self._guessed = {
            s.name: None for checker in checkers for s in checker.only_compared if source.doubt(s)
        }

    def feed(self, view: View) -> None:
        for clock, signals in self._watched.items():
            edges = view.edges[clock]
            for signal in signals:
                rows = np.flatnonzero(np.isin(edges.steps, view.block[signal].steps, kind="table"))
                if len(rows) and signal.wires not in view.sampled_after:
                    self._clashes[clock, signal].append(
                        np.stack([rows + edges.first_cycle, edges.times(rows)])
                    )

    def finish(self, result: TraceResult, next_edge: View | None) -> None:
        windows = result.windows
        result.notes += filter(None, [self._source.note])
        if self._guessed:
            result.warnings.append(
                f"The file does not tell the radix of {listed(self._guessed)}. The verdict is the same in "
                "any, but the values shown may not be."
            )
        if windows:
            for violation in _violations(result):
                violation.details["position"] = windows.position(violation.cycle)._asdict()
            if result.first_violation:
                result.notes.append(
                    "This assumes that the analyser stored every cycle. Capture control and storage "
                    "qualifiers may leave no mark in an export."
                )
        for clock in self._watched:
            users = [found for found in result.interfaces if found.clock == clock.name]
            if users or not result.interfaces:
                self._warn_of_clashes(clock, users, result)

    def _warn_of_clashes(self, clock: Clock, users: Sequence[Interface], result: TraceResult) -> None:
        bound = " ".join(text for found in users for text in (*found.signals.values(), found.reset or ""))
        clashes = {
            signal: np.concatenate(parts, axis=1)
            for (own, signal), parts in self._clashes.items()
            if own == clock and (not users or re.search(rf"(?<!\w){re.escape(signal.name)}(?!\w)", bound))
        }
        if not clashes:
            return
        cycles, times = np.unique(np.concatenate(list(clashes.values()), axis=1), axis=1)
        result.warnings.append(
            f"The capture is too coarse to be sure at {counted(len(cycles), 'edge')} of {clock.name}, "
            f"first at cycle {cycles[0]} ({format_time(int(times[0]), result.timescale)}): "
            f"{listed((signal.name for signal in clashes), 'or')} changed in the clock's own sample, and the "
            "value before it was taken. Sample faster, or take the new value with --sample-after."
        )
        names = {found.name for found in users}
        for violation in _violations(result):
            span = range(violation.start_cycle, violation.cycle + 1)
            near = [
                s.name for s, (own, _) in clashes.items() if ((own >= span.start) & (own < span.stop)).any()
            ]
            if near and (not users or violation.interface in names):
                text = f"the capture is too coarse to be sure here: {listed(near)} changed with the clock"
                violation.facts.append(("caution", text))
                violation.details["too_coarse"] = True


def _violations(result: TraceResult) -> list[Violation]:
    return [check.first_violation for check in result.checks if check.first_violation]
