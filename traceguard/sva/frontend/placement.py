"""Place the units of users' files in a trace."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from pyslang import SVInt, ast

from traceguard.errors import TraceguardError
from traceguard.sva.expr import Expr
from traceguard.sva.frontend.assertions import lower_assertions
from traceguard.sva.frontend.design import Macros
from traceguard.sva.frontend.helpers import NotRecordedError
from traceguard.sva.frontend.members import instances_in
from traceguard.sva.frontend.trace_names import (
    TOP,
    TextContext,
    TraceDesign,
    absent,
    clock_names,
    plain_path,
    refuse_absent,
)
from traceguard.sva.frontend.units import BY_NAME, Unit, read_library
from traceguard.sva.tree import Assertion
from traceguard.text import listed
from traceguard.waves.hierarchy.paths import Scope, levels, name_pattern, within
from traceguard.waves.hierarchy.signals import Signal
from traceguard.waves.source import Source

_INSTANCE_NAME = re.compile(r"(?i)(u|i|inst)(_.*|\d+)|(.*_)?(u|i|inst|dut|uut)_?\d*")


class Placed(NamedTuple):
    name: str  # of the scope, or of the instance that is bound into it
    scope: Scope
    assertions: list[Assertion]


class Placement:
    """The assertions of users' files, each lowered in the scope of the trace where it belongs."""

    def __init__(
        self,
        paths: Sequence[Path],
        source: Source,
        scope: Scope,
        macros: Macros,
        parameters: Mapping[str, object],
    ) -> None:
        macros = macros.beside(paths)
        library = read_library(paths, macros, parameters)
        text = library.definitions + "".join(unit.body for unit in library.units)
        self._hierarchy, self._scope = source.hierarchy, scope
        self._context = TextContext(library.definitions, macros, parameters, clock_names(text, source))
        self.parameters: set[str] = set()  # all that can be set
        self.defaults: dict[Signal, int] = {}  # the files' values of parameters that the trace has too
        self.notes: list[str] = []
        self.placed = [placed for unit in library.units for placed in self._place(unit) if placed.assertions]
        if not self.placed:
            advice = "Write `assert property (@(posedge clk) ...);`."
            if "`ifdef" in text:
                advice = "Is it under an `ifdef? Define that with -D."
            raise TraceguardError(f"{listed(map(str, paths))} has no assertion. {advice}")

    def _place(self, unit: Unit) -> Iterator[Placed]:
        if not unit.targets:
            yield self._lower(unit, self._scope, unit.ports)
            return
        scopes = [scope for target in unit.targets for scope in self._targets(unit, target)]
        if not scopes:
            raise TraceguardError(f"{unit.origin}: this bind has no target in {'.'.join(self._scope)}.")
        yield from (self._lower(unit, scope, ()) for scope in dict.fromkeys(scopes))

    def _targets(self, unit: Unit, target: str) -> list[Scope]:
        """The scopes that a bind's target stands for. A trace names no modules, so they go by signals."""
        path = levels(target)
        if named := self._hierarchy.scopes_ending(path):
            is_sure = len(path) > 1 or unit.lists_instances
            others = [] if is_sure else self._siblings(target, self._lookalikes(named))
            return [*(scope for scope in named if within(scope, self._scope)), *others]
        if len(path) > 1:
            try:
                self._hierarchy.find_scope(target)
            except TraceguardError as error:
                raise TraceguardError(f"{unit.origin}: {error}") from None
        # If the simulation had this bind too, its instance marks the scopes.
        wanted = [unit.instance, *unit.buses]
        fitting = TraceDesign(unit.body, self._hierarchy, (), self._context, wanted, is_bound=True).fitting
        scopes = [scope for scope in fitting if within(scope, self._scope)] or [self._scope]
        names = listed(".".join(scope) or "the top level" for scope in scopes)
        self.notes.append(
            f"The trace does not name modules, so the bind to {target} went by signal names, to {names}."
        )
        return scopes

    def _siblings(self, target: str, lookalikes: list[Scope]) -> list[Scope]:
        """Which lookalikes to bind too. A bare target is a module (clause 23.11), even in `fifo fifo()`."""
        if not lookalikes:
            return []
        names = listed(".".join(scope) for scope in lookalikes)
        if _INSTANCE_NAME.fullmatch(target):
            self.notes.append(
                f"The bind took {target} for the name of an instance. If that is also its module's, "
                f"bind {names} too, whose signals are alike."
            )
            return []
        self.notes.append(
            f"The bind took {target} for the name of a module, and so went to {names} too, "
            "whose signals are alike. To bind one instance, give its path."
        )
        return lookalikes

    def _lookalikes(self, instances: Sequence[Scope]) -> list[Scope]:
        """The other scopes that have just the names of one of these, whatever the lengths of their arrays."""

        def name_patterns(scope: Scope) -> frozenset[str]:
            return frozenset(map(name_pattern, self._hierarchy.members(scope)))

        models = set(map(name_patterns, instances)) - {frozenset()}
        near = self._hierarchy.select(test={max(model, key=len) for model in models}.__contains__)
        among = (scope for scope in near.occupied_scopes() if within(scope, self._scope))
        alike = (scope for scope in among if near.members(scope) and name_patterns(scope) in models)
        return [s for s in alike if not any(within(s, own) or within(own, s) for own in instances)]

    def _lower(self, unit: Unit, scope: Scope, wanted: tuple[str, ...]) -> Placed:
        bound = self._elaborate(unit, scope, wanted)
        _refuse_truncation(bound)
        try:
            assertions = lower_assertions(bound.design, *self._readers(unit, bound))
        except NotRecordedError as error:
            if (path := _from_scope(error.path)) in wanted:
                raise
            return self._lower(unit, scope, (*wanted, path))
        prefix, name = f"{unit.instance}.", ".".join(bound.scope)
        if unit.targets and unit.instance:
            name = ".".join((*bound.scope, unit.instance))
        renamed = [assertion._replace(name=assertion.name.removeprefix(prefix)) for assertion in assertions]
        for assertion in renamed:
            refuse_absent(assertion, str(assertion.place))
        self._note_defaults(bound)
        return Placed(name or Path(unit.origin).name, bound.scope, renamed)

    def _note_defaults(self, bound: TraceDesign) -> None:
        top = bound.design.tops[0].body
        unit = next((instance.body for instance in instances_in(top) if instance.name == BY_NAME), top)
        for each in unit.parameters:
            is_default = not each.isLocalParam and each.name not in self._context.parameters
            if is_default and each.kind == ast.SymbolKind.Parameter:
                signal, value = self._hierarchy.members(bound.scope).get(each.name), each.value.value
                if signal and not signal.is_text and isinstance(value, SVInt) and not value.hasUnknown:
                    self.defaults[signal] = int(value) % (1 << signal.width)

    def _elaborate(self, unit: Unit, scope: Scope, wanted: tuple[str, ...]) -> TraceDesign:
        bound = TraceDesign(unit.body, self._hierarchy, scope, self._context, wanted)
        body, overrides = bound.design.tops[0].body, ""
        self.parameters |= {each.name for each in body.parameters if not each.isLocalParam}
        for instance in instances_in(body):
            own = {each.name for each in instance.body.parameters if not each.isLocalParam}
            self.parameters |= own
            for name in own & self._context.parameters.keys():
                overrides += f"\ndefparam \\{instance.name} .{name} = {self._context.parameters[name]};"
        if not overrides:
            return bound
        return TraceDesign(unit.body + overrides, self._hierarchy, scope, self._context, wanted)

    def _readers(self, unit: Unit, bound: TraceDesign) -> tuple[Any, Any]:
        def recorded(symbol: Any) -> Expr | None:
            path = _from_scope(symbol.hierarchicalPath)
            is_optional = symbol.name in self._context.optional
            return bound.recorded(symbol, path) or (absent(symbol) if is_optional else None)

        def variable(symbol: Any) -> Expr | None:
            if symbol.name not in unit.ports or _from_scope(symbol.hierarchicalPath) != symbol.name:
                return bound.variable(symbol)
            if port := bound.variable(symbol) or recorded(symbol):
                return port
            raise bound.design.error(symbol.location, bound.not_found(symbol.name, bound.scope))

        return variable, recorded


def _refuse_truncation(bound: TraceDesign) -> None:
    """Refuse a port that is narrower than its signal, which is nearly always a forgotten parameter."""
    for instance in instances_in(bound.design.tops[0].body):
        for connection in instance.portConnections:
            given = connection.expression
            if given is None or given.kind != ast.ExpressionKind.Conversion or not given.isImplicit:
                continue
            symbol = getattr(given.operand, "symbol", None)
            if symbol is not None and symbol.type.bitWidth > given.type.bitWidth and bound.variable(symbol):
                raise bound.design.error(
                    instance.location,
                    f"the port {connection.port.name!r} has {given.type.bitWidth} bits, and {symbol.name!r} "
                    f"has {symbol.type.bitWidth}. Set the parameter that sizes it, or connect a slice.",
                )


def _from_scope(path: str) -> str:
    return plain_path(path).removeprefix(f"{TOP}.").removeprefix(f"{BY_NAME}.")
