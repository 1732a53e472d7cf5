"""Replay a golden machine in the one pass over a trace."""

from __future__ import annotations

import os
from collections.abc import Iterator
from dataclasses import replace
from typing import Literal

from traceguard.binding.binding import BoundSignal, Overrides
from traceguard.binding.domain import ClockedSignals, Domain, TraceClocking
from traceguard.binding.wires import BlockView
from traceguard.checks.fsm.document import Expression
from traceguard.checks.fsm.elaboration import elaborate
from traceguard.checks.fsm.findings import MachineResult
from traceguard.checks.fsm.monitor import MachineMonitor
from traceguard.checks.fsm.replay import Replay
from traceguard.checks.fsm.table import load_machine
from traceguard.checks.observations import Observations, end_warning
from traceguard.checks.run import Checker
from traceguard.diagnostics import Diagnostic, Notice
from traceguard.errors import TraceguardError
from traceguard.sva import expr as ex
from traceguard.waves.hierarchy.paths import Scope, enclosing
from traceguard.waves.sampling import Clock
from traceguard.waves.source import Source
from traceguard.waves.trace import find_clock


class GoldenMachine(Checker):
    """Replays one machine. `--clock` and `--reset` override its table's."""

    def __init__(
        self,
        name: str | os.PathLike[str],
        source: Source,
        overrides: Overrides,
        clocking: TraceClocking,
        context: int,
    ) -> None:
        machine, (scope, clock, reset, *_) = load_machine(name), overrides
        bound = elaborate(machine._replace(reset=None) if reset else machine, source.hierarchy, scope)
        observed, inputs = bound.observed, [*bound.stimuli, *bound.addressing]
        home = observed[0].scope
        self._bound, self._scope = bound, ".".join(home) or source.name
        if machine.reset and bound.reset:
            reset = BoundSignal(machine.reset.text, machine.reset.text, bound.reset)
        if machine.clock and not clock:
            clock = nearest_clock(machine.clock, source, home)
        self._has_ticked = False
        shown = bound.register.expr if bound.register else ex.concatenate([*map(ex.of_signal, observed)])
        watched = ClockedSignals([home], observed[0].name, [shown], [*map(ex.of_signal, inputs)])
        self._context = context
        self._domain: Domain[MachineMonitor] = Domain(watched, clocking, self._new_monitor, clock, reset)
        self.clocks = self._domain.clocks
        self.signals = [*observed, *inputs, *self._domain.signals]

    def _new_monitor(self) -> MachineMonitor:
        lines = [line.signal.expr for line in self._domain.clocking.resets]
        return MachineMonitor(self._bound, self._scope, lines, self._context)

    def feed(self, view: BlockView) -> None:
        self._domain.feed(view)
        self._has_ticked |= any(len(view.edges[clock]) for clock in self.clocks)

    def start_period(self, time: int) -> None:
        self._domain.monitor.start_period(time)

    def observations(self, next_edge: BlockView | None) -> Observations:
        domain, bound, machine = self._domain, self._bound, self._bound.table
        clocking, monitor = domain.report(), domain.monitor
        if obstacle := clocking.obstacle(machine.name, "replayed"):
            return Observations(errors=[obstacle])
        clock = clocking.clock
        assert clock
        if clock.name and not self._has_ticked:
            return Observations(errors=[Notice.IDLE_MACHINE_CLOCK(machine.name, clock=clock.name)])
        resets = (signal for line in clocking.resets for signal in line.signal.expr.signals)
        shown = [*clock.signals, *resets, *bound.observed, *bound.stimuli, *bound.addressing]
        check = monitor.check().amended(is_firm=clocking.is_firm, signals=shown)
        checked_by: Literal["state", "outputs"] = "state" if bound.register else "outputs"
        taken, faulty = list(monitor.replay.taken), [replace(arc) for arc in monitor.faulty.values()]
        found = MachineResult(machine, self._scope, clock, clocking.resets, checked_by, taken, faulty)
        seen = Observations(checks=[check], machines=[found])
        seen.diagnostics += self._diagnostics(monitor.replay)
        if next_edge and domain.clock in next_edge.edges and not check.failures:
            monitor.feed(domain.samples(next_edge))
            if (last := monitor.check().first_violation) and last.details["arc"] != "unexpected":
                seen.diagnostics.append(end_warning(last))
        return seen

    def _diagnostics(self, replay: Replay) -> Iterator[Diagnostic]:
        name = self._bound.table.name
        if not replay.steps and not replay.fault_count:
            yield Notice.NO_ARC_TAKEN(name)
        yield from self._bound.warnings
        unknowns = {
            Notice.UNKNOWN_EVENT: replay.unknown_events,
            Notice.UNKNOWN_MACHINE_RESET: replay.unknown_resets,
            Notice.UNKNOWN_KEY: replay.unknown_keys,
        }
        yield from (code(name, count=count) for code, count in unknowns.items() if count)
        if self._bound.register and self._bound.table.outputs:
            yield Notice.OUTPUTS_UNCHECKED(name)


def nearest_clock(clock: Expression, source: Source, home: Scope) -> Clock:
    """Find the signal that a table's `clock` means: the match nearest to the state register's scope."""
    name = clock.text.split()[-1]
    nearest = next((scope for scope in enclosing([home]) if source.hierarchy.matching(name, scope)), ())
    try:
        return find_clock(source, clock.text, nearest)
    except TraceguardError as error:
        raise TraceguardError(f"{clock.place}: {error}") from None
