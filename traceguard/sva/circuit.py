"""Compile a property into a circuit over whole columns of cycles.

A node holds a verdict for the attempt that starts in each cycle. Negation is pushed down to the leaves,
so four kinds of node are enough, and a window of n cycles is built by doubling, from log n of them.
"""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

from traceguard.errors import TraceguardError
from traceguard.sva.expr import FALSE, TRUE, Expr, nonzero
from traceguard.sva.tree import ANY_CYCLE, Temporal

LEAF, AND, OR, NEXT = range(4)
MAX_NODES = 20_000


class Node(NamedTuple):
    op: int
    first: int  # for a leaf, its place in `leaves`
    second: int = 0  # for NEXT, how many cycles on it reads
    strong: bool = False  # NEXT fails, rather than passes, if the trace ends first

    @property
    def operands(self) -> tuple[int, ...]:
        return () if self.op == LEAF else (self.first,) if self.op == NEXT else (self.first, self.second)


class Leaf(NamedTuple):
    term: Expr
    negated: bool


class Circuit(NamedTuple):
    nodes: tuple[Node, ...]  # operands come first, but for the NEXT that closes a loop
    leaves: tuple[Leaf, ...]
    loops: dict[int, int]  # the first node of each loop, and the one after its last
    last_reader: dict[int, int]  # of each node but the root
    root: int
    is_instant: bool  # every attempt is decided in the cycle in which it starts

    def __deepcopy__(self, _: object) -> Circuit:
        return self  # it never changes, and copying it is slow


@cache
def compile_property(body: Temporal) -> Circuit:
    builder = _Builder()
    return builder.finish(builder.property(body, negated=False))


class _Builder:
    def __init__(self) -> None:
        self.nodes: list[Node] = []
        self.leaves: dict[Leaf, int] = {}
        self.loops: dict[int, int] = {}
        self._known: dict[Node, int] = {}
        self._constants: dict[int, bool] = {}

    def property(self, body: Temporal, negated: bool) -> int:
        if body.op == "not":
            return self.property(body.args[0], not negated)
        if body.op == "implication":
            outcome = self.property(body.args[1], negated)
            return _Matcher(self, some=negated, strong=negated).match(body.args[0], outcome)
        # A sequence is weak as a property, and so its negation is strong (IEEE 1800 clause 16.12.3).
        return _Matcher(self, some=not negated, strong=negated).match(body, self.leaf(TRUE, negated))

    def finish(self, root: int) -> Circuit:
        """The circuit, without the nodes that simplifying has left unread."""
        used, unvisited = set[int](), [root]
        while unvisited:
            if (index := unvisited.pop()) not in used:
                used.add(index)
                unvisited += self.nodes[index].operands
        order = sorted(used)
        place = {index: new for new, index in enumerate(order)}
        known_leaves, leaves, nodes = list(self.leaves), list[Leaf](), []
        for node in (self.nodes[index] for index in order):
            if node.op == LEAF:
                nodes.append(Node(LEAF, len(leaves)))
                leaves.append(known_leaves[node.first])
            else:
                second = node.second if node.op == NEXT else place[node.second]
                nodes.append(node._replace(first=place[node.first], second=second))
        loops = {
            place[start]: bisect_left(order, stop) for start, stop in self.loops.items() if start in used
        }
        readers = {operand: index for index, node in enumerate(nodes) for operand in node.operands}
        readers.pop(place[root], None)
        is_instant = all(node.op != NEXT for node in nodes)
        return Circuit(tuple(nodes), tuple(leaves), loops, readers, place[root], is_instant)

    def leaf(self, term: Expr, negated: bool) -> int:
        if term.op == "const":
            holds = bool(term.detail[0] & ~term.detail[1]) != negated
            node = self._leaf_node(Leaf(TRUE if holds else FALSE, False))
            self._constants[node] = holds
            return node
        if term.op in ("and", "or") and term.width == 1 and term.looks_back:
            # Kept apart, the side that needs no history is judged even where the other cannot be.
            sides = [self.leaf(nonzero(side), negated) for side in term.args]
            return self.join(AND if (term.op == "and") != negated else OR, *sides)
        return self._leaf_node(Leaf(term, negated))

    def _leaf_node(self, leaf: Leaf) -> int:
        return self._add(Node(LEAF, self.leaves.setdefault(leaf, len(self.leaves))))

    def join(self, op: int, first: int, second: int) -> int:
        for one, other in ((first, second), (second, first)):
            if one in self._constants:
                return other if self._constants[one] == (op == AND) else one
        return first if first == second else self._add(Node(op, min(first, second), max(first, second)))

    def next(self, node: int, cycles: int, strong: bool) -> int:
        return self._add(Node(NEXT, node, cycles, strong)) if cycles else node

    def loop(self, body: Callable[[int], int], strong: bool) -> int:
        """The node `x = body(x in the next cycle)`."""
        start = self._append(Node(NEXT, -1))
        node = body(start)
        self.nodes[start] = Node(NEXT, node, 1, strong)
        self.loops[start] = len(self.nodes)
        return node

    def _add(self, node: Node) -> int:
        if node not in self._known:
            self._known[node] = self._append(node)
        return self._known[node]

    def _append(self, node: Node) -> int:
        if len(self.nodes) >= MAX_NODES:
            raise TraceguardError(
                f"it unrolls into more than {MAX_NODES:,} steps. Repeat a sequence fewer times, or use `$`"
            )
        self.nodes.append(node)
        return len(self.nodes) - 1


