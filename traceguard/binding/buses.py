"""Recognise whole buses by the names of their signals."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from itertools import product

from traceguard.binding.bus_halves import NAMED_BY_FLOW, is_half, with_halves_joined
from traceguard.binding.bus_names import Family, Member, families, is_channel, with_role_names
from traceguard.binding.bus_roles import choose_roles, needs, role_options
from traceguard.binding.bus_sharing import Branch, Sharing, branches
from traceguard.binding.candidate import Probe
from traceguard.binding.discovery import MAX_LANES
from traceguard.binding.payload import lane_number, lane_of
from traceguard.binding.signs import needed_words
from traceguard.sva import expr as ex
from traceguard.sva.frontend.bus_packs import BusPack
from traceguard.waves.paths import Scope
from traceguard.waves.signals import Hierarchy

AXI_WAYS = (("aw", "w", "b"), ("ar", "r"))


@dataclass(eq=False)
class Bus:
    pack: BusPack
    names: list[str]  # its name, then its aliases
    scopes: list[Scope]
    stem: str
    roles: dict[str, Probe]
    is_selected: bool = True
    is_named: bool = False
    sharing: Sharing = field(default_factory=Sharing)
    is_managers: bool = False  # it has no select, and may see more transfers than one with the same wires

    @property
    def name(self) -> str:
        return self.names[0]

    @property
    def kind(self) -> str:
        """Packs of one kind, such as AXI4 and AXI4-Lite, may see the same wires."""
        return self.pack.attributes["bus"]

    @property
    def offer(self) -> Probe:
        return self.select or next(iter(self.controls.values()))

    @property
    def select(self) -> Probe | None:
        """What tells its transfers from those of other subordinates."""
        own = (role for role in self.roles if role not in self.sharing.roles)
        return next((self.roles[role] for role in own if "selects" in self.pack.ports[role].marks), None)

    @cached_property
    def controls(self) -> dict[str, Probe]:
        """The handshake wires, which tell one bus from another."""
        needed = {role for roles in needs(self.pack, is_asked=True) for role in roles}
        return {
            role: probe
            for role, probe in self.roles.items()
            if (role in needed and self.pack.width_of(role) == 1) or role in ("htrans", "stall")
        } or self.roles

    @property
    def rank(self) -> tuple[int, ...]:
        """Among aliases, the lowest sees the most. A port is surer than signals that we put together."""
        sizes = -len(self.controls), -len(self.roles)
        return self.sharing.may_be_inner, *sizes, bool(self.sharing.roles), len(self.scopes[0])


def find_buses(hierarchy: Hierarchy, packs: Sequence[BusPack], is_asked: bool) -> list[Bus]:
    """A pack that is asked for by name binds on less evidence."""
    by_wiring: dict[Hashable, Bus] = {}
    for pack in sorted(packs, key=lambda pack: len(pack.roles)):  # AXI4-Lite before AXI4
        for bus in _discover(hierarchy, pack, is_asked):
            by_wiring.setdefault((bus.kind, bus.offer.path), bus)
    buses = _without_fragments(list(by_wiring.values()))
    uses = Counter((bus.kind, bus.name) for bus in buses)
    for bus in buses:
        if uses[bus.kind, bus.name] > 1:  # as with `axi_req_i` beside `axi_req_o`
            bus.names = [bus.offer.path, *bus.names]
    _mark_managers(buses)
    groups = alike(buses, _wires)
    for leader, *others in groups:
        leader.names = names_of([leader, *others])
        ports = [leader, *(bus for bus in others if not bus.sharing.roles)]
        leader.scopes = sorted({scope: 0 for bus in ports for scope in bus.scopes}, key=len)
    return [group[0] for group in groups]


def _mark_managers(buses: Sequence[Bus]) -> None:
    """A block within an AHB subordinate has no HSEL either, nor has a view with only HREADYOUT."""
    homes = {bus.scopes[0] for bus in buses if bus.kind == "ahb" and bus.select and not bus.sharing.roles}
    for bus in buses:
        is_inner = any(bus.scopes[0][:depth] in homes for depth in range(len(bus.scopes[0])))
        bus.is_managers = "hready" in bus.roles and bus.select is None and not is_inner


def _wires(bus: Bus) -> dict[str, Hashable]:
    wires = {role: probe.wiring for role, probe in bus.roles.items()}
    return wires | ({"select": None} if bus.is_managers else {})


def alike(buses: Sequence[Bus], wires: Callable[[Bus], Mapping[str, Hashable]]) -> list[list[Bus]]:
    """Each bus, followed by those that are only views of its wires, or of some of them."""
    groups: dict[Bus, list[Bus]] = {}
    users: dict[Hashable, list[Bus]] = defaultdict(list)
    own = {bus: wires(bus) for bus in buses}
    ports = dict(_own_ports(own))
    own |= {branch: own[port] for branch, port in ports.items()}
    for bus in sorted(buses, key=lambda bus: (bus in ports, bus.rank)):
        near = users[bus.kind, next(iter(own[bus].items()))]
        leader = next((other for other in near if own[bus].items() <= own[other].items()), bus)
        groups.setdefault(leader, []).append(bus)
        for wire in own[bus].items() if leader is bus else ():
            users[bus.kind, wire].append(bus)
    return [groups[bus] for bus in buses if bus in groups]


def _own_ports(wires: Mapping[Bus, Mapping[str, Hashable]]) -> Iterator[tuple[Bus, Bus]]:
    """A subordinate's port stands for its labelled signals, even if we lent those more roles."""
    ports = [bus for bus in wires if bus.select and not bus.sharing.roles]
    for branch, port in product((bus for bus in wires if bus.sharing.roles), ports):
        common = wires[branch].keys() & wires[port].keys() & {*port.controls, "hsel", "select"}
        if branch.kind == port.kind and all(wires[branch][role] == wires[port][role] for role in common):
            yield branch, port


