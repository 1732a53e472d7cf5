"""Scan a VCD body in stretches, on several threads, and join the pieces in order."""

from __future__ import annotations

import re
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from itertools import chain, islice
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from traceguard.errors import TraceguardError
from traceguard.kernels import usable_cores
from traceguard.waves.formats.prefetch import thread_pool
from traceguard.waves.formats.vcd import scanner
from traceguard.waves.formats.vcd.scanner import MARGIN, CodeTables
from traceguard.waves.formats.vcd.tokens import MAX_COMMAND
from traceguard.waves.hierarchy.signals import TEXT_KINDS, Declaration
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

MAX_THREADS = 8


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

    def fault_after(self, time: int) -> SyntaxFault | None:
        """The first fault of this piece, given the time at which it begins."""
        if 0 <= self.first_time < time:
            problem = _PROBLEMS[scanner.BACKWARDS].format(token=f"'#{self.first_time}'")
            return SyntaxFault(self.first_time_line, problem)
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
    """Scans stretches for the changes of some wires. Any number of threads may use it at once."""

    def __init__(self, tables: CodeTables, declared: Sequence[Declaration]) -> None:
        self._tables = tables
        self._widths = np.array([-d.width if d.kind in TEXT_KINDS else d.width for d in declared], np.int64)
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


class Stretch(NamedTuple):
    """Some bytes of the body, chosen without regard for tokens."""

    open: Callable[[], AbstractContextManager[Readable]]
    size: int
    position: int  # how far into the file on disk it ends


class Body:
    """Scans the stretches of a body in parallel, and checks that their pieces fit together.

    A thread cannot know if its stretch starts inside a comment, or between a value and its id code. It
    guesses that the first line break is a safe start. The text around each seam is then scanned in order, and
    where that proves the guess wrong, the stretch is scanned again.
    """

    def __init__(self, name: str, scanner: PieceScanner, lines_before: int) -> None:
        self._name = name
        self._scanner = scanner
        self._line = lines_before + 1
        self._time = -1
        self.position = 0
        self.is_sparse = False  # the latest stretch gave far fewer bytes of events than it had of text
        self.truncation: str | None = None

    def pieces(self, stretches: Iterable[Stretch], prefetch: bool = True) -> Iterator[Piece]:
        tail = b""
        guesses = self._guesses(iter(stretches)) if prefetch else ((each, None) for each in stretches)
        for stretch, guess in guesses:
            self.is_sparse = guess is not None and 6 * guess.events.nbytes < stretch.size
            seam = guess and self._scanner.scan(None, 0, tail + guess.head)
            for piece in (seam, guess) if seam and guess and not seam.tail else (self._scan(stretch, tail),):
                yield self._accept(piece)
                tail = piece.tail
            self.position = stretch.position
        yield from self._last_piece(tail)

    def _scan(self, stretch: Stretch, before: bytes | None = None) -> Piece:
        with stretch.open() as stream:
            return self._scanner.scan(stream, stretch.size, before)

    def _guesses(self, stretches: Iterator[Stretch]) -> Iterator[tuple[Stretch, Piece | None]]:
        opening = list(islice(stretches, 2))
        if len(opening) < 2:
            yield from ((stretch, None) for stretch in opening)
            return
        threads = min(usable_cores(), MAX_THREADS)
        with thread_pool(threads) as submit:
            started = ((stretch, submit(self._scan, stretch)) for stretch in chain(opening, stretches))
            running = deque(islice(started, 2 * threads))
            while running:
                stretch, future = running.popleft()
                running.extend(islice(started, 1))
                yield stretch, future.result()

    def _accept(self, piece: Piece) -> Piece:
        if fault := piece.fault_after(self._time):
            raise TraceguardError(
                f"{self._name}:{self._line + fault.line}: {fault.problem}. "
                "The file is damaged here; write it again, from one simulation."
            )
        self._line += piece.lines
        self._time = max(self._time, piece.last_time)
        return piece

    def _last_piece(self, tail: bytes) -> Iterator[Piece]:
        """Scan a last statement that no separator ends. If it makes no sense, the file is truncated."""
        if not tail:
            return
        piece = self._scanner.scan(None, 0, tail + b"\n")
        if piece.tail or piece.fault_after(self._time):
            start = tail[:40].decode(errors="replace").strip()
            self.truncation = f"line {self._line} stops in the middle of {start!r}"
        else:
            yield piece
