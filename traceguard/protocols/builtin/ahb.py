"""AHB-Lite: each address phase is answered by the next HREADY, and a burst's beats follow one another."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping

import numpy as np

from traceguard.diagnostics import SUSPECT, Code, Diagnostic
from traceguard.protocols.channel import Numbers
from traceguard.protocols.decoding.cycles import Cycles
from traceguard.protocols.decoding.decoder import Decoder, Outstanding, Sync
from traceguard.protocols.decoding.tables import UNKNOWN, Table
from traceguard.protocols.protocol import Family
from traceguard.waves.logic import Mask

_IDLE, _BUSY, _NONSEQ, _SEQ = range(4)
_BEATS = np.array([1, 0, 4, 4, 8, 8, 16, 16, 0])  # by HBURST; 0 is any number, and the last is for UNKNOWN
_CONTROLS = ("hwrite", "hsize", "hburst", "hprot")


class AhbCaveat(Code):
    HREADY_TIED_HIGH = (
        SUSPECT,
        "HREADY never follows HREADYOUT, as if it were tied high",
        "--strict",
        "--bind hready=SIGNAL, with HREADYOUT's signal",
    )


class Ahb(Decoder):
    _was_low = False  # HREADY, ever
    _ignored_a_wait = _refused_an_idle = False

    def clear(self) -> None:
        self._outstanding = Outstanding(self, "the end of a data phase", "", "")
        self.queues = [self._outstanding]
        self._latest = Table()  # the latest address phase that was accepted, BUSY aside
        self._waiting = UNKNOWN  # the HTRANS of the last cycle, if HREADY was low in it
        self._idled = False  # in the last cycle, outside any wait of the subordinate

    def feed(self, run: Cycles) -> None:
        ready = run.truth("hready" if self.connection.has("hready") else "hreadyout")
        if self.connection.has("hsel") and not self.has_passed_over:
            self.has_passed_over = bool((run.numbers("htrans", run.rows(~run.truth("hsel"))) > _IDLE).any())
        ends = self._follow_data_phases(run, ready)
        if self.connection.has("hready", "hreadyout") and not self._was_low:
            ready = self._without_ignored_waits(run, ready, ends)
        # Without the bus's own HREADY, a subordinate's port does not show when an address is accepted.
        if self.connection.has("hready") or not self.connection.has("hsel"):
            self._judge_bursts(run, ready)

    def caveats(self, rule: str) -> Iterator[Diagnostic]:
        # A testbench for one subordinate may tie HREADY high, and wait for HREADYOUT instead.
        if rule == "idle_okay" and self._ignored_a_wait and not (self._was_low or self._refused_an_idle):
            yield AhbCaveat.HREADY_TIED_HIGH()

    def _without_ignored_waits(self, run: Cycles, ready: Mask, ends: Numbers) -> Mask:
        """Clear HREADY in waits while it may be tied high, so that a repeated address phase is no new one."""
        every = np.arange(run.span.start, run.span.stop)
        waits, is_tied = run.numbers("hreadyout", every, unknown=1) == 0, np.logical_and.accumulate(ready)
        is_idle = run.truth("hsel") & ~waits & (run.numbers("htrans", every, _NONSEQ) <= _BUSY)
        idled = np.append(self._idled, is_idle)
        ignored: Mask = waits & is_tied & np.isin(every, ends)
        self._idled = bool(idled[-1])
        self._was_low = not is_tied.all()
        self._ignored_a_wait |= bool(ignored.any())
        self._refused_an_idle |= bool((idled[:-1] & (waits | (run.numbers("hresp", every) != 0))).any())
        return ready & ~ignored

    def _follow_data_phases(self, run: Cycles, ready: Mask) -> Numbers:
        """Match each address phase with the end of its data phase, and return the rows of those ends."""
        new = run.transfers("address")
        new["write"] = run.numbers("hwrite", new["row"]) == 1
        new["address"] = run.numbers("haddr", new["row"], UNKNOWN)
        self.open(run, None, new, "haddr")
        self._outstanding.add(new)
        beats, requests = run.pulses(run.rows(ready)), self._outstanding.requests
        matches = self._outstanding.serve(run, beats, judged=np.zeros(beats.size, bool))
        places, rows = matches.owners[matches.ends], beats["row"][matches.ends]
        self.complete_both(run, requests, places, rows)
        if self.is_listing:
            serials = requests["serial"][places]
            self.list_access(run, serials, requests["write"][places], rows, ("hwdata", "", "hrdata"))
            self.list_responses(serials, run.numbers("hresp", rows), ("OKAY", "ERROR", "RETRY", "SPLIT"))
        self._outstanding.retire(run)
        return rows

    def _judge_bursts(self, run: Cycles, ready: Mask) -> None:
        """Judge each address phase when it is first presented, against the one accepted before it."""
        every = np.arange(run.span.start, run.span.stop)
        kinds = np.where(run.truth("hsel"), run.numbers("htrans", every, UNKNOWN), _IDLE)
        waiting = np.append(self._waiting, np.where(ready, UNKNOWN, kinds))
        self._waiting = int(waiting[-1])
        rows = run.rows((kinds != waiting[:-1]) & (kinds != UNKNOWN))
        now = self._phases(run, rows, kinds)
        accepted = self._accepted(run, run.rows(ready & (kinds != _BUSY)), kinds)
        places = np.searchsorted(accepted["cycle"], now["cycle"]) - 1
        before = accepted.at(places)
        is_seen, goes_on = before["kind"] != UNKNOWN, (now["kind"] == _SEQ) | (now["kind"] == _BUSY)
        wanted = _BEATS[before["hburst"]]
        in_burst = (before["kind"] >= _NONSEQ) & (wanted != 1)
        run.judge("burst_started", is_seen & goes_on, ~in_burst, now["cycle"])
        differs = np.logical_or.reduce([now[role] != before[role] for role in _CONTROLS])
        run.judge("burst_control", in_burst & goes_on, differs, now["cycle"])
        is_counted = in_burst & (wanted > 1) & (before["count"] > 0)
        run.judge("burst_too_long", is_counted & goes_on, before["count"] >= wanted, now["cycle"])
        failed = (before["error"] > 0) | (now["error"] > 0) | ~ready[rows - run.start]
        run.judge("burst_too_short", is_counted & ~goes_on & ~failed, before["count"] < wanted, now["cycle"])
        _judge_addresses(run, now, before, in_burst & (now["kind"] == _SEQ))

    def _phases(self, run: Cycles, rows: Numbers, kinds: Numbers) -> Table:
        phases = Table({role: run.numbers(role, rows, UNKNOWN) for role in ("haddr", *_CONTROLS)})
        phases["hburst"] = np.minimum(phases["hburst"], 7)
        phases.update(cycle=run.cycles(rows), kind=kinds[rows - run.start], error=run.numbers("hresp", rows))
        return phases

    def _accepted(self, run: Cycles, rows: Numbers, kinds: Numbers) -> Table:
        """These phases after the latest earlier one. `count` is the beats so far, or 0 if that is unknown."""
        new = self._phases(run, rows, kinds).with_columns(count=np.zeros(len(rows), np.int64))
        if not self._latest.size:
            self._latest = Table({name: np.array([0 if name == "count" else UNKNOWN]) for name in new})
            self._latest["kind"][0] = _IDLE if self.sync is Sync.IN_SYNC else UNKNOWN
        accepted = self._latest.plus(new)
        places = np.arange(accepted.size)
        starts = np.maximum.accumulate(np.where(accepted["kind"] == _SEQ, 0, places))
        at_start = np.where(starts == 0, accepted["count"][0], accepted["kind"][starts] == _NONSEQ)
        accepted["count"] = np.where(at_start > 0, at_start + places - starts, 0)
        self._latest = accepted.where(places == places[-1])
        return accepted


def _judge_addresses(run: Cycles, now: Table, before: Table, follows: Mask) -> None:
    columns = (now["haddr"], before["haddr"], before["hsize"], before["hburst"])
    tried = follows & np.logical_and.reduce([column != UNKNOWN for column in columns])
    size, burst = 1 << before["hsize"], before["hburst"]
    moving = np.where(burst % 2 == 0, size * _BEATS[burst] - 1, -1)
    expected = before["haddr"] & ~moving | before["haddr"] + size & moving
    if address := run.connection.signals.get("haddr"):
        expected &= (1 << address.width) - 1 if address.width < 64 else -1

    def detail(case: int) -> str:
        return f"it is {now['haddr'][case]:#x}, and should be {expected[case]:#x}"

    run.judge("burst_address", tried, now["haddr"] != expected, now["cycle"], detail)
    run.judge("burst_boundary", tried, expected >> 10 != before["haddr"] >> 10, now["cycle"])


def _views(widths: Mapping[str, int]) -> list[tuple[str, Collection[str]]]:
    """Split vectors of selects and answers into a lane for each subordinate, and the manager's view."""
    count = widths.get("hsel", 1)
    if count == 1 or widths.get("hreadyout") != count or widths["htrans"] != 2:
        return []
    has_manager = widths.get("hready") == 1 and widths.get("hresp", 1) < count
    return [("hsel", ()), ("htrans", ("hsel", "hreadyout"))] if has_manager else [("hsel", ())]


FAMILY = Family(
    decoder=Ahb,
    channels=("address",),
    specification="IHI 0033B",
    controls=("htrans",),
    shared_ready="hready",
    views=_views,
)
