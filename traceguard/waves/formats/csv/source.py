"""Columns of a CSV file as the signals of a trace. A column is decoded only if it is read."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np

from traceguard.errors import TraceguardError
from traceguard.waves.changes import Times
from traceguard.waves.formats.csv import radix
from traceguard.waves.formats.csv.cells import Column, Radix
from traceguard.waves.formats.csv.sheet import Sheet
from traceguard.waves.formats.probes import probe_hierarchy
from traceguard.waves.hierarchy.paths import declared_width
from traceguard.waves.hierarchy.signals import (
    MAX_WIDTH,
    TEXT_WIDTH,
    Declaration,
    Hierarchy,
    Kind,
    Signal,
)
from traceguard.waves.logic import Logic, Plane
from traceguard.waves.memory import TableSource
from traceguard.waves.windows import Windows

_FRACTION = re.compile(rb"\s*-?\d*[.,]\d*[1-9]\d*\s*\n")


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
        """`stated` names its radix. Without a range or a `default_width`, its values tell the width."""
        width = declared_width(column.heading) or default_width
        if stated.lower() == "ascii" or column.holds_words:
            return ColumnFormat(column, TEXT_WIDTH, kind="string")
        if width is None and _FRACTION.match(column.text):
            return ColumnFormat(column, TEXT_WIDTH, kind="real")
        base = radix.stated_radix(stated)
        if base is None and width != 1:
            column, base = radix.without_prefix(column)
        if width is None and base:
            width = max(1, int(column.lengths.max()) * (base - 1).bit_length())
        if width is None:
            base, width = radix.unranged(column)
        if width > MAX_WIDTH:
            raise column.error(0, f"and is wider than the limit of {MAX_WIDTH:,} bits.")
        return ColumnFormat(column, width, 2 if width == 1 else base, signed=stated.lower() == "signed")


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
        self._reading = cache(self._read)
        declarations = [
            Declaration((), channel.column.heading, channel.width, wire, channel.kind, channel.signed)
            for wire, channel in enumerate(channels)
        ]
        hierarchy = self._hierarchy(declarations)
        super().__init__(
            sheet.name, hierarchy, times, lambda n: self._reading(n).values[rows], segment_starts
        )

    def ambiguity(self, signal: Signal) -> str | None:
        guessed = (wire for wire in signal.wires if self._channels[wire].radix is None)
        return next(filter(None, (self._reading(wire).ambiguity for wire in guessed)), None)

    def _hierarchy(self, declarations: Sequence[Declaration]) -> Hierarchy:
        return Hierarchy(declarations)

    @cached_property
    def _keeps_padding(self) -> bool:
        return True

    def _read(self, wire: int) -> radix.ColumnValues:
        column, width, base, kind, _, members = self._channels[wire]
        if members:
            return radix.ColumnValues(Logic.concatenate([member.bits(2, 1) for member in members]))
        if kind != "bits":
            return radix.ColumnValues(column.texts())
        if base is None:
            return radix.guess(column, width, self._keeps_padding)
        return radix.ColumnValues(column.bits(base, width))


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
        return radix.keeps_padding(channel.column for channel in self._channels if channel.width > 1)


def _refuse_namesakes(sheet: Sheet, channels: Sequence[ColumnFormat]) -> None:
    text_of: dict[str, bytes] = {}
    for column, *_ in channels:
        if text_of.setdefault(column.heading, column.text) != column.text:
            raise TraceguardError(
                f"{sheet.name} has two different columns named {column.heading!r}. Rename one."
            )
