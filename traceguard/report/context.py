"""A page and a cut want more cycles than a terminal. One pass records the most, and each takes its share."""

from __future__ import annotations

import copy
from dataclasses import replace

import numpy as np

from traceguard.checks.recorder import Waveform
from traceguard.checks.results import Check, TraceResult

WIDE_CONTEXT = 64


def narrowed(waveform: Waveform, context: int) -> Waveform:
    """As if it had been recorded with this context."""
    wanted = waveform.attempt.cycles_shown(context)
    narrow = copy.copy(waveform)
    narrow.excerpt = waveform.excerpt.rows(np.isin(waveform.excerpt.cycles, wanted))
    return narrow


def with_context(result: TraceResult, context: int) -> TraceResult:
    def narrow(check: Check) -> Check:
        first = check.first_violation
        if not (first and first.waveform):
            return check
        return replace(check, first_violation=replace(first, waveform=narrowed(first.waveform, context)))

    return replace(result, checks=list(map(narrow, result.checks)))
