"""TileLink-UL: each source has one request open, and responses come in any order."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from traceguard.diagnostics import SUSPECT, Code, Diagnostic
from traceguard.protocols.decoding.cycles import Cycles
from traceguard.protocols.decoding.decoder import Decoder, Outstanding, Sync, accepted_at
from traceguard.protocols.decoding.tables import NEVER, UNKNOWN, Latest, Matching, Table
from traceguard.protocols.protocol import Family
from traceguard.protocols.traffic import Wait

_PUT_PARTIAL, _GET = 1, 4
_ACCESS_ACK, _ACCESS_ACK_DATA = 0, 1


class TileLinkCaveat(Code):
    NO_SIZE = SUSPECT, "the trace has no size, so these may be the beats of a burst", "--bind a_size=N"


class TileLink(Decoder):
    _has_bursts = False

    def clear(self) -> None:
        rules = "response_needs_request", "response_wait"
        self._outstanding = Outstanding(self, "a response", *rules, delay=0)
        self.queues = [self._outstanding]
        self._is_heavier = False  # a request of TL-UH or TL-C was seen, whose messages are not followed

    def feed(self, run: Cycles) -> None:
        if self._is_heavier or not {"a", "d"} <= run.channels.keys():
            return
        new = self._requests(run)
        is_heavy = (new["opcode"] > _PUT_PARTIAL) & (new["opcode"] != _GET)
        if self.connection.lanes:
            is_heavy |= 1 << new["size"] > self.connection.lanes
        stop = min(int(new["shown"][is_heavy].min(initial=NEVER)), self._first_burst_response(run))
        self._is_heavier = stop != NEVER
        new = new.where(new["cycle"] < stop)
        self.open(run, None, new, "a_address", "a_source")
        if self.is_listing:
            puts = new.where(new["write"])
            self.list_access(run, puts["serial"], puts["write"], puts["row"], ("a_data", "a_mask", ""))
        self._outstanding.add(new)
        self._respond(run, new.size, stop)

    def waits(self, interface: str, last_cycle: int) -> Iterator[Wait]:
        if not self._is_heavier:
            yield from super().waits(interface, last_cycle)

    def applies(self, rule: str) -> bool:
        # The later beats of a Put that no a_size announced have been taken for requests.
        return not (rule == "source_free" and self._has_bursts)

    def caveats(self, rule: str) -> Iterator[Diagnostic]:
        has_size = self.connection.has("a_size") or self.connection.has("d_size")
        if rule in ("source_free", "response_needs_request") and not has_size:
            yield TileLinkCaveat.NO_SIZE()

    @property
    def is_firm(self) -> bool:
        return self.connection.has("a_size")

    def _first_burst_response(self, run: Cycles) -> int:
        """The first cycle in which d_size shows a burst. It is needed where a constant a_size was dropped."""
        if self.connection.has("a_size") or not self.connection.lanes:
            return NEVER
        rows = run.rows(run.channels["d"].presented[run.span])
        bursts = rows[run.numbers("d_size", rows) >= self.connection.lanes.bit_length()]
        self._has_bursts |= bool(len(bursts))
        return int(run.cycles(bursts).min(initial=NEVER))

    def _requests(self, run: Cycles) -> Table:
        new = run.transfers("a")
        for column in ("opcode", "size", "address"):
            new[column] = run.numbers(f"a_{column}", new["row"], UNKNOWN)
        key = run.numbers("a_source", new["row"]) * self.connection.has("d_source")
        return new.with_columns(key=key, write=new["opcode"] != _GET)

    def _respond(self, run: Cycles, new_count: int, stop: int) -> None:
        has_sources, requests = self.connection.has("a_source", "d_source"), self._outstanding.requests
        beats = run.beats("d", "d_source" if has_sources else None)
        # D may be presented in the cycle in which A is, and both may then wait, or be taken back.
        is_early = run.channels["a"].stalled.take(beats["row"]) & ~beats["taken"]
        is_early &= run.numbers("a_source", beats["row"]) * has_sources == beats["key"]
        beats = beats.where((beats["cycle"] < stop) & ~is_early)
        beats["fresh"] |= beats["taken"]  # a stalled beat may change, so the one that is taken is judged too
        matches = self._outstanding.serve(run, beats)
        if has_sources or not self.connection.is_capture:
            self._judge_responses(run, beats, matches)
        if has_sources:
            self._judge_sources(run, new_count, beats, matches)
        np.minimum(requests["closes"], stop, out=requests["closes"])
        self._outstanding.judge_waits(run, beats, matches)
        places, rows = matches.owners[matches.ends], beats["row"][matches.ends]
        self.complete_both(run, requests, places, rows)
        if self.is_listing:
            serials, reads = requests["serial"][places], ~requests["write"][places]
            self.list_data(serials[reads], run.texts("d_data", rows[reads]).tolist())
            self.list_responses(serials, run.numbers("d_denied", rows), ("OKAY", "DENIED"))
        self._outstanding.retire(run)

    def _judge_responses(self, run: Cycles, beats: Table, matches: Matching) -> None:
        requests, owners = self._outstanding.requests, matches.owners
        if not requests.size:
            return
        opcodes = np.where(requests["write"], _ACCESS_ACK, _ACCESS_ACK_DATA)
        for field, expected in (("opcode", opcodes), ("size", requests["size"])):
            given = run.numbers(f"d_{field}", beats["row"], UNKNOWN)
            tried = (owners >= 0) & (given != UNKNOWN) & (requests[field][owners] != UNKNOWN)
            is_sure = self.sync is Sync.IN_SYNC or self.connection.has("a_source", "d_source")
            broken, start = given != expected[owners], accepted_at(requests, owners)
            run.judge(f"response_{field}", tried & is_sure, broken, beats["cycle"], start=start)

    def _judge_sources(self, run: Cycles, new_count: int, beats: Table, matches: Matching) -> None:
        """Judge that each request's source is free, as it is from the cycle that takes its response."""
        requests = self._outstanding.requests
        answered = np.full(requests.size, NEVER)
        answered[matches.owners[matches.ends]] = beats["cycle"][matches.ends]
        uses = Table(key=requests["key"], answered=answered)
        is_reused, earlier = Latest().before(uses, np.ones(requests.size, bool))
        is_new = np.arange(requests.size) >= requests.size - new_count
        is_busy = is_reused & (earlier["answered"] > requests["cycle"])
        run.judge("source_free", is_new, is_busy, requests["cycle"])


FAMILY = Family(decoder=TileLink, is_named_by_flow=True)
