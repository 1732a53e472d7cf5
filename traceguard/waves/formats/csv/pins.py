"""The CSV layouts of pin analysers, and any other table with a heading."""

from __future__ import annotations

import copy
import re
from collections.abc import Sequence

import numpy as np

from traceguard.errors import TraceguardError
from traceguard.waves.changes import Times
from traceguard.waves.formats.csv import times
from traceguard.waves.formats.csv.cells import Column
from traceguard.waves.formats.csv.sheet import Row, Sheet
from traceguard.waves.formats.csv.source import ColumnFormat, CsvSource
from traceguard.waves.source import Source, Timescale

_TIME = re.compile(r"(?:time(?:stamp)?|t(?=[ _]*[\[(_]))[ _]*[\[(]?([muµμnpf]?s)?[\])]?", re.IGNORECASE)
_COUNTER = re.compile(r"(cycle|sample)s?([ _]?(number|no\.?|#))?", re.IGNORECASE)
_CLOCK = re.compile(r"(clk|clock)(?!_?(en|ce|cnt|count|sel))|\b[st]?ck\b", re.IGNORECASE)
_PIN = re.compile(r"(d|ch|channel|pin)[ _]?\d+", re.IGNORECASE)
_SIGROK_CHANNELS = re.compile(r"Channels \(\d+/\d+\):(.*)", re.IGNORECASE)
_SIGROK_RATE = re.compile(r"Samplerate: *(\d{1,12}(?:[.,]\d+)?) *([kmg]?)Hz", re.IGNORECASE)
_SIGROK_TIME = re.compile(r"time( \(sample_rate\))?|samples|\w+seconds", re.IGNORECASE)


class PinCsv(CsvSource):
    """A capture whose rows are moments in time, and whose clock is a channel like any other."""

    one_step_per_cycle = False
    is_pin_capture = True


class CycleCsv(CsvSource):
    """A table whose rows are cycles, unless the user names a column as the clock."""

    def for_clock(self, name: str | None) -> Source:
        found = self.hierarchy.matching(name.split()[-1]) if name and name.strip() else []
        if not found or not _toggles(self._channels[found[0].wires[0]]):
            return self
        pins = copy.copy(self)
        pins.one_step_per_cycle, pins.is_pin_capture, pins.note = False, True, None
        return pins


def is_saleae(headings: Row) -> bool:
    return any(heading.lower().replace(" ", "") == "time[s]" for heading in headings)


def read_timed(sheet: Sheet, headings: Row, line: int) -> Source:
    """Read the export of Saleae Logic, a bench analyser's listing, or a user's own table."""
    radixes, line = sheet.radix_row(headings, line)
    columns = sheet.columns(headings, line)
    stated = dict(zip(columns, radixes, strict=False))
    time, counter = _take(columns, _TIME), _take(columns, _COUNTER)
    is_cycles = bool(counter and counter.heading.lower().startswith("cycle"))
    segment = _take(columns, re.compile("segment", re.IGNORECASE)) if is_cycles else None
    channels = [ColumnFormat.of(column, stated.get(column, ""), None) for column in columns]
    if not channels:
        raise TraceguardError(f"{sheet.name} has times but no signals.")
    ticks, timescale = _ticks(time or counter, len(columns[0]), is_cycles)
    has_pins = any(_CLOCK.search(c.column.heading) and _toggles(c) for c in channels)
    has_pins |= any(_PIN.fullmatch(column.heading) for column in columns)
    source: CsvSource
    if not is_cycles and (has_pins or timescale or (time and len(np.unique(np.diff(ticks))) > 1)):
        source = PinCsv(sheet, channels, ticks)
    else:
        source = CycleCsv(sheet, channels, ticks, segment_starts=_breaks(counter, segment))
        if not is_cycles:
            source.note = "No column is named like a clock, so each row was taken as a cycle; see --clock."
    source.timescale = timescale
    return source


