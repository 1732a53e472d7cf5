"""Read a trace's blocks more than once, even from a pipe."""

from __future__ import annotations

import pickle
from collections.abc import Collection, Iterator
from contextlib import ExitStack, suppress
from typing import IO

from traceguard.errors import TraceguardError
from traceguard.waves.changes import Block
from traceguard.waves.hierarchy.signals import Signal
from traceguard.waves.source import Progress, Source

_KEPT_IN_MEMORY = 16 << 20


class RepeatableBlocks(ExitStack):
    """The blocks of a trace, as an iterable that starts at the beginning each time.

    A file is read again. Of a pipe, the changes of these signals are kept in a temporary file.
    """

    def __init__(
        self, source: Source, signals: Collection[Signal], progress: Progress | None, may_repeat: bool
    ) -> None:
        super().__init__()
        self._source, self._signals, self._progress = source, signals, progress
        self._unread = source.blocks(signals, progress) if source.is_pipe and may_repeat else None
        self._spool: IO[bytes] | None = None
        self._spooled = 0
        self._failure: OSError | None = None

    def __iter__(self) -> Iterator[Block]:
        if self._unread is None:
            yield from self._source.blocks(self._signals, self._progress)
            return
        yield from self._replayed()
        for block in self._unread:
            self._keep(block)
            yield block

    def _keep(self, block: Block) -> None:
        from tempfile import SpooledTemporaryFile

        import lz4.block

        if self._failure:
            return
        wires = {wire: block.wire(wire) for signal in self._signals for wire in signal.wires}
        packed = lz4.block.compress(pickle.dumps((block.times, wires, block.starts_segment), protocol=5))
        try:
            if self._spool is None:
                self._spool = SpooledTemporaryFile(_KEPT_IN_MEMORY)  # noqa: SIM115
                self.callback(self._drop_spool)
            pickle.dump(packed, self._spool)
            self._spooled += 1
        except OSError as error:  # most traces are read only once, so a full disk need not end the check
            self._failure = error
            self._drop_spool()

    def _drop_spool(self) -> None:
        if self._spool:
            with suppress(OSError):
                self._spool.close()

    def _replayed(self) -> Iterator[Block]:
        if self._failure:
            raise TraceguardError(
                f"{self._source.name} needs a second reading, since its later values changed the choice of a "
                f"clock or a reset, but it could not be kept: {self._failure.strerror}. Set TMPDIR to a "
                "folder with more room, or give --clock and --reset."
            )
        if self._spool is None:
            return
        import lz4.block

        self._spool.seek(0)
        for _ in range(self._spooled):
            times, wires, starts_segment = pickle.loads(lz4.block.decompress(pickle.load(self._spool)))
            yield Block(times, wires.__getitem__, starts_segment)
