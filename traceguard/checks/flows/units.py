"""Cut the words of a flow's two ends into units that can be compared.

A unit is a word where both ends are as wide, and else the largest piece that both are made of. Its fields
are packed into one `value`. At the source, `unknown` marks the bits that may come out as anything.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from math import gcd
from typing import NamedTuple

import numpy as np

from traceguard.errors import TraceguardError, did_you_mean
from traceguard.protocols.decoding.tables import Table
from traceguard.sva.expr import Expr
from traceguard.text import listed
from traceguard.waves.logic import Logic, Mask, any_bit, words
from traceguard.waves.values import hexadecimal

DEFAULT_FIELDS = ("data", "keep", "last")
_ROUTING = ("id", "dest", "user", "channel")


class End(NamedTuple):
    name: str
    fields: Mapping[str, Expr]
    is_msb_first: bool = False


class FlowLayout:
    """Says which fields of a flow are compared, and at which widths."""

    def __init__(self, source: End, sink: End, asked: Sequence[str] | None, key: str | None) -> None:
        self.ends = source, sink
        self.key = key
        for end in self.ends:
            for name in [*(asked or ()), *([key] if key else [])]:
                if name not in end.fields:
                    advice = did_you_mean(name, end.fields, f"It has {listed(end.fields) or 'none'}.")
                    raise TraceguardError(f"--flow: {end.name} has no field {name!r}.{advice}")
        shared = [name for name in source.fields if name in sink.fields]
        usual = DEFAULT_FIELDS if "data" in shared else set(shared).difference(_ROUTING)
        names = list(asked or (name for name in shared if name in usual))
        if not asked and set(names) <= {"keep", "last"}:
            has = listed(f"{end.name} has {listed(end.fields) or 'no payload'}" for end in self.ends)
            raise TraceguardError(f"--flow finds no data to compare: {has}. Choose with --flow-fields.")
        self.uses_keep = not asked or "keep" in asked
        self.widths = {name: min(end.fields[name].width for end in self.ends) for name in names}
        self.is_split = "data" in names and source.fields["data"].width != sink.fields["data"].width
        if self.is_split:
            self.widths["data"] = gcd(*map(self._lane_width, self.ends))
            self.widths.pop("keep", None)

    def read(self, end: End) -> list[str]:
        """List the fields to sample at this end."""
        extra = [self.key, "keep" if self.uses_keep else None, "empty" if self.uses_keep else None]
        return list(dict.fromkeys([*self.widths, *(name for name in extra if name and name in end.fields)]))

    def units_per_word(self, end: End) -> int:
        return end.fields["data"].width // self.widths["data"] if self.is_split else 1

    def _lane_width(self, end: End) -> int:
        width, keep = end.fields["data"].width, end.fields.get("keep") if self.uses_keep else None
        if "empty" in end.fields and width % 8 == 0:
            return 8
        return width // keep.width if keep and width % keep.width == 0 else width

    def describe(self, units: Table, place: int) -> dict[str, str]:
        """Return one unit's fields in hexadecimal."""
        value, unknown = units["value"][[place]], units["unknown"][[place]]
        bits, texts = Logic.from_words(sum(self.widths.values()), value, unknown).text(0), {}
        for name, width in self.widths.items():
            texts[name], bits = hexadecimal(bits[:width]), bits[width:]
        return texts


