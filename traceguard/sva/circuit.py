"""Compile a property into the circuit that `nodes.py` describes."""

from __future__ import annotations

from functools import cache

from traceguard.sva.automaton import Automaton, automaton_of
from traceguard.sva.expr import FALSE, TRUE, Expr
from traceguard.sva.nodes import AND, OR, Circuit, NodeBuilder
from traceguard.sva.tree import ANY_CYCLE, Temporal


@cache
def compile_property(body: Temporal) -> Circuit:
    builder = NodeBuilder(has_locals=any(part.term.locals for part in body.walk() if part.op == "boolean"))
    return builder.finish(_property(builder, body, negated=False))


def _property(builder: NodeBuilder, body: Temporal, negated: bool) -> int:
    all_of, any_of = (OR, AND) if negated else (AND, OR)

    def operand(place: int, is_inverted: bool = False) -> int:
        return _property(builder, body.args[place], negated != is_inverted)

    match body.op:
        case "not":
            return operand(0, is_inverted=True)
        case "implication":
            return _Matcher(builder, some=negated, strong=negated).match(body.args[0], operand(1))
        case "implies":
            return builder.join(any_of, operand(0, is_inverted=True), operand(1))
        # Here, where it ends is of no interest, so even a sequence `and` needs no automaton.
        case "and" if not (body.is_sequence and any(arg.may_be_empty for arg in body.args)):
            return builder.join(all_of, operand(0), operand(1))
        case "or" if not body.is_sequence:
            return builder.join(any_of, operand(0), operand(1))
        case "first_match" if not body.may_be_empty:
            return operand(0)
        case "until":
            meanwhile, release = operand(0), operand(1)
            return builder.loop(
                lambda later: builder.join(any_of, release, builder.join(all_of, meanwhile, later)), negated
            )
        case "accept":
            with builder.aborting(any_of, operand(2)):
                aborted = operand(0)
            return builder.join(any_of, operand(1), aborted)
    # The negation of a weak sequence is strong, and the other way round (IEEE 1800 clause 16.12.3).
    is_strong = body.op == "strong"
    matcher = _Matcher(builder, some=not negated, strong=is_strong != negated)
    return matcher.match(body.args[0] if is_strong else body, builder.leaf(TRUE, negated))


class _Matcher:
    """Builds the node "`rest` holds at the end of some match", or "at the end of every match".

    Only matches that take at least one cycle count. Empty ones are spelt out by whatever contains them. A
    window of n cycles is doubled from log n nodes.
    """

    def __init__(self, builder: NodeBuilder, some: bool, strong: bool) -> None:
        self._builder = builder
        self._some = some
        self._strong = strong
        self._runs: dict[tuple[Expr, int], int] = {}
        self._extensions: dict[tuple[Expr, int, int], int] = {}

    def match(self, sequence: Temporal, rest: int) -> int:
        match sequence.op:
            case "boolean":
                return self._guard(self._run(sequence.term, 1), rest)
            case "assign":
                return self._builder.assign(sequence, rest)
            case "repeat":
                return self._repeat(sequence.args[0], sequence.low, sequence.high, rest)
            case "delay":
                return self._delay(sequence, rest)
            case "or":
                return self._either(*(self.match(option, rest) for option in sequence.args))
        return self._automaton(automaton_of(sequence), rest)

    def _automaton(self, automaton: Automaton, rest: int) -> int:
        built: dict[int, int] = {}
        promised: dict[int, int] = {}

        def next_state(state: int) -> int:
            if state in built:
                return self._next(built[state])
            if state not in promised:
                promised[state] = self._builder.promise(self._strong)
            return promised[state]

        for state in reversed(range(len(automaton.moves))):
            options = [self._no_match()]
            for actions, ends, target in automaton.moves[state]:
                node = rest if ends else self._no_match()
                if target is not None:
                    node = self._either(node, next_state(target))
                for action in reversed(actions):
                    node = self._act(automaton.atoms[action.atom], action.holds, node)
                options.append(node)
            built[state] = self._either(*options)
            if state in promised:
                self._builder.fulfil(promised[state], built[state])
        return built[0]

    def _act(self, atom: Temporal, holds: bool, rest: int) -> int:
        if atom.op == "assign":
            return self._builder.assign(atom, rest)
        return self._guard(self._builder.leaf(atom.term, negated=holds != self._some), rest)

    def _no_match(self) -> int:
        return self._builder.leaf(FALSE, negated=not self._some)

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
            if second.may_be_empty:
                ending = self._either(ending, rest)
            if most != 0:
                from_start.append(self._repeat(ANY_CYCLE, fewest, most, ending))
            if fewest == 0:
                from_start.append(second_matches)
            after_first.append(self._next(self._either(*from_start)))
            if fewest == 0 and second.may_be_empty:
                after_first.append(rest)
        matches = self.match(first, self._either(*after_first))
        return self._either(matches, *from_start) if first.may_be_empty else matches

    def _repeat(self, sequence: Temporal, low: int, high: int | None, rest: int) -> int:
        if high == 0:
            return self._no_match()
        low = 1 if sequence.may_be_empty else max(low, 1)
        if high is None:
            again = self._builder.loop(
                lambda more: self.match(sequence, self._either(rest, more)), self._strong
            )
            if low == 1:
                return again
            low, high, rest = low - 1, low - 1, self._next(again)
        # Attempts with local variables are followed one by one, and doubling would multiply their states.
        if sequence == ANY_CYCLE or (sequence.op == "boolean" and not self._builder.has_locals):
            extended = self._extension(sequence.term, high - low, rest)
            return self._guard(self._run(sequence.term, low), self._next(extended, low - 1))
        matches = self.match(sequence, rest)
        for done in range(high - 1, 0, -1):
            more = self._next(matches)
            matches = self.match(sequence, self._either(rest, more) if done >= low else more)
        return matches

    def _run(self, term: Expr, cycles: int) -> int:
        """The node "the term holds for this many cycles". TRUE is left to the delay that follows."""
        if cycles == 1 or term == TRUE:
            return self._builder.leaf(term, negated=not self._some)
        if (term, cycles) not in self._runs:
            half = self._run(term, (cycles + 1) // 2)
            self._runs[term, cycles] = self._guard(half, self._next(half, cycles // 2))
        return self._runs[term, cycles]

    def _extension(self, term: Expr, most: int, rest: int) -> int:
        """The node "`rest` holds now, or after the term has held in up to `most` more cycles"."""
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
