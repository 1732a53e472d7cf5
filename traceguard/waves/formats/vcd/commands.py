"""The commands of a VCD header, a read at a time."""

from __future__ import annotations

import codecs
import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from traceguard.errors import TraceguardError
from traceguard.waves.formats.vcd.splitter import BAD_VARIABLE, ENDED, TOO_DEEP, Commands, Splitter
from traceguard.waves.formats.vcd.tokens import MAX_COMMAND
from traceguard.waves.hierarchy.declarations import MAX_DEPTH, MAX_HEADER

FIRST_READ, LONGEST_READ = 1 << 14, 1 << 18
VARIABLE_SYNTAX = "a variable should read `$var TYPE WIDTH ID NAME $end`."

_BODY = re.compile(rb"[\x01-\x20]*+(?:#\d|\$dump)")  # Migen writes no $enddefinitions
_SEPARATORS = bytes(range(1, 33))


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


class Portion(NamedTuple):
    passage: Passage
    commands: Commands  # the whole ones at its start
    rest: Passage  # after the last portion, the start of the body


def read_commands(file: str, read: Callable[[int], bytes]) -> Iterator[Portion]:
    more = read(FIRST_READ)
    text = more.removeprefix(codecs.BOM_UTF8)
    passage, splitter = Passage(file, text, len(more) - len(text), 0), Splitter()
    while True:
        commands = splitter.split(passage.text if more else passage.text + b" ")
        size, lines = commands.size, commands.lines
        rest = Passage(file, passage.text[size:], passage.offset + size, passage.lines_before + lines)
        yield Portion(passage, commands, rest)
        if commands.outcome == BAD_VARIABLE:
            raise rest.error(VARIABLE_SYNTAX)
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
