"""Find the rows of a large table of variables by scope and by name, with no Python work for each."""

from __future__ import annotations

from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from traceguard.kernels import Indexes, Ints, inline, kernel
from traceguard.kernels.bits import GOLDEN_RATIO, multiply, shift_right
from traceguard.kernels.texts import ABSENT, Texts, TextTable
from traceguard.waves.hierarchy.declarations import Column, Declarations, Rows
from traceguard.waves.hierarchy.paths import (
    BETWEEN_LEVELS,
    Scope,
    last_level_start,
    mark_levels,
    without_ranges,
)
from traceguard.waves.hierarchy.patterns import NamePatterns, patterns_of
from traceguard.waves.hierarchy.scope_tree import ScopeTree, grow_tree


class References:
    """Takes all the distinct references of a file apart at once, into inner levels, name and range."""

    def __init__(self, table: TextTable) -> None:
        self._table = table
        patterns, self._pattern_of = patterns_of(table)
        self._names = without_ranges(patterns.lines("latin-1"))  # a letter for each byte, to measure them
        names = self._names.encode("latin-1").decode(errors="replace")
        lines = mark_levels(names.replace(" [", "["))
        self._paths = lines.split("\n") if BETWEEN_LEVELS in lines else []
        if self._paths:
            lines = "\n".join(path.rpartition(BETWEEN_LEVELS)[2] for path in self._paths)
        self.name_patterns = NamePatterns(table, self._pattern_of, lines)

    def inner_paths(self) -> tuple[str, Column]:
        """The distinct `a/b` of names such as `a/b/c`, as lines, and each reference's line, or ABSENT."""
        if not self._paths:
            return "", np.full(len(self._table), ABSENT, np.int32)
        both = zip(self._names.split("\n"), self._paths, strict=True)
        starts = [last_level_start(name) if BETWEEN_LEVELS in path else 1 for name, path in both]
        paths, lengths = TextTable(), np.array(starts, np.int32)[self._pattern_of] - 1
        path_of = paths.number(self._beginnings(lengths))
        return paths.lines().replace(" [", "["), np.where(lengths, path_of, ABSENT)

    def names(self) -> Column:
        """Number the references, giving one number to those that differ only in their ranges."""
        if np.array_equal(self._without_ranges.ends, self._table.texts.ends):
            return np.arange(len(self._table), dtype=np.int32)
        return TextTable().number(self._without_ranges)

    def ranges(self) -> Column:
        """Number the references, giving one number to those with the same range and the same escaping."""
        texts = self._table.texts
        is_escaped = texts.array.take(texts.starts) == ord("\\")
        numbers = 2 * TextTable().number(texts._replace(starts=self._without_ranges.ends))
        numbers += is_escaped
        return numbers

    @cached_property
    def _without_ranges(self) -> Texts:
        _, starts, ends = Texts.split(self._names.encode("latin-1"))
        return self._beginnings((ends - starts).take(self._pattern_of))

    def _beginnings(self, lengths: Column) -> Texts:
        texts = self._table.texts
        return texts._replace(ends=texts.starts + lengths)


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
        """The starts and stops of the runs of a scope's own variables."""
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
        columns = table.reference_of, table.form_of
        count = _group_namesakes(*runs, *columns, *names, latest, group_of, firsts, shapes)
        return Namesakes(group_of, firsts[:count], shapes[:count])

    @cached_property
    def _placed(self) -> tuple[ScopeTree, Runs]:
        """The tree and the runs. A run ends where the written scope or the path inside the names changes."""
        table = self.declarations
        is_start = np.append(True, table.scope_of[1:] != table.scope_of[:-1])
        paths, path_of = self.references.inner_paths()
        if paths:
            is_start[1:] |= np.diff(path_of[table.reference_of]) != 0
        starts = np.flatnonzero(is_start)
        inner = path_of[table.reference_of[starts]]
        tree, nodes = grow_tree(table.scopes, paths, table.scope_of[starts], inner)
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
    """Fill the columns of `Namesakes` from runs that are sorted by node, and return the number of groups.

    `latest` has, for each name, its last node and its first row there.
    """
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
