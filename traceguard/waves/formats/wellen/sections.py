"""The sections of FST and GHW files, for what pywellen does not tell: last time, $dumpon and whole names."""

from __future__ import annotations

import gzip
import io
import re
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO, NamedTuple

_HEADER, _BLACKOUT, _NAMES_GZIP, _NAMES_LZ4, _NAMES_LZ4_TWICE, _WRAPPER = 0, 2, 4, 6, 7, 254
_NAMES = (_NAMES_GZIP, _NAMES_LZ4, _NAMES_LZ4_TWICE)
_COPIED_AT_ONCE = 1 << 20
_SECTION = struct.Struct(">BQ")  # its type, and its length with these eight bytes
# A GHW cycle is a delay, its changes and a zero. A delay of -1 and ECY end the last one.
_GHW_IDLE_CYCLES = re.compile(rb"\0((?:[\x80-\xff]*[\0-\x7f]\0)+)\x7fECY\0DIR\0")


class Extent(NamedTuple):
    start: int
    end: int
    resumes: list[int]  # the times of $dumpon


def read_fst(fst: BinaryIO) -> tuple[bytes, Extent]:
    """Read an FST's section of names, unpacked, and its extent."""
    file = _unwrapped(fst)
    start = end = 0
    resumes, names = [], b""
    for kind, size in _sections(file):
        if kind == _HEADER:
            start, end = struct.unpack_from(">QQ", file.read(size))
        elif kind == _BLACKOUT:
            resumes = list(_resumes(file.read(size)))
        elif kind in _NAMES:
            names = _unpacked_names(kind, file.read(size))
        else:
            file.seek(size - 1, io.SEEK_CUR)
            if not file.read(1):
                raise EOFError("it stops in the middle of a section")
    return names, Extent(start, end, resumes)


def copy_fst(fst: BinaryIO, target: Path, names: bytes) -> None:
    """Copy an FST, replacing its section of names."""
    file = _unwrapped(fst)
    with target.open("wb") as copy:
        for kind, size in _sections(file):
            if kind in _NAMES:
                file.seek(size, io.SEEK_CUR)
                packed = len(names).to_bytes(8) + gzip.compress(names, compresslevel=1)
                copy.write(_SECTION.pack(_NAMES_GZIP, 8 + len(packed)) + packed)
            else:
                copy.write(_SECTION.pack(kind, 8 + size))
                for done in range(0, size, _COPIED_AT_ONCE):
                    copy.write(file.read(min(_COPIED_AT_ONCE, size - done)))


def ghw_idle_time(path: str) -> int:
    """How long the simulation ran after the last change of any signal."""
    with open(path, "rb") as file:
        file.seek(max(0, file.seek(0, io.SEEK_END) - 4096))
        idle = _GHW_IDLE_CYCLES.search(file.read())
    return sum(_varints(idle[1])) if idle else 0


def _unwrapped(fst: BinaryIO) -> BinaryIO | gzip.GzipFile:
    """The file, positioned at its first section. A whole FST may be packed into one section of another."""
    fst.seek(0)
    if fst.read(1)[0] != _WRAPPER:
        fst.seek(0)
        return fst
    fst.seek(17)
    return gzip.GzipFile(fileobj=fst)


def _sections(file: BinaryIO | gzip.GzipFile) -> Iterator[tuple[int, int]]:
    """Yield each section's type and the size of its content, which the caller has to read or skip."""
    while head := file.read(_SECTION.size):
        kind, length = _SECTION.unpack(head)
        if length < 8:
            raise EOFError("a section was never finished")
        yield kind, length - 8


def _unpacked_names(kind: int, section: bytes) -> bytes:
    size, packed = int.from_bytes(section[:8]), section[8:]
    if kind == _NAMES_GZIP:
        return gzip.decompress(packed)
    from lz4.block import decompress

    if kind == _NAMES_LZ4_TWICE:
        halfway = next(_varints(packed))
        packed = decompress(packed[-(-halfway.bit_length() // 7) :], halfway)
    return bytes(decompress(packed, size))


def _resumes(section: bytes) -> Iterator[int]:
    """Yield the times of $dumpon. After a count come pairs: whether dumping turns on, and a delay."""
    _, *fields = _varints(section)
    time = 0
    for is_on, delay in zip(fields[::2], fields[1::2], strict=True):
        time += delay
        if is_on:
            yield time


def _varints(data: bytes) -> Iterator[int]:
    value = shift = 0
    for byte in data:
        value, shift = value | (byte & 0x7F) << shift, shift + 7
        if byte < 0x80:
            yield value
            value = shift = 0
