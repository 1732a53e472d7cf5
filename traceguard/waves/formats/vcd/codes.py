"""What a pass does with each id code: decode its changes, or drop them."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from traceguard.kernels import Bytes, Indexes, Ints, inline, kernel
from traceguard.kernels.bits import load_word, shift_left
from traceguard.kernels.texts import bucket_of
from traceguard.waves.formats.vcd.header import Header

UNWANTED = -1
AS_CODE, AS_CHANGE = 1, 2  # a token is an unwanted id code, or a digit and such a code

_BYTES_TO_REPAY = 32  # of changes, for the work of listing one code as skippable
_USE_SHIFT = 60
_0, _1, _X, _Z = b"01xz"


class CodeTables(NamedTuple):
    """As the scanner takes them. A wanted wire has a *slot*: its place among the wanted ones.

    `skippable` holds unwanted tokens, one per bucket, so that most changes are dropped without a branch.
    Whatever it does not hold is looked up among the header's codes.
    """

    skippable: NDArray[np.int64]
    skippable_bits: int
    codes: NDArray[np.uint8]
    code_bounds: NDArray[np.int32]
    buckets: NDArray[np.int32]
    bucket_bits: int
    slots: NDArray[np.int32]  # by wire


def code_tables(header: Header, wanted: list[int], body_size: int | None) -> CodeTables:
    codes, table = header.codes, header.declarations
    slots = np.full(len(codes), UNWANTED, np.int32)
    slots[wanted] = np.arange(len(wanted))
    is_worthwhile = body_size is None or body_size >= _BYTES_TO_REPAY * len(codes)
    unwanted = np.flatnonzero((slots == UNWANTED) & is_worthwhile).astype(np.int32)
    bits = len(unwanted).bit_length() + (5 if len(unwanted) < 1 << 14 else 3)
    skippable = np.zeros(1 << bits, np.int64)
    widths = np.array([form.width for form in table.forms], np.int32)[
        table.form_of[table.first_rows(unwanted)]
    ]
    _list_skippable(codes.array, codes.bounds, unwanted, widths, len(unwanted), skippable, bits)
    return CodeTables(skippable, bits, codes.array, codes.bounds, codes.buckets, codes.bits, slots)


@inline
def tag_of(word: int, length: int) -> int:
    """Of a token that starts with this word: its first seven bytes, and above them its length, up to 8."""
    return word & ~shift_left(-1, 8 * min(length, 7)) | min(length, 8) << 56


@inline
def use_in(difference: int) -> int:
    """AS_CODE, AS_CHANGE or 0, given where a tag differs from its bucket. That holds a tag and its use."""
    return 0 if shift_left(difference, 64 - _USE_SHIFT) else difference >> _USE_SHIFT


@inline
def _allow_skipping(word: int, length: int, use: int, skippable: Ints, bits: int) -> None:
    if length < 8:
        tag = tag_of(word, length)
        skippable[bucket_of(tag, bits)] = tag | use << _USE_SHIFT


@kernel
def _list_skippable(
    text: Bytes, bounds: Indexes, wires: Indexes, widths: Indexes, count: int, skippable: Ints, bits: int
) -> int:
    for code in range(count):
        start, end = bounds[wires[code]], bounds[wires[code] + 1] - 1
        word, length = load_word(text, start), end - start
        _allow_skipping(word, length, AS_CODE, skippable, bits)
        if widths[code] == 1:
            for digit in (_Z, _X, _0, _1):
                _allow_skipping(shift_left(word, 8) | digit, length + 1, AS_CHANGE, skippable, bits)
    return count
