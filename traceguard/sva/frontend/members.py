"""Walk an elaborated module: its scopes, and what gives each variable its value."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

from pyslang import ast, syntax

_Kind = ast.SymbolKind
_SELECTS = (ast.ExpressionKind.ElementSelect, ast.ExpressionKind.RangeSelect, ast.ExpressionKind.MemberAccess)
STEPS = {
    "Preincrement": "add",
    "Postincrement": "add",
    "Predecrement": "subtract",
    "Postdecrement": "subtract",
}
_PLAIN_NETS = ("wire", "tri", "uwire")  # the others, such as tri1, add a driver of their own
_JUMPS = ("Return", "Break", "Continue", "Disable", "Timed", "Wait", "WaitFork", "WaitOrder", "ForeverLoop")


class ScopeMember(NamedTuple):
    symbol: Any
    prefix: str  # the instances and generate loops that it is in
    scopes: tuple[Any, ...]  # those whose defaults apply to it, innermost first


def members(scope: Any, prefix: str = "", outer: tuple[Any, ...] = ()) -> Iterator[ScopeMember]:
    scopes = (scope, *outer)
    for symbol in scope:
        yield from _with_inside(ScopeMember(symbol, prefix, scopes), symbol.name)


def _with_inside(member: ScopeMember, name: str) -> Iterator[ScopeMember]:
    symbol, prefix, scopes = member
    if symbol.kind == _Kind.GenerateBlock:
        if not symbol.isUninstantiated:
            yield from members(symbol, prefix, scopes)
    elif symbol.kind == _Kind.GenerateBlockArray:
        for entry in symbol.entries:
            label = f"{name or symbol.externalName}[{int(entry.arrayIndex)}]"
            yield from members(entry, f"{prefix}{label}.", scopes)
    elif symbol.kind == _Kind.InstanceArray:
        for index, element in enumerate(symbol.elements, symbol.range.lower):
            yield from _with_inside(member._replace(symbol=element), f"{name}[{index}]")
    elif symbol.kind not in (_Kind.Instance, _Kind.CheckerInstance):
        yield member
    elif symbol.syntax.parent.parent.kind.name != "BindDirective":  # each bind is elaborated on its own
        yield member
        definition = symbol.definition if symbol.kind == _Kind.Instance else symbol.body.checker
        is_nested = definition.syntax.parent.kind.name != "CompilationUnit"
        yield from members(symbol.body, f"{prefix}{name}.", scopes if is_nested else ())


def instances_in(scope: Any) -> Iterator[Any]:
    """The instances directly in a scope, without those of its generate blocks."""
    return (member for member in scope if member.kind == _Kind.Instance)


def connected_ports(scope: Any) -> Iterator[tuple[str, Any]]:
    """The data ports of its instances, each with the text that it is connected to, which need not resolve."""
    for instance in instances_in(scope):
        connections: list[Any] = [c for c in instance.syntax.connections if isinstance(c, syntax.SyntaxNode)]
        named = {each.name.valueText: each for each in connections if hasattr(each, "name")}
        ordered = [each for each in connections if each.kind == syntax.SyntaxKind.OrderedPortConnection]
        for place, port in enumerate(instance.body.portList):
            connection = ordered[place] if place < len(ordered) else named.get(port.name)
            if port.kind == _Kind.Port:
                yield str(connection.expr).strip() if connection and connection.expr else port.name, port


def targets(left: Any) -> list[Any]:
    """The variables on the left of an assignment."""
    if left.kind == ast.ExpressionKind.Concatenation:
        return [symbol for part in left.operands for symbol in targets(part)]
    if left.kind in _SELECTS:
        return targets(left.value)
    symbol = getattr(left, "symbol", None)
    return [getattr(symbol, "internalSymbol", symbol)] if symbol is not None else []


class Effects:
    """What some code assigns, and whether it asserts or jumps."""

    def __init__(self, code: Any, callers: tuple[Any, ...] = ()) -> None:
        self._callers = callers
        self.blocking: set[Any] = set()
        self.nonblocking: set[Any] = set()
        self.assigned: set[Any] = set()  # in any way but by their declarations
        self.asserts = False
        self.jumps = False  # what follows it may run later, or never
        code.visit(self._note)

    def _note(self, node: Any) -> None:
        if isinstance(node, ast.AssignmentExpression):
            (self.nonblocking if node.isNonBlocking else self.blocking).update(targets(node.left))
            self.assigned.update(targets(node.left))
            self.jumps |= node.timingControl is not None and not node.isNonBlocking
        elif isinstance(node, ast.UnaryExpression) and node.op.name in STEPS:
            self.blocking.update(targets(node.operand))
            self.assigned.update(targets(node.operand))
        elif isinstance(node, ast.VariableDeclStatement):
            self.blocking.add(node.symbol)
        elif isinstance(node, ast.Statement):
            name = node.kind.name
            self.asserts |= name in ("ImmediateAssertion", "ConcurrentAssertion", "ProceduralChecker")
            self.jumps |= name in _JUMPS
        elif isinstance(node, ast.CallExpression) and not node.isSystemCall:
            self.jumps |= node.subroutineKind.name == "Task"
            called: Any = node.subroutine
            if node.type.isVoid and called not in self._callers:
                self.blocking |= Effects(called.body, (*self._callers, called)).blocking


class Driver(NamedTuple):
    """What drives a variable: `left = right`, or a block. `right` may be the variable of an output port."""

    left: Any = None
    right: Any = None
    block: Any = None


def drivers(top: Any) -> dict[Any, list[Driver]]:
    found: dict[Any, list[Driver]] = defaultdict(list)
    for symbol, _, _ in members(top):
        for target, driver in _driven_by(symbol):
            found[target].append(driver)
    return found


def _driven_by(symbol: Any) -> Iterator[tuple[Any, Driver]]:
    if symbol.kind == _Kind.Net and symbol.netType.name not in _PLAIN_NETS:
        yield symbol, Driver()
    elif symbol.kind == _Kind.Net and symbol.initializer is not None:
        yield symbol, Driver(right=symbol.initializer)
    elif symbol.kind == _Kind.ContinuousAssign:
        left, right = symbol.assignment.left, symbol.assignment.right
        driver = Driver(left, right) if symbol.delay is None else Driver()
        yield from ((target, driver) for target in targets(left))
    elif symbol.kind in (_Kind.ProceduralBlock, _Kind.Subroutine):
        effects = Effects(symbol.body)
        driver = Driver(block=symbol) if symbol.kind == _Kind.ProceduralBlock else Driver()
        yield from ((target, driver) for target in effects.blocking | effects.nonblocking)
    elif symbol.kind == _Kind.Instance:
        for connection in symbol.portConnections:
            inside, outside = getattr(connection.port, "internalSymbol", None), connection.expression
            if inside is None or outside is None:
                continue
            if outside.kind != ast.ExpressionKind.Assignment:
                yield inside, Driver(right=outside)
            else:
                yield from ((target, Driver(outside.left, inside)) for target in targets(outside.left))


def own_symbols(scope: Any, kind: str) -> Iterator[Any]:
    """A module's symbols of one kind, such as "Instance", with those of its generate blocks."""
    for symbol in scope:
        if symbol.kind.name == kind:
            yield symbol
        elif symbol.kind == ast.SymbolKind.GenerateBlock and not symbol.isUninstantiated:
            yield from own_symbols(symbol, kind)
