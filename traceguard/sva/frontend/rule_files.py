"""Users' own assertions and expressions, with their names looked up in a trace."""

from __future__ import annotations

import re
from collections.abc import Mapping
from pathlib import Path

from pyslang import ast

from traceguard.errors import TraceguardError
from traceguard.sva import expr as ex
from traceguard.sva.expr import Expr
from traceguard.sva.frontend.assertions import lower_assertions
from traceguard.sva.frontend.design import line_directive, read_rules
from traceguard.sva.frontend.expressions import ExpressionLowering
from traceguard.sva.frontend.trace_names import TraceDesign
from traceguard.sva.tree import Assertion
from traceguard.waves.signals import Hierarchy, Scope
from traceguard.waves.source import Source


def load_rule_file(path: Path, source: Source, scope: Scope) -> tuple[list[Assertion], Scope]:
    """The file's assertions, and the scope in which its names were found."""
    text = read_rules(path)
    clocks = re.findall(r"edge\s+(\w+)", text) if source.one_step_per_cycle else []
    bound = TraceDesign(line_directive(str(path)) + text, source.hierarchy, scope, clocks)

    def variable(symbol: ast.Symbol) -> Expr | None:
        return bound.variable(symbol) or (
            Expr("port", 1, detail=symbol.name) if symbol.name in clocks else None
        )

    assertions = lower_assertions(bound.design, variable)
    if not assertions:
        raise TraceguardError(f"{path} has no assertion. Write `assert property (@(posedge clk) ...);`.")
    for assertion in assertions:
        if absent := [port for expr in assertion.expressions() for port in expr.ports]:
            raise TraceguardError(f"{assertion.place}: the trace has no signal {absent[0]!r}.")
    return assertions, bound.scope


def load_expressions(texts: Mapping[str, str], hierarchy: Hierarchy, scope: Scope) -> dict[str, Expr]:
    """Expressions that share a scope. Each key says where its text comes from, for error messages."""
    body = "".join(
        f"assert property ({line_directive(origin)}{text}\n{line_directive(origin)});\n"
        for origin, text in texts.items()
    )
    bound = TraceDesign(body, hierarchy, scope)
    lower = ExpressionLowering(bound.design, bound.variable)
    blocks = [member for member in bound.design.tops[0].body if member.kind == ast.SymbolKind.ProceduralBlock]
    specs = [block.body.propertySpec for block in blocks]
    if len(specs) != len(texts) or any(spec.kind.name != "Simple" or spec.repetition for spec in specs):
        raise TraceguardError(f"{' and '.join(texts)} must be a plain expression, without delays or clocks.")
    return {origin: lower(spec.expr) for origin, spec in zip(texts, specs, strict=True)}


def load_expression(origin: str, text: str, hierarchy: Hierarchy, scope: Scope) -> Expr:
    """One expression for a value that exists at every moment. A signal's name needs no escapes here."""
    if hierarchy.matching(text.strip(), scope):
        return ex.of_signal(hierarchy.find(text.strip(), scope))
    expr = load_expressions({origin: text}, hierarchy, scope)[origin]
    if expr.looks_back:
        raise TraceguardError(f"{origin} cannot use $past or its relatives, which need a clock.")
    return expr