def read_sigrok(sheet: Sheet, top: Sequence[tuple[int, Row]]) -> Source | None:
    """Read a sigrok export, whose comments give the names and sample rate. Returns None for other files."""
    comments = "\n".join(",".join(filter(None, row)) for _, row in top[:20])
    named = _SIGROK_CHANNELS.search(comments)
    table = [(line, row) for line, row in top if sum(map(bool, row)) >= sheet.usual_width and _is_data(row)]
    if not table or not (named or "logic" in table[0][1]):
        return None
    line, opening = table[0]
    first, last = (list(filter(None, row)) for row in (opening, table[-1][1]))
    has_heading = not first[0].isdigit()
    has_time = bool(_SIGROK_TIME.fullmatch(first[0])) if has_heading else last[0] not in ("0", "1")
    names = named[1].split(",") if named else [f"D{number}" for number in range(len(first) - has_time)]
    headings = ["time"] * has_time + [name.strip() for name in names]
    headings += ["trigger"] * (len(first) > len(headings))
    columns = sheet.columns([""] * opening.index(first[0]) + headings, line if has_heading else line - 1)
    ticks, timescale = _sigrok_ticks(columns[0], has_time, comments)
    source = PinCsv(sheet, [ColumnFormat.of(column, "", None) for column in columns[has_time:]], ticks)
    source.timescale = timescale
    return source


def _sigrok_ticks(first: Column, is_time: bool, comments: str) -> tuple[Times, Timescale | None]:
    ticks, timescale = _ticks(first if is_time else None, len(first))
    rate = _SIGROK_RATE.search(comments)
    if not rate:
        return ticks, timescale
    hertz = max(1.0, float(rate[1].replace(",", ".")) * 1000 ** " kmg".index(rate[2].lower() or " "))
    # A time column counts in the largest unit that is no longer than a sample.
    per_second = next(1000**power for power in range(9) if 1000**power >= hertz) if is_time else hertz
    return times.ticks(first, ticks * (1e9 / per_second))


def _is_data(row: Row) -> bool:
    """Whether a row is data or a heading, and not a comment, whose `;` may have been read as a separator."""
    return ":" not in "".join(row) and not row[0].startswith(";")


def _take(columns: list[Column], heading: re.Pattern[str]) -> Column | None:
    """Remove the column with such a heading, unless it is a one-bit signal that happens to have it."""
    for column in columns:
        is_a_bit = len(column) > 2 and heading is _COUNTER and not column.text.translate(None, b"01\n")
        if heading.fullmatch(column.heading) and not is_a_bit:
            columns.remove(column)
            return column
    return None


def _ticks(column: Column | None, rows: int, as_written: bool = False) -> tuple[Times, Timescale | None]:
    """The times of the rows. `as_written` keeps whole numbers in their unit, as an export's dump had them."""
    if column is None:
        return np.arange(rows), None
    heading = _TIME.fullmatch(column.heading)
    unit = heading[1].lower() if heading and heading[1] else ""
    as_written = as_written and column.plain.replace(b"\n", b"").isdigit()
    elapsed = None if as_written else times.nanoseconds(column, times.NANOSECONDS.get(unit))
    if elapsed is not None:
        return times.ticks(column, elapsed)
    ticks = column.integers()
    times.refuse_disorder(column, ticks)
    return ticks - min(ticks[0], 0), Timescale.parse(f"1{unit}")


def _breaks(counter: Column | None, segment: Column | None) -> list[int]:
    """Rows that do not follow the row before."""
    if counter is None:
        return []
    breaks = np.diff(counter.integers()) != 1
    if segment:
        breaks |= np.diff(segment.integers()) != 0
    return [int(row) + 1 for row in np.flatnonzero(breaks)]


def _toggles(channel: ColumnFormat) -> bool:
    return channel.width == 1 and b"0" in channel.column.plain and b"1" in channel.column.plain
