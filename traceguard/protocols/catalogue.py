"""Find packs and rule files by name, and the built-in packs that a trace's names call for."""

from __future__ import annotations

import os
import re
from collections.abc import Collection
from functools import cache
from pathlib import Path
from typing import NamedTuple

from traceguard.errors import TraceguardError, did_you_mean
from traceguard.options import AUTO, Options
from traceguard.protocols.elaboration import RULES_FOLDER
from traceguard.protocols.protocol import Protocol
from traceguard.sva.frontend.design import NO_MACROS, Macros, read_code
from traceguard.text import listed
from traceguard.waves.hierarchy.signals import Hierarchy, NameTest

_ATTRIBUTES = r'\(\*(?:[^"*]|"[^"]*")*?'  # from the start of a list of attributes to one of its names


class Rules(NamedTuple):
    """What `--rules` names."""

    protocols: list[Protocol]
    files: list[Path]  # of plain assertions


def load_rules(options: Options) -> Rules:
    found = dict.fromkeys(find_rules(name, macros_of(options)) for name in options.named_rules)
    protocols = [each for each in found if isinstance(each, Protocol)]
    return Rules(protocols, [each for each in found if isinstance(each, Path)])


def find_rules(name: str | os.PathLike[str], macros: Macros = NO_MACROS) -> Protocol | Path:
    """Find what a name stands for: a built-in pack, a user's pack, or a file of plain assertions."""
    path, pack, packs = Path(name), os.fspath(name).lower().replace("-", "_"), built_in_packs()
    if pack in packs:
        return built_in(pack)
    if not path.exists():
        advice = did_you_mean(path.stem, packs, f"The packs are {listed(packs, most=20)}.")
        raise TraceguardError(f"{os.fspath(name)!r} is neither a built-in pack nor a file.{advice}")
    code = read_code(path)
    is_pack = _is_bus(code) or re.search(r"\(\*[^)]*\bnames\s*=", code)
    return Protocol(path, macros, _is_bus(code)) if is_pack else path


def is_built_in(name: str | os.PathLike[str]) -> bool:
    """Whether it names a pack or a machine of ours, and so no file."""
    stems = {file.stem for file in RULES_FOLDER.glob("*.*")}
    return os.fspath(name).lower().replace("-", "_") in {AUTO, *stems}


@cache
def built_in_packs() -> list[str]:
    return sorted((file.stem for file in RULES_FOLDER.glob("*.sv")), reverse=True)


@cache
def built_in(name: str) -> Protocol:
    return Protocol(RULES_FOLDER / f"{name}.sv", is_bus=_is_bus(_code_of(name)))


def likely_protocols(hierarchy: Hierarchy, respelt: Collection[str] = ()) -> list[Protocol]:
    """The built-in protocols that the trace may have. The others are not even elaborated.

    A bus is kept if one of its roles is among those that the user spells otherwise.
    """
    roles = bus_roles_among(respelt)
    return [
        built_in(name)
        for name in built_in_packs()
        if not _name_filter(name)[0]
        or (roles and not roles.isdisjoint(built_in(name).roles))
        or not hierarchy.select(*_name_filter(name)).is_empty
    ]


def bus_roles_among(roles: Collection[str]) -> set[str]:
    """The roles among these that no built-in pair has. One such as `valid` is no sign of a bus."""
    pairs = (built_in(name) for name in built_in_packs() if roles and not _name_filter(name)[0])
    return set(roles).difference(*(pair.roles for pair in pairs))


@cache
def _code_of(pack: str) -> str:
    return read_code(RULES_FOLDER / f"{pack}.sv")


@cache
def _name_filter(pack: str) -> tuple[list[str], NameTest]:
    words, pattern = (
        "".join(re.findall(rf'{_ATTRIBUTES}\b{name}\s*=\s*"([^"]*)"', _code_of(pack))[:1])
        for name in ("mentions", "look_for")
    )
    return words.split(), re.compile(pattern, re.IGNORECASE).search


def _is_bus(code: str) -> bool:
    return bool(re.search(rf'{_ATTRIBUTES}\bbus\s*(?:=\s*"|(?:,[^;]*?)?\*\)\s*module\b)', code))


def macros_of(options: Options) -> Macros:
    """The include folders and macros of `-I` and `-D`."""
    for folder in options.includes:
        if not os.path.isdir(folder):
            raise TraceguardError(f"-I: there is no folder {os.fspath(folder)!r}.")
    for define in options.defines:
        if not re.fullmatch(r"[A-Za-z_][\w$]*(=.*)?", define):
            raise TraceguardError(f"-D takes NAME or NAME=TEXT, not {define!r}.")
    if (options.includes or options.defines) and not options.rules:
        raise TraceguardError("-I and -D apply to your own files. Name one with --rules.")
    return Macros(tuple(os.fspath(folder) for folder in options.includes), tuple(options.defines))
