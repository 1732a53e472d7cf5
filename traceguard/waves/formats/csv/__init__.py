"""The CSV exports of logic analysers, told apart by their headings."""

from __future__ import annotations

import re

from traceguard.errors import TraceguardError
from traceguard.waves.formats.csv import on_chip, pins
from traceguard.waves.formats.csv.sheet import Row, Sheet
from traceguard.waves.formats.streams import InputStream
from traceguard.waves.source import Source

_NUMBER = re.compile(r"[-+]?[\d.,]+(e[-+]?\d+)?|0x[\da-f]+|x+", re.IGNORECASE)


def open_csv(stream: InputStream) -> Source:
    sheet = Sheet(stream)
    stream.close()
    above: list[tuple[int, Row]] = []
    for line, row in sheet.top():
        names = [cell.lower() for cell in row if cell]
        if "sample in window" in names or "sample in buffer" in names:
            return on_chip.read_ila(sheet, row, line)
        if any(name.startswith("time unit") for name in names) and len(names) >= sheet.usual_width - 1:
            return on_chip.read_signaltap(sheet, row, line, [cells for _, cells in above])
        if "scope_clk" in names or "scope clk" in names:
            return on_chip.read_litescope(sheet, row, line)
        if len(names) >= sheet.usual_width and pins.is_saleae(row):
            return pins.read_timed(sheet, row, line)
        above.append((line, row))
    if source := pins.read_sigrok(sheet, above):
        return source
    for line, row in above:
        names = [cell for cell in row if cell]
        is_wide_enough = len(names) + (not row[0]) >= sheet.usual_width  # pandas leaves its index unnamed
        numbers = sum(bool(_NUMBER.fullmatch(name)) and name.lower() != "x" for name in names)
        if is_wide_enough and not numbers:
            return pins.read_timed(sheet, [row[0].lstrip("# "), *row[1:]], line)
        if is_wide_enough and 2 * numbers > len(names):
            break
    raise TraceguardError(f"{sheet.name} has no heading. Add a first row that names every column.")
