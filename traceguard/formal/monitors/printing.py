"""Lay out the comments, statements and ports of a netlist, in any language."""

from __future__ import annotations

import textwrap
from collections.abc import Iterator

from traceguard.formal.monitors.netlist import NetPort, Update
from traceguard.sva.expr import Expr

LINE_WIDTH = 100


def plain(text: str) -> str:
    """Make a user's text fit for a comment: one line of ASCII, whose end does not continue it."""
    return "".join(letter if " " <= letter <= "~" else "?" for letter in " ".join(text.split())).rstrip("\\")


def comment(paragraphs: list[str], marker: str) -> Iterator[str]:
    for paragraph in paragraphs:
        lines = textwrap.wrap(plain(paragraph), LINE_WIDTH - len(marker), break_on_hyphens=False)
        yield from (f"{marker} {line}".rstrip() for line in lines or [""])


def statement(text: str, depth: int) -> list[str]:
    indent = "  " * depth
    wrapper = textwrap.TextWrapper(LINE_WIDTH, break_long_words=False, break_on_hyphens=False)
    wrapper.initial_indent, wrapper.subsequent_indent = indent, indent + "    "
    return wrapper.wrap(text)


def alternatives(value: Expr) -> tuple[list[Update], Expr]:
    """Split a chain of `?:` into its choices and its last value."""
    choices = []
    while value.op == "choose":
        choices.append(Update(*value.args[:2]))
        value = value.args[2]
    return choices, value


def port_lines(declarations: list[str], ports: list[NetPort], separator: str, marker: str) -> Iterator[str]:
    column = max(map(len, declarations)) + 1
    for place, (declaration, port) in enumerate(zip(declarations, ports, strict=True), 1):
        text = declaration + separator * (place < len(ports))
        yield f"    {text:<{column}}  {marker} {plain(port.remark)}" if port.remark else f"    {text}"
