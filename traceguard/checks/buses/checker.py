"""Check every bus that was recognised."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence
from functools import partial

from traceguard.binding.buses import AXI_WAYS, Bus, alike, names_of
from traceguard.binding.candidate import Probe
from traceguard.binding.caveats import NEVER_TRANSFERS, UNCONNECTED, UNDRIVEN, Caveat, allowed, unsure
from traceguard.binding.domain import Domain, Subject, Timing
from traceguard.binding.view import View
from traceguard.checks.buses.connection import Connection
from traceguard.checks.buses.monitor import BusMonitor
from traceguard.checks.checker import next_edge_warning
from traceguard.checks.claims import Claim
from traceguard.checks.domains import (
    DomainChecker,
    interface_of,
    note_clocking,
    unbroken_rules,
    worst_of_each_rule,
)
from traceguard.checks.options import Options
from traceguard.checks.results import Check, TraceResult, Violation
from traceguard.errors import listed
from traceguard.sva.tree import Assertion
from traceguard.waves.sampling import EVERY_SAMPLE
from traceguard.waves.signals import Signal

_SOURCES = {"axi": "IHI 0022E", "stream": "IHI 0051A", "ahb": "IHI 0033B", "wishbone": "Wishbone B3 rule"}


class Buses(DomainChecker):
    _domains: dict[Bus, Domain[BusMonitor]]

    def __init__(
        self,
        buses: Sequence[Bus],
        timing: Timing,
        options: Options,
        sampled_after: Sequence[Signal],
        lists: bool,
    ) -> None:
        self._options = options
        self._lists = lists
        is_capture = timing.clock == EVERY_SAMPLE
        connections = [Connection(bus, options.params, is_capture) for bus in buses]
        self.connections = {each.bus: each for each in connections if each.channels}
        self._domains = {
            bus: self._domain(connection, timing)
            for bus, connection in self.connections.items()
            if bus.is_selected
        }
        controls = [probe.expr for bus in self._domains for probe in (*bus.controls.values(), bus.offer)]
        super().__init__(timing, controls, sampled_after)
        self.signals = [
            s for bus in self._domains for probe in bus.roles.values() for s in probe.expr.signals
        ]
        self.signals += [signal for domain in self._domains.values() for signal in domain.signals]
        self.clocks = [clock for domain in self._domains.values() for clock in domain.clocks]

    @property
    def claims(self) -> Iterator[Claim]:
        """The channels of every bus, selected or not. A stream without a ready takes no wire from a pair.

        Nor do signals that we put together.
        """
        for bus, connection in self.connections.items():
            if len(bus.controls) <= 1 or bus.sharing.roles:
                continue
            for name, wired in connection.channels.items():
                yield Claim(
                    names=bus.names,
                    prefix=f"{name}." if bus.kind in ("axi", "tilelink") else "",
                    offer=wired.valid,
                    accept=wired.taken,
                    controls=[probe.expr for probe in bus.controls.values()],
                    wires=frozenset(probe.wiring for probe in bus.roles.values()),
                    lacks_data=bus.kind == "stream" and "tdata" not in bus.roles,
                    holds=bus.kind in ("axi", "stream"),
                    scopes=bus.scopes,
                    is_selected=bus.is_selected,
                )

    def _domain(self, connection: Connection, timing: Timing) -> Domain[BusMonitor]:
        channels = list(connection.channels.values())
        valids, payload = (
            [wired.valid for wired in channels],
            [field.expr for field in channels[0].fields[:2]],
        )
        answers = [probe.expr for probe in connection.bus.controls.values() if probe.expr != valids[0]]
        subject = Subject(connection.bus.scopes, connection.bus.stem, valids, answers, payload)
        return Domain(subject, timing, partial(self._monitor, connection))

    def _monitor(self, connection: Connection) -> BusMonitor:
        monitor = BusMonitor(connection, self._options.context)
        if self._lists:
            monitor.keep_transactions()
        return monitor

    def finish(self, result: TraceResult, next_edge: View | None) -> None:
        groups = (
            alike(list(self._domains), self._likeness) if len(self._domains) > 1 else [list(self._domains)]
        )
        joined_midway = []
        for group in filter(None, groups):
            if all(self._is_copy(bus, list(bus.controls.values()), result) for bus in group):
                continue
            names, domain = names_of(group), self._domains[group[0]]
            note_clocking(domain, names[0], any(bus.is_named for bus in group), result)
            monitor = domain.monitor
            checks = self._checks(names[0], group)
            paths = {role: probe.path for role, probe in group[0].roles.items()}
            result.interfaces.append(interface_of(domain, names, group[0].pack.name, paths))
            result.checks += checks
            result.waits += monitor.waits(names[0])
            joined_midway += [names[0]] if monitor.was_midway and monitor.transfers else []
            if next_edge and domain.clock in next_edge.edges:
                passing = unbroken_rules(checks)
                late = monitor.next_edge_violations(domain.samples(next_edge))
                result.warnings += [next_edge_warning(each) for each in late if each.rule in passing][:1]
        if joined_midway:
            result.notes.append(
                f"No reset comes before the traffic on {listed(joined_midway)}, so the trace may start in "
                "mid-traffic. A response or a burst's length may then be due to an earlier request."
            )

    def _likeness(self, bus: Bus) -> dict[str, Hashable]:
        """Wires that stand still look alike without being one. A select counts if it leaves transfers out."""
        is_moving = any(self._wires.toggled(probe.expr) for probe in bus.controls.values())
        probes: dict[str, Probe | None] = dict(bus.controls)
        if bus.select or bus.is_managers:
            probes["select"] = bus.select if self._domains[bus].monitor.has_passed_over else None
        return {
            role: probe and (self._wires.likeness(probe.expr) if is_moving else probe.wiring)
            for role, probe in probes.items()
        }

    def _checks(self, name: str, group: Sequence[Bus]) -> list[Check]:
        """An alias may add payload to hold. It may also lack what the other rules need to be right."""
        every = []
        for bus in group:
            monitor = self._domains[bus].monitor
            for check in monitor.checks():
                if bus is group[0] or (check.kind == "hold" and not bus.sharing.roles):
                    check.interface = name
                    self._qualify(check, monitor.assertions[check.rule], bus)
                    every.append(check)
        checks = worst_of_each_rule(every)
        # Tracked rules are declared for a whole pack, so some have no signals here.
        return [check for check in checks if check.triggered or self._applies(check, group[0])]

    def _is_spare(self, bus: Bus) -> bool:
        """A module may have two ports for one bus, and answer on both."""
        return not self._domains[bus].monitor.stalls and self._only_others_transfer(bus)

    def _only_others_transfer(self, bus: Bus) -> bool:
        has_traffic = any(domain.monitor.transfers for domain in self._domains.values())
        return has_traffic and not self._domains[bus].monitor.transfers

    def _is_unused_channel(self, check: Check, bus: Bus) -> bool:
        """A port that only writes may leave the valids of its read channels open, and the other way round."""
        channels, name = self.connections[bus].channels, check.rule.partition(".")[0]
        way = next((way for way in AXI_WAYS if name in way), None)
        if way is None or not self._wires.floats(channels[name].valid):
            return False
        return not any(self._wires.was_high(channels[own].valid) for own in way if own in channels)

    def _applies(self, check: Check, bus: Bus) -> bool:
        assertion = self._domains[bus].monitor.assertions.get(check.rule)
        if assertion is None or "tracked" not in assertion.attributes:
            return True
        marks = assertion.attributes
        return "shows" in marks and marks.get("needs", marks["shows"].split()[0]) in bus.roles

    def _qualify(self, check: Check, assertion: Assertion, bus: Bus) -> None:
        side, dut = assertion.attributes.get("blame"), self._options.dut
        sides = {port.marks.get("from") for port in bus.pack.ports.values()}
        check.is_assumption |= bool(dut and dut in sides and side != dut)
        domain = self._domains[bus]
        check.weaken(*(() if bus.is_named else self._caveats(check, assertion, bus)))
        is_proven = bus.is_named or (domain.monitor.transfers > 0 and not bus.sharing.roles)
        check.is_firm = not check.failures or (is_proven and domain.monitor.is_firm and domain.is_firm)
        if check.kind == "reset":
            check.kind = "known"  # like those, it is tried on a bus on which nothing happens
        if violation := check.first_violation:
            violation.interface, violation.is_environments_fault = check.interface, check.is_assumption
            _cite(violation, assertion, bus)

    def _caveats(self, check: Check, assertion: Assertion, bus: Bus) -> Iterator[Caveat]:
        """Those that naming the bus would lift."""
        marks = assertion.attributes
        if not any(
            self._wires.was_known(p.expr)
            for p in ([bus.offer] if bus.sharing.roles else bus.controls.values())
        ):
            yield UNDRIVEN
        if self._is_unused_channel(check, bus):
            yield UNCONNECTED
        if check.kind == "reset" and not any(self._wires.toggled(p.expr) for p in bus.controls.values()):
            yield allowed("its handshake is tied off, so it may not be in use")
        if check.kind == "reset" and not self._options.reset:
            yield unsure("that side may have another reset", dismiss="--reset with that side's own")
        if bus.kind == "axi" and not _is_surely_a_port(bus):
            if "shows" in marks:
                yield unsure("these handshakes have no address, and may not be a whole port")
            if self._only_others_transfer(bus):
                yield NEVER_TRANSFERS
        if len(bus.controls) == 1 and not self._domains[bus].monitor.transfers:
            yield unsure("it has no ready and never transfers, so it may not be in use")
        if bus.sharing.may_be_inner:
            yield unsure("it may be a stage behind a port, which is checked by itself")
        if marks.get("blame") == "subordinate" and check.kind != "known" and self._is_spare(bus):
            yield unsure("its manager never asks, while others do, so it may not be in use")


def _is_surely_a_port(bus: Bus) -> bool:
    return bus.pack.name != "axi_lite" or not bus.roles.keys().isdisjoint(("awaddr", "araddr"))


def _cite(violation: Violation, assertion: Assertion, bus: Bus) -> None:
    """Add the rule's customary name and the section of its specification."""
    marks, roles = assertion.attributes, {probe.label: role for role, probe in bus.roles.items()}
    readings = violation.readings = [reading for reading in violation.readings if reading.label in roles]
    if marks.get("kind") == "hold":
        culprits = [r.label for r in readings if r.old is not None]
    else:
        culprits = [r.label for r in readings if r.new == "1"]
    signal = violation.details.pop("signal", None) or next((roles[label] for label in culprits), "payload")
    customary = marks.get("customary", "").replace("{signal}", signal.upper()) or None
    section = f"{_SOURCES.get(bus.kind, '')} {marks['section']}".strip() if "section" in marks else None
    violation.details |= {"customary": customary, "section": section}
    violation.facts += [(label, text) for label, text in (("known as", customary), ("see", section)) if text]
