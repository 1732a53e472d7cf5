"""The operators that IEEE 1800 Annex F defines by others, spelt with those of `tree.py`."""

from __future__ import annotations

from traceguard.errors import TraceguardError
from traceguard.sva import expr as ex
from traceguard.sva.expr import TRUE, Expr
from traceguard.sva.tree import (
    ANY_CYCLE,
    Temporal,
    boolean,
    both,
    delay,
    either,
    implication,
    negation,
    repeat,
)

_ANY_CYCLES = repeat(ANY_CYCLE, 0, None)


def _without(term: Expr) -> Temporal:
    return repeat(boolean(ex.invert(ex.nonzero(term))), 0, None)


def goto(term: Expr, low: int, high: int | None) -> Temporal:
    return repeat(delay(_without(term), 1, 1, boolean(term)), low, high)


def nonconsecutive(term: Expr, low: int, high: int | None) -> Temporal:
    return delay(goto(term, low, high), 1, 1, _without(term))


def intersect(first: Temporal, second: Temporal) -> Temporal:
    return Temporal("intersect", (first, second))


def within(inner: Temporal, outer: Temporal) -> Temporal:
    return intersect(delay(delay(_ANY_CYCLES, 1, 1, inner), 1, 1, _ANY_CYCLES), outer)


def throughout(term: Expr, sequence: Temporal) -> Temporal:
    """Add the term to each cycle of the sequence, so that a long window still needs no automaton."""
    if any(part.target in term.locals for part in sequence.walk()):
        return intersect(repeat(boolean(term), 0, None), sequence)
    if sequence.op == "boolean":
        return boolean(term if sequence.term == TRUE else ex.all_of([term, sequence.term]))
    if sequence.op == "assign":
        return delay(boolean(term), 0, 0, sequence)
    guarded = sequence._replace(args=tuple(throughout(term, arg) for arg in sequence.args))
    if sequence.op != "delay" or sequence.high in (0, 1):
        return guarded
    (first, second), low, high = guarded.args, guarded.low, guarded.high
    between = repeat(boolean(term), max(low - 1, 0), high and high - 1)
    apart = delay(first, 1, 1, delay(between, 1, 1, second))
    return apart if low else either(delay(first, 0, 0, second), apart)


def first_match(sequence: Temporal) -> Temporal:
    """Spell `first_match`, without an automaton for a part with one match or a wait for a boolean."""
    if _has_one_match(sequence):
        return sequence
    if sequence.op == "delay" and not any(arg.may_be_empty for arg in sequence.args):
        (first, second), low, high = sequence.args, sequence.low, sequence.high
        if low == high and _has_one_match(first):
            return delay(first, low, high, first_match(second))
        if (parts := _split_last_assignment(sequence)) is not None:
            return delay(first_match(parts[0]), 0, 0, parts[1])
        if _has_one_match(first) and second.op == "boolean":
            waiting = repeat(boolean(ex.invert(ex.holds(second.term))), 0, high and high - low)
            return delay(first, low, low, delay(waiting, 1, 1, second))
        if (parts := _split_head(sequence)) is not None:
            return delay(parts[0], 0, 0, first_match(parts[1]))
    if any(part.op == "assign" for part in sequence.walk()):
        raise TraceguardError("an assignment inside `first_match`, other than at its start or its end,")
    return Temporal("first_match", (sequence,))


def _has_one_match(sequence: Temporal) -> bool:
    return all(
        part.op in ("boolean", "assign") or (part.op in ("delay", "repeat") and part.low == part.high)
        for part in sequence.walk()
    )


def _split_last_assignment(sequence: Temporal) -> tuple[Temporal, Temporal] | None:
    if sequence.op != "delay":
        return None
    first, second = sequence.args
    if second.op == "assign" and sequence.high == 0:
        return first, second
    parts = _split_last_assignment(second)
    if parts is None or parts[0].may_be_empty:
        return None
    return sequence._replace(args=(first, parts[0])), parts[1]


def _split_head(sequence: Temporal) -> tuple[Temporal, Temporal] | None:
    """Split a sequence into a start with one match, and the rest, which shares a cycle with it."""
    if _has_one_match(sequence):
        return None if sequence == ANY_CYCLE or sequence.may_be_empty else (sequence, ANY_CYCLE)
    parts = _split_head(sequence.args[0]) if sequence.op == "delay" else None
    return parts and (parts[0], sequence._replace(args=(parts[1], sequence.args[1])))


def strong(sequence: Temporal) -> Temporal:
    return Temporal("strong", (sequence,))


def followed_by(sequence: Temporal, consequent: Temporal) -> Temporal:
    return negation(implication(sequence, negation(consequent)))


def implies(premise: Temporal, conclusion: Temporal) -> Temporal:
    return Temporal("implies", (premise, conclusion))


def iff(first: Temporal, second: Temporal) -> Temporal:
    return either(both(first, second), both(negation(first), negation(second)))


def if_else(condition: Expr, if_true: Temporal, otherwise: Temporal | None) -> Temporal:
    taken = implication(boolean(condition), if_true)
    if otherwise is None:
        return taken
    return both(taken, implication(boolean(ex.invert(ex.holds(condition))), otherwise))


def always(operand: Temporal, low: int, high: int | None, is_strong: bool) -> Temporal:
    """Spell `always [low:high]`. With `low` equal to `high`, this is `nexttime`."""
    last = None if high is None else high + 1
    weak = implication(repeat(ANY_CYCLE, low + 1, last), operand)
    if not is_strong or last is None:
        return weak
    return both(weak, followed_by(repeat(ANY_CYCLE, last, last), ANY_CYCLE))


def eventually(operand: Temporal, low: int, high: int | None, is_strong: bool) -> Temporal:
    return negation(always(negation(operand), low, high, not is_strong))


def until(meanwhile: Temporal, release: Temporal, is_strong: bool, overlaps: bool) -> Temporal:
    release = both(meanwhile, release) if overlaps else release
    if not is_strong:
        return Temporal("until", (meanwhile, release))
    withheld = negation(release)
    return negation(Temporal("until", (withheld, both(negation(meanwhile), withheld))))


def abort(condition: Expr, operand: Temporal, accepts: bool, is_synchronous: bool) -> Temporal:
    if not accepts:
        return negation(abort(condition, negation(operand), True, is_synchronous))
    later = condition if is_synchronous else ex.pulsed(condition)
    return Temporal("accept", (operand, boolean(condition), boolean(later)))


def missed(covered: Temporal) -> Temporal:
    """The property that fails in the attempts in which this one passes, and not vacuously."""
    return either(negation(covered), covered.trigger)
