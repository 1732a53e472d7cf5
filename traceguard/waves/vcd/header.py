"""Read the declarations at the top of a VCD file."""

import codecs
import re
from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import NamedTuple

from traceguard.errors import TraceguardError
from traceguard.waves.signals import MAX_WIDTH, TEXT_WIDTH, Declaration, Hierarchy, Kind, Scope

MAX_COMMAND = 16 << 20
MAX_DEPTH = 500

# An id code may be `$end` itself, so a variable's first three words are taken whatever they are.
_COMMAND = re.compile(
    rb"\s*+(?:\$var\s++(\S++)\s++(\S++)\s++(\S++)\s(.*?)|\$(?!var\s|dump|end\s)(\w++)(.*?))(?<=\s)\$end(?!\S)",
    re.DOTALL,
)
_BODY = re.compile(rb"\s*+(?:#\d|\$dump)")  # Migen writes no $enddefinitions
_STRAY_END = re.compile(rb"\s*+\$end\s")
_KINDS: dict[bytes, Kind] = {
    b"parameter": "parameter",
    b"real": "real",
    b"real_parameter": "real",
    b"realtime": "real",
    b"shortreal": "real",
    b"string": "string",
}
_SIGNED = {b"integer", b"int", b"shortint", b"longint", b"byte"}


class Header(NamedTuple):
    hierarchy: Hierarchy
    declarations: list[Declaration]
    codes: list[bytes]  # the id code of each wire
    wires: list[Declaration]  # the first declaration of each wire
    notes: dict[str, str]  # $version, $timescale and the like
    size: int
    lines: int
    read_ahead: bytes  # the start of the body


def read_header(name: str, read: Callable[[int], bytes]) -> Header:
    reader = _Commands(name, read)
    read_variable = cache(partial(_read_variable, reader))  # every instance of a module repeats its names
    scopes: list[Scope] = [()]
    wire_of: dict[bytes, int] = {}
    wires: list[Declaration] = []
    declarations: list[Declaration] = []
    notes: dict[str, str] = {}
    for kind, size, code, reference, keyword, text in reader:
        if kind:
            wire = wire_of.setdefault(code, len(wires))
            name_of_variable, width, meaning = read_variable(kind, size, reference)
            declaration = Declaration(scopes[-1], name_of_variable, width, wire, meaning, kind in _SIGNED)
            if wire == len(wires):
                wires.append(declaration)
            elif declaration.width != wires[wire].width:  # an alias can only show what its wire stores
                declaration = declaration._replace(width=wires[wire].width, kind=wires[wire].kind)
            declarations.append(declaration)
        elif keyword == b"scope":
            scopes.append(scopes[-1] + _scope_name(text))
            if len(scopes) > MAX_DEPTH:
                raise reader.error(f"scopes are nested more than {MAX_DEPTH} deep. Is $upscope missing?")
        elif keyword in (b"upscope", b"unscope"):
            scopes = scopes[:-1] or [()]
        elif keyword == b"enddefinitions":
            break
        else:
            notes.setdefault(_decode(keyword), _decode(text))
    if not declarations:
        raise TraceguardError(f"{name} declares no signals. Does the testbench call $dumpvars?")
    body = reader.text[reader.end :]
    lines = reader.text.count(b"\n", 0, reader.end)
    return Header(Hierarchy(declarations), declarations, list(wire_of), wires, notes, reader.end, lines, body)


class _Commands:
    def __init__(self, name: str, read: Callable[[int], bytes]) -> None:
        self._name = name
        self._read = read
        self.text = read(1 << 16)
        self._start = self.end = len(codecs.BOM_UTF8) if self.text.startswith(codecs.BOM_UTF8) else 0

    def __iter__(self) -> Iterator[tuple[bytes, ...]]:
        exhausted = False
        while True:
            self._start = self.end
            command = _COMMAND.match(self.text, self.end)
            if command and (exhausted or command.end() < len(self.text)):
                self.end = command.end()
                yield command.groups(b"")
            elif _BODY.match(self.text, self.end):
                return
            elif stray := _STRAY_END.match(self.text, self.end):
                self.end = stray.end()
            else:
                self._refuse_rest(exhausted)
                more = self._read(max(len(self.text), 1 << 16))
                self.text += more
                exhausted = not more

    def _refuse_rest(self, exhausted: bool) -> None:
        rest = self.text[self.end :].lstrip()
        if not self.text.strip() and exhausted:
            raise TraceguardError(f"{self._name} is empty. Did the simulation start, and flush its dump?")
        if rest and not rest.startswith((b"$", b"#")):
            found = _decode(rest[:40].split()[0])
            raise self.error(f"found {found!r} where a VCD declaration such as $var should be. Is it a VCD?")
        if exhausted:
            raise self.error("the file ends among its declarations. Run the simulation again, to its end.")
        if len(self.text) - self.end > MAX_COMMAND:
            raise self.error(f"no $end within {MAX_COMMAND >> 20} MiB. The file is damaged; write it again.")

    def error(self, problem: str) -> TraceguardError:
        first_word = len(self.text) - len(self.text[self._start :].lstrip())
        line = self.text.count(b"\n", 0, first_word) + 1
        return TraceguardError(f"{self._name}:{line}: {problem}")


def _read_variable(reader: _Commands, kind: bytes, size: bytes, reference: bytes) -> tuple[str, int, Kind]:
    words = reference.split()
    if not size.isdigit() or not words or b"$var" in words[1:]:
        raise reader.error("a variable should read `$var TYPE WIDTH ID NAME $end`.")
    if len(size) > 9 or int(size) > MAX_WIDTH:
        raise reader.error(
            f"a variable is wider than the limit of {MAX_WIDTH:,} bits. Leave it out of the dump."
        )
    name, width, meaning = _decode(b" ".join(words)), int(size), _KINDS.get(kind, "bits")
    if meaning == "parameter" and width == 0:  # how ModelSim declares a real one
        meaning = "real"
    return name, TEXT_WIDTH if meaning in ("real", "string") else width, meaning


def _scope_name(text: bytes) -> Scope:
    words = _decode(text).split()
    if len(words) > 1:
        return (" ".join(words[1:]),)
    # Verilator writes a kind without a name, and LiteScope a name without a kind.
    return tuple(word for word in words if word not in ("module", "begin", "task", "function", "fork"))


def _decode(text: bytes) -> str:
    return text.decode(errors="replace").strip()
