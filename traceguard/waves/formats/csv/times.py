"""A column of times."""

from __future__ import annotations

import re

import numpy as np

from traceguard.waves.changes import Times
from traceguard.waves.formats.csv.cells import Column
from traceguard.waves.logic import Plane
from traceguard.waves.source import Timescale

NANOSECONDS = {"s": 1e9, "ms": 1e6, "us": 1e3, "µs": 1e3, "μs": 1e3, "ns": 1.0, "ps": 1e-3, "fs": 1e-6}

_UNIT = re.compile(r"(?<=[\d.])([muµμnpf]?s)$", re.MULTILINE)
_DATE = re.compile(rb"\d{4}-\d\d-\d\dt")
_LATEST = 2.0**62


def numbers(column: Column) -> Plane:
    """Read the cells as floats, with a point or a comma for the decimal mark."""
    cells = column.text.replace(b",", b".").split()
    try:
        values = np.array(cells if len(cells) == len(column) else column.cells, float)
    except ValueError:
        values = np.array([_number(cell) for cell in column.cells])
    if not (is_time := np.abs(values) < _LATEST).all():
        row = int(is_time.argmin())
        raise column.error(row, "where a time should be. Remove the row if it is no sample.")
    return values


def _number(cell: bytes) -> float:
    try:
        return float(cell.replace(b",", b"."))
    except ValueError:
        return np.nan


def nanoseconds(column: Column, unit: float | None) -> Plane | None:
    """Read times as nanoseconds, given the heading's unit. Returns None for whole numbers with no unit."""
    if _DATE.match(column.plain):  # Logic 2 can write the time of day
        cells = re.sub(rb"(?:z|[-+]\d\d:\d\d)\n", b"\n", column.plain).upper().split()
        try:
            moments = np.array(cells).astype("datetime64[ns]")
        except ValueError as error:
            raise column.error(0, f"but not every time below it is a date ({error}).") from None
        return np.array(moments - moments[0], float)
    if column.plain.endswith(b"s\n"):
        text = column.plain.decode(errors="replace")
        units = [NANOSECONDS[own] for own in _UNIT.findall(text)]
        if len(units) == len(column):
            scaled: Plane = numbers(column.with_text(_UNIT.sub("", text).encode())) * units
            return scaled
    values = numbers(column)
    if unit is None and (values == np.rint(values)).all():
        return None
    return values * (unit or NANOSECONDS["s"])


def ticks(column: Column, elapsed: Plane) -> tuple[Times, Timescale]:
    """Convert nanoseconds to ticks from the first row. A tick is 1 ns, or 1 ps if rows lie closer."""
    refuse_disorder(column, elapsed)
    elapsed = elapsed - elapsed[0]
    is_fine = bool((np.diff(np.rint(elapsed)) == 0).any())
    counts = np.rint(elapsed * 1000 if is_fine else elapsed)
    refuse_disorder(column, counts)
    if counts[-1] >= _LATEST:
        raise column.error(len(counts) - 1, "which is past the limit of 2^62 ticks.")
    return counts.astype(np.int64), Timescale(1, "ps" if is_fine else "ns")


def refuse_disorder(column: Column, times: Plane) -> None:
    if (wrong := np.diff(times) <= 0).any():
        row = int(wrong.argmax()) + 1
        cause = "rounded this column" if times[row] == times[row - 1] else "sorted the rows"
        raise column.error(
            row, f"no later than the row above. If a spreadsheet has {cause}, check the original file."
        )