def names_of(aliases: Sequence[Bus]) -> list[str]:
    """The outermost port with the whole bus names it."""
    ranked = sorted(
        aliases, key=lambda bus: (bool(bus.sharing.roles), -len(bus.controls), len(bus.scopes[0]))
    )
    return list(dict.fromkeys(name for bus in ranked for name in bus.names))


def _discover(hierarchy: Hierarchy, pack: BusPack, is_asked: bool) -> list[Bus]:
    sign = re.compile("" if is_asked else pack.attributes.get("look_for", ""), re.IGNORECASE)
    if is_asked:
        signed = with_role_names(hierarchy, pack, {role for roles in needs(pack, True) for role in roles})
    else:
        signed = hierarchy.mentioning(needed_words(sign.pattern)).narrowed(sign.search)
    homes = {_home(signal.scope) for signal in signed.signals if sign.search(signal.name)}
    scopes = hierarchy.in_order(_with_structs(hierarchy, homes))
    found = list(with_halves_joined(families(with_role_names(hierarchy, pack), pack, scopes), pack))
    shared = branches(pack, {f: own for f, own in found if not _is_foreign(pack, own)})
    buses = [bus for branch in shared for bus in _branch_lanes(pack, branch)]
    buses += [bus for family, members in found for bus in _buses(pack, family, members, sign, is_asked)]
    # The first wins: a branch over what `--rules` makes of its signals alone, unless it could only warn.
    return sorted(buses, key=lambda bus: bus.sharing.may_be_inner)


def _home(scope: Scope) -> Scope:
    """The scope around the structs over which a bus may be spread."""
    while scope and _may_be_struct(scope[-1]):
        scope = scope[:-1]
    return scope


def _with_structs(hierarchy: Hierarchy, homes: Iterable[Scope]) -> list[Scope]:
    near = hierarchy.narrowed(lambda name: _may_be_struct(name.replace("0", "2")))  # `m2s` has a digit
    scopes = list(homes)
    for scope in scopes:
        scopes += [inner for inner in near.inner_scopes(scope) if _may_be_struct(inner[-1])]
    return scopes


@cache
def _may_be_struct(name: str) -> bool:
    return is_half(name) or is_channel(name) or name.lower() in ("read", "write")


def _buses(
    pack: BusPack, family: Family, members: Sequence[Member], sign: re.Pattern[str], is_asked: bool
) -> Iterator[Bus]:
    if not any(sign.search(member.signal.name) for member in members) or _is_foreign(pack, members):
        return
    options = role_options(pack, members)
    wanted = needs(pack, is_asked)
    anchors = next((options[roles[0]] for roles in wanted if all(options[role] for role in roles)), [])
    directions = list(dict.fromkeys(anchor.direction for anchor in anchors))
    is_two_way = {"in", "out"} <= set(directions)
    if is_two_way and pack.attributes["bus"] in NAMED_BY_FLOW and not all(a.is_port for a in anchors):
        return  # only the values can pair these, which is done channel by channel
    views = [
        choose_roles(pack, options, direction, is_alone=len(directions) == 1) for direction in directions
    ]
    distinct = []
    for chosen in views:
        distinct += [(chosen, roles[0]) for roles in wanted if chosen.keys() >= set(roles)][:1]
    for chosen, anchor in distinct:
        for roles, first in _views(pack, chosen, anchor):
            for bus in _lanes(pack, family, _names(family, roles[first], len(distinct) == 1), roles, first):
                bus.sharing = Sharing(frozenset({anchor} - {first}))
                yield bus


