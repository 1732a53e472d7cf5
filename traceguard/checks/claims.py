"""A channel of a bus is also a valid and a ready. It is checked and reported once, with its bus."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import NamedTuple

from traceguard.binding.candidate import Candidate, wiring
from traceguard.checks.results import Check, TraceResult
from traceguard.sva.expr import Expr
from traceguard.waves.paths import Scope, within


class Claim(NamedTuple):
    names: list[str]  # of the bus
    prefix: str  # of this channel's rules, if the bus has several
    offer: Expr
    accept: Expr
    controls: Sequence[Expr]  # the bus's handshake wires
    wires: frozenset[Hashable]  # all that the bus checks
    lacks_data: bool  # so that fields under other names may be its payload
    holds: bool  # whatever else travels with the offer must be held too
    scopes: Sequence[Scope]
    is_selected: bool

    def may_own_wires_of(self, pairs: Sequence[Candidate]) -> bool:
        is_around = any(within(pair.scopes[0], scope) for pair in pairs for scope in self.scopes)
        return bool(pairs) and (self.is_selected or is_around)


def yield_to_buses(pairs: Sequence[Candidate], claims: Sequence[Claim]) -> None:
    """A pair on a channel's own wires is still checked if it has payload that the bus lacks."""
    by_wiring = {(wiring(claim.offer), wiring(claim.accept)): claim for claim in claims if claim.is_selected}
    for pair in pairs:
        if claim := by_wiring.get((pair.offer.wiring, pair.accept.wiring)):
            adds_payload = any(probe.wiring not in claim.wires for probe in (*pair.payload, *pair.extras))
            pair.is_selected &= pair.is_named or (
                claim.holds and adds_payload and (claim.lacks_data or not pair.has_guessed_payload)
            )
            pair.is_bus = True
            if not claim.prefix:
                claim.names.extend(name for name in pair.names if name not in claim.names)


def add_to_bus(result: TraceResult, claim: Claim, pair: Candidate, checks: Sequence[Check]) -> None:
    bus = next((found for found in result.interfaces if claim.names[0] in (found.name, *found.aliases)), None)
    if bus is None:
        return
    if not claim.prefix:
        bus.aliases += [name for name in pair.names if name not in (bus.name, *bus.aliases)]
    if claim.lacks_data:
        known = set(bus.signals.values())
        bus.signals |= {p.label: p.path for p in (*pair.payload, *pair.extras) if p.path not in known}
    for check in checks:
        is_news = check.status == "fail" or (check.status == "suspect" and claim.lacks_data)
        if claim.holds and check.rule == "data_stable" and is_news and check.first_violation:
            found = replace(check, rule=claim.prefix + check.rule, interface=bus.name)
            found.first_violation = replace(check.first_violation, rule=found.rule, interface=bus.name)
            own = [each for each in result.checks if (each.rule, each.interface) == (found.rule, bus.name)]
            if all(found.urgency < each.urgency for each in own):
                result.checks = [*(each for each in result.checks if each not in own), found]
