"""Bind protocols to a trace, by its names and the user's options. This is the only way into discovery."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from traceguard.binding.aliases import channels_by, lacks_data, owns_its_wires
from traceguard.binding.binding import Binding, Origin, Overrides, wiring
from traceguard.binding.buses import find_buses
from traceguard.binding.conventions import Conventions, conventions_of
from traceguard.binding.evidence import Evidence
from traceguard.binding.overrides import (
    bind_roles,
    find_named,
    matching,
    nothing_found,
    overrides_of,
    protocols_with,
    refuse_idle_options,
)
from traceguard.binding.pairs import PairFinder
from traceguard.diagnostics import Diagnostic, Notice
from traceguard.errors import NothingToCheckError, TraceguardError
from traceguard.options import InterfaceEntry, Options
from traceguard.protocols.catalogue import (
    built_in,
    built_in_packs,
    bus_roles_among,
    likely_protocols,
    load_rules,
)
from traceguard.protocols.protocol import Protocol
from traceguard.text import listed
from traceguard.waves.hierarchy.paths import enclosing, within
from traceguard.waves.hierarchy.signals import Hierarchy, Signal
from traceguard.waves.source import Source


class FlowEnds(NamedTuple):
    """The source and the sink of one flow. An end has several bindings where its ready is in doubt."""

    sources: list[Binding]
    sinks: list[Binding]


@dataclass
class Bindings:
    """All that was bound in one trace. An unselected interface still shows who owns a wire."""

    hierarchy: Hierarchy
    conventions: Conventions
    overrides: Overrides
    protocols: dict[Protocol, Origin]
    interfaces: list[Binding] = field(default_factory=list)
    flows: list[FlowEnds] = field(default_factory=list)
    required: list[str] = field(default_factory=list)  # the interfaces that a configuration lists
    skipped: list[Diagnostic] = field(default_factory=list)

    @property
    def selected(self) -> list[Binding]:
        return [binding for binding in self.interfaces if binding.is_selected]

    @property
    def checked(self) -> list[Binding]:
        """The selected interfaces, and those whose results tell how to pair them or by which variant."""
        return _checked(self.interfaces)

    def transpose_crossbars(self, evidence: Evidence) -> None:
        """Give each lane of a stream the ready that answers it, on the evidence so far."""
        flow_ends = [binding for flow in self.flows for binding in (*flow.sources, *flow.sinks)]
        for binding in dict.fromkeys([*self.interfaces, *flow_ends]):
            if binding.protocol.family.is_stream:
                ready = evidence.ready_of(binding.valid, binding.ready)
                if ready != binding.ready:
                    binding.rewire(binding.protocol.handshake[1].name, [ready])


def protocols_of(hierarchy: Hierarchy, named: Sequence[Protocol], options: Options) -> dict[Protocol, Origin]:
    """The protocols that the options ask for: by name, or as whichever the trace's names suggest."""
    likely = likely_protocols(hierarchy, conventions_of(options).added_spellings) if options.is_auto else []
    if options.is_auto and bus_roles_among(options.bind):
        likely = list(map(built_in, built_in_packs()))
    return dict.fromkeys(likely, Origin.NAMES) | dict.fromkeys(named, Origin.RULES)


def bind(
    source: Source, protocols: dict[Protocol, Origin], options: Options, among: Hierarchy | None = None
) -> Bindings:
    """Bind the protocols to the trace's signals, or to those `among` a part of it. No value is read."""
    conventions, hierarchy = conventions_of(options), among or source.hierarchy
    bindings = Bindings(hierarchy, conventions, overrides_of(source, options), protocols)
    entries = _entries(options)
    bindings.required = [entry.name for entry in entries]
    entries = [entry for entry in entries if not entry.is_only_a_name]
    configured = [binding for entry in entries for binding in _bind_entry(source, entry, options)]
    ends = [_split_flow(text, options) for text in dict.fromkeys(options.flows)]
    names, end_names = (
        [name for name in own if not any(means(name, [entry.name]) for entry in entries)]
        for own in (options.interfaces, [name for pair in ends for name in pair])
    )
    discovery = _Discovery(bindings)
    is_narrowed = bool(options.interfaces or (ends and not options.rules and not bindings.required))
    if protocols and (names or not options.interfaces):
        try:
            bindings.interfaces = discovery.select(names, options.bind, is_narrowed, end_names)
        except NothingToCheckError:
            if not configured:
                raise
        bindings.skipped = [] if is_narrowed or options.bind else discovery.leftovers()
    bindings.interfaces += configured
    if ends:
        own = [each for each in configured if each.is_selected and not each.protocol.is_clockless]
        discovered = discovery.streams()
        bindings.flows = [_flow_ends(pair, own, discovered, conventions) for pair in ends]
    return bindings


