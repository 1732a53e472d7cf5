"""What AXI's reads and writes have in common: bursts, byte lanes, IDs and responses."""

from __future__ import annotations

from functools import cache

import numpy as np

from traceguard.diagnostics import SUSPECT, Code, Diagnostic
from traceguard.protocols.channel import Numbers
from traceguard.protocols.decoding.cycles import Cycles
from traceguard.protocols.decoding.decoder import Decoder, Outstanding
from traceguard.protocols.decoding.tables import UNKNOWN, Matching, Table
from traceguard.protocols.traffic import Moment
from traceguard.waves.logic import Logic, Mask, Plane, words

_AXI4_RESPONSES = ("OKAY", "EXOKAY", "SLVERR", "DECERR")
_RESPONSES = {  # AXI5 adds a third bit
    "read": (*_AXI4_RESPONSES, "PREFETCHED", "TRANSFAULT", "OKAYDIRTY", "RESERVED"),
    "write": (*_AXI4_RESPONSES, "DEFER", "TRANSFAULT", "RESERVED", "UNSUPPORTED"),
}
_ATOMIC_COMPARE = 0b110001
EXOKAY = 1
FIXED, INCR, WRAP = range(3)
_DATALESS = {
    "ar": range(0b1000, 0b10000),  # cache maintenance, CleanUnique, MakeUnique and DVM
    # Evict, CMO, WriteZero, the stashes and Prefetch, UnstashTranslation and InvalidateHint.
    "aw": (0b100, 0b110, 0b111, 0b1100, 0b1101, 0b1110, 0b1111, 0b10001, 0b10010),
}


class AxiCaveat(Code):
    NO_IDS = SUSPECT, "the trace lacks the IDs, so responses may be out of order"


def bursts(run: Cycles, channel: str, rows: Numbers) -> Table:
    """What the requests in these rows ask for."""
    connection, last = run.connection, "wlast" if channel == "aw" else "rlast"
    is_lite = f"{channel}len" not in connection.protocol.roles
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
    if channel == "aw" and connection.has("awatop", "awaddr", "awsize"):
        # The other half of an AtomicCompare wraps below the address.
        is_compare = (run.numbers("awatop", rows) == _ATOMIC_COMPARE) & (requests["address"] != UNKNOWN)
        requests["address"] &= np.where(is_compare, -1 << np.maximum(requests["size"], 0), -1)
    return requests


def response_codes(run: Cycles, role: str, rows: Numbers) -> Numbers:
    """The responses in these rows, without the two bits that ACE adds to RRESP for a cache line's state."""
    codes = run.numbers(role, rows, UNKNOWN)
    is_ace = run.connection.has(role) and run.connection.signals[role].width > 3
    return np.where(codes == UNKNOWN, UNKNOWN, codes & 3) if is_ace else codes


