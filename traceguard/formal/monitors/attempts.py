"""Follow all of a property's attempts at once, with a flip-flop for each state that one can be in.

Attempts in one state fail together, so they can share it. Those with local variables hold different
values, so each age has states of its own, and no two attempts ever meet.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from traceguard.errors import TraceguardError
from traceguard.formal.monitors.gates import all_of, any_of, choose, invert
from traceguard.formal.monitors.terms import Terms
from traceguard.sva.expr import FALSE, TRUE, Expr
from traceguard.sva.nodes import AND, LEAF, Circuit, Leaf
from traceguard.sva.states import FAILED, PASSED, START, States, Step

MAX_STATES = 2048
MAX_CONDITIONS = 12  # on which one step depends

_TOO_LARGE = (
    "its attempts can be in too many states. Narrow its ranges, or write a long window as "
    "`a |-> ##[m:n] b`, `a |-> b[*n]` or `a[*n] |-> b`, which take a counter"
)


class _AttemptState(NamedTuple):
    number: int
    age: int
    active: Expr
    slots: dict[Expr, Expr]  # the register of each local value


def failures(terms: Terms, name: str, circuit: Circuit, enabled: Expr) -> Expr:
    """True in the cycles in which some attempt fails."""
    if circuit.is_instant and not circuit.assignments:
        return all_of(enabled, invert(_holds_now(terms, circuit, circuit.root)))
    if circuit.loops and circuit.assignments:
        raise TraceguardError("it keeps a local variable for an unbounded time. Bound the wait, or use $past")
    return _Follower(terms, name, circuit, enabled).failures()


def _holds_now(terms: Terms, circuit: Circuit, index: int) -> Expr:
    node = circuit.nodes[index]
    if node.op == LEAF:
        return terms.holds(circuit.leaves[node.first])
    return (all_of if node.op == AND else any_of)(*(_holds_now(terms, circuit, n) for n in node.operands))


class _Follower:
    def __init__(self, terms: Terms, name: str, circuit: Circuit, enabled: Expr) -> None:
        self._terms, self._netlist = terms, terms.netlist
        self._name, self._circuit, self._enabled = name, circuit, enabled
        self._states = States(circuit)
        self._reached = [_AttemptState(START, 0, TRUE, {})]
        self._known: dict[tuple[int, int], _AttemptState] = {}

    def failures(self) -> Expr:
        failing, arrivals = [], defaultdict(list)
        for state in self._reached:
            for step, guard in self._steps(state).items():
                taken = all_of(state.active, guard)
                if step.target == FAILED:
                    failing.append(taken)
                elif step.target != PASSED and taken != FALSE:
                    target = self._target(state, step)
                    arrivals[target.active].append(taken)
                    for register, value in zip(target.slots.values(), step.slots, strict=True):
                        self._netlist.update(register, self._terms(value.with_locals(state.slots)), taken)
        for active, own in arrivals.items():
            self._netlist.update(active, all_of(self._enabled, any_of(*own)))
        is_unfinished = any(self._states.is_unmet(state.number) for state in self._reached)
        if self._circuit.loops and (is_unfinished or not failing):
            raise TraceguardError(
                "it may wait without a bound, so no cycle shows that it failed. Give it one"
            )
        return all_of(self._enabled, any_of(*failing))

    def _target(self, source: _AttemptState, step: Step) -> _AttemptState:
        key = step.target, source.age + 1 if self._circuit.assignments else 0
        if key not in self._known:
            if len(self._known) == MAX_STATES:
                raise TraceguardError(_TOO_LARGE)
            name = f"{self._name}_step{len(self._reached)}"
            slots = {
                Expr("local", value.width, detail=place): self._netlist.register(f"{name}_value", value.width)
                for place, value in enumerate(step.slots)
            }
            self._known[key] = _AttemptState(*key, self._netlist.register(name), slots)
            self._reached.append(self._known[key])
        return self._known[key]

    def _steps(self, state: _AttemptState) -> dict[Step, Expr]:
        """Each step that the state can take, and when."""
        try:
            tests = self._states.tests(state.number)
        except TraceguardError:
            raise TraceguardError(_TOO_LARGE) from None
        truths = [
            self._terms.holds(Leaf(term.with_locals(state.slots), self._circuit.leaves[test.leaf].negated))
            for test, term in tests.items()
        ]
        return self._decide(state.number, truths, 0)

    def _decide(self, number: int, truths: Sequence[Expr], depth: int) -> dict[Step, Expr]:
        condition = next((truth for truth in truths if truth.op != "const"), None)
        if condition is None:
            outcomes = sum(1 << bit for bit, truth in enumerate(truths) if truth == TRUE)
            try:
                return {self._states.step(number, outcomes): TRUE}
            except TraceguardError:
                raise TraceguardError(_TOO_LARGE) from None
        if depth == MAX_CONDITIONS:
            raise TraceguardError(f"one of its cycles tests more than {MAX_CONDITIONS} booleans. Split it up")
        cases = [{condition: value, invert(condition): invert(value)} for value in (TRUE, FALSE)]
        if_true, if_false = (
            self._decide(number, [case.get(truth, truth) for truth in truths], depth + 1) for case in cases
        )
        return {
            step: choose(condition, if_true.get(step, FALSE), if_false.get(step, FALSE))
            for step in if_true | if_false
        }
