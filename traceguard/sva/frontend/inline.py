"""Expressions and sequences that users type, with their names looked up in a trace."""

from __future__ import annotations

from collections.abc import Mapping

from pyslang import ast

from traceguard.errors import TraceguardError
from traceguard.sva import expr as ex
from traceguard.sva.expr import Expr
from traceguard.sva.frontend.assertions import lower_assertions
from traceguard.sva.frontend.design import line_directive
from traceguard.sva.frontend.expressions import ExpressionLowering
from traceguard.sva.frontend.trace_names import TextContext, TraceDesign, absent, clock_names, refuse_absent
from traceguard.sva.tree import Assertion
from traceguard.waves.hierarchy.paths import Scope
from traceguard.waves.hierarchy.signals import Hierarchy
from traceguard.waves.source import Source


def load_pattern(text: str, source: Source, scope: Scope) -> tuple[Assertion, Scope]:
    """Read an expression, a sequence or a property as a cover. Also return the scope of its names."""
    if source.hierarchy.matching(text.strip(), scope) and "." in text:
        text = f"\\{text.strip()} "
    origin = line_directive("pattern")
    context = TextContext(optional=clock_names(text, source))
    bound = TraceDesign(f"cover property ({origin}{text}\n{origin});", source.hierarchy, scope, context)
    covers = lower_assertions(bound.design, bound.variable, absent)
    if len(covers) != 1:
        raise TraceguardError("The pattern must be one expression or sequence.")
    refuse_absent(covers[0], "In the pattern")
    return covers[0], bound.scope


def load_expressions(texts: Mapping[str, str], hierarchy: Hierarchy, scope: Scope) -> dict[str, Expr]:
    """Read expressions that share a scope. Each key says where its text comes from, for errors."""
    body = "".join(
        f"assert property ({line_directive(origin)}{text}\n{line_directive(origin)});\n"
        for origin, text in texts.items()
    )
    bound = TraceDesign(body, hierarchy, scope)
    lower = ExpressionLowering(bound.design, bound.variable)
    blocks = [member for member in bound.design.tops[0].body if member.kind == ast.SymbolKind.ProceduralBlock]
    specs = [block.body.propertySpec for block in blocks]
    wrong = [
        at for at, spec in zip(texts, specs, strict=False) if spec.kind.name != "Simple" or spec.repetition
    ]
    if wrong or len(specs) != len(texts):
        origins = " and ".join(wrong or texts)
        raise TraceguardError(f"{origins} must be a plain expression, without delays or clocks.")
    return {origin: lower(spec.expr) for origin, spec in zip(texts, specs, strict=True)}


def load_expression(origin: str, text: str, hierarchy: Hierarchy, scope: Scope) -> Expr:
    """Read an expression whose value exists at every moment. A signal's name needs no escapes here."""
    if hierarchy.matching(text.strip(), scope):
        return ex.of_signal(hierarchy.find(text.strip(), scope))
    expr = load_expressions({origin: text}, hierarchy, scope)[origin]
    if expr.looks_back:
        raise TraceguardError(f"{origin} cannot use $past or its relatives, which need a clock.")
    return expr
