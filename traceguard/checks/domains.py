"""A checker of many interfaces, each in a clock domain of its own."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

from traceguard.binding import clocking_blocks
from traceguard.binding.candidate import Candidate, Probe
from traceguard.binding.caveats import Skipped
from traceguard.binding.domain import Domain, Timing
from traceguard.binding.view import View
from traceguard.checks.checker import Checker
from traceguard.checks.handshake_monitor import ChannelMonitor
from traceguard.checks.results import Check, Interface, TraceResult
from traceguard.errors import TraceguardError
from traceguard.sva import expr as ex
from traceguard.sva.expr import Expr
from traceguard.waves.signals import Signal

if TYPE_CHECKING:
    from traceguard.binding.buses import Bus


class DomainChecker(Checker):
    _domains: Mapping[Any, Domain[Any]]

    def __init__(self, timing: Timing, controls: Sequence[Expr], sampled_after: Sequence[Signal]) -> None:
        """`controls` are the handshake wires whose aliases have to be known."""
        self._timing, self._wires, self._controls = timing, timing.evidence.wires, controls
        self._after = [ex.of_signal(signal) for signal in sampled_after]
        self._wires.watch([*controls, *self._after])

    def feed(self, view: View) -> None:
        if self._after:
            view = View(view.block, view.edges, self._late_wires)
        for domain in self._domains.values():
            domain.feed(view)

    def start_period(self, time: int) -> None:
        for domain in self._domains.values():
            domain.monitor.start_period(time)

    def _is_copy(self, interface: Candidate | Bus, handshake: Sequence[Probe], result: TraceResult) -> bool:
        """Whether it is a clocking block's copy that nobody named. If so, it is listed as skipped."""
        timing = self._timing
        if interface.is_named or not clocking_blocks.is_clocking_block(
            handshake, timing.hierarchy, timing.clock_names, self._wires
        ):
            return False
        result.skipped.append(Skipped(handshake[0].path, clocking_blocks.REASON))
        return True

    @cached_property
    def _late_wires(self) -> set[tuple[int, ...]]:
        """`--sample-after` also covers the controls that are one wire with a signal that it names."""

        def twins() -> set[tuple[int, ...]]:
            late = {self._wires.likeness(expr) for expr in self._after if self._wires.toggled(expr)}
            exprs = [*self._after, *(expr for expr in self._controls if self._wires.likeness(expr) in late)]
            return {signal.wires for expr in exprs for signal in expr.signals}

        return self._timing.evidence.decide(twins)


def note_clocking(domain: Domain[Any], name: str, is_named: bool, result: TraceResult) -> None:
    """Say what was left out. An interface that could not be checked is an error if the user named it."""
    reason = (
        f"it is named like a reset of {name}, but is tied off, or the traffic goes on while it is asserted"
    )
    result.skipped += [Skipped(line.path, reason) for line in domain.ignored_resets]
    if domain.obstacle:
        message = f"{name} was not checked: {domain.obstacle}"
        if is_named:
            raise TraceguardError(message)
        result.warnings.append(message)
    elif domain.reset.hid_traffic:
        result.warnings.append(
            f"{name} was in use, but not checked, while its reset ({domain.reset.text}) was x or z. "
            "To check it there too, give --reset a condition with `===`."
        )


def interface_of(
    domain: Domain[Any], names: Sequence[str], protocol: str, signals: dict[str, str]
) -> Interface:
    monitor: ChannelMonitor = domain.monitor
    return Interface(
        name=names[0],
        aliases=list(names[1:]),
        protocol=protocol,
        clock=domain.clock.name if domain.clock else None,
        reset=domain.reset.text,
        signals=signals,
        transfers=monitor.transfers,
        stalls=monitor.stalls,
        stalled_since=monitor.stalled_since,
        traffic=monitor.traffic,
    )


def worst_of_each_rule(checks: Iterable[Check]) -> list[Check]:
    """Aliases of one interface may have different payloads, and so different results."""
    by_rule: dict[str, list[Check]] = {}
    for check in checks:
        by_rule.setdefault(check.rule, []).append(check)
    return [min(own, key=lambda check: check.urgency) for own in by_rule.values()]


def unbroken_rules(checks: Iterable[Check]) -> set[str]:
    """Those that have not failed, and whose failure would count."""
    return {check.rule for check in checks if check.status in ("pass", "vacuous") and not check.caveat}
