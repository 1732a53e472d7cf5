"""Discover pairs: a valid and a ready whose names go together, with the payload beside them."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Collection, Hashable, Iterator, Sequence
from typing import TypeAlias

from traceguard.binding.aliases import merge_pairs
from traceguard.binding.binding import MAX_LANES, Binding, BoundSignal, lane_number
from traceguard.binding.conventions import Convention, Conventions
from traceguard.binding.names import NameGroup, NameParser, RoleName, words
from traceguard.binding.payload import Neighbours, Payload
from traceguard.diagnostics import Caveat, Diagnostic, Notice
from traceguard.protocols.protocol import Protocol
from traceguard.waves.hierarchy.paths import Scope, within
from traceguard.waves.hierarchy.signals import Hierarchy, Signal

_Pairing: TypeAlias = tuple[RoleName, RoleName]


class PairFinder:
    """Finds every pairing that the names allow for one protocol."""

    def __init__(self, hierarchy: Hierarchy, protocol: Protocol, conventions: Conventions) -> None:
        self._hierarchy, self._protocol, self._conventions = hierarchy, protocol, conventions
        parsers = (NameParser(protocol, [role], conventions) for role in protocol.controls)
        self._valid_parser, ready_parser = parsers
        self._valid_signals = self._valid_parser.select(hierarchy).signals
        self._valids = self._valid_parser.parse(self._valid_signals)
        self._readies = ready_parser.usable(ready_parser.select(hierarchy).signals if self._valids else ())
        self._dialect = conventions.words("words")
        self._other_roles = list(protocol.roles.values())[2:]

    def bindings(self) -> list[Binding]:
        """Bind every pairing. Those of the same two wires are one binding."""
        conventions = self._conventions
        pairs = self._pairs(self._valid_parser.ranked(self._valids))
        # Where there is no other pair, a register may be the port itself. Elsewhere it is mostly a copy.
        pairs = pairs or self._pairs(list(self._valid_parser.registers(self._valid_signals)))
        by_ready = {word: e for e in conventions.having("withdraws_with") for word in e["withdraws_with"]}
        withdrawing = {valid.signal.wires: by_ready[r.word] for valid, r in pairs if r.word in by_ready}
        anchored = {bus for valid, _ in pairs for bus in self._buses_of(valid, "anchors")}
        by_scope: dict[Scope, list[RoleName]] = defaultdict(list)
        for valid, _ in pairs:
            by_scope[valid.scope].append(valid)
        others = [word for role in self._other_roles for word in conventions.spellings(role)]
        neighbours = {s: Neighbours(self._hierarchy, conventions, own, others) for s, own in by_scope.items()}
        found = []
        for valid, ready in pairs:
            for lane in range(valid.signal.width) if valid.signal.width > 1 else [None]:
                found.append(binding := self._binding(valid, ready, lane, neighbours[valid.scope]))
                if binding.has_dialect_words and (entry := withdrawing.get(valid.signal.wires)):
                    _let_withdraw(binding, entry)
                if not anchored.isdisjoint(self._buses_of(valid, "channels")):
                    binding.is_bus_channel = True
                    binding.caveats.pop(Caveat.MAY_WITHDRAW, None)
        _link_rivals(found)
        _make_names_unique(found)
        return _merge_same_wires(found)

    def leftovers(self, scope: Scope, used: Collection[tuple[int, ...]]) -> Iterator[Diagnostic]:
        """The names that look like a valid's, one for each wire that is not among the `used`."""
        valid_role, ready_role = self._protocol.handshake
        # The later spellings, such as `val`, are too often something else to be worth listing.
        plain = {*valid_role.words[:2], *self._conventions.added_spellings.get(valid_role.name, ())}
        seen = set(used)
        for name in self._valids:
            is_payload = name.signal.width > 1 and name.group.label  # as `req_addr` is
            code = name.skipped or (None if is_payload else Notice.UNPAIRED_NAME)
            if code and name.word in plain and within(name.scope, scope) and name.signal.wires not in seen:
                seen.add(name.signal.wires)
                yield code(name.signal.path, role=ready_role.name)

    def _pairs(self, valids: Sequence[RoleName]) -> list[_Pairing]:
        pairs = list(self._in_groups(valids))
        for suffixes in self._conventions.values("instance_wires"):
            wired = {name.scope for name in (*valids, *self._readies) if name.suffix == suffixes[0]}
            pairs = [(v, r) for v, r in pairs if v.scope not in wired or v.suffix not in suffixes]
        stems = {(valid.scope, valid.stem) for valid, _ in pairs}

        def is_member(valid: RoleName) -> bool:
            """Whether it is a field of another handshake, as `pipe_valid_in_data` is of `pipe_valid_in_`."""
            name, word_end = valid.signal.name, len(valid.stem + valid.spelt)
            return any((valid.scope, name[:end]) in stems for end in range(word_end, len(name)))

        return [pair for pair in pairs if not is_member(pair[0])]

    def _in_groups(self, valids: Sequence[RoleName]) -> Iterator[_Pairing]:
        """Pair within each group of names. A name that is alone in its group may pair across structs."""
        groups: dict[NameGroup, tuple[list[RoleName], list[RoleName]]] = defaultdict(lambda: ([], []))
        for side, names in enumerate((valids, self._readies)):
            for name in names:
                groups[name.group][side].append(name)
        structs: dict[Hashable, tuple[list[RoleName], list[RoleName]]] = defaultdict(lambda: ([], []))
        marks = self._conventions.sure_marks
        for group, (own_valids, own_readies) in groups.items():
            if own_valids and own_readies:
                yield from self._pairings(_likeliest(own_valids), self._likeliest_each_way(own_readies))
                continue
            lone, side = (own_valids or own_readies)[0], bool(own_readies)
            # `fw_ready` may answer `fw.valid`.
            if own_readies and (struct := self._without_sides(group.stem)):
                structs[struct, group._replace(stem="")][side].append(lone)
            if group.scope and lone.direction is None:
                *outer, holder = group.scope
                direction = next((marks[word] for word in words(holder) if word in marks), None)
                key = self._without_sides(holder), group._replace(scope=tuple(outer))
                structs[key][side].append(lone._replace(direction=direction))
        for own_valids, own_readies in structs.values():
            yield from self._pairings(own_valids, own_readies)

    def _without_sides(self, name: str) -> tuple[str, ...]:
        """The words that the request struct and the response struct of one bus have in common."""
        sides, marks = self._conventions.words("sides"), self._conventions.sure_marks
        return tuple(word for word in words(name) if word not in sides and word not in marks)

    def _likeliest_each_way(self, readies: Sequence[RoleName]) -> list[RoleName]:
        """The likeliest readies of each direction: one port may have `ready_o`, another a dialect's word."""
        likeliest = _likeliest(readies)
        answered = {name.direction for name in likeliest}
        others = [n for n in readies if n.word in self._dialect and answered.isdisjoint((n.direction, None))]
        return likeliest + _likeliest(others)

    def _pairings(self, valids: Sequence[RoleName], readies: Sequence[RoleName]) -> list[_Pairing]:
        pairs = [(v, r) for v in valids for r in readies if v.signal.width == r.signal.width <= MAX_LANES]
        is_strict = any(self._has_dialect_words(v, r) and _is_crossed(v, r) for v, r in pairs)

        def may_pair(v: RoleName, r: RoleName) -> bool:
            is_undirected = not (v.direction or r.direction)
            return _is_crossed(v, r) or is_undirected or not (is_strict or self._has_dialect_words(v, r))

        pairs = [pair for pair in pairs if may_pair(*pair)]
        for is_better in (
            lambda v, r: (v.direction is None) == (r.direction is None),
            lambda v, r: v.spelt.isupper() == r.spelt.isupper(),
        ):
            better = [pair for pair in pairs if is_better(*pair)]
            taken = {name for pair in better for name in pair}
            pairs = better + [pair for pair in pairs if taken.isdisjoint(pair)]
        # Where directions are those of ports, a valid without a ready of the other direction has none.
        crossed = {name for pair in pairs if _is_crossed(*pair) for name in pair}
        return [(v, r) for v, r in pairs if not v.is_port or (v in crossed) == (r in crossed)]

    def _has_dialect_words(self, *names: RoleName) -> bool:
        return any(name.word in self._dialect for name in names)

    def _buses_of(self, valid: RoleName, key: str) -> Iterator[Hashable]:
        """The bus that a valid would be part of, by each convention that has its channel under this key."""
        for entry in self._conventions.having("anchors"):
            pattern = rf"(|.*_|.*[a-z\d](?=[A-Z]))(?i:{'|'.join(entry[key])})_*"
            if match := re.fullmatch(pattern, valid.group.stem):
                yield entry["title"], valid.scope[:-1], match[1]

    def _binding(self, valid: RoleName, ready: RoleName, lane: int | None, neighbours: Neighbours) -> Binding:
        protocol, conventions, lanes = self._protocol, self._conventions, valid.signal.width

        def bound(signal: Signal) -> BoundSignal:
            return BoundSignal.of(signal) if lane is None else BoundSignal.of(signal).of_lane(lane, lanes)

        roles = {
            role: [bound(name.signal).inverted() if name.is_active_low else bound(name.signal)]
            for role, name in zip(protocol.controls, (valid, ready), strict=True)
        }
        cores = neighbours.framed(valid.stem, valid.suffix, valid.element)
        for role in (role for role in self._other_roles if not role.is_payload):
            if name := next((cores[word] for word in conventions.spellings(role) if word in cores), None):
                roles[role.name] = list(map(bound, neighbours.signals(name)))
        payload = neighbours.payload(valid, lane) if protocol.payload_role else Payload([], False, [])
        prefix = conventions.without_role_prefix(valid.stem)
        index = "" if lane is None else f"[{lane_number(valid.signal, lane)}]"
        binding = Binding(
            protocol,
            [self._name(valid, ready, prefix) + index],
            list(dict.fromkeys([valid.scope, ready.scope])),
            valid.stem + valid.suffix,
            roles,
            guesses=payload.guesses,
            is_bus_channel=prefix is not None,
            has_role_prefix=prefix is not None,
            has_dialect_words=self._has_dialect_words(valid, ready),
            is_crossed=_is_crossed(valid, ready),
        )
        binding.set_payload(payload.signals, payload.is_guess)
        for entry in conventions.recognise(valid.stem, cores, not payload.is_guess) if prefix is None else ():
            binding.is_bus_channel |= entry.get("is_bus_channel", False)
            if entry.get("may_withdraw"):
                _let_withdraw(binding, entry)
        return binding

    def _name(self, valid: RoleName, ready: RoleName, prefix: str | None) -> str:
        """Name a pair by its prefix, or by its valid where it has no prefix or a label follows the role."""
        prefix = valid.stem.rstrip("_") if prefix is None else prefix
        marks = self._conventions.marks if _is_crossed(valid, ready) else self._conventions.sure_marks
        is_plain = prefix and all(word in marks for word in words(valid.suffix))
        return ".".join((*valid.scope, f"{prefix}{valid.element}" if is_plain else valid.signal.name))


