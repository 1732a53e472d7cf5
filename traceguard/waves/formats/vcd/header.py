"""Read the declarations at the top of a VCD file, and find where its body starts."""

from __future__ import annotations

import codecs
import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from traceguard.errors import TraceguardError
from traceguard.kernels.texts import Texts, TextTable
from traceguard.waves.formats.vcd.splitter import BAD_VARIABLE, ENDED, TOO_DEEP, Commands, Splitter
from traceguard.waves.formats.vcd.tokens import MAX_COMMAND
from traceguard.waves.hierarchy.declarations import (
    MAX_DEPTH,
    MAX_HEADER,
    Column,
    Declarations,
    DeclarationsBuilder,
    Form,
)
from traceguard.waves.hierarchy.signals import MAX_WIDTH, TEXT_KINDS, TEXT_WIDTH, Declaration, Kind

FIRST_READ, LONGEST_READ = 1 << 14, 1 << 18
_VARIABLE_SYNTAX = "a variable should read `$var TYPE WIDTH ID NAME $end`."

_BODY = re.compile(rb"[\x01-\x20]*+(?:#\d|\$dump)")  # Migen writes no $enddefinitions
_SEPARATORS = bytes(range(1, 33))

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


class Passage(NamedTuple):
    """Some text of a file, and where it starts."""

    file: str
    text: bytes
    offset: int
    lines_before: int

    def error(self, problem: str, start: int = 0) -> TraceguardError:
        first_word = len(self.text) - len(self.text[start:].lstrip(_SEPARATORS))
        line = self.lines_before + self.text.count(b"\n", 0, first_word) + 1
        return TraceguardError(f"{self.file}:{line}: {problem}")


class Header(NamedTuple):
    declarations: Declarations
    codes: TextTable  # a wire is the number of a code
    notes: dict[str, str]  # $version, $timescale and the like
    body: Passage  # as much of it as was read with the header

    def first_declarations(self, wires: list[int]) -> list[Declaration]:
        return self.declarations.at(self.declarations.first_rows(np.array(wires, np.int32)))


def read_header(file: str, read: Callable[[int], bytes]) -> Header:
    builder, forms, codes = DeclarationsBuilder(), _Forms(), TextTable()
    notes: dict[str, str] = {}
    for passage, commands, rest in _read_commands(file, read):
        form_of, wires = forms.number(commands.forms, passage), codes.number(commands.codes)
        builder.add_variables(commands.holders, commands.references, form_of, wires)
        builder.add_scopes(commands.parents, commands.scope_names)
        for command in commands.others.each():
            _, keyword, text = _KEYWORD.split(command.decode(errors="replace"), 1)
            notes.setdefault(keyword, text.strip())
        body = rest
    if not len(codes):
        raise TraceguardError(f"{file} declares no signals. Does the testbench call $dumpvars?")
    return Header(builder.finish(forms.known), codes, notes, body)


def _read_commands(file: str, read: Callable[[int], bytes]) -> Iterator[tuple[Passage, Commands, Passage]]:
    """Yield the text of each read, the whole commands at its start, and the text that follows them."""
    more = read(FIRST_READ)
    text = more.removeprefix(codecs.BOM_UTF8)
    passage, splitter = Passage(file, text, len(more) - len(text), 0), Splitter()
    while True:
        commands = splitter.split(passage.text if more else passage.text + b" ")
        size, lines = commands.size, commands.lines
        rest = Passage(file, passage.text[size:], passage.offset + size, passage.lines_before + lines)
        yield passage, commands, rest
        if commands.outcome == BAD_VARIABLE:
            raise rest.error(_VARIABLE_SYNTAX)
        if commands.outcome == TOO_DEEP:
            raise rest.error(f"scopes are nested more than {MAX_DEPTH} deep. Is $upscope missing?")
        if commands.outcome == ENDED or _BODY.match(rest.text):
            return
        _refuse_what_cannot_go_on(rest, is_last=not more)
        more = read(max(min(rest.offset, LONGEST_READ), len(rest.text), FIRST_READ))
        passage = rest._replace(text=rest.text + more)


def _refuse_what_cannot_go_on(rest: Passage, is_last: bool) -> None:
    words = rest.text.lstrip(_SEPARATORS)
    if is_last and not words and rest.offset <= len(codecs.BOM_UTF8):
        raise TraceguardError(f"{rest.file} is empty. Did the simulation start, and flush its dump?")
    if words and not words.startswith(b"$") and words != b"#":
        found = words[:40].split()[0].decode(errors="replace")
        raise rest.error(f"found {found!r} where a VCD declaration such as $var should be. Is it a VCD?")
    if is_last:
        raise rest.error("the file ends among its declarations. Run the simulation again, to its end.")
    if rest.offset > MAX_HEADER:
        raise rest.error(f"the declarations pass the limit of {MAX_HEADER >> 30} GiB. Dump fewer scopes.")
    if len(rest.text) > MAX_COMMAND:
        raise rest.error(f"no $end within {MAX_COMMAND >> 20} MiB. The file is damaged; write it again.")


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
    """Read a variable's type and width, such as `wire 8`."""
    kind, size = text.split(" ")
    if not (size.isascii() and size.isdigit()):
        raise ValueError(_VARIABLE_SYNTAX)
    if len(size) > 9 or int(size) > MAX_WIDTH:
        raise ValueError(
            f"a variable is wider than the limit of {MAX_WIDTH:,} bits. Leave it out of the dump."
        )
    width, meaning = int(size), _KINDS.get(kind, "bits")
    if meaning == "parameter" and width == 0:  # how ModelSim declares a real one
        meaning = "real"
    return Form(TEXT_WIDTH if meaning in TEXT_KINDS else width, meaning, kind in _SIGNED)
