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
    resets: list[tuple[int, bool]]  # the times at which reset began or ended, and which


class WordCollector:
    """Collects the words that pass one end of a flow."""

    def __init__(self, channel: Channel, fields: Mapping[str, Expr]) -> None:
        self.channel = channel
        self.batches: list[Batch] = []
        self.starts_in_reset: bool | None = None  # None before the segment's first edge
        self._fields = fields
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
            shown=self.channel.first_presented(rows, edges)[1],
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
        self._resets: list[list[list[int]]] = [[], []]  # of each end
        self._held_back: list[tuple[Table, dict[str, Logic]] | None] = [None, None]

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
        known = sum(map(len, self._resets))
        units = [self._take(side, is_final) for side in (0, 1)]
        resets = sorted(reset for own in self._resets for reset in own)
        for board in self._boards.values() if len(resets) > known else ():
            board.note_resets(resets[known:])
        for side, table in enumerate(units):
            for key, own in _by_key(table):
                board = self._boards.get(key) or self._new_board(key, resets)
                if side:
                    board.received = board.received.plus(own)
                else:
                    board.sent = board.sent.plus(own)
        stall, held = self.domains[0].monitor.channel.stalled_since, self._held_back[0]
        on_offer = int(held[0]["shown"][0]) if held else stall and stall.time
        for board in self._boards.values():
            board.advance(is_final, on_offer)

    def _new_board(self, key: int, resets: list[list[int]]) -> Scoreboard:
        is_aligned = any(domain.monitor.starts_in_reset for domain in self.domains)
        bits = self.layout.widths.get("data") or sum(self.layout.widths.values())
        board = self._boards[key] = Scoreboard(
            bits, self.layout.units_per_word(self.layout.ends[1]), is_aligned
        )
        board.note_resets(resets)
        return board

    def _take(self, side: int, is_final: bool) -> Table:
        """The units of the words that an end has collected."""
        domain = self.domains[side]
        batches, domain.monitor.batches = domain.monitor.batches, []
        for time, begins in (turn for batch in batches for turn in batch.resets):
            if begins:
                self._resets[side].append([time, NEVER])
            elif self._resets[side]:
                self._resets[side][-1][1] = time
        parts = [
            *filter(None, [self._held_back[side]]),
            *((b.moments, b.columns) for b in batches if b.moments.size),
        ]
        if not parts:
            return Table()
        moments, columns = parts[0]
        if len(parts) > 1:
            moments = Table({name: np.concatenate([part[0][name] for part in parts]) for name in moments})
            columns = {name: Logic.stack([part[1][name] for part in parts]) for name in columns}
        self._held_back[side] = None
        if self.layout.is_split and not is_final:  # the next word may be empty, and end this one's packet
            count = _whole_words(columns, moments.size)
            self._held_back[side] = moments.part(count, None), {n: c[count:] for n, c in columns.items()}
            moments, columns = moments.part(0, count), {n: c[:count] for n, c in columns.items()}
        return self._cutters[side].cut(moments, columns) if moments.size else Table()


def _whole_words(columns: dict[str, Logic], count: int) -> int:
    """The words before the last one that has any bytes."""
    if "keep" not in columns or not len(filled := np.flatnonzero(~columns["keep"].is_false())):
        return count - 1
    return int(filled[-1])


def _by_key(units: Table) -> Iterator[tuple[int, Table]]:
    if "key" not in units:
        yield from [(0, units)] if units.size else []
        return
    ordered = units.sorted_by("key")
    keys, starts = np.unique(ordered["key"], return_index=True)
    for key, start, stop in zip(keys.tolist(), starts.tolist(), [*starts[1:].tolist(), None], strict=False):
        yield key, ordered.part(start, stop)
