"""A property as logic. Its long windows take a counter; anything else is followed state by state.

There is then a flip-flop for each state that an attempt can be in. Attempts in one state fail together, so
they can share it. Those with local variables hold different values, so each age has states of its own, and no
two attempts ever meet.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from traceguard.errors import TraceguardError
from traceguard.formal.monitors import gates
from traceguard.formal.monitors.gates import all_of, any_of, choose, equals, invert, nonzero, plus
from traceguard.formal.monitors.terms import LONGEST_LINE, Terms
from traceguard.sva import expr as ex
from traceguard.sva import tree
from traceguard.sva.circuit import compile_property
from traceguard.sva.expr import FALSE, TRUE, Expr
from traceguard.sva.nodes import AND, LEAF, Circuit, Leaf
from traceguard.sva.states import FAILED, PASSED, START, States, Step
from traceguard.sva.tree import ANY_CYCLE, NO_CYCLE, Temporal

LONG = 8  # cycles, from which a counter is smaller than a flip-flop for each
MAX_STATES = 2048
MAX_CONDITIONS = 12  # on which one step depends

_TOO_LARGE = (
    "its attempts can be in too many states. Narrow its ranges, or write a long window as "
    "`a |-> ##[m:n] b`, `a |-> b[*n]` or `a[*n] |-> b`, which take a counter"
)


class Property:
    """Builds one property, given a pack's `ports` and the condition of the `disable iff`."""

    def __init__(self, terms: Terms, name: str, ports: Mapping[str, Expr], disable: Expr | None) -> None:
        self._terms, self._netlist = terms, terms.netlist
        self._name, self._ports = name, ports
        self._enabled = invert(terms.truth(disable.bind(ports))) if disable else TRUE
        self.times_only_oldest = False  # of the attempts in one wait, the later ones may fail unseen

    def failures(self, body: Temporal) -> Expr:
        """Build the condition that some attempt fails in this cycle."""
        counted = None if any(part.op == "assign" for part in body.walk()) else self._counted(body)
        return self._followed(body, self._enabled) if counted is None else counted

    def _followed(self, body: Temporal, enabled: Expr) -> Expr:
        circuit = compile_property(body).bind(self._ports)
        if circuit.is_instant and not circuit.assignments:
            return all_of(enabled, invert(_holds_now(self._terms, circuit, circuit.root)))
        if circuit.loops and circuit.assignments:
            raise TraceguardError(
                "it keeps a local variable for an unbounded time. Bound the wait, or use $past"
            )
        return _Follower(self._terms, self._name, circuit, enabled).failures()

    def _counted(self, body: Temporal) -> Expr | None:
        if body.op == "not" and _is_rigid(body.args[0]):
            body = tree.implication(body.args[0], NO_CYCLE)
        premise, claim = body.args if body.op == "implication" else (ANY_CYCLE, body)
        claim = claim.args[0] if claim.op == "strong" else claim
        low, high = 0, 0
        if claim.op == "delay" and claim.args[0] == ANY_CYCLE and claim.high is not None:
            low, high, claim = claim.low, claim.high, claim.args[1]
        is_run = low == high and _is_run(claim)
        is_long = high >= LONG or any(part.low >= LONG for part in (*premise.walk(), claim))
        if not (is_long and _is_rigid(premise) and (is_run or claim.op == "boolean")):
            return None
        start = self._delayed(self._match(premise, TRUE), low)
        if is_run:
            return self._must_last(start, self._holds(claim.args[0].term), claim.low)
        return self._must_come(start, self._holds(claim.term), high - low)

    def _holds(self, term: Expr, negated: bool = False) -> Expr:
        body = tree.negation(tree.boolean(term)) if negated else tree.boolean(term)
        return invert(self._followed(body, TRUE))

    def _match(self, sequence: Temporal, start: Expr) -> Expr:
        """Build the condition that a rigid sequence ends now, if it began at `start`."""
        if sequence.op == "delay":
            first, second = sequence.args
            return self._match(second, self._delayed(self._match(first, start), sequence.low))
        term = (sequence.args[0] if sequence.op == "repeat" else sequence).term
        matches = all_of(self._enabled, invert(self._holds(term, negated=True)))
        if sequence.op == "boolean" or sequence.low == 1:
            return all_of(start, matches)
        began = TRUE if start == TRUE else self._delayed(start, sequence.low - 1)
        return all_of(began, self._has_lasted(matches, sequence.low - 1))

    def _delayed(self, start: Expr, cycles: int) -> Expr:
        if not cycles:
            return start
        if cycles > LONGEST_LINE:
            raise TraceguardError(
                f"it delays each attempt by {cycles:,} cycles, which takes a flip-flop for each. "
                f"The most is {LONGEST_LINE:,}"
            )
        line = self._netlist.register(f"{self._name}_delay", cycles)
        self._netlist.update(line, ex.constant(cycles, 0), invert(self._enabled))
        self._netlist.update(line, self._netlist.shifted_in(line, start))
        return all_of(self._enabled, self._netlist.bits(line, cycles - 1, 1))

    def _has_lasted(self, condition: Expr, cycles: int) -> Expr:
        """Build the condition that `condition` holds now, and did in so many cycles before."""
        count = self._netlist.register(f"{self._name}_count", cycles.bit_length())
        self._netlist.update(count, ex.constant(count.width, 0), invert(condition))
        self._netlist.update(count, plus(count, 1), invert(equals(count, cycles)))
        return all_of(condition, equals(count, cycles))

    def _must_last(self, start: Expr, holds: Expr, cycles: int) -> Expr:
        """Build the failure of `holds[*cycles]`. One counter will do, since the newest attempt ends last."""
        left = self._netlist.register(f"{self._name}_left", cycles.bit_length())
        self._netlist.update(left, ex.constant(left.width, 0), invert(all_of(self._enabled, holds)))
        self._netlist.update(left, ex.constant(left.width, cycles - 1), start)
        self._netlist.update(left, plus(left, -1), nonzero(left))
        return all_of(self._enabled, invert(holds), any_of(start, nonzero(left)))

    def _must_come(self, start: Expr, answer: Expr, cycles: int) -> Expr:
        waiting = all_of(self._enabled, invert(answer))
        if not cycles:
            return all_of(start, waiting)
        if gates.is_always_true(any_of(invert(waiting), start)):  # each cycle of a wait starts an attempt
            return self._has_lasted(waiting, cycles)
        if cycles <= LONGEST_LINE:
            ages = self._netlist.register(f"{self._name}_ages", cycles)
            self._netlist.update(ages, self._netlist.shifted_in(ages, start), waiting)
            self._netlist.update(ages, ex.constant(cycles, 0))
            return all_of(waiting, self._netlist.bits(ages, cycles - 1, 1))
        self.times_only_oldest = True
        age = self._netlist.register(f"{self._name}_age", cycles.bit_length())
        is_free = any_of(equals(age, 0), equals(age, cycles))
        self._netlist.update(age, choose(is_free, gates.widened(start, age.width), plus(age, 1)), waiting)
        self._netlist.update(age, ex.constant(age.width, 0))
        return all_of(waiting, equals(age, cycles))


def _is_run(sequence: Temporal) -> bool:
    return sequence.op == "repeat" and sequence.args[0].op == "boolean" and 0 < sequence.low == sequence.high


def _is_rigid(sequence: Temporal) -> bool:
    """Whether a sequence has only booleans and runs of them, a fixed number of cycles apart."""
    if sequence.op == "delay":
        return sequence.low == sequence.high and all(map(_is_rigid, sequence.args))
    return sequence.op == "boolean" or _is_run(sequence)


def _holds_now(terms: Terms, circuit: Circuit, index: int) -> Expr:
    node = circuit.nodes[index]
    if node.op == LEAF:
        return terms.holds(circuit.leaves[node.first])
    return (all_of if node.op == AND else any_of)(*(_holds_now(terms, circuit, n) for n in node.operands))


class _AttemptState(NamedTuple):
    number: int
    age: int
    active: Expr
    slots: dict[Expr, Expr]  # the register of each local value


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
        """Map each step that the state can take to its condition."""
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
