"""Find every assertion of an elaborated module, and give each its clock, reset, conditions and message."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

from pyslang import ast, syntax

from traceguard.errors import TraceguardError
from traceguard.sva import derived, tree
from traceguard.sva import expr as ex
from traceguard.sva.circuit import compile_property
from traceguard.sva.expr import FALSE, TRUE, Expr
from traceguard.sva.frontend.clocks import ANY_CHANGE, Process, lower_clock, process_of
from traceguard.sva.frontend.design import DEFAULT_DISABLE, Design, Parse
from traceguard.sva.frontend.expressions import ExpressionLowering, unconverted
from traceguard.sva.frontend.helpers import after_edge
from traceguard.sva.frontend.members import Effects, ScopeMember, members
from traceguard.sva.frontend.procedures import Execution
from traceguard.sva.frontend.properties import PropertyLowering, SequenceExpressions
from traceguard.sva.tree import Assertion, ClockingEvent, MessageField, Temporal
from traceguard.waves.logic import Logic

_Syntax = syntax.SyntaxKind
STATEMENTS = (
    _Syntax.AssertPropertyStatement,
    _Syntax.AssumePropertyStatement,
    _Syntax.CoverPropertyStatement,
    _Syntax.CoverSequenceStatement,
    _Syntax.RestrictPropertyStatement,
    _Syntax.ExpectPropertyStatement,
    _Syntax.ImmediateAssertStatement,
    _Syntax.ImmediateAssumeStatement,
    _Syntax.ImmediateCoverStatement,
)
_FIRST_CYCLE = Expr("gated_past", 1, (FALSE, TRUE, TRUE), 1)
_GRAVEST_FIRST = ("$fatal", "$error", "$warning", "$info", "$display", "$write")
_FORMAT = re.compile(r"%-?(\d{0,3})(?:\.\d+)?([a-zA-Z%])")


def lower_assertions(
    design: Design,
    variable: Callable[[Any], Expr | None],
    recorded: Callable[[Any], Expr | None] | None = None,
    with_instances: bool = True,
) -> list[Assertion]:
    """Lower all the assertions of a design.

    With `recorded`, they are a user's own. Without, they are a pack's, and discovery gives the clock.
    """
    lower = SequenceExpressions(design, variable, recorded or (lambda _: None))
    lowering = _AssertionLowering(design, lower, is_pack=not recorded)
    try:
        for member in members(design.tops[0].body):
            is_wanted = with_instances or member.scopes[-1] == design.tops[0].body
            if member.symbol.kind == ast.SymbolKind.ProceduralBlock and is_wanted:
                lowering.block(member)
    except RecursionError:
        raise design.error(member.symbol.location, "this is nested too deeply. Split it.") from None
    seen = Counter[str]()
    for place, assertion in enumerate(lowering.assertions):
        seen[assertion.name] += 1
        if seen[assertion.name] > 1:
            lowering.assertions[place] = assertion._replace(name=f"{assertion.name}#{seen[assertion.name]}")
    return lowering.assertions


class _AssertionLowering:
    def __init__(self, design: Design, lower: SequenceExpressions, is_pack: bool) -> None:
        self._design, self._lower, self._is_pack = design, lower, is_pack
        self._default_clocks: dict[Any, ClockingEvent | None] = {}
        self.assertions: list[Assertion] = []
        if is_pack:
            refuse_unreached(design)

    def block(self, member: ScopeMember) -> None:
        block = member.symbol
        if block.body.bad:
            raise self._design.unsupported(block.location, "something in this block")
        with self._lower.procedure({}):
            if block.syntax.kind == _Syntax.ConcurrentAssertionMember:
                statement = block.body
                while statement.kind != ast.StatementKind.ConcurrentAssertion:
                    is_block = statement.kind == ast.StatementKind.Block
                    statement = statement.body if is_block else statement.list[-1]
                Execution(self._design, self._lower, partial(self._add, member, None)).assertion(statement)
            elif Effects(block.body).asserts:
                process = process_of(self._design, self._lower, block)
                Execution(self._design, self._lower, partial(self._add, member, process)).run(process.body)

    def _add(self, member: ScopeMember, process: Process | None, statement: Any, condition: Expr) -> None:
        where, kind = statement.sourceRange.start, statement.assertionKind.name
        if kind == "Expect":
            raise self._design.unsupported(where, "`expect`")
        is_cover = kind.startswith("Cover")
        body, clocks, disable, terms = self._property(member, process, statement)
        body = derived.missed(body) if is_cover else body
        if process and process.clocking is None:
            condition = ex.all_of([_FIRST_CYCLE, condition])
        if condition != TRUE:
            body = tree.implication(tree.boolean(condition), body)
        body, disable = _disabled(body, disable)
        place, label = self._design.place(statement.syntax.sourceRange), statement.syntax.label
        if terms and condition != TRUE:
            terms += tuple(tree.Term(part, place, True, ()) for part in ex.conjuncts(condition))
        name = member.prefix + (label.name.valueText if label else f"line_{place.line}")
        action = _lower_action(self._design, self._lower, None if is_cover else statement.ifFalse, name)
        assertion = Assertion(
            name=name,
            place=place,
            clocking=None,
            disable=disable,
            body=body,
            message=action.message,
            is_warning=action.is_warning or kind == "Restrict",  # which a simulation need not obey
            is_assumption=kind in ("Assume", "Restrict"),
            attributes=self._design.attributes(member.symbol),
            is_cover=is_cover,
            template=action.template,
            terms=terms,
        )
        self._refuse_what_cannot_run(assertion, where)
        self.assertions.append(assertion._replace(clocking=self._only_clock(assertion, clocks, where)))

    def _property(
        self, member: ScopeMember, process: Process | None, statement: Any
    ) -> tuple[Temporal, set[ClockingEvent], Expr | None, tuple[tree.Term, ...]]:
        clock = process.clocking if process else None
        is_inferred = clock is not None and clock.edge != "change"
        if statement.kind == ast.StatementKind.ImmediateAssertion:
            clock = clock or ANY_CHANGE
        elif not is_inferred:
            clock = next(filter(None, map(self._default_clock, member.scopes)), None)
        where = statement.sourceRange.start
        lower = PropertyLowering(self._design, self._lower, where, clock, explains=not self._is_pack)
        if statement.kind == ast.StatementKind.ImmediateAssertion:
            return tree.boolean(lower.boolean(statement.cond)), lower.clocks, None, tuple(lower.terms)
        with self._lower.sampling():
            body, disable = lower(statement.propertySpec), lower.disable or self._default_disable(member)
        if is_inferred:
            lower.clocks.update(filter(None, [clock]))
        return body, lower.clocks, disable, tuple(lower.terms)

    def _default_disable(self, member: ScopeMember) -> Expr | None:
        for scope in member.scopes:
            if (declared := scope.find(DEFAULT_DISABLE)) is not None:
                return self._lower(unconverted(declared.initializer))
        return None

    def _default_clock(self, scope: Any) -> ClockingEvent | None:
        if scope not in self._default_clocks:
            events = (block.event for block in _default_clocking_blocks(scope))
            clocks = (lower_clock(self._design, self._lower, event) for event in events)
            self._default_clocks[scope] = next(clocks, None)
        return self._default_clocks[scope]

    def _only_clock(
        self, assertion: Assertion, clocks: set[ClockingEvent], where: Any
    ) -> ClockingEvent | None:
        parts = [part for expr in assertion.expressions() for part in expr.walk()]
        clocks = clocks | {part.detail for part in parts if part.op == "sampled" and part.detail}
        clocks = {clock for clock in clocks if clock.edge != "change"} or clocks
        if len(clocks) > 1:
            raise self._design.unsupported(
                where, "a second clock in one assertion, or in a helper that it reads,"
            )
        clock = next(iter(clocks), None)
        if clock and clock.edge == "change" and any(part.op == "past" for part in parts):
            raise self._design.error(where, "$past and its relatives need a clock, and this block has none.")
        if self._is_pack and clock and (clock.gate or clock.edge == "negedge"):
            raise self._design.error(
                where, "a pack is clocked by discovery or --clock. Write @(posedge clock)."
            )
        return clock

    def _refuse_what_cannot_run(self, assertion: Assertion, where: Any) -> None:
        try:
            circuit = compile_property(assertion.body)
            compile_property(assertion.body.trigger)
        except TraceguardError as error:
            raise self._design.error(where, f"this property is too large: {error}.") from None
        parts = [part for expr in assertion.expressions() for part in expr.walk()]
        if any(part.op == "unset" for part in parts):
            raise self._design.error(
                where, "this reads a variable that its block does not always assign first."
            )
        if any(part.op == "local" for part in parts) and (unassigned := circuit.live_locals()[circuit.root]):
            name = min(unassigned).detail.partition("#")[0]
            raise self._design.error(where, f"the local variable {name!r} may be read before it is assigned.")


def _default_clocking_blocks(scope: Any) -> Iterator[Any]:
    for symbol in scope:
        is_clocking = symbol.kind == ast.SymbolKind.ClockingBlock
        if is_clocking and symbol.syntax.globalOrDefault.valueText == "default":
            yield symbol
    declared = scope.checker.syntax if scope.kind == ast.SymbolKind.CheckerInstanceBody else scope.syntax
    for member in getattr(declared, "members", ()):
        for node in member.members if member.kind == _Syntax.GenerateRegion else [member]:
            if node.kind == _Syntax.DefaultClockingReference:
                yield scope.lookupName(node.name.valueText)


def _disabled(body: Temporal, disable: Expr | None) -> tuple[Temporal, Expr | None]:
    """Move into the body each part of `disable iff` that exists only at edges, such as `$past(rst)`."""
    if disable is None or not _is_sampled(disable):
        return body, disable
    parts = ex.disjuncts(disable)
    at_edges, timeless = [p for p in parts if _is_sampled(p)], [p for p in parts if not _is_sampled(p)]
    for part in at_edges:
        body = derived.abort(after_edge(part), body, accepts=True, is_synchronous=True)
    return body, ex.any_of(timeless) if timeless else None


def _is_sampled(expr: Expr) -> bool:
    return expr.looks_back or any(part.op == "sampled" for part in expr.walk())


def refuse_unreached(parse: Parse) -> None:
    """Refuse assertions in tasks and functions, and calls that would switch assertions off."""
    for name in parse.nodes(_Syntax.SystemName):
        if name.systemIdentifier.valueText in ("$assertoff", "$assertkill", "$assertcontrol"):
            raise parse.unsupported(name.sourceRange.start, "switching assertions off")
    for statement in parse.nodes(*STATEMENTS):
        node = statement
        while (node := node.parent) is not None:
            if node.kind in (_Syntax.FunctionDeclaration, _Syntax.TaskDeclaration):
                raise parse.unsupported(statement.sourceRange.start, "an assertion in a task or a function")


class _ActionBlock(NamedTuple):
    message: str | None = None
    template: tuple[str | MessageField, ...] = ()
    is_warning: bool = False


def _lower_action(design: Design, lower: ExpressionLowering, action: Any, name: str) -> _ActionBlock:
    """The message and the severity of an assertion's `else`. Of several reports, the gravest counts."""
    calls: list[Any] = []
    if action is not None:
        action.visit(lambda node: calls.append(node) if isinstance(node, ast.CallExpression) else None)
    reports = [call for call in calls if call.subroutineName in _GRAVEST_FIRST]
    if not reports:
        return _ActionBlock()
    call = min(reports, key=lambda each: _GRAVEST_FIRST.index(each.subroutineName))
    arguments = list(call.arguments)
    if call.subroutineName == "$fatal" and arguments and _text(lower, arguments[0]) is None:
        del arguments[0]
    parts = list(_Message(design, lower, name).parts(arguments))
    shown = "".join(text for text, _ in parts).strip()
    template = tuple(field or text for text, field in parts) if any(field for _, field in parts) else ()
    return _ActionBlock(shown or None, template, call.subroutineName in ("$warning", "$info"))


