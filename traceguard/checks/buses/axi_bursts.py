"""What AXI's reads and writes have in common: bursts, IDs and responses."""

from __future__ import annotations

import numpy as np

from traceguard.binding.caveats import Caveat, unsure
from traceguard.checks.buses.ace import is_dataless
from traceguard.checks.buses.axi_lanes import INCR
from traceguard.checks.buses.connection import Connection
from traceguard.checks.buses.run import Run
from traceguard.checks.buses.tables import UNKNOWN, Matches, Table
from traceguard.checks.buses.tracker import Ledger, Tracker
from traceguard.checks.channel import Numbers
from traceguard.checks.results import Moment

_AXI4_RESPONSES = ("OKAY", "EXOKAY", "SLVERR", "DECERR")
_RESPONSES = {  # AXI5 adds a third bit
    "read": (*_AXI4_RESPONSES, "PREFETCHED", "TRANSFAULT", "OKAYDIRTY", "RESERVED"),
    "write": (*_AXI4_RESPONSES, "DEFER", "TRANSFAULT", "RESERVED", "UNSUPPORTED"),
}
_ATOMIC_COMPARE = 0b110001
EXOKAY = 1


def bursts(run: Run, channel: str, rows: Numbers) -> Table:
    """What the requests in these rows ask for."""
    connection, last = run.connection, "wlast" if channel == "aw" else "rlast"
    is_lite = f"{channel}len" not in connection.bus.pack.ports
    full_size = connection.lanes.bit_length() - 1
    requests = Table(
        key=run.numbers(f"{channel}id", rows),
        address=run.numbers(f"{channel}addr", rows, UNKNOWN),
        beats=run.numbers(f"{channel}len", rows, 0 if is_lite else UNKNOWN) + 1,
        size=run.numbers(f"{channel}size", rows, full_size if is_lite else UNKNOWN),
        burst=run.numbers(f"{channel}burst", rows, INCR if is_lite else UNKNOWN),
        lock=run.numbers(f"{channel}lock", rows, UNKNOWN),
        dataless=is_dataless(run, channel, rows),
    )
    if not connection.has(f"{channel}len") and connection.has(last) and not is_lite:
        requests["beats"][:] = 0  # whoever dumps LAST has bursts, and left their length out
    requests["beats"][requests["dataless"]] = 1
    if channel == "aw" and connection.has(
        "awatop", "awaddr", "awsize"
    ):  # its other half wraps below the address
        is_compare = (run.numbers("awatop", rows) == _ATOMIC_COMPARE) & (requests["address"] != UNKNOWN)
        requests["address"] &= np.where(is_compare, -1 << np.maximum(requests["size"], 0), -1)
    return requests


def response_codes(run: Run, role: str, rows: Numbers) -> Numbers:
    """Without the two bits that ACE adds to RRESP, which tell the state of the cache line."""
    codes = run.numbers(role, rows, UNKNOWN)
    is_ace = run.connection.has(role) and run.connection.signals[role].width > 3
    return np.where(codes == UNKNOWN, UNKNOWN, codes & 3) if is_ace else codes


def is_framed(connection: Connection, request: str, data: str) -> bool:
    """The trace shows where each burst ends."""
    is_lite = f"{request}len" not in connection.bus.pack.ports
    return is_lite or connection.has(f"{data}last") or connection.value(f"{request}len") is not None


class Way:
    """The reads or the writes. Without the IDs of both ends, every response counts as in order."""

    def __init__(self, tracker: Tracker, ledger: Ledger, request_id: str, response_id: str) -> None:
        self.tracker = tracker
        self.ledger = ledger
        self._response_id = response_id
        connection = tracker.connection
        self._has_ids = connection.has(request_id, response_id)
        self._hides_ids = connection.is_capture or connection.has(request_id) or connection.has(response_id)

    def responses(self, run: Run, channel: str, last: str | None) -> Table:
        beats = run.beats(channel, self._response_id, last)
        ids = run.column(self._response_id)
        if ids is not None and ids.unknown is not None and ids[beats["row"]].is_unknown().any():
            self._has_ids = False
        if not self._has_ids:
            beats["key"][:] = self.ledger.requests["key"][:] = 0
        return beats

    @property
    def order_caveat(self) -> Caveat | None:
        is_unsure = self._hides_ids and not self._has_ids
        return self.tracker.caveat or (
            unsure("the trace lacks the IDs, so responses may be out of order", "--strict")
            if is_unsure
            else None
        )

    def judge_exokay(self, run: Run, rule: str, role: str, beats: Table, matches: Matches) -> None:
        if self.tracker.connection.has(role):
            is_exokay = response_codes(run, role, beats["row"]) == EXOKAY
            tried = self.tracker.judged(beats["fresh"] & (matches.owners >= 0))
            if is_exokay.any() and tried.any():
                is_exokay &= self.ledger.requests["lock"][matches.owners] == 0
            run.judge(rule, tried, is_exokay, beats["cycle"], caveat=self.order_caveat)

    def finish(self, run: Run, kind: str, role: str, beats: Table, matches: Matches) -> None:
        requests = self.ledger.requests
        self.ledger.judge_waits(run, beats, matches)
        self.tracker.complete(run, kind, requests, matches.owners[matches.ends], beats["row"][matches.ends])
        if self.tracker.is_listing:
            served = beats["taken"] & (matches.owners >= 0)
            serials, rows = requests["serial"][matches.owners[served]], beats["row"][served]
            self.tracker.list_responses(serials, response_codes(run, role, rows), _RESPONSES[kind])
            if kind == "read":
                has_data = ~requests["dataless"][matches.owners[served]]
                self.tracker.list_data(serials[has_data], run.texts("rdata", rows[has_data]).tolist())


def judge_last(run: Run, rule: str, beats: Table, matches: Matches, way: Way, caveat: Caveat | None) -> None:
    """A wrong LAST shows when it is first presented or, if it runs ahead, when its address is."""
    requests = way.ledger.requests
    if not requests.size:
        return
    owners, wanted = matches.owners, requests["beats"].take(matches.owners)
    tried = way.tracker.judged(beats["fresh"] & (owners >= 0) & (wanted > 0) & (beats["last"] != UNKNOWN))

    def detail(beat: int) -> str:
        level = "high" if beats["last"][beat] else "low"
        return f"LAST is {level} on beat {matches.numbers[beat] + 1} of {wanted[beat]}"

    def start(beat: int) -> Moment:
        return Moment(int(requests["shown"][owners[beat]]), int(requests["shown_time"][owners[beat]]))

    broken = (matches.numbers + 1 == wanted) != (beats["last"] == 1)
    cycles = np.maximum(beats["cycle"], requests["shown"].take(owners)) if broken.any() else beats["cycle"]
    run.judge(rule, tried, broken, cycles, detail, start, caveat)