class Way:
    """The reads or the writes. Without the IDs of both ends, every response counts as in order."""

    def __init__(self, decoder: Decoder, outstanding: Outstanding, channels: tuple[str, str, str]) -> None:
        request, data, response = channels
        self.decoder, self.outstanding = decoder, outstanding
        self._response_id = f"{response}id"
        connection, ids = decoder.connection, (f"{request}id", self._response_id)
        self._has_ids = connection.has(*ids)
        self._hides_ids = connection.is_capture or any(map(connection.has, ids))
        is_lite = f"{request}len" not in connection.protocol.roles
        has_length = is_lite or connection.value(f"{request}len") is not None
        self.is_framed = has_length or connection.has(f"{data}last")  # the trace shows where each burst ends

    def responses(self, run: Cycles, channel: str, last: str | None) -> Table:
        beats = run.beats(channel, self._response_id, last)
        ids = run.column(self._response_id)
        if ids is not None and ids.unknown is not None and ids[beats["row"]].is_unknown().any():
            self._has_ids = False
        if not self._has_ids:
            beats["key"][:] = self.outstanding.requests["key"][:] = 0
        return beats

    @property
    def order_caveat(self) -> Diagnostic | None:
        is_unsure = self._hides_ids and not self._has_ids
        return self.decoder.caveat or (AxiCaveat.NO_IDS() if is_unsure else None)

    def judge_exokay(self, run: Cycles, rule: str, role: str, beats: Table, matches: Matching) -> None:
        if self.decoder.connection.has(role):
            is_exokay = response_codes(run, role, beats["row"]) == EXOKAY
            tried = self.decoder.judged(beats["fresh"] & (matches.owners >= 0))
            if is_exokay.any() and tried.any():
                is_exokay &= self.outstanding.requests["lock"][matches.owners] == 0
            run.judge(rule, tried, is_exokay, beats["cycle"], caveat=self.order_caveat)

    def finish(self, run: Cycles, kind: str, role: str, beats: Table, matches: Matching) -> None:
        requests = self.outstanding.requests
        self.outstanding.judge_waits(run, beats, matches)
        self.decoder.complete(run, kind, requests, matches.owners[matches.ends], beats["row"][matches.ends])
        if self.decoder.is_listing:
            served = beats["taken"] & (matches.owners >= 0)
            serials, rows = requests["serial"][matches.owners[served]], beats["row"][served]
            self.decoder.list_responses(serials, response_codes(run, role, rows), _RESPONSES[kind])
            if kind == "read":
                has_data = ~requests["dataless"][matches.owners[served]]
                self.decoder.list_data(serials[has_data], run.texts("rdata", rows[has_data]).tolist())

    def judge_last(
        self, run: Cycles, rule: str, beats: Table, matches: Matching, caveat: Diagnostic | None
    ) -> None:
        """Judge each LAST when it is first presented or, if it runs ahead, when its address is."""
        requests = self.outstanding.requests
        if not requests.size:
            return
        owners, wanted, last = matches.owners, requests["beats"].take(matches.owners), beats["last"]
        tried = self.decoder.judged(beats["fresh"] & (owners >= 0) & (wanted > 0) & (last != UNKNOWN))

        def detail(beat: int) -> str:
            level = "high" if last[beat] else "low"
            return f"LAST is {level} on beat {matches.numbers[beat] + 1} of {wanted[beat]}"

        def start(beat: int) -> Moment:
            return Moment(int(requests["shown"][owners[beat]]), int(requests["shown_time"][owners[beat]]))

        broken, shown = (matches.numbers + 1 == wanted) != (last == 1), requests["shown"]
        cycles = np.maximum(beats["cycle"], shown.take(owners)) if broken.any() else beats["cycle"]
        run.judge(rule, tried, broken, cycles, detail, start, caveat)


def uses_some_lanes(requests: Table, lanes: int) -> Mask:
    """The bursts that are known to be narrow or unaligned. Every beat of the others may use every lane."""
    size, address = requests["size"], requests["address"]
    is_known = (size != UNKNOWN) & (address != UNKNOWN) & (requests["burst"] != UNKNOWN)
    partial: Mask = is_known & (1 << size <= lanes) & ((1 << size < lanes) | (address & lanes - 1 != 0))
    return partial


def active_lanes(requests: Table, owners: Numbers, numbers: Numbers, lanes: int) -> Plane:
    """A bit for each lane that these beats address, in the shape (beats, words)."""
    address, burst = requests["address"][owners], requests["burst"][owners]
    size = 1 << requests["size"][owners]
    aligned = address & -size
    moving = np.where(burst == WRAP, size * requests["beats"][owners] - 1, np.where(burst == FIXED, 0, -1))
    beat_address = aligned & ~moving | aligned + numbers * size & moving
    low = np.where((numbers == 0) | (burst == FIXED), address, beat_address) & lanes - 1
    high = np.minimum((beat_address & lanes - 1) + size, lanes)
    active: Plane = _below(lanes)[high] & ~_below(lanes)[low]
    return active


@cache
def _below(lanes: int) -> Plane:
    """A table in which row n has a bit for each lane below n."""
    return words(Logic.from_numbers(lanes, np.array([(1 << n) - 1 for n in range(lanes + 1)], object)).value)


def is_dataless(run: Cycles, channel: str, rows: Numbers) -> Mask:
    """The requests of ACE and AXI5 without data. Such a read gets one beat, and such a write sends none."""
    dataless = np.zeros(len(rows), bool)
    if run.connection.has(f"{channel}snoop"):
        dataless |= np.isin(run.numbers(f"{channel}snoop", rows), _DATALESS[channel])
    if run.connection.has(f"{channel}bar", f"{channel}domain"):  # alone, it may be the number of a PCIe BAR
        dataless |= run.numbers(f"{channel}bar", rows) & 1 == 1
    return dataless
