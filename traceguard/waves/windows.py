"""Where a sample lies in an on-chip analyser's buffer."""

from __future__ import annotations

from bisect import bisect_right
from typing import NamedTuple

import numpy as np

from traceguard.text import counted
from traceguard.waves.changes import Times
from traceguard.waves.logic import Mask


class Position(NamedTuple):
    window: int  # from 1
    windows: int
    sample: int  # in its window, as the analyser's viewer numbers it
    from_trigger: int | None  # negative before the trigger

    def phrases(self, cycle: int) -> list[str]:
        """The phrases that place this sample, beyond what the number of its cycle says."""
        parts = [f"window {self.window} of {self.windows}"] if self.windows > 1 else []
        if parts or self.sample != cycle:
            parts.append(f"sample {self.sample}")
        if self.from_trigger:
            side = "after" if self.from_trigger > 0 else "before"
            parts.append(f"{abs(self.from_trigger)} {side} the trigger")
        elif self.from_trigger == 0:
            parts.append("at the trigger")
        return parts


class Windows:
    """The windows of an analyser's buffer, which has a row for each sample (a cycle) and each gap."""

    def __init__(
        self,
        numbers: Times,
        triggers: Mask | None = None,
        gaps: Mask | None = None,
        skips: Mask | None = None,
    ) -> None:
        """`numbers` are the rows' places in their windows. A window starts where they stop rising.

        `skips` tells, for each row but the first, whether some are missing above it.
        """
        window_of_row = np.append(0, np.cumsum(np.diff(numbers) <= 0))
        self.rows = np.arange(len(numbers)) if gaps is None else np.flatnonzero(~gaps)
        self._numbers = numbers[self.rows]
        windows = window_of_row[self.rows]
        opens = np.diff(windows, prepend=-1) != 0
        self.starts: list[int] = np.flatnonzero(opens).tolist()
        breaks = (np.diff(self._numbers) != 1) | opens[1:]
        if skips is not None:
            breaks |= skips[self.rows[1:] - 1]
        self.segment_starts: list[int] = (np.flatnonzero(breaks) + 1).tolist()
        marked = np.empty(0, np.int64) if triggers is None else np.flatnonzero(triggers)[::-1]
        trigger_of = dict(zip(window_of_row[marked].tolist(), numbers[marked].tolist(), strict=True))
        self._triggers = [trigger_of.get(window) for window in windows[opens].tolist()]

    def __str__(self) -> str:
        return f"{counted(len(self.rows), 'sample')} in {counted(len(self.starts), 'window')}"

    def position(self, cycle: int) -> Position:
        window = bisect_right(self.starts, cycle)
        sample, trigger = int(self._numbers[cycle]), self._triggers[window - 1]
        return Position(window, len(self.starts), sample, None if trigger is None else sample - trigger)


def rises(levels: Mask) -> Mask:
    before: Mask = np.append(False, levels[:-1])
    return levels & ~before
