"""The CSV layouts of on-chip analysers, which store one sample per cycle."""

from __future__ import annotations

import re
from collections.abc import Sequence

import numpy as np

from traceguard.errors import TraceguardError
from traceguard.waves.formats.csv.cells import Column
from traceguard.waves.formats.csv.sheet import Row, Sheet
from traceguard.waves.formats.csv.source import ColumnFormat, OnChipCsv
from traceguard.waves.formats.csv.times import numbers, refuse_disorder
from traceguard.waves.hierarchy.signals import MAX_WIDTH
from traceguard.waves.logic import Mask
from traceguard.waves.windows import Windows, rises

_ILA_COLUMNS = ("sample in buffer", "sample in window", "trigger", "gap")


def read_ila(sheet: Sheet, headings: Row, line: int) -> OnChipCsv:
    """Read the export of Vivado's ILA or of ChipScoPy."""
    radixes, line = sheet.radix_row(headings, line)
    columns = sheet.columns(headings, line)
    own: dict[str, Column] = {}
    for place, column in enumerate(columns):
        name = column.heading.lower()
        # ChipScoPy's GAP is the fourth column. Elsewhere, or in lower case beside TRIGGER, it is a probe.
        is_probe = name == "gap" and (len(own) < 3 or place != 3 or _differ_in_case(columns[2:4]))
        if name in _ILA_COLUMNS and not is_probe:
            own.setdefault(name, column)
    if "gap" in own and radixes and not radixes[-1]:  # ChipScoPy gives GAP no radix
        radixes.insert(columns.index(own["gap"]), "")
    stated = dict(zip(columns, radixes, strict=False))
    probes = [column for column in columns if column not in own.values()]
    counter = own.get("sample in buffer")
    times = counter.integers() if counter else np.arange(len(columns[0]))
    refuse_disorder(counter or columns[0], times)
    in_window = own["sample in window"].integers() if "sample in window" in own else times
    trigger, gap = (own[name].bits(2, 1).is_true() if name in own else None for name in ("trigger", "gap"))
    channels = [ColumnFormat.of(column, stated.get(column, "")) for column in probes]
    gaps = _blank_rows([c.column for c in channels if c.kind == "bits"] or columns) if gap is None else gap
    windows = Windows(in_window, trigger, gaps, skips=np.diff(times) != 1)
    return OnChipCsv(sheet, channels, windows, times)


def read_signaltap(sheet: Sheet, headings: Row, line: int, above: Sequence[Row]) -> OnChipCsv:
    """Read the export of SignalTap, or of Gowin's GAO, which has the same layout without the closing row."""
    columns = sheet.columns(headings, line)
    time = next(column for column in columns if column.heading.lower().startswith("time unit"))
    columns.remove(time)
    by_name = {column.heading.lower(): column for column in columns}
    groups = {}
    for name, *rest in ([cell for cell in row if cell] for row in above):
        if name.endswith("="):
            groups[name.removesuffix("=").strip().lower()] = rest
    channels = [_grouped(column, groups.get(column.heading.lower(), []), by_name) for column in columns]
    bits = [channel.column for channel in channels if not channel.members and channel.kind == "bits"]
    if not bits:
        raise TraceguardError(f"{sheet.name} has times but no signals.")
    gaps = _blank_rows(bits)
    if _is_signaltap(sheet, headings, int(np.count_nonzero(~gaps))) and _ends_in_a_repeat(bits):
        gaps[-1] = True
    ticks = numbers(time)
    refuse_disorder(time, ticks)
    periods = np.diff(ticks)
    skips = periods > 1.5 * np.median(periods) if len(periods) else None
    return OnChipCsv(sheet, channels, Windows(np.arange(len(gaps)) - int(gaps[0]), None, gaps, skips))


def read_litescope(sheet: Sheet, headings: Row, line: int) -> OnChipCsv:
    """Read LiteScope's export: a row of widths, then two rows of binary values for each sample."""
    line, widths = sheet.row_after(line)
    width_of = {heading: width for heading, width in zip(headings, widths, strict=False) if heading}
    columns = sheet.columns(headings, line)
    channels = {}
    for column in columns:
        width = width_of.get(column.heading, "")
        if not re.fullmatch(r"[1-9]\d{0,6}", width) or int(width) > MAX_WIDTH:
            raise TraceguardError(f"{sheet.name}:{line}: LiteScope gives the width of {column.heading} here.")
        channels[column.heading.lower().replace(" ", "_")] = ColumnFormat(column, int(width), 2)
    rows = np.flatnonzero(channels.pop("scope_clk").column.bits(2, 1).is_true())
    trigger = channels["scope_trig"].column.bits(2, 1).is_true()[rows] if "scope_trig" in channels else None
    windows = Windows(np.arange(len(rows)), None if trigger is None else rises(trigger))
    windows.rows = rows
    return OnChipCsv(sheet, list(channels.values()), windows)


def _differ_in_case(columns: Sequence[Column]) -> bool:
    return len({column.heading.isupper() for column in columns}) > 1


def _grouped(column: Column, group: Row, by_name: dict[str, Column]) -> ColumnFormat:
    """The format of a column that may be a group, whose line lists its bits and, in SignalTap, its radix."""
    if not group:
        return ColumnFormat.of(column)
    is_bit = group[-1].lower() in by_name or "[" in group[-1]
    bits, stated = (group, "hex") if is_bit else (group[:-1], group[-1])
    if bits and all(bit.lower() in by_name for bit in bits):
        return ColumnFormat(column, len(bits), 2, members=[by_name[bit.lower()] for bit in bits])
    return ColumnFormat.of(column, stated, len(bits) or 1)


def _blank_rows(columns: Sequence[Column]) -> Mask:
    """Rows of nothing but X. Hardware stores no X, so they mark the start or a gap."""
    blank = np.ones(len(columns[0]), bool)
    for column in columns:
        blank &= column.starts_with(b"x")
        if not blank.any():
            break
    return blank


def _is_signaltap(sheet: Sheet, headings: Row, rows: int) -> bool:
    """Tell SignalTap from GAO by its names or row endings, or else by one row more than a power of two."""
    names = " ".join(headings)
    if re.search(r"\d\.\.\d|\|", names):
        return True
    if re.search(r"\d:\d+\]|/", names):
        return False
    return sheet.data.rstrip(b"\r\n").endswith(b", ") or (rows - 1).bit_count() == 1


def _ends_in_a_repeat(columns: Sequence[Column]) -> bool:
    endings = (column.text.rsplit(b"\n", 3)[-3:-1] for column in columns)
    return all(len(cells) == 2 and cells[0] == cells[1] for cells in endings)
