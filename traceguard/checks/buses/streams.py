"""AXI4-Stream and Avalon-ST, in which each beat stands alone."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from traceguard.checks.buses.connection import Connection
from traceguard.checks.buses.run import Run
from traceguard.checks.buses.tables import UNKNOWN, Latest, Table
from traceguard.checks.buses.tracker import Knowledge, Tracker
from traceguard.checks.traffic import Traffic
from traceguard.sva.expr import Expr

_LONGEST_LATENCY = 8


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
    def __init__(self, connection: Connection, traffic: Traffic) -> None:
        super().__init__(connection, traffic)
        is_open = connection.has("ready") and connection.parameters["READY_LATENCY"] < 0
        self._latencies = list(range(1, _LONGEST_LATENCY + 1)) if is_open else []  # that explain every valid

    def clear(self) -> None:
        self._latest = Latest()
        self._ready_before = np.ones(_LONGEST_LATENCY, bool)

    def feed(self, run: Run) -> None:
        if self._latencies:
            valid, ready = run.truth("valid"), np.append(self._ready_before, run.truth("ready"))
            self._ready_before = ready[-_LONGEST_LATENCY:]
            self._latencies = [
                n for n in self._latencies if not (valid & ~ready[_LONGEST_LATENCY - n : -n]).any()
            ]
        if self.connection.has("startofpacket", "endofpacket"):
            self._judge_framing(run)

    def excuses(self) -> Mapping[str, str | None]:
        if not self._latencies:
            return {}
        latency = self._latencies[0]
        reason = (
            f"valid always follows ready by {latency}, as with a ready latency; "
            f"say which with --param READY_LATENCY={latency} or READY_LATENCY=0"
        )
        return dict.fromkeys(("valid_hold", "data_stable", "packet_framing", "max_wait"), reason)

    def _judge_framing(self, run: Run) -> None:
        beats = run.beats("beat", "channel", "endofpacket")
        has_earlier, earlier = self._latest.before(
            Table(key=beats["key"], last=beats["last"]), beats["taken"]
        )
        should_start = np.where(
            has_earlier, earlier["last"], 1 if self.knowledge is Knowledge.SURE else UNKNOWN
        )
        starts = run.numbers("startofpacket", beats["row"], UNKNOWN)
        tried = beats["fresh"] & (should_start != UNKNOWN) & (starts != UNKNOWN)
        is_unsure = self.connection.is_capture and not self.connection.has("channel")
        run.judge(
            "packet_framing",
            tried,
            starts != should_start,
            beats["cycle"],
            lambda beat: "a packet starts inside another" if starts[beat] else "a beat is outside any packet",
            doubt="packets may be interleaved on a channel signal that has no probe" if is_unsure else None,
        )
