"""Scan the stretches of a VCD body on several threads, and join them in order."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager
from itertools import chain, islice
from typing import NamedTuple

from traceguard.errors import TraceguardError
from traceguard.kernels import usable_cores
from traceguard.waves.formats.prefetch import thread_pool
from traceguard.waves.formats.vcd.pieces import Piece, PieceScanner, Readable

MAX_THREADS = 8


class Stretch(NamedTuple):
    """Some bytes of the body, cut without regard for tokens."""

    open: Callable[[], AbstractContextManager[Readable]]
    size: int
    position: int  # how far into the file on disk it ends


class Body:
    """A thread cannot know if its stretch starts inside a comment, or between a value and its id code.

    It guesses that the first line break is a safe start. The text around each seam is then scanned in
    order, and where that proves the guess wrong, the stretch is scanned again.
    """

    def __init__(self, name: str, scanner: PieceScanner, lines_before: int) -> None:
        self._name = name
        self._scanner = scanner
        self._line = lines_before + 1
        self._time = -1
        self.position = 0
        self.is_sparse = False  # the latest stretch gave far fewer bytes of events than it had of text
        self.truncation: str | None = None

    def pieces(self, stretches: Iterable[Stretch], reads_ahead: bool = True) -> Iterator[Piece]:
        tail = b""
        guesses = self._guesses(iter(stretches)) if reads_ahead else ((each, None) for each in stretches)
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
        if fault := piece.follows(self._time):
            raise TraceguardError(
                f"{self._name}:{self._line + fault.line}: {fault.problem}. "
                "The file is damaged here; write it again, from one simulation."
            )
        self._line += piece.lines
        self._time = max(self._time, piece.last_time)
        return piece

    def _last_piece(self, tail: bytes) -> Iterator[Piece]:
        """The end of the file closes a last statement only if that makes sense as it stands."""
        if not tail:
            return
        piece = self._scanner.scan(None, 0, tail + b"\n")
        if piece.tail or piece.follows(self._time):
            start = tail[:40].decode(errors="replace").strip()
            self.truncation = f"line {self._line} stops in the middle of {start!r}"
        else:
            yield piece
