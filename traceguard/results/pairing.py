"""Decide, from what a whole trace showed, which pairings are real interfaces."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import NamedTuple

from traceguard.binding.aliases import handshake_exprs, merge_pairs
from traceguard.binding.binding import Binding, Origin
from traceguard.binding.names import words
from traceguard.binding.wires import Wires
from traceguard.checks.observations import InterfaceObservation
from traceguard.diagnostics import Caveat, Diagnostic, Notice
from traceguard.protocols.decoding.phases import VariantEvidence
from traceguard.protocols.elaboration import PAYLOAD_RULE
from traceguard.sva.expr import Expr


class SettledPair(NamedTuple):
    """A pair with all its aliases merged."""

    pair: Binding
    members: list[InterfaceObservation]  # of the aliases that were checked, the surest first
    caveat: Diagnostic | None
    warning: Diagnostic | None


def settle_pairs(
    pairs: Sequence[Binding],
    seen: Mapping[Binding, InterfaceObservation],
    wires: Wires,
    buses: Sequence[Binding],
    has_traffic: bool,
) -> tuple[list[SettledPair], list[Diagnostic]]:
    """The real interfaces, and the valids that are part of none.

    `seen` has the pairs that were checked. The others, and the `buses`, only tell whose wires are whose.
    """
    members = _alike(pairs, wires)
    whole = {member: pair for pair, group in members.items() for member in group}
    checked = {pair: own for pair, group in members.items() if (own := [seen[m] for m in group if m in seen])}
    failures = {pair: max(each.stability_failures for each in own) for pair, own in checked.items()}
    rivals: dict[Binding, list[Binding]] = {}
    for pair in members:
        merged = dict.fromkeys(whole[rival] for rival in pair.rivals if rival in whole)
        rivals[pair] = [rival for rival in merged if rival is not pair]

    def live(exprs: Iterable[Expr]) -> set[Hashable]:
        return {wires.likeness(expr) for expr in exprs if wires.toggled(expr)}

    bus_bindings = [*buses, *(pair for pair in members if pair.is_bus_channel)]
    bus_wires = live(expr for bus in bus_bindings for expr in handshake_exprs(bus))

    def is_ruled_out(pair: Binding) -> bool:
        if not pair.is_certain and any(rival.is_certain for rival in rivals[pair]):
            return True
        # One ready may serve two streams, as it does when a testbench drives both alike.
        has_own_ready = pair.is_certain and "tentative" not in pair.protocol.attributes
        own = [pair.valid.expr] if has_own_ready else [pair.valid.expr, pair.ready.expr]
        return not (pair.is_bus_channel or pair.is_named) and not bus_wires.isdisjoint(live(own))

    standing = {pair for pair in checked if not is_ruled_out(pair)}
    contenders = {p: [] if p.is_certain else [r for r in rivals[p] if r in standing] for p in standing}
    contest = _Contest(failures, contenders)
    settled = []
    for pair in (pair for pair in checked if pair in standing and pair.is_selected and contest.prefers(pair)):
        caveat, warning = contest.disagreement(pair)
        if has_traffic and not pair.is_bus_port and not any(each.traffic.transfers for each in checked[pair]):
            caveat = Caveat.NEVER_TRANSFERS()
        settled.append(SettledPair(pair, checked[pair], None if pair.is_named else caveat, warning))
    used = bus_wires | {wires.likeness(each.pair.valid.expr) for each in settled}
    lost = (pair for pair in checked if pair.is_selected and wires.likeness(pair.valid.expr) not in used)
    return settled, [Notice.TAKEN_READY(pair.valid.path) for pair in lost]


def choose_variants(
    pairs: Sequence[Binding], seen: Mapping[Binding, InterfaceObservation], wires: Wires
) -> dict[Binding, Diagnostic | None]:
    """The pairs in the variant that their traffic follows, each with any caveat on that choice."""
    kept: dict[Binding, Diagnostic | None] = dict.fromkeys(pairs)
    choices: dict[Hashable, str] = {}  # aliases get the same, whatever payload they see
    contested = {id(pair.variants): pair for pair in pairs if pair.variants and pair.is_selected}
    for pair in sorted(contested.values(), key=lambda pair: pair.rank):
        variants = {each.protocol.variant: seen[each] for each in pair.variants}
        choose, levels = pair.protocol.family.choose_variant, variants["levels"].exchange
        assert choose and levels
        allowed = [name for name, own in variants.items() if own.binding.is_selected]
        failures = {
            name: sum(check.failures for check in own.checks if check.rule == PAYLOAD_RULE)
            for name, own in variants.items()
        }
        clocked = variants.get("")
        decoder = clocked.decoder if clocked and clocked.clocking.clock else None
        evidence = VariantEvidence(pair.name, words(pair.valid.label), allowed, levels, failures, decoder)
        choice, is_sure = choose(evidence)
        key = pair.origin, wires.likeness(pair.valid.expr), wires.likeness(pair.ready.expr), *allowed
        chosen = variants[choices.setdefault(key, choice)].binding
        for variant in pair.variants:
            del kept[variant]
        is_unsure = not is_sure and chosen.origin is Origin.NAMES
        kept[chosen] = Caveat.OTHER_CONVENTION(protocol=chosen.protocol.name) if is_unsure else None
    return {pair: kept[pair] for pair in pairs if pair in kept}


def _alike(pairs: Sequence[Binding], wires: Wires) -> dict[Binding, list[Binding]]:
    groups: dict[Hashable, list[Binding]] = defaultdict(list)
    for pair in pairs:
        valid, ready = pair.valid.expr, pair.ready.expr
        is_live = wires.toggled(valid) or wires.toggled(ready)
        key = (pair.protocol, wires.likeness(valid), wires.likeness(ready)) if is_live else pair
        groups[key].append(pair)
    return {merge_pairs(group): sorted(group, key=lambda member: member.rank) for group in groups.values()}


class _Contest:
    """Chooses among rival pairings. A wrong one breaks the stability rules all the time."""

    def __init__(self, failures: Mapping[Binding, int], rivals: Mapping[Binding, list[Binding]]) -> None:
        self._failures = failures
        self._rivals = rivals

    def _alternatives(self, pair: Binding) -> list[Binding]:
        return [rival for rival in self._rivals[pair] if rival.valid.wiring == pair.valid.wiring]

    def _odds(self, pair: Binding) -> tuple[object, ...]:
        """A key that is lowest for the likeliest pairing. A module's other valid is the best witness."""
        other_valid = [rival for rival in self._rivals[pair] if rival not in self._alternatives(pair)]
        witnesses = [twin for rival in other_valid for twin in self._alternatives(rival)]
        own = 0 if pair.is_named else self._failures[pair]
        witnessed = sum(self._failures[witness] for witness in witnesses)
        return witnessed, own, not pair.is_crossed, pair.ready.path

    def prefers(self, pair: Binding) -> bool:
        if alternatives := self._alternatives(pair):
            return all(self._odds(pair) <= self._odds(other) for other in alternatives)
        # One ready has two valids. If both break the rules, the one that seldom does is the real one.
        counts = (self._failures[rival] for rival in self._rivals[pair])
        return pair.is_named or not any(0 < 4 * count <= self._failures[pair] for count in counts)

    def disagreement(self, pair: Binding) -> tuple[Diagnostic | None, Diagnostic | None]:
        """A caveat on this pairing's failures or, if only a rival fails, a warning that names both."""
        fails = bool(self._failures[pair])
        others = self._alternatives(pair) or (self._rivals[pair] if fails else [])
        rival = next((other for other in others if bool(self._failures[other]) != fails), None)
        if rival is None or (fails and pair.is_named):
            return None, None
        broken, kept = (pair, rival) if fails else (rival, pair)
        roles = pair.protocol.controls
        bind_broken, bind_kept = (
            " ".join(f"--bind {role}={own[role].path}" for role in roles) for own in (broken, kept)
        )
        names = {"valid": kept.valid.label, "ready": kept.ready.label}
        if fails:
            return Caveat.RIVAL_PAIRING(**names, bind_this=bind_broken, bind_rival=bind_kept), None
        rival_names = {"rival_valid": broken.valid.path, "rival_ready": broken.ready.label}
        return None, Notice.RIVAL_FAILS(pair.name, **names, **rival_names, bind_rival=bind_broken)
