"""Some cycles in a row, out of reset, as a tracker of transactions sees them."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from itertools import pairwise
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from traceguard.binding.caveats import Caveat
from traceguard.checks.buses.connection import Connection
from traceguard.checks.buses.tables import UNKNOWN, Table
from traceguard.checks.channel import Channel, Numbers
from traceguard.checks.results import Moment
from traceguard.sva.evaluator import Evaluator
from traceguard.waves.logic import Logic, Mask, words
from traceguard.waves.sampling import Edges
from traceguard.waves.values import as_texts


class Fault(NamedTuple):
    """The first of some failures of a tracked rule."""

    rule: str
    failures: int
    cycle: int
    start: Moment | None
    detail: str
    caveat: Caveat | None
    signal: str = ""


class Tally(Protocol):
    def tried(self, rule: str, count: int) -> None: ...
    def failed(self, fault: Fault) -> None: ...


class Block(NamedTuple):
    connection: Connection
    channels: Mapping[str, Channel]
    evaluate: Evaluator
    edges: Edges
    tally: Tally


class Run:
    """Rows count from the start of the block. Masks cover the run alone."""

    def __init__(self, block: Block, start: int, stop: int) -> None:
        self.connection, self.channels, self.evaluate, self.edges, self._tally = block
        self._block, self.start = block, start
        self.span = slice(start, stop)
        self.first_cycle, self.last_cycle = (self.edges.first_cycle + row for row in (start, stop - 1))

    def split(self, rows: Iterable[int]) -> list[Run]:
        """The parts that start at these rows, and the one before them."""
        return [Run(self._block, *bounds) for bounds in pairwise(sorted({self.start, *rows, self.span.stop}))]

    def rows(self, mask: Mask) -> Numbers:
        return np.flatnonzero(mask) + self.start

    def cycles(self, rows: Numbers) -> Numbers:
        return rows + self.edges.first_cycle

    def column(self, role: str) -> Logic | None:
        expr = self.connection.value(role)
        return expr and self.evaluate(expr)

    def truth(self, role: str) -> Mask:
        column = self.column(role)
        return np.zeros(self.span.stop - self.start, bool) if column is None else column[self.span].is_true()

    def numbers(self, role: str, rows: Numbers, unknown: int = 0) -> Numbers:
        """The low 64 bits. `unknown` stands for a value with an x or z, and for one that has no signal."""
        column = self.column(role)
        if column is None:
            return np.full(len(rows), unknown)
        values = words(column.value.take(rows, axis=0))[:, 0].astype(np.int64)
        if column.unknown is not None:
            values[column[rows].is_unknown()] = unknown
        return values

    def texts(self, role: str, rows: Numbers) -> NDArray[np.object_]:
        """In hexadecimal, or None where the trace has no such signal."""
        column = self.column(role) if self.connection.has(role) else None
        return np.array([None] * len(rows) if column is None else as_texts(column[rows]), object)

    def transfers(self, channel: str) -> Table:
        """The handshakes of a channel, each with the edge at which it was first offered."""
        rows = self.rows(self.channels[channel].taken[self.span])
        shown, shown_time = self.channels[channel].first_offered(rows, self.edges)
        return Table(
            row=rows, cycle=self.cycles(rows), time=self.edges.times(rows), shown=shown, shown_time=shown_time
        )

    def beats(self, channel: str, key: str | None, last: str | None) -> Table:
        """A row where a beat is first offered (`fresh`) and where it is `taken`, which may be the same."""
        fresh, taken = self.channels[channel].fresh, self.channels[channel].taken
        rows = self.rows((fresh | taken)[self.span])
        return self.pulses(rows, key, last).with_columns(fresh=fresh.take(rows), taken=taken.take(rows))

    def pulses(self, rows: Numbers, key: str | None = None, last: str | None = None) -> Table:
        """Beats that nothing can stall."""
        return Table(
            row=rows,
            cycle=self.cycles(rows),
            key=self.numbers(key, rows) if key else np.zeros(len(rows), np.int64),
            last=self.numbers(last, rows, UNKNOWN) if last else np.full(len(rows), UNKNOWN),
            fresh=np.ones(len(rows), bool),
            taken=np.ones(len(rows), bool),
        )

    def passed(self, rule: str, count: int) -> None:
        self._tally.tried(rule, count)

    def judge(
        self,
        rule: str,
        tried: Mask,
        broken: Mask,
        cycles: Numbers,
        detail: Callable[[int], str] | None = None,
        start: Callable[[int], Moment] | None = None,
        caveat: Caveat | None = None,
        signal: str = "",
    ) -> None:
        """Tally a rule on some cases. The functions take the place of the one that fails first."""
        self._tally.tried(rule, int(np.count_nonzero(tried)))
        failing = np.flatnonzero(tried & broken)
        if len(failing):
            first = int(failing[cycles[failing].argmin()])
            began, text = start(first) if start else None, detail(first) if detail else ""
            self._tally.failed(Fault(rule, len(failing), int(cycles[first]), began, text, caveat, signal))
