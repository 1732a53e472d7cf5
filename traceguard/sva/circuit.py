"""Compile a property into the circuit that `nodes.py` describes."""

from __future__ import annotations

from functools import cache

from traceguard.sva.expr import TRUE
from traceguard.sva.matcher import Matcher
from traceguard.sva.nodes import AND, OR, Circuit, NodeBuilder
from traceguard.sva.tree import Temporal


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
            return Matcher(builder, some=negated, strong=negated).match(body.args[0], operand(1))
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
    matcher = Matcher(builder, some=not negated, strong=is_strong != negated)
    return matcher.match(body.args[0] if is_strong else body, builder.leaf(TRUE, negated))
