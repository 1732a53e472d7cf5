"""Read some signals of a dump, and check nothing: `read_signals.py changes|samples DUMP CLOCK [SIGNAL...]`

With no signal named, it reads them all.
"""

import os
import sys

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # as the command does

from traceguard.waves.formats import open_source
from traceguard.waves.sampling import Clock, Timeline

depth, dump, *names = sys.argv[1:]
source = open_source(dump)
signals = [source.hierarchy.find(name) for name in names]
if len(signals) == 1:
    signals += [
        signal for signal in source.hierarchy.signals if signal.kind == "bits" and signal not in signals
    ]
clock = Clock("posedge", (signals[0],))
timeline = Timeline([clock])
for block in source.blocks(signals):
    changes = [block[signal] for signal in signals]
    if depth == "samples":
        edges = timeline.advance(block)[clock]
        for each in changes[1:]:
            edges.sample(each)
os._exit(0)