def _let_withdraw(binding: Binding, convention: Convention) -> None:
    binding.caveats.setdefault(Caveat.MAY_WITHDRAW, Caveat.MAY_WITHDRAW(convention=convention["title"]))


def _likeliest(names: Sequence[RoleName]) -> list[RoleName]:
    """Keep the names that have the first one's word, since `x_val` beside `x_valid` is a value."""
    return [name for name in names if name.word == names[0].word]


def _is_crossed(valid: RoleName, ready: RoleName) -> bool:
    return {valid.direction, ready.direction} == {"in", "out"}


def _link_rivals(pairs: Sequence[Binding]) -> None:
    users: dict[str, list[Binding]] = defaultdict(list)
    for pair in pairs:
        users[pair.valid.path].append(pair)
        users[pair.ready.path].append(pair)
    for pair in pairs:
        sharers = users[pair.valid.path] + users[pair.ready.path]
        pair.rivals = [other for other in sharers if other is not pair]
        pair.is_certain = not pair.rivals


def _make_names_unique(pairs: Sequence[Binding]) -> None:
    """Name by their valids the pairs that would share a name, as `rx_valid_i` and `rx_valid_o` would."""
    valids: dict[str, set[str]] = defaultdict(set)
    for pair in pairs:
        valids[pair.name].add(pair.valid.path)
    for pair in pairs:
        if len(valids[pair.name]) > 1:
            pair.names = [pair.valid.path.removeprefix("!")]


def _merge_same_wires(pairs: Sequence[Binding]) -> list[Binding]:
    groups: dict[Hashable, list[Binding]] = defaultdict(list)
    for pair in pairs:
        groups[pair.valid.wiring, pair.ready.wiring].append(pair)
    wholes = {merge_pairs(group): group for group in groups.values()}
    merged = {member: whole for whole, group in wholes.items() for member in group}
    for whole in wholes:
        rivals = dict.fromkeys(merged[rival] for rival in whole.rivals)
        whole.rivals = [rival for rival in rivals if rival is not whole]
    return list(wholes)
