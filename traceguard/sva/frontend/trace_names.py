"""Elaborate text whose free names are signals of a trace."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Mapping
from itertools import groupby
from typing import Any, NamedTuple, TypeAlias

from traceguard.errors import TraceguardError, did_you_mean
from traceguard.sva import expr as ex
from traceguard.sva.expr import Expr
from traceguard.sva.frontend.design import NO_MACROS, Design, Macros
from traceguard.sva.frontend.expressions import indexes_of, width_of
from traceguard.sva.frontend.members import connected_ports
from traceguard.sva.tree import Assertion
from traceguard.text import listed
from traceguard.waves.hierarchy.paths import Scope, enclosing, levels
from traceguard.waves.hierarchy.signals import Hierarchy, Selection, Signal
from traceguard.waves.source import Source

TOP = "traceguard$top"
_OPENING = f"`default_nettype none\nmodule {TOP};"  # or a port connection would declare its own name
_SPELT_OUT = re.compile(r"[./|\[]")
_ELEMENT = re.compile(r"(.+?)[\[(](-?\d+)[\])]")

# An array is that of generate blocks, instances or words, by index.
Meaning: TypeAlias = Signal | Scope | dict[int, Any]


class TextContext(NamedTuple):
    """The definitions, macros and parameters that a text is elaborated with."""

    definitions: str = ""
    macros: Macros = NO_MACROS
    parameters: Mapping[str, object] = {}  # they override, and stand for names that nothing declares
    optional: Collection[str] = ()  # names that may be absent from the trace, as the clock is from a capture


_NO_CONTEXT = TextContext()


class TraceDesign:
    """Elaborates `body`, the inside of a module, with its free names declared as a trace's signals.

    They resolve in `scope`, or else the outermost that has all. The scope should also have as many of the
    paths in `wanted` as may be. If `is_bound`, several scopes may fit, and they are listed in `fitting`.
    """

    def __init__(
        self,
        body: str,
        hierarchy: Hierarchy,
        scope: Scope,
        context: TextContext = _NO_CONTEXT,
        wanted: Collection[str] = (),
        is_bound: bool = False,
    ) -> None:
        self._hierarchy, self._given, self._wanted, self._is_bound = hierarchy, scope, wanted, is_bound
        self._signals: dict[str, Signal] = {}
        self._mentioned: set[str] = set()
        self._assembled: dict[str, Expr] = {}
        self._look_for(())
        self.fitting = [scope]
        self.scope = self._choose_scope({}) if wanted else scope
        uses: dict[str, tuple[Design, Any]] = {}
        declarations = ""
        while True:  # an undeclared name can hide those after it, and the type of a port
            text = f"{context.definitions}\n{_OPENING}\n{declarations}{body}\nendmodule"
            self.design = Design(text, TOP, context.parameters, context.macros)
            if self.design.undeclared.keys() - uses.keys():
                self._mentioned = self._mentioned or self.design.identifiers()
                uses = {name: (self.design, use) for name, use in self.design.undeclared.items()} | uses
                self._look_for({*self._mentioned, *uses})
                left_out = {*context.parameters, *context.optional}
                self.scope = self._choose_scope({n: use for n, use in uses.items() if n not in left_out})
            before, declarations = declarations, self._declarations(uses, context.parameters)
            if declarations == before:
                break
        if unknown := self.design.unknown_member:
            name, use = unknown
            advice = did_you_mean(name, hierarchy.paths_like(name))
            raise self.design.error(use, f"there is no {name!r} there.{advice}")
        self.design.raise_errors()

    def variable(self, symbol: Any) -> Expr | None:
        """The trace's value for a name that the text left undeclared."""
        path = plain_path(symbol.hierarchicalPath)
        return self._assembled.get(path) or self._read(symbol, symbol.type, self._signals, path)

    def recorded(self, symbol: Any, path: str) -> Expr | None:
        """The trace's value for a variable that the text declares, at a path from the scope."""
        return self._read(symbol, symbol.type, _Below(self._hierarchy, self.scope), path)

    def _read(self, symbol: Any, kind: Any, signals: Mapping[str, Signal] | _Below, path: str) -> Expr | None:
        """The value at a path. A struct or an array may have been dumped member by member."""
        kind = kind.canonicalType
        if signal := signals.get(path):
            return self._whole(symbol, signal, width_of(kind))
        if kind.isStruct and kind.isIntegral:
            names = ((member.type, f"{path}.{member.name}") for member in kind)
        elif kind.isArray and width_of(kind):
            names = ((kind.arrayElementType, f"{path}[{index}]") for index in indexes_of(kind.fixedRange))
        else:
            return None
        parts = []
        for inner, name in names:
            if (part := self._read(symbol, inner, signals, name)) is None:
                return None
            parts.append(part)
        return ex.concatenate(parts)

    def _whole(self, symbol: Any, signal: Signal, width: int) -> Expr:
        if signal.kind == "real":
            raise TraceguardError(f"{signal.path} is a real, and rules can only read bits and strings.")
        if signal.width and signal.width != width:
            raise self.design.error(
                symbol.location,
                f"{symbol.name!r} has {width} bits here, and {signal.path} has {signal.width}. "
                "Correct it, or the parameter that sizes it, with --param.",
            )
        return ex.of_signal(signal)

    def _look_for(self, names: Collection[str]) -> None:
        wanted = (level for path in self._wanted for level in levels(path))
        self._near = self._hierarchy.select(names={*names, *wanted})
        self._insides: dict[Scope, dict[str, Meaning]] = {}

    def _inside(self, scope: Scope) -> dict[str, Meaning]:
        if scope not in self._insides:
            named: dict[str, Meaning] = {child[-1]: child for child in self._near.inner_scopes(scope)}
            named |= self._near.members(scope)
            arrays: dict[str, dict[int, Any]] = {}
            for name, member in named.items():
                inner, is_word = member, isinstance(member, Signal)
                while name.endswith(("]", ")")) and (element := _ELEMENT.fullmatch(name)):
                    arrays.setdefault(element[1], {})[int(element[2])] = named.get(name, inner)
                    name, inner = element[1] if is_word else "", arrays[element[1]]
            self._insides[scope] = {**arrays, **named}
        return self._insides[scope]

    def _meaning(self, name: str, scope: Scope) -> Meaning | None:
        for outer in enclosing([scope]):
            meaning = self._inside(outer).get(name)
            if meaning and (outer == scope or self._given or not (outer or isinstance(meaning, Signal))):
                return meaning
        spelt_out = self._hierarchy.matching(name, scope) if _SPELT_OUT.search(name) else []
        return spelt_out[0] if spelt_out else None

    def _choose_scope(self, uses: dict[str, tuple[Design, Any]]) -> Scope:
        lack = self._lack_by_scope(uses)
        best = min(lack, key=lack.__getitem__)
        if missing := [name for name in uses if self._meaning(name, best) is None]:
            design, use = uses[missing[-1]]
            raise design.error(use, self.not_found(missing[-1], best))
        names, distinct = [*uses, *self._wanted], dict[object, Scope]()
        for scope in lack:
            if lack[scope] == lack[best] and (self._is_bound or len(scope) == len(best)):
                distinct.setdefault(tuple(self._identity(name, scope) for name in names), scope)
        self.fitting = list(distinct.values())
        if len(distinct) > 1 and not self._is_bound:
            places = listed(".".join(scope) for scope in self.fitting)
            raise TraceguardError(f"{listed(sorted(names))} are found in {places}. Choose one with --scope.")
        return best

    def _lack_by_scope(self, names: Collection[str]) -> dict[Scope, tuple[int, int]]:
        """How many names, and how many wanted paths, each scope lacks that could be the best."""
        among = self._hierarchy.scopes if any(map(_SPELT_OUT.search, names)) else self._near.occupied_scopes()
        lack: dict[Scope, tuple[int, int]] = {}
        for _, scopes in groupby([self._given] if self._given else among, len):
            if (0, 0) in lack.values() and not self._is_bound:
                break
            for scope in scopes:
                lack[scope] = (
                    sum(self._meaning(name, scope) is None for name in names),
                    sum(self._identity(path, scope) is None for path in self._wanted),
                )
        return lack

    def _identity(self, path: str, scope: Scope) -> object:
        meaning = self._meaning(path, scope) if "." not in path else _Below(self._near, scope).get(path)
        return meaning and tuple(getattr(part, "wires", part) for _, part in _elements(path, meaning))

    def not_found(self, name: str, scope: Scope) -> str:
        if elsewhere := self._hierarchy.matching(name):
            where = ".".join(scope) or "the top level"
            return f"{name!r} is not in {where}, where the other names are. Write it as {elsewhere[0].path}."
        similar = self._hierarchy.paths_like(name)
        advice = did_you_mean(name, similar, "`traceguard list --signals` shows them all.")
        return f"the trace has no signal {name!r}.{advice}"

    def _declarations(self, names: Collection[str], parameters: Collection[str]) -> str:
        """Declare the free names. Only its port tells the order of a struct's members or an array's words."""
        self._signals, self._assembled, text = {}, {}, ""
        ports = dict(connected_ports(self.design.tops[0].body))
        for name in names:
            meaning, port = self._meaning(name, self.scope), ports.get(name)
            if name in parameters:
                text = f"parameter {name} = 0;\n{text}"
            elif port and not isinstance(meaning, Signal) and (whole := self.recorded(port, name)):
                self._assembled[f"{TOP}.{name}"] = whole
                text += _declaration_like(port.type, name)
            else:
                text += self._declare(TOP, name, meaning)
        return text

    def _declare(self, outer: str, name: str, meaning: Meaning | None) -> str:
        path = f"{outer}.{name}"
        if meaning is None:
            return f"logic \\{name} ;\n"
        first, dimensions = meaning, ""
        while isinstance(first, dict):
            first, dimensions = first[min(first)], f"{dimensions}[{min(first)}:{max(first)}]"
        if isinstance(first, Signal):
            self._signals |= _elements(path, meaning)
            return f"{_type_of(first)} \\{name} {dimensions};\n"
        if isinstance(meaning, dict):
            insides = [self._declare_inside(*element) for element in _elements(path, meaning)]
            loop = f"for (genvar i$ = {min(meaning)}; i$ <= {max(meaning)}; i$++)"
            return f"{loop} begin : \\{name} \n{max(insides, key=len)}end\n"
        return f"if (1) begin : \\{name} \n{self._declare_inside(path, first)}end\n"

    def _declare_inside(self, path: str, scope: Scope) -> str:
        inside = self._inside(scope)
        return "".join(self._declare(path, name, inside[name]) for name in inside if name in self._mentioned)


