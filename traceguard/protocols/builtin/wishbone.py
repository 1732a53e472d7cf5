"""Wishbone. A classic request ends as it is accepted, and a pipelined one is answered later, in order."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from traceguard.diagnostics import NAMING_IT, SUSPECT, Code, Diagnostic
from traceguard.protocols.channel import Numbers
from traceguard.protocols.connection import Connection
from traceguard.protocols.decoding.cycles import Cycles
from traceguard.protocols.decoding.decoder import Decoder, Outstanding, Sync
from traceguard.protocols.decoding.tables import NEVER, UNKNOWN, Table
from traceguard.protocols.protocol import Family
from traceguard.protocols.traffic import Traffic

_ANSWER_RULES = ("answer_needs_request", "answer_needs_cycle", "answer_is_owed")


class WishboneCaveat(Code):
    MAY_BE_PIPELINED = (
        SUSPECT,
        "STB does not wait for its answer, as on a pipelined bus whose STALL is not in the trace",
        "--param PIPELINED=0",
        "--param PIPELINED=1",
    )
    STB_OUTSIDE_CYC = SUSPECT, "its STB is high outside CYC, so it may be no part of that bus", NAMING_IT


class Wishbone(Decoder):
    def __init__(self, connection: Connection, traffic: Traffic) -> None:
        self._is_pipelined = "answer_is_owed" in (rule.assertion.name for rule in connection.tracked)
        self._ack_fell = False
        self._may_be_pipelined = not self._is_pipelined and "PIPELINED" not in connection.given
        self._strobe_left_early = self._answered_late = False
        self._is_stranger = False  # its STB does not keep to the CYC that it was taken to share
        super().__init__(connection, traffic)

    def clear(self) -> None:
        self._outstanding = Outstanding(self, "ACK", "answer_is_owed", "answer_wait", delay=0)
        self.queues = [self._outstanding] if self._is_pipelined else []
        self._cycle_ended = False
        self._due = 0  # answers, if it were pipelined

    def feed(self, run: Cycles) -> None:
        self._ack_fell = self._ack_fell or not run.truth("ack").all()
        if "cyc" in self.connection.shared_roles:
            self._is_stranger |= bool((run.truth("stb") & ~run.truth("cyc")).any())
        if self._may_be_pipelined:
            self._try_as_pipelined(run)
        requests = run.transfers("request")
        rows = requests["row"]
        writes = requests["write"] = run.numbers("we", rows) == 1
        self.open(run, None, requests, "adr")
        if self.is_listing:
            texts = (run.texts(role, rows[writes]).tolist() for role in ("dat_w", "sel"))
            self.list_data(requests["serial"][writes], *texts)
        if self._is_pipelined:
            self._answer_later(run, requests.with_columns(address=run.numbers("adr", rows, UNKNOWN)))
        else:
            self._answer(run, requests, np.arange(len(rows)), rows)

    def applies(self, rule: str) -> bool:
        # A subordinate that never waits may hold ACK high (permission 3.35).
        return self._ack_fell or rule not in _ANSWER_RULES

    def caveats(self, rule: str) -> Iterator[Diagnostic]:
        looks_pipelined = self._may_be_pipelined and self._strobe_left_early and self._answered_late
        is_classic_rule = rule in ("stb_hold", "data_stable", "answer_needs_request", "max_wait")
        if self._ack_fell and looks_pipelined and is_classic_rule:
            yield WishboneCaveat.MAY_BE_PIPELINED()
        if self._is_stranger:
            yield WishboneCaveat.STB_OUTSIDE_CYC()

    @property
    def is_firm(self) -> bool:
        return not self._may_be_pipelined

    def _try_as_pipelined(self, run: Cycles) -> None:
        """Test whether each cycle with STB gets its own answer before CYC falls, as on a pipelined bus."""
        in_cycle, strobes = run.truth("cyc"), run.truth("stb")
        answers = in_cycle & (run.truth("ack") | run.truth("err") | run.truth("rty"))
        is_between = in_cycle & ~strobes
        self._strobe_left_early |= bool((is_between & run.channels["request"].after_stall[run.span]).any())
        self._answered_late |= bool((is_between & answers).any())
        if self.connection.is_capture:  # STALL may only lack a probe
            return
        is_whole = np.logical_or.accumulate(~in_cycle) | self._cycle_ended | (self.sync is Sync.IN_SYNC)
        due = self._due + np.cumsum(((in_cycle & strobes).astype(np.int64) - answers) * is_whole)
        self._due, self._cycle_ended = int(due[-1]), bool(is_whole[-1])
        self._may_be_pipelined = not ((due < 0).any() or due[~in_cycle].any())

    def _answer_later(self, run: Cycles, new: Table) -> None:
        """Match pipelined requests with their answers. Dropping CYC abandons every open request."""
        in_cycle = run.truth("cyc")
        aborts = np.append(run.cycles(run.rows(~in_cycle)), NEVER)
        self._outstanding.add(new)
        requests = self._outstanding.requests
        requests["closes"] = aborts[np.searchsorted(aborts, requests["cycle"])]
        answers = run.pulses(run.rows(in_cycle & (run.truth("ack") | run.truth("err") | run.truth("rty"))))
        is_sure = self._cycle_ended or self.sync is Sync.IN_SYNC
        matches = self._outstanding.serve(run, answers, judged=is_sure | (answers["cycle"] > aborts[0]))
        self._cycle_ended = self._cycle_ended or len(aborts) > 1
        self._outstanding.judge_waits(run, answers, matches)
        self._answer(run, requests, matches.owners[matches.ends], answers["row"][matches.ends])
        self._outstanding.retire(run)

    def _answer(self, run: Cycles, requests: Table, places: Numbers, rows: Numbers) -> None:
        self.complete_both(run, requests, places, rows)
        if self.is_listing:
            serials, reads = requests["serial"][places], ~requests["write"][places]
            self.list_data(serials[reads], run.texts("dat_r", rows[reads]).tolist())
            codes = np.where(run.numbers("err", rows), 1, 2 * run.numbers("rty", rows))
            self.list_responses(serials, codes, ("ACK", "ERR", "RTY"))


FAMILY = Family(
    decoder=Wishbone, channels=("request",), specification="Wishbone B3 rule", controls=("stall",)
)
