"""A bus pack on one bus: its assertions, and a tracker for the rules about transactions."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace
from importlib import import_module

import numpy as np

from traceguard.binding.caveats import allowed
from traceguard.binding.domain import IN_RESET
from traceguard.checks.assertions import Rule
from traceguard.checks.buses.connection import Connection
from traceguard.checks.buses.run import Block, Fault, Run
from traceguard.checks.buses.screen import Screen, about_offers
from traceguard.checks.buses.streams import Stream, stream_fields
from traceguard.checks.buses.tracker import Knowledge, Tracker
from traceguard.checks.buses.unknowns import judge_payload
from traceguard.checks.channel import Channel, reset_rises
from traceguard.checks.handshake_monitor import ChannelMonitor
from traceguard.checks.results import Check, Moment, Violation
from traceguard.checks.traffic import Wait
from traceguard.checks.words import record_words
from traceguard.errors import TraceguardError, listed
from traceguard.sva.attempts import Disabling
from traceguard.sva.evaluator import Evaluator, Samples
from traceguard.sva.tree import Assertion
from traceguard.waves.logic import Mask
from traceguard.waves.sampling import Edges

SILENCE = 64  # cycles after which a bus that was joined in mid-traffic is presumed to owe nothing
_TRACKERS = {
    "axi": "axi.Axi",
    "stream": "streams.Stream",
    "avalon_st": "streams.AvalonStream",
    "apb": "apb.Apb",
    "ahb": "ahb.Ahb",
    "wishbone": "wishbone.Wishbone",
    "avalon_mm": "avalon.Avalon",
    "tilelink": "tilelink.TileLink",
}


class BusMonitor(ChannelMonitor):
    def __init__(self, connection: Connection, context: int) -> None:
        bus, assertions = connection.bus, list(connection.assertions())
        channels = {name: Channel(wired.valid, wired.taken) for name, wired in connection.channels.items()}
        only = next(iter(channels)) if len(channels) == 1 else ""
        channel_of = {assertion.name: channel or only for assertion, channel, _ in assertions}
        rules = [Rule(assertion, bus.name, ports) for assertion, _, ports in assertions]
        controls_first = bus.controls | bus.roles
        super().__init__(rules, controls_first.values(), context, channels, channel_of)
        self._columns = {role: column for column, role in enumerate(controls_first, 1)}
        self._connection = connection
        self._tracked = {rule.assertion.name: rule for rule in connection.tracked}
        self.assertions = {assertion.name: assertion for assertion, _, _ in assertions}
        self.assertions |= {name: rule.assertion for name, rule in self._tracked.items()}
        self._tallies = {name: _new_check(rule.assertion, bus.name) for name, rule in self._tracked.items()}
        self._doubted: dict[str, Check] = {}  # failures that may be none, which must not hide those that are
        self._screened = {
            assertion.name: sides
            for assertion, channel, ports in assertions
            if channel and (sides := about_offers(assertion, ports, channels[channel].offer))
        }
        self._screens: dict[str, Screen] = {}
        self._edges: Edges | None = None
        self._silent_for = self._period_start = 0
        self.was_midway = False  # it had traffic that no reset came before
        self._tracker = _tracker_class(bus.kind)(connection, self._traffic)

    def feed(self, samples: Samples) -> None:
        super().feed(samples)
        self._edges, self._screens = None, {}
        if not len(samples.edges) and reset_rises(samples)[0]:
            self._restart(Knowledge.MIDWAY)

    def end_segment(self) -> None:
        super().end_segment()
        self._restart(Knowledge.MIDWAY)

    @property
    def has_passed_over(self) -> bool:
        return self._tracker.has_passed_over

    @property
    def is_firm(self) -> bool:
        return self._tracker.is_firm

    def checks(self) -> list[Check]:
        checks = super().checks()
        for name, tally in self._tallies.items():
            doubted = self._doubted.get(name)
            checks.append(
                doubted.copy(triggered=tally.triggered) if doubted and not tally.failures else tally.copy()
            )
        excuses = self._tracker.excuses()
        for check in checks:
            if reason := self.assertions[check.rule].attributes.get("warning"):
                check.caveat = allowed(reason)
            check.weaken(excuses.get(check.rule), self._tracker.misgiving)
        return [check for check in checks if excuses.get(check.rule, "") is not None]

    def start_period(self, time: int) -> None:
        super().start_period(time)
        self._period_start = time
        for check in (*self._tallies.values(), *self._doubted.values()):
            check.start_period(time)

    def waits(self, interface: str) -> Iterator[Wait]:
        for name, wired in self._connection.channels.items():
            yield from self.stall(interface, name, wired.sender, wired.awaited)
        yield from self._tracker.waits(interface, self.last_cycle)

    def tried(self, rule: str, count: int) -> None:
        if rule in self._tallies:
            self._tallies[rule].triggered += count

    def failed(self, fault: Fault) -> None:
        check = self._tallies.get(fault.rule)
        if check and fault.caveat:
            blank = _new_check(self.assertions[fault.rule], check.interface)
            check = self._doubted.setdefault(
                fault.rule, replace(blank, caveat=fault.caveat, period_start=self._period_start)
            )
        if check:
            check.failures += fault.failures
            if check.first_violation is None or fault.cycle < check.first_violation.cycle:
                check.first_violation = self._tracked_violation(check, fault)

    def _tracked_violation(self, check: Check, fault: Fault) -> Violation:
        assert self._edges
        rule = self._tracked[fault.rule]
        marks, message = rule.assertion.attributes, rule.assertion.message or ""
        time = self._edges.time(fault.cycle - self._edges.first_cycle)
        start = min(fault.start or Moment(fault.cycle, time), Moment(fault.cycle, time))
        roles = marks["shows"].split() if "shows" in marks else self._roles_of(rule.channel or "")
        labels = {
            self._columns[role]: self.probes[self._columns[role]].label
            for role in roles
            if role in self._columns
        }
        detail = (
            f"{self._connection.bus.roles[fault.signal].label} has an x or z"
            if fault.signal
            else fault.detail
        )
        return Violation(
            fault.rule,
            check.interface,
            fault.cycle,
            time,
            *start,
            marks["blame"],
            f"{message}: {detail}" if detail else message,
            waveform=self._recorder.capture(labels, start.cycle, fault.cycle),
            details={"signal": fault.signal} if fault.signal else {},
        )

    def _roles_of(self, channel: str) -> list[str]:
        """Its handshake, then its payload."""
        wired, signals = self._connection.channels[channel], self._connection.signals
        handshake = {*wired.valid.walk(), *wired.taken.walk()}
        return [role for role in signals if signals[role] in handshake] + [
            field.role for field in wired.fields
        ]

    def _shown(self, rule: Rule) -> dict[int, str]:
        channel = self._channel_of[rule.check.rule]
        own = {self._columns[role] for role in self._roles_of(channel)} if channel else set()
        if rule.check.kind != "hold":
            own = set(sorted(own)[:2])
        return {column: self.probes[column].label for column in sorted(own | super()._shown(rule).keys())}

    def _waiting_since(self) -> Iterable[int]:
        return [*super()._waiting_since(), *(wait.cycle for wait in self._tracker.waits("", self.last_cycle))]

    def _observe(self, samples: Samples, evaluate: Evaluator) -> None:
        super()._observe(samples, evaluate)
        self._edges = samples.edges
        screened = {self._channel_of[rule] for rule in self._screened}
        self._screens = {name: Screen(evaluate, self.channels[name].offered) for name in screened}
        if isinstance(self._tracker, Stream):
            (channel,) = self.channels.values()
            record_words(self._traffic, channel, stream_fields(self._connection), evaluate, samples.edges)
        block = Block(self._connection, self.channels, evaluate, samples.edges, self)
        in_reset, rows = evaluate.truth(IN_RESET), len(samples.edges)
        pulses = _pulses(samples, in_reset)
        cuts = np.flatnonzero(np.diff(in_reset, prepend=~in_reset[0]) | pulses[:-1]).tolist()
        for start, stop in zip(cuts, [*cuts[1:], rows], strict=True):
            if in_reset[start]:
                self._restart(Knowledge.SURE)
                continue
            if pulses[start]:
                self._restart(Knowledge.MIDWAY)
            self._track(block, start, stop)
        if pulses[-1]:
            self._restart(Knowledge.MIDWAY)

    def _advance(self, rule: Rule, samples: Samples, disabling: Disabling | None) -> None:
        sides = self._screened.get(rule.check.rule) if disabling is None else None
        passed = self._screens[self._channel_of[rule.check.rule]].passes(*sides) if sides else None
        if passed is None:
            super()._advance(rule, samples, disabling)
        else:
            rule.check.triggered += passed

    def _restart(self, knowledge: Knowledge) -> None:
        self._tracker.clear()
        self._tracker.knowledge = knowledge
        self._silent_for = 0

    def _track(self, block: Block, start: int, stop: int) -> None:
        tracker = self._tracker
        for name, rule in self._tracked.items():
            if rule.channel:
                judge_payload(Run(block, start, stop), rule.channel, name)
        if tracker.knowledge is Knowledge.MIDWAY and tracker.ledgers:
            self.was_midway |= any(channel.offered[start:stop].any() for channel in self.channels.values())
            for pause in self._silences(Run(block, start, stop)):
                tracker.feed(Run(block, start, pause))
                start = pause
                if not any(tracker.waits("", self.last_cycle)):
                    tracker.clear()
                    tracker.knowledge = Knowledge.PRESUMED
                    break
        if start < stop:
            tracker.feed(Run(block, start, stop))

    def _silences(self, run: Run) -> list[int]:
        """The rows before which the bus has been silent for just long enough."""
        busy = np.logical_or.reduce([channel.offered[run.span] for channel in self.channels.values()])
        rows = np.concatenate(
            [[run.start - 1 - self._silent_for], run.rows(busy | run.truth("readdatavalid")), [run.span.stop]]
        )
        self._silent_for = int(rows[-1] - 1 - rows[-2])
        pauses = rows[:-1][np.diff(rows) > SILENCE] + 1 + SILENCE
        return [pause for pause in pauses.tolist() if pause > run.start]


def _pulses(samples: Samples, in_reset: Mask) -> Mask:
    """Where a reset came and went before an edge, or after the last. The design may have missed it."""
    pulses = reset_rises(samples)
    pulses[:-1] &= ~in_reset
    return pulses


def _new_check(assertion: Assertion, interface: str) -> Check:
    return Check(assertion.name, interface, kind=assertion.attributes.get("kind"), place=assertion.place)


def _tracker_class(kind: str) -> type[Tracker]:
    if kind not in _TRACKERS:
        raise TraceguardError(
            f"A pack's `bus` attribute must be {listed(_TRACKERS, 'or', most=9)}, not {kind!r}."
        )
    module, _, name = _TRACKERS[kind].partition(".")
    found: type[Tracker] = getattr(import_module(f"{__package__}.{module}"), name)
    return found
