"""Whether a handshake is on the design's outer ports. A dump has no ports, so this goes by its scopes."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable

from traceguard.binding.candidate import Candidate
from traceguard.binding.clocks import ClockNames
from traceguard.binding.names import words
from traceguard.waves.paths import Scope
from traceguard.waves.signals import Hierarchy

_BENCH = re.compile(r"tb|th|sim|(test|bench|harness).*|.*(test|bench|tb)")
_GENERATE = re.compile(r"(?i)^g(?:en|_)|_gen$|[\])]$")
_FEWEST_PORTS = 5  # more than a clock and a reset, so that the bench is seen to hold the design's ports
_LARGEST_SCOPE = 5000  # signals; a larger scope is a netlist, and too slow to list


def is_on_outer_ports(pair: Candidate, hierarchy: Hierarchy, clocks: ClockNames) -> bool:
    """Whether the testbench sees its wires or, where the dump does not tell, the design's top module does."""
    own = {signal.wires for probe in (pair.offer, pair.accept) for signal in probe.expr.signals}

    def wires_in(scopes: Iterable[Scope]) -> set[tuple[int, ...]]:
        small = (scope for scope in scopes if hierarchy.size(scope) <= _LARGEST_SCOPE)
        return {signal.wires for scope in small for signal in hierarchy.signals_in(scope)}

    def is_outer(scope: Scope) -> bool:
        around = [scope[:depth] for depth in range(len(scope) + 1)]
        while around and not clocks.at(around[-1]):  # a struct adds no level, nor does a generate block
            around.pop()
        modules = [
            s for s in around[2:] if not _is_bench(s) and (clocks.at(s) or not _GENERATE.search(s[-1]))
        ]
        if not modules:
            return True
        bench, top = wires_in(around[: len(modules[0])]), wires_in(modules[:1])
        if len(bench & top) >= _FEWEST_PORTS or own & bench:
            return bool(own & bench)
        return len(modules) == 1 or bool(own & top)

    # Under cocotb the root is the design, and a link between two of its instances is no port.
    roots = Counter(scope[:1] for scope in set(pair.scopes) if len(scope) == 2 and clocks.at(scope))
    is_inner_link = any(count > 1 and not _is_bench(root) for root, count in roots.items())
    return not is_inner_link and any(map(is_outer, pair.scopes))


def _is_bench(scope: Scope) -> bool:
    is_wrapper = len(scope) == 1 and scope[0].lower() == "top"  # as Verilator calls it
    return is_wrapper or any(map(_BENCH.fullmatch, words(scope[-1])))
