"""The rows of a machine's waveform, with states and events by name."""

from __future__ import annotations

import numpy as np

from traceguard.checks.fsm.elaboration import BoundMachine
from traceguard.checks.fsm.replay import Replayed
from traceguard.checks.recorder import Row, Waveform
from traceguard.sva import expr as ex
from traceguard.waves.logic import Logic

_IN_RESET, _GOLDEN, _SEEN, _TRUTHS = range(4)


def columns(bound: BoundMachine, block: Replayed) -> list[Logic]:
    """What a recorder keeps."""
    seen, truths = (
        plane.view(np.uint64).reshape(len(block.golden), -1) for plane in (block.seen, block.truths)
    )
    return [
        block.in_reset,
        Logic(32, block.golden.view(np.uint32)),
        Logic.from_words(64 * seen.shape[1], seen),
        Logic.from_words(64 * truths.shape[1], truths),
        *(block.evaluate(expr) for _, expr in _plain_rows(bound)),
    ]


def _plain_rows(bound: BoundMachine) -> list[tuple[str, ex.Expr]]:
    """The key, and the signals behind the outputs and events."""
    rows = [
        (given.text, expr)
        for given, expr in ((bound.table.key, bound.key), (bound.table.valid, bound.valid))
        if given and expr
    ]
    signals = bound.stimuli if bound.register else [*bound.observed, *bound.stimuli]
    rows += [(signal.name, ex.of_signal(signal)) for signal in signals if not signal.is_text]
    return list({expr: (label, expr) for label, expr in rows}.values())


class MachineWaveform(Waveform):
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
        named = [
            Row("event", events, is_text=True),
            Row("golden", [states.get(state, "?") for state in self._numbers(_GOLDEN)], is_text=True),
        ]
        if self._bound.register:
            named.append(
                Row("actual", [states.get(state, "?") for state in self._numbers(_SEEN)], is_text=True)
            )
        if self._bound.key:
            named = [self._of_own_key(row, keys=plain[0].cells) for row in named]
        return [in_reset, *named, *plain]

    def _of_own_key(self, row: Row, keys: list[str]) -> Row:
        own = keys[self.cycles.index(self._failing)]
        return row._replace(
            cells=[cell if key == own else "." for cell, key in zip(row.cells, keys, strict=True)]
        )

    def _numbers(self, column: int) -> list[int]:
        values = self.excerpt.columns[column]
        return [int(values.text(row), 2) for row in range(len(values))]
