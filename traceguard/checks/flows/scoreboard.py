"""Follow the units of one ordered stream from source to sink, and name what goes wrong."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from traceguard.checks.flows import alignment
from traceguard.checks.flows.alignment import Skip
from traceguard.protocols.decoding.tables import NEVER, Table

MOST_FINDINGS = 1000
_MOST_IN_A_ROW = 16  # findings without an agreement between them
_WINDOW = 32  # words at the sink in which agreement is looked for
_EVIDENCE = 24  # bits that must agree before the ends count as in step
_MOST_REMEMBERED = 256  # delivered units, among which a duplicate is recognised
_MOST_UNALIGNED = 1 << 16


@dataclass
class Finding:
    kind: str  # lost, duplicated, corrupted, reordered or spurious
    received: Table  # the first wrong unit
    expected: Table  # the one that was due, if any was
    original: Table  # the received unit as it entered, if that is known
    words: int  # that are affected


class Scoreboard:
    """`sent` and `received` hold the units that have not been compared yet."""

    def __init__(self, unit_bits: int, units_per_word: int, is_aligned: bool) -> None:
        self.sent, self.received = Table(), Table()
        self.findings: list[Finding] = []
        self.flushed: list[Table] = []  # what each reset took out of the design
        self.compared = 0
        self.is_aligned = is_aligned  # the next unit out is known to be the next unit in
        self.has_given_up = False
        self._enough = int(np.clip(-(-_EVIDENCE // unit_bits), 2, 8))
        self._window = _WINDOW * min(units_per_word, 8)
        self._delivered = Table()  # lately, as they entered
        self._missing: list[tuple[Finding, Table]] = []  # lost lately, so they may yet turn up
        self._in_a_row = 0
        self._last_word = -1
        self._resets: list[list[int]] = []  # the start and end of each that the sink has not passed
        self._stale_until = -1  # what entered before this time may have been flushed

    def note_resets(self, resets: list[list[int]]) -> None:
        self._resets += resets

    def advance(self, is_final: bool, stalled_since: int | None) -> None:
        """Compare as far as the units allow. The source may have had a stalled word since some time."""
        while self.received.size and not self.has_given_up:
            now = int(self.received["time"][0])
            # A design may deliver the first part of a word before it accepts the whole.
            if not self.sent.size and stalled_since is not None and stalled_since <= now:
                return
            is_past_reset = bool(self._resets) and self._resets[0][0] <= now
            if self.is_aligned and not is_past_reset and self._take_agreeing():
                continue
            if not is_final and self.received.size < self._window + alignment.LONGEST_RUN:
                return
            if is_past_reset:
                self._pass_resets(now)
            elif not self.is_aligned:
                if not self._align():
                    return
            elif not self._flush(np.arange(1, self._stale_count() + 1), 0):
                self._explain()
        if self.has_given_up:
            self.sent, self.received = Table(), Table()

    def finish(self) -> Table:
        """The units that are still in flight, but for those that a reset came upon."""
        for start, _ in self._resets:
            self._drop(self._entered_before(start))
        return self.sent

    def _take_agreeing(self) -> bool:
        horizon = self._resets[0][0] if self._resets else NEVER
        most = min(self.sent.size, int(np.searchsorted(self.received["time"], horizon)))
        count = alignment.common_length(self.sent, self.received, most)
        if count:
            self._in_a_row = 0
            latest = self.sent.part(max(0, count - _MOST_REMEMBERED), count)
            self._delivered = self._delivered.plus(latest).part(-_MOST_REMEMBERED, None)
            self._skip(Skip(count, count))
        return count > 0

    def _skip(self, skip: Skip) -> None:
        if skip.received:
            numbers = self.received["number"][: skip.received]
            self.compared += int(np.count_nonzero(np.diff(numbers, prepend=self._last_word)))
            self._last_word = int(numbers[-1])
        self.sent, self.received = self.sent.part(skip.sent, None), self.received.part(skip.received, None)

    def _entered_before(self, time: int) -> int:
        return int(np.searchsorted(self.sent["time"], time)) if self.sent.size else 0

    def _stale_count(self) -> int:
        return self._entered_before(self._stale_until)

    def _drop(self, count: int) -> None:
        if count:
            self.flushed.append(self.sent.part(0, count))
            self._skip(Skip(count, 0))

    def _pass_resets(self, now: int) -> None:
        """A reset may empty the design or, if it reaches one end only, leave some or all of it."""
        passed = [reset for reset in self._resets if reset[0] <= now]
        self._resets = self._resets[len(passed) :]
        self._stale_until = max(min(end, now) for _, end in passed)
        likeliest = self._entered_before(passed[-1][0])
        if not self._flush(np.arange(self._stale_count() + 1), likeliest):
            self._drop(likeliest)
        self.is_aligned = True

    def _flush(self, counts: np.ndarray, likeliest: int) -> bool:
        """Drop as many units as lets the sink's next ones agree, if one of these counts does."""
        counts, run = (
            alignment.best_starts(self.sent, counts, self.received, 0) if self.sent.size else (counts, 0)
        )
        if run:
            self._drop(int(counts[abs(counts - likeliest).argmin()]))
        return run > 0

    def _align(self) -> bool:
        """In mid-traffic, the first units out may have entered before the trace began."""
        best = (0, 0, 0)
        for first in range(min(self._window, self.sent.size)):
            places, run = np.arange(self.received.size), 0
            while run < alignment.LONGEST_RUN and first + run < self.sent.size:
                inside = places[places + run < self.received.size]
                due = slice(first + run, first + run + 1)
                agreeing = inside[~alignment.differ(self.sent, due, self.received, inside + run)]
                if not len(agreeing):
                    break
                places, run = agreeing, run + 1
            is_sure = (
                run >= min(self._enough, self.sent.size - first) or places[0] + run == self.received.size
            )
            if run > best[0] and is_sure:
                best = (run, first, int(places[0]))
        run, first, place = best
        self.is_aligned = run > 0
        if self._resets and not run:
            place = int(np.searchsorted(self.received["time"], self._resets[0][0]))
        self.received = self.received.part(max(0, place - first), None)
        self.has_given_up = not self.is_aligned and self.received.size > _MOST_UNALIGNED
        return self.is_aligned or place > 0

    def _explain(self) -> None:
        """Name the difference at the head of both queues, and skip it."""
        sent, received = self.sent, self.received
        is_due = sent.size and sent["shown"][0] <= received["time"][0]
        skip = alignment.next_agreement(sent, received, self._enough, self._window)
        shuffled = alignment.shuffled_length(sent, received, self._window) if is_due else 0
        if shuffled and (skip is None or shuffled <= skip.received + self._enough or skip.sent < shuffled):
            kind, skip = "reordered", Skip(shuffled, shuffled)
        else:
            skip = skip or Skip(1 if is_due else 0, 1)
            kind = "lost" if skip.sent > skip.received else "corrupted" if skip.sent else "spurious"
        # After a loss, what came out is the unit behind the gap. Otherwise it may be any that is skipped.
        suspects = sent.part(skip.sent, skip.sent + 1) if kind == "lost" else sent.part(0, skip.sent)
        original = _first_equal(suspects, received)
        if kind == "spurious":
            if self._turns_up_late():
                self._skip(Skip(0, 1))
                return
            original = _first_equal(self._delivered.part(None, None, -1), received)
            kind = "duplicated" if original.size else kind
        affected = (
            sent.part(0, skip.sent - skip.received) if kind == "lost" else received.part(0, skip.received)
        )
        count = len(np.unique(affected["number"]))
        self._record(
            Finding(kind, received.part(0, 1), sent.part(0, int(bool(is_due))), original, count), skip
        )

    def _record(self, finding: Finding, skip: Skip) -> None:
        word = finding.received["number"][0]
        if not self.findings or self.findings[-1].received["number"][0] != word:
            self.findings.append(finding)
            self._in_a_row += 1
        if finding.kind == "lost":
            self._missing = [*self._missing[-15:], (self.findings[-1], self.sent.part(0, skip.sent))]
        self.has_given_up = len(self.findings) >= MOST_FINDINGS or self._in_a_row >= _MOST_IN_A_ROW
        self._skip(skip)

    def _turns_up_late(self) -> bool:
        for finding, units in self._missing:
            if len(places := np.flatnonzero(~alignment.differ(units, slice(None), self.received, slice(1)))):
                units.update(units.where(np.arange(units.size) != places[0]))
                if units.size:
                    finding.kind, finding.words = "lost", len(np.unique(units["number"]))
                else:
                    finding.kind = "reordered"
                return True
        return False


def _first_equal(candidates: Table, received: Table) -> Table:
    if not candidates.size:
        return Table()
    return candidates.where(~alignment.differ(candidates, slice(None), received, slice(1))).part(0, 1)
