"""Turn what pywellen reads into declarations and arrays. An open file is known by its number."""

from __future__ import annotations

import tempfile
from collections.abc import Collection, Sequence
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pywellen

from traceguard.waves.changes import Times
from traceguard.waves.formats.wellen.ghw import GhwVariables
from traceguard.waves.formats.wellen.sections import Extent, copy_fst, ghw_idle_time, read_fst
from traceguard.waves.hierarchy.signals import TEXT_KINDS, Declaration
from traceguard.waves.logic import Logic
from traceguard.waves.values import packed_texts, planes_of_bits

CHANGES_AT_ONCE = 1 << 12  # each is a Python tuple for a moment

_files: dict[int, _File] = {}


def is_open(number: int) -> bool:
    return number in _files


def open_file(number: int, path: str, in_use: Collection[int]) -> None:
    """Open a file under this number, after closing those that are no longer in use."""
    for unused in _files.keys() - in_use:
        _files.pop(unused).original.close()
    _files[number] = _File(path)


def describe(number: int) -> tuple[bytes | list[Declaration], str, str, Extent]:
    """An FST's section of names or a GHW's variables, the writer, the timescale and the extent."""
    file = _files[number]
    return file.names, file.writer, file.timescale, file.extent


def history(number: int, declared: Declaration, row: int) -> tuple[Times, Logic] | None:
    """The times of a wire's changes, and its values: x, and then one for each time.

    None if pywellen does not offer the wire as the file has it. After `rename`, it offers all.
    """
    found = _files[number].variables.find(declared, row)
    if found is None:
        return None
    variable, low = found
    if declared.kind != "bits" or variable.bitwidth <= declared.width:
        return _history(variable.signal, declared)
    times, values = _history(variable.signal, declared._replace(width=variable.bitwidth))
    return times, values.bits(low, declared.width)


def rename(number: int, names: bytes) -> None:
    """From now on, read a copy of an FST that has this section of names.

    pywellen joins neighbouring parts of a vector, with wrong values in places, and drops those of events.
    It goes by names and types to do so, and has no option against it.
    """
    file = _files[number]
    with tempfile.TemporaryDirectory() as folder:
        copy_fst(file.original, copy := Path(folder, "trace"), names)
        file.variables = FstVariables(pywellen.Waveform(str(copy)))


class FstVariables:
    """Finds pywellen's variable for a wire of an FST. pywellen numbers wires as the file does."""

    def __init__(self, waveform: Any) -> None:
        self._all = waveform.all_vars()

    def find(self, declared: Declaration, row: int) -> tuple[Any, int] | None:
        """The variable of a wire and its lowest bit, or None for an event or a part that pywellen joined."""
        variable = self._with_id(f"SignalId({declared.wire})", (row, declared.wire))
        return None if variable is None or (variable.bitwidth == 0 and declared.width) else (variable, 0)

    def _with_id(self, wanted: str, likely_rows: tuple[int, ...]) -> Any:
        for row in likely_rows:
            if row < len(self._all) and str(self._all[row].signal_id) == wanted:
                return self._all[row]
        return self._by_id.get(wanted)

    @cached_property
    def _by_id(self) -> dict[str, Any]:
        return {str(variable.signal_id): variable for variable in self._all}


class _File:
    def __init__(self, path: str) -> None:
        self.original = open(path, "rb")  # noqa: SIM115 - `rename` may need it after it is deleted
        fst = None if self.original.read(4) == b"GHDL" else read_fst(self.original)
        waveform = pywellen.Waveform(path)
        self.writer, self.timescale = str(waveform.version), str(waveform.timescale)
        self.variables: FstVariables | GhwVariables
        self.names: bytes | list[Declaration]
        if fst:
            self.variables, (self.names, self.extent) = FstVariables(waveform), fst
        else:
            self.variables = ghw = GhwVariables(waveform, self.original)
            histories = (variable.signal for variable in ghw.firsts)
            last = max((changes[len(changes) - 1][0] for changes in histories if len(changes)), default=0)
            self.names, self.extent = ghw.declarations, Extent(0, last + ghw_idle_time(path), [])


def _history(changes: Any, declared: Declaration) -> tuple[Times, Logic]:
    times, values = [np.empty(0, np.int64)], [Logic.constant(declared.width, 0, -1)]
    for first in range(0, len(changes) if declared.width else 0, CHANGES_AT_ONCE):
        fields = list(chain.from_iterable(changes[first : min(first + CHANGES_AT_ONCE, len(changes))]))
        times.append(np.fromiter(fields[::2], np.int64, len(fields) // 2))
        values.append(_values(fields[1::2], declared))
    every_time, every_value = np.concatenate(times), Logic.stack(values)
    is_last = np.append(every_time[1:] != every_time[:-1], True)[: len(every_time)]  # of its delta cycles
    if is_last.all():
        return every_time, every_value
    return every_time[is_last], every_value[np.append(True, is_last)]


def _values(cells: Sequence[Any], declared: Declaration) -> Logic:
    """Make a column of pywellen's values: numbers where every bit is 0 or 1, and otherwise strings."""
    if declared.kind in TEXT_KINDS:
        return packed_texts([str(cell).encode() for cell in cells])
    if str not in set(map(type, cells)):
        dtype = np.uint64 if declared.width <= 64 else object
        return Logic.from_numbers(declared.width, np.array(cells, dtype))
    pairs = [planes_of_bits(cell) if isinstance(cell, str) else (cell, 0) for cell in cells]
    value, unknown = np.array(pairs, object).T
    return Logic.from_numbers(declared.width, value, unknown)
