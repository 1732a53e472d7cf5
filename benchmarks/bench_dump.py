"""The main job on large dumps that Verilator wrote."""

import json

from benchmarks.harness import TRACEGUARD, compare, python, python_with, size_of, verilated

LINKS = 52


def check(dump, *options):
    return [TRACEGUARD, "check", dump, "--rules", "valid_ready", "--format", "json", *options]


def agree(timings):
    """Everyone has to find the same fault."""
    found = {
        json.loads(output)["traces"][0]["first_violation"]["time"]
        if name.startswith("traceguard")
        else int(output)
        for name, (_, _, output) in timings.items()
        if name != "wc -l"
    }
    assert len(found) == 1, found


def main(cycles=200_000, with_slow_peers=True):
    dump = verilated("soc.v", LINKS=LINKS, CYCLES=cycles)
    scopes = [f"TOP.tb.links[{link}].u" for link in range(LINKS)]
    commands = {
        "wc -l": ["wc", "-l", dump],
        "traceguard, one interface": check(dump, "--interface", f"{scopes[-1]}.m_axis"),
        "traceguard, all interfaces": check(dump),
        "pywellen, one interface": python("peer_handshake.py", "pywellen", dump, scopes[-1]),
        "pywellen, all interfaces": python("peer_handshake.py", "pywellen", dump, *scopes),
        "wavekit, one interface": python(  # it brings a pywellen of its own, which would replace ours
            "peer_handshake.py", "wavekit", dump, scopes[-1], interpreter=python_with("wavekit")
        ),
        "vcdvcd, one interface": python("peer_handshake.py", "vcdvcd", dump, scopes[-1]),
    }
    title = f"{size_of(dump)}, {LINKS} interfaces, {cycles:,} cycles"
    slow = ("vcdvcd, one interface", "wavekit, one interface", "pywellen, all interfaces")
    commands = {name: command for name, command in commands.items() if with_slow_peers or name not in slow}
    agree(compare(title, commands, "traceguard, one interface", slow=slow))