class Cutter:
    """Turns one end's words into units, block after block."""

    def __init__(self, layout: FlowLayout, is_source: bool) -> None:
        self._layout = layout
        self._is_source = is_source
        self._end = layout.ends[not is_source]
        sink = layout.ends[1]
        has_no_nulls = not layout.uses_keep or sink.fields.keys().isdisjoint(("keep", "empty"))
        # A sink that cannot mark null bytes has to fill up a packet's last word.
        self._padding = layout.units_per_word(sink) if is_source and has_no_nulls else 1
        self._in_packet = 0

    def cut(self, moments: Table, columns: Mapping[str, Logic]) -> Table:
        fields = {name: columns[name].bits(0, width) for name, width in self._layout.widths.items()}
        if self._layout.key:
            moments = moments.with_columns(key=words(columns[self._layout.key].ones)[:, 0])
        if self._layout.is_split:
            moments, fields = self._split(moments, fields, columns)
        elif self._is_source and "data" in fields:
            fields["data"] = self._without_null_bytes(fields["data"], columns)
        packed = Logic.concatenate(list(fields.values()))
        return moments.with_columns(value=words(packed.value), unknown=words(packed.unknown_plane))

    def _kept(self, columns: Mapping[str, Logic], lanes: int) -> Mask | None:
        """Mark each word's kept lanes, lowest first, or return None if all are. An unknown keep keeps."""
        width = columns["data"].width
        if "empty" in columns and "last" in columns and width % 8 == 0:
            empty = words(columns["empty"].ones)[:, 0] * columns["last"].is_true()
            kept = np.arange(width // 8) >= empty[:, None]
        elif "keep" in columns and lanes % columns["keep"].width == 0:
            keep = columns["keep"]
            plane = words(keep.value if keep.unknown is None else keep.value | keep.unknown)
            if not any_bit(plane != words(Logic.constant(keep.width, -1).value)).any():
                return None
            kept = np.unpackbits(plane.view(np.uint8), axis=1, count=keep.width, bitorder="little").view(bool)
        else:
            return None
        return np.repeat(kept, lanes // kept.shape[1], axis=1)

    def _without_null_bytes(self, data: Logic, columns: Mapping[str, Logic]) -> Logic:
        kept = self._kept(columns, data.width // 8) if data.width % 8 == 0 else None
        if kept is None:
            return data
        nulls = np.zeros((len(data), 8 * words(data.value).shape[1]), np.uint8)
        nulls[:, : kept.shape[1]] = ~kept * np.uint8(255)
        unknown = words(data.unknown_plane) | nulls.view(np.uint64)
        return Logic.from_words(data.width, words(data.value) & ~unknown, unknown)

    def _split(
        self, moments: Table, fields: dict[str, Logic], columns: Mapping[str, Logic]
    ) -> tuple[Table, dict[str, Logic]]:
        data, width = columns["data"], self._layout.widths["data"]
        lanes = self._layout.units_per_word(self._end)
        order = slice(None, None, -1 if self._end.is_msb_first else 1)
        kept = self._kept(columns, lanes)
        owners, places = np.nonzero(np.ones((len(data), lanes), bool) if kept is None else kept[:, order])
        pieces = Logic.stack([data.bits(lane * width, width) for lane in range(lanes)][order])
        units = {name: column[owners] for name, column in fields.items()}
        units["data"] = pieces[places * len(data) + owners]
        if "last" in fields:
            ends = np.zeros(len(owners), bool)
            # A word of null bytes may end a packet. Its mark goes to the byte before.
            finals = np.searchsorted(owners, np.flatnonzero(fields["last"].is_true()), side="right") - 1
            ends[finals[finals >= 0]] = True
            units["last"] = Logic(1, ends, units["last"].unknown)
            if self._padding > 1:
                owners, units = self._padded(owners, units, ends)
        return moments.at(owners), units

    def _padded(
        self, owners: np.ndarray, units: dict[str, Logic], ends: Mask
    ) -> tuple[np.ndarray, dict[str, Logic]]:
        finals = np.flatnonzero(ends)
        lengths = np.diff(finals, prepend=-1 - self._in_packet)
        self._in_packet = len(ends) - 1 - int(finals[-1]) if len(finals) else self._in_packet + len(ends)
        copies = np.ones(len(ends), np.int64)
        copies[finals] += -lengths % self._padding
        sources = np.repeat(np.arange(len(ends)), copies)
        is_filler = np.diff(sources, prepend=-1) == 0
        padded = {name: column[sources] for name, column in units.items()}
        data = padded["data"]
        anything = Logic.constant(data.width, 0, -1)
        padded["data"] = Logic.stack([data, anything])[np.where(is_filler, len(data), np.arange(len(data)))]
        padded["last"] = Logic(1, ends[sources] & (np.diff(sources, append=-1) != 0))
        return owners[sources], padded
