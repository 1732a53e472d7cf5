"""One machine on one clock: its faulty arcs, its first violation, and whether a race explains them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from traceguard.checks.fsm import stepping
from traceguard.checks.fsm.elaboration import BoundMachine
from traceguard.checks.fsm.findings import Divergence, FaultyArc, Kind
from traceguard.checks.fsm.replay import Replay, Replayed
from traceguard.checks.fsm.stepping import NONE, UNEXPECTED
from traceguard.checks.observations import Check, CheckKind, Violation
from traceguard.checks.recorder import Recorder, Row, Waveform
from traceguard.kernels.numbering import Numbering
from traceguard.protocols.traffic import Moment
from traceguard.sva import expr as ex
from traceguard.sva.evaluator import Samples, changes_of
from traceguard.sva.expr import Expr
from traceguard.waves.hierarchy.signals import Signal
from traceguard.waves.logic import Logic
from traceguard.waves.values import hexadecimal

RACE_DIVERGENCES = 2
_MOST_STEPS_SHOWN = 3
_IN_RESET, _GOLDEN, _SEEN, _TRUTHS = range(4)  # the first columns that are recorded


class MachineMonitor:
    """Replays one machine, counts its faults by arc, and draws the first."""

    def __init__(self, bound: BoundMachine, scope: str, reset_lines: Sequence[Expr], context: int) -> None:
        self._bound = bound
        self._reset_lines = reset_lines
        self._recorder = Recorder(context)
        self._tally = Check(bound.table.name, scope, CheckKind.MACHINE)
        self.replay = Replay(bound, reset_lines)
        self.faulty: dict[Divergence, FaultyArc] = {}
        # From the first fault on, a second replay takes the events after the edge, until it fails too.
        self._late: Replay | None = None
        self._steady = {signal.wires for signal in (*bound.observed, *bound.addressing)}
        self._may_race = [signal for signal in bound.stimuli if signal.wires not in self._steady]
        self._raced: set[Signal] = set()

    def feed(self, samples: Samples) -> None:
        if block := self.replay.advance(samples):
            self._recorder.begin(samples.edges, _columns(self._bound, block))
            if len(block.faults):
                self._count(block, samples)
            self._recorder.end([])
            self.replay.release()
        if self._late and not self._late.fault_count:
            self._replay_late(self._late, samples)

    def end_segment(self) -> None:
        for replay in filter(None, [self.replay, self._late]):
            replay.end_segment()
        self._recorder.forget()

    def start_period(self, time: int) -> None:
        self._tally.start_period(time)

    def check(self) -> Check:
        check = self._tally.snapshot(triggered=self.replay.steps)
        check.periods = [period._replace(first=self._drawn(period.first)) for period in check.periods]
        check.first_violation = check.first_violation and self._drawn(check.first_violation)
        return check

    def _drawn(self, first: Violation) -> Violation:
        assert first.waveform
        violation = replace(first, waveform=MachineWaveform(first.waveform, self._bound, first.cycle))
        is_cured = self._late and self._late.steps and not self._late.fault_count and self._raced
        if is_cured and self.replay.fault_count >= RACE_DIVERGENCES:
            violation.blame = "race"
            violation.race_sign = "every divergence vanishes when the events are read after the edge"
            violation.raced = [signal for signal in self._may_race if signal in self._raced]
        return violation

    def _replay_late(self, late: Replay, samples: Samples) -> None:
        for signal in self._may_race:
            if samples.of(signal).differs(samples.edges.sample(samples.changes(signal), after=True)).any():
                self._raced.add(signal)
        after = {signal.wires for signal in self._may_race}
        after |= {wires for wires in self._steady if wires in samples.sampled_after}
        late.advance(samples._replace(sampled_after=after))
        late.release()

    def _count(self, block: Replayed, samples: Samples) -> None:
        groups = Numbering(stepping.ROW).numbers(block.faults[:, : stepping.ROW])
        _, firsts, counts = np.unique(groups, return_index=True, return_counts=True)
        for fault, count in zip(block.faults[firsts].tolist(), counts.tolist(), strict=True):
            row = fault[stepping.ROW]
            divergence = self._divergence(fault, samples)
            alike = divergence._replace(actual=None) if divergence.kind == "illegal" else divergence
            if alike not in self.faulty or self._tally.first_violation is None:
                moment = Moment(samples.edges.first_cycle + row, samples.edges.time(row))
                found = FaultyArc(divergence, 0, moment, self._key(block, row))
                self.faulty.setdefault(alike, found)
                if self._tally.first_violation is None:
                    cycle_of_tick_0 = samples.edges.first_cycle - block.first_tick
                    self._tally.first_violation = self._violation(found, fault, cycle_of_tick_0)
                self._late = self._late or Replay(self._bound, self._reset_lines, is_reset_racy=True)
            self.faulty[alike].count += count
            self._tally.failures += count

    def _divergence(self, fault: list[int], samples: Samples) -> Divergence:
        machine, register = self._bound.table, self._bound.register
        cause, source, arc, first_event, expected, actual, row, *_ = fault
        states = dict(enumerate(machine.names))
        kind = _kind(cause, source, expected, actual)
        shown = states.get(actual)
        if kind == "illegal" and register:
            changes = changes_of(register.expr, samples.changes)
            after = any(signal.wires in samples.sampled_after for signal in register.expr.signals)
            shown = register.spell(samples.edges.sample(changes, after), row)
        event = (arc != NONE and machine.arcs[arc].event) or dict(enumerate(machine.events)).get(first_event)
        golden_arc = None if arc == NONE else arc
        state, target = states.get(source), states.get(expected)
        return Divergence(kind, state, event, target, shown, golden_arc, by_outputs=not register)

    def _key(self, block: Replayed, row: int) -> str | None:
        key = self._bound.key
        return key and f"{key.width}'h{hexadecimal(block.evaluate(key).text(row))}"

    def _violation(self, faulty: FaultyArc, fault: list[int], cycle_of_tick_0: int) -> Violation:
        machine, start = self._bound.table, faulty.first
        if fault[stepping.START_TICK] != NONE:
            start = Moment(cycle_of_tick_0 + fault[stepping.START_TICK], fault[stepping.START_TIME])
        trail = [(cycle_of_tick_0 + tick, machine.arcs[arc]) for tick, arc in self.replay.first_trail]
        trail = [] if self._late else trail  # only the very first fault has one
        steps = [f"cycle {cycle}: {arc}" for cycle, arc in trail if cycle < start.cycle][-_MOST_STEPS_SHOWN:]
        facts = [("key", f"{machine.key.text} is {faulty.key}")] if machine.key else []
        if faulty.divergence.arc is not None:
            entry = machine.arcs[faulty.divergence.arc].entry
            facts.append(("arc", f"{Path(entry.file).name}:{entry.line}"))
        if not self._bound.register and (outputs := machine.outputs.get(faulty.divergence.expected or "")):
            facts.append(("expected", outputs.text))
        facts += [("" if place else "led by", step) for place, step in enumerate(steps)]
        return Violation(
            machine.name,
            self._tally.interface,
            *faulty.first,
            *start,
            "design",
            str(faulty.divergence),
            waveform=self._recorder.capture({}, start.cycle, faulty.first.cycle),
            facts=facts,
            details=faulty.divergence.as_json() | {"key": faulty.key},
        )


def _kind(cause: int, source: int, expected: int, actual: int) -> Kind:
    if cause == UNEXPECTED:
        return "unexpected"
    if actual == NONE:
        return "illegal"
    if source == NONE:
        return "wrong"
    return "spurious" if expected == source else "missing" if actual == source else "wrong"


def _columns(bound: BoundMachine, block: Replayed) -> list[Logic]:
    """List the columns to record for a machine's waveform."""
    planes = (plane.view(np.uint64).reshape(len(block.golden), -1) for plane in (block.seen, block.truths))
    seen, truths = (Logic.from_words(64 * plane.shape[1], plane) for plane in planes)
    plain = (block.evaluate(expr) for _, expr in _plain_rows(bound))
    return [block.in_reset, Logic(32, block.golden.view(np.uint32)), seen, truths, *plain]


