"""Packs: modules of assertions whose ports carry the name patterns that bind them."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from traceguard.errors import TraceguardError
from traceguard.sva.expr import Expr
from traceguard.sva.frontend.assertions import lower_assertions
from traceguard.sva.frontend.design import NO_MACROS, Design, Macros, placed_text, read_code, read_rules
from traceguard.sva.tree import Assertion

CLOCK, RESET = "clock", "reset"

_PACKAGE = Path(__file__).parents[2]
# The wheel has the rules inside the package; a checkout has them beside it.
RULES_FOLDER = _PACKAGE / "rules" if (_PACKAGE / "rules").is_dir() else _PACKAGE.parent / "rules"


class Role(NamedTuple):
    """A port that is connected to the trace's signals."""

    name: str
    words: tuple[str, ...]  # how its signal may be spelt, likeliest first
    is_payload: bool  # it takes all the payload signals of an interface, side by side


class Module:
    """A module of assertions in some text. It is elaborated once for each choice of its parameters."""

    def __init__(self, name: str, text: str, macros: Macros = NO_MACROS) -> None:
        self.name, self._text, self._macros = name, text, macros
        self._elaborated: dict[frozenset[tuple[str, object]], list[Assertion]] = {}

    def design(self, parameters: Mapping[str, object]) -> Design:
        design = Design(self._text, self.name, parameters, self._macros)
        design.raise_errors()
        return design

    def assertions(self, parameters: Mapping[str, object]) -> list[Assertion]:
        """Their expressions read its ports."""
        key = frozenset(parameters.items())
        if key not in self._elaborated:
            design = self.design(parameters)
            self._elaborated[key] = lower_assertions(design, port_reader(design))
        return self._elaborated[key]


class Pack:
    """Its first two roles are the handshake: the one that offers, and the one that accepts."""

    def __init__(self, path: Path, macros: Macros = NO_MACROS) -> None:
        self.path = path
        text, macros = placed_text(path), macros.beside([path])
        design = Design(text, macros=macros)
        design.raise_errors()
        if len(design.tops) != 1:
            raise TraceguardError(f"{path} has name patterns, so it must hold exactly one module.")
        top = design.tops[0]
        self.name: str = top.name
        self._module = Module(self.name, text, macros)
        self.attributes = design.attributes(top.definition)
        ports = {port.name: design.attributes(port) for port in top.body.portList}
        self.roles = [
            Role(name, tuple(marks.get("names", name).lower().split()), "payload" in marks)
            for name, marks in ports.items()
            if name not in (CLOCK, RESET)
        ]
        if len(self.roles) < 2 or any(role.is_payload for role in self.roles[:2]):
            raise TraceguardError(
                f"{path}: after {CLOCK} and {RESET}, a pack's next two ports are its handshake."
            )
        self._port_widths = {port.name: port.type.bitWidth for port in top.body.portList}
        settable = {p.name: str(p.value) for p in top.body.parameters if not p.isLocalParam}
        self._sized = {role.name for role in self.roles if _width_parameter(role.name) in settable}
        self.parameters = {
            name: value for name, value in settable.items() if name not in map(_width_parameter, self._sized)
        }

    @property
    def source(self) -> str:
        """One file that needs no other of ours, for a user to copy."""
        return read_rules(self.path)

    def width_of(self, role: str) -> int | None:
        """None where the port is as wide as what it is bound to."""
        return None if role in self._sized else self._port_widths[role]

    def assertions(
        self, parameters: Mapping[str, object] = {}, widths: Mapping[str, int] = {}
    ) -> list[Assertion]:
        """Their expressions read ports, named by role."""
        values: dict[str, object] = {name: parameters[name] for name in self.parameters if name in parameters}
        values |= {_width_parameter(role): widths[role] for role in self._sized if role in widths}
        return self._module.assertions(values)

    @property
    def every_rule(self) -> list[Assertion]:
        """Those too that a parameter switches on."""
        return self.assertions({name: 1 for name, value in self.parameters.items() if value == "-1"})


def port_reader(design: Design) -> Callable[[Any], Expr | None]:
    """Gives an expression for each port of the top module, and None for other symbols."""
    top = design.tops[0]
    paths = {f"{top.name}.{port.name}" for port in top.body.portList}

    def read(symbol: Any) -> Expr | None:
        is_port = symbol.hierarchicalPath in paths
        return Expr("port", symbol.type.bitWidth, detail=symbol.name) if is_port else None

    return read


def _width_parameter(role: str) -> str:
    return f"{role.upper()}_WIDTH"


def is_pack_file(path: Path) -> bool:
    return re.search(r"\(\*[^)]*\bnames\s*=", read_code(path)) is not None


def built_in_names() -> list[str]:
    return sorted((file.stem for file in RULES_FOLDER.glob("*.sv")), reverse=True)


@cache
def built_in(name: str) -> Pack:
    return Pack(RULES_FOLDER / f"{name}.sv")
