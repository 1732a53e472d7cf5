"""When an interface is in reset, or flushed, given its lines."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from traceguard.binding.reset_fit import Line
from traceguard.binding.view import View
from traceguard.waves.changes import NO_STEPS, Changes, Steps, combine
from traceguard.waves.logic import Logic


class LineWatch:
    """Follows one line from block to block."""

    def __init__(self, line: Line) -> None:
        self.line = line
        self.was_released = False
        self.hid_traffic = False  # after its release it was unknown, while valid went on changing
        self.releases: Steps = NO_STEPS  # in the latest block

    def asserted(self, view: View, valid: Changes) -> Changes:
        """Where it is asserted or unknown, since an unknown reset holds the design in reset."""
        steps, values = view.changes(self.line.probe.expr)
        high, low = values.is_true(), values.is_false()
        asserted, released = (high, low) if self.line.level else (low, high)
        if values.unknown is not None:
            is_lost = ~(high | low) & (np.logical_or.accumulate(released) | self.was_released)
            moves = valid.steps[~valid.values.is_unknown()[1:]]
            self.hid_traffic |= bool(is_lost[np.searchsorted(steps, moves, side="right")].any())
        self.was_released = self.was_released or bool(released.any())
        self.releases = steps[asserted[:-1] & released[1:]]
        return Changes.settled(steps, Logic(1, ~released))


class ResetWatch:
    """When an interface is in reset. It also is until reset is first released or valid is first known."""

    def __init__(self, lines: Sequence[Line]) -> None:
        self._watches = list(map(LineWatch, lines))
        self._distinct = set(self._watches[:1])  # from the first line
        self._started = False

    @property
    def text(self) -> str | None:
        """The condition, without lines that only repeated the first."""
        return " || ".join(watch.line.text for watch in self._watches if watch in self._distinct) or None

    @property
    def hid_traffic(self) -> bool:
        return any(watch.hid_traffic for watch in self._watches)

    @property
    def never_released(self) -> bool:
        return not all(watch.was_released for watch in self._watches)

    def feed(self, view: View, valid: Changes) -> Changes:
        lines = {watch: watch.asserted(view, valid) for watch in self._watches}
        first = next(iter(lines.values()), None)
        distinct = [
            watch for watch, own in lines.items() if first and (own is first or not own.equals(first))
        ]
        self._distinct.update(distinct)
        asserted = any_asserted([lines[watch] for watch in distinct])
        return asserted if self._started else any_asserted([asserted, self._before_start(valid)])

    def _before_start(self, valid: Changes) -> Changes:
        known = ~valid.values.is_unknown()
        starts = [
            step
            for steps in (valid.steps[known[1:]], *(watch.releases for watch in self._watches))
            for step in steps[:1]
        ]
        self._started = bool(known[0] or starts)
        if known[0] or not starts:
            return Changes(NO_STEPS, Logic(1, ~known[:1]))
        return Changes(np.array([min(starts)], np.int32), Logic(1, np.array([True, False])))


def any_asserted(conditions: Sequence[Changes]) -> Changes:
    if len(conditions) <= 1:
        return conditions[0] if conditions else Changes(NO_STEPS, Logic(1, np.zeros(1, bool)))
    return combine(conditions, lambda parts: Logic(1, np.logical_or.reduce([part.value for part in parts])))
