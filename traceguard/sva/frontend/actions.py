"""The message and the severity of an assertion's `else`."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from pyslang import ast

from traceguard.errors import TraceguardError
from traceguard.sva.frontend.design import Design
from traceguard.sva.frontend.expressions import ExpressionLowering
from traceguard.sva.messages import MessageField
from traceguard.waves.logic import Logic

_GRAVEST_FIRST = ("$fatal", "$error", "$warning", "$info", "$display", "$write")
_FORMAT = re.compile(r"%-?(\d{0,3})(?:\.\d+)?([a-zA-Z%])")


class ActionBlock(NamedTuple):
    message: str | None = None
    template: tuple[str | MessageField, ...] = ()
    is_warning: bool = False


def lower_action(design: Design, lower: ExpressionLowering, action: Any, name: str) -> ActionBlock:
    """Of several reports in one block, the gravest counts."""
    calls: list[Any] = []
    if action is not None:
        action.visit(lambda node: calls.append(node) if isinstance(node, ast.CallExpression) else None)
    reports = [call for call in calls if call.subroutineName in _GRAVEST_FIRST]
    if not reports:
        return ActionBlock()
    call = min(reports, key=lambda each: _GRAVEST_FIRST.index(each.subroutineName))
    arguments = list(call.arguments)
    if call.subroutineName == "$fatal" and arguments and _text(lower, arguments[0]) is None:
        del arguments[0]
    parts = list(_Message(design, lower, name).parts(arguments))
    shown = "".join(text for text, _ in parts).strip()
    template = tuple(field or text for text, field in parts) if any(field for _, field in parts) else ()
    return ActionBlock(shown or None, template, call.subroutineName in ("$warning", "$info"))


def _text(lower: ExpressionLowering, node: Any) -> str | None:
    if node.kind == ast.ExpressionKind.StringLiteral:
        return str(node.value)
    return lower.constant(node) if node.type.isString else None


class _Message:
    """Each part is its text, or else the source of a value and the field that stands for it."""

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