def _views(pack: BusPack, chosen: dict[str, Member], anchor: str) -> Iterator[tuple[dict[str, Member], str]]:
    """An AHB with vectors of selects and answers has a lane for each, besides the manager's view."""
    widths = {role: member.signal.width for role, member in chosen.items()}
    count = widths.get("hsel", 1)
    if count == 1 or widths.get("hreadyout") != count or widths[anchor] != pack.ports[anchor].width:
        yield chosen, anchor
        return
    yield chosen, "hsel"
    if widths.get("hready") == 1 and widths.get("hresp", 1) < count:
        yield {role: chosen[role] for role in chosen if role not in ("hsel", "hreadyout")}, anchor


def _branch_lanes(pack: BusPack, branch: Branch) -> Iterator[Bus]:
    names = _names(branch.family, branch.chosen[branch.select], is_alone=True)
    for bus in _lanes(pack, branch.family, names, branch.chosen, branch.select):
        bus.sharing = branch.sharing
        for role in branch.sharing.roles & bus.roles.keys():
            if "while_selected" in pack.ports[role].marks:
                answer = bus.roles[role]
                bus.roles[role] = answer._replace(expr=ex.all_of([answer.expr, bus.offer.expr]))
        yield bus


def _names(family: Family, anchor: Member, is_alone: bool) -> list[str]:
    """Its prefix, or its first signal where that would not tell it from another. `i_wb` is `wb` too."""
    prefixes = [(anchor.lead + family.stem).rstrip("_"), family.stem if is_alone else ""]
    if family.suffix or not prefixes[0] or not (is_alone or anchor.lead or anchor.direction is None):
        return [".".join((*anchor.signal.scope, anchor.signal.name))]
    return [
        ".".join((*family.scope, prefix + family.element)) for prefix in dict.fromkeys(prefixes) if prefix
    ]


def _is_foreign(pack: BusPack, members: Sequence[Member]) -> bool:
    present = {member.word for member in members}
    signs = (sign.partition("-") for sign in pack.attributes.get("unless", "").split())
    return any(word in present and excuse not in present for word, _, excuse in signs)


def _lanes(
    pack: BusPack, family: Family, names: list[str], chosen: Mapping[str, Member], anchor: str
) -> Iterator[Bus]:
    """Several buses may be packed into vectors. They may share some signals, as APB's completers do."""
    first, size = chosen[anchor].signal, pack.ports[anchor].width
    count = max(1, first.width // size) if isinstance(size, int) else 1
    bits = {role: member.signal.width for role, member in chosen.items() if pack.width_of(role) == 1}
    if count > MAX_LANES or any(
        bits.get(role, 1) not in (1, count) for role in pack.attributes["needs"].split()
    ):
        return
    shared_sides = {pack.ports[role].marks.get("from") for role, width in bits.items() if width == 1}
    for lane in range(count):
        roles = {}
        for role, member in chosen.items():
            path = (*member.signal.scope[len(family.scope) :], member.signal.name)
            probe = Probe.of(member.signal)._replace(label=".".join(path))  # `aw.valid`, if it is in a struct
            is_packed = (
                bits[role] > 1 if role in bits else pack.ports[role].marks.get("from") not in shared_sides
            )
            if count > 1 and is_packed and member.signal.width % count == 0:
                probe = lane_of(probe, lane, count)
            if role not in bits or probe.expr.width == 1:
                is_inverse = member.word == pack.ports[role].marks.get("inverse")
                roles[role] = probe.inverted() if member.is_active_low != is_inverse else probe
        number = lane_number(first, lane) if size == 1 else lane
        own = [f"{name}[{number}]" if count > 1 else name for name in names]
        yield Bus(pack, own, [family.scope], family.stem, roles)


def _without_fragments(buses: Sequence[Bus]) -> list[Bus]:
    """Beside a whole AXI port, some channels with a prefix of their own are a stage inside the design."""

    def is_whole(bus: Bus) -> bool:
        return any(
            bus.roles.keys() >= {f"{c}{end}" for c in way for end in ("valid", "ready")} for way in AXI_WAYS
        )

    taken = {bus.scopes[0] for bus in buses if bus.kind == "axi" and is_whole(bus)}
    return [bus for bus in buses if bus.kind != "axi" or is_whole(bus) or bus.scopes[0] not in taken]
