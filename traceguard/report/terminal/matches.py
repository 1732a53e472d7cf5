"""The matches that `traceguard find` lists."""

from __future__ import annotations

from typing import Any

from rich.console import Console
from rich.text import Text

from traceguard.analysis.search import MOMENTS, Matches
from traceguard.report.json_report import SCHEMA
from traceguard.report.terminal.layout import Layout, wrapped
from traceguard.report.wording import literal
from traceguard.text import printable
from traceguard.waves.source import format_time
from traceguard.waves.values import python_value


def matches_json(found: Matches) -> dict[str, Any]:
    matches = []
    for row, moments in enumerate(found.moments.tolist()):
        values = {each.label: python_value(each.expr.detail, own, row) for each, own in found.values.items()}
        matches.append(dict(zip(MOMENTS, moments, strict=True), values=values))
    return {
        "schema": SCHEMA,
        "file": found.result.file,
        "timescale": found.result.timescale_text,
        "clock": found.clock,
        "count": found.total,
        "warnings": list(map(str, found.result.diagnostics)),
        "matches": matches,
    }


def show_matches(found: Matches, console: Console) -> None:
    width, listed = Layout.of(console).width, len(found.moments)
    if listed:
        columns = _columns(found)
        sizes = [max(map(len, column)) for column in columns]
        lines = ["  ".join(map(str.rjust, row, sizes)) for row in zip(*columns, strict=True)]
        console.print(Text(lines[0], "dim"), Text("\n".join(lines[1:]) + "\n"), sep="\n", soft_wrap=True)
    for warning in map(str, found.result.diagnostics):
        console.print(wrapped(warning, width, "warning  ", "yellow"), soft_wrap=True)
    summary = {0: "No match", 1: "1 match"}.get(found.total, f"{found.total:,} matches")
    summary += f", on the clock {found.clock}." if found.clock else "."
    if listed < found.total:
        summary += f" These are the first {listed:,}; --limit 0 lists them all."
    console.print(wrapped(summary, width), soft_wrap=True)


def _columns(found: Matches) -> list[list[str]]:
    """The table's columns, each with its heading. Matches that all take one cycle need no start."""
    starts, start_times, cycles, times = found.moments.T.tolist()
    timescale, columns = found.result.timescale, []
    ends = [("from", starts, start_times), ("to", cycles, times)]
    if starts == cycles:
        ends = [("cycle", cycles, times)]
    for heading, own_cycles, own_times in ends:
        columns.append([heading, *map(str, own_cycles)])
        if timescale or own_cycles != own_times:
            columns.append(["time", *(format_time(time, timescale) for time in own_times)])
    for bound, values in found.values.items():
        signal = bound.expr.detail
        cells = [str(python_value(signal, values, row)) for row in range(len(values))]
        texts = cells if signal.is_text else map(literal, cells)
        columns.append([printable(text) for text in (bound.label, *texts)])
    return columns
