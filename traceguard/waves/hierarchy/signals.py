"""The signals that a trace declares, and how to find one by name."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from functools import cached_property, lru_cache
from itertools import pairwise
from typing import Literal, NamedTuple, TypeAlias

from traceguard.errors import TraceguardError, did_you_mean
from traceguard.waves.hierarchy.paths import (
    Scope,
    levels,
    name_pattern,
    read_reference,
    read_scope,
    within,
    without_index,
)

Kind: TypeAlias = Literal["bits", "parameter", "real", "string"]

NameTest: TypeAlias = Callable[[str], object]

ALIASES_KEPT = 3
MAX_WIDTH = 1 << 20
TEXT_KINDS = ("real", "string")
TEXT_WIDTH = 8 * 256  # reals and strings are held as text, packed like a SystemVerilog string literal


class Signal(NamedTuple):
    path: str  # as the file spells it, without the bit range
    scope: Scope  # includes any levels inside the declared name, as in `a/b/c`
    name: str
    width: int
    wires: tuple[int, ...]  # what the file stores, most significant first; aliases share their wires
    kind: Kind = "bits"
    left: int = 0
    right: int = 0
    signed: bool = False

    @property
    def is_text(self) -> bool:
        return self.kind in TEXT_KINDS


class Declaration(NamedTuple):
    """One variable or column of a file: a whole signal, or some bits of one."""

    scope: Scope
    reference: str  # the name with any range: `data [7:0]`, `data[3]`, `mem[2] [7:0]`
    width: int
    wire: int
    kind: Kind = "bits"
    signed: bool = False


class NameFilter(NamedTuple):
    """Conditions on a name. The first two look at its `name_pattern`, which a million nets may share."""

    words: frozenset[str] = frozenset({""})  # it holds one of these, in any letter case
    test: NameTest | None = None
    names: Collection[str] = ()  # if given, it is one of these, or an element of one

    def accepts(self, name: str) -> bool:
        if self.names and name not in self.names and without_index(name)[0] not in self.names:
            return False
        return self.accepts_pattern(name_pattern(name))

    def accepts_pattern(self, pattern: str) -> bool:
        return bool(any_word(self.words).search(pattern.lower()) and (not self.test or self.test(pattern)))


@lru_cache(256)
def any_word(words: frozenset[str]) -> re.Pattern[str]:
    """A regular expression that finds any of these words."""
    return re.compile("|".join(map(re.escape, words)) if words else "(?!)")


@lru_cache(256)
def _word_patterns(words: tuple[str, ...]) -> frozenset[str]:
    return frozenset(name_pattern(word).lower() for word in words)


class Hierarchy:
    """The scopes and signals of a trace.

    `rename` may give the signals other scopes and names. They are still found by the declared ones.
    """

    def __init__(
        self, declarations: Iterable[Declaration], rename: Callable[[list[Signal]], list[Signal]] = list
    ) -> None:
        self._declarations, self._rename = declarations, rename
        self._parts: list[Signal] = []

    @cached_property
    def signals(self) -> list[Signal]:
        return self._rename(self._declared)

    def members(self, scope: Scope) -> dict[str, Signal]:
        return self._members.get(scope, {})

    def signals_in(self, scope: Scope) -> list[Signal]:
        return self._by_scope.get(scope, [])

    def signals_within(self, scope: Scope) -> list[Signal]:
        """The signals of a scope and of all scopes below it."""
        return [signal for signal in self.signals if within(signal.scope, scope)]

    def select(
        self, words: Iterable[str] = ("",), test: NameTest | None = None, names: Collection[str] = ()
    ) -> Selection:
        """The signals and scopes whose names pass a `NameFilter`. It is how to search a large design."""
        name_filter = NameFilter(_word_patterns(tuple(words)), test, names)
        return Selection(self._prefiltered(name_filter), name_filter)

    # For a Selection, which makes the answers exact. A hierarchy may leave out what it knows will not pass.

    def _prefiltered(self, name_filter: NameFilter) -> Hierarchy:
        return self

    def _name_patterns(self) -> Iterable[str]:
        return {name_pattern(signal.name) for signal in self.signals}

    def _inner_scopes(self, scope: Scope) -> Iterable[Scope]:
        return self.children.get(scope, ())

    def _occupied_scopes(self) -> Iterable[Scope]:
        return self.scopes

    def _counted_within(self, scope: Scope, most_wires: int | None) -> dict[Signal, int]:
        return dict.fromkeys(self.signals_within(scope), 1)

    def _counted_in_children(self, scope: Scope, most_wires: int) -> dict[Signal, int]:
        return {signal: 1 for child in self.children.get(scope, ()) for signal in self.signals_in(child)}

    def size(self, scope: Scope) -> int:
        """The number of signals directly in a scope."""
        return len(self.signals_in(scope))

    def total_size(self, scope: Scope) -> int:
        """The number of signals in a scope and below it."""
        return sum(len(own) for holder, own in self._by_scope.items() if within(holder, scope))

    @cached_property
    def _declared(self) -> list[Signal]:
        firsts: dict[str, Signal] = {}
        namesakes: dict[str, list[Signal]] = {}
        for signal in map(_signal_of, self._declarations):
            if (first := firsts.setdefault(signal.path, signal)) is not signal:
                namesakes.setdefault(signal.path, [first]).append(signal)
        declared: list[Signal] = []
        for path, first in firsts.items():
            declared += self._joined(namesakes[path]) if path in namesakes else (first,)
        return declared

    @cached_property
    def _members(self) -> dict[Scope, dict[str, Signal]]:
        members: dict[Scope, dict[str, Signal]] = {}
        for signal, original in zip(self.signals, self._declared, strict=True):
            members.setdefault(signal.scope, {}).setdefault(signal.name, signal)
            if original is not signal:
                members.setdefault(original.scope, {}).setdefault(original.name, signal)
        return members

    @cached_property
    def _by_scope(self) -> dict[Scope, list[Signal]]:
        by_scope: dict[Scope, list[Signal]] = {}
        for signal in self.signals:
            by_scope.setdefault(signal.scope, []).append(signal)
        return by_scope

    def _joined(self, namesakes: list[Signal]) -> list[Signal]:
        """Make one vector of parts that are declared under one name, where they leave no hole."""
        by_range: dict[tuple[int, int], Signal] = {}
        for signal in namesakes:
            by_range.setdefault((signal.left, signal.right), signal)
        parts = sorted(by_range.values(), key=lambda part: -part.left)
        whole = max(parts, key=lambda part: part.width)
        if all(upper.right == lower.left + 1 for upper, lower in pairwise(parts)):
            wires = tuple(wire for part in parts for wire in part.wires)
            width = sum(part.width for part in parts)
            whole = whole._replace(width=width, wires=wires, left=parts[0].left, right=parts[-1].right)
        low, high = sorted((whole.left, whole.right))
        if all(low <= part.left <= high and low <= part.right <= high for part in parts):
            self._parts += map(_with_range, parts)
            return [whole]
        return [_with_range(part) for part in parts]

    @cached_property
    def scopes(self) -> list[Scope]:
        """Every scope with a signal somewhere below it, outermost first."""
        found: dict[Scope, None] = {}
        for scope in self._members:
            while scope not in found:
                found[scope], scope = None, scope[:-1]
        return sorted(found, key=len)

    @cached_property
    def children(self) -> Mapping[Scope, Iterable[Scope]]:
        children: dict[Scope, list[Scope]] = {scope: [] for scope in self.scopes}
        for scope in self.scopes[1:]:
            children[scope[:-1]].append(scope)
        return children

    def in_order(self, scopes: Iterable[Scope]) -> list[Scope]:
        """Sort some scopes into the order of `scopes`."""
        return list(filter(set(scopes).__contains__, self.scopes))

    def scopes_ending(self, ending: Scope) -> list[Scope]:
        return [scope for scope in self.scopes if _ends_with(scope, ending)]

    @cached_property
    def _by_path(self) -> dict[str, Signal]:
        lone_bits = [_with_range(signal) for signal in self.signals if signal.width == 1]
        every = [*lone_bits, *self._parts, *reversed(self.signals)]  # later entries win
        plain = {".".join((*signal.scope, signal.name)): signal for signal in every}
        return plain | {signal.path: signal for signal in every}

    def below(self, scope: Scope) -> Iterator[Signal]:
        for name, signal in self.members(scope).items():
            if (signal.scope, signal.name) == (scope, name):
                yield signal
        for child in self.children.get(scope, ()):
            yield from self.below(child)

    def matching(self, name: str, scope: Scope = ()) -> list[Signal]:
        """The signals that a path, or the end of one, can mean; outermost first."""
        for spelling in (name, ".".join(levels(name))):
            for path in (".".join((*scope, spelling)), spelling):
                if path in self._by_path:
                    return [self._by_path[path]]
        *outer, last = levels(name)
        holders = (holder for holder in self._members if _ends_with(holder, outer) and within(holder, scope))
        found = [signal for holder in holders if (signal := self.members(holder).get(last))]
        return sorted(found, key=lambda signal: len(signal.scope))

    def find(self, name: str, scope: Scope = ()) -> Signal:
        """The signal at a path; for a partial path, the outermost that fits."""
        found = self.matching(name, scope)
        if not found:
            advice = did_you_mean(name, self.paths_like(name), "`traceguard list --signals` shows them all.")
            raise TraceguardError(f"The trace has no signal {name!r}.{advice}")
        rivals = [other for other in found if len(other.scope) == len(found[0].scope)]
        if other := next((rival for rival in rivals if rival.wires != found[0].wires), None):
            raise TraceguardError(f"{name!r} could be {found[0].path} or {other.path}. Give the full path.")
        return found[0]

    def find_scope(self, path: str | None) -> Scope:
        """The scope at a path; for a partial path, the outermost that fits."""
        if not path:
            return ()
        found = self.scopes_ending(levels(path))
        if not found:
            known = [".".join(scope) for scope in self.scopes[1:]]
            advice = did_you_mean(path, known, otherwise="`traceguard list --signals` shows the hierarchy.")
            raise TraceguardError(f"The trace has no scope {path!r}.{advice}")
        if len(found) > 1 and len(found[0]) == len(found[1]):
            first, second = (".".join(scope) for scope in found[:2])
            raise TraceguardError(f"The scope {path!r} could be {first} or {second}. Give the full path.")
        return found[0]

    @property
    def paths(self) -> list[str]:
        return [signal.path for signal in self.signals]

    def paths_like(self, name: str, scope: Scope = ()) -> list[str]:
        """The paths in a scope among which to look for a misspelt name. Of very many, only the likely."""
        return [signal.path for signal in self.signals_within(scope)]


class Selection:
    """The part of a hierarchy whose names pass a filter."""

    def __init__(self, near: Hierarchy, name_filter: NameFilter) -> None:
        self._near, self._filter = near, name_filter
        self._verdicts: dict[str, bool] = {}

    def _accepts(self, name: str) -> bool:
        if name not in self._verdicts:
            self._verdicts[name] = self._filter.accepts(name)
        return self._verdicts[name]

    @cached_property
    def signals(self) -> list[Signal]:
        return self.signals_within(())

    @property
    def is_empty(self) -> bool:
        """Whether no signal passes. It makes no signal to find out, unless the filter has `names`."""
        if self._filter.names:
            return not self.signals
        return not any(map(self._filter.accepts_pattern, self._near._name_patterns()))

    def members(self, scope: Scope) -> dict[str, Signal]:
        return {name: signal for name, signal in self._near.members(scope).items() if self._accepts(name)}

    def signals_in(self, scope: Scope) -> list[Signal]:
        return [signal for signal in self._near.signals_in(scope) if self._accepts(signal.name)]

    def signals_within(self, scope: Scope) -> list[Signal]:
        return [signal for signal in self._near.signals_within(scope) if self._accepts(signal.name)]

    def inner_scopes(self, scope: Scope) -> list[Scope]:
        """The children of a scope whose own names pass."""
        return [child for child in self._near._inner_scopes(scope) if self._accepts(child[-1])]

    def occupied_scopes(self) -> Iterator[Scope]:
        """The top level, and the scopes with a member or an inner scope that passes; outermost first."""
        scopes = self._near._occupied_scopes()
        return (scope for scope in scopes if not scope or self.members(scope) or self.inner_scopes(scope))

    def distinct_within(self, scope: Scope, most_wires: int | None = None) -> dict[Signal, int]:
        """The signals within a scope with their aliases merged, each with the number that it stands for.

        Of those with one name and depth, only the first `most_wires` wires are kept. Of each wire's
        aliases, the first ALIASES_KEPT are kept, and the last of those stands for the rest.
        """
        return self._merged(self._near._counted_within(scope, most_wires), most_wires)

    def distinct_in_children(self, scope: Scope, most_wires: int) -> dict[Signal, int]:
        """The signals of a scope's children, with their aliases merged as in `distinct_within`."""
        return self._merged(self._near._counted_in_children(scope, most_wires), most_wires)

    def _merged(self, counts: Mapping[Signal, int], most_wires: int | None) -> dict[Signal, int]:
        merged: dict[Signal, int] = {}
        namesakes: dict[tuple[str, int], dict[tuple[int, ...], list[Signal]]] = {}
        for signal in (signal for signal in counts if self._accepts(signal.name)):
            by_wire = namesakes.setdefault((signal.name, len(signal.scope)), {})
            if signal.wires in by_wire or len(by_wire) != most_wires:
                aliases = by_wire.setdefault(signal.wires, [])
                aliases += [signal] if len(aliases) < ALIASES_KEPT else []
                merged[aliases[-1]] = merged.get(aliases[-1], 0) + counts[signal]
        return merged


def _ends_with(scope: Scope, ending: Sequence[str]) -> bool:
    return not ending or scope[-len(ending) :] == tuple(ending)


def _with_range(part: Signal) -> Signal:
    select = f"[{part.left}]" if part.width == 1 else f"[{part.left}:{part.right}]"
    return part._replace(path=part.path + select, name=part.name + select)


def _signal_of(declaration: Declaration) -> Signal:
    scope, reference, width, wire, kind, signed = declaration
    prefix, outer = read_scope(scope)
    name, inner, last_level, left, right = read_reference(reference, width)
    return Signal(prefix + name, outer + inner, last_level, width, (wire,), kind, left, right, signed)