class _Matcher:
    """Builds "`rest` holds at the end of some match", or "at the end of every match".

    Only matches that take at least one cycle count. Empty ones are spelt out by whatever contains them.
    """

    def __init__(self, builder: _Builder, some: bool, strong: bool) -> None:
        self._builder = builder
        self._some = some
        self._strong = strong
        self._runs: dict[tuple[Expr, int], int] = {}
        self._extensions: dict[tuple[Expr, int, int], int] = {}

    def match(self, sequence: Temporal, rest: int) -> int:
        if sequence.op == "boolean":
            return self._guard(self._run(sequence.term, 1), rest)
        if sequence.op == "repeat":
            return self._repeat(sequence.args[0], sequence.low, sequence.high, rest)
        return self._delay(sequence, rest)

    def _delay(self, sequence: Temporal, rest: int) -> int:
        (first, second), low, high = sequence.args, sequence.low, sequence.high
        second_matches = self.match(second, rest)
        after_first, from_start = [], []
        if low == 0:
            after_first.append(second_matches)
        if high != 0:
            # Between the two lie this many cycles of their own.
            fewest, most = max(low - 1, 0), None if high is None else high - 1
            ending = self._next(second_matches)
            if _may_be_empty(second):
                ending = self._either(ending, rest)
            if most != 0:
                from_start.append(self._repeat(ANY_CYCLE, fewest, most, ending))
            if fewest == 0:
                from_start.append(second_matches)
            after_first.append(self._next(self._either(*from_start)))
            if fewest == 0 and _may_be_empty(second):
                after_first.append(rest)
        matches = self.match(first, self._either(*after_first))
        return self._either(matches, *from_start) if _may_be_empty(first) else matches

    def _repeat(self, sequence: Temporal, low: int, high: int | None, rest: int) -> int:
        if high == 0:
            return self._builder.leaf(FALSE, negated=not self._some)
        low = 1 if _may_be_empty(sequence) else max(low, 1)
        if high is None:
            again = self._builder.loop(
                lambda more: self.match(sequence, self._either(rest, more)), self._strong
            )
            if low == 1:
                return again
            low, high, rest = low - 1, low - 1, self._next(again)
        if sequence.op == "boolean":
            extended = self._extension(sequence.term, high - low, rest)
            return self._guard(self._run(sequence.term, low), self._next(extended, low - 1))
        matches = self.match(sequence, rest)
        for done in range(high - 1, 0, -1):
            more = self._next(matches)
            matches = self.match(sequence, self._either(rest, more) if done >= low else more)
        return matches

    def _run(self, term: Expr, cycles: int) -> int:
        """The term holds in this many cycles. One that always holds is left to the delay that follows."""
        if cycles == 1 or term == TRUE:
            return self._builder.leaf(term, negated=not self._some)
        if (term, cycles) not in self._runs:
            half = self._run(term, (cycles + 1) // 2)
            self._runs[term, cycles] = self._guard(half, self._next(half, cycles // 2))
        return self._runs[term, cycles]

    def _extension(self, term: Expr, most: int, rest: int) -> int:
        """`rest` holds now, or after the term has held in up to `most` more cycles."""
        if most == 0:
            return rest
        if (term, most, rest) not in self._extensions:
            half, skip = self._extension(term, most // 2, rest), (most + 1) // 2
            later = self._next(half, skip)
            if term != TRUE:
                later = self._guard(self._next(self._run(term, skip)), later)
            self._extensions[term, most, rest] = self._either(half, later)
        return self._extensions[term, most, rest]

    def _guard(self, condition: int, rest: int) -> int:
        return self._builder.join(AND if self._some else OR, condition, rest)

    def _either(self, first: int, *others: int) -> int:
        for other in others:
            first = self._builder.join(OR if self._some else AND, first, other)
        return first

    def _next(self, node: int, cycles: int = 1) -> int:
        return self._builder.next(node, cycles, self._strong)


def _may_be_empty(sequence: Temporal) -> bool:
    if sequence.op == "repeat":
        return sequence.low == 0 or _may_be_empty(sequence.args[0])
    if sequence.op == "delay":
        return sequence.low <= 1 and sequence.high != 0 and all(map(_may_be_empty, sequence.args))
    return False
