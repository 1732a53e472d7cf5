"""AXI's writes: data may run ahead of its address, and the response must follow both."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from traceguard.checks.buses.ace import is_dataless
from traceguard.checks.buses.axi_bursts import Way, bursts, is_framed, judge_last
from traceguard.checks.buses.axi_lanes import active_lanes, uses_some_lanes
from traceguard.checks.buses.run import Run
from traceguard.checks.buses.tables import FINISHED, NEVER, UNKNOWN, Matches, Queue, Table, match
from traceguard.checks.buses.tracker import Knowledge, Ledger, Tracker, accepted_at, described
from traceguard.checks.channel import Numbers
from traceguard.checks.results import Moment
from traceguard.checks.traffic import Wait
from traceguard.waves.logic import Mask, any_bit, words


class Writes(Way):
    """An address enters the table when it is first offered, since that settles the data before it.

    Its `cycle` is NEVER until both it and its last data beat have been accepted.
    """

    def __init__(self, tracker: Tracker) -> None:
        ledger = Ledger(tracker, "a write response", "response_needs_address", "write_wait")
        super().__init__(tracker, ledger, "awid", "bid")
        connection = tracker.connection
        self._has_data, self._has_response = "w" in connection.channels, "b" in connection.channels
        self._has_data &= is_framed(connection, "aw", "w")
        # Some AXI4 ports keep a WID that means nothing. AXI3's AWLEN has four bits.
        self._is_axi3 = connection.has("awid", "wid", "awlen") and connection.signals["awlen"].width == 4
        self._has_data_ids = self._is_axi3
        self._early = Table()  # data whose address has not been offered
        self._data_owed = _Streak()
        self._address_owed = _Streak()
        self._lead = 0  # of accepted addresses over accepted bursts

    def feed(self, run: Run) -> None:
        self._add_addresses(run)
        requests = self.ledger.requests
        is_midway = self.tracker.knowledge is Knowledge.MIDWAY
        closes = requests["closes"].copy()
        if self._has_response:
            beats = self.responses(run, "b", None)
            beats["last"][:] = 1
            matches = self.ledger.serve(run, beats)
            if is_midway:  # its data may have come before the trace
                closes[matches.owners[matches.ends]] = beats["cycle"][matches.ends]
        if self._has_data:
            self._match_data(run, closes, is_midway)
        self._settle()
        if self._has_response:
            self._judge_responses(run, beats, matches)
        else:
            requests["done"][requests["cycle"] != NEVER] = FINISHED
        if self.tracker.max_wait >= 0 and self._has_data and not is_midway:
            self._judge_halves(run)
        is_unsettled = (requests["sent"] != FINISHED) | (requests["taken"] == NEVER)
        self.ledger.retire(run, None if is_midway else is_unsettled & (requests["closes"] == NEVER))

    def _add_addresses(self, run: Run) -> None:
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
        self.tracker.open(run, "write", new, "awid", "awaddr")
        self.ledger.add(new)
        requests = self.ledger.requests
        ends = run.rows(
            (channel.taken | (channel.after_stall | channel.offered) & ~channel.stalled)[run.span]
        )
        places = np.flatnonzero(requests["taken"] == NEVER)
        ends = ends[max(0, len(ends) - len(places)) :]
        places, is_taken = places[: len(ends)], channel.taken.take(ends)
        requests["taken"][places], requests["taken_time"][places] = run.cycles(ends), run.edges.times(ends)
        requests["opens"][places] = run.cycles(ends) + 1
        if self._is_axi3:  # there, a response need not wait for the address to be accepted
            requests["opens"][:] = requests["shown"] + 1
        withdrawn = places[~is_taken]
        requests["closes"][withdrawn] = requests["taken"][withdrawn]

    def _match_data(self, run: Run, closes: Numbers, is_midway: bool) -> None:
        requests, beats = self.ledger.requests, self._early.plus(self._data_beats(run))
        keys = requests["key"] if self._has_data_ids else np.zeros(requests.size, np.int64)
        opens = requests["shown"] if is_midway else np.zeros(requests.size, np.int64)
        queue = Queue(
            keys, requests["beats"], opens, closes, requests["sent"], np.zeros(requests.size, np.int64)
        )
        matches = match(queue, beats, self.tracker.caveat is not None)
        finished = matches.owners[matches.ends]
        requests["sent_at"][finished] = beats["cycle"][matches.ends]
        requests["sent_time"][finished] = beats["time"][matches.ends]
        judge_last(run, "write_length", beats, matches, self, self.tracker.caveat)
        if "strobes" in beats and requests.size:
            self._judge_strobes(run, beats, matches)
        if self.tracker.is_listing:
            served = beats["taken"] & (matches.owners >= 0)
            texts = (beats[name][served].tolist() for name in ("wdata", "wstrb"))
            self.tracker.list_data(requests["serial"][matches.owners[served]], *texts)
        self._early = Table() if is_midway else beats.where(matches.owners == UNKNOWN)

    def _data_beats(self, run: Run) -> Table:
        beats = run.beats("w", None, "wlast")
        rows, connection = beats["row"], self.tracker.connection
        if self._has_data_ids:
            ids = run.numbers("wid", rows, UNKNOWN)
            self._has_data_ids = not (ids == UNKNOWN).any()  # WID may be left unconnected
            beats["key"] = ids * self._has_data_ids
        beats["time"] = run.edges.times(rows)
        if connection.lanes and connection.has("wstrb") and (strobes := run.column("wstrb")) is not None:
            beats["strobes"] = words(strobes.ones.take(rows, axis=0))
        if self.tracker.is_listing:
            beats.update({role: run.texts(role, rows) for role in ("wdata", "wstrb")})
        return beats

    def _judge_strobes(self, run: Run, beats: Table, matches: Matches) -> None:
        requests, lanes = self.ledger.requests, self.tracker.connection.lanes
        tried = self.tracker.judged(beats["fresh"] & (matches.owners >= 0))
        places = np.flatnonzero(tried & uses_some_lanes(requests, lanes).take(matches.owners))
        run.passed("write_strobes", int(np.count_nonzero(tried)) - len(places))
        owners, strobes = matches.owners[places], beats["strobes"][places]
        allowed = active_lanes(requests, owners, matches.numbers[places], lanes)

        def detail(case: int) -> str:
            used, most = (int.from_bytes(plane[case].tobytes(), "little") for plane in (strobes, allowed))
            return f"beat {matches.numbers[places[case]] + 1} has WSTRB {used:#x} outside {most:#x}"

        cycles = np.maximum(beats["cycle"][places], requests["shown"][owners])
        every = np.ones(len(places), bool)
        run.judge(
            "write_strobes", every, any_bit(strobes & ~allowed), cycles, detail, caveat=self.tracker.caveat
        )

    def _settle(self) -> None:
        requests = self.ledger.requests
        data_is_later = requests["sent_at"] > requests["taken"]
        requests["cycle"] = np.where(data_is_later, requests["sent_at"], requests["taken"])
        requests["time"] = np.where(data_is_later, requests["sent_time"], requests["taken_time"])

    def _judge_responses(self, run: Run, beats: Table, matches: Matches) -> None:
        requests = self.ledger.requests
        if self._has_data and requests.size:
            tried = self.tracker.judged(beats["fresh"] & (matches.owners >= 0))
            is_early = requests["sent_at"].take(matches.owners) >= beats["cycle"]
            run.judge("response_needs_data", tried, is_early, beats["cycle"], caveat=self.tracker.caveat)
        self.judge_exokay(run, "write_exokay", "bresp", beats, matches)
        self.finish(run, "write", "bresp", beats, matches)

    def _judge_halves(self, run: Run) -> None:
        """The manager is idle on one of AW and W, although the other is ahead."""
        connection, address, data = self.tracker.connection, run.channels["aw"], run.channels["w"]
        if connection.has("awlen") and not connection.has("wlast"):
            return
        bursts = data.taken[run.span] & (run.truth("wlast") if connection.has("wlast") else True)
        asked = address.taken[run.span] & ~is_dataless(run, "aw", np.arange(run.start, run.span.stop))
        lead = self._lead + np.cumsum(asked.astype(np.int64) - bursts)
        self._lead = int(lead[-1])
        limit = self.tracker.max_wait
        self._data_owed.judge(run, "write_data_wait", (lead > 0) & ~data.offered[run.span], limit)
        self._address_owed.judge(run, "write_address_wait", (lead < 0) & ~address.offered[run.span], limit)

    def waits(self, interface: str, last_cycle: int) -> Iterator[Wait]:
        requests = self.ledger.requests
        if self._has_response:
            yield from self.ledger.waits(interface, last_cycle)
        if requests.size:
            lacks_data = (requests["taken"] != NEVER) & (requests["sent"] != FINISHED)
            if len(places := np.flatnonzero(lacks_data)):
                cycle, time = (int(requests[name][places[0]]) for name in ("taken", "taken_time"))
                awaited = "write data" + described(requests.with_columns(done=requests["sent"]), places[0])
                yield Wait(
                    interface, "subordinate", awaited, cycle, time, last_cycle - cycle, False, len(places)
                )
        if self._early.size and (early := self._early.where(self._early["taken"])).size:
            cycle, time = accepted_at(early)(0)
            yield Wait(
                interface, "subordinate", "the address of write data", cycle, time, last_cycle - cycle, False
            )


class _Streak:
    """Fails where a condition has held for one cycle more than a limit."""

    def __init__(self) -> None:
        self._since: Moment | None = None

    def judge(self, run: Run, rule: str, holds: Mask, limit: int) -> None:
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
