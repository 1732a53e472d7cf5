"""Consecutive cycles out of reset, as a decoder reads them and judges rules on them."""

from __future__ import annotations

import typing
from collections.abc import Callable, Iterable, Mapping
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from traceguard.diagnostics import Diagnostic
from traceguard.protocols.channel import Channel, Numbers
from traceguard.protocols.connection import Connection
from traceguard.protocols.decoding.tables import UNKNOWN, Table
from traceguard.protocols.traffic import Moment
from traceguard.sva.evaluator import Evaluator
from traceguard.waves.logic import Logic, Mask, Plane, any_bit, words
from traceguard.waves.sampling import Edges
from traceguard.waves.values import as_texts

# Their meaning is the user's own, and only the request tells which lanes of AXI's read data count.
_EXEMPT = ("user", "rdata")


class TrackedFailure(NamedTuple):
    """The first of some failures of a tracked rule."""

    rule: str
    failures: int
    cycle: int
    start: Moment | None
    detail: str
    caveat: Diagnostic | None
    signal: str = ""


class Scorer(typing.Protocol):
    """Keeps the tallies of tracked rules."""

    def tried(self, rule: str, count: int) -> None: ...
    def failed(self, fault: TrackedFailure) -> None: ...


class SampledBlock(NamedTuple):
    connection: Connection
    channels: Mapping[str, Channel]
    evaluate: Evaluator
    edges: Edges
    scorer: Scorer


class Cycles:
    """Consecutive cycles of a block. Rows count from the block's start; masks cover only these cycles."""

    def __init__(self, block: SampledBlock, start: int, stop: int) -> None:
        self.connection, self.channels, self.evaluate, self.edges, self._scorer = block
        self._block, self.start = block, start
        self.span = slice(start, stop)
        self.first_cycle, self.last_cycle = (self.edges.first_cycle + row for row in (start, stop - 1))

    def split(self, rows: Iterable[int]) -> list[Cycles]:
        """Cut these cycles into parts, with a new part starting at each of these rows."""
        bounds = sorted({self.start, *rows, self.span.stop})
        return [Cycles(self._block, start, stop) for start, stop in pairwise(bounds)]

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
        """A role's low 64 bits. `unknown` stands for a value with an x or z, or without a signal."""
        column = self.column(role)
        if column is None:
            return np.full(len(rows), unknown)
        values = words(column.value.take(rows, axis=0))[:, 0].astype(np.int64)
        if column.unknown is not None:
            values[column[rows].is_unknown()] = unknown
        return values

    def texts(self, role: str, rows: Numbers) -> NDArray[np.object_]:
        """A role's values in hexadecimal, or None where the trace has no such signal."""
        column = self.column(role) if self.connection.has(role) else None
        return np.array([None] * len(rows) if column is None else as_texts(column[rows]), object)

    def transfers(self, channel: str) -> Table:
        """The handshakes of a channel, each with the edge at which it was first presented."""
        rows = self.rows(self.channels[channel].taken[self.span])
        shown, shown_time = self.channels[channel].first_presented(rows, self.edges)
        cycles, times = self.cycles(rows), self.edges.times(rows)
        return Table(row=rows, cycle=cycles, time=times, shown=shown, shown_time=shown_time)

    def beats(self, channel: str, key: str | None = None, last: str | None = None) -> Table:
        """A channel's beats, with a row where each is first presented (`fresh`) or `taken`, or both."""
        fresh, taken = self.channels[channel].fresh, self.channels[channel].taken
        rows = self.rows((fresh | taken)[self.span])
        return self.pulses(rows, key, last).with_columns(fresh=fresh.take(rows), taken=taken.take(rows))

    def pulses(self, rows: Numbers, key: str | None = None, last: str | None = None) -> Table:
        """The beats in these rows, of a response that nothing can stall."""
        return Table(
            row=rows,
            cycle=self.cycles(rows),
            key=self.numbers(key, rows) if key else np.zeros(len(rows), np.int64),
            last=self.numbers(last, rows, UNKNOWN) if last else np.full(len(rows), UNKNOWN),
            fresh=np.ones(len(rows), bool),
            taken=np.ones(len(rows), bool),
        )

    def passed(self, rule: str, count: int) -> None:
        self._scorer.tried(rule, count)

    def judge(
        self,
        rule: str,
        tried: Mask,
        broken: Mask,
        cycles: Numbers,
        detail: Callable[[int], str] | None = None,
        start: Callable[[int], Moment] | None = None,
        caveat: Diagnostic | None = None,
        signal: str = "",
    ) -> None:
        """Tally a rule on some cases. `detail` and `start` get the index of the case that fails first."""
        self._scorer.tried(rule, int(np.count_nonzero(tried)))
        failing = np.flatnonzero(tried & broken)
        if len(failing):
            first = int(failing[cycles[failing].argmin()])
            began, text = start(first) if start else None, detail(first) if detail else ""
            failure = TrackedFailure(rule, len(failing), int(cycles[first]), began, text, caveat, signal)
            self._scorer.failed(failure)


def judge_payload(run: Cycles, channel: str, rule: str) -> None:
    """Judge a channel's payload for x and z, when each transfer is first presented."""
    fields = [field for field in run.connection.channels[channel].fields if not field.role.endswith(_EXEMPT)]
    fresh = run.channels[channel].fresh[run.span]
    with_unknowns = [field for field in fields if run.evaluate(field.expr).unknown is not None]
    if not with_unknowns:
        run.passed(rule, int(np.count_nonzero(fresh)) if fields else 0)
        return
    rows = run.rows(fresh)
    spoilt = np.empty((len(with_unknowns), len(rows)), bool)
    for place, field in enumerate(with_unknowns):
        lanes = field.strobes and words(run.evaluate(field.strobes)[rows].ones)
        spoilt[place] = is_spoilt(run.evaluate(field.expr)[rows], lanes)
    broken = any_bit(spoilt.T)
    culprit = with_unknowns[int(spoilt[:, broken.argmax()].argmax())].role if broken.any() else ""
    run.judge(rule, np.ones(len(rows), bool), broken, run.cycles(rows), signal=culprit)


def is_spoilt(values: Logic, lanes: Plane | None) -> Mask:
    """Rows with an unknown bit in one of these byte lanes. A signal that is all z is only unconnected."""
    unknown = words(values.unknown_plane)
    is_floating = ~any_bit((words(values.value) & unknown) != words(Logic.constant(values.width, -1).value))
    if lanes is None:
        return any_bit(unknown) & ~is_floating
    count, lane_bytes = values.width // 8, np.ascontiguousarray(lanes).view(np.uint8)
    counted = np.unpackbits(lane_bytes, axis=1, count=count, bitorder="little")
    return any_bit(np.ascontiguousarray(unknown).view(np.uint8)[:, :count] * counted) & ~is_floating
