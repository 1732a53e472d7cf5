"""Why a broken rule may be no violation, and why a name was left unchecked."""

from __future__ import annotations

from collections.abc import Iterable
from enum import IntEnum
from typing import NamedTuple


class Strength(IntEnum):
    """How much a broken rule means."""

    WARNING = 0  # the protocol allows it
    SUSPECT = 1  # it may be a bug, but nobody promised the rule
    VIOLATION = 2


class Caveat(NamedTuple):
    """A reason that weakens a finding. The options in it may have `{interface}` for the interface's name."""

    strength: Strength
    reason: str
    confirm: str | None = None  # the option that makes a suspect a violation
    dismiss: str | None = None  # and the one that clears it, besides a waiver


def allowed(reason: str) -> Caveat:
    """A caveat that leaves only a warning."""
    return Caveat(Strength.WARNING, reason)


def unsure(reason: str, confirm: str = "--interface {interface}", dismiss: str | None = None) -> Caveat:
    """A caveat that leaves a suspect."""
    return Caveat(Strength.SUSPECT, reason, confirm, dismiss)


NEVER_TRANSFERS = unsure("it never transfers, while others do, so these may not be a handshake")
UNCONNECTED = allowed("its valid is not connected, so it may not be in use")
UNDRIVEN = allowed("neither side ever drives it, so it may not be in use")


def weakest(caveats: Iterable[Caveat | None]) -> Caveat | None:
    """The caveat that counts: the first of those that leave the least."""
    return min(filter(None, caveats), key=lambda caveat: caveat.strength, default=None)


def strength_of(caveat: Caveat | None, is_strict: bool) -> Strength:
    """What a broken rule amounts to. With `--strict`, a suspect is a violation."""
    if caveat is None or (is_strict and caveat.strength is Strength.SUSPECT):
        return Strength.VIOLATION
    return caveat.strength


class Skipped(NamedTuple):
    """A signal or a file that was left out."""

    name: str
    reason: str
