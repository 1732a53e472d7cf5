"""Number distinct rows of words in the order of their first appearance: keys, or the states of a model."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from traceguard.kernels.bits import GOLDEN_RATIO, multiply, shift_right
from traceguard.kernels.dispatch import Indexes, Ints, inline, kernel


class Numbering:
    """A hash set of rows, with open addressing. A bucket holds a row's number plus 1."""

    def __init__(self, width: int) -> None:
        self.width = width
        self.count = 0
        self.store = np.zeros((0, width), np.int64)
        self.buckets = np.zeros(0, np.int32)

    @property
    def rows(self) -> NDArray[np.int64]:
        return self.store[: self.count]

    def reserve(self, more: int) -> None:
        if self.count + more < len(self.store):
            return
        size = max(1 << (self.count + more).bit_length(), 4 * len(self.store))  # fourfold saves rehashing
        rows, self.count = self.rows, 0
        self.store, self.buckets = np.zeros((size, self.width), np.int64), np.zeros(2 * size, np.int32)
        self._add(rows)

    def numbers(self, rows: NDArray[np.int64 | np.uint64]) -> NDArray[np.int32]:
        self.reserve(len(rows))
        return self._add(np.ascontiguousarray(rows).view(np.int64))

    def _add(self, rows: NDArray[np.int64]) -> NDArray[np.int32]:
        numbers = np.empty(len(rows), np.int32)
        if len(rows):
            self.count = _number_rows(
                rows, len(rows), self.width, self.store, self.count, self.buckets, len(self.buckets), numbers
            )
        return numbers


@inline
def bucket_of(rows: Ints, at: int, width: int, size: int) -> int:
    mixed = 0
    for word in range(width):
        mixed = multiply(mixed ^ rows[at + word], GOLDEN_RATIO)
        mixed ^= shift_right(mixed, 32)
    return shift_right(multiply(mixed, GOLDEN_RATIO), 32) & (size - 1)


@inline
def number_of(rows: Ints, at: int, width: int, store: Ints, count: int, buckets: Indexes, size: int) -> int:
    """The number of the row at `at`. If that is `count`, the row is new and has been stored."""
    bucket = bucket_of(rows, at, width, size)
    while buckets[bucket]:
        number, difference = buckets[bucket] - 1, 0
        for word in range(width):
            difference |= store[number * width + word] ^ rows[at + word]
        if not difference:
            return number
        bucket = (bucket + 1) & (size - 1)
    buckets[bucket] = count + 1
    for word in range(width):
        store[count * width + word] = rows[at + word]
    return count


@kernel
def _number_rows(
    rows: Ints, row_count: int, width: int, store: Ints, count: int, buckets: Indexes, size: int, out: Indexes
) -> int:
    for row in range(row_count):
        number = number_of(rows, row * width, width, store, count, buckets, size)
        out[row] = number
        count += number == count
    return count
