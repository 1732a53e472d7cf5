"""The variables of a GHW file, and the scalars that each consists of.

A port that is connected to some bits of a vector shares their scalars, and pywellen counts those bits from
the wrong end. It also takes every vector for `N downto 0`. The hierarchy lists each signal's scalars, but
only its type says how many those are, and how they are indexed.
"""

from __future__ import annotations

import io
from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise
from math import prod
from typing import Any, BinaryIO, NamedTuple

from traceguard.waves.hierarchy.paths import Scope
from traceguard.waves.hierarchy.signals import TEXT_KINDS, TEXT_WIDTH, Declaration, Kind

_SIGNED = {"Integer", "Int", "ShortInt", "LongInt", "Byte"}
_ONE_SCALAR = {"Integer", "Enum", "Time", "Real", "Event"}  # the last is an enumeration of one value

_BOOLEAN, _ENUMERATION, _REAL, _PHYSICAL = 22, 23, 27, (28, 29)
_ARRAY, _RECORD, _SCALAR_SUBTYPE, _BOUNDED, _STILL_UNBOUNDED = 31, 32, 34, (35, 38), (37, 39)
_END, _GENERATE_FOR, _SCOPE_END, _FIRST_SIGNAL = 0, 5, 15, 16  # the kinds of entry in the hierarchy
_DOWNTO = 128


class GhwVariables:
    """The declarations of a GHW, and pywellen's variable for each of their wires."""

    def __init__(self, waveform: Any, file: BinaryIO) -> None:
        self._wire_of: dict[str, int] = {}
        self.firsts: list[Any] = []  # of each wire
        parts = list(_with_scalars(waveform.all_vars(), _read_scalars(file)))
        self._scalars = {variable.full_name: own for variable, own in parts}
        self.declarations = list(self._declarations(waveform, ()))
        self._slices = _slices(parts)

    def find(self, declared: Declaration, _row: int) -> tuple[Any, int]:
        """The variable that holds a wire, and the wire's lowest bit there."""
        variable = self.firsts[declared.wire]
        return self._slices.get(str(variable.signal_id), (variable, 0))

    def _declarations(self, holder: Any, scope: Scope) -> Iterator[Declaration]:
        for variable in holder.vars():
            wire = self._wire_of.setdefault(str(variable.signal_id), len(self.firsts))
            if wire == len(self.firsts):
                self.firsts.append(variable)
            *outer, name = _inside(scope, variable.name)
            kind = _kind(variable)
            width = TEXT_WIDTH if kind in TEXT_KINDS else variable.bitwidth
            own = self._scalars[variable.full_name]
            left, right = (own[0].place, own[-1].place) if len(own) == width > 1 else (width - 1, 0)
            reference = f"{name} [{left}:{right}]" if width > 1 else name
            yield Declaration(tuple(outer), reference, width, wire, kind, variable.var_type in _SIGNED)
        for child in holder.scopes():
            yield from self._declarations(child, _inside(scope, child.name))


def _with_scalars(
    variables: Sequence[Any], scalars: Sequence[Scalar]
) -> Iterator[tuple[Any, Sequence[Scalar]]]:
    sizes = [1 if variable.var_type in _ONE_SCALAR else variable.bitwidth for variable in variables]
    if sum(sizes) != len(scalars):
        raise ValueError("its signals do not fit their types")
    for variable, (start, stop) in zip(variables, pairwise(accumulate(sizes, initial=0)), strict=True):
        yield variable, scalars[start:stop]


def _slices(variables: Sequence[tuple[Any, Sequence[Scalar]]]) -> dict[str, tuple[Any, int]]:
    """Map the id of each variable that lies in an earlier one to that one, and its lowest bit there."""
    holders: dict[int, tuple[Any, int]] = {}  # of each scalar
    slices = {}
    for variable, own in variables:
        if own and own[-1].number in holders:
            slices[str(variable.signal_id)] = holders[own[-1].number]
        else:
            holders |= {scalar.number: (variable, bit) for bit, scalar in enumerate(reversed(own))}
    return slices


def _inside(scope: Scope, name: str) -> Scope:
    """The path of a name in a scope. pywellen makes an array a scope, so `[2]` joins the array's name."""
    return (*scope[:-1], scope[-1] + name) if scope and name.startswith("[") else (*scope, name)


def _kind(variable: Any) -> Kind:
    if variable.is_real or variable.is_string:
        return "real" if variable.is_real else "string"
    return "parameter" if variable.var_type == "Parameter" else "bits"


class _Type(NamedTuple):
    kind: int  # of its base type
    indexes: list[int | None] | None  # of each scalar in its innermost array; None while it is unbounded
    members: tuple[_Type, ...] = ()  # a record's fields, or an array's element
    dimensions: int = 0


class Scalar(NamedTuple):
    number: int
    place: int | None  # if it is an element of an array


def _read_scalars(ghw: BinaryIO) -> list[Scalar]:
    """Read the scalars of all signals, in order, and each signal's from left to right."""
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
        """Read a number in LEB128."""
        number, shift, byte = 0, 0, 128
        while byte > 127:
            byte = self.byte()
            number, shift = number | (byte & 127) << shift, shift + 7
        return number - (1 << shift) if is_signed and byte & 64 else number

    def value(self, kind: int) -> int:
        """Read a value of a type of this kind. A real is only skipped."""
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
            indexes = [index for field in fields for index in field.indexes or ()]
            return _Type(kind, indexes if is_bounded else None, fields)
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
