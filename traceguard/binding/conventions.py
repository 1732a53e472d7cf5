"""Naming conventions, which are data: those of `conventions.toml`, and the user's own."""

from __future__ import annotations

import re
import tomllib
from collections.abc import Collection, Iterable, Mapping
from functools import cache, cached_property
from pathlib import Path
from typing import Any, TypeAlias

from traceguard.options import Options
from traceguard.protocols.protocol import Role

Convention: TypeAlias = Mapping[str, Any]

# The keys of a user's convention that take lists of words, and those that take regular expressions.
WORD_KEYS = ("inputs", "outputs", "active_low", "clocks", "resets", "flushes", "units", "copy_prefixes")
PATTERN_KEYS = ("payload", "copies", "counts")

_FLOW_WORDS = {"in": "in", "out": "out"}  # a port's direction, or the way in which a whole interface points
_NOTHING = "(?!)"


class Conventions:
    """The words of all conventions together."""

    def __init__(self, own: Mapping[str, Convention] = {}) -> None:
        self.entries = [*_built_in().values(), *({"title": name, **entry} for name, entry in own.items())]
        self.words, self.pattern = cache(self._words), cache(self._pattern)
        self.active_low = self.words("active_low")
        self.marks = _directions(self.entries)
        self.sure_marks = _directions(entry for entry in self.entries if "marks_need" not in entry)

    def __deepcopy__(self, _: object) -> Conventions:
        return self  # it never changes

    def having(self, key: str) -> list[Convention]:
        return [entry for entry in self.entries if entry.get(key)]

    def values(self, key: str) -> list[Any]:
        """The value of a key in each convention that has it."""
        return [entry[key] for entry in self.entries if entry.get(key)]

    def _words(self, key: str) -> frozenset[str]:
        """The words under a key in any convention."""
        return frozenset(word for own in self.values(key) for word in own)

    def _pattern(self, key: str) -> re.Pattern[str]:
        """One pattern for the regular expressions under a key in any convention. It ignores letter case."""
        choices = [choice for own in self.values(key) for choice in ([own] if isinstance(own, str) else own)]
        return re.compile("|".join(f"(?:{choice})" for choice in choices) or _NOTHING, re.IGNORECASE)

    def spellings(self, role: Role) -> tuple[str, ...]:
        """How a role may be spelt, likeliest first: as its pack says, and then as conventions do."""
        return tuple(dict.fromkeys([*role.words, *self.added_spellings.get(role.name, ())]))

    @cached_property
    def added_spellings(self) -> dict[str, list[str]]:
        added: dict[str, list[str]] = {}
        for table in self.values("spellings"):
            for role, spelt in table.items():
                added.setdefault(role, []).extend(spelt)
        return added

    @cached_property
    def field_names(self) -> dict[str, str]:
        """What all streams call a field, by its other names: `last` for `eop`."""
        return {word: field for own in self.values("fields") for field in own for word in own[field]}

    @cached_property
    def channel_suffix(self) -> str:
        """A pattern for what may follow a bus's name in the name of one of its channels."""
        entries = self.having("channels")
        return "|".join(f"{'_?' if 'anchors' in e else '_'}(?i:{'|'.join(e['channels'])})" for e in entries)

    def with_marks_apart(self, name: str) -> str:
        """Put an underscore for a letter that joins a mark to a name: `RstxRBI` gives `Rst_RBI`."""
        return self.pattern("joiner").sub("_", name)

    def without_role_prefix(self, stem: str) -> str | None:
        """A stem without the letter that a convention puts before each role; None if it has none."""
        found = (re.search(pattern, stem) for pattern in self.values("role_prefix"))
        return next((stem[: match.start()] for match in found if match), None)

    def recognise(self, stem: str, neighbours: Collection[str], has_payload: bool) -> list[Convention]:
        """The conventions that a valid follows, judged by its stem and the words of its neighbours."""

        def is_beside(pattern: str) -> bool:
            return any(re.fullmatch(pattern, word) for word in neighbours)

        def fits(sign: Mapping[str, Any]) -> bool:
            return bool(
                re.search(sign.get("stem", ""), stem)
                and ("beside" not in sign or is_beside(sign["beside"]))
                and not ("without" in sign and is_beside(sign["without"]))
                and not (sign.get("without_payload") and has_payload)
            )

        return [entry for entry in self.having("signs") if any(map(fits, entry["signs"]))]


def conventions_of(options: Options) -> Conventions:
    return Conventions(options.conventions) if options.conventions else _usual()


@cache
def _usual() -> Conventions:
    return Conventions()


@cache
def _built_in() -> dict[str, Convention]:
    return tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))


def _directions(entries: Iterable[Convention]) -> dict[str, str]:
    ways = (("inputs", "in"), ("outputs", "out"))
    return _FLOW_WORDS | {word: way for entry in entries for key, way in ways for word in entry.get(key, ())}
