"""The scopes and variables of a file as columns, since a million of them are too many for Python objects."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from traceguard.kernels.texts import Texts, TextTable
from traceguard.waves.hierarchy.paths import Scope
from traceguard.waves.hierarchy.signals import Declaration, Kind

Column: TypeAlias = NDArray[np.int32]
Rows: TypeAlias = NDArray[np.intp]

MAX_DEPTH = 500  # of scopes
MAX_HEADER = 1 << 30


class Form(NamedTuple):
    width: int
    kind: Kind
    signed: bool


class ScopeTable:
    """The scopes of a file as columns. Row 0 is the top level, and each other comes after its parent."""

    def __init__(self, parents: Column, names: TextTable, name_of: Column) -> None:
        self.parents, self.names, self.name_of = parents, names, name_of
        self._paths: dict[int, Scope] = {0: ()}

    def __len__(self) -> int:
        return len(self.parents)

    def path(self, row: int) -> Scope:
        missing = []
        while row not in self._paths:
            missing.append(row)
            row = self.parents.item(row)
        path = self._paths[row]
        for inner in reversed(missing):
            self._paths[inner] = path = (*path, self.names[self.name_of.item(inner)])
        return path


@dataclass(eq=False)
class Declarations:
    """The variables of a file, with a row for each. `scope_of` holds numbers in `scopes`, and so on."""

    scopes: ScopeTable
    scope_of: Column
    references: TextTable
    reference_of: Column
    forms: Sequence[Form]
    form_of: Column
    wires: Column  # numbered in the order of their first appearance

    def __len__(self) -> int:
        return len(self.wires)

    def __iter__(self) -> Iterator[Declaration]:
        return iter(self.at(slice(None)))

    def at(self, rows: NDArray[np.integer] | slice) -> list[Declaration]:
        wires = self.wires[rows]
        columns = self.scope_of[rows], self.reference_of[rows], self.form_of[rows], wires
        stored_forms = self.form_of[self.first_rows(wires)]
        return list(map(self._declaration, *(column.tolist() for column in (*columns, stored_forms))))

    def first_rows(self, wires: Column) -> Rows:
        """The first variable of each wire."""
        return np.searchsorted(self._latest_wires, wires)

    @cached_property
    def _latest_wires(self) -> Column:
        """The highest wire up to each row. It rises just where a wire first appears."""
        return np.maximum.accumulate(self.wires)

    def _declaration(self, scope: int, reference: int, form: int, wire: int, stored_form: int) -> Declaration:
        own, stored = self.forms[form], self.forms[stored_form]
        width, kind, _ = own if own.width == stored.width else stored  # an alias shows what its wire stores
        text = self.references[reference].strip()
        return Declaration(self.scopes.path(scope), text, width, wire, kind, own.signed)


class DeclarationsBuilder:
    """Collects `Declarations` in bytearrays, which grow in place. Scopes are numbered as added, from 1."""

    def __init__(self) -> None:
        self._references, self._scope_names = TextTable(), TextTable()
        self._variables = [bytearray() for _ in range(4)]
        self._scopes = [bytearray(np.int32(0).tobytes()) for _ in range(2)]  # the top level

    def add_variables(self, scopes: Column, references: Texts, forms: Column, wires: Column) -> None:
        _extend(self._variables, scopes, self._references.number(references), forms, wires)

    def add_scopes(self, parents: Column, names: Texts) -> None:
        _extend(self._scopes, parents, self._scope_names.number(names))

    def finish(self, forms: Sequence[Form]) -> Declarations:
        scope_of, reference_of, form_of, wires, parents, name_of = (
            np.frombuffer(store, np.int32) for store in (*self._variables, *self._scopes)
        )
        scopes = ScopeTable(parents, self._scope_names, name_of)
        return Declarations(scopes, scope_of, self._references, reference_of, forms, form_of, wires)


def _extend(stores: Sequence[bytearray], *parts: Column) -> None:
    for store, part in zip(stores, parts, strict=True):
        store += part.data
