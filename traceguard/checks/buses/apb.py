"""APB, in which a transfer's last cycle shows all of it."""

from __future__ import annotations

import numpy as np

from traceguard.checks.buses.run import Run
from traceguard.checks.buses.tracker import Tracker, kinds_of


class Apb(Tracker):
    def feed(self, run: Run) -> None:
        transfers = run.transfers("transfer")
        rows = transfers["row"]
        writes = transfers["write"] = run.numbers("pwrite", rows) == 1
        if self.is_listing:
            self.open(run, kinds_of(writes), transfers, "", "paddr")
            self.list_access(run, transfers["serial"], writes, rows, ("pwdata", "pstrb", "prdata"))
            self.list_responses(transfers["serial"], run.numbers("pslverr", rows), ("OKAY", "SLVERR"))
        self.complete_both(run, transfers, np.arange(len(rows)), rows)
