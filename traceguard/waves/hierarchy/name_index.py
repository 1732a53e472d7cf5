"""Find the rows of a large table of variables by scope and by name, with no Python work for each."""

from __future__ import annotations

from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from traceguard.kernels import Indexes, Ints, inline, kernel
from traceguard.kernels.bits import GOLDEN_RATIO, multiply, shift_right
from traceguard.kernels.texts import ABSENT
from traceguard.waves.hierarchy.declarations import Column, Declarations, Rows
from traceguard.waves.hierarchy.paths import Scope
from traceguard.waves.hierarchy.references import References
from traceguard.waves.hierarchy.scope_tree import ScopeTree, grow_tree


class Runs(NamedTuple):
    """Stretches of rows that are in one scope."""

    starts: Rows
    stops: Rows
    nodes: Column


class Namesakes(NamedTuple):
    """Groups of variables in one scope whose names differ at most in their ranges."""

    group_of: Column  # each row's, counted from 1; 0 for none
    firsts: Column  # a row of each group
    shapes: NDArray[np.int64]  # a hash of each group's ranges and forms


class NameIndex:
    def __init__(self, declarations: Declarations) -> None:
        self.declarations = declarations
        self.references = References(declarations.references)

    @property
    def tree(self) -> ScopeTree:
        return self._placed[0]

    @property
    def runs(self) -> Runs:
        return self._placed[1]

    def nodes_of(self, rows: NDArray[np.integer]) -> Column:
        return self.runs.nodes[np.searchsorted(self.runs.starts, rows, "right") - 1]

    def runs_in(self, scope: Scope) -> tuple[Rows, Rows]:
        """Their starts and stops."""
        runs = self._runs_by_node
        own = self.tree.span_in(runs.nodes, scope)
        return runs.starts[own], runs.stops[own]

    def runs_within(self, scope: Scope) -> tuple[Rows, Rows]:
        is_within = self.tree.are_within(self.runs.nodes, scope)
        return self.runs.starts[is_within], self.runs.stops[is_within]

    def rows_with(self, references: Rows) -> Rows:
        is_wanted = np.zeros(len(self.declarations.references), bool)
        is_wanted[references] = True
        return np.flatnonzero(is_wanted[self.declarations.reference_of] if len(references) else ())

    @cached_property
    def namesakes(self) -> Namesakes:
        table = self.declarations
        runs = (*self._runs_by_node, len(self.runs.nodes))
        names = self.references.names(), self.references.ranges()
        latest = np.full((len(table.references), 2), ABSENT, np.int32)
        group_of = np.zeros_like(table.wires)
        firsts, shapes = np.empty(len(table) // 2, np.int32), np.empty(len(table) // 2, np.int64)
        count = _group_namesakes(
            *runs, table.reference_of, table.form_of, *names, latest, group_of, firsts, shapes
        )
        return Namesakes(group_of, firsts[:count], shapes[:count])

    @cached_property
    def _placed(self) -> tuple[ScopeTree, Runs]:
        """A run ends where the written scope changes, or the path inside the names does."""
        table = self.declarations
        is_start = np.append(True, table.scope_of[1:] != table.scope_of[:-1])
        paths, path_of = self.references.inner_paths()
        if paths:
            is_start[1:] |= np.diff(path_of[table.reference_of]) != 0
        starts = np.flatnonzero(is_start)
        tree, nodes = grow_tree(
            table.scopes, paths, table.scope_of[starts], path_of[table.reference_of[starts]]
        )
        return tree, Runs(starts, np.append(starts[1:], len(table)), nodes)

    @cached_property
    def _runs_by_node(self) -> Runs:
        if np.all(self.runs.nodes[:-1] <= self.runs.nodes[1:]):
            return self.runs
        order = np.argsort(self.runs.nodes, kind="stable")
        return Runs(self.runs.starts[order], self.runs.stops[order], self.runs.nodes[order])


@inline
def _shape(row: int, reference_of: Indexes, form_of: Indexes, ranges: Indexes) -> int:
    """A hash of a row's range and form, small enough for a group's sum not to overflow."""
    mixed = multiply(ranges[reference_of[row]] << 32 | form_of[row] + 1, GOLDEN_RATIO)
    return shift_right(multiply(mixed ^ shift_right(mixed, 32), GOLDEN_RATIO), 27)


@kernel
def _group_namesakes(
    starts: Ints,
    stops: Ints,
    nodes: Indexes,
    runs: int,
    reference_of: Indexes,
    form_of: Indexes,
    names: Indexes,
    ranges: Indexes,
    latest: Indexes,
    group_of: Indexes,
    firsts: Indexes,
    shapes: Ints,
) -> int:
    """The runs are sorted by node. `latest` has, for each name, its last node and its first row there."""
    count = 0
    for run in range(runs):
        for row in range(starts[run], stops[run]):
            at = 2 * names[reference_of[row]]
            if latest[at] != nodes[run]:
                latest[at], latest[at + 1] = nodes[run], row
                continue
            first = latest[at + 1]
            if not group_of[first]:
                firsts[count], shapes[count] = first, _shape(first, reference_of, form_of, ranges)
                count += 1
                group_of[first] = count
            group_of[row] = group_of[first]
            shapes[group_of[row] - 1] += _shape(row, reference_of, form_of, ranges)
    return count
