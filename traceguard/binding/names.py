"""The name parser. It finds the word for a role in a signal's name, and reads what stands around it."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Sequence
from functools import cache, cached_property
from itertools import islice, product
from typing import NamedTuple, TypeAlias

from traceguard.binding.conventions import Conventions
from traceguard.diagnostics import Notice
from traceguard.protocols.protocol import Protocol
from traceguard.waves.hierarchy.paths import Scope, name_pattern, without_index
from traceguard.waves.hierarchy.signals import Hierarchy, Selection, Signal, any_word

FORWARD, BACKWARD = "forward", "backward"  # driven by the side that starts a transaction, or by the other

# The last capital before a small letter starts a word, as in `DMAValid`, but not in `RESETn`.
WORD = re.compile(r"[A-Z]*(?:RESET|RST|POR|CLR)(?![A-Z])|[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")
_LEAD = re.compile(r"[ioIO]_(?!_)|[io](?=[A-Z])")  # two underscores join a stream `i` to its member
_TOWARDS = re.compile(r"(?:^|(?<=_))(?:(m2s|mosi)|s2m|miso)(?:_|$)", re.IGNORECASE)
_REGISTER = re.compile(r"(?i)(.+)(valid|vld)(_(?:r|reg|q|ff))")
_NUMBERS = (("n",), ("num",), ("nr",), ("nb",))
_FIRST_PORTS = (("a",), ("b",))
_LONGEST_ROLE = 4  # in words
_LONGEST_TAIL = 3  # in letters that follow a role in the same word, as a port's label may

_Parts: TypeAlias = tuple[str, str, str]  # of a name: its stem, its role and its suffix


@cache
def words(name: str) -> tuple[str, ...]:
    """The words of a name, in lower case: `sLink_DataIn2` gives s, link, data, in and 2."""
    return tuple(word.lower() for word in WORD.findall(name))


def is_bit(signal: Signal) -> bool:
    return signal.width == 1 and signal.kind == "bits"


class NameGroup(NamedTuple):
    """What the signals of one interface have in common, whatever their roles and directions."""

    scope: Scope
    stem: str
    label: tuple[str, ...]  # the words of the suffix that are no direction or polarity
    element: str


class RoleName(NamedTuple):
    """A name around its role: `o_rx_valid_a[2]` has the stem `o_rx_`, suffix `_a` and element `[2]`."""

    signal: Signal
    stem: str
    spelt: str  # the role, as the name has it
    suffix: str
    word: str  # which of the role's spellings that is
    lead: str  # a direction at the start of the stem
    direction: str | None  # "in" or "out" for a port, or else FORWARD or BACKWARD
    is_port: bool  # by a final mark such as `_i`, which nobody uses for anything but a port's direction
    is_active_low: bool
    group: NameGroup
    skipped: Notice | None = None  # why it takes no part in an interface

    @property
    def scope(self) -> Scope:
        return self.group.scope

    @property
    def element(self) -> str:
        return self.group.element


class NameParser:
    """Parses the names that have one of some roles of a protocol.

    A pair's role may end any word, as `valid` ends `rxvalid`. A bus has many short roles, so there a role has
    to be a run of whole words.
    """

    def __init__(self, protocol: Protocol, roles: Iterable[str], conventions: Conventions) -> None:
        self._conventions, self._is_bus = conventions, protocol.is_bus
        self._words = [word for role in roles for word in conventions.spellings(protocol.roles[role])]
        if self._is_bus:
            unless = protocol.attributes.get("unless", "").replace("-", " ").split()
            is_whole = set(roles) == protocol.roles.keys()
            self._words = [word.replace("_", "") for word in (*self._words, *(unless if is_whole else ()))]
        self._channels = [name for name in protocol.channels if any(w.startswith(name) for w in self._words)]
        self._fillers = conventions.words("fillers")

    def select(self, hierarchy: Hierarchy) -> Selection:
        """The signals that may have a role."""
        if not self._is_bus:
            letters = self._letters  # one would be found in too many names
            mentions = [w + end for w in self._words for end in (("_i", "_o") if w in letters else ("",))]
            has_digits = any(name_pattern(word) != word for word in self._words)
            return hierarchy.select(mentions, None if has_digits else self._split_pair)
        known = frozenset(map(name_pattern, self._words))
        known |= {word.removeprefix(channel) for word in known for channel in self._channels}

        def may_have_role(name: str) -> bool:
            if not any_word(known).search(name.replace("_", "").lower()):
                return False
            name = _TOWARDS.sub("", name.replace("m0s", "m2s").replace("s0m", "s2m"), 1)
            spellings = {name, self._conventions.with_marks_apart(name)}
            return any(self._split_bus(each, known) for each in spellings)

        return hierarchy.select(test=may_have_role)

    def parse(self, signals: Iterable[Signal]) -> list[RoleName]:
        """Parse the names that have a role. Those of copies and counts are marked as skipped."""
        by_scope: dict[Scope, list[Signal]] = defaultdict(list)
        order = {each: place for place, each in enumerate(signals) if each.kind == "bits" and each.width}
        for signal in order:
            by_scope[signal.scope].append(signal)
        names = [name for own in by_scope.values() for name in self._parse_scope(own)]
        names.sort(key=lambda name: order[name.signal])
        originals = {(name.scope, words(name.group.stem)[:1]) for name in names}
        lettered = {(name.scope, name.group.stem) for name in names if name.group.label[:1] in _FIRST_PORTS}
        return [name._replace(skipped=self._why_skipped(name, originals, lettered)) for name in names]

    def usable(self, signals: Iterable[Signal]) -> list[RoleName]:
        """The names that are not skipped, those with the likeliest word first."""
        return self.ranked(self.parse(signals))

    def ranked(self, names: Iterable[RoleName]) -> list[RoleName]:
        return sorted((name for name in names if not name.skipped), key=lambda n: self._words.index(n.word))

    def registers(self, signals: Iterable[Signal]) -> Iterator[RoleName]:
        """The names like `out_valid_r`, each in the group of the valid that it may stand for."""
        for signal in filter(is_bit, signals):
            if (match := _REGISTER.fullmatch(signal.name)) and match[2].lower() in self._words:
                yield self._around(signal, signal.scope, (match[1], match[2], ""), "")._replace(
                    suffix=match[3]
                )

    def by_last_word(self, signal: Signal) -> RoleName | None:
        """Parse a name whose role is spelt in no known way, such as `data_req_o`, by its last word."""
        name, index = without_index(signal.name)
        marks = {*self._conventions.marks, *self._conventions.active_low}
        for word in [word for word in WORD.finditer(name) if word[0].lower() not in marks][-1:]:
            parts = name[: word.start()], word[0], name[word.end() :]
            return self._around(signal, signal.scope, parts, index)
        return None

    def is_channel(self, scope_name: str) -> bool:
        """Whether a scope is named like the struct for one channel, or like the payload within one."""
        return any(word in self._channels or word in self._fillers for word in words(scope_name)[-1:])

    def _parse_scope(self, signals: Sequence[Signal]) -> Iterator[RoleName]:
        def is_seen(pattern: str) -> bool:
            return any(re.search(pattern, signal.name, re.IGNORECASE) for signal in signals)

        if not self._is_bus:
            for signal in signals:
                name, index = without_index(signal.name)
                if parts := self._split_pair(name):
                    yield self._around(signal, signal.scope, parts, index)
            return
        rivals = (pair for table in self._conventions.values("unless_beside") for pair in table.items())
        ruled_out = {word for word, pattern in rivals if word in self._words and is_seen(pattern)}
        known = frozenset(self._words) - ruled_out
        has_marks = any(map(is_seen, self._conventions.values("marks_need")))
        for signal in signals:
            places = (self._on_bus(signal, *place, known, has_marks) for place in self._places(signal))
            yield from islice(filter(None, places), 1)

    def _places(self, signal: Signal) -> Iterator[tuple[Scope, str]]:
        """The scopes and names that a signal goes by. `aw.addr`, in a channel's struct, is also `aw_addr`."""
        scope, name = signal.scope, signal.name
        yield scope, name
        # A module such as `skid_aw` is no struct. Its ports have longer names than fields do.
        if scope and self.is_channel(scope[-1]) and (len(words(name)) <= 1 or len(words(scope[-1])) <= 1):
            depth = 2 if scope[-1] in self._fillers else 1
            yield scope[:-depth], "_".join((*scope[-depth:], name))

    def _on_bus(
        self, signal: Signal, scope: Scope, name: str, known: frozenset[str], has_marks: bool
    ) -> RoleName | None:
        name, index = without_index(name)
        name = self._conventions.with_marks_apart(name) if has_marks else name
        if towards := _TOWARDS.search(name):
            name = name[: towards.start()] + name[towards.end() :]
        if (parts := self._split_bus(name, known)) is None:
            return None
        stem, word, suffix = parts
        spelt = name[len(stem) : len(name) - len(suffix)]
        found = self._around(signal, scope, (stem, spelt, suffix), index, has_marks)
        own = re.sub(rf"(?:^|(?<=_))(?:{'|'.join(self._fillers)})_+$", "", found.group.stem).rstrip("_")
        direction = (FORWARD if towards[1] else BACKWARD) if towards else found.direction
        return found._replace(word=word, direction=direction, group=found.group._replace(stem=own))

    def _around(
        self, signal: Signal, scope: Scope, parts: _Parts, index: str, has_marks: bool = True
    ) -> RoleName:
        """Read the direction, the polarity and the label that stand around a role."""
        stem, spelt, suffix = parts
        conventions = self._conventions
        marks = conventions.marks if has_marks else conventions.sure_marks
        acronyms, after = self._suffix_words(suffix)
        direction = next((marks[word] for word in after if word in marks), None)
        leading = None if direction else _LEAD.match(stem + spelt)
        lead = leading[0] if leading and leading.end() <= len(stem) else ""
        plain = tuple(word for word in after if word not in marks and word not in conventions.active_low)
        return RoleName(
            signal,
            stem,
            spelt,
            suffix,
            spelt.lower(),
            lead,
            marks[lead[0].lower()] if lead else direction,
            is_port=any(word in marks and marks[word] != word for word in after[-1:]),
            is_active_low=not conventions.active_low.isdisjoint(after),
            group=NameGroup(scope, stem[len(lead) :], acronyms + plain, index),
        )

    def _suffix_words(self, suffix: str) -> tuple[tuple[str, ...], tuple[str, ...]]:
        """Split a suffix into the words of its acronyms, which mean no direction or copy, and the others."""
        if not suffix:
            return (), ()
        acronym = re.compile(rf"(?i)(?<![a-z])(?:{self._conventions.pattern('acronyms').pattern})(?![a-z])")
        rest = acronym.sub("_", self._conventions.with_marks_apart(suffix))
        return words(" ".join(acronym.findall(suffix))), words(rest)

    def _why_skipped(
        self,
        name: RoleName,
        originals: Container[tuple[Scope, tuple[str, ...]]],
        lettered: Container[tuple[Scope, str]],
    ) -> Notice | None:
        """Tell whether a name is a count's or a copy's, and so takes no part in an interface."""
        conventions = self._conventions
        before, after = words(name.group.stem), self._suffix_words(name.suffix)[1]
        has_count_word = any(map(conventions.pattern("counts").fullmatch, (*before[-1:], *after)))
        if (has_count_word or before[:1] in _NUMBERS) and name.signal.width > 1 and not self._is_bus:
            return Notice.COUNT_NAME
        # A bus's ports may be told apart by capitals, so `ADDRD` is no delayed `ADDR`.
        is_label = self._is_bus and name.suffix[:1].isupper() and name.spelt[-1].isupper()
        has_letters = (name.scope, name.group.stem) in lettered  # beside a port `_a`, `_c` is a port too
        copy_words = filter(conventions.pattern("copies").fullmatch, after)
        is_copy = any(not (has_letters and len(word) == 1) for word in copy_words)
        first = before[0] if before else ""
        # Without its original beside it, `temp` is a temperature.
        is_prefixed = first in conventions.words("copy_prefixes") and (name.scope, before[1:2]) in originals
        is_inner = self._is_bus and first in conventions.words("inner_prefixes")
        return Notice.COPY_NAME if (is_copy and not is_label) or is_prefixed or is_inner else None

    @property
    def _letters(self) -> list[str]:
        """The spellings of one letter that need `_i` or `_o`, since a `v` may be a flag or a voltage."""
        return [word for word in self._words[1:] if len(word) == 1]

    @cached_property
    def _pair_patterns(self) -> list[re.Pattern[str]]:
        letters = self._letters
        longest_first = sorted(self._words, key=len, reverse=True)
        choice = "|".join(re.escape(word) for word in longest_first if word not in letters)
        # The suffix starts a new word, unless it is a direction that a VHDL simulator has put in lower case.
        whole = rf"(.*)((?i:{choice}))((?:[_\d$].*|(?<=[a-z])[A-Z].*|in|out|[ion])?)"
        return list(map(re.compile, [whole, *(rf"(?i)(.*_|)({re.escape(word)})(_[io])" for word in letters)]))

    def _split_pair(self, name: str) -> _Parts | None:
        """Split a name into the stem, the role as it is spelt, and the suffix."""
        apart = self._conventions.with_marks_apart(name)
        match = next(filter(None, (pattern.fullmatch(apart) for pattern in self._pair_patterns)), None)
        if match is None:
            return None
        # A spelling may end in another, as `drdy` does in `rdy`. A whole word wins.
        starts = (word.start() for word in WORD.finditer(match[1]))
        start = next((at for at in starts if apart[at : match.end(2)].lower() in self._words), match.start(2))
        return apart[:start], apart[start : match.end(2)], name[match.end(2) :]

    def _split_bus(self, name: str, known: frozenset[str]) -> _Parts | None:
        """Split a name into the stem, the role and the suffix. The role is the last known run of words."""
        conventions = self._conventions
        parts = [part for part in WORD.finditer(name) if part[0].lower() not in self._fillers]
        texts = [part[0].lower() for part in parts]
        if any_word(known).search("".join(texts)) is None:
            return None
        for tail, stop in product(range(_LONGEST_TAIL + 1), range(len(parts), 0, -1)):
            for start in range(max(0, stop - _LONGEST_ROLE), stop) if len(texts[stop - 1]) > tail else ():
                run = "".join(texts[start:stop])
                if (word := run[: len(run) - tail]) not in known:
                    continue
                is_apart = name[parts[start].end() :][:1] == "_" and word[len(texts[start]) :] in known
                if not (is_apart and texts[start] in conventions.words("port_labels")):
                    return name[: parts[start].start()], word, name[parts[stop - 1].end() - tail :]
        if texts and texts[-1][0] in "ms" and texts[-1][1:] in known & conventions.words("glued"):
            return name[: parts[-1].start() + 1], texts[-1][1:], name[parts[-1].end() :]
        for part, text in zip(parts, texts, strict=True):
            is_labelled = conventions.pattern("labelled").match(text)
            if is_labelled and (word := max(filter(text.startswith, known), key=len, default="")):
                return name[: part.start()], word, name[part.start() + len(word) :]
        return None
