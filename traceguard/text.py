"""Small helpers for the sentences that users read."""

import re
from collections.abc import Iterable


def listed(names: Iterable[str], conjunction: str = "and", most: int = 6, total: int = 0) -> str:
    """Join names as `a, b and c`, up to `most`. Given their `total`, the later ones need not be passed."""
    items = list(names)
    if (total or len(items)) > most:
        items[most:] = [f"{(total or len(items)) - most} more"]
    return f" {conjunction} ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


def printable(text: str) -> str:
    """Escape control characters, so that names from other people's files cannot drive a terminal."""
    return text if text.isprintable() else re.sub(r"[^\n -~]", _escaped, text)


def _escaped(character: re.Match[str]) -> str:
    return character[0] if character[0].isprintable() else character[0].encode("unicode_escape").decode()


def no_formula(cell: str) -> str:
    """Quote a CSV cell that a spreadsheet would run as a formula."""
    return f"'{cell}" if cell.lstrip().startswith(("=", "+", "-", "@")) else cell
