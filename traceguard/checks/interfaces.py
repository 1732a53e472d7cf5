"""Choose the interfaces to check, and make the checkers for them: buses first, then the pairs that remain."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from traceguard.binding.candidate import Candidate
from traceguard.binding.caveats import Skipped
from traceguard.binding.domain import Timing
from traceguard.binding.evidence import Evidence
from traceguard.binding.leftovers import leftovers
from traceguard.binding.selection import find_named, matching, nothing_found, select
from traceguard.binding.view import View
from traceguard.checks.catalogue import built_in_pack, is_bus
from traceguard.checks.checker import Checker
from traceguard.checks.conventions import clocked, clockless_checkers, sought
from traceguard.checks.handshakes import Handshakes
from traceguard.checks.options import Options
from traceguard.checks.results import TraceResult
from traceguard.errors import nearest
from traceguard.sva.frontend.packs import Pack, built_in_names
from traceguard.waves.paths import Scope
from traceguard.waves.signals import Hierarchy, Signal

if TYPE_CHECKING:
    from traceguard.binding.buses import Bus


class Setting(NamedTuple):
    """What the checkers of one trace have in common."""

    hierarchy: Hierarchy
    scope: Scope
    timing: Timing
    options: Options
    sampled_after: Sequence[Signal]
    lists: bool  # every transaction is kept


def interface_checkers(
    setting: Setting, packs: Sequence[Pack], also_named: Sequence[str], only_named: bool
) -> list[Checker]:
    """`also_named` are vouched for, like those of `--interface`, if the packs have them."""
    hierarchy, scope, timing, options, after, lists = setting
    every_pack, packs = packs, sought(packs)
    pair_packs = [pack for pack in packs if not is_bus(pack)]
    bus_packs = [pack for pack in packs if is_bus(pack)]
    binds_bus = _binds_bus(pair_packs, bus_packs, options)
    if binds_bus and not options.rules:
        bus_packs = list(filter(is_bus, map(built_in_pack, built_in_names())))
    names = [*options.interfaces, *also_named]
    buses: list[Bus] = []
    if bus_packs and (binds_bus or not options.bind):
        buses, names = _buses(setting, bus_packs, names, only_named)
    pairs = [] if binds_bus else _pairs(setting, pair_packs, names, only_named, buses)
    _transpose_crossbars(pairs, buses, timing.evidence)
    _lend_scopes(pairs, buses)
    bound = {pair.pack for pair in pairs if pair.is_selected} | {bus.pack for bus in buses if bus.is_selected}
    kinds = {pack.attributes["bus"] for pack in bound if is_bus(pack)}  # AXI4-Lite stands in for AXI4
    unbound = [pack for pack in packs if pack not in bound and pack.attributes.get("bus") not in kinds]
    if unbound and (options.rules or not bound):
        raise nothing_found(hierarchy, unbound, scope)
    checkers: list[Checker] = []
    claims = []
    if buses:
        from traceguard.checks.buses.checker import Buses

        checkers.append(whole := Buses(buses, timing, options, after, lists))
        claims = list(whole.claims)
    checkers += clockless_checkers(pairs, every_pack, timing, options)
    checkers.append(Handshakes(clocked(pairs), timing, options, after, claims, lists))
    if not only_named and not options.bind:
        probes = [*(pair.offer for pair in pairs), *(probe for bus in buses for probe in bus.roles.values())]
        used = {signal.wires for probe in probes for signal in probe.expr.signals}
        checkers.append(
            _Leftovers([each for pack in pair_packs for each in leftovers(hierarchy, pack, scope, used)])
        )
    return checkers


class _Leftovers(Checker):
    """Reports the names that discovery left out."""

    def __init__(self, skipped: Sequence[Skipped]) -> None:
        self.signals, self.clocks, self._skipped = [], [], skipped

    def feed(self, view: View) -> None:
        """It reads no values."""

    def finish(self, result: TraceResult, next_edge: View | None) -> None:
        result.skipped = list({each.name: each for each in (*result.skipped, *self._skipped)}.values())


def _lend_scopes(pairs: Sequence[Candidate], buses: Sequence[Bus]) -> None:
    """A module may call a bus's wires plain valid and ready, and its clock and reset are the bus's too."""
    by_wire = {probe.wiring: bus for bus in buses for probe in bus.controls.values()}
    for pair in pairs:
        if (bus := by_wire.get(pair.offer.wiring)) and by_wire.get(pair.accept.wiring) is bus:
            bus.scopes += [scope for scope in pair.scopes if scope not in bus.scopes]


def _transpose_crossbars(pairs: Sequence[Candidate], buses: Sequence[Bus], evidence: Evidence) -> None:
    for pair in pairs:
        pair.roles[pair.pack.roles[1].name] = [evidence.ready_of(pair.offer, pair.accept)]
    for bus in (bus for bus in buses if bus.roles.keys() >= {"tvalid", "tready"}):
        bus.roles["tready"] = bus.controls["tready"] = evidence.ready_of(
            bus.roles["tvalid"], bus.roles["tready"]
        )


def _binds_bus(pair_packs: Sequence[Pack], bus_packs: Sequence[Pack], options: Options) -> bool:
    """Roles that a pair has, such as `valid`, mean a pair."""
    pair_roles = {role.name for pack in pair_packs for role in pack.roles}
    foreign = options.bind.keys() - pair_roles
    if not foreign or not pair_packs:
        return bool(foreign and bus_packs)
    packs = bus_packs if options.rules else filter(is_bus, map(built_in_pack, built_in_names()))
    bus_roles = {role.name for pack in packs for role in pack.roles} - pair_roles
    return any(bus_roles.intersection(nearest(role, [*pair_roles, *bus_roles], 1)) for role in foreign)


def _buses(
    setting: Setting, packs: Sequence[Pack], names: Sequence[str], only_named: bool
) -> tuple[list[Bus], list[str]]:
    """All buses, and the names that are none of theirs."""
    from traceguard.binding.bus_selection import bind_bus, select_buses
    from traceguard.binding.buses import find_buses
    from traceguard.sva.frontend.bus_packs import BusPack

    options, own = setting.options, [pack for pack in packs if isinstance(pack, BusPack)]
    buses = find_buses(setting.hierarchy, own, is_asked=bool(options.rules))
    others = select_buses(buses, setting.scope, names, only_named)
    if options.bind:
        for name in others:
            find_named(name, buses)
        return [bind_bus(setting.hierarchy, own, setting.scope, buses, options.bind)], []
    return buses, others


def _pairs(
    setting: Setting, packs: Sequence[Pack], names: Sequence[str], only_named: bool, buses: Sequence[Bus]
) -> list[Candidate]:
    options = setting.options
    required = [name for name in names if name in options.interfaces or not options.rules]
    bus_names = [name for bus in buses for name in bus.names]
    pairs = select(setting.hierarchy, packs, setting.scope, required, options.bind, bus_names)
    vouched = {pair for name in names if name not in required for pair in matching(name, pairs)}
    for pair in pairs:
        pair.is_named |= pair in vouched
        pair.is_selected &= pair.is_named or not only_named
    return pairs
