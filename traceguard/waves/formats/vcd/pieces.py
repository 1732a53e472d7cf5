"""Scan one stretch of a VCD body, a cache-sized read at a time."""

from __future__ import annotations

import re
import threading
from collections.abc import Iterator, Sequence
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from traceguard.waves.formats.vcd import scanner
from traceguard.waves.formats.vcd.codes import CodeTables
from traceguard.waves.formats.vcd.scanner import MARGIN
from traceguard.waves.formats.vcd.tokens import MAX_COMMAND
from traceguard.waves.hierarchy.signals import Declaration
from traceguard.waves.logic import word_count

READ_SIZE = 2 << 20  # smaller reads stay in the cache, but each waits for the GIL while a block is checked

_PROBLEMS = {
    scanner.BAD_TOKEN: "{token} is not a value change, a timestamp or a keyword",
    scanner.BAD_TIME: "the timestamp {token} is not a whole number below 2^63",
    scanner.BACKWARDS: "time goes backwards, to {token}",
    scanner.BAD_CODE: "{token} does not end in an id code that the header declares",
    scanner.BAD_VALUE: "{token} is not a value of bits, as its variable was declared",
    scanner.WIDE_VALUE: "the value {token} is longer than its variable can hold",
    scanner.BAD_KEYWORD: "{token} comes after the declarations have ended",
}
_TOKEN = re.compile(rb"[^\x01-\x20]{0,40}")
_SEPARATOR = re.compile(rb"[\x01-\x20]")


class Readable(Protocol):
    def readinto(self, buffer: memoryview, /) -> int: ...


class SyntaxFault(NamedTuple):
    line: int  # newlines before it in its piece
    problem: str


class Piece:
    """The events of one stretch, and the text at both ends that only makes sense with its neighbours."""

    def __init__(self, slots: int) -> None:
        self.head = self.tail = b""
        self.events: NDArray[np.int64] = np.empty(0, np.int64)
        self.counts = np.zeros(slots, np.int64)
        self.lines = 0  # newlines between head and tail
        self.first_time = self.last_time = -1
        self.first_time_line = self.last_time_event = self.times = self.resumes = 0
        self.fault: SyntaxFault | None = None

    def follows(self, time: int) -> SyntaxFault | None:
        """The first fault of this piece, given the time at which it begins."""
        if 0 <= self.first_time < time:
            return SyntaxFault(
                self.first_time_line, _PROBLEMS[scanner.BACKWARDS].format(token=f"'#{self.first_time}'")
            )
        return self.fault


class _Scratch(threading.local):
    """One thread's buffers, kept from read to read."""

    def __init__(self) -> None:
        self.text = bytearray()
        self.words = np.empty(scanner.BATCH, np.int64)
        self.events = np.empty(0, np.int64)

    def reserve(self, size: int) -> None:
        if len(self.text) < size + 2 * MARGIN:
            self.text = bytearray(2 * size + 2 * MARGIN)
            self.bytes = np.frombuffer(self.text, np.uint8)
            self.marks, self.kept = np.empty((2, len(self.text)), np.int32)
            self.firsts, self.uses = np.empty((2, len(self.text)), np.uint8)


class PieceScanner:
    """Scans for some wires. Any number of threads may use it at once."""

    def __init__(self, tables: CodeTables, declared: Sequence[Declaration]) -> None:
        self._tables = tables
        self._widths = np.array(
            [-wire.width if wire.kind in ("real", "string") else wire.width for wire in declared], np.int64
        )
        self._largest_event = 1 + 2 * word_count(max((wire.width for wire in declared), default=1))
        self._scratch = _Scratch()

    def scan(self, stream: Readable | None, size: int, before: bytes | None) -> Piece:
        """Scan the text `before` and then `size` bytes. Without it, guess that a line starts a statement."""
        piece = Piece(len(self._widths))
        state = np.zeros(scanner.STATE_SIZE, np.int64)
        state[[scanner.FIRST_TIME, scanner.LAST_TIME]] = -1
        piece.tail = before or b""
        for stop in self._reads(piece, stream, size):
            start = MARGIN if before is not None or piece.head else self._split_head(piece, stop)
            self._scan_text(piece, start, stop, state)
            if len(piece.tail) > MAX_COMMAND:
                problem = f"a value or comment is longer than the limit of {MAX_COMMAND >> 20} MiB"
                piece.fault = piece.fault or SyntaxFault(piece.lines, problem)
            if piece.fault:
                break
        piece.events = self._scratch.events[: state[scanner.WRITTEN]].copy()
        piece.first_time, piece.last_time = int(state[scanner.FIRST_TIME]), int(state[scanner.LAST_TIME])
        piece.last_time_event = int(state[scanner.LAST_TIME_EVENT])
        piece.times, piece.resumes = int(state[scanner.TIMES]), int(state[scanner.RESUMES])
        return piece

    def _reads(self, piece: Piece, stream: Readable | None, size: int) -> Iterator[int]:
        """Fill the scratch text with the piece's tail and what follows it, and tell where it stops."""
        scratch = self._scratch
        while True:
            wanted = min(size, max(READ_SIZE, len(piece.tail)))
            scratch.reserve(len(piece.tail) + wanted)
            stop = MARGIN + len(piece.tail)
            scratch.text[MARGIN:stop] = piece.tail
            got = stream.readinto(memoryview(scratch.text)[stop : stop + wanted]) if stream else 0
            scratch.text[stop + got : stop + got + 64] = bytes(64)
            yield stop + got
            size -= got
            if not size or not got:
                return

    def _split_head(self, piece: Piece, stop: int) -> int:
        text = self._scratch.text
        start = text.find(b"\n", MARGIN, stop) + 1
        if not start:
            separator = _SEPARATOR.search(text, MARGIN, stop)
            start = separator.end() if separator else stop
        piece.head = bytes(text[MARGIN:start])
        return start

    def _scan_text(self, piece: Piece, start: int, stop: int, state: NDArray[np.int64]) -> None:
        scratch = self._scratch
        while True:
            had_time = state[scanner.FIRST_TIME] >= 0
            outcome = scanner.scan(
                scratch.bytes, start, stop,
                *self._tables,
                self._widths, scratch.marks, scratch.words, scratch.firsts, scratch.uses, scratch.kept,
                scratch.events, len(scratch.events) - self._largest_event, piece.counts, state,
            )  # fmt: skip
            if not had_time and state[scanner.FIRST_TIME] >= 0:
                piece.first_time_line = self._line(piece, start, state[scanner.FIRST_TIME_AT])
            if outcome in _PROBLEMS:
                found = next(_TOKEN.finditer(scratch.text, state[scanner.FAULT_AT], stop))
                token = found[0].decode(errors="replace")
                line = self._line(piece, start, state[scanner.FAULT_AT])
                piece.fault = SyntaxFault(line, _PROBLEMS[outcome].format(token=repr(token)))
            start = int(state[scanner.STOPPED_AT])
            piece.tail = bytes(scratch.text[start:stop])
            piece.lines += int(state[scanner.LINES]) - piece.tail.count(b"\n")
            if outcome != scanner.FULL:
                return
            larger = np.empty(4 * len(scratch.events) + self._largest_event + (stop - start) // 2, np.int64)
            larger[: len(scratch.events)] = scratch.events
            scratch.events = larger

    def _line(self, piece: Piece, start: int, place: int) -> int:
        return piece.lines + self._scratch.text.count(b"\n", start, place)
