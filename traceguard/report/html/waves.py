"""A waveform as data for `page.js`, with the terminal's drawing for where scripts do not run."""

from __future__ import annotations

import json
from collections.abc import Collection
from typing import Any

from traceguard.checks.observations import Violation
from traceguard.checks.recorder import Row, Waveform
from traceguard.options import DEFAULT_CONTEXT
from traceguard.report.html.markup import Html, clipped, left_out, preformatted, tag
from traceguard.report.terminal import waveform as drawing
from traceguard.report.wording import telling_readings, when
from traceguard.results.result import TraceResult
from traceguard.text import printable
from traceguard.waves.source import format_time

_MOST_SIGNALS = 48
_MOST_DIGITS = 32
_MOST_CHARACTERS = 50_000
_LONGEST_NAME = 60


def figure(waveform: Waveform, violation: Violation, result: TraceResult) -> Html:
    culprits = [reading.label for reading in telling_readings(violation)]
    if "arc" in violation.details:
        culprits += ["golden", "actual"]
    context = 256
    while True:
        data, hidden = _data(waveform.narrowed(context), violation, result, culprits)
        text = json.dumps(data, separators=(",", ":"))
        if len(text) <= _MOST_CHARACTERS or context <= DEFAULT_CONTEXT:
            break
        context //= 2
    still = waveform.narrowed(DEFAULT_CONTEXT)
    lines = drawing.draw(still, violation.cycle, culprits, 110, drawing.ASCII_PEN)
    return tag("figure.waves", preformatted(lines, "still"), left_out(hidden, "signal"), data_waves=text)


def _data(
    waveform: Waveform, violation: Violation, result: TraceResult, culprits: Collection[str]
) -> tuple[dict[str, Any], int]:
    """What `page.js` draws, and how many rows are left out. Numbers are text, which it cannot round."""
    cycles, times = waveform.cycles, waveform.times
    failing = cycles.index(violation.cycle)
    began = min(violation.began.time, violation.time)
    rows, hidden = drawing.worth_showing(waveform.rows, culprits, _MOST_SIGNALS)
    data = {
        "cycles": list(map(str, cycles)),
        "times": [format_time(time, result.timescale) if result.timescale else "" for time in times],
        "moments": [when(result, cycle, time) for cycle, time in zip(cycles, times, strict=True)],
        "folds": [place for place in range(1, len(cycles)) if cycles[place] != cycles[place - 1] + 1],
        "failing": failing,
        "began": next(place for place, time in enumerate(times) if time >= began),
        "rows": [_row(row, failing) | {"isCulprit": drawing.is_culprit(row, culprits)} for row in rows],
    }
    return data, hidden


def _row(row: Row, failing: int) -> dict[str, Any]:
    """A row as its changes, each a column and the value from there on."""
    kind = "text" if row.is_text else "bit" if len(row.cells[0]) == 1 else "bus"
    label, cells, _ = drawing.in_digits(row, _MOST_DIGITS, failing)
    changes = [
        [place, printable(clipped(cell, _LONGEST_NAME))]
        for place, cell in enumerate(cells)
        if not place or cell != cells[place - 1]
    ]
    return {"label": printable(clipped(label, _LONGEST_NAME)), "kind": kind, "changes": changes}
