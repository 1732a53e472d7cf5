"""Decide, from what a whole trace showed, which candidates are real interfaces."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from typing import NamedTuple

from traceguard.binding.candidate import Candidate, Probe
from traceguard.binding.caveats import NEVER_TRANSFERS, Caveat, Skipped, unsure
from traceguard.binding.discovery import merge
from traceguard.binding.wires import Wires
from traceguard.sva.expr import Expr


class Seen(NamedTuple):
    transfers: int
    hold_failures: int


class Settled(NamedTuple):
    interface: Candidate
    members: list[Candidate]  # the candidates that were checked for it
    caveat: Caveat | None
    warning: str | None


def settle(
    candidates: Sequence[Candidate],
    seen: Mapping[Candidate, Seen],
    wires: Wires,
    owned: Sequence[Expr],
    has_traffic: bool,
) -> tuple[list[Settled], list[Skipped]]:
    """The real interfaces, and the valids that are part of none.

    `seen` has the candidates that were checked. The others only tell whose wires are whose. `owned` are the
    wires of buses that are checked whole. `has_traffic` tells whether any interface has transferred.
    """
    members = _alike(candidates, wires)
    whole = {member: interface for interface, group in members.items() for member in group}
    checked = {i: [seen[member] for member in group if member in seen] for i, group in members.items()}
    failures = {i: max(found.hold_failures for found in results) for i, results in checked.items() if results}
    transfers = {i: max(found.transfers for found in results) for i, results in checked.items() if results}
    rivals = {
        i: [r for r in dict.fromkeys(whole[rival] for rival in i.rivals if rival in whole) if r is not i]
        for i in members
    }
    bus_wires = {wire for bus in members if bus.is_bus for wire in _live([bus.offer, bus.accept], wires)}
    bus_wires.update(wires.likeness(expr) for expr in owned if wires.toggled(expr))

    def is_ruled_out(interface: Candidate) -> bool:
        if not interface.is_certain and any(rival.is_certain for rival in rivals[interface]):
            return True
        # One ready may serve two streams, as it does when a testbench drives both alike.
        has_own_ready = interface.is_certain and "tentative" not in interface.pack.attributes
        own = [interface.offer] if has_own_ready else [interface.offer, interface.accept]
        return not (interface.is_bus or interface.is_named) and not bus_wires.isdisjoint(_live(own, wires))

    standing = {interface for interface in failures if not is_ruled_out(interface)}
    contest = _Contest(
        failures, {i: [] if i.is_certain else [r for r in rivals[i] if r in standing] for i in standing}
    )
    settled = []
    for interface in (i for i in members if i in standing and i.is_selected and contest.prefers(i)):
        caveat, warning = contest.disagreement(interface)
        if not interface.is_bus_port and not transfers[interface] and has_traffic:
            caveat = NEVER_TRANSFERS
        own = [member for member in members[interface] if member in seen]
        settled.append(Settled(interface, own, None if interface.is_named else caveat, warning))
    used = bus_wires | {wires.likeness(each.interface.offer.expr) for each in settled}
    lost = (i.offer for i in failures if i.is_selected and wires.likeness(i.offer.expr) not in used)
    return settled, [Skipped(offer.path, "its ready is another handshake's") for offer in lost]


def _alike(candidates: Sequence[Candidate], wires: Wires) -> dict[Candidate, list[Candidate]]:
    groups: dict[Hashable, list[Candidate]] = defaultdict(list)
    for candidate in candidates:
        offer, accept = candidate.offer.expr, candidate.accept.expr
        is_live = wires.toggled(offer) or wires.toggled(accept)
        groups[
            (candidate.pack, wires.likeness(offer), wires.likeness(accept)) if is_live else candidate
        ].append(candidate)
    return {merge(group): sorted(group, key=lambda member: member.rank) for group in groups.values()}


def _live(probes: Sequence[Probe], wires: Wires) -> list[Hashable]:
    return [wires.likeness(probe.expr) for probe in probes if wires.toggled(probe.expr)]


class _Contest:
    """Among rival pairings, a wrong one breaks the hold rules all the time."""

    def __init__(
        self, failures: Mapping[Candidate, int], rivals: Mapping[Candidate, list[Candidate]]
    ) -> None:
        self._failures = failures
        self._rivals = rivals

    def _alternatives(self, interface: Candidate) -> list[Candidate]:
        return [rival for rival in self._rivals[interface] if rival.offer.wiring == interface.offer.wiring]

    def _odds(self, interface: Candidate) -> tuple[object, ...]:
        """Lower is likelier. A module keeps to one convention, so its other valid is the best witness."""
        other_valid = [
            rival for rival in self._rivals[interface] if rival not in self._alternatives(interface)
        ]
        witnesses = [twin for rival in other_valid for twin in self._alternatives(rival)]
        own = 0 if interface.is_named else self._failures[interface]
        return (
            sum(self._failures[witness] for witness in witnesses),
            own,
            not interface.is_crossed,
            interface.accept.path,
        )

    def prefers(self, interface: Candidate) -> bool:
        if alternatives := self._alternatives(interface):
            return all(self._odds(interface) <= self._odds(other) for other in alternatives)
        # One ready has two valids. If both break the hold rules, the one that seldom does is the real one.
        counts = (self._failures[rival] for rival in self._rivals[interface])
        return interface.is_named or not any(0 < 4 * count <= self._failures[interface] for count in counts)

    def disagreement(self, interface: Candidate) -> tuple[Caveat | None, str | None]:
        """A caveat on this pairing's failures or, if only a rival fails, a warning that names both."""
        fails = bool(self._failures[interface])
        others = self._alternatives(interface) or (self._rivals[interface] if fails else [])
        rival = next((other for other in others if bool(self._failures[other]) != fails), None)
        if rival is None or (fails and interface.is_named):
            return None, None
        broken, kept = (interface, rival) if fails else (rival, interface)
        offer, accept = (role.name for role in interface.pack.roles[:2])
        confirm, dismiss = (
            f"--bind {offer}={pair.offer.path} --bind {accept}={pair.accept.path}" for pair in (broken, kept)
        )
        if fails:
            reason = (
                f"{kept.offer.label} with {kept.accept.label} keeps the rules, and may be the real pairing"
            )
            return unsure(reason, confirm, dismiss), None
        return None, (
            f"{broken.offer.path} with {broken.accept.label} breaks the hold rules, but {kept.offer.label} "
            f"with {kept.accept.label} keeps them, and a trace does not tell which pairing is meant. "
            f"To check the first: {confirm}"
        )
