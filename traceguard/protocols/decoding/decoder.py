"""What the decoders of all protocols share: requests that wait for their responses."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from enum import Enum
from typing import TypeAlias

import numpy as np

from traceguard.diagnostics import Caveat, Diagnostic
from traceguard.protocols.channel import Numbers
from traceguard.protocols.connection import Connection
from traceguard.protocols.decoding.cycles import Cycles
from traceguard.protocols.decoding.tables import FINISHED, NEVER, UNKNOWN, Matching, Queue, Table, match
from traceguard.protocols.traffic import Moment, Request, Traffic, Transaction, Wait
from traceguard.sva.evaluator import Samples
from traceguard.waves.logic import Mask

Texts: TypeAlias = Sequence[str | None]


class Sync(Enum):
    """Whether a decoder has seen every request that is still open."""

    IN_SYNC = "since a reset"
    PRESUMED = "since a long silence"
    MID_TRAFFIC = "not at all"


class Decoder:
    """Follows the transactions of one bus. A subclass makes all of its state in `clear`."""

    def __init__(self, connection: Connection, traffic: Traffic) -> None:
        self.connection = connection
        self.traffic = traffic
        self.sync = Sync.MID_TRAFFIC
        self.max_wait = connection.parameters.get("MAX_WAIT", -1)
        self.has_passed_over = False  # it has seen a transfer that selects another subordinate
        self.queues: list[Outstanding] = []
        self.clear()

    def clear(self) -> None:
        """Forget every open transaction."""

    def feed(self, run: Cycles) -> None:
        """Take the next cycles out of reset."""

    def watch(self, samples: Samples) -> None:
        """Take a whole block, with its changes between the edges."""

    def is_busy(self, run: Cycles) -> Mask:
        """The cycles in which something happens."""
        busy: Mask = np.logical_or.reduce([channel.presented[run.span] for channel in run.channels.values()])
        return busy

    def waits(self, interface: str, last_cycle: int) -> Iterator[Wait]:
        for outstanding in self.queues:
            yield from outstanding.waits(interface, last_cycle)

    def applies(self, rule: str) -> bool:
        """Whether a rule applies to this bus, on the evidence of the whole trace."""
        return True

    def caveats(self, rule: str) -> Iterator[Diagnostic]:
        """Why, on the evidence of the whole trace, the failures of a rule may be no violations."""
        return iter(())

    @property
    def is_firm(self) -> bool:
        """Whether later traffic can no longer explain what has failed so far."""
        return True

    @property
    def is_listing(self) -> bool:
        return self.traffic.transactions is not None

    @property
    def caveat(self) -> Diagnostic | None:
        """The caveat on a failure that an earlier request would explain."""
        return None if self.sync is Sync.IN_SYNC else Caveat.MID_TRAFFIC()

    def judged(self, cases: Mask) -> Mask:
        """These cases, unless they may be due to traffic before the trace."""
        return np.zeros_like(cases) if self.sync is Sync.MID_TRAFFIC else cases

    def open(self, run: Cycles, kind: str | None, requests: Table, address: str = "", key: str = "") -> None:
        """List requests, and give each its `serial` number. Without a kind, their column `write` tells it."""
        listed = self.traffic.transactions
        requests["serial"] = np.arange(requests.size) + len(listed or ())
        if listed is not None:
            kinds = [kind] * requests.size if kind else np.where(requests["write"], "write", "read").tolist()
            moments = (requests[name].tolist() for name in ("shown", "shown_time"))
            texts = (run.texts(role, requests["row"]) for role in (key, address))
            listed += map(Transaction, kinds, *moments, *texts)

    def list_data(self, serials: Numbers, data: Texts, strobes: Texts = ()) -> None:
        listed = self.traffic.transactions or []
        for column, texts in (("data", data), ("strobes", strobes)):
            for serial, text in zip(serials.tolist(), texts, strict=False):
                if text is not None:
                    getattr(listed[serial], column).append(text)

    def list_access(
        self, run: Cycles, serials: Numbers, writes: Mask, rows: Numbers, roles: Sequence[str]
    ) -> None:
        """List the data of reads and writes. `roles` are the write data, its strobes and the read data."""
        self.list_data(serials[writes], *(run.texts(role, rows[writes]).tolist() for role in roles[:2]))
        self.list_data(serials[~writes], run.texts(roles[2], rows[~writes]).tolist())

    def list_responses(self, serials: Numbers, codes: Numbers, names: Sequence[str]) -> None:
        """List responses by name. Of a burst's, the first that is not plain success is kept."""
        listed = self.traffic.transactions or []
        for serial, code in zip(serials.tolist(), codes.tolist(), strict=True):
            if listed[serial].response in (None, names[0]):
                listed[serial].response = names[code] if 0 <= code < len(names) else "x"

    def complete(self, run: Cycles, kind: str, requests: Table, places: Numbers, rows: Numbers) -> None:
        """End the requests in these places, at these rows."""
        cycles = run.cycles(rows)
        self.traffic.add_latencies(kind, cycles - requests["shown"].take(places))
        if listed := self.traffic.transactions:
            ends = (requests["serial"][places], cycles, run.edges.times(rows))
            for serial, cycle, time in zip(*(column.tolist() for column in ends), strict=True):
                listed[serial].end_cycle, listed[serial].end_time = cycle, time

    def complete_both(self, run: Cycles, requests: Table, places: Numbers, rows: Numbers) -> None:
        """Complete reads and writes, given a table with a column `write`."""
        writes = requests["write"].take(places)
        for kind, chosen in (("write", writes), ("read", ~writes)):
            self.complete(run, kind, requests, places[chosen], rows[chosen])


