"""What the commands at the top of a VCD file declare."""

import re
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from traceguard.errors import TraceguardError
from traceguard.kernels.texts import Texts, TextTable
from traceguard.waves.formats.vcd.commands import VARIABLE_SYNTAX, Passage, Portion
from traceguard.waves.hierarchy.declarations import Column, Declarations, DeclarationsBuilder, Form
from traceguard.waves.hierarchy.signals import MAX_WIDTH, TEXT_WIDTH, Declaration, Kind

_KEYWORD = re.compile(r"\$(\w*)")
_KINDS: dict[str, Kind] = {
    "parameter": "parameter",
    "real": "real",
    "real_parameter": "real",
    "realtime": "real",
    "shortreal": "real",
    "string": "string",
}
_SIGNED = {"integer", "int", "shortint", "longint", "byte"}


class Header(NamedTuple):
    declarations: Declarations
    codes: TextTable  # a wire is the number of a code
    notes: dict[str, str]  # $version, $timescale and the like
    body: Passage  # as much of it as was read with the header

    def first_declarations(self, wires: list[int]) -> list[Declaration]:
        return self.declarations.at(self.declarations.first_rows(np.array(wires, np.int32)))


def read_header(portions: Iterable[Portion]) -> Header:
    builder, forms, codes = DeclarationsBuilder(), _Forms(), TextTable()
    notes: dict[str, str] = {}
    for portion in portions:
        passage, commands, body = portion
        form_of, wires = forms.number(commands.forms, passage), codes.number(commands.codes)
        builder.add_variables(commands.holders, commands.references, form_of, wires)
        builder.add_scopes(commands.parents, commands.scope_names)
        for command in commands.others.each():
            _, keyword, rest = _KEYWORD.split(command.decode(errors="replace"), 1)
            notes.setdefault(keyword, rest.strip())
    if not len(codes):
        raise TraceguardError(f"{body.file} declares no signals. Does the testbench call $dumpvars?")
    return Header(builder.finish(forms.known), codes, notes, body)


class _Forms:
    def __init__(self) -> None:
        self.known: list[Form] = []
        self._spellings = TextTable()

    def number(self, texts: Texts, passage: Passage) -> Column:
        numbers = self._spellings.number(texts)
        for new in range(len(self.known), len(self._spellings)):
            try:
                self.known.append(_read_form(self._spellings[new]))
            except ValueError as error:
                raise passage.error(str(error), texts.starts[np.argmax(numbers == new)]) from None
        return numbers


def _read_form(text: str) -> Form:
    """What `wire 8` stands for."""
    kind, size = text.split(" ")
    if not (size.isascii() and size.isdigit()):
        raise ValueError(VARIABLE_SYNTAX)
    if len(size) > 9 or int(size) > MAX_WIDTH:
        raise ValueError(
            f"a variable is wider than the limit of {MAX_WIDTH:,} bits. Leave it out of the dump."
        )
    width, meaning = int(size), _KINDS.get(kind, "bits")
    if meaning == "parameter" and width == 0:  # how ModelSim declares a real one
        meaning = "real"
    return Form(TEXT_WIDTH if meaning in ("real", "string") else width, meaning, kind in _SIGNED)
