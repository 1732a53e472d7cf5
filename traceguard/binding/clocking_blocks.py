"""A clocking block shows an interface's inputs a cycle late, so its signals are no interface of their own."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from traceguard.binding.candidate import Probe
from traceguard.binding.clocks import ClockNames
from traceguard.binding.names import words
from traceguard.binding.wires import Wires
from traceguard.sva import expr as ex
from traceguard.waves.signals import Hierarchy

REASON = "it is a clocking block's late copy of the signal one scope up"
_NAMES = {"cb", "clocking", "clkblk", "cblk"}


def is_clocking_block(
    handshake: Sequence[Probe], hierarchy: Hierarchy, clocks: ClockNames, wires: Wires
) -> bool:
    """Whether these signals copy their namesakes one scope up, and are not the same wires.

    Either their scope is named like a clocking block, or it has no clock and they rise as often as those.
    """
    signals = [signal for probe in handshake for signal in probe.expr.signals]
    scope = signals[0].scope
    if not scope or any(signal.scope != scope for signal in signals):
        return False
    outer = hierarchy.named([signal.name for signal in signals]).members(scope[:-1])
    if not all(signal.name in outer and outer[signal.name].width == signal.width for signal in signals):
        return False
    pairs = [(ex.of_signal(signal), ex.of_signal(outer[signal.name])) for signal in signals]
    if all(wires.likeness(copy) == wires.likeness(original) for copy, original in pairs):
        return False
    if not _NAMES.isdisjoint(words(scope[-1])):
        return True
    rises = [[wires.rises(expr) for expr in pair] for pair in pairs]
    return not clocks.at(scope) and _is_delayed(rises)


def _is_delayed(rises: Iterable[Sequence[int]]) -> bool:
    """Each copy may lack its original's last rise. A few rises may agree by chance."""
    counts = list(rises)
    return sum(copy for copy, _ in counts) >= 8 and all(
        0 <= original - copy <= 1 for copy, original in counts
    )
