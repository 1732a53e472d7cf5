"""Discover whole buses by the names of their signals."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from functools import cache

from traceguard.binding.aliases import bus_names, group_buses, kind_of
from traceguard.binding.binding import MAX_LANES, Binding, BoundSignal, Origin, Sharing, lane_number
from traceguard.binding.conventions import Conventions
from traceguard.binding.names import NameGroup, NameParser, RoleName
from traceguard.binding.roles import (
    Branch,
    branches,
    choose_roles,
    is_one_way,
    role_options,
    with_structs_joined,
)
from traceguard.diagnostics import Caveat
from traceguard.protocols.catalogue import bus_roles_among
from traceguard.protocols.protocol import Protocol
from traceguard.sva import expr as ex
from traceguard.waves.hierarchy.paths import Scope
from traceguard.waves.hierarchy.signals import Hierarchy, Signal


def find_buses(
    hierarchy: Hierarchy, protocols: Mapping[Protocol, Origin], conventions: Conventions
) -> tuple[list[Binding], list[Signal]]:
    """Find each bus once, with the names and scopes of all the views that share its id codes.

    Also returns the first signal of each port whose names do not tell which signals belong together.
    """
    ambiguous: list[Signal] = []
    by_valid: dict[Hashable, Binding] = {}
    for protocol in sorted(protocols, key=lambda each: len(each.roles)):  # a subset before the whole protocol
        finder = _BusFinder(hierarchy, protocol, protocols[protocol], conventions)
        for bus in finder.bindings():
            by_valid.setdefault((kind_of(bus), bus.valid.path), bus)
        ambiguous += finder.ambiguous
    buses = _without_fragments(list(by_valid.values()))
    uses = Counter((kind_of(bus), bus.name) for bus in buses)
    for bus in buses:
        if uses[kind_of(bus), bus.name] > 1:  # as with `bus_req_i` beside `bus_req_o`
            bus.names = [bus.valid.path, *bus.names]
    _mark_managers_views(buses)
    groups = group_buses(buses, _wires)
    for leader, *others in groups:
        leader.names = bus_names([leader, *others])
        ports = [leader, *(bus for bus in others if not bus.sharing.roles)]
        leader.scopes = sorted({scope: 0 for bus in ports for scope in bus.scopes}, key=len)
    return [group[0] for group in groups], ambiguous


class _BusFinder:
    """Finds the buses of one protocol. One that the user named binds on less evidence."""

    def __init__(
        self, hierarchy: Hierarchy, protocol: Protocol, origin: Origin, conventions: Conventions
    ) -> None:
        self._hierarchy, self._conventions = hierarchy, conventions
        self._protocol, self._origin = protocol, origin
        self._parser = NameParser(protocol, protocol.roles, conventions)
        self._needs = protocol.needs(origin > Origin.NAMES)
        is_respelt = not bus_roles_among(conventions.added_spellings).isdisjoint(protocol.roles)
        look_for = "" if origin > Origin.NAMES or is_respelt else protocol.attributes.get("look_for", "")
        self._look_for = re.compile(look_for, re.IGNORECASE)
        self.ambiguous: list[Signal] = []
        self._may_be_struct = cache(self._is_named_like_a_struct)

    def bindings(self) -> list[Binding]:
        protocol, named = self._protocol, self._parser.select(self._hierarchy)
        groups: dict[NameGroup, list[RoleName]] = defaultdict(list)
        for name in self._parser.parse(s for scope in self._scopes() for s in named.signals_in(scope)):
            if not name.skipped:
                groups[name.group].append(name)
        joined = with_structs_joined(groups, protocol, self._conventions)
        found = [(group, members) for group, members in joined if not self._is_foreign(members)]
        subordinates = branches(protocol, dict(found), self._conventions)
        buses = [bus for branch in subordinates for bus in self._of_branch(branch)]
        buses += [bus for group, members in found for bus in self._of_group(group, members)]
        # The first wins: a branch over what `--rules` makes of its signals alone, unless it is only suspect.
        return sorted(buses, key=lambda bus: Caveat.INNER_STAGE in bus.caveats)

    def _scopes(self) -> list[Scope]:
        """The scopes with a telling name, and the structs around them over which a bus may be spread."""
        if self._look_for.pattern:
            mentions = self._protocol.attributes.get("mentions", "").split() or [""]
            telling = self._hierarchy.select(mentions, self._look_for.search)
        else:
            needed = {role for roles in self._needs for role in roles}
            telling = NameParser(self._protocol, needed, self._conventions).select(self._hierarchy)
        homes = set()
        for scope in {signal.scope for signal in telling.signals}:
            while scope and self._may_be_struct(scope[-1]):
                scope = scope[:-1]
            homes.add(scope)
        # A name pattern has 0 for the digit of m2s.
        structs = self._hierarchy.select(test=lambda name: self._may_be_struct(name.replace("0", "2")))
        scopes = list(homes)
        for scope in scopes:
            scopes += [inner for inner in structs.inner_scopes(scope) if self._may_be_struct(inner[-1])]
        return self._hierarchy.in_order(scopes)

    def _is_named_like_a_struct(self, name: str) -> bool:
        return is_one_way(name) or self._parser.is_channel(name) or name.lower() in ("read", "write")

    def _is_foreign(self, members: Sequence[RoleName]) -> bool:
        """Whether some name rules the protocol out. In its `unless`, `a-b` is `a` without `b`."""
        present = {member.word for member in members}
        tests = (test.partition("-") for test in self._protocol.attributes.get("unless", "").split())
        return any(word in present and without not in present for word, _, without in tests)

    def _of_group(self, group: NameGroup, members: Sequence[RoleName]) -> Iterator[Binding]:
        if not any(self._look_for.search(member.signal.name) for member in members):
            return
        protocol, options = self._protocol, role_options(self._protocol, members, self._conventions)
        met = (roles for roles in self._needs if all(options[role] for role in roles))
        anchors = next((options[roles[0]] for roles in met), [])
        directions = list(dict.fromkeys(anchor.direction for anchor in anchors))
        is_two_way = {"in", "out"} <= set(directions)
        if is_two_way and protocol.family.is_named_by_flow and not all(anchor.is_port for anchor in anchors):
            self.ambiguous += [anchor.signal for anchor in anchors]
            return  # only the values can pair these, which is done channel by channel
        ports = []
        for direction in directions:
            chosen = choose_roles(protocol, options, direction, is_alone=len(directions) == 1)
            ports += [(chosen, roles[0]) for roles in self._needs if chosen.keys() >= set(roles)][:1]
        for chosen, anchor in ports:
            widths = {role: member.signal.width for role, member in chosen.items()}
            views = protocol.family.views(widths) if protocol.family.views else []
            for first, lacking in views or [(anchor, ())]:
                roles = {role: member for role, member in chosen.items() if role not in lacking}
                for bus in self._lanes(group, _names(group, roles[first], len(ports) == 1), roles, first):
                    bus.sharing = Sharing(frozenset({anchor} - {first}))
                    yield bus

    def _of_branch(self, branch: Branch) -> Iterator[Binding]:
        names = _names(branch.group, branch.chosen[branch.select], is_alone=True)
        for bus in self._lanes(branch.group, names, branch.chosen, branch.select):
            bus.sharing = branch.sharing
            bus.caveats = {Caveat.INNER_STAGE: Caveat.INNER_STAGE()} if branch.may_be_inner else {}
            for role in branch.sharing.roles.intersection(bus.roles, self._protocol.marked("while_selected")):
                bus.rewire(role, [bus[role]._replace(expr=ex.all_of([bus[role].expr, bus.valid.expr]))])
            yield bus

    def _lanes(
        self, group: NameGroup, names: list[str], chosen: Mapping[str, RoleName], anchor: str
    ) -> Iterator[Binding]:
        """Bind each bus that is packed into these vectors. The buses may share some signals."""
        protocol, first, size = self._protocol, chosen[anchor].signal, self._protocol.roles[anchor].width
        count = max(1, first.width // size) if isinstance(size, int) else 1
        bits = {role: member.signal.width for role, member in chosen.items() if protocol.width_of(role) == 1}
        needed = (role for roles in protocol.needs(False) for role in roles)
        if count > MAX_LANES or any(bits.get(role, 1) not in (1, count) for role in needed):
            return
        shared_sides = {protocol.roles[role].side for role, width in bits.items() if width == 1}
        for lane in range(count):
            roles = {}
            for role, member in chosen.items():
                signal = BoundSignal.seen_from(group.scope, member.signal)
                is_packed = bits[role] > 1 if role in bits else protocol.roles[role].side not in shared_sides
                if count > 1 and is_packed and member.signal.width % count == 0:
                    signal = signal.of_lane(lane, count)
                if role not in bits or signal.expr.width == 1:
                    is_inverse = member.word == protocol.roles[role].marks.get("inverse")
                    roles[role] = [signal.inverted() if member.is_active_low != is_inverse else signal]
            number = lane_number(first, lane) if size == 1 else lane
            own = [f"{name}[{number}]" if count > 1 else name for name in names]
            yield Binding(protocol, own, [group.scope], group.stem, roles, self._origin)


def _names(group: NameGroup, anchor: RoleName, is_alone: bool) -> list[str]:
    """Name a bus by its prefix, or by its first signal where that is ambiguous. `i_wb` is `wb` too."""
    prefixes = [(anchor.lead + group.stem).rstrip("_"), group.stem if is_alone else ""]
    if group.label or not prefixes[0] or not (is_alone or anchor.lead or anchor.direction is None):
        return [".".join((*anchor.signal.scope, anchor.signal.name))]
    return [".".join((*group.scope, prefix + group.element)) for prefix in dict.fromkeys(prefixes) if prefix]


def _mark_managers_views(buses: Sequence[Binding]) -> None:
    """Mark the buses that have the shared ready and no select, unless they lie within a subordinate."""
    shared = [bus for bus in buses if bus.protocol.family.shared_ready]
    subordinates = {bus.scopes[0] for bus in shared if bus.select and not bus.sharing.roles}
    for bus in shared:
        is_inner = any(bus.scopes[0][:depth] in subordinates for depth in range(len(bus.scopes[0])))
        bus.is_managers_view = bus.protocol.family.shared_ready in bus.roles and not (bus.select or is_inner)


def _wires(bus: Binding) -> dict[str, Hashable]:
    return {role: bus[role].wiring for role in bus.roles} | ({"select": None} if bus.is_managers_view else {})


def _without_fragments(buses: Sequence[Binding]) -> list[Binding]:
    """Drop the loose channels beside a whole port, which are a stage inside the design."""

    def is_whole(bus: Binding) -> bool:
        groups, channels = bus.protocol.family.channel_groups, bus.protocol.channels
        lacking = {name for name, roles in channels.items() if not roles <= bus.roles.keys()}
        return not groups or any(map(lacking.isdisjoint, groups))

    whole = set(filter(is_whole, buses))
    taken = {(kind_of(bus), bus.scopes[0]) for bus in whole}
    return [bus for bus in buses if bus in whole or (kind_of(bus), bus.scopes[0]) not in taken]
