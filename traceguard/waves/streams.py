"""The bytes of a file, a compressed file or a pipe."""

from __future__ import annotations

import io
import os
import stat
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager

from traceguard.errors import TraceguardError

STANDARD_INPUT = "-"


class Stream:
    def __init__(self, path: str) -> None:
        self.name = "standard input" if path == STANDARD_INPUT else path
        self.cut_short: str | None = None
        self._path = path
        self._returned = b""
        self._delivered = 0
        with self._os_errors():
            piped = path == STANDARD_INPUT
            self._file = open(sys.stdin.fileno() if piped else path, "rb", closefd=not piped)  # noqa: SIM115
            status = os.fstat(self._file.fileno())
            self.size = status.st_size if stat.S_ISREG(status.st_mode) and not piped else None
            self._content = _decompressed(self._file)
        self.is_plain_file = self.size is not None and self._content is self._file
        self._absolute_path = os.path.abspath(path)

    @property
    def position(self) -> int:
        """How much of the file on disk, or of the pipe, has been read."""
        return self._delivered if self.size is None else self._file.tell()

    def read(self, size: int) -> bytes:
        """`size` bytes, or all that are left."""
        parts, self._returned = [self._returned[:size]], self._returned[size:]
        missing = size - len(parts[0])
        with self._os_errors():
            try:
                while missing and not self.cut_short and (part := self._content.read1(missing)):
                    parts.append(part)
                    missing -= len(part)
                    self._delivered += len(part)
            except EOFError:
                self.cut_short = "its compressed data stops early"
        return b"".join(parts)

    def unread(self, data: bytes) -> None:
        self._returned = data + self._returned

    def pause(self) -> None:
        """Let go of a file until it is read again. A pipe has to stay open."""
        if self.size is not None:
            self.close()

    def close(self) -> None:
        self._content.close()
        self._file.close()

    def open_at(self, offset: int) -> io.FileIO:
        """A plain file's own handle, for one thread."""
        with self._os_errors():
            file = io.FileIO(self._absolute_path)
            file.seek(offset)
        return file

    @contextmanager
    def resumed_at(self, offset: int) -> Iterator[Stream]:
        """The content from `offset` on, which for a pipe is where reading stopped."""
        stream = self
        if self._file.closed:
            if self.size is None:
                raise TraceguardError(
                    f"{self.name} is a pipe, and was read already. Save it to a file first."
                )
            stream = Stream(self._absolute_path)
            stream.name = self.name
            stream.read(offset)
        try:
            yield stream
        finally:
            self.cut_short = stream.cut_short
            stream.close()

    @contextmanager
    def _os_errors(self) -> Iterator[None]:
        try:
            yield
        except (OSError, zlib.error) as error:
            reason = getattr(error, "strerror", None) or f"its compressed data is damaged ({error})"
            raise TraceguardError(f"Cannot read {self.name}: {reason}.") from None


def _decompressed(file: io.BufferedReader) -> io.BufferedIOBase:
    if file.peek(2).startswith(b"\x1f\x8b"):
        import gzip

        return gzip.GzipFile(fileobj=file)
    return file
