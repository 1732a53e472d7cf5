"""Put together the bindings that are views of one interface from several scopes."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import product

from traceguard.binding.binding import Binding, BoundSignal
from traceguard.diagnostics import Caveat
from traceguard.sva.expr import Expr


def merge_pairs(aliases: Sequence[Binding]) -> Binding:
    """Merge aliases into one pair that has all their names and all their payload."""
    ranked = sorted(aliases, key=lambda alias: alias.rank)
    channels = [alias for alias in ranked if alias.is_bus_channel]
    # Whoever calls the wires valid and ready expects them to be stable, whatever module is behind them.
    plain = [alias for alias in ranked if not alias.has_dialect_words] or ranked
    withdrawals = [alias.caveats.get(Caveat.MAY_WITHDRAW) for alias in channels or plain]
    may_withdraw = next(filter(None, withdrawals), None) if all(withdrawals) or not channels else None
    roles = {role: signals for alias in reversed(ranked) for role, signals in alias.roles.items() if signals}
    merged = replace(
        ranked[0],
        names=list(dict.fromkeys(name for alias in ranked for name in alias.names)),
        scopes=list(dict.fromkeys(scope for alias in ranked for scope in alias.scopes)),
        roles=roles,
        origin=max(alias.origin for alias in ranked),
        is_selected=any(alias.is_selected for alias in ranked),
        caveats={Caveat.MAY_WITHDRAW: may_withdraw} if may_withdraw else {},
        is_bus_channel=bool(channels),
        has_role_prefix=any(alias.has_role_prefix for alias in ranked),
        has_dialect_words=all(alias.has_dialect_words for alias in ranked),
        is_crossed=any(alias.is_crossed for alias in ranked),
        is_certain=any(alias.is_certain for alias in ranked),
        rivals=[rival for alias in ranked for rival in alias.rivals],
    )
    sure = [alias for alias in ranked if alias.has_sure_payload]
    payload: dict[Hashable, BoundSignal] = {}
    for signal in (signal for alias in sure or ranked[:1] for signal in alias.payload):
        if signal.wiring not in payload or (signal.masked and not payload[signal.wiring].masked):
            payload[signal.wiring] = signal
    merged.set_payload(list(payload.values()), is_guess=not sure)
    return merged


def group_buses(
    buses: Sequence[Binding], wires: Callable[[Binding], Mapping[str, Hashable]]
) -> list[list[Binding]]:
    """Group each bus with those that are only views of its wires, or of some of them. It comes first."""
    groups: dict[Binding, list[Binding]] = {}
    users: dict[Hashable, list[Binding]] = defaultdict(list)
    own = {bus: wires(bus) for bus in buses}
    ports = dict(_own_ports(own))
    own |= {branch: own[port] for branch, port in ports.items()}
    for bus in sorted(buses, key=lambda bus: (bus in ports, bus.rank)):
        near = users[kind_of(bus), next(iter(own[bus].items()))]
        leader = next((other for other in near if own[bus].items() <= own[other].items()), bus)
        groups.setdefault(leader, []).append(bus)
        for wire in own[bus].items() if leader is bus else ():
            users[kind_of(bus), wire].append(bus)
    return [groups[bus] for bus in buses if bus in groups]


def kind_of(bus: Binding) -> Hashable:
    """A key that is equal for buses that stand in for each other. A user's pack is never one of ours."""
    return bus.protocol.family.name, bus.protocol.is_built_in


def _own_ports(wires: Mapping[Binding, Mapping[str, Hashable]]) -> Iterator[tuple[Binding, Binding]]:
    """Pair a subordinate's labelled signals with its own port, even if we lent those more roles."""
    ports = [bus for bus in wires if bus.select and not bus.sharing.roles]
    for branch, port in product((bus for bus in wires if bus.sharing.roles), ports):
        telling = {*port.controls, *port.protocol.marked("selects"), "select"}
        common = wires[branch].keys() & wires[port].keys() & telling
        is_same_kind = kind_of(branch) == kind_of(port)
        if is_same_kind and all(wires[branch][role] == wires[port][role] for role in common):
            yield branch, port


def bus_names(aliases: Sequence[Binding]) -> list[str]:
    """The names of a bus. The outermost port with the whole bus gives the first."""
    ranked = sorted(aliases, key=lambda b: (bool(b.sharing.roles), -len(b.controls), len(b.scopes[0])))
    return list(dict.fromkeys(name for bus in ranked for name in bus.names))


def channels_by(
    buses: Iterable[Binding], key: Callable[[Expr], Hashable]
) -> dict[Hashable, tuple[Binding, str]]:
    """Index the channels of some buses by the keys of their valid and their ready."""
    channels = [(bus, name, wired) for bus in buses for name, wired in bus.connection.channels.items()]
    return {(key(wired.valid), key(wired.taken)): (bus, name) for bus, name, wired in reversed(channels)}


def owns_its_wires(bus: Binding) -> bool:
    """Whether a bus keeps its wires from all pairs. A stream with no ready, or a derived bus, does not."""
    return len(bus.controls) > 1 and not bus.sharing.roles


def lacks_data(bus: Binding) -> bool:
    """Whether it is a stream whose payload may be under names that its protocol does not know."""
    family = bus.protocol.family
    return family.is_stream and family.holds_all and "data" not in bus.connection.stream_fields()


def handshake_exprs(binding: Binding) -> list[Expr]:
    """The handshake expressions, whose changes may show two interfaces to be aliases."""
    channels = binding.connection.channels.values() if binding.protocol.is_bus else ()
    own = [signal.expr for signal in (*binding.controls.values(), binding.valid)]
    return [*own, *(expr for channel in channels for expr in (channel.valid, channel.taken))]
