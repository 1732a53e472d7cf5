"""Step a bound machine through one block after another, under its resets and gaps."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from traceguard.checks.fsm import stepping
from traceguard.checks.fsm.elaboration import LOOKUP_BITS, BoundMachine
from traceguard.checks.fsm.stepping import FORGET, LOSE, PULSE, RESET, SKIP
from traceguard.kernels import expect_work
from traceguard.kernels.numbering import Numbering
from traceguard.protocols.channel import IN_RESET
from traceguard.sva.evaluator import Evaluator, Samples, changes_of
from traceguard.sva.expr import Expr
from traceguard.waves.changes import Changes
from traceguard.waves.logic import Logic, Mask, word_count, words

_WORK_PER_EDGE = 64  # in bytes of a dump


class Controls:
    """Turns resets and gaps into the flags that tell the kernel what to do at each edge."""

    def __init__(self, lines: Sequence[Expr], latency: int) -> None:
        self._lines = lines  # behind IN_RESET, which is also true while the state has never been known
        self._signals = [signal for line in lines for signal in line.signals]
        self._released: set[Expr] = set()
        self._on_pulse = PULSE if latency == 1 else FORGET  # a pulse may or may not drop what is in flight
        self._was_in_reset = self._pulsed = self._has_toggled = self._has_started = False
        self._is_after_gap = True

    def end_segment(self) -> None:
        self._was_in_reset = self._pulsed = False
        self._is_after_gap = True

    def in_reset(self, samples: Samples, after: bool = False) -> Mask:
        after = after or self._is_sampled_after(samples)
        return samples.edges.sample(samples.changes(IN_RESET.detail), after).value

    def is_uncertain(self, samples: Samples, in_reset: Mask) -> Mask:
        """Mark the edges at which IN_RESET is true for a line that has turned x or z since its release."""
        is_unknown = np.zeros(len(in_reset), bool)
        for line in self._lines:
            if line in self._released and not in_reset.any():
                continue
            levels = samples.edges.sample(changes_of(line, samples.changes), self._is_sampled_after(samples))
            is_released = ~levels.is_unknown() & ~in_reset
            was_released = np.logical_or.accumulate(is_released) | (line in self._released)
            is_unknown |= was_released & levels.is_unknown() & in_reset
            if was_released.any():
                self._released.add(line)
        return is_unknown

    def _is_sampled_after(self, samples: Samples) -> bool:
        return any(signal.wires in samples.sampled_after for signal in self._signals)

    def advance(self, samples: Samples, in_reset: Mask, is_uncertain: Mask) -> NDArray[np.uint8]:
        """Return the flags of each edge in a block."""
        steps, values = samples.changes(IN_RESET.detail)
        control = np.zeros(len(in_reset) + 1, np.uint8)  # the extra one is the next block's first
        control[np.searchsorted(samples.edges.steps, steps[values.value[1:]], side="right")] = self._on_pulse
        uncertain = np.flatnonzero(is_uncertain)
        # A reset shows at once, or after the edge.
        control[uncertain] = control[uncertain + 1] = self._on_pulse
        control[0] |= self._on_pulse * self._pulsed
        control, self._pulsed = control[:-1], bool(control[-1])
        if self._was_in_reset or in_reset.any():
            follows_reset = np.append(self._was_in_reset, in_reset)
            control[follows_reset[:-1]] = 0
            control[in_reset] = RESET | PULSE
            # The first edge of a reset is not skipped: it shows the last arc, unless reset is asynchronous.
            control[in_reset & follows_reset[:-1]] |= SKIP
            self._was_in_reset = bool(follows_reset[-1])
        if not self._has_started:
            self._start(samples, in_reset, control)
        if self._is_after_gap and len(control):
            control[0] |= FORGET
            self._is_after_gap = False
        return control

    def _start(self, samples: Samples, in_reset: Mask, control: NDArray[np.uint8]) -> None:
        """Forget the state at the first edge out of reset, unless a line's change shows a real reset."""
        running = np.flatnonzero(~in_reset)[:1]
        for steps, values in map(samples.changes, self._signals):
            known = ~values.is_unknown()
            toggles = steps[known[1:] & known[:-1]]
            if len(running):
                toggles = toggles[toggles <= samples.edges.steps[running[0]]]
            self._has_toggled |= bool(len(toggles))
        self._has_started = bool(len(running))
        if not self._has_toggled:
            control[running] |= FORGET


