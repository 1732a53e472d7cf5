"""Find rules by name, and the built-in packs that a trace's names call for."""

from __future__ import annotations

import os
import re
from functools import cache
from pathlib import Path

from traceguard.binding.signs import shows_sign
from traceguard.errors import TraceguardError, did_you_mean, listed
from traceguard.sva.frontend.design import NO_MACROS, Macros, read_code
from traceguard.sva.frontend.packs import RULES_FOLDER, Pack, built_in, built_in_names, is_pack_file
from traceguard.waves.signals import Hierarchy


def find_rules(name: str | os.PathLike[str], macros: Macros = NO_MACROS) -> Pack | Path:
    """A built-in pack, a user's pack, or a file of plain assertions."""
    path, pack_name = Path(name), os.fspath(name).lower().replace("-", "_")
    if pack_name in built_in_names():
        return built_in_pack(pack_name)
    if not path.exists():
        advice = did_you_mean(
            path.stem, built_in_names(), f"The packs are {listed(built_in_names(), most=20)}."
        )
        raise TraceguardError(f"{os.fspath(name)!r} is neither a built-in pack nor a file.{advice}")
    if _attribute(path, "bus"):
        return _bus_pack(path, macros)
    return Pack(path, macros) if is_pack_file(path) else path


def is_built_in(name: str | os.PathLike[str]) -> bool:
    """Whether it names a pack or a machine of ours, and so no file."""
    return os.fspath(name).lower().replace("-", "_") in {file.stem for file in RULES_FOLDER.glob("*.*")}


@cache
def built_in_pack(name: str) -> Pack:
    path = RULES_FOLDER / f"{name}.sv"
    return _bus_pack(path) if _attribute(path, "bus") else built_in(name)


def likely_packs(hierarchy: Hierarchy) -> list[Pack]:
    """A pack with a `look_for` pattern is only elaborated if some name fits it."""
    return [built_in_pack(pack) for pack, look_for in _look_fors().items() if shows_sign(hierarchy, look_for)]


@cache
def _look_fors() -> dict[str, str]:
    return {pack: _attribute(RULES_FOLDER / f"{pack}.sv", "look_for") or "" for pack in built_in_names()}


def is_bus(pack: Pack) -> bool:
    return "bus" in pack.attributes


def _attribute(path: Path, name: str) -> str | None:
    found = re.search(rf'\(\*(?:[^"*]|"[^"]*")*?\b{name}\s*=\s*"([^"]*)"', read_code(path))
    return found[1] if found else None


def _bus_pack(path: Path, macros: Macros = NO_MACROS) -> Pack:
    from traceguard.sva.frontend.bus_packs import BusPack

    return BusPack(path, macros)
