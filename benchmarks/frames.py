"""Frames from a dump: `frames.py traceguard|pywellen DUMP CLOCK SIGNAL...`

One signal gives a frame of its changes. More give a frame with a row for each cycle.
"""

import sys

import numpy as np
import pandas as pd


def with_traceguard(dump, clock, names):
    import traceguard

    trace = traceguard.load(dump)
    return trace[names[0]] if len(names) == 1 else trace.sample(clock, names)


def with_pywellen(dump, clock, names):
    import pywellen

    variables = {variable.full_name: variable for variable in pywellen.Waveform(dump).all_vars()}

    def changes(name):
        return np.fromiter(variables[name].signal, np.dtype((np.int64, 2))).T

    if len(names) == 1:
        times, values = changes(names[0])
        return pd.DataFrame({"value": values}, index=times)
    times, levels = changes(clock)
    edges = times[1:][levels[1:] > levels[:-1]]
    columns = {name: changes(name) for name in names}
    return pd.DataFrame({name: own[1][np.searchsorted(own[0], edges) - 1] for name, own in columns.items()})


library, dump, clock, *names = sys.argv[1:]
frame = {"traceguard": with_traceguard, "pywellen": with_pywellen}[library](dump, clock, names)
print(len(frame), int(frame[names[-1] if len(names) > 1 else "value"].sum()))