def means(name: str, paths: Iterable[str]) -> bool:
    """Whether a name is one of these paths, or the end of one."""
    return any(path == name or path.endswith(f".{name}") for path in paths)


class _Discovery:
    """Finds each protocol's bindings once, and selects among them."""

    def __init__(self, inputs: Bindings) -> None:
        self._hierarchy, self._conventions = inputs.hierarchy, inputs.conventions
        self._protocols, self._overrides = inputs.protocols, inputs.overrides
        self._variants = _variants(inputs.protocols)
        self._finders: list[PairFinder] = []
        self._ambiguous: list[Signal] = []
        self._found: list[Binding] = []
        self._sought: set[Protocol] = set()

    def select(
        self, names: Sequence[str], roles: Mapping[str, str], only_named: bool, flow_ends: Sequence[str] = ()
    ) -> list[Binding]:
        """The interfaces to check, and those that may share their wires. A flow's end counts as named."""
        conventions, sought = self._conventions, list(self._variants)
        fitting = protocols_with(roles, sought) if roles else []
        found = self._discover([each for each in sought if not fitting or each.is_bus == fitting[0].is_bus])
        in_scope = [binding for binding in found if binding.is_selected]
        named = {binding for name in names for binding in find_named(name, in_scope, conventions)}
        for name in flow_ends:
            with suppress(TraceguardError):  # it need not be one of these protocols'
                named.update(find_named(name, in_scope, conventions))
        for binding in in_scope:
            binding.origin = Origin.USER if binding in named else binding.origin
            binding.is_selected = binding in named or not only_named
        if roles:
            selected = [binding for binding in found if binding.is_selected]
            bound = bind_roles(roles, fitting, selected, self._hierarchy, self._overrides.scope, conventions)
            bound.overrides = self._overrides
            found = [bound]
        self._require_a_binding([binding for binding in found if binding.is_selected])
        buses = [each for each in found if each.protocol.is_bus and each.connection.channels]
        pairs = [each for each in found if not each.protocol.is_bus]
        _yield_to_buses(pairs, buses)
        pairs = [variant for group in self._variants.values() for variant in _with_variants(pairs, group)]
        return _relevant([*buses, *sorted(pairs, key=lambda pair: not pair.protocol.is_clockless)])

    def streams(self) -> list[Binding]:
        """The bindings that may be a flow's end, whichever protocols are checked."""
        usual = likely_protocols(self._hierarchy, self._conventions.added_spellings)
        self._discover([each for each in usual if _is_clocked_stream(each) and each not in self._sought])
        return [each for each in self._found if self._is_in_scope(each) and _is_clocked_stream(each.protocol)]

    def leftovers(self) -> list[Diagnostic]:
        """The names that look like a handshake's, but are part of no interface."""
        taken = (each.signals if each.protocol.is_bus else [each.valid] for each in self._found)
        used = {signal.wires for own in taken for bound in own for signal in bound.expr.signals}
        scope = self._overrides.scope
        ports = (each for each in self._ambiguous if each.wires not in used and within(each.scope, scope))
        unpaired = (skipped for finder in self._finders for skipped in finder.leftovers(scope, used))
        return [*unpaired, *(Notice.AMBIGUOUS_PORT(signal.path) for signal in ports)]

    def _discover(self, protocols: Sequence[Protocol]) -> list[Binding]:
        origins = {protocol: self._protocols.get(protocol, Origin.NAMES) for protocol in protocols}
        buses = {protocol: origin for protocol, origin in origins.items() if protocol.is_bus}
        found, ambiguous = find_buses(self._hierarchy, buses, self._conventions)
        self._ambiguous += ambiguous
        for protocol in (protocol for protocol in protocols if not protocol.is_bus):
            self._finders.append(PairFinder(self._hierarchy, protocol, self._conventions))
            found += self._finders[-1].bindings()
        for binding in found:
            binding.origin, binding.overrides = origins[binding.protocol], self._overrides
            binding.is_selected = self._is_in_scope(binding)
        self._found += found
        self._sought.update(protocols)
        return found

    def _is_in_scope(self, binding: Binding) -> bool:
        return any(within(scope, self._overrides.scope) for scope in binding.scopes)

    def _require_a_binding(self, selected: Sequence[Binding]) -> None:
        """Refuse a run in which a named protocol and its whole family, or all protocols, bind nothing."""
        bound = {(each.protocol.family.name, each.protocol.is_built_in) for each in selected}
        wanted = [each for each in self._variants if self._protocols[each] > Origin.NAMES or not selected]
        if unbound := [each for each in wanted if (each.family.name, each.is_built_in) not in bound]:
            raise nothing_found(self._hierarchy, unbound, self._overrides.scope, self._conventions)


