"""AXI4-Stream and Avalon-ST, in which each beat stands alone."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from traceguard.binding.caveats import Caveat, allowed, unsure
from traceguard.checks.buses.connection import Connection
from traceguard.checks.buses.run import Run
from traceguard.checks.buses.tables import UNKNOWN, Latest, Table
from traceguard.checks.buses.tracker import Knowledge, Tracker
from traceguard.checks.channel import Numbers
from traceguard.checks.traffic import Traffic
from traceguard.sva.expr import Expr
from traceguard.waves.logic import Mask

_LONGEST_LATENCY = 64  # Intel's P-Tile has 27
_STABILITY_RULES = ("valid_hold", "data_stable")
_REVOCABLE = allowed("Avalon-ST lets a source withdraw or change a beat while ready is low")
_INTERLEAVED = unsure("packets may be interleaved on a channel signal that has no probe", "--strict")


def stream_fields(connection: Connection) -> dict[str, Expr]:
    """The payload under the names that all streams share."""
    (channel,) = connection.channels.values()
    roles = [field.role for field in channel.fields]
    names = [role.removeprefix("t").replace("endofpacket", "last") for role in roles]
    return {name: connection.signals[role] for name, role in zip(names, roles, strict=True)}


class Stream(Tracker):
    """The monitor lists the words, as it does those of any valid and ready."""

    def feed(self, run: Run) -> None:
        pass


class AvalonStream(Stream):
    """Without READY_LATENCY, it also follows the reading that ready is only a promise for a later cycle."""

    def __init__(self, connection: Connection, traffic: Traffic) -> None:
        super().__init__(connection, traffic)
        is_open = connection.has("ready") and connection.parameters["READY_LATENCY"] < 0
        self._latencies = list(range(1, _LONGEST_LATENCY + 1)) if is_open else []  # that explain every valid
        self._is_framed_with_latency = True

    def clear(self) -> None:
        self._latest, self._latest_with_latency = Latest(), Latest()
        self._ready_before = np.ones(_LONGEST_LATENCY, bool)

    def feed(self, run: Run) -> None:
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

    def excuses(self) -> Mapping[str, Caveat | None]:
        excuses = {} if self.connection.bus.is_named else dict.fromkeys(_STABILITY_RULES, _REVOCABLE)
        if not self._latencies:
            return excuses
        caveat = unsure(
            f"valid always follows ready by {self._latencies[0]}, as with a ready latency",
            "--param READY_LATENCY=0",
            f"--param READY_LATENCY={self._latencies[0]}",
        )
        framing = ["packet_framing"] if self._is_framed_with_latency else []
        return dict.fromkeys([*_STABILITY_RULES, "max_wait", *framing], caveat) | excuses

    def _framing(self, run: Run, beats: Table, latest: Latest) -> tuple[Mask, Mask, Numbers]:
        """The beats that can be judged, those with a wrong startofpacket, and its values."""
        has_earlier, earlier = latest.before(Table(key=beats["key"], last=beats["last"]), beats["taken"])
        should_start = np.where(
            has_earlier, earlier["last"], 1 if self.knowledge is Knowledge.SURE else UNKNOWN
        )
        starts = run.numbers("startofpacket", beats["row"], UNKNOWN)
        return (
            beats["fresh"] & (should_start != UNKNOWN) & (starts != UNKNOWN),
            starts != should_start,
            starts,
        )

    def _judge_framing(self, run: Run) -> None:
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
            caveat=_INTERLEAVED if is_unsure else None,
        )
