"""An FST or GHW file as a source of blocks.

On some damaged files pywellen aborts its process, so `decoding` runs in another.
"""

from __future__ import annotations

import atexit
import os
import tempfile
from collections.abc import Collection, Iterator, Sequence
from functools import cache
from importlib.util import find_spec
from itertools import count
from pathlib import Path
from typing import Any
from weakref import WeakValueDictionary

import numpy as np

from traceguard.errors import TraceguardError
from traceguard.isolation import Isolated, IsolatedError
from traceguard.kernels import expect_work
from traceguard.waves import source
from traceguard.waves.changes import Block, Changes, Times
from traceguard.waves.formats.streams import InputStream, changed_error, file_stamp
from traceguard.waves.formats.wellen.fst_names import NamesError, plain_names, read_names
from traceguard.waves.hierarchy.columnar import hierarchy_of
from traceguard.waves.hierarchy.declarations import Declarations, Form
from traceguard.waves.hierarchy.signals import Hierarchy, Signal
from traceguard.waves.logic import Logic
from traceguard.waves.source import Progress, Source, Timescale

_ONE_BIT_INTEGER, _INTEGER = Form(1, "bits", True), Form(32, "bits", True)

_numbers = count()
_in_use: WeakValueDictionary[int, WellenSource] = WeakValueDictionary()


class WellenSource(Source):
    def __init__(self, stream: InputStream) -> None:
        self.name = stream.name
        if not find_spec("pywellen"):
            raise TraceguardError(
                f"{self.name} is an FST or GHW file, which needs pywellen. Install that (on Windows it "
                "takes a Rust compiler), or convert the file with GTKWave's fst2vcd, or dump a VCD."
            )
        self._path, self._stamp = stream.absolute_path, file_stamp(stream.absolute_path)
        self._content = None if stream.is_plain_file else stream.read_all()
        self._size, self._number = stream.size or stream.position, next(_numbers)
        stream.close()
        _in_use[self._number] = self
        self._open()
        names, writer, timescale, self._extent = self._decode("describe")
        self._table = self._read_names(names) if isinstance(names, bytes) else None
        self._ghw_wires = {} if isinstance(names, bytes) else {each.wire: each for each in reversed(names)}
        if not (self._table or self._ghw_wires):
            raise TraceguardError(f"{self.name} declares no signals. Does the testbench call $dumpvars?")
        self._truncated_wires = _widen_integers(self._table) if self._table and "GHDL" in writer else set()
        self.hierarchy = hierarchy_of(self._table) if self._table else Hierarchy(names)
        self.timescale = Timescale.parse(timescale)

    def ambiguity(self, signal: Signal) -> str | None:
        if self._truncated_wires.isdisjoint(signal.wires):
            return None
        return (
            f"{self.name} holds only the lowest bit of the integer {signal.path}, as GHDL's --fst writes it. "
            "Run GHDL with --wave=dump.ghw or --vcd=dump.vcd instead."
        )

    def blocks(self, signals: Collection[Signal], progress: Progress | None = None) -> Iterator[Block]:
        self.require_exact(signals)  # even to compare them, since most of their changes are lost
        self._open()
        wires = sorted({wire for signal in signals for wire in signal.wires})
        histories = {}
        for done, wire in enumerate(wires, 1):
            histories[wire] = self._history(wire)
            if progress:
                progress(self._size * done // len(wires), self._size)
        start, end, resumes = self._extent
        times = _union([np.array([start, *resumes, end], np.int64), *(t for t, _ in histories.values())])
        expect_work(sum(len(own) for own, _ in histories.values()))
        changes = {
            wire: Changes.settled(np.searchsorted(times, own).astype(np.int32), values)
            for wire, (own, values) in histories.items()
        }
        whole = Block(times, changes.__getitem__)
        for segment in whole.segments(np.searchsorted(times, resumes).tolist()):
            for first in range(0, len(segment.times), source.BLOCK_ROWS):
                yield segment.between(first, min(first + source.BLOCK_ROWS, len(segment.times)))

    def _read_names(self, section: bytes) -> Declarations:
        expect_work(len(section))
        try:
            return read_names(section)
        except NamesError as error:
            raise TraceguardError(
                f"Cannot read {self.name}: {error}. Write it again, or dump less."
            ) from None

    def _history(self, wire: int) -> tuple[Times, Logic]:
        if self._table is None:
            found = self._decode("history", self._ghw_wires[wire], 0)
        else:
            rows = self._table.first_rows(np.array([wire], np.int32))
            (declared,), row = self._table.at(rows), rows.item(0)
            found = self._decode("history", declared, row)
            if found is None:
                self._decode("rename", plain_names(self._table))
                found = self._decode("history", declared, row)
        times, values = found
        return times, values

    def _open(self) -> None:
        """Have the decoder open the file unless it has. After a fork or an interrupt, it is a new one."""
        if self._decode("is_open"):
            return
        in_use = list(_in_use.copy())
        if self._content is None:
            if file_stamp(self._path) != self._stamp:
                raise changed_error(self.name)
            self._decode("open_file", self._path, in_use)
            return
        # pywellen needs a file in which it can seek. Windows will not delete one that is open.
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            (copy := Path(folder, "trace")).write_bytes(self._content)
            self._decode("open_file", str(copy), in_use)

    def _decode(self, function: str, *arguments: object) -> Any:
        name = f"traceguard.waves.formats.wellen.decoding:{function}"
        try:
            return _decoder(os.getpid()).call(name, self._number, *arguments)
        except IsolatedError as error:
            reason = " ".join(str(error).split())[:80].rstrip(".")
            raise TraceguardError(
                f"Cannot read {self.name}: it is damaged or unfinished, or has a type that pywellen does not "
                f"know ({reason}). Run the simulation to its end, or dump a VCD."
            ) from None
        finally:  # the decoder holds the file open, so deleting it does no harm
            if self._content is None and file_stamp(self._path) not in (self._stamp, None):
                raise changed_error(self.name)


def _widen_integers(table: Declarations) -> set[int]:
    """Give their true width to the integers that GHDL 2 declares as one bit, and return their wires."""
    narrow = [number for number, form in enumerate(table.forms) if form == _ONE_BIT_INTEGER]
    table.forms = [_INTEGER if form == _ONE_BIT_INTEGER else form for form in table.forms]
    return set(table.wires[np.isin(table.form_of, narrow)].tolist()) if narrow else set()


@cache
def _decoder(_process_id: int) -> Isolated:
    """The process that runs pywellen. One serves all files, but a forked worker needs its own."""
    decoder = Isolated()
    atexit.register(decoder.close)
    return decoder


def _union(runs: Sequence[Times]) -> Times:
    merged = np.sort(np.concatenate(runs), kind="stable")  # this kind merges runs that are in order
    return merged.compress(np.append(True, merged[1:] != merged[:-1]))
