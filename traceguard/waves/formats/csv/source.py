"""Columns of a CSV file as the signals of a trace, in the radix that the file states or its cells suggest.

A column is decoded only if it is read.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np

from traceguard.errors import TraceguardError
from traceguard.text import listed
from traceguard.waves.changes import Times
from traceguard.waves.formats.csv.cells import RADIX_NAMES, Column, Radix
from traceguard.waves.formats.csv.sheet import Sheet
from traceguard.waves.formats.probes import probe_hierarchy
from traceguard.waves.hierarchy.paths import declared_width
from traceguard.waves.hierarchy.signals import MAX_WIDTH, TEXT_WIDTH, Declaration, Hierarchy, Kind, Signal
from traceguard.waves.logic import Logic, Plane
from traceguard.waves.source import TableSource
from traceguard.waves.windows import Windows

_FRACTION = re.compile(rb"\s*-?\d*[.,]\d*[1-9]\d*\s*\n")

ENOUGH_VALUES = 24  # so many different hexadecimal values would show a letter

_PADDED_NUMBER = re.compile(rb"^0\d+$", re.MULTILINE)
_HEX_PREFIX = re.compile(rb"\n0x[\da-fxz]")
_STATED: dict[str, Radix] = {"hex": 16, "bin": 2, "oct": 8, "uns": 10, "sig": 10, "dec": 10}


class ColumnFormat(NamedTuple):
    """How to read one column."""

    column: Column
    width: int
    radix: Radix | None = None  # None if it has to be guessed
    kind: Kind = "bits"
    signed: bool = False
    members: Sequence[Column] = ()  # its bits, where they have columns too; no spreadsheet mangles those

    @staticmethod
    def of(column: Column, stated: str = "", default_width: int | None = 1) -> ColumnFormat:
        """Work out a column's format, given the name of its radix if the file states one.

        Without a range in the heading or a `default_width`, the values tell the width.
        """
        width = declared_width(column.heading) or default_width
        if stated.lower() == "ascii" or column.holds_words:
            return ColumnFormat(column, TEXT_WIDTH, kind="string")
        if width is None and _FRACTION.match(column.text):
            return ColumnFormat(column, TEXT_WIDTH, kind="real")
        base = _STATED.get(stated.strip().lower()[:3])
        if base is None and width != 1:
            column, base = _without_prefix(column)
        if width is None and base:
            width = max(1, int(column.lengths.max()) * (base - 1).bit_length())
        if width is None:
            base, width = _radix_and_width(column)
        if width > MAX_WIDTH:
            raise column.error(0, f"and is wider than the limit of {MAX_WIDTH:,} bits.")
        return ColumnFormat(column, width, 2 if width == 1 else base, signed=stated.lower() == "signed")


class ColumnValues(NamedTuple):
    values: Logic
    ambiguity: str | None = None


class CsvSource(TableSource):
    def __init__(
        self,
        sheet: Sheet,
        channels: Sequence[ColumnFormat],
        times: Times,
        rows: Plane | slice = slice(None),
        segment_starts: Sequence[int] = (),
    ) -> None:
        """`rows` are those that hold samples, and `times` has one entry for each of them."""
        if not channels or not len(times):
            raise TraceguardError(f"{sheet.name} holds no samples. Did the analyser trigger?")
        _refuse_namesakes(sheet, channels)
        self.truncation = sheet.truncation
        self._channels = channels
        self._values = cache(self._read)
        declarations = [
            Declaration((), channel.column.heading, channel.width, wire, channel.kind, channel.signed)
            for wire, channel in enumerate(channels)
        ]
        hierarchy = self._hierarchy(declarations)
        super().__init__(sheet.name, hierarchy, times, lambda n: self._values(n).values[rows], segment_starts)

    def ambiguity(self, signal: Signal) -> str | None:
        guessed = (wire for wire in signal.wires if self._channels[wire].radix is None)
        return next(filter(None, (self._values(wire).ambiguity for wire in guessed)), None)

    def _hierarchy(self, declarations: Sequence[Declaration]) -> Hierarchy:
        return Hierarchy(declarations)

    @cached_property
    def _keeps_padding(self) -> bool:
        return True

    def _read(self, wire: int) -> ColumnValues:
        column, width, base, kind, _, members = self._channels[wire]
        if members:
            return ColumnValues(Logic.concatenate([member.bits(2, 1) for member in members]))
        if kind != "bits":
            return ColumnValues(column.texts())
        if base is None:
            return _guess_radix(column, width, self._keeps_padding)
        return ColumnValues(column.bits(base, width))


class OnChipCsv(CsvSource):
    def __init__(
        self, sheet: Sheet, channels: Sequence[ColumnFormat], windows: Windows, times: Times | None = None
    ) -> None:
        """`times` numbers every row. Without it, the samples are counted."""
        own = np.arange(len(windows.rows)) if times is None else times[windows.rows]
        super().__init__(sheet, channels, own, windows.rows, windows.segment_starts)
        self.windows = windows

    def _hierarchy(self, declarations: Sequence[Declaration]) -> Hierarchy:
        return probe_hierarchy(declarations)

    @cached_property
    def _keeps_padding(self) -> bool:
        """Whether some number still has its leading zeros. A spreadsheet would have made 7 of `007`."""
        return any(_PADDED_NUMBER.search(c.column.text) for c in self._channels if c.width > 1)


def _refuse_namesakes(sheet: Sheet, channels: Sequence[ColumnFormat]) -> None:
    text_of: dict[str, bytes] = {}
    for column, *_ in channels:
        if text_of.setdefault(column.heading, column.text) != column.text:
            raise TraceguardError(
                f"{sheet.name} has two different columns named {column.heading!r}. Rename one."
            )


def _without_prefix(column: Column) -> tuple[Column, Radix | None]:
    """Strip `0x` or `0b` from the cells, and return the radix that it states.

    One `0b10` may be hexadecimal, so `0b` counts only if the whole column has it.
    """
    text = b"\n" + column.plain
    if b"\n0x" in text and _HEX_PREFIX.search(text):
        if (is_bare := (column.lengths > 1) & ~column.starts_with(b"0x") & ~column.starts_with(b"x")).any():
            row = int(is_bare.argmax())
            raise column.error(row, "while other cells start with 0x. Write them all alike.")
        return column.with_text(text.replace(b"\n0x", b"\n")[1:]), 16
    if text.startswith(b"\n0b") and re.fullmatch(rb"(?:\n0b[01xz]{3,})+\n", text):
        return column.with_text(text.replace(b"\n0b", b"\n")[1:]), 2
    return column, None


def _radix_and_width(column: Column) -> tuple[Radix, int]:
    """The radix and width of a column whose heading has no range. Plain digits are decimal."""
    longest, used = int(column.lengths.max()), set(column.plain) - set(b"xz\n")
    is_padded = bool(_PADDED_NUMBER.search(column.plain))
    if used <= set(b"01") and (longest <= 1 or is_padded):
        return 2, max(longest, 1)
    if used & set(b"abcdef") or is_padded:
        return 16, 4 * longest
    return 10, max(32, (10**longest).bit_length() + 1)


def _guess_radix(column: Column, width: int, is_padded: bool) -> ColumnValues:
    """Read a column in its likeliest radix, and note if another is as likely.

    Analysers pad every radix but decimal to the signal's width. `is_padded` tells if that has survived.
    """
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
