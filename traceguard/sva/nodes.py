"""A property as a circuit over whole columns of cycles.

A node holds a verdict for the attempt that starts in each cycle. Negation is pushed down to the leaves,
so these kinds of node are enough:

    LEAF     a term holds now, or does not
    AND, OR  of two nodes, now
    NEXT     a node, some cycles on. Only this may read a later node, which closes a loop
    ASSIGN   a node, now, after a local variable has been given a value
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from traceguard.errors import TraceguardError
from traceguard.sva.expr import FALSE, TRUE, Expr, nonzero
from traceguard.sva.graphs import reachable
from traceguard.sva.tree import Temporal

LEAF, AND, OR, NEXT, ASSIGN = range(5)
MAX_NODES = 20_000


class Node(NamedTuple):
    op: int
    first: int  # for a leaf, its place in `leaves`
    second: int = 0  # for NEXT, how many cycles on it reads; for ASSIGN, its place in `assignments`
    strong: bool = False  # NEXT fails, rather than passes, if the trace ends first

    @property
    def operands(self) -> tuple[int, ...]:
        return () if self.op == LEAF else (self.first, self.second) if self.op in (AND, OR) else (self.first,)


class Leaf(NamedTuple):
    term: Expr
    negated: bool


class Assignment(NamedTuple):
    target: Expr
    value: Expr


class Circuit(NamedTuple):
    nodes: tuple[Node, ...]
    leaves: tuple[Leaf, ...]
    loops: dict[int, int]  # the first node of each loop, and the one after its last
    last_reader: dict[int, int]  # of each node but the root
    root: int
    is_instant: bool  # every attempt is decided in the cycle in which it starts
    assignments: tuple[Assignment, ...] = ()

    def __deepcopy__(self, _: object) -> Circuit:
        return self  # it never changes, and copying it is slow

    def bind(self, ports: Mapping[str, Expr]) -> Circuit:
        return self._replace(
            leaves=tuple(Leaf(term.bind(ports), negated) for term, negated in self.leaves),
            assignments=tuple(Assignment(target, value.bind(ports)) for target, value in self.assignments),
        )

    def live_locals(self) -> list[set[Expr]]:
        """For each node, the local variables whose present values it may read."""
        live = [self.leaves[node.first].term.locals if node.op == LEAF else set() for node in self.nodes]
        is_growing = True
        while is_growing:
            is_growing = False
            for own, node in zip(live, self.nodes, strict=True):
                read = set[Expr]().union(*(live[operand] for operand in node.operands))
                if node.op == ASSIGN and (assignment := self.assignments[node.second]).target in read:
                    read = read - {assignment.target} | assignment.value.locals
                is_growing |= not read <= own
                own |= read
        return live


class NodeBuilder:
    """Makes nodes, each only once. Without `has_locals`, no term reads what is assigned."""

    def __init__(self, has_locals: bool) -> None:
        self.has_locals = has_locals
        self._nodes: list[Node] = []
        self._leaves: dict[Leaf, int] = {}
        self._assignments: dict[Assignment, int] = {}
        self._known: dict[Node, int] = {}
        self._constants: dict[int, bool] = {}
        self._aborts: list[tuple[int, int]] = []

    def finish(self, root: int) -> Circuit:
        """The circuit, without the nodes that simplifying has left unread."""
        used = reachable([root], lambda index: self._nodes[index].operands)
        place = {index: new for new, index in enumerate(sorted(used))}
        known_leaves, leaves, nodes = list(self._leaves), list[Leaf](), []
        for node in (self._nodes[index] for index in place):
            if node.op == LEAF:
                nodes.append(Node(LEAF, len(leaves)))
                leaves.append(known_leaves[node.first])
            else:
                second = place[node.second] if node.op in (AND, OR) else node.second
                nodes.append(node._replace(first=place[node.first], second=second))
        readers = {operand: index for index, node in enumerate(nodes) for operand in node.operands}
        readers.pop(place[root], None)
        is_instant = all(node.op != NEXT for node in nodes)
        loops, assignments = _loops(nodes), tuple(self._assignments)
        return Circuit(tuple(nodes), tuple(leaves), loops, readers, place[root], is_instant, assignments)

    def leaf(self, term: Expr, negated: bool) -> int:
        if term.op == "const":
            holds = bool(term.detail[0] & ~term.detail[1]) != negated
            node = self._leaf_node(Leaf(TRUE if holds else FALSE, False))
            self._constants[node] = holds
            return node
        if term.op in ("and", "or") and term.width == 1 and (term.looks_back or term.locals):
            # Kept apart, the side that needs no history is judged even where the other cannot be, and
            # the side without local variables tells which cycles a waiting attempt can skip.
            sides = [self.leaf(nonzero(side), negated) for side in term.args]
            return self.join(AND if (term.op == "and") != negated else OR, *sides)
        return self._leaf_node(Leaf(term, negated))

    def _leaf_node(self, leaf: Leaf) -> int:
        return self._add(Node(LEAF, self._leaves.setdefault(leaf, len(self._leaves))))

    def join(self, op: int, first: int, second: int) -> int:
        for one, other in ((first, second), (second, first)):
            if one in self._constants:
                return other if self._constants[one] == (op == AND) else one
        return first if first == second else self._add(Node(op, min(first, second), max(first, second)))

    def assign(self, item: Temporal, node: int) -> int:
        if not self.has_locals or node in self._constants:
            return node
        assert item.target
        assignment = Assignment(item.target, item.term)
        return self._add(Node(ASSIGN, node, self._assignments.setdefault(assignment, len(self._assignments))))

    def next(self, node: int, cycles: int, strong: bool) -> int:
        if not self._aborts:
            return self._add(Node(NEXT, node, cycles, strong)) if cycles else node
        for _ in range(cycles):
            node = self._add(Node(NEXT, self._abortable(node), 1, strong))
        return node

    def loop(self, body: Callable[[int], int], strong: bool) -> int:
        """The node `x = body(x in the next cycle)`."""
        promise = self.promise(strong)
        node = body(promise)
        self.fulfil(promise, node)
        return node

    def promise(self, strong: bool) -> int:
        """The next cycle's verdict of a node that is yet to be built."""
        return self._append(Node(NEXT, -1, 1, strong))

    def fulfil(self, promise: int, node: int) -> None:
        self._nodes[promise] = self._nodes[promise]._replace(first=self._abortable(node))

    @contextmanager
    def aborting(self, op: int, condition: int) -> Iterator[None]:
        """Join whatever is built meanwhile with the condition, in each of its later cycles."""
        self._aborts.append((op, condition))
        yield
        self._aborts.pop()

    def _abortable(self, node: int) -> int:
        for op, condition in reversed(self._aborts):
            node = self.join(op, condition, node)
        return node

    def _add(self, node: Node) -> int:
        if node not in self._known:
            self._known[node] = self._append(node)
        return self._known[node]

    def _append(self, node: Node) -> int:
        if len(self._nodes) >= MAX_NODES:
            raise TraceguardError(
                f"it unrolls into more than {MAX_NODES:,} steps. Repeat a sequence fewer times, or use `$`"
            )
        self._nodes.append(node)
        return len(self._nodes) - 1


def _loops(nodes: Sequence[Node]) -> dict[int, int]:
    """The first node of each loop, and the one after its last. Loops that overlap are one."""
    loops, start, stop = {}, 0, 0
    for index, node in enumerate(nodes):
        if node.op == NEXT and node.first >= index:
            start = start if index < stop else index
            stop = loops[start] = max(stop, node.first + 1)
    return loops
