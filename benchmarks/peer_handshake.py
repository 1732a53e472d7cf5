"""What one would write without traceguard: a library loads the signals, and NumPy checks the hold rules.

usage: peer_handshake.py pywellen|vcdvcd|wavekit DUMP SCOPE...    Prints the time of the first violation.
"""

import sys

import numpy as np

SIGNALS = ("clk", "rst_n", "m_axis_tvalid", "m_axis_tready", "m_axis_tdata")


def with_pywellen(dump, paths):
    import pywellen

    waveform = pywellen.Waveform(dump)
    wanted = set(paths)
    variables = {var.full_name: var for var in waveform.all_vars() if var.full_name in wanted}
    return {path: variables[path].signal for path in paths}


def with_vcdvcd(dump, paths):
    from vcdvcd import VCDVCD

    names = {name.partition("[3")[0]: name for name in VCDVCD(dump, only_sigs=True).signals}
    parsed = VCDVCD(dump, signals=[names[path] for path in paths])
    return {path: [(time, int(value, 2)) for time, value in parsed[names[path]].tv] for path in paths}


def sampled(clk, *others):
    """The times of the rising edges, and each signal's values before them."""
    edges = clk[1:, 0][(clk[:-1, 1] == 0) & (clk[1:, 1] == 1)]
    return edges, *(changes[np.searchsorted(changes[:, 0], edges) - 1, 1] for changes in others)


def sampled_by_wavekit(dump, scope):
    """It samples at falling edges, half a period before the rising ones."""
    from wavekit import VcdReader

    with VcdReader(dump) as reader:
        waves = [reader.load_waveform(f"{scope}.{name}", f"{scope}.clk") for name in SIGNALS[1:]]
    times = waves[0].time
    return times + (times[2] - times[1]) // 2, *(wave.value for wave in waves)


def first_violation(edges, running, valid, ready, data):
    stalled = (running & valid & (1 - ready))[:-1].astype(bool)
    broken = stalled & running[1:].astype(bool) & ((valid[1:] == 0) | (data[1:] != data[:-1]))
    return edges[1:][broken][:1].tolist()


def main(library, dump, *scopes):
    if library == "wavekit":
        tables = (sampled_by_wavekit(dump, scope) for scope in scopes)
    else:
        paths = [f"{scope}.{name}" for scope in scopes for name in SIGNALS]
        loaded = {"pywellen": with_pywellen, "vcdvcd": with_vcdvcd}[library](dump, paths)
        pair = np.dtype((np.int64, 2))
        tables = (sampled(*(np.fromiter(loaded[f"{scope}.{n}"], pair) for n in SIGNALS)) for scope in scopes)
    print(min((time for table in tables for time in first_violation(*table)), default=None))


if __name__ == "__main__":
    main(*sys.argv[1:])