class _Below(NamedTuple):
    hierarchy: Hierarchy | Selection
    scope: Scope

    def get(self, path: str) -> Signal | None:
        *outer, name = levels(path)
        return self.hierarchy.members((*self.scope, *outer)).get(name)


def plain_path(path: str) -> str:
    """pyslang's path of a symbol, without its escapes."""
    return re.sub(r"\\(\S+) ", r"\1", path)


def _elements(path: str, meaning: Meaning) -> Iterator[tuple[str, Any]]:
    """The elements of an array, each with its path. Anything else is its own only element."""
    if not isinstance(meaning, dict):
        yield path, meaning
        return
    for index, inner in meaning.items():
        yield from _elements(f"{path}[{index}]", inner)


def _declaration_like(kind: Any, name: str) -> str:
    """A declaration of plain bits that a port of this type accepts."""
    dimensions = ""
    while kind.isUnpackedArray:
        dimensions += f"[{kind.fixedRange.left}:{kind.fixedRange.right}]"
        kind = kind.canonicalType.arrayElementType
    bits = f"{'logic' if kind.isFourState else 'bit'} {'signed' if kind.isSigned else ''}"
    return f"{bits} [{kind.bitWidth - 1}:0] \\{name} {dimensions};\n"


def _type_of(signal: Signal) -> str:
    left, right = (signal.left, signal.right) if signal.width else (0, 0)
    return f"logic {'signed' if signal.signed else ''} [{left}:{right}]"


def clock_names(text: str, source: Source) -> set[str]:
    """The names that a capture may lack, since each of its samples is a cycle."""
    if not source.one_step_per_cycle:
        return set()
    return {*re.findall(r"edge\s+(\w+)", text), *re.findall(r"(?i)\b\w*(?:clk|clock)\w*", text)}


def absent(symbol: Any) -> Expr:
    return Expr("port", 1, detail=symbol.name)


def refuse_absent(assertion: Assertion, where: str) -> None:
    gate = [assertion.clocking.gate] if assertion.clocking and assertion.clocking.gate else []
    if ports := [port for expr in (*assertion.expressions(), *gate) for port in expr.ports]:
        raise TraceguardError(f"{where}: the trace has no signal {ports[0]!r}.")
