"""Tell from a dump's scopes whether a handshake is on the design's outer ports, or in a clocking block."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Sequence

from traceguard.binding.binding import Binding, BoundSignal
from traceguard.binding.clocks import ClockNames
from traceguard.binding.names import words
from traceguard.binding.wires import Wires
from traceguard.sva import expr as ex
from traceguard.waves.hierarchy.paths import Scope
from traceguard.waves.hierarchy.signals import Hierarchy

_BENCH = re.compile(r"tb|th|sim|(test|bench|harness).*|.*(test|bench|tb)")
_GENERATE = re.compile(r"(?i)^g(?:en|_)|_gen$|[\])]$")
_FEWEST_PORTS = 5  # more than a clock and a reset, so that the bench is seen to hold the design's ports
_LARGEST_SCOPE = 5000  # signals; a larger scope is a netlist, and too slow to list
_FEWEST_RISES = 8  # fewer may agree by chance
_CLOCKING_BLOCKS = {"cb", "clocking", "clkblk", "cblk"}


def is_on_outer_ports(pair: Binding, hierarchy: Hierarchy, clocks: ClockNames) -> bool:
    """Whether the testbench sees its wires or, where the dump does not tell, the design's top module does."""
    own = {signal.wires for bound in (pair.valid, pair.ready) for signal in bound.expr.signals}

    def wires_in(scopes: Iterable[Scope]) -> set[tuple[int, ...]]:
        small = (scope for scope in scopes if hierarchy.size(scope) <= _LARGEST_SCOPE)
        return {signal.wires for scope in small for signal in hierarchy.signals_in(scope)}

    def is_outer(scope: Scope) -> bool:
        around = [scope[:depth] for depth in range(len(scope) + 1)]
        while around and not clocks.at(around[-1]):  # a struct adds no level, nor does a generate block
            around.pop()
        design = (inner for inner in around[2:] if not _is_bench(inner))
        modules = [inner for inner in design if clocks.at(inner) or not _GENERATE.search(inner[-1])]
        if not modules:
            return True
        bench, top = wires_in(around[: len(modules[0])]), wires_in(modules[:1])
        if len(bench & top) >= _FEWEST_PORTS or own & bench:
            return bool(own & bench)
        return len(modules) == 1 or bool(own & top)

    # Under a testbench in Python the root is the design, and a link between two of its instances is no port.
    roots = Counter(scope[:1] for scope in set(pair.scopes) if len(scope) == 2 and clocks.at(scope))
    is_inner_link = any(count > 1 and not _is_bench(root) for root, count in roots.items())
    return not is_inner_link and any(map(is_outer, pair.scopes))


def _is_bench(scope: Scope) -> bool:
    is_wrapper = len(scope) == 1 and scope[0].lower() == "top"  # as a compiled simulator calls it
    return is_wrapper or any(map(_BENCH.fullmatch, words(scope[-1])))


def is_clocking_block(
    handshake: Sequence[BoundSignal], hierarchy: Hierarchy, clocks: ClockNames, wires: Wires
) -> bool:
    """Whether these signals copy their namesakes one scope up, and are not the same wires.

    Either their scope is named like a clocking block, or it has no clock and they rise as often as those.
    """
    signals = [signal for bound in handshake for signal in bound.expr.signals]
    scope = signals[0].scope
    if not scope or any(signal.scope != scope for signal in signals):
        return False
    outer = hierarchy.select(names=[signal.name for signal in signals]).members(scope[:-1])
    if not all(signal.name in outer and outer[signal.name].width == signal.width for signal in signals):
        return False
    pairs = [(ex.of_signal(signal), ex.of_signal(outer[signal.name])) for signal in signals]
    if all(wires.likeness(copy) == wires.likeness(original) for copy, original in pairs):
        return False
    if not _CLOCKING_BLOCKS.isdisjoint(words(scope[-1])):
        return True
    rises = [(wires.rises(copy), wires.rises(original)) for copy, original in pairs]
    is_delayed = all(0 <= original - copy <= 1 for copy, original in rises)  # it may lack the last rise
    return is_delayed and sum(copy for copy, _ in rises) >= _FEWEST_RISES and not clocks.at(scope)