class Replayed(NamedTuple):
    """What the replay saw at each edge of a block."""

    in_reset: Logic
    truths: NDArray[np.int64]  # a bit for each condition
    seen: NDArray[np.int64]  # the design's state, or a bit for each state whose outputs hold
    golden: NDArray[np.int32]
    faults: NDArray[np.int64]  # with the fields that `stepping` names
    first_tick: int  # ticks count the edges that were replayed
    evaluate: Evaluator


class Replay:
    """Steps a golden machine beside the design, block after block."""

    def __init__(self, bound: BoundMachine, reset_lines: Sequence[Expr], is_reset_racy: bool = False) -> None:
        self._bound = bound
        self._is_reset_racy = is_reset_racy  # an edge in whose timestamp reset changes may see either level
        self._controls = Controls(reset_lines, bound.table.latency)
        self._evaluator = Evaluator()
        self._looking_back = [expr for expr in (*bound.conditions, *bound.outputs) if expr.looks_back]
        self._table = _table(bound)
        self._run = np.zeros(stepping.TAKEN + 1 + len(bound.table.arcs), np.int64)
        self._memory = np.zeros((0, self._table[stepping.SLOT_SIZE]), np.int64)
        self._keys = Numbering(word_count(bound.key.width if bound.key else 1))
        self._ticks = 0
        self.unknown_events = self.unknown_keys = self.unknown_resets = 0  # edges out of reset

    @property
    def steps(self) -> int:
        return int(self._run[stepping.STEPS])

    @property
    def fault_count(self) -> int:
        return int(self._run[stepping.FAULTS])

    @property
    def taken(self) -> list[int]:
        """For each arc, how often it applied and a later edge showed what the design did."""
        return [int(count) for count in self._run[stepping.TAKEN + 1 :]]

    @property
    def first_trail(self) -> list[tuple[int, int]]:
        """The tick and arc of the last changes of state up to the first fault, oldest first."""
        entries = sorted(filter(None, self._run[stepping.FIRST_TRAIL : stepping.TAKEN].tolist()))
        return [divmod(entry - (1 << stepping.ARC_BITS), 1 << stepping.ARC_BITS) for entry in entries]

    def end_segment(self) -> None:
        self._controls.end_segment()
        self._evaluator = Evaluator()

    def release(self) -> None:
        self._evaluator.release()

    def advance(self, samples: Samples) -> Replayed | None:
        """Replay a block. Returns None if it has no edge."""
        may_reset = self._controls.in_reset(samples)
        is_uncertain = self._controls.is_uncertain(samples, may_reset)
        in_reset = may_reset & ~is_uncertain
        self.unknown_resets += int(np.count_nonzero(is_uncertain))
        control = self._controls.advance(samples, in_reset, is_uncertain)
        rows = len(control)
        if not rows:
            return None
        expect_work(rows * _WORK_PER_EDGE)
        evaluate = self._evaluator.advance(rows, samples.of)
        truths = packed([evaluate.truth(condition) for condition in self._bound.conditions])
        seen = self._seen(samples, evaluate)
        if self._is_reset_racy:
            raced = may_reset != self._controls.in_reset(samples, after=True)
            control[raced] = control[raced] & ~np.uint8(RESET) | SKIP | LOSE
        self._skip_resets(control, in_reset, seen)
        self._skip_blind_edges(control, evaluate)
        slots = self._slots(evaluate)
        golden, faults = np.empty(rows, np.int32), np.empty((2 * rows, stepping.FAULT_SIZE), np.int64)
        edges = rows, self._ticks, samples.edges.times(), control, slots, truths, seen
        count = stepping.step_machines(self._table, self._run, self._memory, *edges, golden, faults)
        self._ticks += rows
        reset = Logic(1, in_reset, is_uncertain if is_uncertain.any() else None)
        return Replayed(reset, truths, seen, golden, faults[:count], self._ticks - rows, evaluate)

    def _seen(self, samples: Samples, evaluate: Evaluator) -> NDArray[np.int64]:
        register = self._bound.register
        if register is None:
            return packed([evaluate.truth(output) for output in self._bound.outputs])
        if register.expr.op != "signal":
            return register.decode(evaluate(register.expr))
        steps, values = changes_of(register.expr, samples.changes)  # fewer than the edges, and may be wide
        states = Changes(steps, Logic(64, register.decode(values)))
        after = register.expr.detail.wires in samples.sampled_after
        return np.ascontiguousarray(samples.edges.sample(states, after).value)

    def _skip_resets(self, control: NDArray[np.uint8], in_reset: Mask, seen: NDArray[np.int64]) -> None:
        """Skip edges in reset, as it may mask outputs or clear what is in flight. Read a plain register."""
        bound = self._bound
        if in_reset.any():
            is_plain = bound.key is None and bound.table.latency == 1
            unreadable = seen == bound.register.illegal if bound.register and is_plain else True
            control[in_reset & unreadable] |= SKIP

    def _skip_blind_edges(self, control: NDArray[np.uint8], evaluate: Evaluator) -> None:
        bound = self._bound
        control[: max(map(evaluate.rows_without_history, self._looking_back), default=0)] |= SKIP | LOSE
        if bound.valid:
            control |= ~evaluate.truth(bound.valid) * np.uint8(SKIP)
        events = [evaluate(event) for event in bound.events]
        if bound.key and evaluate(bound.key).unknown is not None:
            unknown = evaluate(bound.key).is_unknown()
            happens = np.logical_or.reduce([event.is_true() for event in events]) if events else True
            lost = unknown & happens & (control & SKIP == 0)  # any key's machine may have moved
            self.unknown_keys += int(np.count_nonzero(lost))
            control[unknown] |= SKIP
            control[lost] |= LOSE
        if unknown_events := [event.is_unknown() for event in events if event.unknown is not None]:
            is_judged = control & (SKIP | RESET) == 0
            self.unknown_events += int(np.count_nonzero(np.logical_or.reduce(unknown_events) & is_judged))

    def _slots(self, evaluate: Evaluator) -> NDArray[np.int32]:
        key = self._bound.key
        if key is None:
            slots, count = np.zeros(evaluate.rows, np.int32), 1
        elif key.width <= LOOKUP_BITS:
            slots, count = evaluate(key).value.astype(np.int32), 1 << key.width
        else:
            slots, count = self._keys.numbers(words(evaluate(key).value)), self._keys.count
        if count > len(self._memory):
            known = self._memory
            self._memory = np.zeros((max(count, 2 * len(known)), known.shape[1]), np.int64)
            self._memory[: len(known)] = known
        return slots


