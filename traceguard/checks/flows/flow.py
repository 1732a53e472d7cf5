"""One flow: its two ends, each on its own clock, and a scoreboard for each ID."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from traceguard.binding.candidate import Probe
from traceguard.binding.domain import Domain, Subject, Timing
from traceguard.binding.view import View
from traceguard.checks.buses.tables import NEVER, Table
from traceguard.checks.flows.ends import Collector
from traceguard.checks.flows.scoreboard import Finding, Scoreboard
from traceguard.checks.flows.units import Cutter, End, Layout
from traceguard.checks.traffic import InFlight
from traceguard.sva import expr as ex
from traceguard.waves.logic import Logic
from traceguard.waves.paths import Scope


class Port(NamedTuple):
    """An interface that may be an end."""

    end: End
    scopes: Sequence[Scope]
    stem: str
    offer: Probe
    accept: Probe | None


class Flow:
    def __init__(self, source: Port, sink: Port, layout: Layout, timing: Timing) -> None:
        self.ports = source._replace(end=layout.ends[0]), sink._replace(end=layout.ends[1])
        self.layout = layout
        self.name = f"{source.end.name}:{sink.end.name}"
        self.domains = [self._domain(port, timing) for port in self.ports]
        self.findings: list[Finding] = []
        self.in_flight: list[InFlight] = []
        self.compared = 0
        self.has_given_up = self.stayed_unaligned = False
        self._start_segment()

    def _domain(self, port: Port, timing: Timing) -> Domain[Collector]:
        names, accept = self.layout.read(port.end), port.accept.expr if port.accept else ex.TRUE
        subject = Subject(port.scopes, port.stem, [port.offer.expr], [accept], [port.end.fields[names[0]]])
        return Domain(subject, timing, lambda: Collector(port.offer, accept, port.end.fields, names))

    def _start_segment(self) -> None:
        self._boards: dict[int, Scoreboard] = {}
        self._cutters = [Cutter(self.layout, is_source) for is_source in (True, False)]
        self._resets: list[list[list[int]]] = [[], []]  # of each end
        self._held_back: list[tuple[Table, dict[str, Logic]] | None] = [None, None]

    def feed(self, view: View) -> None:
        if view.block.starts_segment:
            self.close("gap")
        for domain in self.domains:
            domain.feed(view)
        self._compare(is_final=False)

    def close(self, until: str) -> None:
        """The segment ends."""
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
            bits, self.layout.units_per_word(self.ports[1].end), is_aligned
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
