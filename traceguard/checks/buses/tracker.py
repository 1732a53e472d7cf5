"""What the trackers of all protocols share: requests that wait for their responses."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from enum import Enum

import numpy as np

from traceguard.binding.caveats import Caveat, unsure
from traceguard.checks.buses.connection import Connection
from traceguard.checks.buses.run import Run
from traceguard.checks.buses.tables import FINISHED, NEVER, UNKNOWN, Matches, Queue, Table, match
from traceguard.checks.channel import Numbers
from traceguard.checks.results import Moment
from traceguard.checks.traffic import Traffic, Transaction, Wait
from traceguard.waves.logic import Mask


class Knowledge(Enum):
    """Whether every request that is still open was seen."""

    SURE = "since a reset"
    PRESUMED = "since a long silence"
    MIDWAY = "not at all"


class Tracker:
    """Follows the transactions of one bus. A subclass makes all of its state in `clear`."""

    def __init__(self, connection: Connection, traffic: Traffic) -> None:
        self.connection = connection
        self.traffic = traffic
        self.knowledge = Knowledge.MIDWAY
        self.max_wait = connection.parameters.get("MAX_WAIT", -1)
        self.has_passed_over = False  # it has seen a transfer that selects another subordinate
        self.ledgers: list[Ledger] = []
        self.clear()

    def clear(self) -> None:
        """Forget every open transaction."""

    def feed(self, run: Run) -> None:
        raise NotImplementedError

    def waits(self, interface: str, last_cycle: int) -> Iterator[Wait]:
        for ledger in self.ledgers:
            yield from ledger.waits(interface, last_cycle)

    def excuses(self) -> Mapping[str, Caveat | None]:
        """Rules that the whole trace shows not to apply, or, given a caveat, that may not."""
        return {}

    @property
    def misgiving(self) -> Caveat | None:
        """Why the whole trace suggests that these signals are not one bus."""
        return None

    @property
    def is_firm(self) -> bool:
        """Whether later traffic can no longer excuse what has failed so far."""
        return True

    @property
    def is_listing(self) -> bool:
        return self.traffic.transactions is not None

    @property
    def caveat(self) -> Caveat | None:
        if self.knowledge is Knowledge.SURE:
            return None
        return unsure(
            "the trace starts in mid-traffic, so an earlier request may still have been open", "--strict"
        )

    def judged(self, cases: Mask) -> Mask:
        """These cases, unless they may be due to traffic before the trace."""
        return np.zeros_like(cases) if self.knowledge is Knowledge.MIDWAY else cases

    def open(self, run: Run, kinds: str | Sequence[str], requests: Table, key: str, address: str) -> None:
        """List some requests, and give each its `serial` number in the list."""
        listed = self.traffic.transactions
        requests["serial"] = np.arange(requests.size) + len(listed or ())
        if listed is not None:
            moments = (requests[name].tolist() for name in ("shown", "shown_time"))
            texts = (run.texts(role, requests["row"]) for role in (key, address))
            listed += map(
                Transaction, [kinds] * requests.size if isinstance(kinds, str) else kinds, *moments, *texts
            )

    def list_data(
        self, serials: Numbers, data: Sequence[str | None], strobes: Sequence[str | None] = ()
    ) -> None:
        listed = self.traffic.transactions or []
        for column, texts in (("data", data), ("strobes", strobes)):
            for serial, text in zip(serials.tolist(), texts, strict=False):
                if text is not None:
                    getattr(listed[serial], column).append(text)

    def list_access(
        self, run: Run, serials: Numbers, writes: Mask, rows: Numbers, roles: Sequence[str]
    ) -> None:
        """`roles` are those of the write data, its strobes and the read data."""
        self.list_data(serials[writes], *(run.texts(role, rows[writes]).tolist() for role in roles[:2]))
        self.list_data(serials[~writes], run.texts(roles[2], rows[~writes]).tolist())

    def list_responses(self, serials: Numbers, codes: Numbers, names: Sequence[str]) -> None:
        """Of a burst's responses, the first that is not plain success is kept."""
        listed = self.traffic.transactions or []
        for serial, code in zip(serials.tolist(), codes.tolist(), strict=True):
            if listed[serial].response in (None, names[0]):
                listed[serial].response = names[code] if 0 <= code < len(names) else "x"

    def complete(self, run: Run, kind: str, requests: Table, places: Numbers, rows: Numbers) -> None:
        """The requests in these places end in these rows."""
        cycles = run.cycles(rows)
        self.traffic.add_latencies(kind, cycles - requests["shown"].take(places))
        if listed := self.traffic.transactions:
            ends = (requests["serial"][places], cycles, run.edges.times(rows))
            for serial, cycle, time in zip(*(column.tolist() for column in ends), strict=True):
                listed[serial].end_cycle, listed[serial].end_time = cycle, time

    def complete_both(self, run: Run, requests: Table, places: Numbers, rows: Numbers) -> None:
        """For a table with a column `write`."""
        writes = requests["write"].take(places)
        for kind, chosen in (("write", writes), ("read", ~writes)):
            self.complete(run, kind, requests, places[chosen], rows[chosen])


