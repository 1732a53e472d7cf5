"""The one error that users see, and the suggestions that its messages share."""

from __future__ import annotations

from collections.abc import Iterable

from traceguard.text import listed


class TraceguardError(Exception):
    """Input that cannot be checked. The message says where, what was found and what to try."""


class NothingToCheckError(TraceguardError):
    """The requested rules bind to nothing."""


def nearest(name: str, known: Iterable[str], count: int = 3) -> list[str]:
    """The known names most like `name`. A bare name is also compared with the end of each path."""
    from difflib import get_close_matches

    depth = name.count(".") + 1
    by_ending: dict[str, str] = {}
    for candidate in known:
        by_ending.setdefault(".".join(candidate.split(".")[-depth:]).lower(), candidate)
    return [by_ending[match] for match in get_close_matches(name.lower(), by_ending, count, cutoff=0.55)]


def did_you_mean(name: str, known: Iterable[str], otherwise: str = "") -> str:
    """A sentence to append to a message: the nearest names, or else `otherwise`."""
    matches = nearest(name, known)
    advice = f"Did you mean {listed(matches, 'or')}?" if matches else otherwise
    return f" {advice}" if advice else ""
