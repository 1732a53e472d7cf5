"""A VCD file, compressed file or pipe as a source of blocks."""

from __future__ import annotations

import io
import re
from collections.abc import Collection, Iterator
from functools import partial

from traceguard.errors import TraceguardError
from traceguard.kernels import expect_work
from traceguard.waves.changes import Block
from traceguard.waves.formats.prefetch import prefetched
from traceguard.waves.formats.streams import InputStream
from traceguard.waves.formats.vcd.body import Body, PieceScanner, Stretch
from traceguard.waves.formats.vcd.grouping import Grouper
from traceguard.waves.formats.vcd.header import read_header
from traceguard.waves.formats.vcd.scanner import code_tables
from traceguard.waves.hierarchy.columnar import hierarchy_of
from traceguard.waves.hierarchy.signals import Signal
from traceguard.waves.source import Progress, Source, Timescale

STRETCH_SIZE = 4 << 20

_PIN_ANALYSER = re.compile(r"sigrok|PulseView|DSView|Saleae|ChronoVu|pin analyser", re.IGNORECASE)
# IEEE 1800 21.7.1.5 has a simulator end the file with a comment when `$dumplimit` is reached.
_LIMIT_REACHED = re.compile(rb"(?i)\$comment\s[^$]*(?:dump|file|size)[^$]*limit[^$]*\$end\s*(?:#\d+\s*)*\Z")


class VcdSource(Source):
    def __init__(self, stream: InputStream) -> None:
        self.name = stream.name
        expect_work(stream.size or 0)
        self.header = read_header(stream.name, partial(_read_some, stream))
        self.hierarchy = hierarchy_of(self.header.declarations)
        self.timescale = Timescale.parse(self.header.notes.get("timescale", ""))
        self.is_pin_capture = bool(_PIN_ANALYSER.search(self.header.notes.get("version", "")))
        self.is_pipe = stream.size is None
        self._stream = stream
        self._has_been_read = False
        stream.unread(self.header.body.text)

    def blocks(self, signals: Collection[Signal], progress: Progress | None = None) -> Iterator[Block]:
        self._stream.require_unchanged()
        wires = sorted({wire for signal in signals for wire in signal.wires})
        expect_work((self._stream.size or 0) if self._has_been_read else 0)
        self._has_been_read = True
        declared = self.header.first_declarations(wires)
        body_size = (self._stream.size or 0) - self.header.body.offset if self._stream.is_plain_file else None
        tables = code_tables(self.header, wires, body_size)
        body = Body(self.name, PieceScanner(tables, declared), self.header.body.lines_before)
        grouper = Grouper(wires, [each.width for each in declared])
        stretches = self._file_stretches(body) if self._stream.is_plain_file else self._stream_stretches()
        is_live = self.is_urgent and self.is_pipe
        blocks = grouper.blocks(body.pieces(stretches, prefetch=not is_live), at_once=is_live)
        is_empty = True
        for block in prefetched(blocks) if (self._stream.size or 0) > STRETCH_SIZE else blocks:
            is_empty = False
            yield block
            if progress:
                progress(body.position, self._stream.size)
        if self._stream.is_plain_file:  # a compressed one has its own checksum
            self._stream.require_unchanged()
        self.truncation = self._stream.truncation or body.truncation
        if _LIMIT_REACHED.search(self._stream.ending):
            self.truncation = "the simulator stopped writing it at the size that $dumplimit set"
        if is_empty:
            raise TraceguardError(f"{self.name} has declarations but no values. Did the simulation run?")

    def _file_stretches(self, body: Body) -> Iterator[Stretch]:
        """Divide a plain file among threads. Longer stretches are quicker, but their events take memory."""
        start, size = self.header.body.offset, self._stream.size or 0
        while start < size:
            stop = min(start + STRETCH_SIZE * (2 if body.is_sparse else 1), size)
            yield Stretch(partial(self._stream.open_at, start), stop - start, stop)
            start = stop

    def _stream_stretches(self) -> Iterator[Stretch]:
        with self._stream.resumed_at(self.header.body.offset) as stream:
            while data := stream.read(STRETCH_SIZE, least=1 if self.is_urgent else None):
                expect_work(len(data))
                yield Stretch(partial(io.BytesIO, data), len(data), stream.position)


def _read_some(stream: InputStream, size: int) -> bytes:
    data = stream.read(size, least=1)
    expect_work(0 if stream.is_plain_file else len(data))
    return data
