"""Follow the units of one ordered stream from source to sink, and name what goes wrong."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from traceguard.protocols.channel import Numbers
from traceguard.protocols.decoding.tables import NEVER, Table
from traceguard.waves.logic import Mask, any_bit

MOST_FINDINGS = 1000
_MOST_IN_A_ROW = 16  # findings without an agreement between them
_WINDOW = 32  # words at the sink in which agreement is looked for
_EVIDENCE = 24  # bits that must agree before the ends count as in step
_MOST_REMEMBERED = 256  # delivered units, among which a duplicate is recognised
_MOST_UNALIGNED = 1 << 16
_LONGEST_RUN = 16  # of equal units that is told from a longer one
_SMALL_GAP = 4
_FURTHEST = 1 << 16  # units that one finding may skip at the source


class Skip(NamedTuple):
    sent: int
    received: int


@dataclass
class Finding:
    kind: str  # lost, duplicated, corrupted, reordered or spurious
    received: Table  # the first wrong unit
    expected: Table  # the one that was due, if any was
    original: Table  # the received unit as it entered, if that is known
    words: int  # that are affected


class Scoreboard:
    """Compares the units that went into one ordered stream with those that came out."""

    def __init__(
        self, unit_bits: int, units_per_word: int, is_aligned: bool, resets: list[list[int]]
    ) -> None:
        self.sent, self.received = Table(), Table()  # not compared yet
        self.resets = list(resets)  # the start and end of each that the sink has not passed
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
        self._stale_until = -1  # what entered before this time may have been flushed

    def advance(self, is_final: bool, stalled_since: int | None) -> None:
        """Compare as far as the units allow. The source may have had a stalled word since some time."""
        while self.received.size and not self.has_given_up:
            now = int(self.received["time"][0])
            # A design may deliver the first part of a word before it accepts the whole.
            if not self.sent.size and stalled_since is not None and stalled_since <= now:
                return
            is_past_reset = bool(self.resets) and self.resets[0][0] <= now
            if self.is_aligned and not is_past_reset and self._take_agreeing():
                continue
            if not is_final and self.received.size < self._window + _LONGEST_RUN:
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
        """Return the units that are still in flight, after dropping those that entered before a reset."""
        for start, _ in self.resets:
            self._drop(self._entered_before(start))
        return self.sent

    def _take_agreeing(self) -> bool:
        horizon = self.resets[0][0] if self.resets else NEVER
        most = min(self.sent.size, int(np.searchsorted(self.received["time"], horizon)))
        count = _common_length(self.sent, self.received, most)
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
        """Drop what the resets up to now flushed. One that reaches one end only may leave some or all."""
        passed = [reset for reset in self.resets if reset[0] <= now]
        self.resets = self.resets[len(passed) :]
        self._stale_until = max(min(end, now) for _, end in passed)
        likeliest = self._entered_before(passed[-1][0])
        if not self._flush(np.arange(self._stale_count() + 1), likeliest):
            self._drop(likeliest)
        self.is_aligned = True

    def _flush(self, counts: np.ndarray, likeliest: int) -> bool:
        """Drop as many units as lets the sink's next ones agree, if one of these counts does."""
        run = 0
        if self.sent.size:
            counts, run = _best_starts(self.sent, counts, self.received, 0)
        if run:
            self._drop(int(counts[abs(counts - likeliest).argmin()]))
        return run > 0

    def _align(self) -> bool:
        """Bring the ends into step in mid-traffic, by dropping units that entered before the trace began."""
        best = (0, 0, 0)
        for first in range(min(self._window, self.sent.size)):
            places, run = np.arange(self.received.size), 0
            while run < _LONGEST_RUN and first + run < self.sent.size:
                inside = places[places + run < self.received.size]
                due = slice(first + run, first + run + 1)
                agreeing = inside[~_differ(self.sent, due, self.received, inside + run)]
                if not len(agreeing):
                    break
                places, run = agreeing, run + 1
            needed = min(self._enough, self.sent.size - first)
            is_sure = run >= needed or places[0] + run == self.received.size
            if run > best[0] and is_sure:
                best = (run, first, int(places[0]))
        run, first, place = best
        self.is_aligned = run > 0
        if self.resets and not run:
            place = int(np.searchsorted(self.received["time"], self.resets[0][0]))
        self.received = self.received.part(max(0, place - first), None)
        self.has_given_up = not self.is_aligned and self.received.size > _MOST_UNALIGNED
        return self.is_aligned or place > 0

    def _explain(self) -> None:
        """Name the difference at the head of both queues, and skip it."""
        sent, received = self.sent, self.received
        is_due = sent.size and sent["shown"][0] <= received["time"][0]
        skip = _next_agreement(sent, received, self._enough, self._window)
        shuffled = _shuffled_length(sent, received, self._window) if is_due else 0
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
        side, length = (sent, skip.sent - skip.received) if kind == "lost" else (received, skip.received)
        affected = len(np.unique(side["number"][:length]))
        expected = sent.part(0, 1 if is_due else 0)
        self._record(Finding(kind, received.part(0, 1), expected, original, affected), skip)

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
            if len(places := np.flatnonzero(~_differ(units, slice(None), self.received, slice(1)))):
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
    return candidates.where(~_differ(candidates, slice(None), received, slice(1))).part(0, 1)


