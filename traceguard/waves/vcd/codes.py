"""Hash tables from id codes to the wires that a pass wants."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from traceguard.kernels import Bytes, Ints, inline, kernel
from traceguard.kernels.bits import load_word, low_bits, multiply, shift_right

UNWANTED, UNDECLARED = -1, -2
AS_CODE, AS_CHANGE = 1, 2  # a token is an unwanted id code, or a digit and such a code

# A row of the exact table. An empty row has length 0.
_KEY, _LENGTH, _SLOT, _SPELLING, _ROW = range(5)
_SPREAD = -0x61C8864680B583EB  # 2**64 over the golden ratio
_0, _1, _X, _Z = b"01xz"


class CodeTables:
    """A wanted wire has a *slot*: its place among the wanted ones.

    `skippable` holds unwanted tokens, one per bucket, so that most changes are dropped without a branch.
    Whatever it does not hold is looked up in `exact`.
    """

    def __init__(self, codes: Sequence[bytes], widths: Sequence[int], wanted: Sequence[int]) -> None:
        slots = np.full(len(codes), UNWANTED, np.int64)
        slots[np.array(wanted, np.int64)] = np.arange(len(wanted))
        ends = np.cumsum([len(code) for code in codes], dtype=np.int64)
        self.spellings = np.frombuffer(b"".join(codes) + bytes(8), np.uint8)
        self.exact_bits = len(codes).bit_length() + (3 if len(codes) < 1 << 14 else 1)
        self.skippable_bits = self.exact_bits + 2
        self.exact = np.zeros(_ROW << self.exact_bits, np.int64)
        self.skippable = np.zeros(1 << self.skippable_bits, np.int64)
        tables = self.exact, self.exact_bits, self.skippable, self.skippable_bits
        _index_codes(self.spellings, ends, slots, np.array(widths, np.int64), len(codes), *tables)


@inline
def key_of(text: Bytes, start: int, length: int) -> int:
    """A token's first eight bytes."""
    return low_bits(load_word(text, start), 8 * min(length, 8))


@inline
def bucket_of(key: int, bits: int) -> int:
    return shift_right(multiply(key, _SPREAD), 64 - bits)


@inline
def skippable_as(key: int, skippable: Ints, bits: int) -> int:
    """AS_CODE, AS_CHANGE or 0. An entry is a key of up to seven bytes, with its use as the eighth."""
    use = skippable[bucket_of(key, bits)] ^ key
    return (use == AS_CODE << 56) * AS_CODE + (use == AS_CHANGE << 56) * AS_CHANGE  # without a branch


@inline
def _allow_skipping(key: int, use: int, skippable: Ints, bits: int) -> None:
    skippable[bucket_of(key, bits)] = key | use << 56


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
    widths: Ints,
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
                if not wanted and length < 8:
                    _allow_skipping(key, AS_CODE, skippable, skippable_bits)
                if not wanted and length < 7 and widths[wire] == 1:
                    for digit in (_Z, _X, _0, _1):
                        _allow_skipping(key << 8 | digit, AS_CHANGE, skippable, skippable_bits)
            start = ends[wire]
    return count
