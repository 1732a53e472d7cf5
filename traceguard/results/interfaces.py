"""Turn the observations of bindings into interfaces, and give their checks the caveats that apply."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from traceguard.binding.aliases import bus_names, channels_by, group_buses, lacks_data, owns_its_wires
from traceguard.binding.bind import Bindings
from traceguard.binding.binding import Binding, BoundSignal, Origin, wiring
from traceguard.binding.clocks import ClockNames
from traceguard.binding.placement import is_clocking_block, is_on_outer_ports
from traceguard.binding.reset_fit import ResetLine, condition_text
from traceguard.binding.wires import Wires
from traceguard.checks.observations import Check, CheckKind, InterfaceObservation, end_warning
from traceguard.diagnostics import NAMING_IT, Caveat, Diagnostic, Notice
from traceguard.errors import TraceguardError
from traceguard.protocols.elaboration import PAYLOAD_RULE
from traceguard.results.pairing import choose_variants, settle_pairs
from traceguard.results.result import Interface, TraceResult

# CPUs cancel the transfers on their inner pairs in 3% of the stalls or more. A rarer failure is a bug.
_STALLS_PER_FAILURE = 40
_KEPT_WORDS_PER_FAILURE = 10


class InterfaceResolver:
    """Resolves the interfaces that were bound under one set of overrides. Its outcome is in `result`."""

    def __init__(
        self, bindings: Bindings, own: Sequence[Binding], seen: Iterable[InterfaceObservation], wires: Wires
    ) -> None:
        self._hierarchy, self._wires = bindings.hierarchy, wires
        self._clock_names = ClockNames(bindings.hierarchy, bindings.conventions)
        self._seen = {each.binding: each for each in seen}
        self.result = TraceResult("")
        self._buses: dict[Binding, Interface] = {}
        buses = [binding for binding in own if binding.protocol.is_bus]
        self._has_traffic = any(self._seen[bus].traffic.transfers for bus in buses if bus in self._seen)
        self._add_buses([bus for bus in buses if bus in self._seen])
        candidates = [binding for binding in own if not binding.protocol.is_bus]
        try:
            pairs = choose_variants(candidates, self._seen, wires)
        except TraceguardError as error:
            self.result.error = str(error)
        else:
            self._add_pairs(pairs, list(filter(owns_its_wires, buses)))

    def _add_buses(self, buses: Sequence[Binding]) -> None:
        in_mid_traffic = []
        for group in group_buses(buses, self._likeness):
            if all(self._is_clocking_block(bus) for bus in group):
                continue
            names, leader = bus_names(group), self._seen[group[0]]
            checks = []
            for bus in group:
                seen = self._seen[bus]
                is_proven = bus.is_named or (seen.traffic.transfers > 0 and not bus.sharing.roles)
                is_firm = is_proven and seen.clocking.is_firm and bool(seen.decoder and seen.decoder.is_firm)
                # An alias may add payload to keep stable, but may lack what the other rules need.
                for check in seen.checks:
                    if seen is leader or (check.kind is CheckKind.STABILITY and not bus.sharing.roles):
                        checks.append(_judged(check, names[0], bus, self._bus_caveats(check, seen), is_firm))
            is_named = any(bus.is_named for bus in group)
            interface = self._add(group[0], names, is_named, [leader], _worst_of_each(checks))
            self._buses |= dict.fromkeys(group, interface)
            in_mid_traffic += names[:1] if leader.starts_in_mid_traffic and leader.traffic.transfers else []
        if in_mid_traffic:
            self.result.diagnostics.append(Notice.STARTS_IN_MID_TRAFFIC(interfaces=in_mid_traffic))

    def _add_pairs(self, pairs: Mapping[Binding, Diagnostic | None], buses: Sequence[Binding]) -> None:
        wires, result = self._wires, self.result
        seen = {pair: self._seen[pair] for pair in pairs if pair in self._seen}
        counted = (own for pair, own in seen.items() if pair.is_selected or not own.exchange)
        self._has_traffic |= any(own.traffic.transfers for own in counted)
        settled, skipped = settle_pairs(list(pairs), seen, wires, buses, self._has_traffic)
        result.diagnostics += skipped
        by_likeness, by_wiring = channels_by(buses, wires.likeness), channels_by(buses, wiring)
        flushed: dict[str, Sequence[ResetLine]] = {}
        for pair, members, caveat, warning in settled:
            checks = self._pair_checks(pair, members, [caveat, pairs[members[0].binding]])
            handshake = pair.valid.expr, pair.ready.expr
            is_live = any(map(wires.toggled, handshake))
            channels, key = (by_likeness, wires.likeness) if is_live else (by_wiring, wiring)
            is_own = pair.is_named or not pair.protocol.is_built_in
            if not is_own and (channel := channels.get(tuple(map(key, handshake)))):
                self._add_to_bus(*channel, pair, checks)
            elif not self._is_clocking_block(pair):
                self._add(pair, pair.names, pair.is_named, members, checks)
                result.diagnostics += filter(None, [warning])
                flushed |= {pair.name: members[0].clocking.flushes} if members[0].flushed_a_stall else {}
        if flushed:
            names = dict.fromkeys(line.signal.label for lines in flushed.values() for line in lines)
            result.diagnostics.append(Notice.FLUSHED(interfaces=list(flushed), flushes=list(names)))
        clockless = (p for p in pairs if p.is_selected and p.variants and p.protocol.is_clockless)
        if any("MAX_WAIT" in pair.overrides.params for pair in clockless):
            result.diagnostics.append(Notice.CLOCKLESS_WAIT())

    def _add(
        self,
        binding: Binding,
        names: Sequence[str],
        is_named: bool,
        members: Sequence[InterfaceObservation],
        checks: Sequence[Check],
    ) -> Interface:
        """Add one interface to the result. One that could not be checked is an error if the user named it."""
        result, name, seen = self.result, names[0], members[0]
        clocking, signals = seen.clocking, {role: own for role, own in binding.roles.items() if own}
        interface = Interface(
            name, list(names[1:]), binding.protocol.name, binding.scopes, *clocking[:3], signals, seen.traffic
        )
        interface.lacks_payload = bool(binding.protocol.payload_role) and not binding.payload
        result.interfaces.append(interface)
        result.checks += checks
        result.waits += (wait._replace(interface=name) for wait in seen.waits)
        for line in clocking.ignored_resets:
            result.diagnostics.append(Notice.IGNORED_RESET(line.path, interface=name))
        if (obstacle := clocking.obstacle(name)) and is_named:
            result.error = result.error or str(obstacle)
        elif obstacle:
            result.diagnostics.append(obstacle)
        elif clocking.hid_traffic:
            result.diagnostics.append(Notice.UNKNOWN_RESET(name, reset=condition_text(clocking.resets)))
        passing = {c.rule for c in checks if c.status in ("pass", "vacuous") and not c.caveats}
        if late := [v for each in members for v in each.next_edge_violations if v.rule in passing]:
            result.diagnostics.append(end_warning(replace(late[0], interface=name)))
        return interface

    def _add_to_bus(self, bus: Binding, channel: str, pair: Binding, checks: Sequence[Check]) -> None:
        """Merge a pair into the bus whose channel it is. It adds only the payload that the bus lacks."""
        if (interface := self._buses.get(bus)) is None:
            return
        is_single, is_bare = len(bus.protocol.channels) == 1, lacks_data(bus)
        interface.aliases += [name for name in pair.names if name not in interface.names and is_single]
        if is_bare:
            known = {signal.path for signal in interface.bound}
            interface.signals |= {s.label: [s] for s in (*pair.payload, *pair.guesses) if s.path not in known}
        rule = PAYLOAD_RULE if is_single else f"{channel}.{PAYLOAD_RULE}"
        for check in checks if bus.protocol.family.holds_all else ():
            is_news = check.status == "fail" or (check.status == "suspect" and is_bare)
            if check.rule == PAYLOAD_RULE and is_news:
                found = check.amended(rule=rule, interface=interface.name)
                own = [c for c in self.result.checks if (c.rule, c.interface) == (rule, interface.name)]
                if all(found.urgency < each.urgency for each in own):
                    self.result.checks = [*(each for each in self.result.checks if each not in own), found]

    def _likeness(self, bus: Binding) -> dict[str, Hashable]:
        """A key for the wire of each of a bus's controls. A select counts if it leaves transfers out."""
        is_moving = any(self._wires.toggled(signal.expr) for signal in bus.controls.values())
        signals: dict[str, BoundSignal | None] = dict(bus.controls)
        if bus.select or bus.is_managers_view:
            decoder = self._seen[bus].decoder
            signals["select"] = bus.select if decoder and decoder.has_passed_over else None
        # Wires that stand still look alike without being one.
        return {
            role: s and (self._wires.likeness(s.expr) if is_moving else s.wiring)
            for role, s in signals.items()
        }

    def _is_clocking_block(self, binding: Binding) -> bool:
        """Whether it is a clocking block's copy that nobody named. If so, it is listed as skipped."""
        controls, wires = list(binding.controls.values()), self._wires
        if binding.is_named or not is_clocking_block(controls, self._hierarchy, self._clock_names, wires):
            return False
        self.result.diagnostics.append(Notice.CLOCKING_BLOCK(controls[0].path))
        return True

    def _bus_caveats(self, check: Check, seen: InterfaceObservation) -> Iterator[Diagnostic]:
        bus, wires, family = seen.binding, self._wires, seen.binding.protocol.family
        controls, channels = [signal.expr for signal in bus.controls.values()], bus.connection.channels
        is_left_out = self._has_traffic and not seen.traffic.transfers
        if not any(map(wires.was_known, [bus.valid.expr] if bus.sharing.roles else controls)):
            yield Caveat.UNDRIVEN()
        # A port that only writes may leave the valids of its read channels open, and the other way round.
        name = check.rule.partition(".")[0]
        group = next((group for group in family.channel_groups if name in group), ())
        valids = [channels[each].valid for each in group if each in channels]
        if group and wires.floats(channels[name].valid) and not any(map(wires.was_high, valids)):
            yield Caveat.UNCONNECTED()
        if check.kind is CheckKind.RESET and not any(map(wires.toggled, controls)):
            yield Caveat.TIED_OFF()
        if check.kind is CheckKind.RESET and not bus.overrides.reset:
            yield Caveat.OTHER_RESET()
        if family.is_whole_port and not family.is_whole_port(bus.protocol, bus.roles):
            if any(rule.assertion.name == check.rule and not rule.channel for rule in bus.connection.tracked):
                yield Caveat.PARTIAL_PORT()
            if is_left_out:
                yield Caveat.NEVER_TRANSFERS()
        if len(controls) == 1 and not seen.traffic.transfers:
            yield Caveat.NO_READY()
        yield from bus.caveats.values()
        # A module may have two ports for one bus, and answer on both.
        is_idle = is_left_out and not seen.traffic.stalls
        if is_idle and check.blame == "subordinate" and check.kind is not CheckKind.KNOWN:
            yield Caveat.SPARE_PORT()

    def _pair_checks(
        self, pair: Binding, members: Sequence[InterfaceObservation], caveats: Sequence[Diagnostic | None]
    ) -> list[Check]:
        is_plain = pair.origin is Origin.NAMES and not pair.is_bus_port and not pair.variants
        has_failed = any(check.failures for seen in members for check in seen.checks)
        is_inner = is_plain and has_failed and not is_on_outer_ports(pair, self._hierarchy, self._clock_names)
        # Later traffic may show a pair to be no handshake, or favour a rival or a variant.
        is_open = is_inner or not pair.is_certain
        has_variants = pair.protocol.is_clockless and sum(each.is_selected for each in pair.variants) > 1
        checks = []
        for seen in members:
            is_proven = pair.is_named or (seen.traffic.transfers > 0 and not is_open)
            is_firm = is_proven and seen.clocking.is_firm and not has_variants
            for check in seen.checks:
                own = [*filter(None, caveats), *self._pair_caveats(check, pair, seen, is_inner)]
                checks.append(_judged(check, pair.name, pair, own, is_firm))
                checks[-1].failed_cycles = check.failed_cycles if is_inner else ()
        return _worst_of_each(checks)

    def _pair_caveats(
        self, check: Check, pair: Binding, seen: InterfaceObservation, is_inner: bool
    ) -> Iterator[Diagnostic]:
        wires, valid = self._wires, pair.valid.expr
        if check.kind is CheckKind.STABILITY and Caveat.MAY_WITHDRAW in pair.caveats:
            yield pair.caveats[Caveat.MAY_WITHDRAW]
        if not wires.was_known(valid) and not wires.was_known(pair.ready.expr):
            yield Caveat.UNDRIVEN()
        if wires.floats(valid) and self._has_traffic:
            yield Caveat.UNCONNECTED()
        is_tentative = "tentative" in pair.protocol.attributes and pair.origin is Origin.NAMES
        if is_tentative and not wires.was_high(valid):
            yield Caveat.NEVER_REQUESTED()
        if is_inner and check.kind is not CheckKind.WAIT and not _keeps_stability(seen):
            yield Caveat.INNER_PAIR()


