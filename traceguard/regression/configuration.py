"""`traceguard.toml`, or the table `[tool.traceguard]` of a `pyproject.toml`, as options."""

from __future__ import annotations

import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from traceguard.binding.conventions import PATTERN_KEYS, WORD_KEYS
from traceguard.checks.fsm.document import FORMAT, Entry, read_document
from traceguard.errors import TraceguardError
from traceguard.options import MAX_CONTEXT, InterfaceEntry, Waiver
from traceguard.protocols.catalogue import is_built_in


def read_configuration(path: str | os.PathLike[str]) -> dict[str, Any]:
    """Read the fields of `Options` that a file sets. Its paths are relative to its own folder."""
    if not os.path.isfile(path):
        raise TraceguardError(
            f"There is no configuration file {os.fspath(path)}. `traceguard init` writes one."
        )
    document = read_document(path)
    if Path(path).name == "pyproject.toml":
        document = document.table(required=["tool"])["tool"].table(required=["traceguard"])["traceguard"]
    settings = document.table(["format", *_READERS])
    if stated := settings.pop("format", None):
        stated.number(FORMAT, FORMAT)
    return {_FIELDS.get(key, key): _READERS[key](entry) for key, entry in settings.items()}


def _list_of(read: Callable[[Entry], Any]) -> Callable[[Entry], list[Any]]:
    return lambda entry: [read(item) for item in entry.items()]


_texts = _list_of(Entry.text)


def _path(entry: Entry) -> str:
    return os.path.join(os.path.dirname(entry.file), entry.text())


def _built_in_or_path(entry: Entry) -> str:
    return entry.text() if is_built_in(entry.text()) else _path(entry)


def _protocol(entry: Entry) -> str:
    """Read one pack, which may be written as a list of one. Any other list is refused."""
    return _built_in_or_path(entry.items()[0] if len(entry.items()) == 1 else entry)


def _flag(entry: Entry) -> bool:
    if not isinstance(entry.value, bool):
        raise entry.error(f"this must be true or false, not {entry.value!r}.")
    return entry.value


def _expression(entry: Entry) -> str:
    return entry.expression().text


def _expressions(entry: Entry) -> dict[str, str]:
    return {name: _expression(member) for name, member in entry.table().items()}


def _severities(entry: Entry) -> dict[str, str]:
    return {rule: member.one_of(("error", "warning"), "severity") for rule, member in entry.table().items()}


def _interface(entry: Entry) -> InterfaceEntry:
    keys = entry.table(("name", "protocol", "clock", "reset", "dut", "params", "bind"), required=["name"])
    return InterfaceEntry(
        name=keys["name"].text(),
        protocol=_protocol(keys["protocol"]) if "protocol" in keys else None,
        clock=keys["clock"].text() if "clock" in keys else None,
        reset=_expression(keys["reset"]) if "reset" in keys else None,
        dut=keys["dut"].text() if "dut" in keys else None,
        params=_expressions(keys["params"]) if "params" in keys else {},
        bind=_expressions(keys["bind"]) if "bind" in keys else {},
    )


def _convention(entry: Entry) -> dict[str, Any]:
    keys = entry.table(("spellings", *WORD_KEYS, *PATTERN_KEYS, "prefix", "may_withdraw"))
    convention: dict[str, Any] = {key: _words(keys[key]) for key in WORD_KEYS if key in keys}
    convention |= {key: list(map(_pattern, keys[key].items())) for key in PATTERN_KEYS if key in keys}
    if "spellings" in keys:
        convention["spellings"] = {role: _words(own, "_") for role, own in keys["spellings"].table().items()}
    if "may_withdraw" in keys:
        convention["may_withdraw"] = _flag(keys["may_withdraw"])
        convention["signs"] = [{"stem": f"^(?:{_pattern(keys['prefix'])})" if "prefix" in keys else ""}]
    elif "prefix" in keys:
        raise keys["prefix"].error("this says which pairs `may_withdraw`, so it needs that key beside it.")
    return convention


def _words(entry: Entry, more: str = "") -> list[str]:
    for item in entry.items():
        if not re.fullmatch(f"[A-Za-z{more}]+", item.text()):
            raise item.error(f"this must be one word of letters, not {item.value!r}.")
    return [text.lower() for text in _texts(entry)]


def _pattern(entry: Entry) -> str:
    try:
        re.compile(f"x|(?:{entry.text()})")
    except re.error as error:
        raise entry.error(f"this is no regular expression: {error.msg}.") from None
    return entry.text()


def _waiver(entry: Entry) -> Waiver:
    from traceguard.waves.source import Timescale, parse_time

    keys = entry.table(("rule", "interface", "from", "to", "trace", "reason"), required=["rule", "reason"])
    given = {key: _expression(member) for key, member in keys.items()}
    for key in {"from", "to"} & keys.keys():
        try:
            parse_time(given[key], Timescale(1, "fs"))
        except TraceguardError as error:
            raise keys[key].error(str(error)) from None
    return Waiver(
        rule=given["rule"],
        reason=keys["reason"].text(),
        interface=given.get("interface", "*"),
        start=given.get("from"),
        end=given.get("to"),
        trace=given.get("trace"),
        place=f"{entry.file}:{entry.line}",
    )


_READERS: dict[str, Callable[[Entry], Any]] = {
    "rules": _list_of(_built_in_or_path),
    "fsm": _list_of(_built_in_or_path),
    "flows": _texts,
    "flow_fields": lambda entry: ",".join(_texts(entry)),
    "flow_by": Entry.text,
    "flow_msb_first": _flag,
    "includes": _list_of(_path),
    "defines": _texts,
    "scope": Entry.text,
    "clock": Entry.text,
    "reset": _expression,
    "dut": Entry.text,
    "sample_after": _texts,
    "allow_truncated": _flag,
    "strict": _flag,
    "require_coverage": _flag,
    "context": lambda entry: entry.number(0, MAX_CONTEXT),
    "params": _expressions,
    "severities": _severities,
    "interfaces": _list_of(_interface),
    "conventions": lambda entry: {name: _convention(own) for name, own in entry.table().items()},
    "waivers": _list_of(_waiver),
}
_FIELDS = {"interfaces": "entries"}
