"""Tell a column's radix from its cells, where the file does not state it."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import NamedTuple

from traceguard.errors import TraceguardError
from traceguard.text import listed
from traceguard.waves.formats.csv.cells import RADIX_NAMES, Column, Radix
from traceguard.waves.logic import Logic

ENOUGH_VALUES = 24  # so many different hexadecimal values would show a letter

_PADDED_NUMBER = re.compile(rb"^0\d+$", re.MULTILINE)
_HEX_PREFIX = re.compile(rb"\n0x[\da-fxz]")
_STATED: dict[str, Radix] = {"hex": 16, "bin": 2, "oct": 8, "uns": 10, "sig": 10, "dec": 10}


class ColumnValues(NamedTuple):
    values: Logic
    ambiguity: str | None = None


def stated_radix(word: str) -> Radix | None:
    return _STATED.get(word.strip().lower()[:3])


def keeps_padding(columns: Iterable[Column]) -> bool:
    """A spreadsheet would have dropped the zeros from `007`."""
    return any(_PADDED_NUMBER.search(column.text) for column in columns)


def without_prefix(column: Column) -> tuple[Column, Radix | None]:
    """`0x1f` and `0b101` state their own radix. One `0b10` may be hexadecimal, but not a whole column."""
    text = b"\n" + column.plain
    if b"\n0x" in text and _HEX_PREFIX.search(text):
        if (is_bare := (column.lengths > 1) & ~column.starts_with(b"0x") & ~column.starts_with(b"x")).any():
            raise column.error(
                int(is_bare.argmax()), "while other cells start with 0x. Write them all alike."
            )
        return column.with_text(text.replace(b"\n0x", b"\n")[1:]), 16
    if text.startswith(b"\n0b") and re.fullmatch(rb"(?:\n0b[01xz]{3,})+\n", text):
        return column.with_text(text.replace(b"\n0b", b"\n")[1:]), 2
    return column, None


def unranged(column: Column) -> tuple[Radix, int]:
    """The radix and width of a column whose heading has no range. Plain digits are decimal."""
    longest, used = int(column.lengths.max()), set(column.plain) - set(b"xz\n")
    is_padded = bool(_PADDED_NUMBER.search(column.plain))
    if used <= set(b"01") and (longest <= 1 or is_padded):
        return 2, max(longest, 1)
    if used & set(b"abcdef") or is_padded:
        return 16, 4 * longest
    return 10, max(32, (10**longest).bit_length() + 1)


def guess(column: Column, width: int, is_padded: bool) -> ColumnValues:
    """Analysers pad every radix but decimal to the signal's width. `is_padded` if that has survived."""
    readings: dict[Radix, Logic] = {}
    errors = []
    radixes: tuple[Radix, ...] = (16, 10, 2, 8)
    for radix in radixes:
        try:
            readings[radix] = column.bits(radix, width)
        except TraceguardError as error:
            errors.append(error)
    if not readings:
        raise errors[0]
    likely = [radix for radix in readings if _looks_like(column, radix, width, is_padded)] or list(readings)
    likely = [radix for radix in likely if radix != 8] or likely  # hardly anybody chooses octal
    values = readings[likely[0]]
    for other in likely[1:]:
        if (differs := values.differs(readings[other])).any():
            choices = listed((RADIX_NAMES[radix] for radix in likely), "or")
            problem = (
                f"which may be {choices}, and the file does not say. Add a row under the heading that gives "
                "each column's radix (Radix - UNSIGNED,HEX,...), or export the capture as VCD."
            )
            return ColumnValues(values, str(column.error(int(differs.argmax()), problem)))
    return ColumnValues(values)


def _looks_like(column: Column, radix: Radix, width: int, is_padded: bool) -> bool:
    if radix == 10:
        return not _PADDED_NUMBER.search(column.plain)
    digits = -(-width // (radix.bit_length() - 1))
    if (column.lengths[~column.starts_with(b"x")] == digits).all():
        return True
    return not is_padded and (radix == 2 or len(set(column.cells)) < ENOUGH_VALUES)
