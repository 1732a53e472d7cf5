"""The checker of all interfaces, each in a clock domain of its own."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property, partial

from traceguard.binding.aliases import handshake_exprs
from traceguard.binding.bind import Bindings
from traceguard.binding.binding import Binding
from traceguard.binding.domain import ClockedSignals, Domain, TraceClocking
from traceguard.binding.payload import fields_of
from traceguard.binding.wires import BlockView
from traceguard.checks.interfaces.clockless import ClocklessMonitor
from traceguard.checks.interfaces.monitor import InterfaceMonitor
from traceguard.checks.observations import Observations
from traceguard.checks.run import Checker
from traceguard.sva import expr as ex
from traceguard.sva.expr import EQUALITIES, Expr
from traceguard.waves.hierarchy.signals import Signal
from traceguard.waves.sampling import EVERY_SAMPLE, Clock


class InterfaceChecker(Checker):
    """Runs a monitor on each interface. With `lists`, each one keeps its transactions."""

    def __init__(
        self,
        bindings: Bindings,
        clocking: TraceClocking,
        sampled_after: Sequence[Signal],
        context: int,
        lists: bool,
    ) -> None:
        self._conventions, self._clocking = bindings.conventions, clocking
        self._context, self._lists = context, lists
        checked = bindings.checked
        self._domains = {binding: self._domain(binding) for binding in checked}
        self._after = [ex.of_signal(signal) for signal in sampled_after]
        self._controls = [expr for binding in bindings.interfaces for expr in handshake_exprs(binding)]
        clocking.evidence.wires.watch([*self._controls, *self._after])
        exprs = [*self._controls, *(s.masked or s.expr for binding in checked for s in binding.signals)]
        self.signals = [signal for expr in exprs for signal in expr.signals]
        self.signals += [signal for domain in self._domains.values() for signal in domain.signals]
        self.clocks = [clock for domain in self._domains.values() for clock in domain.clocks]
        self.only_compared = {signal for binding in checked for signal in _only_compared(binding)}

    def _domain(self, binding: Binding) -> Domain[InterfaceMonitor]:
        clocking, (_, clock, reset, *_) = self._clocking, binding.overrides
        watched = clocked_signals(binding)
        if binding.protocol.is_clockless:
            names = clocking.reset_names
            lines = reset.expr.signals if reset else names.candidates(binding.scopes, [binding.stem])
            signals = [signal for expr in binding.connection.signals.values() for signal in expr.signals]
            # A capture's cycles are its samples. The rules hold there too: a still step breaks none.
            if clock != EVERY_SAMPLE:
                clock = Clock("change", tuple(dict.fromkeys([*signals, *lines])))
        elif not (binding.protocol.is_bus or reset):
            watched = watched._replace(flushes=clocking.reset_names.flushes(binding.scopes, binding.stem))
        return Domain(watched, clocking, partial(self._monitor, binding), clock, reset)

    def _monitor(self, binding: Binding) -> InterfaceMonitor:
        if binding.protocol.is_clockless:
            return ClocklessMonitor(binding, self._context)
        fields = None
        if self._lists:
            fields = fields_of(binding, self._conventions) if binding.protocol.family.is_stream else {}
        return InterfaceMonitor(binding, bool(self._domains[binding].clocking.flushes), self._context, fields)

    def feed(self, view: BlockView) -> None:
        if self._after:
            view = BlockView(view.block, view.edges, self._late_wires)
        for domain in self._domains.values():
            domain.feed(view)

    def start_period(self, time: int) -> None:
        for domain in self._domains.values():
            domain.monitor.start_period(time)

    def observations(self, next_edge: BlockView | None) -> Observations:
        seen = []
        for domain in self._domains.values():
            report = domain.report()
            samples = domain.samples(next_edge) if next_edge and domain.clock in next_edge.edges else None
            seen.append(domain.monitor.observation(report, samples))
        return Observations(interfaces=seen)

    @cached_property
    def _late_wires(self) -> set[tuple[int, ...]]:
        """The wires of `--sample-after`, with the controls that are one wire with a signal that it names."""
        evidence = self._clocking.evidence

        def twins() -> set[tuple[int, ...]]:
            late = {evidence.wires.likeness(expr) for expr in self._after if evidence.wires.toggled(expr)}
            controls = (expr for expr in self._controls if evidence.wires.likeness(expr) in late)
            return {signal.wires for expr in (*self._after, *controls) for signal in expr.signals}

        return evidence.decide(twins)


def clocked_signals(binding: Binding) -> ClockedSignals:
    """Pick the signals of an interface whose changes tell its clock and its reset."""
    channels = list(binding.connection.channels.values())
    valids = [channel.valid for channel in channels]
    answers = [signal.expr for signal in binding.controls.values() if signal.expr != valids[0]]
    payload = [field.expr for field in channels[0].fields[:2]] or [s.expr for s in binding.payload[:1]]
    return ClockedSignals(binding.scopes, binding.stem, valids, answers, payload)


def _only_compared(binding: Binding) -> list[Signal]:
    """Return a pair's payload if its rules only watch it for changes. Beside a strobe, values count too."""
    if not binding.payload:
        return []
    roles = binding.protocol.marked("payload")
    exprs = (expr for rule in binding.connection.rules() for expr in rule.assertion.expressions())
    if any(signal.masked for signal in binding.payload) or any(_uses_value(expr, roles) for expr in exprs):
        return []
    return [signal.expr.detail for signal in binding.payload if signal.expr.op == "signal"]


def _uses_value(expr: Expr, roles: Sequence[str]) -> bool:
    uses = (use for use in expr.walk() if any(arg.op == "port" and arg.detail in roles for arg in use.args))
    return not all(map(_is_comparison_with_past, uses))


def _is_comparison_with_past(use: Expr) -> bool:
    return use.op == "past" or (
        use.op in EQUALITIES and any(arg.op == "past" and arg.args[0] in use.args for arg in use.args)
    )
