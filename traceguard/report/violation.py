"""One violation in full: what broke, where, when, whose fault it is, and the waveform."""

from __future__ import annotations

from collections.abc import Iterator

from rich.text import Text

from traceguard.checks.results import TraceResult, Violation
from traceguard.report import waveform
from traceguard.report.layout import STYLES, Layout, wrapped
from traceguard.report.source import source_lines
from traceguard.report.wording import caveat_facts, culprit, describe, race_advice, telling_readings, when


def violation_lines(
    violation: Violation, result: TraceResult, layout: Layout, names_file: bool = False
) -> Iterator[Text]:
    if violation.cure:
        yield wrapped(race_advice(violation), layout.width, "RACE ", "bold yellow")
        yield Text()
    status = result.check_of(violation).status
    headline = wrapped(
        f"{violation.rule}: {violation.summary}", layout.width, f"{status.upper()} ", STYLES[status]
    )
    headline.stylize("bold")
    yield headline
    named = [("trace", result.file)] if names_file else []
    for label, text in (*named, *facts(violation, result, layout)):
        yield wrapped(text, layout.width, f"  {label:<10} ", "dim")
    yield from source_lines(violation, result, layout)
    if violation.waveform:
        yield Text()
        culprits = [reading.label for reading in telling_readings(violation)]
        pen = waveform.ASCII_PEN if layout.ascii_only else waveform.UNICODE_PEN
        for line in waveform.draw(violation.waveform, violation.cycle, culprits, layout.width - 2, pen):
            yield Text("  ") + line if line else line


def facts(violation: Violation, result: TraceResult, layout: Layout) -> Iterator[tuple[str, str]]:
    is_on_interface = result.has_interface(violation.interface)
    check = result.check_of(violation)
    yield "flow" if check.kind == "flow" else "interface" if is_on_interface else "scope", violation.interface
    yield "at", when(result, violation.cycle, violation.time)
    if violation.stalled_since:
        yield "stalled", f"since {when(result, *violation.stalled_since)}"
    elif violation.start_cycle != violation.cycle:
        yield "began", f"at {when(result, violation.start_cycle, violation.start_time)}"
    yield "at fault", culprit(violation)
    for place, reading in enumerate(telling_readings(violation)[: layout.most]):
        yield "" if place else "values", describe(reading)
    yield from violation.facts
    if check.place and not is_on_interface:
        yield "rule", str(check.place)
    yield from caveat_facts(check).items()
