"""Wishbone. A classic request ends as it is accepted, and a pipelined one is answered later, in order."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from traceguard.binding.caveats import Caveat, unsure
from traceguard.checks.buses.connection import Connection
from traceguard.checks.buses.run import Run
from traceguard.checks.buses.tables import NEVER, UNKNOWN, Table
from traceguard.checks.buses.tracker import Knowledge, Ledger, Tracker, kinds_of
from traceguard.checks.channel import Numbers
from traceguard.checks.traffic import Traffic

_NO_STALL = unsure(
    "STB does not wait for its answer, as on a pipelined bus whose STALL is not in the trace",
    "--param PIPELINED=0",
    "--param PIPELINED=1",
)
_STRANGER = unsure("its STB is high outside CYC, so it may be no part of that bus")


class Wishbone(Tracker):
    def __init__(self, connection: Connection, traffic: Traffic) -> None:
        self._is_pipelined = any(rule.assertion.name == "answer_is_owed" for rule in connection.tracked)
        self._ack_fell = False
        self._may_be_pipelined = not self._is_pipelined and "PIPELINED" not in connection.given
        self._strobe_left_early = self._answered_late = False
        self._is_stranger = False  # its STB does not keep to the CYC that it was taken to share
        super().__init__(connection, traffic)

    def clear(self) -> None:
        self._ledger = Ledger(self, "ACK", "answer_is_owed", "answer_wait", delay=0)
        self.ledgers = [self._ledger] if self._is_pipelined else []
        self._cycle_ended = False
        self._owed = 0  # answers, if it were pipelined

    def feed(self, run: Run) -> None:
        self._ack_fell = self._ack_fell or not run.truth("ack").all()
        if "cyc" in self.connection.bus.sharing.roles and not self.connection.bus.is_named:
            self._is_stranger |= bool((run.truth("stb") & ~run.truth("cyc")).any())
        if self._may_be_pipelined:
            self._try_as_pipelined(run)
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

    def excuses(self) -> Mapping[str, Caveat | None]:
        if not self._ack_fell:  # a subordinate that never waits may hold ACK high (permission 3.35)
            return dict.fromkeys(("answer_needs_request", "answer_needs_cycle", "answer_is_owed"))
        if self._may_be_pipelined and self._strobe_left_early and self._answered_late:
            return dict.fromkeys(("stb_hold", "data_stable", "answer_needs_request", "max_wait"), _NO_STALL)
        return {}

    @property
    def misgiving(self) -> Caveat | None:
        return _STRANGER if self._is_stranger else None

    @property
    def is_firm(self) -> bool:
        return not self._may_be_pipelined

    def _try_as_pipelined(self, run: Run) -> None:
        """There, each cycle with STB gets an answer of its own before CYC falls."""
        in_cycle, strobes = run.truth("cyc"), run.truth("stb")
        answers = in_cycle & (run.truth("ack") | run.truth("err") | run.truth("rty"))
        is_between = in_cycle & ~strobes
        self._strobe_left_early |= bool((is_between & run.channels["request"].after_stall[run.span]).any())
        self._answered_late |= bool((is_between & answers).any())
        if self.connection.is_capture:  # STALL may only lack a probe
            return
        is_whole = (
            np.logical_or.accumulate(~in_cycle) | self._cycle_ended | (self.knowledge is Knowledge.SURE)
        )
        owed = self._owed + np.cumsum(((in_cycle & strobes).astype(np.int64) - answers) * is_whole)
        self._owed, self._cycle_ended = int(owed[-1]), bool(is_whole[-1])
        self._may_be_pipelined = not ((owed < 0).any() or owed[~in_cycle].any())

    def _answer_later(self, run: Run, new: Table) -> None:
        """Dropping CYC abandons every open request."""
        in_cycle = run.truth("cyc")
        aborts = np.append(run.cycles(run.rows(~in_cycle)), NEVER)
        self._ledger.add(new)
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
