"""Assertions on some channels, and what their stalls and transfers add to them."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from traceguard.binding.candidate import Candidate, Probe
from traceguard.binding.domain import IN_RESET, IS_CLEARED
from traceguard.checks.assertions import AssertionMonitor, Rule
from traceguard.checks.cancellations import MOST_FAILURES
from traceguard.checks.channel import Channel
from traceguard.checks.results import Check, Moment
from traceguard.checks.traffic import Traffic, Wait
from traceguard.checks.words import fields_of, record_words
from traceguard.sva.attempts import Failures
from traceguard.sva.evaluator import Evaluator, Samples
from traceguard.sva.expr import Expr
from traceguard.waves.signals import Signal


class ChannelMonitor(AssertionMonitor):
    """`channel_of` has the channel that a rule is about, by the rule's name."""

    def __init__(
        self,
        rules: Sequence[Rule],
        probes: Iterable[Probe],
        context: int,
        channels: Mapping[str, Channel],
        channel_of: Mapping[str, str],
    ) -> None:
        super().__init__(rules, [Probe("reset", "in reset", IN_RESET), *probes], context)
        self.channels = channels
        self.last_cycle = 0
        self._channel_of = channel_of
        self._traffic = Traffic()

    def keep_transactions(self) -> None:
        self._traffic.transactions = []

    @property
    def transfers(self) -> int:
        return sum(channel.transfers for channel in self.channels.values())

    @property
    def stalls(self) -> int:
        return sum(channel.stalls for channel in self.channels.values())

    @property
    def stalled_since(self) -> Moment | None:
        return min(filter(None, (channel.stalled_since for channel in self.channels.values())), default=None)

    @property
    def traffic(self) -> Traffic:
        return replace(self._traffic, channels={name: each.traffic for name, each in self.channels.items()})

    def feed(self, samples: Samples) -> None:
        super().feed(samples)
        for channel in self.channels.values():
            channel.release()

    def end_segment(self) -> None:
        super().end_segment()
        for channel in self.channels.values():
            channel.stalled_since = None

    def checks(self) -> list[Check]:
        checks = super().checks()
        for channel in self.channels.values():
            channel.blame_races(checks)
        return checks

    def stall(self, interface: str, channel: str, waiter: str, awaited: str) -> list[Wait]:
        """The wait of a channel that is still stalled."""
        since = self.channels[channel].stalled_since
        return (
            [Wait(interface, waiter, awaited, *since, self.last_cycle - since.cycle, True)] if since else []
        )

    def _observe(self, samples: Samples, evaluate: Evaluator) -> None:
        self.last_cycle = samples.edges.first_cycle + len(samples.edges) - 1
        self._traffic.cycles += len(samples.edges) - int(np.count_nonzero(evaluate.truth(IN_RESET)))
        for channel in self.channels.values():
            channel.observe(samples, evaluate)

    def _channel(self, rule: Rule) -> Channel | None:
        return self.channels.get(self._channel_of.get(rule.check.rule, ""))

    def _stalled_since(self, rule: Rule, start: int, samples: Samples) -> Moment | None:
        channel = self._channel(rule) if rule.check.kind in ("hold", "wait") else None
        return channel.stall_start(start - samples.edges.first_cycle, samples.edges) if channel else None

    def _note_failures(self, rule: Rule, failures: Failures, samples: Samples) -> None:
        if rule.check.kind == "hold" and (channel := self._channel(rule)):
            channel.note_hold_failures(rule.check.rule, failures, samples)

    def _waiting_since(self) -> Iterable[int]:
        stalls = (channel.stalled_since for channel in self.channels.values())
        return [*super()._waiting_since(), *(since.cycle for since in stalls if since)]


class HandshakeMonitor(ChannelMonitor):
    """A pack on one pair of signals."""

    def __init__(self, candidate: Candidate, rules: Sequence[Rule], context: int) -> None:
        self._name = candidate.pack.roles[0].name
        channels = {self._name: Channel(candidate.offer.expr, candidate.accept.expr)}
        super().__init__(
            rules, candidate.probes, context, channels, {r.check.rule: self._name for r in rules}
        )
        self._fields: Mapping[str, Expr] = {}
        self.clears: Sequence[Signal] = ()  # they pause the hold rules
        self.cleared_a_stall = False
        self.failed_cycles: dict[str, list[int]] = {}  # the first few of each hold rule

    @property
    def delayed_transfers(self) -> int:
        """The words that waited, and were then accepted."""
        latencies = self._traffic.latencies.get("word")
        return latencies.total() - latencies[0] if latencies else 0

    def keep_words(self, candidate: Candidate) -> None:
        self.keep_transactions()
        self._fields = fields_of(candidate)

    def waits(self, interface: Candidate) -> list[Wait]:
        return self.stall(interface.name, self._name, "sender", interface.accept.label)

    def _observe(self, samples: Samples, evaluate: Evaluator) -> None:
        super()._observe(samples, evaluate)
        channel = self.channels[self._name]
        record_words(self._traffic, channel, self._fields, evaluate, samples.edges)
        if self.clears and not self.cleared_a_stall:
            is_waiting = channel.stalled | channel.after_stall
            self.cleared_a_stall = bool((is_waiting & evaluate.truth(IS_CLEARED)).any())

    def _note_failures(self, rule: Rule, failures: Failures, samples: Samples) -> None:
        super()._note_failures(rule, failures, samples)
        if rule.check.kind == "hold":
            cycles = self.failed_cycles.setdefault(rule.check.rule, [])
            cycles += np.sort(failures.cycles)[: MOST_FAILURES - len(cycles)].tolist()

    def _shown(self, rule: Rule) -> dict[int, str]:
        return {column: probe.label for column, probe in enumerate(self.probes)}
