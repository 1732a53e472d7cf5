"""Avalon-ST: packets are framed, and ready may be a promise for a later cycle."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from traceguard.diagnostics import NAMING_IT, SUSPECT, WARNING, Code, Diagnostic
from traceguard.protocols.channel import Numbers
from traceguard.protocols.connection import Connection
from traceguard.protocols.decoding.cycles import Cycles
from traceguard.protocols.decoding.decoder import Decoder, Sync
from traceguard.protocols.decoding.tables import UNKNOWN, Latest, Table
from traceguard.protocols.protocol import Family
from traceguard.protocols.traffic import Traffic
from traceguard.waves.logic import Mask

_LONGEST_LATENCY = 64  # Intel's P-Tile has 27
_STABILITY_RULES = ("valid_hold", "data_stable")


class AvalonStreamCaveat(Code):
    READY_LATENCY = (
        SUSPECT,
        "valid always follows ready by {latency}, as with a ready latency",
        "--param READY_LATENCY=0",
        "--param READY_LATENCY={latency}",
    )
    UNPROBED_CHANNEL = SUSPECT, "packets may be interleaved on a channel signal that has no probe"
    SOURCE_MAY_WITHDRAW = (
        WARNING,
        "Avalon-ST lets a source withdraw or change a beat while ready is low",
        NAMING_IT,
    )


class AvalonStream(Decoder):
    """Judges framing. Without READY_LATENCY, it also finds the latencies that would explain every valid."""

    def __init__(self, connection: Connection, traffic: Traffic) -> None:
        super().__init__(connection, traffic)
        is_open = connection.has("ready") and connection.parameters["READY_LATENCY"] < 0
        self._latencies = list(range(1, _LONGEST_LATENCY + 1)) if is_open else []  # that explain every valid
        self._is_framed_with_latency = True

    def clear(self) -> None:
        self._latest, self._latest_with_latency = Latest(), Latest()
        self._ready_before = np.ones(_LONGEST_LATENCY, bool)

    def feed(self, run: Cycles) -> None:
        if self._latencies:
            valid, ready = run.truth("valid"), np.append(self._ready_before, run.truth("ready"))
            self._ready_before = ready[-_LONGEST_LATENCY:]
            self._latencies = [
                n for n in self._latencies if not (valid & ~ready[_LONGEST_LATENCY - n : -n]).any()
            ]
        if not self.connection.has("startofpacket", "endofpacket"):
            return
        self._judge_framing(run)
        if self._latencies:
            beats = run.pulses(run.rows(run.truth("valid")), "channel", "endofpacket")
            tried, broken, _ = self._framing(run, beats, self._latest_with_latency)
            self._is_framed_with_latency &= not (tried & broken).any()

    def caveats(self, rule: str) -> Iterator[Diagnostic]:
        if rule in _STABILITY_RULES:
            yield AvalonStreamCaveat.SOURCE_MAY_WITHDRAW()
        is_framing = rule == "packet_framing" and self._is_framed_with_latency
        if self._latencies and (is_framing or rule in (*_STABILITY_RULES, "max_wait")):
            yield AvalonStreamCaveat.READY_LATENCY(latency=self._latencies[0])

    def _framing(self, run: Cycles, beats: Table, latest: Latest) -> tuple[Mask, Mask, Numbers]:
        """The beats that can be judged, those with a wrong startofpacket, and its values."""
        has_earlier, earlier = latest.before(Table(key=beats["key"], last=beats["last"]), beats["taken"])
        should_start = np.where(has_earlier, earlier["last"], 1 if self.sync is Sync.IN_SYNC else UNKNOWN)
        starts = run.numbers("startofpacket", beats["row"], UNKNOWN)
        tried = beats["fresh"] & (should_start != UNKNOWN) & (starts != UNKNOWN)
        return tried, starts != should_start, starts

    def _judge_framing(self, run: Cycles) -> None:
        beats = run.beats("beat", "channel", "endofpacket")
        beats["fresh"] = beats["taken"]  # a source may change a beat until it is taken
        tried, broken, starts = self._framing(run, beats, self._latest)
        is_unsure = self.connection.is_capture and not self.connection.has("channel")
        run.judge(
            "packet_framing",
            tried,
            broken,
            beats["cycle"],
            lambda beat: "a packet starts inside another" if starts[beat] else "a beat is outside any packet",
            caveat=AvalonStreamCaveat.UNPROBED_CHANNEL() if is_unsure else None,
        )


FAMILY = Family(
    decoder=AvalonStream,
    channels=("beat",),
    is_stream=True,
    fields={"endofpacket": "last"},
    is_msb_first=True,
    is_named_by_flow=True,
)
