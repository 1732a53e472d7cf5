"""Bind packs by names, and by a design's port directions."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from traceguard.binding.candidate import Candidate, Probe
from traceguard.binding.domain import IN_RESET
from traceguard.binding.selection import find_named, matching, nothing_found, select
from traceguard.checks.catalogue import is_bus
from traceguard.checks.handshakes import payload_caveat
from traceguard.checks.options import Options
from traceguard.checks.results import TraceResult
from traceguard.errors import TraceguardError, listed
from traceguard.sva.expr import Expr
from traceguard.sva.frontend.packs import RESET, Pack
from traceguard.sva.tree import Assertion
from traceguard.waves.paths import Scope
from traceguard.waves.signals import Hierarchy, Signal

if TYPE_CHECKING:
    from traceguard.binding.buses import Bus

ON_UNKNOWNS = "about x and z, which hardware does not have"
ON_TRANSACTIONS = "checked on whole transactions, which only `traceguard check` does"


class PackRule(NamedTuple):
    assertion: Assertion
    ports: Mapping[str, Expr]  # the reset among them is IN_RESET
    excuse: str | None = None  # why it is left out


class Interface(NamedTuple):
    name: str
    pack: Pack
    scopes: Sequence[Scope]
    stem: str
    roles: Mapping[str, Sequence[Probe]]
    drivers: Mapping[str, Sequence[Probe]]  # what each side drives
    rules: list[PackRule]

    def sides_within(self, signals: Collection[Signal]) -> set[str]:
        """Those that drive nothing but these signals."""
        return {side for side, probes in self.drivers.items() if all(_reads_only(p, signals) for p in probes)}


class Surroundings(NamedTuple):
    hierarchy: Hierarchy
    scope: Scope = ()
    is_capture: bool = False
    inputs: Collection[Signal] | None = None  # of a design
    is_by_role: bool = False  # each role is the signal of its own name
    observed: TraceResult | None = None  # what a check of the trace made of its clocks and resets


def find_interfaces(packs: Sequence[Pack], around: Surroundings, options: Options) -> list[Interface]:
    found: list[Interface] = []
    known: list[Candidate | Bus] = []
    for pack in packs:
        own: Sequence[Candidate | Bus] = (_buses if is_bus(pack) else _pairs)(pack, around, options)
        if not own:
            raise nothing_found(around.hierarchy, [pack], around.scope)
        known += own
        if options.interfaces and not options.bind:
            own = list(dict.fromkeys(each for name in options.interfaces for each in matching(name, own)))
        _refuse_rivals([each for each in own if isinstance(each, Candidate)])
        found += [
            _of_pair(each, options) if isinstance(each, Candidate) else _of_bus(each, around, options)
            for each in own
        ]
    for name in options.interfaces if not options.bind else ():
        find_named(name, known)
    return found


def _own_roles(pack: Pack, hierarchy: Hierarchy) -> dict[str, Probe]:
    return {
        role.name: Probe.of(hierarchy.find(role.name)) for role in pack.roles if hierarchy.matching(role.name)
    }


def _pairs(pack: Pack, around: Surroundings, options: Options) -> list[Candidate]:
    if around.is_by_role:
        roles = {role: [probe] for role, probe in _own_roles(pack, around.hierarchy).items()}
        return [Candidate(pack, [pack.name], [()], "", roles)]
    names = options.interfaces if options.bind else ()
    pairs = [
        pair
        for pair in select(around.hierarchy, [pack], around.scope, names, options.bind)
        if pair.is_selected
    ]
    if (inputs := around.inputs) is None:
        return _settled(pairs, lambda pair: pair.is_crossed)
    for pair in pairs:
        for role in (role.name for role in pack.roles if role.is_payload and role.name not in options.bind):
            is_received = _reads_only(pair.offer, inputs)
            pair.roles[role] = [p for p in pair.roles.get(role, ()) if _reads_only(p, inputs) == is_received]
    return _settled(pairs, lambda pair: _reads_only(pair.offer, inputs) != _reads_only(pair.accept, inputs))


def _settled(pairs: Sequence[Candidate], is_likely: Callable[[Candidate], bool]) -> list[Candidate]:
    return [
        pair
        for pair in pairs
        if pair.is_certain
        or not any(rival.is_certain or is_likely(rival) > is_likely(pair) for rival in pair.rivals)
    ]


def _refuse_rivals(pairs: Sequence[Candidate]) -> None:
    for pair in pairs:
        if not pair.is_certain and (rival := next((other for other in pair.rivals if other in pairs), None)):
            offer, accept = (role.name for role in pair.pack.roles[:2])
            raise TraceguardError(
                f"Names allow both {pair.offer.path} with {pair.accept.path}, and {rival.offer.path} with "
                f"{rival.accept.path}. Choose with --bind {offer}=... --bind {accept}=..."
            )


def _reads_only(probe: Probe, signals: Collection[Signal]) -> bool:
    return all(signal in signals for signal in probe.expr.signals)


def _of_pair(pair: Candidate, options: Options) -> Interface:
    drivers = {"sender": [pair.offer], "receiver": [pair.accept]}
    rules = list(_pair_rules(pair, options))
    return Interface(pair.name, pair.pack, pair.scopes, pair.stem, pair.roles, drivers, rules)


def _pair_rules(pair: Candidate, options: Options) -> Iterator[PackRule]:
    """What would only warn in a trace is left out."""
    ports = pair.ports | {RESET: IN_RESET}
    for assertion in pair.pack.assertions(options.params, {role: each.width for role, each in ports.items()}):
        read, excuse = {port for expr in assertion.expressions() for port in expr.ports}, None
        if missing := sorted(read - ports.keys()):
            excuse = f"no signal was found for {listed(missing)}; name it with --bind {missing[0]}=..."
        elif caveat := payload_caveat(pair, assertion):
            role = min(role.name for role in pair.pack.roles if role.is_payload)
            excuse = f"{caveat.reason}; name the payload with --bind {role}=..."
        elif assertion.attributes.get("kind") == "hold" and pair.is_revocable:
            is_named = options.interfaces or options.bind
            excuse = None if is_named else "its convention may allow this; insist with --interface"
        yield PackRule(assertion, ports, excuse)


def _buses(pack: Pack, around: Surroundings, options: Options) -> list[Bus]:
    from traceguard.binding.bus_selection import bind_bus, select_buses
    from traceguard.binding.buses import Bus, find_buses
    from traceguard.sva.frontend.bus_packs import BusPack

    assert isinstance(pack, BusPack)
    if around.is_by_role:
        return [Bus(pack, [pack.name], [()], "", _own_roles(pack, around.hierarchy))]
    buses = find_buses(around.hierarchy, [pack], is_asked=True)
    select_buses(
        buses, around.scope, options.interfaces, only_named=bool(options.bind and options.interfaces)
    )
    if options.bind:
        return [bind_bus(around.hierarchy, [pack], around.scope, buses, options.bind)]
    return [bus for bus in buses if bus.is_selected]


def _of_bus(bus: Bus, around: Surroundings, options: Options) -> Interface:
    from traceguard.checks.buses.connection import Connection

    connection = Connection(bus, options.params, around.is_capture)
    rules = [PackRule(assertion, ports) for assertion, _, ports in connection.assertions()]
    for assertion, *_ in connection.tracked:
        is_about_unknowns = assertion.attributes.get("kind") == "known"
        rules.append(PackRule(assertion, {}, ON_UNKNOWNS if is_about_unknowns else ON_TRANSACTIONS))
    drivers: dict[str, list[Probe]] = {}
    for role, probe in bus.roles.items():
        if side := bus.pack.ports[role].marks.get("from"):
            drivers.setdefault(side, []).append(probe)
    roles = {role: [probe] for role, probe in bus.roles.items()}
    return Interface(bus.name, bus.pack, bus.scopes, bus.stem, roles, drivers, rules)