def packed(masks: Sequence[Mask]) -> NDArray[np.int64]:
    """Pack the masks into a row of words for each edge, with a bit for each mask."""
    result = np.zeros((len(masks[0]), word_count(len(masks))), np.int64)
    for first in range(0, len(masks), 8):
        byte = np.zeros(len(result), np.uint8)
        for mask in reversed(masks[first : first + 8]):
            byte += byte
            byte += mask.view(np.uint8)
        result.view(np.uint8)[:, first // 8] = byte
    return result


def _table(bound: BoundMachine) -> NDArray[np.int64]:
    machine = bound.table
    numbers = {name: number for number, name in enumerate(machine.names)}
    truth_words = word_count(len(bound.conditions))
    most_guesses = 1 if bound.register and machine.latency == 1 else len(numbers)
    queue_at = stepping.FIRST_GUESS + 2 * most_guesses
    header = {
        stepping.STATES: len(numbers),
        stepping.INITIAL: numbers[machine.initial],
        stepping.LATENCY: machine.latency,
        stepping.EVENTS: len(machine.events),
        stepping.NEEDS_ARC: machine.needs_an_arc,
        stepping.TRUTH_WORDS: truth_words,
        stepping.FIT_WORDS: 0 if bound.register else word_count(len(numbers)),
        stepping.SLOT_SIZE: queue_at + machine.latency * (stepping.TRUTHS + truth_words),
        stepping.QUEUE_AT: queue_at,
        stepping.ARCS_AT: stepping.FIRST_ARCS + len(numbers) + 1,
    }
    first_arcs = np.searchsorted([numbers[arc.source] for arc in machine.arcs], range(len(numbers) + 1))
    arcs = [(*needs, numbers[arc.target]) for arc, needs in zip(machine.arcs, bound.needs, strict=True)]
    fields = [header[field] for field in range(len(header))]
    return np.concatenate([fields, first_arcs, np.ravel(arcs)], dtype=np.int64)
