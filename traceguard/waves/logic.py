"""Columns of four-state values of any width."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Plane: TypeAlias = NDArray[Any]
Mask: TypeAlias = NDArray[np.bool_]


def word_count(width: int) -> int:
    return max(1, (width + 63) // 64)


class Logic:
    """One value per row, as two planes of bits: 0 is (0, 0), 1 is (1, 0), x is (0, 1) and z is (1, 1).

    A plane holds one bool per row for one bit, one uint64 for up to 64 bits, and beyond that a row of
    uint64, lowest word first. Bits past the width are 0. `unknown` may be None if every bit is known.
    Planes are shared between columns, so nobody writes to them.
    """

    __slots__ = ("unknown", "value", "width")

    def __init__(self, width: int, value: Plane, unknown: Plane | None = None) -> None:
        self.width = width
        self.value = value
        self.unknown = unknown

    @staticmethod
    def from_words(width: int, value: Plane, unknown: Plane | None = None) -> Logic:
        """Make a column from planes of shape (rows, words)."""
        wide = Logic(width, value, unknown)
        if width > 64:
            return wide
        return wide.map(lambda plane: plane[:, 0].astype(bool) if width == 1 else plane[:, 0])

    @staticmethod
    def from_numbers(width: int, value: Plane, unknown: Plane | None = None) -> Logic:
        """Make a column from planes of integers, truncated to the width as two's complement."""
        return Logic(width, value, unknown).map(lambda plane: _plane_of(plane, width))

    @staticmethod
    def constant(width: int, value: int, unknown: int = 0) -> Logic:
        """Make a column of a single row."""
        planes = np.array([[value], [unknown]], object)
        return Logic.from_numbers(width, planes[0], planes[1] if unknown else None)

    @staticmethod
    def stack(columns: Sequence[Logic]) -> Logic:
        """The rows of one column after those of another."""
        value = np.concatenate([column.value for column in columns])
        if all(column.unknown is None for column in columns):
            return Logic(columns[0].width, value)
        return Logic(columns[0].width, value, np.concatenate([column.unknown_plane for column in columns]))

    @staticmethod
    def concatenate(parts: Sequence[Logic]) -> Logic:
        """Join columns side by side, like `{a, b, c}`: the first part is the most significant."""
        widths = [part.width for part in parts]
        value = _side_by_side([part.value for part in parts], widths)
        if all(part.unknown is None for part in parts):
            return Logic.from_words(sum(widths), value)
        unknown = _side_by_side([part.unknown_plane for part in parts], widths)
        return Logic.from_words(sum(widths), value, unknown)

    def __len__(self) -> int:
        return len(self.value)

    def __getitem__(self, rows: slice | Plane) -> Logic:
        return Logic(self.width, self.value[rows], None if self.unknown is None else self.unknown[rows])

    def map(self, change: Callable[[Plane], Plane]) -> Logic:
        return Logic(self.width, change(self.value), None if self.unknown is None else change(self.unknown))

    def copy(self) -> Logic:
        """Copy the planes, so that the result does not keep a larger column alive."""
        return self.map(np.copy)

    def repeated(self, count: int) -> Logic:
        """Repeat the only row `count` times."""
        if self.width == 1:  # NumPy's fast loops over bools need real rows
            return self.map(lambda plane: np.full(count, plane[0]))
        return self.map(lambda plane: np.broadcast_to(plane, (count, *plane.shape[1:])))

    def compact(self) -> Logic:
        """Drop the unknown plane if it marks nothing."""
        return self if self.unknown is None or self.unknown.any() else Logic(self.width, self.value)

    @property
    def unknown_plane(self) -> Plane:
        return np.zeros(self.value.shape, self.value.dtype) if self.unknown is None else self.unknown

    @property
    def ones(self) -> Plane:
        """The bits that are known to be 1."""
        return self.value if self.unknown is None else self.value & ~self.unknown

    def is_true(self) -> Mask:
        return any_bit(self.ones)

    def is_false(self) -> Mask:
        """Rows that are known to be 0. An unknown row is neither true nor false."""
        return ~any_bit(self.value if self.unknown is None else self.value | self.unknown)

    def is_unknown(self) -> Mask:
        return np.zeros(len(self), bool) if self.unknown is None else any_bit(self.unknown)

    def differs(self, other: Logic) -> Mask:
        """Compare with another column row by row, like `!==`."""
        different = any_bit(self.value != other.value)
        if self.unknown is None and other.unknown is None:
            return different
        return different | any_bit(self.unknown_plane != other.unknown_plane)

    def bits(self, low: int, width: int) -> Logic:
        """Select `[low +: width]`, counted from bit 0. Bits above the top are 0."""
        if low == 0 and width == self.width:
            return self
        unknown = None if self.unknown is None else _bits_of(self.unknown, low, width)
        return Logic.from_words(width, _bits_of(self.value, low, width), unknown)

    def text(self, row: int) -> str:
        """Spell one row in the digits `01xz`, at full width."""
        single = self[np.array([row])]
        planes = single.value, single.unknown_plane
        value, unknown = (f"{int(numbers(plane)[0]):0{self.width}b}" for plane in planes)
        return "".join("01xz"[int(u + v, 2)] for u, v in zip(unknown, value, strict=True))


def any_bit(plane: Plane) -> Mask:
    set_bits: Mask = plane if plane.dtype == bool else plane != 0
    return set_bits if plane.ndim == 1 else np.asarray(set_bits.any(axis=1))


def words(plane: Plane) -> Plane:
    """A plane of any width in the shape (rows, words)."""
    return plane if plane.ndim == 2 else plane.astype(np.uint64, copy=False)[:, None]


def numbers(plane: Plane) -> Plane:
    """A plane as one integer per row: uint64 where that holds it, else Python's own."""
    if plane.ndim == 1:
        return plane.astype(np.uint64, copy=False)
    size, raw = 8 * plane.shape[1], plane.astype("<u8").tobytes()
    integers = [int.from_bytes(raw[at : at + size], "little") for at in range(0, len(raw), size)]
    return np.array(integers, object)


def _plane_of(integers: Plane, width: int) -> Plane:
    top = (1 << width) - 1
    if width > 64:
        size = word_count(width)
        raw = b"".join((integer & top).to_bytes(8 * size, "little") for integer in integers.tolist())
        return np.frombuffer(raw, "<u8").reshape(-1, size)
    low = (integers & top).astype(np.uint64) if integers.dtype == object else integers.astype(np.uint64) & top
    return low.astype(bool) if width == 1 else low


def _bits_of(plane: Plane, low: int, width: int) -> Plane:
    source, (first, shift) = words(plane), divmod(low, 64)
    result = np.zeros((len(plane), word_count(width)), np.uint64)
    lower, upper = (source[:, start : start + result.shape[1]] for start in (first, first + 1))
    result[:, : lower.shape[1]] = lower >> shift
    if shift:
        result[:, : upper.shape[1]] |= upper << (64 - shift)
    result[:, -1] &= (1 << (width - 64 * (result.shape[1] - 1))) - 1
    return result


def _side_by_side(planes: Sequence[Plane], widths: Sequence[int]) -> Plane:
    low = sum(widths)
    result = np.zeros((len(planes[0]), word_count(low)), np.uint64)
    for plane, width in zip(planes, widths, strict=True):
        low -= width
        part, (first, shift) = words(plane), divmod(low, 64)
        lower, upper = (result[:, start : start + part.shape[1]] for start in (first, first + 1))
        lower |= part[:, : lower.shape[1]] << shift
        if shift + width > 64 and shift:
            upper |= part[:, : upper.shape[1]] >> (64 - shift)
    return result
