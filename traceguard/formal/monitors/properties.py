"""A property as logic. Its long windows take a counter; anything else is followed state by state."""

from __future__ import annotations

from collections.abc import Mapping

from traceguard.errors import TraceguardError
from traceguard.formal.monitors import attempts, gates
from traceguard.formal.monitors.gates import all_of, any_of, choose, equals, invert, nonzero, plus
from traceguard.formal.monitors.terms import LONGEST_LINE, Terms
from traceguard.sva import expr as ex
from traceguard.sva import tree
from traceguard.sva.circuit import compile_property
from traceguard.sva.expr import TRUE, Expr
from traceguard.sva.tree import ANY_CYCLE, NO_CYCLE, Temporal

LONG = 8  # cycles, from which a counter is smaller than a flip-flop for each


class Property:
    """`ports` are those of a pack, and `disable` is the condition of the `disable iff`."""

    def __init__(self, terms: Terms, name: str, ports: Mapping[str, Expr], disable: Expr | None) -> None:
        self._terms, self._netlist = terms, terms.netlist
        self._name, self._ports = name, ports
        self._enabled = invert(terms.truth(disable.bind(ports))) if disable else TRUE
        self.times_only_oldest = False  # of the attempts in one wait, the later ones may fail unseen

    def failures(self, body: Temporal) -> Expr:
        """True in the cycles in which some attempt fails."""
        counted = None if any(part.op == "assign" for part in body.walk()) else self._counted(body)
        if counted is not None:
            return counted
        return attempts.failures(
            self._terms, self._name, compile_property(body).bind(self._ports), self._enabled
        )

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
        circuit = compile_property(tree.negation(tree.boolean(term)) if negated else tree.boolean(term))
        return invert(attempts.failures(self._terms, self._name, circuit.bind(self._ports), TRUE))

    def _match(self, sequence: Temporal, start: Expr) -> Expr:
        """Where a rigid sequence ends, if it began at `start`."""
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
        """It holds now, and did in so many cycles before."""
        count = self._netlist.register(f"{self._name}_count", cycles.bit_length())
        self._netlist.update(count, ex.constant(count.width, 0), invert(condition))
        self._netlist.update(count, plus(count, 1), invert(equals(count, cycles)))
        return all_of(condition, equals(count, cycles))

    def _must_last(self, start: Expr, holds: Expr, cycles: int) -> Expr:
        """The newest attempt ends last, and all fail together."""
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
    """Booleans and runs of them, a fixed number of cycles apart."""
    if sequence.op == "delay":
        return sequence.low == sequence.high and all(map(_is_rigid, sequence.args))
    return sequence.op == "boolean" or _is_run(sequence)
