"""What a trace's values tell about its bindings: clocks, resets, lanes, and which signals are one wire.

Every tally here is a sum over the changes, so it does not depend on how the trace is cut into blocks.
A check cannot wait for the end of the trace, so it starts on a decision from the evidence so far. If the
whole trace leads to another decision, the check is outdated, and runs again.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeVar

import numpy as np

from traceguard.binding.binding import BoundSignal
from traceguard.binding.clock_fit import ClockEvidence
from traceguard.binding.reset_fit import ResetEvidence
from traceguard.binding.wires import BlockView, Crossbar, Wires
from traceguard.waves.hierarchy.signals import Signal

Decision = TypeVar("Decision")


class Evidence:
    """The tallies of one trace, and the decisions that were made on them."""

    def __init__(self) -> None:
        self.clocks = ClockEvidence()
        self.wires = Wires()
        self.resets = ResetEvidence(self.wires)
        self._crossbars: dict[tuple[Signal, Signal], Crossbar] = {}
        self.time = -1  # up to which the trace has been seen
        self._decisions: list[tuple[Callable[[], object], object, int]] = []

    def __deepcopy__(self, _: object) -> Evidence:
        return self  # it belongs to the trace, not to a checker

    @property
    def signals(self) -> set[Signal]:
        exprs = (*self.clocks.exprs, *self.wires.exprs.values())
        return {signal for expr in exprs for signal in expr.signals}.union(*self._crossbars)

    def feed(self, view: BlockView) -> None:
        """Take the part of a block that no earlier reading has shown."""
        times = view.block.times
        if times[-1] <= self.time:
            return
        if seen := int(np.searchsorted(times, self.time, side="right")):
            view = BlockView(view.block.between(seen, len(times)), {}, ())
        for part in (self.clocks, self.wires, self.resets):
            part.feed(view)
        for crossbar in self._crossbars.values():
            crossbar.feed(view)
        self.time = int(times[-1])

    def decide(self, decide: Callable[[], Decision]) -> Decision:
        """Make a decision now, and remember to make it again when there is more evidence."""
        decision = decide()
        self._decisions.append((decide, decision, self.time))
        return decision

    def ready_of(self, valid: BoundSignal, ready: BoundSignal) -> BoundSignal:
        """The ready that answers a valid. For a lane of a crossbar, that may be another bit of the vector."""
        if valid.lane is None or ready.lane is None:
            return ready
        (valids,), (readies,), lane = valid.expr.signals, ready.expr.signals, valid.lane
        may_be_matrix = any(valids.width % count == 0 for count in range(2, valids.width))
        if valids.width != readies.width or not may_be_matrix:
            return ready
        if (valids, readies) not in self._crossbars:
            self._crossbars[valids, readies] = Crossbar(valids, readies)
        own = self.decide(lambda: self._crossbars[valids, readies].ready_lane(lane))
        return BoundSignal.of(readies).of_lane(own, readies.width)

    def is_outdated(self) -> bool:
        """Whether some decision would now be another."""
        return any(time < self.time and decide() != decision for decide, decision, time in self._decisions)

    def forget_decisions(self) -> None:
        self._decisions = []
