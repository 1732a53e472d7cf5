"""AXI's reads: data is matched with the oldest address that has its ID."""

from __future__ import annotations

import numpy as np

from traceguard.protocols.builtin.axi.bursts import EXOKAY, Way, active_lanes, bursts, response_codes
from traceguard.protocols.decoding.cycles import Cycles, is_spoilt
from traceguard.protocols.decoding.decoder import Decoder, Outstanding
from traceguard.protocols.decoding.tables import UNKNOWN, Matching, Table

_RETURNS_DATA = 0b100000  # in AWATOP


class Reads(Way):
    def __init__(self, decoder: Decoder) -> None:
        outstanding = Outstanding(decoder, "read data", "read_needs_address", "read_wait")
        super().__init__(decoder, outstanding, ("ar", "r", "r"))

    def feed(self, run: Cycles) -> None:
        self.outstanding.add(self._requests(run))
        beats = self.responses(run, "r", "rlast")
        judged = None if self.is_framed else np.zeros(beats.size, bool)
        matches = self.outstanding.serve(run, beats, self.order_caveat is not None, judged)
        self.judge_last(run, "read_length", beats, matches, self.order_caveat)
        self.judge_exokay(run, "read_exokay", "rresp", beats, matches)
        self._judge_data(run, beats, matches)
        self.finish(run, "read", "rresp", beats, matches)
        self.outstanding.retire(run)

    def _requests(self, run: Cycles) -> Table:
        requests = run.transfers("ar")
        requests.update(bursts(run, "ar", requests["row"]))
        self.decoder.open(run, "read", requests, "araddr", "arid")
        if "aw" in run.channels and self.decoder.connection.has("awatop") and run.truth("awatop").any():
            atomics = run.transfers("aw")
            atomics = atomics.where(run.numbers("awatop", atomics["row"]) & _RETURNS_DATA != 0)
            atomics.update(bursts(run, "aw", atomics["row"]), beats=np.zeros(atomics.size, np.int64))
            self.decoder.open(run, "read", atomics, "awaddr", "awid")
            return requests.plus(atomics).sorted_by("row")
        return requests

    def _judge_data(self, run: Cycles, beats: Table, matches: Matching) -> None:
        data, lanes, requests = run.column("rdata"), self.decoder.connection.lanes, self.outstanding.requests
        if data is None or data.unknown is None or data.width != 8 * lanes or not requests.size:
            return
        is_okay = response_codes(run, "rresp", beats["row"]) <= EXOKAY
        tried = beats["fresh"] & (matches.owners >= 0) & is_okay
        is_known = (requests["size"] != UNKNOWN) & (requests["address"] != UNKNOWN)
        tried &= (is_known & ~requests["dataless"])[matches.owners]
        owners, rows = matches.owners[tried], beats["row"][tried]
        spoilt = is_spoilt(data[rows], active_lanes(requests, owners, matches.numbers[tried], lanes))
        run.judge("r.payload_known", spoilt, spoilt, run.cycles(rows), signal="rdata")