def _is_clocked_stream(protocol: Protocol) -> bool:
    return protocol.family.is_stream and not protocol.is_clockless


def _checked(bindings: Sequence[Binding]) -> list[Binding]:
    selected = [binding for binding in bindings if binding.is_selected]
    near = [rival for binding in selected if not binding.is_certain for rival in binding.rivals]
    variants = (variant for binding in selected for variant in binding.variants)
    far = (other for rival in near for other in rival.rivals)
    return list(dict.fromkeys([*selected, *variants, *near, *far]))


def _relevant(bindings: Sequence[Binding]) -> list[Binding]:
    """The checked pairs, and those further out that may have their wires under other id codes."""
    checked = set(_checked(bindings))
    pairs = [binding for binding in bindings if binding.is_selected and not binding.protocol.is_bus]
    unsure = [pair for pair in pairs if not pair.is_bus_channel and not (pair.is_named and pair.is_certain)]
    around_any, around_unsure = (set(enclosing(pair.scopes[0] for pair in own)) for own in (pairs, unsure))

    def may_own_wires(other: Binding) -> bool:
        if other.protocol.is_bus:
            return owns_its_wires(other) and not around_any.isdisjoint(other.scopes)
        return other.is_certain and not around_unsure.isdisjoint(other.scopes)

    return [binding for binding in bindings if binding in checked or may_own_wires(binding)]


def _variants(protocols: Mapping[Protocol, Origin]) -> dict[Protocol, list[Protocol]]:
    """Group the protocols that share their signals' names, under the one by which they are discovered."""
    groups: list[list[Protocol]] = []
    for protocol, origin in protocols.items():
        for group in groups if not protocol.is_bus and protocol.family.choose_variant else ():
            is_related = group[0].family == protocol.family and protocols[group[0]] == origin
            if is_related and all(each.variant != protocol.variant for each in group):
                group.append(protocol)
                break
        else:
            groups.append([protocol])
    return {own[0]: own for own in (sorted(own, key=lambda each: each.variant) for own in groups)}


def _with_variants(pairs: Sequence[Binding], protocols: Sequence[Protocol]) -> Iterator[Binding]:
    """Repeat the pairs of the first of these protocols under each of them, and their family's witness."""
    own = [pair for pair in pairs if pair.protocol is protocols[0]]
    if not own or not (name := protocols[0].family.witness):
        yield from own
        return
    witness = built_in(name)
    has_witness = any(each.variant == witness.variant for each in protocols)
    for protocol in protocols if has_witness else [*protocols, witness]:
        twins = {pair: replace(pair, protocol=protocol) for pair in own}
        for pair, twin in twins.items():
            twin.rivals = [twins[rival] for rival in pair.rivals]
            twin.is_selected &= protocol in protocols
            pair.variants.append(twin)  # the twins share this list
            yield twin