def _text(lower: ExpressionLowering, node: Any) -> str | None:
    if node.kind == ast.ExpressionKind.StringLiteral:
        return str(node.value)
    return lower.constant(node) if node.type.isString else None


class _Message:
    """Splits a message into parts: plain text, or a value's source with the field that stands for it."""

    def __init__(self, design: Design, lower: ExpressionLowering, name: str) -> None:
        self._design, self._lower, self._name = design, lower, name

    def parts(self, arguments: list[Any]) -> Iterator[tuple[str, MessageField | None]]:
        while arguments:
            node = arguments.pop(0)
            if (text := _text(self._lower, node)) is None:
                yield from self._value(node, "s" if node.type.isString else "d", "")
                continue
            pieces = _FORMAT.split(text)
            for before, size, letter in zip(pieces[::3], pieces[1::3], pieces[2::3], strict=False):
                yield before, None
                if letter in "%mM" or not arguments:
                    yield self._name if letter in "mM" else "%", None
                else:
                    yield from self._value(arguments.pop(0), letter.lower(), size)
            yield pieces[-1], None

    def _value(self, node: Any, letter: str, size: str) -> Iterator[tuple[str, MessageField | None]]:
        called = node.subroutineName if node.kind == ast.ExpressionKind.Call else None
        source = f"{{{self._design.place(node.sourceRange).text}}}"
        if called in ("$sformatf", "$psprintf"):
            yield from self.parts(list(node.arguments))
        elif called in ("$time", "$stime", "$realtime"):
            yield source, MessageField("t", size, None)
        elif letter == "s" and (text := _text(self._lower, node)) is not None:
            yield text, None
        else:
            yield self._field(node.arguments[0] if called == "name" else node, letter, size, source)

    def _field(self, node: Any, letter: str, size: str, source: str) -> tuple[str, MessageField | None]:
        try:
            value = self._lower(node)
        except TraceguardError:
            return source, None  # a value that the trace cannot give changes no verdict
        kind = node.type.canonicalType
        names = tuple((int(each.value.value), each.name) for each in kind) if kind.isEnum else ()
        field = MessageField(letter, size, value, kind.isSigned, names)
        if value.op == "const":
            return field.text(Logic.constant(value.width, *value.detail).text(0)), None
        return source, field
