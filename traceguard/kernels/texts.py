"""Many short texts in one buffer, and a hash table that numbers the distinct ones."""

from __future__ import annotations

import re
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from traceguard.kernels.bits import GOLDEN_RATIO, load_word, low_bits, multiply, shift_right, store_word
from traceguard.kernels.dispatch import Bytes, Indexes, inline, kernel

ABSENT = -1

_BATCH = 1 << 13  # a table makes room for this many at a time, in case all are new
_PADDING = 8  # a word may be loaded from any byte of a text
_NEWLINE = ord("\n")


class Texts(NamedTuple):
    """Many texts in one buffer: text n is `buffer[starts[n]:ends[n]]`.

    The starts ascend, and the buffer is padded and below 2 GiB.
    """

    buffer: bytes | bytearray
    starts: NDArray[np.int32]
    ends: NDArray[np.int32]

    @staticmethod
    def split(text: bytes, terminators: bytes = b"\n") -> Texts:
        codes = np.frombuffer(text, np.uint8)
        ends = np.flatnonzero(np.logical_or.reduce([codes == code for code in terminators])).astype(np.int32)
        return Texts(text + bytes(_PADDING), np.append(np.int32(0), ends + 1)[:-1], ends)

    @property
    def array(self) -> NDArray[np.uint8]:
        return np.frombuffer(self.buffer, np.uint8)

    def part(self, places: slice) -> Texts:
        return Texts(self.buffer, self.starts[places], self.ends[places])

    def each(self) -> list[bytes]:
        spans = zip(self.starts.tolist(), self.ends.tolist(), strict=True)
        return [bytes(self.buffer[start:end]) for start, end in spans]


class TextTable:
    """Distinct texts, a line each, numbered in the order of their first appearance.

    A bucket holds a number plus 1. The stores are bytearrays, because those grow without being copied.
    """

    def __init__(self) -> None:
        self._count, self.bits = 0, 0
        self.buckets = np.zeros(0, np.int32)
        self._lines, self._bounds = bytearray(_PADDING), bytearray(4)
        self._make_room(0, 0)

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, number: int) -> str:
        start, end = memoryview(self._bounds).cast("i")[number : number + 2]
        return self._lines[start : end - 1].decode(errors="replace")

    @property
    def array(self) -> NDArray[np.uint8]:
        return np.frombuffer(self._lines, np.uint8)

    @property
    def bounds(self) -> NDArray[np.int32]:
        """Where each line starts, and where the next one will."""
        return np.frombuffer(self._bounds, np.int32)[: self._count + 1]

    @property
    def texts(self) -> Texts:
        return Texts(self._lines, self.bounds[:-1], self.bounds[1:] - 1)

    def lines(self, encoding: str = "utf-8") -> str:
        return self._lines[: self.bounds[-1]].decode(encoding, errors="replace")

    def number(self, texts: Texts) -> NDArray[np.int32]:
        """The number of each text. Those that are new are added."""
        numbers = np.empty(len(texts.starts), np.int32)
        for first in range(0, len(numbers), _BATCH):
            batch = texts.part(slice(first, first + _BATCH))
            self._make_room(len(batch.starts), int(batch.ends[-1] - batch.starts[0]))
            self._add(batch, numbers[first:])
        return numbers

    def find(self, text: str) -> int:
        """The number of a text, or ABSENT. It runs uncompiled, as one search is not worth a kernel call."""
        wanted = text.encode(errors="replace")
        table = memoryview(self._lines), self.bounds.data, self.buckets.data, self.bits
        return number_in(memoryview(wanted + bytes(_PADDING)), 0, len(wanted), *table)

    def with_word(self, word: str) -> NDArray[np.intp]:
        """The numbers of the texts that have this word, whole."""
        return lines_with(word.encode(), self._lines, self.bounds, is_whole=True)

    def _make_room(self, count: int, size: int) -> None:
        self._lines += bytes(max(0, int(self.bounds[-1]) + size + count + _PADDING - len(self._lines)))
        self._bounds += bytes(max(0, 4 * (self._count + count + 1) - len(self._bounds)))
        if 2 * (self._count + count) >= len(self.buckets):
            self.bits = (self._count + count).bit_length() + 2  # growing fourfold saves rehashing
            self.buckets = np.zeros(1 << self.bits, np.int32)
            known, self._count = self.texts, 0
            if len(known.starts):  # each is stored where it is already
                self._add(known, np.empty_like(known.ends))

    def _add(self, texts: Texts, numbers: NDArray[np.int32]) -> None:
        table = self.array, np.frombuffer(self._bounds, np.int32), self.buckets, self.bits, self._count
        self._count = _number_texts(texts.array, texts.starts, texts.ends, len(texts.starts), *table, numbers)