def _differ(sent: Table, first: Numbers | slice, received: Table, second: Numbers | slice) -> Mask:
    """Mark the units that differ. One that came out before it was presented differs, whatever its value."""
    changed = (sent["value"][first] ^ received["value"][second]) | received["unknown"][second]
    is_too_early = sent["shown"][first] > received["time"][second]
    different: Mask = any_bit(changed & ~sent["unknown"][first]) | is_too_early
    return different


def _common_length(sent: Table, received: Table, most: int) -> int:
    """Count the units that agree from the start. The first steps are small, as differences come in crowds."""
    done, step = 0, 1 << 10
    while done < most:
        part = slice(done, min(most, done + step))
        if (different := _differ(sent, part, received, part)).any():
            return done + int(different.argmax())
        done, step = part.stop, step * 8
    return done


def _best_starts(sent: Table, starts: Numbers, received: Table, place: int) -> tuple[Numbers, int]:
    """Return the `starts` at the source from which the most units agree with the sink's, and how many do."""
    for run in range(min(_LONGEST_RUN, received.size - place)):
        inside = starts[starts + run < sent.size]
        agreeing = inside[~_differ(sent, inside + run, received, slice(place + run, place + run + 1))]
        if not len(agreeing):
            return starts, run
        starts = agreeing
    return starts, min(_LONGEST_RUN, received.size - place)


def _next_agreement(sent: Table, received: Table, enough: int, window: int) -> Skip | None:
    """Find the fewest units to skip at the sink, and those at the source, after which `enough` agree."""
    for wrong in range(min(window, received.size) if sent.size else 0):
        presented = int(np.searchsorted(sent["shown"], received["time"][wrong], side="right"))
        starts = np.arange(0 if wrong else 1, min(presented, _FURTHEST))
        starts, run = _best_starts(sent, starts, received, wrong)
        if run >= min(enough, received.size - wrong):
            return Skip(int(starts[abs(starts - wrong).argmin()]), wrong)
        if run and not wrong and _goes_on_with_gaps(sent, int(starts[0]), received, enough + 1):
            return Skip(int(starts[0]), 0)
    return None


def _goes_on_with_gaps(sent: Table, start: int, received: Table, count: int) -> bool:
    """Whether the sink's next units are the source's from here on, but for further small losses."""
    for place in range(min(count, received.size)):
        equal = ~_differ(sent, slice(start, start + _SMALL_GAP), received, slice(place, place + 1))
        if not equal.any():
            return False
        start += int(equal.argmax()) + 1
    return True


def _shuffled_length(sent: Table, received: Table, window: int) -> int:
    """Count the fewest leading units that are the same at both ends in another order, or return 0."""
    count = min(window, sent.size, received.size)
    places = np.arange(count)
    equal = ~_differ(sent, np.repeat(places, count), received, np.tile(places, count)).reshape(count, count)
    is_free, furthest = np.ones(count, bool), 0
    for place in range(count):
        if not (partners := equal[:, place] & is_free).any():
            break
        is_free[partner := int(partners.argmax())] = False
        if (furthest := max(furthest, partner)) == place:
            return place + 1
    return 0
