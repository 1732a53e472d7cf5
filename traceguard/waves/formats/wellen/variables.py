"""Which of pywellen's variables holds a wire."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import accumulate, pairwise
from typing import Any

from traceguard.waves.formats.wellen.ghw_scalars import Scalar
from traceguard.waves.hierarchy.paths import Scope
from traceguard.waves.hierarchy.signals import TEXT_WIDTH, Declaration, Kind

_SIGNED = {"Integer", "Int", "ShortInt", "LongInt", "Byte"}
_ONE_SCALAR = {"Integer", "Enum", "Time", "Real", "Event"}  # the last is an enumeration of one value


class GhwVariables:
    """We know them from pywellen alone."""

    def __init__(self, waveform: Any, scalars: Sequence[Scalar]) -> None:
        self._wire_of: dict[str, int] = {}
        self.firsts: list[Any] = []  # of each wire
        parts = list(_with_scalars(waveform.all_vars(), scalars))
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
            width = TEXT_WIDTH if kind in ("real", "string") else variable.bitwidth
            own = self._scalars[variable.full_name]
            left, right = (own[0].place, own[-1].place) if len(own) == width > 1 else (width - 1, 0)
            reference = f"{name} [{left}:{right}]" if width > 1 else name
            yield Declaration(tuple(outer), reference, width, wire, kind, variable.var_type in _SIGNED)
        for child in holder.scopes():
            yield from self._declarations(child, _inside(scope, child.name))


class FstVariables:
    """pywellen numbers wires as the file does."""

    def __init__(self, waveform: Any) -> None:
        self._all = waveform.all_vars()

    def find(self, declared: Declaration, row: int) -> tuple[Any, int] | None:
        """None for a part of a vector that pywellen has joined with others, and for an event."""
        variable = self._with_id(f"SignalId({declared.wire})", (row, declared.wire))
        return None if variable is None or (variable.bitwidth == 0 and declared.width) else (variable, 0)

    def _with_id(self, wanted: str, likely_rows: tuple[int, ...]) -> Any:
        for row in likely_rows:
            if row < len(self._all) and str(self._all[row].signal_id) == wanted:
                return self._all[row]
        return self._by_id.get(wanted)

    @cached_property
    def _by_id(self) -> dict[str, Any]:
        return {str(variable.signal_id): variable for variable in self._all}


def _with_scalars(
    variables: Sequence[Any], scalars: Sequence[Scalar]
) -> Iterator[tuple[Any, Sequence[Scalar]]]:
    sizes = [1 if variable.var_type in _ONE_SCALAR else variable.bitwidth for variable in variables]
    if sum(sizes) != len(scalars):
        raise ValueError("its signals do not fit their types")
    for variable, (start, stop) in zip(variables, pairwise(accumulate(sizes, initial=0)), strict=True):
        yield variable, scalars[start:stop]


def _slices(variables: Sequence[tuple[Any, Sequence[Scalar]]]) -> dict[str, tuple[Any, int]]:
    """By the id of each variable that lies in an earlier one: that one, and its lowest bit there."""
    holders: dict[int, tuple[Any, int]] = {}  # of each scalar
    slices = {}
    for variable, own in variables:
        if own and own[-1].number in holders:
            slices[str(variable.signal_id)] = holders[own[-1].number]
        else:
            holders |= {scalar.number: (variable, bit) for bit, scalar in enumerate(reversed(own))}
    return slices


def _inside(scope: Scope, name: str) -> Scope:
    """pywellen makes an array a scope, with members such as `[2]`."""
    return (*scope[:-1], scope[-1] + name) if scope and name.startswith("[") else (*scope, name)


def _kind(variable: Any) -> Kind:
    if variable.is_real or variable.is_string:
        return "real" if variable.is_real else "string"
    return "parameter" if variable.var_type == "Parameter" else "bits"
