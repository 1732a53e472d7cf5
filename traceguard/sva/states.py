"""The states of an attempt that has local variables, worked out as the trace reaches them.

A state is what the attempt has pending: an AND of ORs of the circuit's NEXT nodes. Each of them sees the
local variables as some of the attempt's numbered slots, so attempts that differ only in values share a state.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import reduce
from typing import NamedTuple, TypeAlias

from traceguard.errors import TraceguardError
from traceguard.sva.expr import Expr
from traceguard.sva.nodes import AND, ASSIGN, LEAF, NEXT, Circuit

MAX_WORK = 200_000  # tests, over all the steps that are worked out
MAX_CLAUSES = 256
MAX_TESTS = 62  # their outcomes are the bits of one integer

Values: TypeAlias = tuple[tuple[Expr, Expr], ...]  # each local variable, and its value over slots and signals


class _PendingNode(NamedTuple):
    node: int
    wait: int  # cycles to go
    strong: bool
    values: Values


_Clauses: TypeAlias = frozenset[frozenset[_PendingNode]]
_TRUE: _Clauses = frozenset()
_FALSE: _Clauses = frozenset({frozenset()})
PASSED, FAILED, START = range(3)


class Test(NamedTuple):
    leaf: int
    values: Values


class Step(NamedTuple):
    target: int
    slots: tuple[Expr, ...]  # their new values


class States:
    """Numbers the states of a circuit's attempts, and works out each step when it is first taken."""

    def __init__(self, circuit: Circuit) -> None:
        self._circuit = circuit
        self._live = [sorted(own) for own in circuit.live_locals()]
        self._clauses = [_TRUE, _FALSE, _only(_PendingNode(circuit.root, 0, False, ()))]
        self._numbers = {clauses: number for number, clauses in enumerate(self._clauses)}
        self._tests: dict[int, dict[Test, Expr]] = {}
        self._steps: dict[tuple[int, int], Step] = {}
        self._work = 0

    def __deepcopy__(self, _: object) -> States:
        return self  # all that it learns is true of any trace

    def is_unmet(self, state: int) -> bool:
        """Whether an attempt in this state fails if the trace ends."""
        return any(all(pending.strong for pending in clause) for clause in self._clauses[state])

    def tests(self, state: int) -> dict[Test, Expr]:
        """The leaves on which the next step depends, each with its term."""
        if state not in self._tests:
            found: dict[Test, Expr] = {}

            def note(test: Test) -> bool:
                found[test] = self._circuit.leaves[test.leaf].term.with_locals(dict(test.values))
                return True

            self._progress(state, note)
            _limit(len(found), MAX_TESTS, "booleans to test in one cycle")
            self._tests[state] = found
        return self._tests[state]

    def step(self, state: int, outcomes: int) -> Step:
        """The step out of a state. Bit n of `outcomes` tells whether its nth test holds."""
        if (state, outcomes) not in self._steps:
            self._work += 1 + len(self.tests(state))
            _limit(self._work, MAX_WORK, "ways to go on")
            holding = {test for bit, test in enumerate(self.tests(state)) if outcomes >> bit & 1}
            clauses, slots = _in_slots(self._progress(state, holding.__contains__))
            if self._numbers.setdefault(clauses, len(self._clauses)) == len(self._clauses):
                self._clauses.append(clauses)
            self._steps[state, outcomes] = Step(self._numbers[clauses], slots)
        return self._steps[state, outcomes]

    def stays(self, state: int, outcomes: int) -> bool:
        target, slots = self.step(state, outcomes)
        return target == state and all(v.op == "local" and v.detail == n for n, v in enumerate(slots))

    def _progress(self, state: int, holds: Callable[[Test], bool]) -> _Clauses:
        known: dict[tuple[int, Values], _Clauses] = {}

        def expand(index: int, given: dict[Expr, Expr]) -> _Clauses:
            values = tuple((local, given[local]) for local in self._live[index])
            if (index, values) not in known:
                known[index, values] = expand_node(index, values)
            return known[index, values]

        def expand_node(index: int, values: Values) -> _Clauses:
            (op, first, second, strong), given = self._circuit.nodes[index], dict(values)
            if op == LEAF:
                return _TRUE if holds(Test(first, values)) else _FALSE
            if op == NEXT:
                return _only(_PendingNode(first, second - 1, strong, values))
            if op == ASSIGN:
                target, value = self._circuit.assignments[second]
                if target in self._live[first]:
                    given[target] = value.with_locals(given)
                return expand(first, given)
            return (_both if op == AND else _either)(expand(first, given), expand(second, given))

        def advance(pending: _PendingNode) -> _Clauses:
            if pending.wait:
                return _only(pending._replace(wait=pending.wait - 1))
            return expand(pending.node, dict(pending.values))

        clauses = (reduce(_either, map(advance, clause), _FALSE) for clause in self._clauses[state])
        return reduce(_both, clauses, _TRUE)


def _only(pending: _PendingNode) -> _Clauses:
    return frozenset({frozenset({pending})})


def _both(first: _Clauses, second: _Clauses) -> _Clauses:
    return _simplest(first | second)


def _either(first: _Clauses, second: _Clauses) -> _Clauses:
    return _simplest({one | other for one in first for other in second})


def _simplest(clauses: Iterable[frozenset[_PendingNode]]) -> _Clauses:
    kept: list[frozenset[_PendingNode]] = []
    for clause in sorted(clauses, key=len):
        if not any(smaller <= clause for smaller in kept):
            kept.append(clause)
            _limit(len(kept), MAX_CLAUSES, "obligations at once")
    return frozenset(kept)


def _in_slots(clauses: _Clauses) -> tuple[_Clauses, tuple[Expr, ...]]:
    """The clauses with each distinct value in a slot, and those values. Old slots keep their order."""

    def rank(pending: _PendingNode) -> tuple[int, int, list[tuple[int, int]]]:
        ages = [(0, value.detail) if value.op == "local" else (1, hash(value)) for _, value in pending.values]
        return pending.node, pending.wait, ages

    slots: dict[Expr, Expr] = {}
    renamed = {}
    for pending in sorted(frozenset[_PendingNode]().union(*clauses), key=rank):
        for _, value in pending.values:
            slots.setdefault(value, Expr("local", value.width, detail=len(slots)))
        values = tuple((local, slots[value]) for local, value in pending.values)
        renamed[pending] = pending._replace(values=values)
    return frozenset(frozenset(renamed[pending] for pending in clause) for clause in clauses), tuple(slots)


def _limit(count: int, most: int, things: str) -> None:
    if count > most:
        raise TraceguardError(
            f"with its local variables, one attempt has more than {most:,} {things}. "
            "Narrow its ranges, or capture a value only once, with `first_match` or `[->1]`"
        )
