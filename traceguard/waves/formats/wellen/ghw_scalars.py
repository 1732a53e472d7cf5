"""Which scalars each signal of a GHW consists of.

A port that is connected to some bits of a vector shares their scalars, and pywellen counts those bits from
the wrong end. It also takes every vector for `N downto 0`. The hierarchy lists each signal's scalars, but
only its type says how many those are, and how they are indexed.
"""

from __future__ import annotations

import io
from math import prod
from typing import BinaryIO, NamedTuple

_BOOLEAN, _ENUMERATION, _REAL, _PHYSICAL = 22, 23, 27, (28, 29)
_ARRAY, _RECORD, _SCALAR_SUBTYPE, _BOUNDED, _STILL_UNBOUNDED = 31, 32, 34, (35, 38), (37, 39)
_END, _GENERATE_FOR, _SCOPE_END, _FIRST_SIGNAL = 0, 5, 15, 16  # the kinds of entry in the hierarchy
_DOWNTO = 128


class _Type(NamedTuple):
    kind: int  # of its base type
    indexes: list[int | None] | None  # of each scalar in its innermost array; None while it is unbounded
    members: tuple[_Type, ...] = ()  # a record's fields, or an array's element
    dimensions: int = 0


class Scalar(NamedTuple):
    number: int
    place: int | None  # if it is an element of an array


def read_scalars(ghw: BinaryIO) -> list[Scalar]:
    """The scalars of all its signals, in order, and each signal's from left to right."""
    ghw.seek(0)
    content = ghw.read()
    reader = _GhwReader(content)
    reader.seek(content.index(b"EOS\0TYP\0"))
    count = int.from_bytes(reader.read(16)[12:], "little" if content[12] == 1 else "big")
    for _ in range(count):
        reader.types.append(reader.definition())
    reader.seek(content.index(b"HIE\0", reader.tell()) + 20)
    scalars: list[Scalar] = []
    while (kind := reader.byte()) != _END:
        if kind != _SCOPE_END:
            reader.number()  # its name
        if kind == _GENERATE_FOR:
            reader.value(reader.known_type().kind)
        elif kind >= _FIRST_SIGNAL:
            scalars += [Scalar(reader.number(), index) for index in reader.known_type().indexes or ()]
    return scalars


class _GhwReader(io.BytesIO):
    def __init__(self, content: bytes) -> None:
        super().__init__(content)
        self.types: list[_Type] = []

    def byte(self) -> int:
        return self.read(1)[0]

    def number(self, is_signed: bool = False) -> int:
        """In LEB128."""
        number, shift, byte = 0, 0, 128
        while byte > 127:
            byte = self.byte()
            number, shift = number | (byte & 127) << shift, shift + 7
        return number - (1 << shift) if is_signed and byte & 64 else number

    def value(self, kind: int) -> int:
        """A real is only skipped."""
        if kind == _REAL:
            self.read(8)
            return 0
        return self.byte() if kind in (_BOOLEAN, _ENUMERATION) else self.number(is_signed=True)

    def known_type(self) -> _Type:
        return self.types[self.number() - 1]

    def definition(self) -> _Type:
        kind, _name = self.byte(), self.number()
        if kind in (_BOOLEAN, _ENUMERATION, *_PHYSICAL):
            numbers_per_name = 2 if kind in _PHYSICAL else 1  # a unit has a value
            self._skip(numbers_per_name * self.number())
        elif kind == _ARRAY:
            element, dimensions = self.known_type(), self.number()
            self._skip(dimensions)
            return _Type(kind, None, (element,), dimensions)
        elif kind == _RECORD:
            named_fields = [(self.number(), self.known_type()) for _ in range(self.number())]
            fields = tuple(field for _, field in named_fields)
            is_bounded = all(field.indexes is not None for field in fields)
            return _Type(
                kind, [i for field in fields for i in field.indexes or ()] if is_bounded else None, fields
            )
        elif kind == _SCALAR_SUBTYPE:
            base = self.known_type()
            self._range()
            return base
        elif kind in _BOUNDED:
            base = self.known_type()
            return base._replace(indexes=self._bounded(base))
        elif kind in _STILL_UNBOUNDED:
            return self.known_type()
        return _Type(kind, [None])

    def _bounded(self, base: _Type) -> list[int | None]:
        """Read the bounds that a type lacks, and list the index of each of its scalars."""
        if base.indexes is not None:
            return base.indexes
        ranges = [self._range() for _ in range(base.dimensions)]
        inner = [index for member in base.members for index in self._bounded(member)]
        if ranges and inner == [None]:
            return [*ranges[-1]] * prod(map(len, ranges[:-1]))
        return inner * prod(map(len, ranges))

    def _range(self) -> range:
        kind = self.byte()
        left, right = self.value(kind & ~_DOWNTO), self.value(kind & ~_DOWNTO)
        return range(left, right - 1, -1) if kind & _DOWNTO else range(left, right + 1)

    def _skip(self, numbers: int) -> None:
        for _ in range(numbers):
            self.number()
