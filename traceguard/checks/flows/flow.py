"""One flow: the words of its two ends, each on its own clock, and a scoreboard for each ID."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from traceguard.binding.binding import Binding
from traceguard.binding.domain import ClockedSignals, Domain, TraceClocking
from traceguard.binding.wires import BlockView
from traceguard.checks.flows.scoreboard import Finding, Scoreboard
from traceguard.checks.flows.units import Cutter, End, FlowLayout
from traceguard.protocols.channel import IN_RESET, Channel, reset_rises
from traceguard.protocols.decoding.tables import NEVER, Table
from traceguard.protocols.traffic import InFlight
from traceguard.sva.evaluator import Evaluator, Samples
from traceguard.sva.expr import Expr
from traceguard.waves.logic import Logic, Mask
from traceguard.waves.sampling import Edges


class Batch(NamedTuple):
    """The words of a block. Each has its `number`, `cycle` and `time`, and the time it was first `shown`."""

    moments: Table
    columns: dict[str, Logic]


class WordCollector:
    """Collects the words that pass one end of a flow."""

    def __init__(self, channel: Channel, fields: Mapping[str, Expr]) -> None:
        self.channel = channel
        self.batches: list[Batch] = []  # not yet cut into units; none is empty
        self.resets: list[list[int]] = []  # the start and end time of each in this segment
        self.starts_in_reset: bool | None = None  # None before the segment's first edge
        self._fields = fields
        self._was_in_reset = False
        self._reset_rose = False  # after the last edge so far

    def end_segment(self) -> None:
        self.channel.stalled_since = self.starts_in_reset = None
        self.resets, self._reset_rose = [], False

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
            shown=self.channel.first_presented(rows, edges)[1],
        )
        columns = {
            name: evaluate(expr).map(lambda plane: plane.take(rows, axis=0)).compact()
            for name, expr in self._fields.items()
        }
        in_reset = evaluate.truth(IN_RESET)
        if self.starts_in_reset is None:
            self.starts_in_reset = bool(in_reset[0])
        if len(rows):
            self.batches.append(Batch(moments, columns))
        self._note_resets(edges, in_reset | rises[:-1])
        self.channel.release()

    def take(self, holds_back: bool) -> Batch:
        """Hand over the words so far. The last with any bytes can be held back, with those after it."""
        batches, self.batches = self.batches, []
        moments, columns = batches[0]
        if len(batches) > 1:
            moments = Table({name: np.concatenate([b.moments[name] for b in batches]) for name in moments})
            columns = {name: Logic.stack([b.columns[name] for b in batches]) for name in columns}
        if not holds_back:
            return Batch(moments, columns)
        count = moments.size - 1
        if "keep" in columns and len(filled := np.flatnonzero(~columns["keep"].is_false())):
            count = int(filled[-1])
        self.batches = [Batch(moments.part(count, None), {n: c[count:] for n, c in columns.items()})]
        return Batch(moments.part(0, count), {n: c[:count] for n, c in columns.items()})

    def _note_resets(self, edges: Edges, touched: Mask) -> None:
        turns = np.flatnonzero(np.diff(touched, prepend=self._was_in_reset))
        self._was_in_reset = bool(touched[-1])
        for time, begins in zip(edges.times(turns).tolist(), touched[turns].tolist(), strict=True):
            if begins:
                self.resets.append([time, NEVER])
            elif self.resets:
                self.resets[-1][1] = time


class Flow:
    """Compares the words of a source with those of a sink."""

    def __init__(self, source: Binding, sink: Binding, layout: FlowLayout, clocking: TraceClocking) -> None:
        self.ends, self.layout = (source, sink), layout
        self.name = f"{source.name}:{sink.name}"
        self.domains = [self._domain(*each, clocking) for each in zip(self.ends, layout.ends, strict=True)]
        self.findings: list[Finding] = []
        self.in_flight: list[InFlight] = []
        self.compared = 0
        self.has_given_up = self.stayed_unaligned = False
        self._start_segment()

    def _domain(self, binding: Binding, end: End, clocking: TraceClocking) -> Domain[WordCollector]:
        fields = {name: end.fields[name] for name in self.layout.read(end)}
        ((_, _, valid, taken, *_),) = binding.connection.channels.values()
        watched = ClockedSignals(binding.scopes, binding.stem, [valid], [taken], list(fields.values())[:1])
        _, clock, reset, *_ = binding.overrides
        domain = Domain(watched, clocking, lambda: WordCollector(Channel(valid, taken), fields), clock, reset)
        domain.signals += [signal for expr in (valid, taken, *fields.values()) for signal in expr.signals]
        return domain

    def _start_segment(self) -> None:
        self._boards: dict[int, Scoreboard] = {}
        self._cutters = [Cutter(self.layout, is_source) for is_source in (True, False)]
        self._known_resets = 0  # how many the scoreboards have been told of

    def feed(self, view: BlockView) -> None:
        if view.block.starts_segment:
            self.close("gap")
        for domain in self.domains:
            domain.feed(view)
        self._compare(is_final=False)

    def close(self, until: str) -> None:
        """End the segment, and give up on the words in flight."""
        self._compare(is_final=True)
        for board in self._boards.values():
            left = board.finish()
            self.findings += board.findings
            self.compared += board.compared
            self.has_given_up |= board.has_given_up
            self.stayed_unaligned |= not board.is_aligned and (board.has_given_up or board.received.size > 0)
            for cause, units in (*(("reset", flushed) for flushed in board.flushed), (until, left)):
                if units.size:
                    first = (int(units[name][0]) for name in ("number", "cycle", "time"))
                    self.in_flight.append(InFlight(self.name, cause, len(np.unique(units["number"])), *first))
        self._start_segment()

    def _compare(self, is_final: bool) -> None:
        source, sink = (domain.monitor for domain in self.domains)
        resets = sorted([*source.resets, *sink.resets])
        for board in self._boards.values():
            board.resets += resets[self._known_resets :]
        self._known_resets = len(resets)
        for key, units in self._units(0, is_final):
            board = self._board(key, resets)
            board.sent = board.sent.plus(units)
        for key, units in self._units(1, is_final):
            board = self._board(key, resets)
            board.received = board.received.plus(units)
        stall, held = source.channel.stalled_since, source.batches
        waiting_since = int(held[0].moments["shown"][0]) if held else stall and stall.time
        for board in self._boards.values():
            board.advance(is_final, waiting_since)

    def _board(self, key: int, resets: list[list[int]]) -> Scoreboard:
        if key not in self._boards:
            is_aligned = any(domain.monitor.starts_in_reset for domain in self.domains)
            bits = self.layout.widths.get("data") or sum(self.layout.widths.values())
            units_per_word = self.layout.units_per_word(self.layout.ends[1])
            self._boards[key] = Scoreboard(bits, units_per_word, is_aligned, resets)
        return self._boards[key]

    def _units(self, side: int, is_final: bool) -> Iterator[tuple[int, Table]]:
        """Cut the words that an end has collected into units, and group those by key."""
        if (collector := self.domains[side].monitor).batches:
            # The next word may be empty, and end the packet of the last one.
            moments, columns = collector.take(holds_back=self.layout.is_split and not is_final)
            if moments.size:
                yield from _by_key(self._cutters[side].cut(moments, columns))


def _by_key(units: Table) -> Iterator[tuple[int, Table]]:
    if "key" not in units:
        yield from [(0, units)] if units.size else []
        return
    ordered = units.sorted_by("key")
    keys, starts = np.unique(ordered["key"], return_index=True)
    for key, start, stop in zip(keys.tolist(), starts.tolist(), [*starts[1:].tolist(), None], strict=False):
        yield key, ordered.part(start, stop)
