"""Columns as pandas frames, and a frame of cycles as a trace."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from traceguard.errors import TraceguardError
from traceguard.waves.changes import Times
from traceguard.waves.hierarchy.paths import declared_width
from traceguard.waves.hierarchy.signals import Declaration, Hierarchy, Signal
from traceguard.waves.logic import Logic, Plane, numbers
from traceguard.waves.source import TableSource, Timescale
from traceguard.waves.values import planes_of_bits, python_value


def change_frame(signal: Signal, times: Times, values: Logic) -> pd.DataFrame:
    """A frame of a signal's changes. Where a bit is x or z, `value` is missing and `xz` spells the bits."""
    columns = {"value": _array(signal, values)}
    if not signal.is_text:
        rows = np.flatnonzero(values.is_unknown())
        codes = np.full(len(values), -1, np.int32)
        unknown = values[rows]
        planes = np.column_stack([unknown.value, unknown.unknown_plane])
        _, examples, codes[rows] = np.unique(planes, axis=0, return_index=True, return_inverse=True)
        spellings = pd.Index([unknown.text(row) for row in examples], dtype=str)
        columns["xz"] = pd.Categorical.from_codes(codes, spellings)
    return pd.DataFrame(columns, index=pd.Index(times, name="time"), copy=False)


def cycle_frame(
    times: Times,
    columns: Mapping[str, tuple[Signal, Logic]],
    segment_starts: list[int],
    timescale: str | None,
) -> pd.DataFrame:
    arrays = {name: _array(signal, values) for name, (signal, values) in columns.items()}
    frame = pd.DataFrame({"time": times} | arrays, index=pd.RangeIndex(len(times), name="cycle"), copy=False)
    frame.attrs = {
        "widths": {name: signal.width for name, (signal, _) in columns.items() if not signal.is_text},
        "segment_starts": segment_starts,
        "timescale": timescale,
    }
    return frame


def _array(signal: Signal, values: Logic) -> Any:
    unknown = values.is_unknown()
    if signal.is_text:
        cells = [None if unknown[row] else python_value(signal, values, row) for row in range(len(values))]
        return pd.array(cells)
    if signal.width <= 64:
        return pd.arrays.IntegerArray(np.array(numbers(values.value)), np.array(unknown))
    return pd.arrays.NumpyExtensionArray(np.where(unknown, np.array(pd.NA), numbers(values.value)))


def frame_source(frame: pd.DataFrame) -> TableSource:
    """Make a trace of a frame in which each row is a cycle, and each column but `time` a signal."""
    if frame.empty:
        raise TraceguardError("The frame is empty. It needs a row per cycle and a column per signal.")
    if frame.columns.has_duplicates:
        repeated = frame.columns[frame.columns.duplicated()][0]
        raise TraceguardError(f"The frame has two columns named {repeated!r}.")
    has_times = "time" in frame and pd.api.types.is_integer_dtype(frame["time"]) and not frame["time"].hasnans
    times = frame["time"].to_numpy(np.int64) if has_times else np.arange(len(frame), dtype=np.int64)
    series = [frame[name] for name in frame.columns if name != "time"]
    widths = [frame.attrs.get("widths", {}).get(column.name) or _width(column) for column in series]
    hierarchy = Hierarchy(Declaration((), str(series[n].name), widths[n], n) for n in range(len(series)))
    starts = _segment_starts(frame)
    source = TableSource("DataFrame", hierarchy, times, lambda n: _logic(series[n], widths[n]), starts)
    source.timescale = Timescale.parse(frame.attrs.get("timescale") or "") if has_times else None
    return source


def _segment_starts(frame: pd.DataFrame) -> list[int]:
    """Rows that do not follow the row before: after a gap in the trace, or after cycles left out."""
    if frame.index.name != "cycle" or not pd.api.types.is_integer_dtype(frame.index):
        return []
    cycles = frame.index.to_numpy()
    starts = np.isin(cycles, frame.attrs.get("segment_starts", []))
    starts[1:] |= np.diff(cycles) != 1
    return [int(row) for row in np.flatnonzero(starts)]


def _width(column: pd.Series[Any]) -> int:
    if width := declared_width(str(column.name)):
        return width
    known = column.dropna()
    if not pd.api.types.is_numeric_dtype(column):
        cells = known.unique()
        widths = (len(cell) if isinstance(cell, str) else _integer_width(cell) for cell in cells)
        return max(widths, default=1) or 1
    if known.empty or (known.min() >= 0 and known.max() <= 1):
        return 1
    return 8 * known.to_numpy().itemsize if pd.api.types.is_integer_dtype(column) else 64


def _integer_width(cell: object) -> int:
    return 1 if not isinstance(cell, int | np.integer) or cell in (0, 1) else max(64, int(cell).bit_length())


def _logic(column: pd.Series[Any], width: int) -> Logic:
    if pd.api.types.is_integer_dtype(column) or pd.api.types.is_bool_dtype(column):
        dtype = np.uint64 if pd.api.types.is_unsigned_integer_dtype(column) else np.int64
        value: Plane = column.to_numpy(dtype, na_value=0)
        return Logic.from_numbers(width, value, np.where(column.isna(), -1, 0) if column.hasnans else None)
    codes, cells = pd.factorize(column)
    planes = np.array([*(_planes(column.name, cell) for cell in cells), (0, -1)], object)  # code -1: missing
    return Logic.from_numbers(width, planes[:, 0], planes[:, 1])[codes].compact()


def _planes(name: object, cell: object) -> tuple[int, int]:
    if isinstance(cell, str) and re.fullmatch(r"[01xzuwhl-]+", bits := cell.lower()):
        return planes_of_bits(bits)
    if isinstance(cell, int | np.integer | np.bool_):
        return int(cell), 0
    if isinstance(cell, float | np.floating) and float(cell).is_integer() and abs(float(cell)) <= 2**53:
        return int(cell), 0
    raise TraceguardError(
        f"The frame's column {name!r} holds {cell!r}, which is neither an exact whole number nor bits such "
        'as "01xz". Use an integer type, such as UInt64, with missing values for x.'
    )
