"""The stalls and transfers of one handshake, block after block."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from traceguard.kernels import Bytes, Ints, kernel
from traceguard.protocols.traffic import ChannelTraffic, Moment, Traffic, Transaction
from traceguard.sva import expr as ex
from traceguard.sva.attempts import Failures
from traceguard.sva.evaluator import Evaluator, Samples, changes_of
from traceguard.sva.expr import Expr
from traceguard.waves.hierarchy.signals import Signal
from traceguard.waves.logic import Mask
from traceguard.waves.sampling import Edges
from traceguard.waves.values import as_texts

Numbers: TypeAlias = NDArray[np.int64]


# Two signals that no trace has. A monitor reads them to know that it is in reset, or that a flush is active.
RESET_SIGNAL, FLUSH_SIGNAL = Signal("reset", (), "reset", 1, (-1,)), Signal("flush", (), "flush", 1, (-2,))
IN_RESET, IS_FLUSHED = ex.of_signal(RESET_SIGNAL), ex.of_signal(FLUSH_SIGNAL)

_NO_ROWS: Mask = np.empty(0, bool)


def reset_rises(samples: Samples) -> Mask:
    """Mark the edges before which a reset began. One more entry covers the rest of the block."""
    reset = changes_of(IN_RESET, samples.changes)
    rises = np.zeros(len(samples.edges) + 1, bool)
    rises[np.searchsorted(samples.edges.steps, reset.steps[reset.values.is_true()[1:]], side="right")] = True
    return rises


class Channel:
    """Follows one valid and ready. Its masks have a row for each cycle of a block, false in reset."""

    def __init__(self, valid: Expr, ready: Expr) -> None:
        self.valid, self.ready = valid, ready
        self.transfers = self.stalls = 0
        self.stalled_since: Moment | None = None
        self.presented = self.taken = self.stalled = _NO_ROWS
        self._stalled_before: Moment | None = None
        self._ready_rose = self._ready_rose_before = False  # in the timestamp of a block's last edge

    @property
    def traffic(self) -> ChannelTraffic:
        return ChannelTraffic(self.transfers, self.stalls)

    def observe(self, samples: Samples, evaluate: Evaluator) -> None:
        self.presented = evaluate.truth(self.valid) & ~evaluate.truth(IN_RESET)
        self.taken = self.presented & evaluate.truth(self.ready)
        self.stalled = self.presented & evaluate(self.ready).is_false()
        self.transfers += int(np.count_nonzero(self.taken))
        self.stalls += int(np.count_nonzero(self.stalled))
        self._stalled_before, self._ready_rose_before = self.stalled_since, self._ready_rose
        self.stalled_since = self.stall_start(len(self.stalled) - 1, samples.edges)
        self._ready_rose = bool(self.stalled_since and self._is_ready_after(samples, np.array([-1]))[0])

    def release(self) -> None:
        self.presented = self.taken = self.stalled = _NO_ROWS

    @property
    def after_stall(self) -> Mask:
        return np.append(self._stalled_before is not None, self.stalled[:-1])

    @property
    def fresh(self) -> Mask:
        """Where a transfer is first presented."""
        return self.presented & ~self.after_stall

    def first_presented(self, rows: Numbers, edges: Edges) -> tuple[Numbers, Numbers]:
        """The cycle and the time at which the transfer in each of these rows was first presented."""
        fresh = self.fresh
        starts = np.append(-1, np.flatnonzero(fresh)).take(np.cumsum(fresh, dtype=np.int32).take(rows))
        cycles, times = starts + edges.first_cycle, edges.times(starts)
        if self._stalled_before:
            cycles[starts < 0], times[starts < 0] = self._stalled_before
        return cycles, times

    def stall_lengths(self, edges: Edges) -> Numbers:
        """For each transfer that had to wait, how many cycles it did."""
        waited = edges.first_cycle - self._stalled_before.cycle if self._stalled_before else 0
        masks = self.stalled.view(np.uint8), self.taken.view(np.uint8)
        lengths = np.empty(len(edges), np.int64)
        return lengths[: _list_stalls(*masks, len(edges), waited, lengths)]

    def stall_start(self, row: int, edges: Edges) -> Moment | None:
        """When the stall in a row began, if there is one. A negative row is the cycle before the block."""
        if row < 0:
            return self._stalled_before
        if not self.stalled[row]:
            return None
        length = int(self.stalled[row::-1].argmin()) or row + 1
        if length > row and self._stalled_before:
            return self._stalled_before
        return Moment(edges.first_cycle + row + 1 - length, edges.time(row + 1 - length))

    def races(self, failures: Failures, samples: Samples) -> int:
        """How many of these attempts began at an edge in whose own timestamp ready rose."""
        rows = failures.starts - samples.edges.first_cycle
        rose = np.where(rows < 0, self._ready_rose_before, self._is_ready_after(samples, np.maximum(rows, 0)))
        return int(np.count_nonzero(rose))

    def _is_ready_after(self, samples: Samples, rows: Numbers) -> Mask:
        return changes_of(self.ready, samples.changes).at(samples.edges.steps[rows]).is_true()


@kernel
def _list_stalls(stalled: Bytes, taken: Bytes, rows: int, waited: int, lengths: Ints) -> int:
    """List the length of each stall that ends in a transfer. It does not branch, since stalls are random."""
    count = 0
    for row in range(rows):
        lengths[count] = waited
        count += min(waited, taken[row])
        waited = (waited + 1) * stalled[row]
    return count


def record_words(
    traffic: Traffic, channel: Channel, fields: Mapping[str, Expr], evaluate: Evaluator, edges: Edges
) -> None:
    """Add a block's words to a stream's traffic. A word's latency is the length of its stall."""
    waited = channel.stall_lengths(edges)
    traffic.add_latencies("word", waited)
    if prompt := int(np.count_nonzero(channel.taken)) - len(waited):
        traffic.latencies.setdefault("word", Counter())[0] += prompt
    if traffic.transactions is not None:
        traffic.transactions += _listed(channel, fields, evaluate, edges)


def _listed(
    channel: Channel, fields: Mapping[str, Expr], evaluate: Evaluator, edges: Edges
) -> list[Transaction]:
    rows = np.flatnonzero(channel.taken)
    others = [expr for name, expr in fields.items() if name not in ("id", "addr", "keep", "strb", "last")]
    shown = {
        "id": fields.get("id") or fields.get("channel"),
        "address": fields.get("addr"),
        "data": fields.get("data") or (ex.concatenate(others) if others else None),
        "strobes": fields.get("keep") or fields.get("strb"),
        "last": fields.get("last"),
    }
    texts = [as_texts(evaluate(expr)[rows]) if expr else [""] * len(rows) for expr in shown.values()]
    moments = (*channel.first_presented(rows, edges), rows + edges.first_cycle, edges.times(rows))
    columns = zip(*(column.tolist() for column in moments), *texts, strict=True)
    words = []
    for cycle, time, end_cycle, end_time, key, address, data, strobes, last in columns:
        payload = [data] if data else [], [strobes] if strobes else []
        word = Transaction("word", cycle, time, key or None, address or None, *payload)
        word.is_last = last == "1" if last else None
        word.end_cycle, word.end_time = end_cycle, end_time
        words.append(word)
    return words
