"""Find the assertions of an elaborated module, and lower their sequences and properties."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from typing import Any

from pyslang import SVInt, ast, syntax

from traceguard.errors import TraceguardError
from traceguard.sva import tree
from traceguard.sva.circuit import compile_property
from traceguard.sva.expr import Expr
from traceguard.sva.frontend.design import Design, lowering_name
from traceguard.sva.frontend.expressions import ExpressionLowering
from traceguard.sva.tree import Assertion, Clocking, Temporal

_EDGES = {"PosEdge": "posedge", "NegEdge": "negedge", "BothEdges": "edge"}
# Members that pyslang accepts but leaves out of the assertions that they bear on, or never elaborates.
_UNSEEN = {
    syntax.SyntaxKind.DefaultDisableDeclaration: "`default disable iff`",
    syntax.SyntaxKind.DefaultClockingReference: "`default clocking`",
    syntax.SyntaxKind.ClockingDeclaration: "a clocking block",
    syntax.SyntaxKind.BindDirective: "`bind`",
    syntax.SyntaxKind.ModuleDeclaration: "a module without name patterns",
    syntax.SyntaxKind.InterfaceDeclaration: "an interface",
    syntax.SyntaxKind.ProgramDeclaration: "a program",
    syntax.SyntaxKind.CheckerDeclaration: "a checker",
}


def lower_assertions(design: Design, variable: Callable[[Any], Expr | None]) -> list[Assertion]:
    top = design.tops[0]

    def refuse(node: Any) -> None:
        if node != top.body.syntax:
            raise design.unsupported(node.sourceRange.start, _UNSEEN[node.kind])

    top.body.syntax.visit(lookup_table=dict.fromkeys(_UNSEEN, refuse))
    expression = ExpressionLowering(design, variable)
    return [_Lowering(design, expression, block).assertion(prefix) for prefix, block in _blocks(top.body, "")]


def _blocks(scope: Any, prefix: str) -> Iterator[tuple[str, Any]]:
    """Each procedural block, with the generate loops that it is in."""
    for member in scope:
        if member.kind == ast.SymbolKind.ProceduralBlock:
            yield prefix, member
        elif member.kind == ast.SymbolKind.GenerateBlock and not member.isUninstantiated:
            yield from _blocks(member, prefix)
        elif member.kind == ast.SymbolKind.GenerateBlockArray:
            for entry in member.entries:
                yield from _blocks(entry, f"{prefix}{member.name}[{int(entry.arrayIndex)}].")


class _Lowering:
    """Lowers one assertion."""

    def __init__(self, design: Design, expression: ExpressionLowering, block: Any) -> None:
        self._design = design
        self._expression = expression
        self._block = block
        self._clocking: Clocking | None = None
        self._disable: Expr | None = None

    def assertion(self, prefix: str) -> Assertion:
        where = self._block.location
        if self._block.syntax.kind != syntax.SyntaxKind.ConcurrentAssertionMember:
            raise self._design.unsupported(where, "procedural code, or an immediate assertion,")
        statement = self._block.body
        while statement.kind != ast.StatementKind.ConcurrentAssertion:
            statement = statement.body if statement.kind == ast.StatementKind.Block else statement.list[-1]
        kind = statement.assertionKind.name
        if kind not in ("Assert", "Assume"):
            raise self._design.unsupported(where, "any statement but `assert property` and `assume property`")
        body = self._temporal(statement.propertySpec)
        try:
            compile_property(body)
        except TraceguardError as error:
            raise self._design.error(where, f"this property is too large: {error}.") from None
        place, label = self._design.place(statement.syntax.sourceRange), statement.syntax.label
        name = label.name.valueText if label else f"line_{place.line}"
        message, is_warning = self._action(statement.ifFalse)
        return Assertion(
            name=prefix + name,
            place=place,
            clocking=self._clocking,
            disable=self._disable,
            body=body,
            message=message,
            is_warning=is_warning,
            is_assumption=kind == "Assume",
            attributes=self._design.attributes(self._block),
        )

    def _action(self, action: Any) -> tuple[str | None, bool]:
        """The text and the severity of `else $error(...)`. Only constants are filled in."""
        call = getattr(action, "expr", None)
        if call is None or call.kind != ast.ExpressionKind.Call:
            return None, False
        is_warning = call.subroutineName in ("$warning", "$info")
        arguments = list(call.arguments)
        while arguments and arguments[0].kind != ast.ExpressionKind.StringLiteral:
            del arguments[0]
        if not arguments:
            return None, is_warning
        values = (self._design.constant(argument) for argument in arguments[1:])

        def fill(_: re.Match[str]) -> str:
            value = next(values, None)
            return str(int(value)) if isinstance(value, SVInt) else "?"

        return re.sub(r"%\d*[bodhx]", fill, arguments[0].value), is_warning

    def _temporal(self, node: Any) -> Temporal:
        lower = getattr(self, lowering_name(node), None)
        if lower is None:
            raise self._unsupported(node, "this kind of property")
        result: Temporal = lower(node)
        return result

    def _unsupported(self, node: Any, what: str) -> TraceguardError:
        return self._design.unsupported(
            node.syntax.sourceRange.start if node.syntax else self._block.location, what
        )

    def _lower_clocking(self, node: Any) -> Temporal:
        event = node.clocking
        if (
            event.kind != ast.TimingControlKind.SignalEvent
            or event.edge.name not in _EDGES
            or event.iffCondition
        ):
            raise self._unsupported(node, "any clock but one edge of one signal")
        clocking = Clocking(_EDGES[event.edge.name], self._expression(event.expr))  # type: ignore[arg-type]
        if self._clocking not in (None, clocking):
            raise self._unsupported(node, "a second clock in one assertion")
        self._clocking = clocking
        return self._temporal(node.expr)

    def _lower_disable_iff(self, node: Any) -> Temporal:
        self._disable = self._expression(node.condition)
        if any(part.op in ("past", "sampled") for part in self._disable.walk()):
            raise self._unsupported(node, "a sampled value function in `disable iff`")
        return self._temporal(node.expr)

    def _lower_simple(self, node: Any) -> Temporal:
        if node.expr.kind != ast.ExpressionKind.AssertionInstance:
            return self._repeated(tree.boolean(self._expression(node.expr)), node)
        if node.expr.localVars or node.expr.isRecursiveProperty:
            raise self._unsupported(node, "a declaration with local variables or recursion")
        return self._repeated(self._temporal(node.expr.body), node)

    def _lower_sequence_with_match(self, node: Any) -> Temporal:
        if node.matchItems:
            raise self._unsupported(node, "a match item")
        return self._repeated(self._temporal(node.expr), node)

    def _repeated(self, sequence: Temporal, node: Any) -> Temporal:
        if node.repetition is None:
            return sequence
        if node.repetition.kind.name != "Consecutive":
            raise self._unsupported(node, "goto or non-consecutive repetition")
        return tree.repeat(sequence, node.repetition.range.min, node.repetition.range.max)

    def _lower_sequence_concat(self, node: Any) -> Temporal:
        sequence = None
        for element in node.elements:
            low, high, part = element.delay.min, element.delay.max, self._temporal(element.sequence)
            is_bare_start = sequence is None and high == 0
            sequence = part if is_bare_start else tree.delay(sequence or tree.ANY_CYCLE, low, high, part)
        assert sequence is not None
        return sequence

    def _lower_unary(self, node: Any) -> Temporal:
        if node.op.name != "Not":
            raise self._unsupported(node, "this property operator")
        return Temporal("not", (self._temporal(node.expr),))

    def _lower_binary(self, node: Any) -> Temporal:
        if node.op.name not in ("OverlappedImplication", "NonOverlappedImplication"):
            raise self._unsupported(node, "this operator")
        antecedent = self._temporal(node.left)
        overlaps = node.op.name == "OverlappedImplication"
        return tree.implication(antecedent if overlaps else tree.then(antecedent), self._temporal(node.right))
