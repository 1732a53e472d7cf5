"""How tools spell the path of a signal: its levels, escapes and range."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import takewhile
from typing import NamedTuple, TypeAlias

Scope: TypeAlias = tuple[str, ...]

BETWEEN_LEVELS = "\x1f"
PATTERN_OMITS = "0[]()-:. "  # at the end of a name

_SEPARATORS = "/|."
_SELECT = r"\[ *(-?[0-9]{1,18}) *(?:(?::|\.\.) *(-?[0-9]{1,18}) *)?\]"
_RANGE = re.compile(rf"(.*?)(\s*){_SELECT}")
_ENTITY = re.compile(rf"([\n{BETWEEN_LEVELS}])\w+:(?=[A-Za-z_\\])")  # Quartus writes `entity:instance`
_EMPTY_LEVELS = (2 * BETWEEN_LEVELS, f"\n{BETWEEN_LEVELS}", f"{BETWEEN_LEVELS}\n")
_INDEX = re.compile(r"(.+?)((?:\[\d+\]|\(\d+\))*)")
_MOST_LEVELS = 100  # in one name
_LETTERS = bytes(set(range(256)) - set(f"\n{BETWEEN_LEVELS}".encode()))
_DIGITS_AS_ZERO = str.maketrans("123456789", "0" * 9)


class Reference(NamedTuple):
    name: str  # without its range
    inner: Scope  # the levels inside it, as in `a/b/c`
    last_level: str
    left: int
    right: int


class ScopePath(NamedTuple):
    prefix: str  # the start of its signals' paths
    levels: Scope


def within(scope: Scope, outer: Scope) -> bool:
    return scope[: len(outer)] == outer


def enclosing(scopes: Iterable[Scope]) -> list[Scope]:
    """These scopes and all around them, innermost first."""
    found = {scope[:depth]: None for scope in scopes for depth in range(len(scope) + 1)}
    return sorted(found, key=len, reverse=True)


def levels(path: str) -> Scope:
    """The levels of a path, whichever separators a tool has put into it, and without escapes."""
    return (path,) if is_one_level(path) else tuple(mark_levels(f"{path}\n")[:-1].split(BETWEEN_LEVELS))


def mark_levels(paths: str) -> str:
    """Put BETWEEN_LEVELS between the `levels` of each line. One that `_is_no_path` stays whole."""
    marked = f"\n{paths}"
    for separator in _SEPARATORS:
        marked = marked.replace(separator, BETWEEN_LEVELS)
    if ":" in marked:
        marked = _ENTITY.sub(r"\1", marked)
    if "\\" in marked:
        marked = marked.replace("\n\\", "\n").replace(f"{BETWEEN_LEVELS}\\", BETWEEN_LEVELS)
    if BETWEEN_LEVELS not in marked or not _is_no_path(marked):
        return marked[1:]
    both = zip(paths.split("\n"), marked[1:].split("\n"), strict=True)
    return "\n".join(path.removeprefix("\\") if _is_no_path(f"\n{own}\n") else own for path, own in both)


def _is_no_path(marked: str) -> bool:
    """Whether one of these lines has an empty level, or more levels than any design."""
    if any(empty in marked for empty in _EMPTY_LEVELS):
        return True
    return _MOST_LEVELS * BETWEEN_LEVELS.encode() in marked.encode(errors="ignore").translate(None, _LETTERS)


def last_level_start(name: str) -> int:
    return max(map(name.rfind, _SEPARATORS)) + 1


def is_one_level(text: str) -> bool:
    """Whether a text has nothing that `levels` would split at or remove."""
    return not any(map(text.__contains__, _SEPARATORS + ":\\"))


def last_word(path: str) -> str:
    """A word that the signal's own name holds, however the path is spelt. It is empty if there is none."""
    name = re.sub(r"\[[^[\]]*\]", " ", path)
    return "".join(re.findall(r"\w+", name[last_level_start(name) :], re.ASCII)[-1:])


def name_pattern(name: str) -> str:
    """Reduce a name to what names of one kind share: `lane12_data3[7]` gives `lane00_data`."""
    return name.translate(_DIGITS_AS_ZERO).rstrip(PATTERN_OMITS)


def without_ranges(references: str) -> str:
    """Remove the range from the end of each line."""
    return re.sub(rf"{_SELECT}\n", "\n", references).replace(" \n", "\n")


def declared_width(reference: str) -> int | None:
    """The width that a name's range gives it."""
    select = _RANGE.fullmatch(reference)
    return abs(int(select[3]) - int(select[4])) + 1 if select and select[4] else None


# A large design repeats the same scopes and names, and reading them again would be most of their cost.
@lru_cache(maxsize=64)
def read_scope(scope: Scope) -> ScopePath:
    is_plain = is_one_level("".join(scope))
    split = scope if is_plain else tuple(level for written in scope for level in levels(written))
    return ScopePath(".".join((*scope, "")), split)


@lru_cache(maxsize=1 << 16)
def read_reference(name: str, width: int) -> Reference:
    left, right = width - 1, 0
    if name.endswith("]") and (select := _RANGE.fullmatch(name)):
        first, last = int(select[3]), int(select[4] or select[3])
        part_of_name = name.startswith("\\") and not select[2] and select[4] is None
        if select[1] and not part_of_name and abs(first - last) + 1 == width:
            name, left, right = select[1], first, last
        elif select[1] and select[4] is not None:  # not the width: `mem [0:3]`, or a text's length
            name = select[1]
    name = name.replace(" [", "[")
    written = levels(name)
    return Reference(name, written[:-1], written[-1], left, right)


def without_index(name: str) -> tuple[str, str]:
    """Split a name from its indexes: `data[2]` gives `data` and `[2]`."""
    match = _INDEX.fullmatch(name) if name.endswith(("]", ")")) else None
    return (match[1], match[2]) if match else (name, "")


def shared_depth(paths: Iterable[Sequence[str]]) -> int:
    """How many levels some scopes or folders have in common."""
    return len(list(takewhile(lambda names: len(set(names)) == 1, zip(*paths, strict=False))))
