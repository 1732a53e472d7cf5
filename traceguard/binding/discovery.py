"""Pair up the signals whose names fit a pack."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence

from traceguard.binding.candidate import Candidate, Probe
from traceguard.binding.names import (
    DIRECTIONS,
    PORT_MARKS,
    STRUCT_SIDES,
    Spelling,
    named_for,
    spellings,
    stream_prefix,
    valid_registers,
    words,
)
from traceguard.binding.payload import Neighbours, Payload, find_payload, has_bits, lane_number, lane_of
from traceguard.sva.frontend.packs import Pack
from traceguard.waves.paths import Scope
from traceguard.waves.signals import Hierarchy

MAX_LANES = 1024

_AXI_CHANNEL = re.compile(r"(|.*_|.*[a-z\d](?=[A-Z]))((?i:aw|ar|w|r|b))_*")
# BaseJump STL's words. Its `_i` and `_o` are always port directions.
_WITHOUT_HOLD = {"yumi", "ready_then"}
_BASEJUMP = {"v", "ready_and", *_WITHOUT_HOLD}

Pair = tuple[Spelling, Spelling]


def discover(hierarchy: Hierarchy, pack: Pack) -> list[Candidate]:
    """Every pairing that the names allow. Pairings of the same two wires are one candidate."""
    offering, accepting = (named_for(hierarchy, role.words).signals for role in pack.roles[:2])
    offers, accepts = spellings(offering, pack.roles[0].words), spellings(accepting, pack.roles[1].words)
    pairs = _named_pairs(offers, accepts)
    if not pairs:  # a register may then be the port itself; elsewhere it is mostly a copy or an inner flag
        registers = [own for own in valid_registers(offering) if own.word.lower() in pack.roles[0].words]
        pairs = _named_pairs(registers, accepts)
    unheld = {offer.signal.wires for offer, accept in pairs if accept.word.lower() in _WITHOUT_HOLD}
    axi_stems = {_axi_stem(offer, ("aw", "ar")) for offer, _ in pairs} - {None}
    by_scope: dict[Scope, list[Spelling]] = defaultdict(list)
    for offer, _ in pairs:
        by_scope[offer.scope].append(offer)
    other_words = [word for role in pack.roles[2:] for word in role.words]
    neighbours = {scope: Neighbours(hierarchy, own, other_words) for scope, own in by_scope.items()}
    found: list[Candidate] = []
    for offer, accept in pairs:
        for lane in range(offer.signal.width) if offer.signal.width > 1 else [None]:
            candidate = _candidate(pack, offer, accept, lane, neighbours[offer.scope])
            candidate.is_revocable |= candidate.is_basejump and offer.signal.wires in unheld
            if _axi_stem(offer, ("aw", "ar", "w", "r", "b")) in axi_stems:
                candidate.is_bus, candidate.is_revocable = True, False
            found.append(candidate)
    _link_rivals(found)
    _make_names_unique(found)
    return _merge_aliases(found)


def _named_pairs(offers: Sequence[Spelling], accepts: Sequence[Spelling]) -> list[Pair]:
    # Beside an `_li`, `x_valid_lo` and `x_ready_lo` are both outputs of an instance, from different ports.
    wired = {spelling.scope for spelling in (*offers, *accepts) if spelling.suffix == "_li"}
    pairs = _pairs(offers, accepts)
    return _without_members(
        [(o, a) for o, a in pairs if o.scope not in wired or o.suffix not in ("_li", "_lo")]
    )


def _pairs(offers: Sequence[Spelling], accepts: Sequence[Spelling]) -> Iterator[Pair]:
    families: dict[Hashable, tuple[list[Spelling], list[Spelling]]] = defaultdict(lambda: ([], []))
    for side, spelt in enumerate((offers, accepts)):
        for spelling in spelt:
            families[spelling.scope, spelling.family][side].append(spelling)
    structs: dict[Hashable, tuple[list[Spelling], list[Spelling]]] = defaultdict(lambda: ([], []))
    for own_offers, own_accepts in families.values():
        if own_offers and own_accepts:
            yield from _pairings(_likeliest(own_offers), _likeliest_each_way(own_accepts))
            continue
        lone, side = (own_offers or own_accepts)[0], bool(own_accepts)
        stem, *rest = lone.family
        if own_accepts and (name := _without_sides(str(stem))):  # `fw_ready` may answer `fw.valid`
            structs[lone.scope, name, ("", *rest)][side].append(lone)
        if lone.scope and lone.direction is None:
            name = words(lone.scope[-1])
            direction = next((DIRECTIONS[word] for word in name if word in DIRECTIONS), None)
            bus = lone.scope[:-1], _without_sides(lone.scope[-1]), lone.family
            structs[bus][side].append(lone._replace(direction=direction))
    for own_offers, own_accepts in structs.values():
        yield from _pairings(own_offers, own_accepts)


def _without_members(pairs: Sequence[Pair]) -> list[Pair]:
    """`pipe_valid_in_data` is no valid where `pipe_valid_in_` is the prefix of a handshake."""
    stems = {(offer.scope, offer.stem) for offer, _ in pairs}

    def is_member(offer: Spelling) -> bool:
        name, word_end = offer.signal.name, len(offer.stem + offer.word)
        return any((offer.scope, name[:end]) in stems for end in range(word_end, len(name)))

    return [pair for pair in pairs if not is_member(pair[0])]


def _without_sides(name: str) -> tuple[str, ...]:
    return tuple(word for word in words(name) if word not in STRUCT_SIDES)


def _likeliest(spelt: Sequence[Spelling]) -> list[Spelling]:
    """`x_val` beside `x_valid` is a value."""
    return [spelling for spelling in spelt if spelling.word.lower() == spelt[0].word.lower()]


def _likeliest_each_way(spelt: Sequence[Spelling]) -> list[Spelling]:
    """A module may have `ready_o` on one port and `yumi_i` on the other."""
    likeliest = _likeliest(spelt)
    answered = {spelling.direction for spelling in likeliest}
    others = [s for s in spelt if _is_basejump(s) and answered.isdisjoint((s.direction, None))]
    return likeliest + _likeliest(others)


def _is_basejump(*spelt: Spelling) -> bool:
    return any(spelling.word.lower() in _BASEJUMP for spelling in spelt)


def _pairings(offers: Sequence[Spelling], accepts: Sequence[Spelling]) -> list[Pair]:
    pairs = [(o, a) for o in offers for a in accepts if o.signal.width == a.signal.width <= MAX_LANES]
    is_strict = any(_is_basejump(o, a) and _is_crossed(o, a) for o, a in pairs)
    pairs = [
        (o, a)
        for o, a in pairs
        if _is_crossed(o, a) or not (o.direction or a.direction) or not (is_strict or _is_basejump(o, a))
    ]
    for is_better in (
        lambda o, a: (o.direction is None) == (a.direction is None),
        lambda o, a: o.word.isupper() == a.word.isupper(),
    ):
        better = [pair for pair in pairs if is_better(*pair)]
        taken = {spelling for pair in better for spelling in pair}
        pairs = better + [pair for pair in pairs if taken.isdisjoint(pair)]
    # `_i` and `_o` are port directions, so a valid without a ready of the other direction has none.
    crossed = {spelling for o, a in pairs if _is_crossed(o, a) for spelling in (o, a)}
    return [
        (o, a)
        for o, a in pairs
        if words(o.suffix)[-1:] not in (("i",), ("o",), ("si",), ("so",)) or (o in crossed) == (a in crossed)
    ]


def _is_crossed(offer: Spelling, accept: Spelling) -> bool:
    return {offer.direction, accept.direction} == {"in", "out"}


def _axi_stem(offer: Spelling, channels: Sequence[str]) -> Hashable:
    match = _AXI_CHANNEL.fullmatch(str(offer.family[0]))
    return (offer.scope[:-1], match[1]) if match and match[2].lower() in channels else None


def _candidate(
    pack: Pack, offer: Spelling, accept: Spelling, lane: int | None, neighbours: Neighbours
) -> Candidate:
    roles = {pack.roles[0].name: [_probe(offer, lane)], pack.roles[1].name: [_probe(accept, lane)]}
    cores = neighbours.framed(offer.stem, offer.suffix, offer.element)
    payload = Payload([], False, [])
    for role in pack.roles[2:]:
        if role.is_payload:
            payload = find_payload(neighbours, offer, lane)
            roles[role.name] = payload.probes
        elif name := next((cores[word] for word in role.words if word in cores), None):
            probes = [Probe.of(signal) for signal in neighbours.signals(name)]
            roles[role.name] = [p if lane is None else lane_of(p, lane, offer.signal.width) for p in probes]
    is_stream = stream_prefix(offer.stem) is not None
    prefix = stream_prefix(offer.stem) if is_stream else offer.stem.rstrip("_")
    marks = PORT_MARKS if _is_crossed(offer, accept) else DIRECTIONS  # `_si` may be a slave interface
    is_plain = prefix and all(word in marks for word in words(offer.suffix))
    name = ".".join((*offer.scope, f"{prefix}{offer.element}" if is_plain else offer.signal.name))
    lane_name = "" if lane is None else f"[{lane_number(offer.signal, lane)}]"
    channel = words(offer.stem)[-1:]
    is_tilelink = channel in [(letter,) for letter in "abcde"] and not {"opcode", "bits_opcode"}.isdisjoint(
        cores
    )
    # A port of a Chisel module is `io_NAME`. With a payload under a plain name, `io` is an ordinary word.
    is_chisel = has_bits(cores) or ("io" in words(offer.stem)[:-1] and payload.is_guess)
    # LiteX has a `payload` too, but neither camel case nor `io`.
    is_spinal = re.search("[a-z][A-Z]|(^|_)io_.", offer.stem) and any(
        core.startswith("payload") for core in cores
    )
    return Candidate(
        pack,
        [name + lane_name],
        list(dict.fromkeys([offer.scope, accept.scope])),
        offer.stem + offer.suffix,
        roles,
        is_bus=is_stream or is_tilelink,
        is_stream=is_stream,
        is_revocable=not is_stream and bool(is_tilelink or is_chisel or is_spinal),
        is_basejump=_is_basejump(offer, accept),
        has_guessed_payload=payload.is_guess,
        extras=payload.extras,
        is_crossed=_is_crossed(offer, accept),
    )


def _probe(spelling: Spelling, lane: int | None) -> Probe:
    probe = Probe.of(spelling.signal)
    if lane is not None:
        probe = lane_of(probe, lane, spelling.signal.width)
    return probe.inverted() if spelling.is_active_low else probe


def _link_rivals(candidates: Sequence[Candidate]) -> None:
    users: dict[str, list[Candidate]] = defaultdict(list)
    for candidate in candidates:
        users[candidate.offer.path].append(candidate)
        users[candidate.accept.path].append(candidate)
    for candidate in candidates:
        sharing = users[candidate.offer.path] + users[candidate.accept.path]
        candidate.rivals = [other for other in sharing if other is not candidate]
        candidate.is_certain = not candidate.rivals


def _make_names_unique(candidates: Sequence[Candidate]) -> None:
    """`rx_valid_i` and `rx_valid_o` cannot both be `rx`."""
    offers: dict[str, set[str]] = defaultdict(set)
    for candidate in candidates:
        offers[candidate.name].add(candidate.offer.path)
    for candidate in candidates:
        if len(offers[candidate.name]) > 1:
            candidate.names = [candidate.offer.path.removeprefix("!")]


def _merge_aliases(candidates: Sequence[Candidate]) -> list[Candidate]:
    groups: dict[Hashable, list[Candidate]] = defaultdict(list)
    for candidate in candidates:
        groups[candidate.offer.wiring, candidate.accept.wiring].append(candidate)
    merged = {member: whole for group in groups.values() for whole in [merge(group)] for member in group}
    result = list(dict.fromkeys(merged.values()))
    for whole in result:
        whole.rivals = list(
            dict.fromkeys(merged[rival] for rival in whole.rivals if merged[rival] is not whole)
        )
    return result


def merge(aliases: Sequence[Candidate]) -> Candidate:
    """One interface with all their names and all their payload."""
    ranked = sorted(aliases, key=lambda alias: alias.rank)
    first = ranked[0]
    sure = [alias for alias in ranked if alias.payload and not alias.has_guessed_payload]
    roles = {role: probes for alias in reversed(ranked) for role, probes in alias.roles.items() if probes}
    for role in (role.name for role in first.pack.roles if role.is_payload):
        probes: dict[Hashable, Probe] = {}
        for probe in (probe for alias in sure or ranked[:1] for probe in alias.roles.get(role, ())):
            if probe.wiring not in probes or (probe.masked and not probes[probe.wiring].masked):
                probes[probe.wiring] = probe
        roles[role] = list(probes.values())
    buses = [alias for alias in ranked if alias.is_bus]
    # Whoever calls the wires valid and ready expects them to hold, whatever module is behind them.
    plain = [alias for alias in ranked if not alias.is_basejump] or ranked
    return Candidate(
        first.pack,
        list(dict.fromkeys(name for alias in ranked for name in alias.names)),
        list(dict.fromkeys(scope for alias in ranked for scope in alias.scopes)),
        first.stem,
        roles,
        is_bus=bool(buses),
        is_stream=any(alias.is_stream for alias in ranked),
        is_revocable=all(bus.is_revocable for bus in buses) if buses else any(a.is_revocable for a in plain),
        is_basejump=all(alias.is_basejump for alias in ranked),
        has_guessed_payload=not sure,
        extras=first.extras,
        is_crossed=any(alias.is_crossed for alias in ranked),
        is_certain=any(alias.is_certain for alias in ranked),
        rivals=[rival for alias in ranked for rival in alias.rivals],
        is_selected=any(alias.is_selected for alias in ranked),
        is_named=any(alias.is_named for alias in ranked),
    )
