"""Lower sequences and properties."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import count
from typing import Any

from pyslang import ast

from traceguard.errors import TraceguardError
from traceguard.sva import derived, tree
from traceguard.sva.automaton import automaton_of
from traceguard.sva.expr import Expr
from traceguard.sva.frontend.clocks import lower_clock, on_clock
from traceguard.sva.frontend.design import Design, lowering_name
from traceguard.sva.frontend.expressions import width_of
from traceguard.sva.frontend.helpers import HelperLowering
from traceguard.sva.frontend.members import targets
from traceguard.sva.frontend.procedures import case_matches
from traceguard.sva.tree import ClockingEvent, Temporal, Term

_Kind = ast.ExpressionKind
_BINARY: dict[str, Callable[[Temporal, Temporal], Temporal]] = {
    "And": tree.both,
    "Or": tree.either,
    "Intersect": derived.intersect,
    "Within": derived.within,
    "Throughout": lambda left, right: derived.throughout(left.term, right),
    "Iff": derived.iff,
    "Implies": derived.implies,
    "Until": partial(derived.until, is_strong=False, overlaps=False),
    "SUntil": partial(derived.until, is_strong=True, overlaps=False),
    "UntilWith": partial(derived.until, is_strong=False, overlaps=True),
    "SUntilWith": partial(derived.until, is_strong=True, overlaps=True),
    "OverlappedImplication": tree.implication,
    "NonOverlappedImplication": lambda left, right: tree.implication(tree.then(left), right),
    "OverlappedFollowedBy": derived.followed_by,
    "NonOverlappedFollowedBy": lambda left, right: derived.followed_by(tree.then(left), right),
}
_WITH_PREMISE = ("Implies", "OverlappedImplication", "NonOverlappedImplication")
_NAMES = (
    ast.NamedValueExpression,
    ast.MemberAccessExpression,
    ast.ElementSelectExpression,
    ast.RangeSelectExpression,
)
_PRINTING = ("$display", "$write", "$info")


class SequenceExpressions(HelperLowering):
    """Also lowers `.triggered`, the one expression that holds a sequence."""

    def _lower_call(self, node: Any) -> Expr:
        if not node.isSystemCall or node.subroutineName != "triggered":
            return super()._lower_call(node)
        where, lower = node.sourceRange.start, PropertyLowering(self._design, self, node.sourceRange.start)
        if node.arguments[0].kind != _Kind.AssertionInstance:
            raise self._design.unsupported(where, "`.triggered` of an event")
        sequence = lower.instance(node.arguments[0])
        if any(part.op == "assign" or part.term.locals for part in sequence.walk()):
            raise self._design.unsupported(where, "`.triggered` of a sequence with local variables")
        try:
            automaton = automaton_of(sequence)
        except TraceguardError as error:
            raise self._design.error(where, f"this sequence is too large: {error}.") from None
        terms = tuple(atom.term for atom in automaton.atoms)
        result = Expr("triggered", 1, terms, automaton._replace(atoms=()))
        for clocking in lower.clocks:
            result = on_clock(result, clocking)
        return result


class PropertyLowering:
    """Lowers one property, and notes its clocks, its `disable iff` and, if asked to, its terms."""

    def __init__(
        self,
        design: Design,
        lower: HelperLowering,
        where: Any,
        clock: ClockingEvent | None = None,
        explains: bool = False,
    ) -> None:
        self._design, self._lower, self._where, self._clock = design, lower, where, clock
        self._explains = explains
        self._is_premise = False
        self._depth = 0  # in operators
        self._serial = count()
        self.clocks: set[ClockingEvent] = set()
        self.disable: Expr | None = None
        self.terms: list[Term] = []

    def __call__(self, node: Any) -> Temporal:
        lower = getattr(self, lowering_name(node), None)
        if lower is None:
            raise self._unsupported(node, "this kind of property")
        is_operator = node.kind.name not in ("Clocking", "DisableIff", "Simple")
        self._depth += is_operator
        result: Temporal = lower(node)
        self._depth -= is_operator
        return result

    def boolean(self, node: Any) -> Expr:
        if self._clock:
            self.clocks.add(self._clock)
        if self._explains:
            self._note_terms(node)
        return self._lower(node)

    def _note_terms(self, node: Any) -> None:
        if node.kind == _Kind.BinaryOp and node.op.name == "LogicalAnd":
            self._note_terms(node.left)
            self._note_terms(node.right)
            return
        expr, operands = self._lower(node), dict[str, Expr]()

        def note(part: Any) -> Any:
            if isinstance(part, ast.TimingControl | ast.AssertionInstanceExpression):
                return ast.VisitAction.Skip
            if isinstance(part, ast.Expression) and self._lower.constant(part) is not None:
                return ast.VisitAction.Skip
            is_call = isinstance(part, ast.CallExpression) and part.subroutineName in ("$past", "triggered")
            if not is_call and not (isinstance(part, _NAMES) and width_of(part.type)):
                return None
            if (value := self._lower(part)).op != "signal" and value in expr.walk():
                operands[" ".join(self._design.place(part.sourceRange).text.split())] = value
            return ast.VisitAction.Skip

        node.visit(note)
        place = self._design.place(node.sourceRange)
        self.terms.append(Term(expr, place, self._is_premise, tuple(operands.items())))

    @contextmanager
    def _premise(self, is_premise: bool = True) -> Iterator[None]:
        outer, self._is_premise = self._is_premise, self._is_premise or is_premise
        yield
        self._is_premise = outer

    def _unsupported(self, node: Any, what: str) -> TraceguardError:
        return self._design.unsupported(node.syntax.sourceRange.start if node.syntax else self._where, what)

    def _lower_clocking(self, node: Any) -> Temporal:
        # The clock flows on to the right (clause 16.13.3). Nothing there may have another.
        self._clock = lower_clock(self._design, self._lower, node.clocking)
        if self.clocks - {self._clock}:
            raise self._unsupported(node, "a second clock in one assertion")
        return self(node.expr)

    def _lower_disable_iff(self, node: Any) -> Temporal:
        if self._depth or self.disable:
            raise self._unsupported(node, "a `disable iff` that is not around the whole property")
        self.disable = self._lower(node.condition)
        return self(node.expr)

    def _lower_simple(self, node: Any) -> Temporal:
        if node.expr.kind == _Kind.AssertionInstance:
            return self._repeated(self.instance(node.expr), node)
        return self._repeated(tree.boolean(self.boolean(node.expr)), node)

    def instance(self, node: Any) -> Temporal:
        where, declared = node.sourceRange.start, getattr(node.symbol, "ports", ())
        if node.isRecursiveProperty:
            raise self._design.unsupported(where, "a recursive property")
        if any(port.isLocalVar for port in declared):
            raise self._design.unsupported(where, "a `local` formal argument")
        own = {
            s: Expr("local", width_of(s.type), detail=f"{s.name}#{next(self._serial)}")
            for s in node.localVars
        }
        outer = self._clock
        with self._lower.procedure(self._lower.variables | own):
            starts = [
                tree.assign(local, self._lower(s.initializer)) for s, local in own.items() if s.initializer
            ]
            body = self(node.body)
        if node.symbol.kind != ast.SymbolKind.AssertionPort:
            self._clock = outer
        for start in reversed(starts):
            if not body.is_sequence:
                body = tree.implication(start, body)
            else:
                fused = tree.delay(start, 0, 0, body)
                body = tree.either(tree.EMPTY, fused) if body.may_be_empty else fused
        return body

    def _lower_sequence_with_match(self, node: Any) -> Temporal:
        return self._repeated(self._with_items(self(node.expr), node), node)

    def _lower_first_match(self, node: Any) -> Temporal:
        sequence = self(node.seq)
        try:
            earliest = derived.first_match(sequence)
        except TraceguardError as error:
            raise self._unsupported(node, str(error)) from None
        return self._with_items(earliest, node)

    def _with_items(self, sequence: Temporal, node: Any) -> Temporal:
        for item in node.matchItems:
            if item.kind == _Kind.Call:
                if item.subroutineName in _PRINTING:
                    continue  # it bears on no verdict
                raise self._design.unsupported(item.sourceRange.start, "a call as a match item")
            left = item.operand if item.kind == _Kind.UnaryOp else item.left
            local = self._lower.variables.get(targets(left)[0])
            if not isinstance(local, Expr) or local.op != "local":
                raise self._design.unsupported(item.sourceRange.start, "an assignment to this")
            value = self._lower.stored(left, self._lower.assigned(item), local)
            sequence = tree.delay(sequence, 0, 0, tree.assign(local, value))
        return sequence

    def _repeated(self, sequence: Temporal, node: Any) -> Temporal:
        if node.repetition is None:
            return sequence
        kind, low, high = node.repetition.kind.name, node.repetition.range.min, node.repetition.range.max
        if kind == "Consecutive":
            return tree.repeat(sequence, low, high)
        if sequence.op != "boolean":
            raise self._unsupported(node, "`[->n]` or `[=n]` of anything but a boolean")
        return (derived.goto if kind == "GoTo" else derived.nonconsecutive)(sequence.term, low, high)

    def _lower_sequence_concat(self, node: Any) -> Temporal:
        sequence = None
        for element in node.elements:
            low, high, part = element.delay.min, element.delay.max, self(element.sequence)
            is_bare_start = sequence is None and high == 0
            sequence = part if is_bare_start else tree.delay(sequence or tree.ANY_CYCLE, low, high, part)
        assert sequence is not None
        return sequence

    def _lower_unary(self, node: Any) -> Temporal:
        name, operand = node.op.name, self(node.expr)
        if name == "Not":
            return tree.negation(operand)
        default = (1, 1) if name.endswith("NextTime") else (0, None)
        low, high = (node.range.min, node.range.max) if node.range else default
        spell = derived.eventually if name.endswith("Eventually") else derived.always
        return spell(operand, low, high, is_strong=name.startswith("S"))

    def _lower_binary(self, node: Any) -> Temporal:
        name = node.op.name
        with self._premise(name in _WITH_PREMISE):
            left = self(node.left)
        right = self(node.right)
        if name == "Throughout" and left.op != "boolean":
            raise self._unsupported(node, "a sequence to the left of `throughout`")
        if name in ("And", "Intersect", "Within") and _share_locals(left, right):
            raise self._unsupported(node, "a local variable that one operand assigns and the other uses")
        return _BINARY[name](left, right)

    def _lower_strong_weak(self, node: Any) -> Temporal:
        return derived.strong(self(node.expr)) if node.strength.name == "Strong" else self(node.expr)

    def _lower_conditional(self, node: Any) -> Temporal:
        with self._premise():
            condition = self.boolean(node.condition)
        return derived.if_else(condition, self(node.ifExpr), node.elseExpr and self(node.elseExpr))

    def _lower_case(self, node: Any) -> Temporal:
        self.boolean(node.expr)
        result = node.defaultCase and self(node.defaultCase)
        for item in reversed(node.items):
            chosen = case_matches(self._lower, "Normal", node.expr, item.expressions)
            result = derived.if_else(chosen, self(item.body), result)
        return result

    def _lower_abort(self, node: Any) -> Temporal:
        condition = self.boolean(node.condition)
        if condition.looks_back and not node.isSync:
            raise self._unsupported(node, "an earlier cycle's value in `accept_on` or `reject_on`")
        return derived.abort(condition, self(node.expr), node.action.name == "Accept", node.isSync)


def _share_locals(left: Temporal, right: Temporal) -> bool:
    """Whether one sequence assigns a local variable that the other uses. Each would need its own copy."""
    if not (left.is_sequence and right.is_sequence):
        return False
    written = [{part.target for part in side.walk() if part.target} for side in (left, right)]
    read = [{local for term in side.terms() for local in term.locals} for side in (left, right)]
    return bool(written[0] & (written[1] | read[1]) or written[1] & read[0])