def _plain_rows(bound: BoundMachine) -> list[tuple[str, Expr]]:
    """List the rows that are drawn as bits: the key, valid, and the signals behind outputs and events."""
    addressing = (bound.table.key, bound.key), (bound.table.valid, bound.valid)
    rows = [(given.text, expr) for given, expr in addressing if given and expr]
    signals = bound.stimuli if bound.register else [*bound.observed, *bound.stimuli]
    rows += [(signal.name, ex.of_signal(signal)) for signal in signals if not signal.is_text]
    return list({expr: (label, expr) for label, expr in rows}.values())


class MachineWaveform(Waveform):
    """A waveform that shows a machine's states and events by name."""

    def __init__(self, recorded: Waveform, bound: BoundMachine, failing: int) -> None:
        labels = {_TRUTHS + 1 + place: label for place, (label, _) in enumerate(_plain_rows(bound))}
        labels = {_IN_RESET: "in reset"} | labels
        super().__init__(labels, recorded.excerpt, recorded.last_cycle, recorded.attempt)
        self._bound = bound
        self._failing = failing

    @property
    def rows(self) -> list[Row]:
        machine = self._bound.table
        states = dict(enumerate(machine.names))
        events = [
            "+".join(name for bit, name in enumerate(machine.events) if truths >> bit & 1) or "-"
            for truths in self._numbers(_TRUTHS)
        ]
        in_reset, *plain = super().rows
        named = {"event": events, "golden": [states.get(state, "?") for state in self._numbers(_GOLDEN)]}
        if self._bound.register:
            named["actual"] = [states.get(state, "?") for state in self._numbers(_SEEN)]
        if self._bound.key:
            named = {label: self._of_own_key(cells, plain[0].cells) for label, cells in named.items()}
        return [in_reset, *(Row(label, cells, is_text=True) for label, cells in named.items()), *plain]

    def _of_own_key(self, cells: list[str], keys: list[str]) -> list[str]:
        own = keys[self.cycles.index(self._failing)]
        return [cell if key == own else "." for cell, key in zip(cells, keys, strict=True)]

    def _numbers(self, column: int) -> list[int]:
        values = self.excerpt.columns[column]
        return [int(values.text(row), 2) for row in range(len(values))]