def _judged(check: Check, name: str, binding: Binding, caveats: Iterable[Diagnostic], is_firm: bool) -> Check:
    """A check under its interface's name, with the caveats that naming the interface has not lifted."""
    lifted = NAMING_IT if binding.is_named else None
    standing = tuple(caveat for caveat in (*check.caveats, *caveats) if caveat.code.confirm != lifted)
    is_firm = is_firm or not check.failures
    return check.amended(interface=name, caveats=standing, failed_cycles=(), is_firm=is_firm)


def _worst_of_each(checks: Iterable[Check]) -> list[Check]:
    """Keep the worst check of each rule. Aliases may have different payloads, and so different results."""
    by_rule: dict[str, list[Check]] = {}
    for check in checks:
        by_rule.setdefault(check.rule, []).append(check)
    return [min(own, key=lambda check: check.urgency) for own in by_rule.values()]


def _keeps_stability(seen: InterfaceObservation) -> bool:
    """Whether a pair's failures are rare among stalls that show the rule to be kept."""
    failures, latencies = max(seen.stability_failures, 1), seen.traffic.latencies.get("word", Counter())
    has_stalls = seen.traffic.stalls >= _STALLS_PER_FAILURE * failures
    return has_stalls and latencies.total() - latencies[0] >= _KEPT_WORDS_PER_FAILURE * failures
