"""AXI's writes: data may run ahead of its address, and the response must follow both."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from traceguard.protocols.builtin.axi.bursts import Way, active_lanes, bursts, is_dataless, uses_some_lanes
from traceguard.protocols.channel import Numbers
from traceguard.protocols.decoding.cycles import Cycles
from traceguard.protocols.decoding.decoder import Decoder, Outstanding, Sync, accepted_at, request_at
from traceguard.protocols.decoding.tables import FINISHED, NEVER, UNKNOWN, Matching, Queue, Table, match
from traceguard.protocols.traffic import Moment, Wait
from traceguard.waves.logic import Mask, any_bit, words


class Writes(Way):
    """Follows the writes of one port.

    An address enters the table when it is first presented, since that settles the data before it.
    Its `cycle` is NEVER until both it and its last data beat have been accepted.
    """

    def __init__(self, decoder: Decoder) -> None:
        outstanding = Outstanding(decoder, "a write response", "response_needs_address", "write_wait")
        super().__init__(decoder, outstanding, ("aw", "w", "b"))
        connection = decoder.connection
        self._has_data = "w" in connection.channels and self.is_framed
        self._has_response = "b" in connection.channels
        # Some AXI4 ports keep a WID that means nothing. AXI3's AWLEN has four bits.
        self._is_axi3 = connection.has("awid", "wid", "awlen") and connection.signals["awlen"].width == 4
        self._has_data_ids = self._is_axi3
        self._early = Table()  # data whose address has not been presented
        self._data_owed = _Streak()
        self._address_owed = _Streak()
        self._lead = 0  # of accepted addresses over accepted bursts

    def feed(self, run: Cycles) -> None:
        self._add_addresses(run)
        requests = self.outstanding.requests
        is_mid_traffic = self.decoder.sync is Sync.MID_TRAFFIC
        closes = requests["closes"].copy()
        if self._has_response:
            beats = self.responses(run, "b", None)
            beats["last"][:] = 1
            matches = self.outstanding.serve(run, beats)
            if is_mid_traffic:  # its data may have come before the trace
                closes[matches.owners[matches.ends]] = beats["cycle"][matches.ends]
        if self._has_data:
            self._match_data(run, closes, is_mid_traffic)
        self._settle()
        if self._has_response:
            self._judge_responses(run, beats, matches)
        else:
            requests["done"][requests["cycle"] != NEVER] = FINISHED
        if self.decoder.max_wait >= 0 and self._has_data and not is_mid_traffic:
            self._judge_lag(run)
        is_unsettled = (requests["sent"] != FINISHED) | (requests["taken"] == NEVER)
        self.outstanding.retire(run, None if is_mid_traffic else is_unsettled & (requests["closes"] == NEVER))

    def _add_addresses(self, run: Cycles) -> None:
        channel = run.channels["aw"]
        rows = run.rows(channel.fresh[run.span])
        never, shown = np.full(len(rows), NEVER), run.cycles(rows)
        new = bursts(run, "aw", rows).with_columns(row=rows, shown=shown, shown_time=run.edges.times(rows))
        for name in ("cycle", "time", "taken", "taken_time", "opens", "sent_at", "sent_time"):
            new[name] = never.copy()
        awaits_data = ~new["dataless"] & self._has_data
        new["sent"] = np.where(awaits_data, 0, FINISHED)
        new["sent_at"][~awaits_data] = 0
        new["idle_since"] = shown.copy()
        self.decoder.open(run, "write", new, "awaddr", "awid")
        self.outstanding.add(new)
        requests = self.outstanding.requests
        is_end = channel.taken | (channel.after_stall | channel.presented) & ~channel.stalled
        ends = run.rows(is_end[run.span])
        places = np.flatnonzero(requests["taken"] == NEVER)
        ends = ends[max(0, len(ends) - len(places)) :]
        places, is_taken = places[: len(ends)], channel.taken.take(ends)
        requests["taken"][places], requests["taken_time"][places] = run.cycles(ends), run.edges.times(ends)
        requests["opens"][places] = run.cycles(ends) + 1
        if self._is_axi3:  # there, a response need not wait for the address to be accepted
            requests["opens"][:] = requests["shown"] + 1
        withdrawn = places[~is_taken]
        requests["closes"][withdrawn] = requests["taken"][withdrawn]

    def _match_data(self, run: Cycles, closes: Numbers, is_mid_traffic: bool) -> None:
        requests, beats = self.outstanding.requests, self._early.plus(self._data_beats(run))
        keys = requests["key"] if self._has_data_ids else np.zeros(requests.size, np.int64)
        opens = requests["shown"] if is_mid_traffic else np.zeros(requests.size, np.int64)
        idle_since = np.zeros(requests.size, np.int64)
        queue = Queue(keys, requests["beats"], opens, closes, requests["sent"], idle_since)
        matches = match(queue, beats, self.decoder.caveat is not None)
        finished = matches.owners[matches.ends]
        requests["sent_at"][finished] = beats["cycle"][matches.ends]
        requests["sent_time"][finished] = beats["time"][matches.ends]
        self.judge_last(run, "write_length", beats, matches, self.decoder.caveat)
        if "strobes" in beats and requests.size:
            self._judge_strobes(run, beats, matches)
        if self.decoder.is_listing:
            served = beats["taken"] & (matches.owners >= 0)
            texts = (beats[name][served].tolist() for name in ("wdata", "wstrb"))
            self.decoder.list_data(requests["serial"][matches.owners[served]], *texts)
        self._early = Table() if is_mid_traffic else beats.where(matches.owners == UNKNOWN)

    def _data_beats(self, run: Cycles) -> Table:
        beats = run.beats("w", None, "wlast")
        rows, connection = beats["row"], self.decoder.connection
        if self._has_data_ids:
            ids = run.numbers("wid", rows, UNKNOWN)
            self._has_data_ids = not (ids == UNKNOWN).any()  # WID may be left unconnected
            beats["key"] = ids * self._has_data_ids
        beats["time"] = run.edges.times(rows)
        if connection.lanes and connection.has("wstrb") and (strobes := run.column("wstrb")) is not None:
            beats["strobes"] = words(strobes.ones.take(rows, axis=0))
        if self.decoder.is_listing:
            beats.update({role: run.texts(role, rows) for role in ("wdata", "wstrb")})
        return beats

    def _judge_strobes(self, run: Cycles, beats: Table, matches: Matching) -> None:
        requests, lanes = self.outstanding.requests, self.decoder.connection.lanes
        tried = self.decoder.judged(beats["fresh"] & (matches.owners >= 0))
        places = np.flatnonzero(tried & uses_some_lanes(requests, lanes).take(matches.owners))
        run.passed("write_strobes", int(np.count_nonzero(tried)) - len(places))
        owners, strobes = matches.owners[places], beats["strobes"][places]
        allowed = active_lanes(requests, owners, matches.numbers[places], lanes)

        def detail(case: int) -> str:
            used, most = (int.from_bytes(plane[case].tobytes(), "little") for plane in (strobes, allowed))
            return f"beat {matches.numbers[places[case]] + 1} has WSTRB {used:#x} outside {most:#x}"

        cycles = np.maximum(beats["cycle"][places], requests["shown"][owners])
        every, broken = np.ones(len(places), bool), any_bit(strobes & ~allowed)
        run.judge("write_strobes", every, broken, cycles, detail, caveat=self.decoder.caveat)

    def _settle(self) -> None:
        requests = self.outstanding.requests
        data_is_later = requests["sent_at"] > requests["taken"]
        requests["cycle"] = np.where(data_is_later, requests["sent_at"], requests["taken"])
        requests["time"] = np.where(data_is_later, requests["sent_time"], requests["taken_time"])

    def _judge_responses(self, run: Cycles, beats: Table, matches: Matching) -> None:
        requests = self.outstanding.requests
        if self._has_data and requests.size:
            tried = self.decoder.judged(beats["fresh"] & (matches.owners >= 0))
            is_early = requests["sent_at"].take(matches.owners) >= beats["cycle"]
            run.judge("response_needs_data", tried, is_early, beats["cycle"], caveat=self.decoder.caveat)
        self.judge_exokay(run, "write_exokay", "bresp", beats, matches)
        self.finish(run, "write", "bresp", beats, matches)

    def _judge_lag(self, run: Cycles) -> None:
        """Judge how long the manager stays idle on one of AW and W while the other is ahead."""
        connection, address, data = self.decoder.connection, run.channels["aw"], run.channels["w"]
        if connection.has("awlen") and not connection.has("wlast"):
            return
        sent = data.taken[run.span] & (run.truth("wlast") if connection.has("wlast") else True)
        asked = address.taken[run.span] & ~is_dataless(run, "aw", np.arange(run.start, run.span.stop))
        lead = self._lead + np.cumsum(asked.astype(np.int64) - sent)
        self._lead = int(lead[-1])
        limit = self.decoder.max_wait
        self._data_owed.judge(run, "write_data_wait", (lead > 0) & ~data.presented[run.span], limit)
        self._address_owed.judge(run, "write_address_wait", (lead < 0) & ~address.presented[run.span], limit)

    def waits(self, interface: str, last_cycle: int) -> Iterator[Wait]:
        requests = self.outstanding.requests
        if self._has_response:
            yield from self.outstanding.waits(interface, last_cycle)
        if requests.size:
            lacks_data = (requests["taken"] != NEVER) & (requests["sent"] != FINISHED)
            if len(places := np.flatnonzero(lacks_data)):
                cycle, time = (int(requests[name][places[0]]) for name in ("taken", "taken_time"))
                wait = Wait(interface, "subordinate", "write data", cycle, time, last_cycle - cycle)
                request = request_at(requests.with_columns(done=requests["sent"]), places[0])
                yield wait._replace(requests=len(places), request=request)
        if self._early.size and (early := self._early.where(self._early["taken"])).size:
            cycle, time = accepted_at(early)(0)
            yield Wait(interface, "subordinate", "the address of write data", cycle, time, last_cycle - cycle)


class _Streak:
    """Fails where a condition has held for one cycle more than a limit."""

    def __init__(self) -> None:
        self._since: Moment | None = None

    def judge(self, run: Cycles, rule: str, holds: Mask, limit: int) -> None:
        turns = run.rows(np.diff(holds, prepend=self._since is not None, append=False))
        cycles, times = run.cycles(turns), run.edges.times(np.minimum(turns, run.span.stop - 1))
        if self._since:
            cycles, times = np.append(self._since.cycle, cycles), np.append(self._since.time, times)
        deadlines = cycles[::2] + limit

        def start(streak: int) -> Moment:
            return Moment(int(cycles[2 * streak]), int(times[2 * streak]))

        is_late = deadlines < cycles[1::2]
        is_decided = is_late | (cycles[1::2] <= run.last_cycle)
        run.judge(rule, is_decided & (deadlines >= run.first_cycle), is_late, deadlines, start=start)
        self._since = start(len(deadlines) - 1) if holds[-1] else None
