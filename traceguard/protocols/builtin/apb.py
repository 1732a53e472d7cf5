"""APB, in which a transfer's last cycle shows all of it."""

from __future__ import annotations

import numpy as np

from traceguard.protocols.decoding.cycles import Cycles
from traceguard.protocols.decoding.decoder import Decoder
from traceguard.protocols.protocol import Family


class Apb(Decoder):
    def feed(self, run: Cycles) -> None:
        transfers = run.transfers("transfer")
        rows = transfers["row"]
        writes = transfers["write"] = run.numbers("pwrite", rows) == 1
        if self.is_listing:
            self.open(run, None, transfers, "paddr")
            self.list_access(run, transfers["serial"], writes, rows, ("pwdata", "pstrb", "prdata"))
            self.list_responses(transfers["serial"], run.numbers("pslverr", rows), ("OKAY", "SLVERR"))
        self.complete_both(run, transfers, np.arange(len(rows)), rows)


FAMILY = Family(decoder=Apb, channels=("transfer",))