def accepted_at(requests: Table, places: Numbers | None = None) -> Callable[[int], Moment]:
    """Make a `start` for `Cycles.judge`, which gives the edge that accepted the request of a case."""

    def moment(case: int) -> Moment:
        place = case if places is None else places[case]
        return Moment(int(requests["cycle"][place]), int(requests["time"][place]))

    return moment


class Outstanding:
    """Requests that were accepted at `cycle` and `time`, and wait for `beats` responses with their `key`."""

    def __init__(
        self,
        decoder: Decoder,
        awaited: str,
        orphan_rule: str,
        wait_rule: str,
        delay: int = 1,
        waiter: str = "manager",
    ) -> None:
        self._delay = delay  # the fewest cycles from a request to its response
        self.requests = Table()
        self._decoder = decoder
        self._waiter, self._awaited = waiter, awaited
        self._orphan_rule, self._wait_rule = orphan_rule, wait_rule

    def add(self, requests: Table) -> None:
        count = requests.size
        usual = Table(
            key=np.zeros(count, np.int64),
            beats=np.ones(count, np.int64),
            address=np.full(count, UNKNOWN),
            opens=requests["cycle"] + self._delay,
            closes=np.full(count, NEVER),
            done=np.zeros(count, np.int64),
            idle_since=requests["cycle"].copy(),
        )
        self.requests = self.requests.plus(usual.with_columns(**requests))

    def serve(
        self, run: Cycles, beats: Table, only_last_ends: bool = False, judged: Mask | None = None
    ) -> Matching:
        """Match responses, and judge those that answer nothing."""
        decoder, requests = self._decoder, self.requests
        queue = Queue(*(requests[name] for name in ("key", "beats", "opens", "closes", "done", "idle_since")))
        # A response in its request's own cycle is too early, but it does answer that request.
        may_be_early = self._delay and self._orphan_rule and decoder.sync is not Sync.MID_TRAFFIC
        allowed = queue._replace(opens=queue.opens - 1) if may_be_early else queue
        matches = match(allowed, beats, only_last_ends)
        is_orphan = matches.owners == UNKNOWN
        if may_be_early and requests.size:
            is_orphan |= queue.opens.take(matches.owners) > beats["cycle"]
        tried = decoder.judged(beats["fresh"]) if judged is None else judged
        caveat = decoder.caveat if judged is None else None
        run.judge(self._orphan_rule, tried, is_orphan, beats["cycle"], caveat=caveat)
        return matches

    def judge_waits(self, run: Cycles, beats: Table, matches: Matching) -> None:
        """Judge MAX_WAIT. A wait fails in the cycles that hold its deadline, whether or not it ends there."""
        limit, requests = self._decoder.max_wait, self.requests
        if limit < 0:
            return
        served = (matches.owners >= 0) & beats["fresh"]
        waiting = np.flatnonzero(requests["done"] != FINISHED)
        places = np.append(matches.owners[served], waiting)
        since = np.append(matches.idle_since[served], requests["idle_since"][waiting])
        deadlines = np.maximum(since, requests["cycle"][places]) + limit
        ends = np.append(beats["cycle"][served], np.minimum(requests["closes"][waiting], run.last_cycle + 1))
        run.judge(
            self._wait_rule,
            (deadlines >= run.first_cycle) & ((ends <= run.last_cycle) | (deadlines < ends)),
            deadlines < ends,
            deadlines,
            lambda case: f"it waits for {self._described(int(places[case]))}",
            accepted_at(requests, places),
        )

    def retire(self, run: Cycles, kept: Mask | None = None) -> None:
        is_open = (self.requests["done"] != FINISHED) & (self.requests["closes"] > run.last_cycle)
        self.requests = self.requests.where(is_open if kept is None else is_open | kept)

    def waits(self, interface: str, last_cycle: int) -> Iterator[Wait]:
        requests = self.requests
        if requests.size:
            is_pending = (requests["done"] != FINISHED) & (requests["cycle"] != NEVER)
            # A response that is presented waits for the manager, and shows as a stall.
            if len(places := np.flatnonzero(is_pending & (requests["idle_since"] != NEVER))):
                cycle, time = accepted_at(requests)(oldest := int(places[requests["cycle"][places].argmin()]))
                wait = Wait(interface, self._waiter, self._awaited, cycle, time, last_cycle - cycle)
                yield wait._replace(requests=len(places), request=request_at(requests, oldest))

    def _described(self, place: int) -> str:
        facts = str(request_at(self.requests, place))
        return f"{self._awaited} ({facts})" if facts else self._awaited


