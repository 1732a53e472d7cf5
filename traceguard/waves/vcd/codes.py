"""Hash tables from id codes to the wires that a pass wants."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from traceguard.kernels import Bytes, Ints, inline, kernel
from traceguard.kernels.bits import load_word, multiply, shift_left, shift_right

UNWANTED, UNDECLARED = -1, -2

# A row of the exact table. An empty row has length 0.
_KEY, _LENGTH, _SLOT, _SPELLING, _ROW = range(5)
_SPREAD = -0x61C8864680B583EB  # 2**64 over the golden ratio
_NO_KEY = 0x2020202020202020  # no token holds a space


class CodeTables:
    """A wanted wire has a *slot*: its place among the wanted ones.

    `skippable` holds unwanted codes, one per bucket, so that most changes are dropped without a branch.
    Whatever it does not hold is looked up in `exact`.
    """

    def __init__(self, codes: Sequence[bytes], wanted: Sequence[int]) -> None:
        slots = np.full(len(codes), UNWANTED, np.int64)
        slots[np.array(wanted, np.int64)] = np.arange(len(wanted))
        ends = np.cumsum([len(code) for code in codes], dtype=np.int64)
        self.spellings = np.frombuffer(b"".join(codes) + bytes(8), np.uint8)
        self.exact_bits = len(codes).bit_length() + (3 if len(codes) < 1 << 14 else 1)
        self.skippable_bits = self.exact_bits + 2
        self.exact = np.zeros(_ROW << self.exact_bits, np.int64)
        self.skippable = np.full(1 << self.skippable_bits, _NO_KEY, np.int64)
        tables = self.exact, self.exact_bits, self.skippable, self.skippable_bits
        _index_codes(self.spellings, ends, slots, len(codes), *tables)


@inline
def key_of(text: Bytes, start: int, length: int) -> int:
    """The first eight bytes of a code that is not empty."""
    spare = (64 - 8 * min(length, 8)) & 63
    return shift_right(shift_left(load_word(text, start), spare), spare)


@inline
def bucket_of(key: int, bits: int) -> int:
    return shift_right(multiply(key, _SPREAD), 64 - bits)


@inline
def _row_of(text: Bytes, start: int, length: int, exact: Ints, bits: int, spellings: Bytes) -> int:
    """Where a code is in the exact table, or where it would go."""
    key = mixed = key_of(text, start, length)
    for offset in range(8, length, 8):
        mixed = multiply(mixed, _SPREAD) ^ key_of(text, start + offset, length - offset)
    bucket = bucket_of(mixed, bits)
    while exact[_ROW * bucket + _LENGTH]:
        row = _ROW * bucket
        if exact[row + _KEY] == key and exact[row + _LENGTH] == length:
            alike = 8
            while alike < length and text[start + alike] == spellings[exact[row + _SPELLING] + alike]:
                alike += 1
            if alike >= length:
                break
        bucket = (bucket + 1) & ((1 << bits) - 1)
    return _ROW * bucket


@inline
def slot_of(text: Bytes, start: int, length: int, exact: Ints, bits: int, spellings: Bytes) -> int:
    row = _row_of(text, start, length, exact, bits, spellings)
    return exact[row + _SLOT] if exact[row + _LENGTH] else UNDECLARED


@kernel
def _index_codes(
    spellings: Bytes,
    ends: Ints,
    slots: Ints,
    count: int,
    exact: Ints,
    exact_bits: int,
    skippable: Ints,
    skippable_bits: int,
) -> int:
    for wanted in range(1, -1, -1):  # wanted codes go in first, and are then found at the first probe
        start = 0
        for wire in range(count):
            length = ends[wire] - start
            if (slots[wire] != UNWANTED) == wanted:
                key = key_of(spellings, start, length)
                row = _row_of(spellings, start, length, exact, exact_bits, spellings)
                exact[row + _KEY] = key
                exact[row + _LENGTH] = length
                exact[row + _SLOT] = slots[wire]
                exact[row + _SPELLING] = start
                if not wanted and length < 8:  # a longer code is not told apart by its key
                    skippable[bucket_of(key, skippable_bits)] = key
            start = ends[wire]
    return count