def _yield_to_buses(pairs: Sequence[Binding], buses: Sequence[Binding]) -> None:
    """Leave a channel to its bus. A pair on its wires stays if it has payload that the bus lacks."""
    by_wire = {signal.wiring: bus for bus in buses for signal in bus.controls.values()}
    channels = channels_by((bus for bus in buses if bus.is_selected and owns_its_wires(bus)), wiring)
    for pair in pairs:
        valid, ready = pair.valid.wiring, pair.ready.wiring
        # A module may call a bus's wires plain valid and ready, and its clock and reset are the bus's too.
        if (bus := by_wire.get(valid)) and by_wire.get(ready) is bus:
            bus.scopes += [scope for scope in pair.scopes if scope not in bus.scopes]
        if (valid, ready) in channels:
            bus, _ = channels[valid, ready]
            checked = {signal.wiring for signal in bus.signals}
            adds_payload = any(signal.wiring not in checked for signal in (*pair.payload, *pair.guesses))
            is_payload_wanted = pair.has_sure_payload or lacks_data(bus)
            is_needed = bus.protocol.family.holds_all and adds_payload and is_payload_wanted
            pair.is_selected &= pair.is_named or is_needed or not pair.protocol.is_built_in
            pair.is_bus_channel = True
            if len(bus.protocol.channels) == 1:
                bus.names += [name for name in pair.names if name not in bus.names]


def _entries(options: Options) -> list[InterfaceEntry]:
    """The configured interfaces that count. --interface and --bind narrow a run to what they name."""
    if not options.interfaces and not options.bind:
        return list(options.entries)
    return [each for each in options.entries if any(means(name, [each.name]) for name in options.interfaces)]


def _bind_entry(source: Source, entry: InterfaceEntry, common: Options) -> list[Binding]:
    options = entry.applied_to(common)
    protocols = protocols_of(source.hierarchy, load_rules(options).protocols, options)
    refuse_idle_options(protocols, options._replace(params=entry.params), set())
    overrides = overrides_of(source, options, entry.name)
    inputs = Bindings(source.hierarchy, conventions_of(options), overrides, protocols)
    try:
        return _Discovery(inputs).select([entry.name], options.bind, only_named=True)
    except TraceguardError:
        if not entry.bind:
            raise
    # Its name is then none that discovery knows, but the user's own for what `bind` connects.
    found = _Discovery(inputs).select([], options.bind, only_named=False)
    for binding in found:
        binding.names = [entry.name, *binding.names]
    return found


def _split_flow(text: str, options: Options) -> list[str]:
    if options.bind:
        raise TraceguardError(
            "--bind makes one interface, and a flow needs two. Bind each end under [[interfaces]] in "
            "traceguard.toml, or choose fields with --flow-fields."
        )
    ends = [name.strip() for name in re.split(r":(?![^\[]*\])", text)]
    if len(ends) != 2 or not all(ends):
        raise TraceguardError(f"--flow takes SOURCE:SINK, the names of two interfaces, not {text!r}.")
    return ends


def _flow_ends(
    names: Sequence[str], configured: list[Binding], discovered: list[Binding], conventions: Conventions
) -> FlowEnds:
    """Find each end among the configured interfaces, or else among the discovered ones."""
    ends = []
    for name in names:
        found = matching(name, configured, conventions) or find_named(name, discovered, conventions)
        depth = min(len(each.scopes[0]) for each in found)  # the outermost wins, as with any partial name
        outermost = [each for each in found if len(each.scopes[0]) == depth]
        distinct = {(each.valid.wiring, each.ready.wiring): each for each in reversed(outermost)}
        ends.append(own := [each for each in outermost if each in distinct.values()])
        if len({each.valid.wiring for each in own}) > 1 or not own[0].protocol.family.is_stream:
            choice = listed(dict.fromkeys(each.name for each in own), "or")
            raise TraceguardError(f"--flow: {name!r} could be {choice}. An end is one channel, so name one.")
    source, sink = ends[0][0], ends[1][0]
    if source.valid.path == sink.valid.path:
        flow = ":".join(names)
        raise TraceguardError(f"--flow {flow}: both names mean {source.name}, so nothing lies between.")
    return FlowEnds(*ends)
