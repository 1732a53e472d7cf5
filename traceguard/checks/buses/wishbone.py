"""Wishbone. A classic request ends as it is accepted, and a pipelined one is answered later, in order."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from traceguard.checks.buses.connection import Connection
from traceguard.checks.buses.run import Run
from traceguard.checks.buses.tables import NEVER, UNKNOWN, Table
from traceguard.checks.buses.tracker import Knowledge, Ledger, Tracker, kinds_of
from traceguard.checks.channel import Numbers
from traceguard.checks.traffic import Traffic


class Wishbone(Tracker):
    def __init__(self, connection: Connection, traffic: Traffic) -> None:
        self._is_pipelined = connection.has("stall") or connection.parameters["PIPELINED"] > 0
        self._ack_fell = False
        super().__init__(connection, traffic)

    def clear(self) -> None:
        self._ledger = Ledger(self, "ACK", "answer_is_owed", "answer_wait")
        self.ledgers = [self._ledger] if self._is_pipelined else []
        self._cycle_ended = False

    def feed(self, run: Run) -> None:
        self._ack_fell = self._ack_fell or not run.truth("ack").all()
        requests = run.transfers("request")
        rows = requests["row"]
        writes = requests["write"] = run.numbers("we", rows) == 1
        self.open(run, kinds_of(writes) if self.is_listing else (), requests, "", "adr")
        if self.is_listing:
            self.list_access(
                run, requests["serial"][writes], writes[writes], rows[writes], ("dat_w", "sel", "")
            )
        if self._is_pipelined:
            self._answer_later(run, requests.with_columns(address=run.numbers("adr", rows, UNKNOWN)))
        else:
            self._answer(run, requests, np.arange(len(rows)), rows)

    def excuses(self) -> Mapping[str, str | None]:
        """A subordinate that never waits may hold ACK high (permission 3.35)."""
        rules = ("answer_needs_request", "answer_needs_cycle", "answer_is_owed")
        return {} if self._ack_fell else dict.fromkeys(rules)

    def _answer_later(self, run: Run, new: Table) -> None:
        """Dropping CYC abandons every open request."""
        in_cycle = run.truth("cyc")
        aborts = np.append(run.cycles(run.rows(~in_cycle)), NEVER)
        self._ledger.add(new, delay=0)
        requests = self._ledger.requests
        requests["closes"] = aborts[np.searchsorted(aborts, requests["cycle"])]
        answers = run.pulses(run.rows(in_cycle & (run.truth("ack") | run.truth("err") | run.truth("rty"))))
        is_sure = self._cycle_ended or self.knowledge is Knowledge.SURE
        matches = self._ledger.serve(run, answers, judged=is_sure | (answers["cycle"] > aborts[0]))
        self._cycle_ended = self._cycle_ended or len(aborts) > 1
        self._ledger.judge_waits(run, answers, matches)
        self._answer(run, requests, matches.owners[matches.ends], answers["row"][matches.ends])
        self._ledger.retire(run)

    def _answer(self, run: Run, requests: Table, places: Numbers, rows: Numbers) -> None:
        self.complete_both(run, requests, places, rows)
        if self.is_listing:
            serials, reads = requests["serial"][places], ~requests["write"][places]
            self.list_data(serials[reads], run.texts("dat_r", rows[reads]).tolist())
            codes = np.where(run.numbers("err", rows), 1, 2 * run.numbers("rty", rows))
            self.list_responses(serials, codes, ("ACK", "ERR", "RTY"))
