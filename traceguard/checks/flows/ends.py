"""Collect the words that pass one end of a flow."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from traceguard.binding.candidate import Probe
from traceguard.binding.domain import IN_RESET
from traceguard.checks.buses.tables import Table
from traceguard.checks.channel import Channel, reset_rises
from traceguard.sva.evaluator import Evaluator, Samples
from traceguard.sva.expr import Expr
from traceguard.waves.logic import Logic, Mask
from traceguard.waves.sampling import Edges


class Batch(NamedTuple):
    """The words of a block. Each has its `number`, `cycle` and `time`, and the time it was first `shown`."""

    moments: Table
    columns: dict[str, Logic]
    resets: list[tuple[int, bool]]  # the times at which reset began or ended, and which


class Collector:
    def __init__(self, offer: Probe, accept: Expr, fields: Mapping[str, Expr], names: Sequence[str]) -> None:
        self.channel = Channel(offer.expr, accept)
        self.batches: list[Batch] = []
        self.starts_in_reset: bool | None = None  # None before the segment's first edge
        self._fields = {name: fields[name] for name in names}
        self._was_in_reset = False
        self._reset_rose = False  # after the last edge so far

    def end_segment(self) -> None:
        self.channel.stalled_since = self.starts_in_reset = None
        self._reset_rose = False

    def feed(self, samples: Samples) -> None:
        # A pulse between two edges counts as a reset too, since it may have emptied the design.
        edges, rises = samples.edges, reset_rises(samples)
        rises[0] |= self._reset_rose
        self._reset_rose = bool(rises[-1])
        if not len(edges):
            return
        evaluate = Evaluator().advance(len(edges), samples.of)
        before = self.channel.transfers
        self.channel.observe(samples, evaluate)
        rows = np.flatnonzero(self.channel.taken)
        moments = Table(
            number=np.arange(before, before + len(rows)),
            cycle=rows + edges.first_cycle,
            time=edges.times(rows),
            shown=self.channel.first_offered(rows, edges)[1],
        )
        columns = {
            name: evaluate(expr).map(lambda plane: plane.take(rows, axis=0)).compact()
            for name, expr in self._fields.items()
        }
        in_reset = evaluate.truth(IN_RESET)
        if self.starts_in_reset is None:
            self.starts_in_reset = bool(in_reset[0])
        self.batches.append(Batch(moments, columns, self._resets(edges, in_reset | rises[:-1])))
        self.channel.release()

    def _resets(self, edges: Edges, touched: Mask) -> list[tuple[int, bool]]:
        turns = np.flatnonzero(np.diff(touched, prepend=self._was_in_reset))
        self._was_in_reset = bool(touched[-1])
        return list(zip(edges.times(turns).tolist(), touched[turns].tolist(), strict=True))
