"""A TOML file in which every value knows its line, so that a mistake is reported with its place."""

from __future__ import annotations

import os
import re
import tomllib
from collections.abc import Collection
from pathlib import Path
from typing import Any, NamedTuple

from traceguard.errors import TraceguardError, did_you_mean
from traceguard.protocols.elaboration import RULES_FOLDER
from traceguard.sva.frontend.design import read_rules
from traceguard.text import listed

FORMAT = 1

_LONG_STRING = r'''"""(?:\\.|[^\\])*?"{3,5}|\'\'\'.*?'{3,5}'''
_WORD = r""""(?:\\.|[^"\\\n])*"|'[^'\n]*'|[\w-]+"""
_TOKEN = re.compile(rf"#[^\n]*|{_LONG_STRING}|(?P<word>{_WORD})(?P<equals>[ \t]*=)?|\n", re.DOTALL)


class Expression(NamedTuple):
    """The text of a SystemVerilog expression in a table, and its place there."""

    text: str
    place: str


class Entry(NamedTuple):
    """A value in the file, with its place and the methods that check its type."""

    value: Any
    file: str
    line: int
    label: str  # what people call it: `initial`, `events.go`, `arc 3`
    numbered: Any  # the same value, with its line in each key

    @property
    def place(self) -> str:
        return f"{self.file}:{self.line}: {self.label}" if self.label else self.file

    def error(self, problem: str) -> TraceguardError:
        return TraceguardError(f"{self.place}: {problem}")

    def table(self, keys: Collection[str] | None = None, required: Collection[str] = ()) -> dict[str, Entry]:
        """Return the members of a table. With `keys`, any other is refused."""
        if not isinstance(self.value, dict):
            raise self.error(f"this must be a table of `name = value`, not {self.value!r}.")
        members = {}
        for (key, value), (tagged, numbered) in zip(self.value.items(), self.numbered.items(), strict=True):
            line = _first_line({tagged: numbered}) or self.line
            members[key] = Entry(value, self.file, line, f"{self.label}.{key}".lstrip("."), numbered)
            if keys is not None and key not in keys:
                advice = did_you_mean(key, keys, f"The keys here are {listed(keys, most=len(keys))}.")
                raise members[key].error(f"there is no such key.{advice}")
        for key in required:
            if key not in members:
                raise self.error(f"`{key}` is missing.{self._misplaced(key)}")
        return members

    def items(self) -> list[Entry]:
        """Return the members of a list. A lone value is a list of one."""
        if not isinstance(self.value, list):
            return [self]
        return [
            Entry(value, self.file, _first_line(numbered) or self.line, f"{self.label}[{count}]", numbered)
            for count, (value, numbered) in enumerate(zip(self.value, self.numbered, strict=True), 1)
        ]

    def text(self) -> str:
        if not isinstance(self.value, str) or not self.value.strip():
            raise self.error(f"this must be some text in quotes, not {self.value!r}.")
        return self.value.strip()

    def number(self, lowest: int, highest: int) -> int:
        if type(self.value) is not int or not lowest <= self.value <= highest:
            wanted = f"a whole number from {lowest:,} to {highest:,}"
            raise self.error(f"this must be {wanted}, not {self.value!r}.")
        return self.value

    def expression(self) -> Expression:
        text = str(int(self.value)) if isinstance(self.value, int) else self.text()
        return Expression(text, self.place)

    def one_of(self, known: Collection[str], what: str) -> str:
        name = self.text()
        if name not in known:
            advice = did_you_mean(name, known, f"Choose from {listed(known, most=12) or 'none'}.")
            raise self.error(f"there is no {what} {name!r}.{advice}")
        return name

    def _misplaced(self, key: str) -> str:
        holders = [name for name, value in self.value.items() if isinstance(value, dict) and key in value]
        return f" Move it above [{holders[0]}], or TOML reads it as part of that table." if holders else ""


def find_document(name: str | os.PathLike[str]) -> Path:
    """Find the built-in machine or model of this name, or else the file."""
    path, built_in = Path(name), os.fspath(name).lower().replace("-", "_")
    known = sorted(file.stem for file in RULES_FOLDER.glob("*.toml"))
    if built_in in known:
        return RULES_FOLDER / f"{built_in}.toml"
    if not path.exists():
        advice = did_you_mean(path.stem, known, f"Built in are {listed(known)}.")
        raise TraceguardError(f"{os.fspath(name)!r} is neither a built-in machine nor a file.{advice}")
    return path


def read_document(name: str | os.PathLike[str]) -> Entry:
    path = find_document(name)
    text = read_rules(path)
    try:
        document = Entry(tomllib.loads(text), str(path), 1, "", tomllib.loads(_with_lines_in_keys(text)))
    except (ValueError, RecursionError) as error:
        raise TraceguardError(f"{path} is not valid TOML: {error}.") from None
    if (stated := document.table().get("format")) and stated.value != FORMAT:
        raise stated.error(f"this release reads format {FORMAT}, not {stated.value!r}. Upgrade traceguard.")
    return document


def _with_lines_in_keys(text: str) -> str:
    """Put its line into each key, as `"7\\0..." = ` for `to = `, since tomllib keeps no positions."""
    line = 1

    def tagged(token: re.Match[str]) -> str:
        nonlocal line
        line += token[0].count("\n")
        return f'"{line}\\u0000{token.start()}" =' if token["equals"] else token[0]

    return _TOKEN.sub(tagged, text)


def _first_line(numbered: Any) -> int | None:
    if isinstance(numbered, list):
        return next(filter(None, map(_first_line, numbered)), None)
    if not isinstance(numbered, dict):
        return None
    lines = (int(key.split("\0")[0]) if "\0" in key else _first_line(numbered[key]) for key in numbered)
    return next(filter(None, lines), None)
