"""Avalon-MM: write bursts are counted out, and read data comes back in order."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from traceguard.diagnostics import SUSPECT, Code, Diagnostic
from traceguard.kernels import Ints, kernel
from traceguard.protocols.channel import Numbers
from traceguard.protocols.connection import Connection
from traceguard.protocols.decoding.cycles import Cycles
from traceguard.protocols.decoding.decoder import Decoder, Outstanding, Sync
from traceguard.protocols.decoding.tables import UNKNOWN, Table
from traceguard.protocols.protocol import Family
from traceguard.protocols.traffic import Traffic, Wait
from traceguard.waves.logic import Mask

_RESPONSES = ("OKAY", "RESERVED", "SLVERR", "DECODEERROR")
_MOST_UNANSWERED = 4096
_NEED_LENGTHS = ("burst_unbroken", "response_needs_write", "read_wait")


class AvalonCaveat(Code):
    BURSTCOUNT_IN_BYTES = (
        SUSPECT,
        "burstcount may count bytes",
        "--param BURSTCOUNT_IN_BYTES=0",
        "--param BURSTCOUNT_IN_BYTES=1",
    )
    NO_WRITE_RESPONSES = SUSPECT, "no write is answered, so that may not be in use"


class Avalon(Decoder):
    def __init__(self, connection: Connection, traffic: Traffic) -> None:
        self._answers_writes = False  # an unused writeresponsevalid is often tied low
        # Platform Designer's interconnect counts bytes, and only the traffic shows it.
        lanes = connection.lanes if connection.has("burstcount") else 0
        self._unit = lanes if lanes and connection.parameters.get("BURSTCOUNT_IN_BYTES") else 1
        self._may_count_bytes = lanes > 1 and "BURSTCOUNT_IN_BYTES" not in connection.given
        super().__init__(connection, traffic)

    def clear(self) -> None:
        self._reads = Outstanding(self, "read data", "data_needs_read", "read_wait")
        self._writes = Outstanding(self, "a write response", "response_needs_write", "write_wait")
        self.queues = [self._reads, self._writes]
        self._burst = Table()  # the write that lacks some beats
        self._beats_left = 0
        self._bytes_due = 0  # to reads, if burstcount counts bytes
        self._address_before = UNKNOWN  # of the last write beat
        self._command_before = np.zeros(2, np.int64)  # the address and count in the last cycle

    @property
    def _knows_lengths(self) -> bool:
        return self.connection.has("burstcount") or not self.connection.is_capture

    def feed(self, run: Cycles) -> None:
        transfers = run.transfers("command")
        rows = transfers["row"]
        transfers["address"] = run.numbers("address", rows, UNKNOWN)
        transfers["beats"] = np.maximum(run.numbers("burstcount", rows, 1) // self._unit, 1)
        writes = run.numbers("write", rows) == 1
        if self._may_count_bytes:
            self._try_as_bytes(run, transfers, writes)
        self._follow_writes(run, transfers.where(writes))
        self._follow_reads(run, transfers.where(~writes))

    def waits(self, interface: str, last_cycle: int) -> Iterator[Wait]:
        if self._knows_lengths and (self._bytes_due > 0 or not self._may_count_bytes):
            yield from self._reads.waits(interface, last_cycle)
        if self._answers_writes:
            yield from self._writes.waits(interface, last_cycle)
        left = self._beats_left
        if left and self._may_count_bytes:
            left %= int(self._burst["beats"][0]) // self.connection.lanes
        if left and self.sync is not Sync.MID_TRAFFIC:
            cycle, time = int(self._burst["cycle"][0]), int(self._burst["time"][0])
            yield Wait(interface, "subordinate", "the rest of a write burst", cycle, time, last_cycle - cycle)

    def is_busy(self, run: Cycles) -> Mask:
        return super().is_busy(run) | run.truth("readdatavalid")

    def caveats(self, rule: str) -> Iterator[Diagnostic]:
        if rule in _NEED_LENGTHS and self._may_count_bytes:
            yield AvalonCaveat.BURSTCOUNT_IN_BYTES()
        if rule == "write_wait" and not self._answers_writes:
            yield AvalonCaveat.NO_WRITE_RESPONSES()

    def _try_as_bytes(self, run: Cycles, transfers: Table, writes: Mask) -> None:
        lanes = self.connection.lanes
        due = run.truth("readdatavalid") * np.int64(-lanes)
        due[transfers["row"][~writes] - run.start] += transfers["beats"][~writes]
        due = self._bytes_due + np.cumsum(due)
        self._bytes_due = int(due[-1])
        self._may_count_bytes = due.min() >= 0 and not (transfers["beats"] % lanes).any()

    def _follow_reads(self, run: Cycles, new: Table) -> None:
        self.open(run, "read", new, "address")
        if not self.connection.has("readdatavalid"):
            self._list_reads(run, new["serial"], new["row"])
            self.complete(run, "read", new, np.arange(new.size), new["row"])
            return
        self._reads.add(new)
        beats, requests = run.pulses(run.rows(run.truth("readdatavalid"))), self._reads.requests
        matches = self._reads.serve(run, beats, judged=None if self._knows_lengths else ~beats["fresh"])
        self._reads.judge_waits(run, beats, matches)
        served = matches.owners >= 0
        self._list_reads(run, requests["serial"][matches.owners[served]], beats["row"][served])
        self.complete(run, "read", requests, matches.owners[matches.ends], beats["row"][matches.ends])
        self._reads.retire(run)

    def _list_reads(self, run: Cycles, serials: Numbers, rows: Numbers) -> None:
        if self.is_listing:
            self.list_data(serials, run.texts("readdata", rows).tolist())
            self.list_responses(serials, run.numbers("response", rows), _RESPONSES)

    def _follow_writes(self, run: Cycles, beats: Table) -> None:
        left = np.full(beats.size + 1, self._beats_left)  # before each beat, and after the last
        starts = np.zeros(beats.size, np.int64)
        if self.sync is Sync.MID_TRAFFIC:  # there, only a new address tells a burst's first beat
            addresses = np.append(self._address_before, beats["address"])
            starts[:] = np.diff(addresses) != 0
            self._address_before = int(addresses[-1])
        self._beats_left = _count_down(beats["beats"], beats.size, left, starts)
        if self.connection.has("burstcount"):
            self._judge_bursts(run, beats["row"], left)
        new = beats.where(starts > 0)
        self.open(run, "write", new, "address")
        bursts = self._burst.plus(new)
        owners, ends = np.cumsum(starts) - 1 + self._burst.size, left[1:] == 0
        self._burst = bursts.where((np.arange(bursts.size) == bursts.size - 1) & (self._beats_left > 0))
        if self.is_listing:
            texts = (run.texts(role, beats["row"]).tolist() for role in ("writedata", "byteenable"))
            self.list_data(bursts["serial"][owners], *texts)
        self.complete(run, "write", bursts, owners[ends], beats["row"][ends])
        if self.connection.has("writeresponsevalid"):
            whole = beats.where(ends)
            whole.update({name: bursts[name][owners[ends]] for name in ("serial", "address")})
            self._writes.add(whole.with_columns(beats=np.ones(whole.size, np.int64)))
            self._answer_writes(run)

    def _answer_writes(self, run: Cycles) -> None:
        answers = run.pulses(run.rows(run.truth("writeresponsevalid")))
        self._answers_writes = self._answers_writes or answers.size > 0
        matches = self._writes.serve(run, answers)
        self._writes.judge_waits(run, answers, matches)
        if self.is_listing:
            serials = self._writes.requests["serial"][matches.owners[matches.ends]]
            self.list_responses(serials, run.numbers("response", answers["row"][matches.ends]), _RESPONSES)
        self._writes.retire(run)
        if not self._answers_writes:
            self._writes.requests = self._writes.requests.part(-_MOST_UNANSWERED, None)

    def _judge_bursts(self, run: Cycles, beat_rows: Numbers, left: Numbers) -> None:
        channel = run.channels["command"]
        rows = run.rows(channel.presented[run.span])
        cycles, in_burst = run.cycles(rows), left[np.searchsorted(beat_rows, rows)] > 0
        fresh, writes = channel.fresh[rows], run.numbers("write", rows) == 1
        commands = np.column_stack([run.numbers(role, rows, UNKNOWN) for role in ("address", "burstcount")])
        history = np.vstack([self._command_before, commands])
        self._command_before = history[-1]
        is_first, caveat = self.judged(writes & ~in_burst), self.caveat
        run.judge("burst_not_empty", fresh & (is_first | ~writes), commands[:, 1] == 0, cycles, caveat=caveat)
        has_changed = (commands != history[:-1]).any(axis=1)
        run.judge("burst_stable", is_first & ~fresh, has_changed, cycles, caveat=caveat)
        run.judge("burst_unbroken", self.judged(fresh & in_burst), ~writes, cycles, caveat=caveat)


@kernel
def _count_down(counts: Ints, size: int, left: Ints, starts: Ints) -> int:
    for beat in range(size):
        if not left[beat]:
            starts[beat] = 1
        left[beat + 1] = (counts[beat] if starts[beat] else left[beat]) - 1
    return left[size]


FAMILY = Family(decoder=Avalon, channels=("command",))
