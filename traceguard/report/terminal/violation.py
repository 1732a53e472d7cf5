"""One violation in full: what broke, where, when, whose fault it is, the source and the waveform."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from rich.text import Text

from traceguard.checks.observations import CheckKind, Violation
from traceguard.report.terminal import waveform
from traceguard.report.terminal.layout import STYLES, Layout, wrapped
from traceguard.report.wording import (
    cause,
    caveat_facts,
    culprit,
    describe,
    race_advice,
    telling_readings,
    when,
)
from traceguard.results.result import TraceResult
from traceguard.sva.tree import Place
from traceguard.text import printable

_MOST_LINES = 6  # of the statement; a longer one shows only where its terms are


def violation_lines(
    violation: Violation, result: TraceResult, layout: Layout, names_file: bool = False
) -> Iterator[Text]:
    if violation.raced:
        yield wrapped(race_advice(violation), layout.width, "RACE ", "bold yellow")
        yield Text()
    status = result.check_of(violation).status
    label = f"{status.upper()} "
    headline = wrapped(f"{violation.rule}: {violation.summary}", layout.width, label, STYLES[status])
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
    """The label and text of each fact under a violation's headline."""
    is_on_interface = result.has_interface(violation.interface)
    check = result.check_of(violation)
    kind = "flow" if check.kind is CheckKind.FLOW else "interface" if is_on_interface else "scope"
    yield kind, violation.interface
    yield "at", when(result, violation.cycle, violation.time)
    if violation.stalled_since:
        yield "stalled", f"since {when(result, *violation.stalled_since)}"
    elif violation.start_cycle != violation.cycle:
        yield "began", f"at {when(result, violation.start_cycle, violation.start_time)}"
    yield "at fault", culprit(violation)
    for place, reading in enumerate(telling_readings(violation)[: layout.most]):
        yield "" if place else "values", describe(reading)
    yield from violation.facts
    if violation.coincidence:
        yield "cause", cause(violation.coincidence, check.failures)
    if check.place and not is_on_interface:
        yield "rule", str(check.place)
    yield from caveat_facts(check).items()


def source_lines(violation: Violation, result: TraceResult, layout: Layout) -> Iterator[Text]:
    """The source of a user's rule, with the terms that failed underlined."""
    statement = result.check_of(violation).place
    if statement is None or result.has_interface(violation.interface):
        return
    lines = {key: (text, set[int]()) for key, text, _ in list(_lines_of(statement))[:_MOST_LINES]}
    for term in violation.terms:
        for key, text, columns in _lines_of(term):
            lines.setdefault(key, (text, set()))[1].update(columns)
    indent = min(len(text) - len(text.lstrip()) for text, _ in lines.values() if text.strip())
    digits, shown_file = len(str(max(line for _, line in lines))), statement.file
    yield Text()
    for file, number in sorted(lines, key=lambda key: (key[0] != statement.file, key)):
        text, marked = lines[file, number]
        if file != shown_file:
            yield Text(f"  in {printable(file)}", "dim")
            shown_file = file
        cells = [(printable(letter), place in marked) for place, letter in enumerate(text)][indent:]
        for count, piece in enumerate(_pieces(cells, layout.width - digits - 5)):
            yield from _underlined(f"  {'' if count else number:>{digits}} | ", piece)


def _lines_of(place: Place) -> Iterator[tuple[tuple[str, int], str, range]]:
    """Each whole line that a place touches, and its columns there."""
    start, stop = len(place.before), len(place.before) + len(place.text)
    for number, line in enumerate((place.before + place.text + place.after).split("\n"), place.line):
        text = line.expandtabs(1).rstrip()
        yield (place.file, number), text, range(max(start, len(text) - len(text.lstrip())), stop)
        start, stop = start - len(line) - 1, stop - len(line) - 1


def _pieces(cells: list[tuple[str, bool]], width: int) -> Iterator[list[tuple[str, bool]]]:
    """Break a long line at spaces, outside what is underlined where that can be done."""
    while len(cells) > width:
        spaces = [place for place in range(1, width + 1) if cells[place][0] == " "]
        cut = max(spaces, key=lambda place: (not cells[place][1], place), default=width)
        yield cells[:cut]
        cells = cells[cut + bool(spaces) :]
    yield cells


def _underlined(margin: str, cells: Sequence[tuple[str, bool]]) -> Iterator[Text]:
    letters = ((text, "bold red" if is_marked else "") for text, is_marked in cells)
    yield Text.assemble((margin, "dim"), *letters)
    if carets := "".join(("^" if is_marked else " ") * len(text) for text, is_marked in cells).rstrip():
        yield Text.assemble(("| ".rjust(len(margin)), "dim"), (carets, "bold red"))
