"""Read a design's state register as the states of a table."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from traceguard.checks.machines.table import State, spelling
from traceguard.errors import TraceguardError
from traceguard.kernels.numbering import Numbering
from traceguard.sva.expr import Expr
from traceguard.waves.logic import Logic, numbers, words
from traceguard.waves.values import unpacked_text

LOOKUP_BITS = 16  # values up to this wide index an array, and wider ones are hashed


class Register:
    """Bits are matched by number. A string, or a vector that holds ASCII, is matched by spelling."""

    def __init__(self, expr: Expr, states: Sequence[State]) -> None:
        self.expr = expr
        is_string = expr.op == "signal" and expr.detail.is_text
        self.is_text = is_string or all(isinstance(state.encoding, str) for state in states)
        self.illegal = len(states)  # the number of every unknown or undeclared encoding
        self._numbers: dict[int | str, int] = {}
        for number, state in enumerate(states):
            encoding = state.name if is_string and isinstance(state.encoding, int) else state.encoding
            self._refuse_misfit(state, encoding)
            if self._numbers.setdefault(spelling(encoding), number) != number:
                raise TraceguardError(
                    f"{state.place}: another state is spelt {encoding!r} too, but for case."
                )
        self._lookup = None
        if expr.width <= LOOKUP_BITS and not self.is_text:
            self._lookup = np.full(1 << expr.width, self.illegal, np.int64)
            self._lookup[np.array(list(self._numbers))] = list(self._numbers.values())

    def decode(self, values: Logic) -> NDArray[np.int64]:
        if self._lookup is not None:
            states = self._lookup.take(numbers(values.value).view(np.int64), mode="clip")
        else:
            rows = words(values.value)
            seen = Numbering(rows.shape[1])
            places = seen.numbers(rows)
            distinct = Logic.from_words(values.width, seen.rows.view(np.uint64))
            states = np.array([self._state(distinct, row) for row in range(len(distinct))], np.int64)[places]
        if values.unknown is not None:
            states[values.is_unknown()] = self.illegal
        return states

    def spell(self, values: Logic, row: int) -> str:
        """A value that is no state."""
        if self.is_text:
            return unpacked_text(values, row)
        return f"{values.width}'b{values.text(row)}"

    def _state(self, values: Logic, row: int) -> int:
        encoding = unpacked_text(values, row) if self.is_text else int(values.text(row), 2)
        return self._numbers.get(spelling(encoding), self.illegal)

    def _refuse_misfit(self, state: State, encoding: int | str) -> None:
        width = self.expr.width
        if isinstance(encoding, int) and encoding >> width:
            raise TraceguardError(f"{state.place}: {encoding} does not fit the register's {width} bits.")
        if isinstance(encoding, str) and (not self.is_text or 8 * len(encoding) > width):
            raise TraceguardError(
                f"{state.place}: {encoding!r} is text, but the register is {width} bits. "
                "Write a number without quotes, such as 2 or 0b10."
            )