def kinds_of(writes: Mask) -> list[str]:
    kinds: list[str] = np.where(writes, "write", "read").tolist()
    return kinds


def accepted_at(requests: Table, places: Numbers | None = None) -> Callable[[int], Moment]:
    """For `Run.judge`: the edge that accepted the request of a case."""

    def moment(case: int) -> Moment:
        place = case if places is None else places[case]
        return Moment(int(requests["cycle"][place]), int(requests["time"][place]))

    return moment


class Ledger:
    """Requests that were accepted at `cycle` and `time`, and wait for `beats` responses with their `key`."""

    def __init__(
        self, tracker: Tracker, awaited: str, orphan_rule: str, wait_rule: str, delay: int = 1
    ) -> None:
        """A response may come `delay` cycles after its request, and no sooner."""
        self._delay = delay
        self.requests = Table()
        self._tracker = tracker
        self._awaited = awaited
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
        self, run: Run, beats: Table, only_last_ends: bool = False, judged: Mask | None = None
    ) -> Matches:
        """Match responses, and judge those that answer nothing."""
        tracker, requests = self._tracker, self.requests
        queue = Queue(*(requests[name] for name in ("key", "beats", "opens", "closes", "done", "idle_since")))
        # A response in its request's own cycle is too early, but it does answer that request.
        may_be_early = self._delay and self._orphan_rule and tracker.knowledge is not Knowledge.MIDWAY
        matches = match(
            queue._replace(opens=queue.opens - 1) if may_be_early else queue, beats, only_last_ends
        )
        is_orphan = matches.owners == UNKNOWN
        if may_be_early and requests.size:
            is_orphan |= queue.opens.take(matches.owners) > beats["cycle"]
        tried = tracker.judged(beats["fresh"]) if judged is None else judged
        caveat = tracker.caveat if judged is None else None
        run.judge(self._orphan_rule, tried, is_orphan, beats["cycle"], caveat=caveat)
        return matches

    def judge_waits(self, run: Run, beats: Table, matches: Matches) -> None:
        """A wait fails in the run that holds its last allowed cycle, whether or not it ends there."""
        limit, requests = self._tracker.max_wait, self.requests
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

    def retire(self, run: Run, kept: Mask | None = None) -> None:
        is_open = (self.requests["done"] != FINISHED) & (self.requests["closes"] > run.last_cycle)
        self.requests = self.requests.where(is_open if kept is None else is_open | kept)

    def waits(self, interface: str, last_cycle: int) -> Iterator[Wait]:
        requests = self.requests
        if requests.size:
            is_owed = (requests["done"] != FINISHED) & (requests["cycle"] != NEVER)
            # A response that is on offer waits for the manager, and shows as a stall.
            if len(places := np.flatnonzero(is_owed & (requests["idle_since"] != NEVER))):
                cycle, time = accepted_at(requests)(oldest := int(places[requests["cycle"][places].argmin()]))
                awaited = self._described(oldest)
                yield Wait(interface, "manager", awaited, cycle, time, last_cycle - cycle, False, len(places))

    def _described(self, place: int) -> str:
        return f"{self._awaited}{described(self.requests, place)}"


def described(requests: Table, place: int) -> str:
    address, key, beats, done = (int(requests[name][place]) for name in ("address", "key", "beats", "done"))
    facts = [f"address {address & (1 << 64) - 1:#x}"] if address != UNKNOWN else []
    facts += [f"ID {key}"] if key else []
    facts += [f"{done} of {beats} beats came"] if 0 < done < beats else []
    return f" ({', '.join(facts)})" if facts else ""
