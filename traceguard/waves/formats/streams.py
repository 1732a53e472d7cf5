"""The bytes of a file, a compressed file or a pipe."""

from __future__ import annotations

import io
import os
import stat
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import cast

from traceguard.errors import TraceguardError
from traceguard.text import listed
from traceguard.waves.formats.converters import refuse_closed_format

STANDARD_INPUT = "-"

_END_SIZE = 4096  # of the two ends by which a file is recognised


def file_stamp(path: str) -> tuple[int, int] | None:
    """A file's size and modification time, or None if it is no regular file."""
    try:
        status = os.stat(path)
    except OSError:
        return None
    return (status.st_size, status.st_mtime_ns) if stat.S_ISREG(status.st_mode) else None


def head_of(path: str | os.PathLike[str]) -> bytes:
    """The first bytes of a regular file, as they are on disk. Anything else has none."""
    with suppress(OSError):
        if os.path.isfile(path):
            with open(path, "rb") as file:
                return file.read(_END_SIZE)
    return b""


def changed_error(name: str) -> TraceguardError:
    return TraceguardError(f"{name} has changed since it was opened. Try again once it is written.")


class InputStream:
    def __init__(self, path: str) -> None:
        self.name = "standard input" if path == STANDARD_INPUT else path
        self.truncation: str | None = None
        self._path = path
        self._returned = b""
        self._delivered = 0
        self._read_errors: tuple[type[Exception], ...] = (OSError, zlib.error)
        if os.path.isdir(path):
            refuse_closed_format(path)
        with self._os_errors():
            piped = path == STANDARD_INPUT
            self._file = open(sys.stdin.fileno() if piped else path, "rb", closefd=not piped)  # noqa: SIM115
            status = os.fstat(self._file.fileno())
            self.size = status.st_size if stat.S_ISREG(status.st_mode) and not piped else None
            try:
                self._content = self._decompressed()
            except BaseException:
                self._file.close()
                raise
        self.is_plain_file = self.size is not None and self._content is self._file
        self.absolute_path = os.path.abspath(path)
        self._ends = self._read_ends()
        self._latest = b""

    @property
    def position(self) -> int:
        """How much of the file on disk, or of the pipe, has been read."""
        return self._delivered if self.size is None else self._file.tell()

    def read(self, size: int, least: int | None = None) -> bytes:
        """Read `size` bytes, or all that are left. With `least`, a pipe is only waited on for that many."""
        parts, self._returned = [self._returned[:size]], self._returned[size:]
        missing = size - len(parts[0])
        spare = 0 if least is None or self.size is not None else max(size - least, 0)
        with self._os_errors():
            try:
                while missing > spare and not self.truncation and (part := self._content.read1(missing)):
                    parts.append(part)
                    missing -= len(part)
                    self._delivered += len(part)
            except EOFError:
                self.truncation = "its compressed data stops early"
        data = b"".join(parts)
        self._latest = (self._latest + data[-_END_SIZE:])[-_END_SIZE:]
        return data

    @property
    def ending(self) -> bytes:
        """The last bytes of the content, once it has been read to its end."""
        return self._ends if self.is_plain_file else self._latest

    def read_all(self) -> bytes:
        return b"".join(iter(lambda: self.read(max(self.size or 0, 1 << 24)), b""))

    def peek(self, size: int, least: int | None = None) -> bytes:
        data = self.read(size, least)
        self.unread(data)
        return data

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
        """Open a plain file again at an offset, for one thread's own use."""
        with self._os_errors():
            file = io.FileIO(self.absolute_path)
            file.seek(offset)
        return file

    def require_unchanged(self) -> None:
        """Raise an error if the file has been truncated or rewritten since it was opened. It may grow."""
        if self._read_ends() != self._ends:
            raise changed_error(self.name)

    def _read_ends(self) -> bytes:
        if self.size is None:
            return b""
        length = min(self.size, _END_SIZE)
        with self._os_errors(), self.open_at(0) as file:
            first = file.read(length)
            file.seek(self.size - length)
            return first + file.read(length)

    @contextmanager
    def resumed_at(self, offset: int) -> Iterator[InputStream]:
        """Yield a stream of the content from `offset` on, which for a pipe is where reading stopped."""
        stream = self
        if self._file.closed:
            if self.size is None:
                raise TraceguardError(
                    f"{self.name} is a pipe, and was read already. Save it to a file first."
                )
            stream = InputStream(self.absolute_path)
            stream.name = self.name
            stream.read(offset)
        try:
            yield stream
        finally:
            self.truncation, self._latest = stream.truncation, stream._latest
            stream.close()

    @contextmanager
    def _os_errors(self) -> Iterator[None]:
        try:
            yield
        except self._read_errors as error:
            reason = getattr(error, "strerror", None) or f"its compressed data is damaged ({error})"
            raise TraceguardError(f"Cannot read {self.name}: {reason}.") from None

    def _decompressed(self) -> io.BufferedIOBase:
        magic = self._file.peek(10)
        if magic.startswith(b"\x1f\x8b"):
            import gzip

            return gzip.GzipFile(fileobj=self._file)
        if magic.startswith(b"BZh"):
            import bz2

            return bz2.BZ2File(self._file)
        if magic.startswith(b"\xfd7zXZ\0"):
            import lzma

            self._read_errors += (lzma.LZMAError,)
            return lzma.LZMAFile(self._file)
        if magic.startswith((b"\x28\xb5\x2f\xfd", b"\x50\x2a\x4d\x18")):  # the second is pzstd's
            if sys.version_info >= (3, 14):
                from compression import zstd
            else:
                from backports import zstd

            self._read_errors += (zstd.ZstdError,)
            return zstd.ZstdFile(self._file)
        return self._archived() if magic.startswith(b"PK\3\4") else self._file

    def _archived(self) -> io.BufferedIOBase:
        """Open the samples in Vivado's `.ila` archive, or the only file in any other."""
        import zipfile

        self._read_errors += (zipfile.BadZipFile, RuntimeError)  # the second is for a password
        archive = zipfile.ZipFile(self._file if self._file.seekable() else io.BytesIO(self._file.read()))
        names = [name for name in archive.namelist() if not name.endswith("/")]
        waveforms = sorted(name for name in names if name.endswith(("waveform.csv", "waveform.vcd")))
        if len(names) != 1 and len({name.rpartition(".")[0] for name in waveforms}) != 1:
            refuse_closed_format(self.name)
            raise TraceguardError(f"{self.name} is an archive of {listed(names)}. Unpack the trace from it.")
        return cast(io.BufferedIOBase, archive.open((waveforms or names)[0]))
