"""What moved on an interface, and what is still pending when the trace ends."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

PERCENTILES = (50, 90, 99, 100)


class Moment(NamedTuple):
    """A clock edge."""

    cycle: int
    time: int


class Request(NamedTuple):
    """What is known of a request that is still open."""

    address: int | None = None
    id: int = 0
    beats: int = 1
    beats_done: int = 0

    def __str__(self) -> str:
        facts = [] if self.address is None else [f"address {self.address:#x}"]
        facts += [f"ID {self.id}"] if self.id else []
        facts += [f"{self.beats_done} of {self.beats} beats came"] if 0 < self.beats_done < self.beats else []
        return ", ".join(facts)


class Wait(NamedTuple):
    """Something that has waited from an edge to the end of the trace."""

    interface: str
    waiter: str  # a side of the interface
    awaited: str  # a signal, or a kind of response
    cycle: int
    time: int
    cycles: int
    is_stall: bool = False  # it waits for a ready, and not for a response or for data
    requests: int = 1  # that wait for such a thing; the rest is about the oldest
    request: Request = Request()


class InFlight(NamedTuple):
    """Words that had entered a flow and not left it."""

    flow: str
    until: str  # "reset", "gap" or "end"
    words: int
    first_word: int
    cycle: int  # at which the first of them entered
    time: int


@dataclass
class Transaction:
    """A request with its data and response, or one word of a stream. Values are in hexadecimal."""

    kind: str
    cycle: int  # at which it was first presented
    time: int
    id: str | None = None
    address: str | None = None
    data: list[str] = field(default_factory=list)
    strobes: list[str] = field(default_factory=list)
    response: str | None = None
    is_last: bool | None = None
    end_cycle: int | None = None  # None if it never completed
    end_time: int | None = None


class ChannelTraffic(NamedTuple):
    transfers: int
    stalls: int


@dataclass
class Traffic:
    """The counts and latencies of one interface."""

    cycles: int = 0  # out of reset
    channels: dict[str, ChannelTraffic] = field(default_factory=dict)
    # For each kind of transaction, how many took each number of cycles from the first valid to completion.
    latencies: dict[str, Counter[int]] = field(default_factory=dict)
    transactions: list[Transaction] | None = None  # kept only on request, since they grow with the trace

    @property
    def transfers(self) -> int:
        return sum(channel.transfers for channel in self.channels.values())

    @property
    def stalls(self) -> int:
        """The cycles in which a channel waited, summed over the channels."""
        return sum(channel.stalls for channel in self.channels.values())

    def add_latencies(self, kind: str, cycles: NDArray[np.int64]) -> None:
        if len(cycles):
            if cycles.max() <= 4096:
                values = np.flatnonzero(counts := np.bincount(cycles))
                counts = counts[values]
            else:
                values, counts = np.unique(cycles, return_counts=True)
            histogram = dict(zip(values.tolist(), counts.tolist(), strict=True))
            self.latencies.setdefault(kind, Counter()).update(histogram)

    def statistics(self) -> dict[str, Any]:
        """Its rates and latencies. The stall share is that of the cycles in which valid is high."""
        return {
            "cycles": self.cycles,
            **self._rates(ChannelTraffic(self.transfers, self.stalls)),
            "channels": {name: self._rates(channel) for name, channel in self.channels.items()},
            "latency": {kind: percentiles(counts) for kind, counts in sorted(self.latencies.items())},
        }

    def _rates(self, channel: ChannelTraffic) -> dict[str, Any]:
        return channel._asdict() | {
            "throughput": channel.transfers / (self.cycles or 1),
            "stall_share": channel.stalls / (sum(channel) or 1),
        }


def percentiles(counts: Counter[int]) -> dict[str, int]:
    """The percentiles by nearest rank, so that each is a latency that occurred."""
    values = sorted(counts)
    so_far = 100 * np.cumsum([counts[value] for value in values])
    found = {
        "max" if share == 100 else f"p{share}": values[int(np.searchsorted(so_far, share * counts.total()))]
        for share in PERCENTILES
    }
    return {"count": counts.total(), "min": values[0]} | found