def request_at(requests: Table, place: int) -> Request:
    address, key, beats, done = (int(requests[name][place]) for name in ("address", "key", "beats", "done"))
    return Request(None if address == UNKNOWN else address & (1 << 64) - 1, key, beats, done)


class InOrder(Decoder):
    """The decoder of a pack without Python of its own. A channel that `answers` another does so in order."""

    def clear(self) -> None:
        channels = self.connection.channels
        self._answering: dict[str, Outstanding] = {}
        for name, wired in channels.items():
            if wired.answers in channels:
                rules = f"{name}.needs_request", f"{name}.response_wait"
                waiter = channels[wired.answers].sender
                self._answering[name] = Outstanding(self, "a response", *rules, delay=0, waiter=waiter)
        self.queues = list(self._answering.values())

    def feed(self, run: Cycles) -> None:
        channels = self.connection.channels
        paired = {each for name in self._answering for each in (name, channels[name].answers)}
        for name in (name for name in channels if name not in paired and len(channels) > 1):
            words = self._requests(run, name)
            self.complete(run, name, words, np.arange(words.size), words["row"])
        for name, queue in self._answering.items():
            asking = str(channels[name].answers)
            queue.add(self._requests(run, asking))
            beats = run.beats(name)
            # A response may be presented with its request, and the two may then wait together.
            is_early = run.channels[asking].stalled.take(beats["row"]) & ~beats["taken"]
            beats = beats.where(~is_early)
            matches = queue.serve(run, beats)
            queue.judge_waits(run, beats, matches)
            places, rows = matches.owners[matches.ends], beats["row"][matches.ends]
            self.complete(run, asking, queue.requests, places, rows)
            self._list_payload(run, name, queue.requests["serial"][places], rows)
            queue.retire(run)

    def _requests(self, run: Cycles, channel: str) -> Table:
        requests = run.transfers(channel)
        self.open(run, channel, requests)
        self._list_payload(run, channel, requests["serial"], requests["row"])
        return requests

    def _list_payload(self, run: Cycles, channel: str, serials: Numbers, rows: Numbers) -> None:
        for field in self.connection.channels[channel].fields if self.is_listing else ():
            self.list_data(serials, run.texts(field.role, rows).tolist())
