"""The scopes of a large file as its signals have them: split into levels, each once, and none empty."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from traceguard.kernels import Indexes, Ints, inline, kernel
from traceguard.kernels.numbering import Numbering, number_of
from traceguard.kernels.texts import ABSENT, Texts, TextTable
from traceguard.waves.hierarchy.declarations import Column, Rows, ScopeTable
from traceguard.waves.hierarchy.paths import BETWEEN_LEVELS, Scope, mark_levels
from traceguard.waves.hierarchy.patterns import NamePatterns, patterns_of
from traceguard.waves.logic import Mask


class ScopeTree(Mapping[Scope, Iterator[Scope]]):
    """Maps each scope to its children. A *node* is a row of its table, in the order of the file."""

    def __init__(self, table: ScopeTable, depths: Column) -> None:
        self.table, self.depths = table, depths
        self._nodes: dict[Scope, int] = {(): 0}

    def __len__(self) -> int:
        return len(self.table)

    def __iter__(self) -> Iterator[Scope]:
        return self.scopes(np.arange(len(self)))

    def __getitem__(self, scope: Scope) -> Iterator[Scope]:
        if self.node(scope) == ABSENT:
            raise KeyError(scope)
        return map(self._scope, self.children(scope).flat)

    def node(self, scope: Scope) -> int:
        """The node of a scope, or ABSENT if there is none."""
        if scope in self._nodes:
            return self._nodes[scope]
        node = 0
        for level in scope:
            key = node << 32 | self.table.names.find(level)
            nodes = self._with_keys(key, key + 1)
            if key < 0 or not len(nodes):
                return ABSENT
            node = nodes.item(0)
        self._nodes[scope] = node
        return node

    def span_in(self, nodes: Column, scope: Scope) -> slice:
        """The slice of a sorted column of nodes that holds a scope's node."""
        node = np.int32(self.node(scope))  # another type would have NumPy convert the column
        return slice(nodes.searchsorted(node), nodes.searchsorted(node, "right"))

    def children(self, scope: Scope) -> Rows:
        node = self.node(scope)
        return np.sort(self._with_keys(node << 32, (node + 1) << 32), kind="stable")

    def scopes(self, nodes: NDArray[np.integer]) -> Iterator[Scope]:
        """The scopes of some nodes, outermost first."""
        return map(self._scope, nodes[np.argsort(self.depths[nodes], kind="stable")].flat)

    def ending(self, ending: Scope) -> Rows:
        """The nodes whose paths end with these levels."""
        table = self.table
        found = outer = np.flatnonzero(self.depths >= len(ending))
        for level in reversed(ending):
            fits = table.name_of[outer] == table.names.find(level)
            found, outer = found[fits], table.parents[outer[fits]]
        return found

    def are_within(self, nodes: Column, scope: Scope) -> Mask:
        while (is_deeper := self.depths[nodes] > len(scope)).any():
            nodes = np.where(is_deeper, self.table.parents[nodes], nodes)
        return np.equal(nodes, self.node(scope))

    def totals(self, sizes: NDArray[np.int64]) -> NDArray[np.int64]:
        """Add to each node's size those of all below it."""
        totals = sizes.copy()
        _add_to_parents(self.table.parents, len(self), totals)
        return totals

    @cached_property
    def name_patterns(self) -> NamePatterns:
        patterns, pattern_of = patterns_of(self.table.names)
        return NamePatterns(self.table.names, pattern_of, patterns.lines())

    def _scope(self, node: int | np.integer) -> Scope:
        scope = self.table.path(int(node))
        self._nodes[scope] = int(node)
        return scope

    def _with_keys(self, first: int, stop: int) -> Rows:
        keys, nodes = self._by_key
        return nodes[keys.searchsorted(first) : keys.searchsorted(stop)]

    @cached_property
    def _by_key(self) -> tuple[NDArray[np.int64], Rows]:
        """The sorted keys, and their nodes. A key is a parent above a name, so siblings are in a row."""
        keys = self.table.parents[1:].astype(np.int64) << 32 | self.table.name_of[1:]
        order = np.argsort(keys, kind="stable")
        return keys[order], order + 1


def grow_tree(
    written: ScopeTable, inner_paths: str, scopes: Column, inner: Column
) -> tuple[ScopeTree, Column]:
    """The tree of some places, and the node of each.

    A place is a written scope, and then a line of `inner_paths` unless that is ABSENT.
    """
    terminators = f"\n{BETWEEN_LEVELS}".encode()
    marked = Texts.split(mark_levels(inner_paths + written.names.lines()).encode(), terminators)
    names = TextTable()
    levels = names.number(marked)
    # Line n has the levels from bounds[n] to bounds[n + 1].
    bounds = np.append(0, 1 + np.flatnonzero(marked.array.take(marked.ends) == ord("\n"))).astype(np.int32)
    line_of = written.name_of + inner_paths.count("\n")
    counts = np.append(np.diff(bounds), 0)  # of each line's levels; the last is for ABSENT
    keys = Numbering(1)
    keys.reserve(2 + int(counts.take(line_of[1:]).sum() + counts.take(inner).sum()))
    node_of, nodes = np.full(len(written), ABSENT, np.int32), np.empty_like(scopes)
    depths = np.zeros(len(keys.store), np.int32)
    tree = keys.store, keys.buckets, len(keys.buckets), depths
    count = _grow(scopes, inner, len(scopes), written.parents, line_of, bounds, levels, *tree, node_of, nodes)
    used = keys.store[:count, 0]
    parents, name_of = (used >> 32).astype(np.int32), used.astype(np.int32)
    return ScopeTree(ScopeTable(parents, names, name_of), depths[:count]), nodes


@kernel
def _grow(
    scopes: Indexes,
    inner: Indexes,
    places: int,
    parents: Indexes,
    line_of: Indexes,
    bounds: Indexes,
    levels: Indexes,
    keys: Ints,
    buckets: Indexes,
    size: int,
    depths: Indexes,
    node_of: Indexes,
    nodes: Indexes,
) -> int:
    """Find or add the node of each place, and count the nodes. A node's key is its parent and its name."""
    count, node_of[0] = 1, 0
    for place in range(places):
        while node_of[scopes[place]] == ABSENT:
            outermost = scopes[place]
            while node_of[parents[outermost]] == ABSENT:
                outermost = parents[outermost]
            node, line = node_of[parents[outermost]], line_of[outermost]
            node, count = _descend(node, line, bounds, levels, keys, count, buckets, size, depths)
            node_of[outermost] = node
        node, line = node_of[scopes[place]], inner[place]
        if line != ABSENT:
            node, count = _descend(node, line, bounds, levels, keys, count, buckets, size, depths)
        nodes[place] = node
    return count


@inline
def _descend(
    node: int,
    line: int,
    bounds: Indexes,
    levels: Indexes,
    keys: Ints,
    count: int,
    buckets: Indexes,
    size: int,
    depths: Indexes,
) -> tuple[int, int]:
    """The node to which a line's levels lead, and the number of nodes after that."""
    for level in range(bounds[line], bounds[line + 1]):
        keys[count], depth = node << 32 | levels[level], depths[node] + 1
        node = number_of(keys, count, 1, keys, count, buckets, size)
        depths[node] = depth
        count += node == count
    return node, count


@kernel
def _add_to_parents(parents: Indexes, count: int, totals: Ints) -> int:
    for node in range(count - 1, 0, -1):
        totals[parents[node]] += totals[node]
    return count
