"""Draw the cycles around a failure in a terminal."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from rich.text import Text

from traceguard.checks.recorder import Row, Waveform
from traceguard.report.wording import differing_bits, select_text
from traceguard.text import printable
from traceguard.waves.values import hexadecimal

MOST_ROWS = 12
_LONGEST_LABEL = 26
_MARKED = "bold red"


class Pen(NamedTuple):
    high: str
    low: str
    rise: str
    fall: str
    change: str
    hold: str
    fold: str
    pointer: str


# A high level is filled in: drawn as a line, it would run into the low level of the row above.
UNICODE_PEN = Pen("▅", "▁", "▅", "▁", "╳", "═", "┊", "▲")
ASCII_PEN = Pen("-", "_", "/", "\\", "|", "=", ":", "^")


def draw(waveform: Waveform, failing: int, culprits: Collection[str], width: int, pen: Pen) -> Iterator[Text]:
    """Draw a waveform, with a column for each edge's samples. Cycles that do not fit go to further bands."""
    cycles = waveform.cycles
    marked = cycles.index(failing)
    rows, hidden = worth_showing(waveform.rows, culprits, MOST_ROWS)
    folds = [place > 0 and cycle != cycles[place - 1] + 1 for place, cycle in enumerate(cycles)]
    cell, rows = _fit(rows, cycles, marked, width - sum(folds))
    margin = max(len("cycle"), *(len(row.label) for row in rows)) + 1
    per_band = max(1, (width - margin - sum(folds)) // cell)
    numbers = [f" {cycle}".ljust(cell) for cycle in cycles]

    def line(label: str, cells: Sequence[str], band: range, style: str, marked_style: str) -> Text:
        text = Text(label.ljust(margin), style)
        for place in band:
            text.append(pen.fold * folds[place], "dim")
            text.append(cells[place], marked_style if place == marked else "")
        text.rstrip()
        return text

    for start in range(0, len(cycles), per_band):
        band = range(start, min(start + per_band, len(cycles)))
        if start:
            yield Text()
        yield line("cycle", numbers, band, "dim", _MARKED)
        for row in rows:
            style = _MARKED if is_culprit(row, culprits) else "bold"
            yield line(row.label, _cells(row, cell, band, folds, pen), band, "", style)
        if marked in band:
            indent = margin + cell * (marked - start) + sum(folds[start : marked + 1]) + 1
            yield Text(" " * indent + pen.pointer, _MARKED)
    if hidden:
        yield Text(f"({hidden} more signals not shown)", "dim")


def is_culprit(row: Row, culprits: Collection[str]) -> bool:
    return row.label.partition("[")[0] in {culprit.partition("[")[0] for culprit in culprits}


def worth_showing(rows: Sequence[Row], culprits: Collection[str], most: int) -> tuple[list[Row], int]:
    """The `most` rows that tell the most, in their order, and how many others there are."""
    rows = list({(row.label, *row.cells): row for row in rows}.values())  # aliases look alike
    rows = [row for row in rows if row.label != "in reset" or "1" in row.cells]
    by_interest = sorted(
        range(len(rows)),
        key=lambda n: (n > 2 and rows[n].label not in culprits, len(set(rows[n].cells)) == 1, n),
    )
    return [rows[n] for n in sorted(by_interest[:most])], max(0, len(rows) - most)


def _fit(rows: Sequence[Row], cycles: Sequence[int], marked: int, width: int) -> tuple[int, list[Row]]:
    """The widest cells that fit. Of a vector that is wider, the digits that changed are shown."""
    narrowest = len(str(cycles[-1])) + 1
    for digits in (16, 8, 4):
        shown = [_printable(in_digits(row, digits, marked)) for row in rows]
        cell = max(narrowest, 4, *(len(text) + 1 for row in shown for text in row.cells))
        if max((len(row.label) for row in shown), default=0) + 1 + cell * len(cycles) <= width:
            break
    return cell, shown


def in_digits(row: Row, digits: int, marked: int) -> Row:
    """Turn a vector's row into text: at most so many hex digits, around the change at the marked column."""
    width = len(row.cells[0])
    if row.is_text or width <= 1:
        return row
    part = differing_bits(row.cells[max(marked - 1, 0)], row.cells[marked], digits)
    return Row(row.label + select_text(part, width), [hexadecimal(cell[part]) for cell in row.cells], True)


def _printable(row: Row) -> Row:
    label = printable(row.label)
    if len(label) > _LONGEST_LABEL:
        label = "..." + label[3 - _LONGEST_LABEL :]
    return Row(label, [printable(cell) for cell in row.cells], row.is_text)


def _cells(row: Row, cell: int, band: range, folds: Sequence[bool], pen: Pen) -> list[str]:
    drawn = []
    for place, value in enumerate(row.cells):
        before = row.cells[place - 1] if place and not folds[place] else value
        if row.is_text:
            is_new = value != before or place == band.start or folds[place]
            opening = pen.change if value != before else pen.hold
            drawn.append((opening + value if is_new else "").ljust(cell, pen.hold))
        else:
            level = {"1": pen.high, "0": pen.low}.get(value, value)
            drawn.append({"01": pen.rise, "10": pen.fall}.get(before + value, level) + level * (cell - 1))
    return drawn
