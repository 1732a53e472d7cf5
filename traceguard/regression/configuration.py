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
    """The fields of `Options` that it sets. Its paths are relative to its own folder."""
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


def _texts(entry: Entry) -> list[str]:
    return [item.text() for item in entry.items()]


def _paths(entry: Entry) -> list[str]:
    return [os.path.join(os.path.dirname(entry.file), text) for text in _texts(entry)]


def _built_ins_or_paths(entry: Entry) -> list[str]:
    return [
        text if is_built_in(text) else path for text, path in zip(_texts(entry), _paths(entry), strict=True)
    ]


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


def _binding(entry: Entry) -> InterfaceEntry:
    keys = entry.table(("name", "protocol", "clock", "reset", "dut", "params", "bind"), required=["name"])
    return InterfaceEntry(
        name=keys["name"].text(),
        protocol=_built_ins_or_paths(keys["protocol"])[0] if "protocol" in keys else None,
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
    "rules": _built_ins_or_paths,
    "fsm": _built_ins_or_paths,
    "flows": _texts,
    "flow_fields": lambda entry: ",".join(_texts(entry)),
    "flow_by": Entry.text,
    "flow_msb_first": _flag,
    "includes": _paths,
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
    "interfaces": lambda entry: [_binding(item) for item in entry.items()],
    "conventions": lambda entry: {name: _convention(own) for name, own in entry.table().items()},
    "waivers": lambda entry: [_waiver(item) for item in entry.items()],
}
_FIELDS = {"interfaces": "entries"}
