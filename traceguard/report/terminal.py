"""A trace's result for a person: the first violation, then a short summary."""

from __future__ import annotations

from rich.console import Console
from rich.text import Text

from traceguard.checks.results import TraceResult
from traceguard.report import summary
from traceguard.report.layout import Layout
from traceguard.report.machines import machine_lines
from traceguard.report.violation import violation_lines


def show(result: TraceResult, console: Console, verbose: bool = False) -> None:
    layout, first = Layout.of(console, verbose), result.first_violation
    sections = [
        violation_lines(first, result, layout) if first else (),
        summary.failure_lines(result, layout),
        summary.interface_lines(result, layout),
        machine_lines(result, layout),
        summary.note_lines(result, layout),
        [summary.verdict_line(result, layout)],
    ]
    paragraphs = [Text("\n").join(lines) for section in sections if (lines := list(section))]
    console.print(Text("\n\n").join(paragraphs), soft_wrap=True)
