"""A hierarchy that makes its signals only when they are asked for.

It decides nothing by itself. For each question it picks the variables that could matter, and has an ordinary
hierarchy of those give the answer.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from traceguard.kernels.numbering import Numbering
from traceguard.kernels.texts import ABSENT
from traceguard.waves.hierarchy.declarations import Column, Declarations, Rows
from traceguard.waves.hierarchy.name_index import NameIndex
from traceguard.waves.hierarchy.paths import Scope, last_word, levels, name_pattern
from traceguard.waves.hierarchy.patterns import Choice
from traceguard.waves.hierarchy.signals import ALIASES_KEPT, Hierarchy, NameFilter, Signal

EVERYTHING = NameFilter()
FEWEST_VARIABLES = 2000
_MOST_COMPARED, _SUGGESTIONS_PER_PART = 20_000, 100
_FEWEST_ROWS = 200  # the aliases among fewer are merged faster one by one


def hierarchy_of(declarations: Declarations) -> Hierarchy:
    if len(declarations) < FEWEST_VARIABLES:
        return Hierarchy(declarations)
    return _ColumnarHierarchy(NameIndex(declarations))


class _ColumnarHierarchy(Hierarchy):
    def __init__(self, index: NameIndex, name_filter: NameFilter = EVERYTHING) -> None:
        super().__init__(index.declarations)
        self._index, self._filter = index, name_filter
        self._by_holder: dict[Scope, Hierarchy] = {}
        self._by_word: dict[str, Hierarchy] = {}

    @cached_property
    def signals(self) -> list[Signal]:
        return self._excerpt(self._rows).signals

    def _name_patterns(self) -> Iterable[str]:
        return self._chosen.name_patterns

    @cached_property
    def scopes(self) -> list[Scope]:
        return list(self._index.tree)

    @cached_property
    def children(self) -> Mapping[Scope, Iterable[Scope]]:
        return self._index.tree

    def members(self, scope: Scope) -> dict[str, Signal]:
        return self._holder(scope).members(scope)

    def signals_in(self, scope: Scope) -> list[Signal]:
        return self._holder(scope).signals_in(scope)

    def signals_within(self, scope: Scope) -> list[Signal]:
        return self._excerpt(self._within(scope)).signals if scope else self.signals

    def _inner_scopes(self, scope: Scope) -> Iterable[Scope]:
        tree = self._index.tree
        nodes = tree.children(scope)
        return tree.scopes(self._chosen_levels.rows(tree.table.name_of, nodes, nodes + 1))

    def _occupied_scopes(self) -> Iterable[Scope]:
        tree = self._index.tree
        inner = self._chosen_levels.rows(tree.table.name_of, np.array([1]), np.array([len(tree)]))
        is_occupied = np.zeros(len(tree), bool)
        for nodes in (0, tree.table.parents[inner], self._index.nodes_of(self._rows)):
            is_occupied[nodes] = True
        return tree.scopes(np.flatnonzero(is_occupied))

    def in_order(self, scopes: Iterable[Scope]) -> list[Scope]:
        tree = self._index.tree
        return list(tree.scopes(np.array(sorted(set(map(tree.node, scopes))), np.intp)))

    def scopes_ending(self, ending: Scope) -> list[Scope]:
        return list(self._index.tree.scopes(self._index.tree.ending(ending)))

    def _prefiltered(self, name_filter: NameFilter) -> Hierarchy:
        if names := name_filter.names:
            name_filter = name_filter._replace(test=set(map(name_pattern, names)).__contains__)
        return _ColumnarHierarchy(self._index, name_filter)

    def matching(self, name: str, scope: Scope = ()) -> list[Signal]:
        word, index = last_word(name), self._index
        if word not in self._by_word:
            rows = index.rows_with(index.declarations.references.with_word(word)) if word else slice(None)
            self._by_word[word] = self._excerpt(rows)
        return self._by_word[word].matching(name, scope)

    def paths_like(self, name: str, scope: Scope = ()) -> list[str]:
        """The paths that hold the name's last word or half of it, since one typo leaves a half intact."""
        if len(self._index.declarations) <= _MOST_COMPARED:
            return super().paths_like(name, scope)
        word, paths = last_word(name), []
        for part in (word, word[: len(word) // 2], word[len(word) // 2 :], ""):
            near = _ColumnarHierarchy(self._index, NameFilter(frozenset({name_pattern(part)})))
            for holder in ((*scope, *levels(name)[:-1]), scope):
                paths += self._excerpt(near._within(holder)[:_SUGGESTIONS_PER_PART]).paths
        return list(dict.fromkeys(paths))

    def _counted_within(self, scope: Scope, most_wires: int | None) -> dict[Signal, int]:
        return self._counted(self._within(scope), most_wires)

    def _counted_in_children(self, scope: Scope, most_wires: int) -> dict[Signal, int]:
        parents, rows = self._rows_by_parent
        return self._counted(rows[self._index.tree.span_in(parents, scope)], most_wires)

    def size(self, scope: Scope) -> int:
        node = self._index.tree.node(scope)
        return 0 if node == ABSENT else self._sizes.item(node)

    def total_size(self, scope: Scope) -> int:
        node = self._index.tree.node(scope)
        return 0 if node == ABSENT else self._total_sizes.item(node)

    @cached_property
    def _sizes(self) -> NDArray[np.int64]:
        """The number of signals in each scope.

        Namesakes may join into one signal. One group of each shape shows how many signals all such groups
        lose.
        """
        index = self._index
        group_of, firsts, shapes = index.namesakes
        sizes = np.zeros(len(index.tree), np.int64)
        np.add.at(sizes, index.runs.nodes, index.runs.stops - index.runs.starts)
        if len(firsts):
            _, examples, shape_of = np.unique(shapes, return_index=True, return_inverse=True)
            rows = np.flatnonzero(np.isin(group_of, examples + 1, kind="table"))
            rows = rows[np.argsort(shape_of[group_of[rows] - 1], kind="stable")]
            groups = np.split(rows, np.flatnonzero(np.diff(group_of[rows])) + 1)
            losses = np.array([len(group) - len(self._excerpt(group).signals) for group in groups])
            np.subtract.at(sizes, index.nodes_of(firsts), losses[shape_of])
        return sizes

    @cached_property
    def _total_sizes(self) -> NDArray[np.int64]:
        return self._index.tree.totals(self._sizes)

    @cached_property
    def _chosen(self) -> Choice:
        return Choice(self._index.references.name_patterns, self._filter)

    @cached_property
    def _chosen_levels(self) -> Choice:
        return Choice(self._index.tree.name_patterns, self._filter)

    @cached_property
    def _rows(self) -> Rows:
        table = self._index.declarations
        return self._chosen.rows(table.reference_of, np.array([0]), np.array([len(table)]))

    @cached_property
    def _rows_by_parent(self) -> tuple[Column, Rows]:
        nodes = self._index.nodes_of(self._rows)
        rows, nodes = self._rows[nodes > 0], nodes[nodes > 0]
        parents = self._index.tree.table.parents[nodes]
        order = np.lexsort([nodes, parents])
        return parents[order], rows[order]

    def _within(self, scope: Scope) -> Rows:
        if not scope:
            return self._rows
        return self._chosen.rows(self._index.declarations.reference_of, *self._index.runs_within(scope))

    def _holder(self, scope: Scope) -> Hierarchy:
        if scope not in self._by_holder:
            rows = self._chosen.rows(self._index.declarations.reference_of, *self._index.runs_in(scope))
            self._by_holder[scope] = self._excerpt(rows)
        return self._by_holder[scope]

    def _counted(self, rows: Rows, most_wires: int | None) -> dict[Signal, int]:
        counts = _alias_counts(self._index, rows, most_wires)
        found = dict.fromkeys(self._excerpt(rows[counts > 0]).signals, 1)
        for place in np.flatnonzero(counts > 1).tolist():
            found[self._excerpt(rows[place : place + 1]).signals[0]] = counts.item(place)
        return found

    def _excerpt(self, rows: Rows | slice) -> Hierarchy:
        """An ordinary hierarchy of some variables."""
        return Hierarchy(self._index.declarations.at(rows))


def _alias_counts(index: NameIndex, rows: Rows, most_wires: int | None) -> Rows:
    """How many aliases each row stands for, as `Selection.distinct_within` describes. Most get 0."""
    table, counts = index.declarations, np.ones(len(rows), np.intp)
    if len(rows) < _FEWEST_ROWS:
        return counts
    places = np.flatnonzero(index.namesakes.group_of[rows] == 0)  # the parts of a vector stay together
    rows = rows[places]
    kinds = _numbered(table.reference_of[rows], table.form_of[rows], index.tree.depths[index.nodes_of(rows)])
    aliases = _numbered(kinds, table.wires[rows])
    ranks, sizes = _ranks(aliases), np.bincount(aliases)[aliases]
    # The first aliases stand for themselves, the last that is kept for the rest too, and those for none.
    counts[places] = np.where(ranks == ALIASES_KEPT - 1, sizes - ranks, ranks < ALIASES_KEPT)
    if most_wires is not None:
        earlier_wires = _ranks(kinds[ranks == 0])[aliases]  # of the same kind
        counts[places[earlier_wires >= most_wires]] = 0
    return counts


def _numbered(*columns: Column) -> Column:
    return Numbering(len(columns)).numbers(np.stack(columns, axis=1, dtype=np.int64))


def _ranks(groups: Column) -> Rows:
    """For each element, how many of its group come before it."""
    order, sizes = np.argsort(groups, kind="stable"), np.bincount(groups)
    ranks = np.empty_like(order)
    ranks[order] = np.arange(len(order)) - np.repeat(sizes.cumsum() - sizes, sizes)
    return ranks
