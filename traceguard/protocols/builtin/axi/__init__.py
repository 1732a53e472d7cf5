"""AXI: its reads, its writes, and the exclusive accesses that pair one with the other."""

from __future__ import annotations

from collections.abc import Collection, Iterator

import numpy as np

from traceguard.protocols.builtin.axi.bursts import bursts
from traceguard.protocols.builtin.axi.reads import Reads
from traceguard.protocols.builtin.axi.writes import Writes
from traceguard.protocols.decoding.cycles import Cycles
from traceguard.protocols.decoding.decoder import Decoder
from traceguard.protocols.decoding.tables import Latest, Table
from traceguard.protocols.protocol import Family, Protocol
from traceguard.protocols.traffic import Wait

_EXCLUSIVE = 1


def _first_unknown_id(run: Cycles, channel: str) -> list[int]:
    ids = run.column(f"{channel}id") if channel in run.channels else None
    if ids is None or ids.unknown is None:
        return []
    is_beat = run.channels[channel].fresh | run.channels[channel].taken
    rows: list[int] = run.rows((is_beat & ids.is_unknown())[run.span])[:1].tolist()
    return rows


class Axi(Decoder):
    def clear(self) -> None:
        channels = self.connection.channels.keys()
        self._reads = Reads(self) if channels >= {"ar", "r"} else None
        self._writes = Writes(self) if "aw" in channels and channels & {"w", "b"} else None
        self.queues = [way.outstanding for way in (self._reads, self._writes) if way]
        self._exclusive_reads = Latest()

    def feed(self, run: Cycles) -> None:
        """Take the next cycles. They are split at an unknown ID, which ends the matching by ID from there."""
        cuts = [row for channel in ("r", "b", "w") for row in _first_unknown_id(run, channel)]
        for part in run.split(cuts):
            if self._reads:
                self._reads.feed(part)
            if self._writes:
                self._writes.feed(part)
            if self._reads and self._writes and self.connection.has("arlock", "awlock"):
                self._judge_exclusives(part)

    def waits(self, interface: str, last_cycle: int) -> Iterator[Wait]:
        if self._reads:
            yield from self._reads.outstanding.waits(interface, last_cycle)
        if self._writes:
            yield from self._writes.waits(interface, last_cycle)

    def _judge_exclusives(self, run: Cycles) -> None:
        locked = {way: run.channels[way].taken[run.span] & run.truth(f"{way}lock") for way in ("ar", "aw")}
        if not any(mask.any() for mask in locked.values()):
            return
        accesses = Table()
        for channel in ("aw", "ar"):
            rows = run.rows(locked[channel])
            own = bursts(run, channel, rows)
            own.update(row=rows, is_read=np.full(len(rows), channel == "ar"))
            accesses = accesses.plus(own.where(own["lock"] == _EXCLUSIVE))
        accesses = accesses.sorted_by("row")
        is_paired, read = self._exclusive_reads.before(accesses, accesses["is_read"])
        writes, cycles = ~accesses["is_read"], run.cycles(accesses["row"])
        differs = np.any([accesses[name] != read[name] for name in ("address", "size", "beats")], axis=0)
        run.judge("exclusive_pair", self.judged(writes), ~is_paired, cycles)
        run.judge("exclusive_match", writes & is_paired, differs, cycles)


def _is_whole_port(protocol: Protocol, roles: Collection[str]) -> bool:
    """Whether it has an address or bursts. Without either, `aw_valid` and `aw_ready` may be only flags."""
    return "awlen" in protocol.roles or "awaddr" in roles or "araddr" in roles


FAMILY = Family(
    decoder=Axi,
    specification="IHI 0022E",
    holds_all=True,
    is_named_by_flow=True,
    channel_groups=(("aw", "w", "b"), ("ar", "r")),
    is_whole_port=_is_whole_port,
)