def lines_with(
    word: bytes, lines: bytes | bytearray, bounds: NDArray[np.int32], is_whole: bool = False
) -> NDArray[np.intp]:
    """The number of the line at each occurrence of a word. Line n starts at `bounds[n]`."""
    first, pattern = lines.find(word), re.escape(word)  # `find` is much faster where there is none
    if is_whole:
        pattern = rb"%b(?!\w)(?<!\w%b)" % (pattern, pattern)  # a leading \b would be slow
    matches = re.compile(pattern).finditer(lines, first, bounds[-1]) if first >= 0 else ()
    return np.searchsorted(bounds, np.array([match.start() for match in matches], np.int32), "right") - 1


@inline
def key_of(text: Bytes, start: int, length: int) -> int:
    """A text's first eight bytes."""
    return low_bits(load_word(text, start), 8 * min(length, 8))


@inline
def bucket_of(key: int, bits: int) -> int:
    return shift_right(multiply(key, GOLDEN_RATIO), 64 - bits)


@inline
def _search(
    text: Bytes, start: int, length: int, lines: Bytes, bounds: Indexes, buckets: Indexes, bits: int
) -> int:
    """The bucket that a text has, or that it would get.

    Simulators count through their id codes by the first byte. So texts that differ only there get buckets
    in a row, which stay in the cache, and move on together where those are taken.
    """
    key = key_of(text, start, length)
    mixed = shift_right(key, 8)
    for offset in range(8, length, 8):
        mixed = multiply(mixed ^ shift_right(mixed, 32), GOLDEN_RATIO)
        mixed ^= key_of(text, start + offset, length - offset)
    spread, mask = bucket_of(mixed, 2 * bits), (1 << bits) - 1
    bucket = ((spread >> bits) + (key & 255)) & mask
    while buckets[bucket]:
        own = bounds[buckets[bucket] - 1]
        if bounds[buckets[bucket]] - own == length + 1:
            difference = key_of(lines, own, length) ^ key
            for offset in range(8, length, 8):
                rest = length - offset
                difference |= key_of(lines, own + offset, rest) ^ key_of(text, start + offset, rest)
            if not difference:
                break
        bucket = (bucket + (spread | 1)) & mask
    return bucket


@inline
def number_in(
    text: Bytes, start: int, length: int, lines: Bytes, bounds: Indexes, buckets: Indexes, bits: int
) -> int:
    """A text's number in a table, or ABSENT."""
    return buckets[_search(text, start, length, lines, bounds, buckets, bits)] - 1


@kernel
def _number_texts(
    text: Bytes,
    starts: Indexes,
    ends: Indexes,
    count: int,
    lines: Bytes,
    bounds: Indexes,
    buckets: Indexes,
    bits: int,
    known: int,
    numbers: Indexes,
) -> int:
    for place in range(count):
        start, length = starts[place], ends[place] - starts[place]
        bucket = _search(text, start, length, lines, bounds, buckets, bits)
        if not buckets[bucket]:
            own = bounds[known]
            for offset in range(0, length, 8):
                store_word(lines, own + offset, load_word(text, start + offset))
            known += 1
            lines[own + length], bounds[known], buckets[bucket] = _NEWLINE, own + length + 1, known
        numbers[place] = buckets[bucket] - 1
    return known
