"""Replay a golden machine in the one pass over a trace."""

from __future__ import annotations

import copy
import os
from collections.abc import Iterator

from traceguard.binding.candidate import Probe
from traceguard.binding.domain import Domain, Subject, Timing
from traceguard.binding.view import View
from traceguard.checks.checker import Checker, next_edge_warning
from traceguard.checks.machines.document import Expression
from traceguard.checks.machines.elaboration import elaborate
from traceguard.checks.machines.findings import MachineResult
from traceguard.checks.machines.monitor import MachineMonitor
from traceguard.checks.machines.table import load_machine
from traceguard.checks.results import TraceResult
from traceguard.errors import TraceguardError, counted
from traceguard.sva import expr as ex
from traceguard.waves.paths import Scope, enclosing
from traceguard.waves.sampling import Clock
from traceguard.waves.source import Source
from traceguard.waves.trace import find_clock


class GoldenMachine(Checker):
    """--clock and --reset, which are in `timing`, override the table's."""

    def __init__(
        self, name: str | os.PathLike[str], source: Source, scope: Scope, timing: Timing, context: int
    ) -> None:
        machine = load_machine(name)
        bound = elaborate(machine._replace(reset=None) if timing.reset else machine, source.hierarchy, scope)
        observed, inputs = bound.observed, [*bound.stimuli, *bound.addressing]
        home = observed[0].scope
        self._bound, self._scope = bound, ".".join(home) or source.name
        timing = copy.copy(timing)
        if machine.reset and bound.reset:
            timing.reset = Probe(machine.reset.text, machine.reset.text, bound.reset)
        if machine.clock and not timing.clock:
            timing.clock = nearest_clock(machine.clock, source, home)
        shown = bound.register.expr if bound.register else ex.concatenate([*map(ex.of_signal, observed)])
        subject = Subject([home], observed[0].name, [shown], [ex.of_signal(signal) for signal in inputs])
        self._context = context
        self._domain: Domain[MachineMonitor] = Domain(subject, timing, self._new_monitor)
        self.clocks = self._domain.clocks
        self.signals = [*observed, *inputs, *self._domain.signals]

    def _new_monitor(self) -> MachineMonitor:
        lines = [line.probe.expr for line in self._domain.clocking.resets]
        return MachineMonitor(self._bound, self._scope, lines, self._context)

    def feed(self, view: View) -> None:
        self._domain.feed(view)

    def start_period(self, time: int) -> None:
        self._domain.monitor.start_period(time)

    def finish(self, result: TraceResult, next_edge: View | None) -> None:
        domain, machine = self._domain, self._bound.table
        if domain.obstacle:
            raise TraceguardError(f"{machine.name} was not replayed: {domain.obstacle}")
        if domain.clock and domain.clock.name and domain.clock.name not in result.cycles:
            raise TraceguardError(
                f"{machine.name} was not replayed: its clock {domain.clock.name} never ticks."
            )
        monitor, replay = domain.monitor, domain.monitor.replay
        check = monitor.check()
        check.is_firm = domain.is_firm
        result.checks.append(check)
        found = MachineResult(
            machine,
            self._scope,
            domain.clock.name if domain.clock else None,
            domain.reset.text,
            "state" if self._bound.register else "outputs",
            replay.taken,
            list(monitor.faulty.values()),
        )
        result.warnings += self._warnings(monitor)
        if self._bound.register and machine.outputs:
            result.notes.append(
                f"The trace has the state of {machine.name}, so its outputs were not checked."
            )
        result.machines.append(found)
        result.details.setdefault("machines", []).append(found.as_json())
        if next_edge and domain.clock in next_edge.edges and not check.failures:
            monitor.feed(domain.samples(next_edge))
            if (last := monitor.check().first_violation) and last.details["arc"] != "unexpected":
                result.warnings.append(next_edge_warning(last))

    def _warnings(self, monitor: MachineMonitor) -> Iterator[str]:
        name, replay = self._bound.table.name, monitor.replay
        if not replay.steps and not replay.fault_count:
            yield f"No arc of {name} ever applied. Does the test drive its events?"
        yield from self._bound.warnings
        if replay.unknown_events:
            edges = counted(replay.unknown_events, "edge")
            yield f"An event of {name} was x or z at {edges}, and was taken as false."
        if replay.unknown_resets:
            yield (
                f"The reset of {name} was x or z at {counted(replay.unknown_resets, 'edge')} after its "
                "release. There, the initial state was accepted as well as the expected one."
            )
        if replay.unknown_keys:
            yield (
                f"The key of {name} was x or z at {counted(replay.unknown_keys, 'event')}. "
                "After each, every key started again from the next state that it showed."
            )


def nearest_clock(clock: Expression, source: Source, home: Scope) -> Clock:
    """Of the signals that a table's `clock` may mean, the one nearest to the state register's scope."""
    name = clock.text.split()[-1]
    nearest = next((scope for scope in enclosing([home]) if source.hierarchy.matching(name, scope)), ())
    try:
        return find_clock(source, clock.text, nearest)
    except TraceguardError as error:
        raise TraceguardError(f"{clock.place}: {error}") from None
