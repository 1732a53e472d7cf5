"""Elaborate text whose free names are signals of a trace."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Sequence
from typing import Any

from traceguard.errors import TraceguardError, did_you_mean, listed
from traceguard.sva import expr as ex
from traceguard.sva.expr import Expr
from traceguard.sva.frontend.design import Design
from traceguard.waves.signals import Hierarchy, Scope, Signal

TOP = "traceguard$top"
_IDENTIFIER = re.compile(r"\\(\S+)|([A-Za-z_][\w$]*)")


class TraceDesign:
    """`body` is the inside of a module. Its names resolve in `scope`, or else in the outermost that has all.

    Names in `optional` may be absent from the trace, as the clock is from a capture.
    """

    def __init__(self, body: str, hierarchy: Hierarchy, scope: Scope, optional: Collection[str] = ()) -> None:
        self.scope = scope
        self._hierarchy = hierarchy
        self._mentioned = {escaped or plain for escaped, plain in _IDENTIFIER.findall(body)}
        self._signals: list[Signal] = []
        uses: dict[str, tuple[Design, Any]] = {}
        declarations = ""
        while True:  # an undeclared name can hide those after it
            self.design = Design(f"module {TOP};\n{declarations}{body}\nendmodule", TOP)
            if self.design.has_syntax_errors or not self.design.undeclared.keys() - uses.keys():
                break
            uses = {name: (self.design, use) for name, use in self.design.undeclared.items()} | uses
            self.scope = self._choose_scope(
                {name: uses[name] for name in uses if name not in optional}, scope
            )
            self._signals = []
            declarations = "".join(
                self._declare(name, self._meaning(name, self.scope, bool(scope))) for name in uses
            )
        self.design.raise_errors(ignore_undeclared=self.design.has_syntax_errors)

    def variable(self, symbol: Any) -> Expr | None:
        index = self.design.attributes(symbol).get("signal")
        if index is None:
            return None
        signal = self._signals[int(index)]
        if signal.kind == "real":
            raise TraceguardError(f"{signal.path} is a real, and rules can only read bits and strings.")
        return ex.of_signal(signal)

    def _meaning(self, name: str, scope: Scope, look_upwards: bool = False) -> Signal | Scope | None:
        for outer in (scope[:depth] for depth in range(len(scope), -1, -1)):
            if outer == scope or look_upwards:
                if signal := self._hierarchy.members.get(outer, {}).get(name):
                    return signal
            elif outer:
                continue
            if (*outer, name) in self._hierarchy.children:
                return (*outer, name)
        spelt_out = self._hierarchy.matching(name, scope) if re.search(r"[./|\[]", name) else []
        return spelt_out[0] if spelt_out else None

    def _choose_scope(self, uses: dict[str, tuple[Design, Any]], given: Scope) -> Scope:
        scopes = [given] if given else self._hierarchy.scopes
        missing = {
            scope: [n for n in uses if self._meaning(n, scope, bool(given)) is None] for scope in scopes
        }
        best = min(scopes, key=lambda scope: len(missing[scope]))
        if missing[best]:
            name = missing[best][-1]
            design, use = uses[name]
            raise design.error(use, self._not_found(name, best))
        rivals = [scope for scope in scopes if len(scope) == len(best) and not missing[scope]]
        if len({tuple(self._identity(name, scope) for name in uses) for scope in rivals}) > 1:
            places = listed(".".join(scope) for scope in rivals)
            raise TraceguardError(f"{listed(sorted(uses))} are found in {places}. Choose one with --scope.")
        return best

    def _identity(self, name: str, scope: Scope) -> object:
        meaning = self._meaning(name, scope)
        return meaning.wires if isinstance(meaning, Signal) else meaning

    def _not_found(self, name: str, scope: Scope) -> str:
        if elsewhere := self._hierarchy.matching(name):
            where = ".".join(scope) or "the top level"
            return f"{name!r} is not in {where}, where the other names are. Write it as {elsewhere[0].path}."
        advice = did_you_mean(name, self._hierarchy.paths, "`traceguard list --signals` shows them all.")
        return f"the trace has no signal {name!r}.{advice}"

    def _declare(self, name: str, meaning: Signal | Scope | None) -> str:
        if meaning is None:
            return f"logic \\{name} ;\n"
        if not isinstance(meaning, Signal):
            inside = "".join(self._declare(*member) for member in self._mentioned_members(meaning))
            return f"if (1) begin : \\{name} \n{inside}end\n"
        self._signals.append(meaning)
        left, right = (meaning.left, meaning.right) if meaning.width else (0, 0)
        signing = "signed" if meaning.signed else ""
        return f"(* signal = {len(self._signals) - 1} *) logic {signing} [{left}:{right}] \\{name} ;\n"

    def _mentioned_members(self, scope: Scope) -> Iterator[tuple[str, Signal | Scope]]:
        inner: Sequence[Scope] = self._hierarchy.children[scope]
        members = {child[-1]: child for child in inner} | self._hierarchy.members.get(scope, {})
        return ((name, member) for name, member in members.items() if name in self._mentioned)
