"""What resets and gaps ask of a machine at each edge."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from traceguard.binding.domain import IN_RESET
from traceguard.checks.machines.stepping import FORGET, PULSE, RESET, SKIP
from traceguard.sva.evaluator import Samples
from traceguard.waves.logic import Mask
from traceguard.waves.signals import Signal


class Controls:
    """`lines` are the signals behind IN_RESET, which is also true while the state has never been known."""

    def __init__(self, lines: Sequence[Signal], latency: int) -> None:
        self.lines = lines
        self._on_pulse = PULSE if latency == 1 else FORGET  # a pulse may or may not drop what is in flight
        self._was_in_reset = self._pulsed = self._has_toggled = self._has_started = False
        self._is_after_gap = True

    def end_segment(self) -> None:
        self._was_in_reset = self._pulsed = False
        self._is_after_gap = True

    def in_reset(self, samples: Samples, after: bool = False) -> Mask:
        after = after or any(line.wires in samples.sampled_after for line in self.lines)
        return samples.edges.sample(samples.changes(IN_RESET.detail), after).value

    def advance(self, samples: Samples, in_reset: Mask) -> NDArray[np.uint8]:
        """The first edge of a reset is not skipped: it shows the last arc, unless reset is asynchronous."""
        steps, values = samples.changes(IN_RESET.detail)
        control = np.zeros(len(in_reset) + 1, np.uint8)  # the extra one is the next block's first
        control[np.searchsorted(samples.edges.steps, steps[values.value[1:]], side="right")] = self._on_pulse
        control[0] |= self._on_pulse * self._pulsed
        control, self._pulsed = control[:-1], bool(control[-1])
        if self._was_in_reset or in_reset.any():
            follows_reset = np.append(self._was_in_reset, in_reset)
            control[follows_reset[:-1]] = 0
            control[in_reset] = RESET | PULSE
            control[in_reset & follows_reset[:-1]] |= SKIP
            self._was_in_reset = bool(follows_reset[-1])
        if not self._has_started:
            self._start(samples, in_reset, control)
        if self._is_after_gap and len(control):
            control[0] |= FORGET
            self._is_after_gap = False
        return control

    def _start(self, samples: Samples, in_reset: Mask, control: NDArray[np.uint8]) -> None:
        """Before the first edge out of reset there was a real reset only if a line has changed its level."""
        running = np.flatnonzero(~in_reset)[:1]
        for steps, values in map(samples.changes, self.lines):
            known = ~values.is_unknown()
            toggles = steps[known[1:] & known[:-1]]
            if len(running):
                toggles = toggles[toggles <= samples.edges.steps[running[0]]]
            self._has_toggled |= bool(len(toggles))
        self._has_started = bool(len(running))
        if not self._has_toggled:
            control[running] |= FORGET
