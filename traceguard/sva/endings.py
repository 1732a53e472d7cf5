"""`.triggered`: the cycles in which a match of a sequence ends, wherever it began."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from traceguard.kernels import Bytes, Indexes, expect_work, kernel
from traceguard.sva.automaton import Automaton
from traceguard.waves.logic import Mask


class Endings:
    def __init__(self, automaton: Automaton) -> None:
        states = len(automaton.moves)  # one more, past these, takes the moves that lead nowhere
        moves = [(state, move) for state, own in enumerate(automaton.moves) for move in own]
        self._guards = {
            actions: row for row, actions in enumerate(dict.fromkeys(m.actions for _, m in moves))
        }
        self._program = np.array(
            [
                (state, self._guards[m.actions], m.ends, states if m.target is None else m.target)
                for state, m in moves
            ],
            np.int32,
        )
        self._active = np.zeros(states + 1, np.uint8)

    def advance(self, atoms: Sequence[Mask], rows: int) -> Mask:
        guards = np.ones((len(self._guards), rows), bool)
        for guard, actions in zip(guards, self._guards, strict=True):
            for atom, holds in actions:
                guard &= atoms[atom] == holds
        ended, states = np.zeros(rows, np.uint8), len(self._active)
        expect_work(rows * len(self._program))
        scratch = np.zeros(states, np.uint8)
        _follow(
            self._program,
            len(self._program),
            guards.view(np.uint8),
            self._active,
            scratch,
            states,
            ended,
            rows,
        )
        return ended.view(bool)


@kernel
def _follow(
    program: Indexes,
    moves: int,
    guards: Bytes,
    active: Bytes,
    coming: Bytes,
    states: int,
    ended: Bytes,
    rows: int,
) -> int:
    for row in range(rows):
        active[0] = 1
        for line in range(0, 4 * moves, 4):
            taken = active[program[line]] & guards[program[line + 1] * rows + row]
            ended[row] |= taken & program[line + 2]
            coming[program[line + 3]] |= taken
        for state in range(states):
            active[state] = coming[state]
            coming[state] = 0
    return rows
