"""Gather the rules and machines that the options name, on real signals and on one clock."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from traceguard.binding.bind import Bindings
from traceguard.binding.binding import Binding, BoundSignal, Origin
from traceguard.binding.clocks import ClockNames
from traceguard.binding.conventions import conventions_of
from traceguard.binding.overrides import overrides_of, refuse_idle_options
from traceguard.binding.reset_fit import ResetLine
from traceguard.binding.resets import ResetNames
from traceguard.checks.fsm.checker import nearest_clock
from traceguard.checks.fsm.elaboration import BoundMachine, elaborate
from traceguard.checks.fsm.findings import MachineResult
from traceguard.checks.fsm.table import load_machine
from traceguard.checks.observations import CheckKind
from traceguard.diagnostics import Caveat
from traceguard.errors import TraceguardError
from traceguard.options import Options
from traceguard.protocols.catalogue import load_rules, macros_of
from traceguard.protocols.channel import IN_RESET
from traceguard.protocols.protocol import Protocol
from traceguard.results.result import Interface, TraceResult
from traceguard.sva import expr as ex
from traceguard.sva.expr import Expr
from traceguard.sva.tree import Assertion
from traceguard.text import listed
from traceguard.waves.changes import Block
from traceguard.waves.hierarchy.paths import Scope
from traceguard.waves.hierarchy.signals import Hierarchy, Signal
from traceguard.waves.sampling import Clock
from traceguard.waves.source import Progress, Source
from traceguard.waves.trace import find_clock

ON_UNKNOWNS = "about x and z, which hardware does not have"
ON_TRANSACTIONS = "checked on whole transactions, which only `traceguard check` does"
NO_RESET = BoundSignal("0", "0", ex.FALSE)


class Declared(Source):
    """A source that has signals, but no values."""

    def __init__(self, name: str, hierarchy: Hierarchy) -> None:
        self.name, self.hierarchy = name, hierarchy

    def blocks(self, signals: Collection[Signal], progress: Progress | None = None) -> Iterator[Block]:
        return iter(())


class HardwareRule(NamedTuple):
    """An assertion on real signals, which is to become logic."""

    assertion: Assertion
    subject: str  # its interface or scope
    interface: Binding | None = None
    ports: Mapping[str, Expr] = {}
    reset: BoundSignal = NO_RESET  # of its interface
    skip_reason: str | None = None
    pause: BoundSignal = NO_RESET  # a flush, which may drop a stalled transfer

    @property
    def only_warns(self) -> bool:
        return self.assertion.is_warning or "warning" in self.assertion.attributes


class Golden(NamedTuple):
    given: str  # as the option names it
    bound: BoundMachine
    reset: BoundSignal


class Rulebook:
    """The rules and machines of a monitor or a proof.

    `bind_all` gives the interfaces of some protocols. `observed` is what a check of the trace made of their
    clocks and resets. Without it, those are sought by name `among` some signals. The parameters in `taken`
    have other uses.
    """

    def __init__(
        self,
        source: Source,
        options: Options,
        bind_all: Callable[[dict[Protocol, Origin]], list[Binding]],
        observed: TraceResult | None = None,
        among: Hierarchy | None = None,
        taken: Collection[str] = (),
    ) -> None:
        self._source, self._options, self._hierarchy = source, options, among or source.hierarchy
        self._scope, _, reset, *_ = overrides_of(source, options)
        self._given_clock = find_clock(source, options.clock, self._scope) if options.clock else None
        self.given_reset = reset and _condition(str(options.reset), reset.expr)
        self.conventions = conventions_of(options)
        self._reset_names = ResetNames(self._hierarchy, self.conventions)
        seen = observed or TraceResult(source.name)
        self._observed: dict[str, Interface | MachineResult] = {}
        self._observed |= {name: each for each in seen.interfaces for name in each.names}
        self._observed |= {each.machine.name: each for each in seen.machines}
        self._clocks: dict[object, Clock] = {}
        protocols, self.files = load_rules(options)
        self.file_parameters: set[str] = set()
        own = list(self._of_files()) if self.files else []
        refuse_idle_options(protocols, options._replace(reset=None), {*taken, *self.file_parameters})
        self.interfaces = bind_all(dict.fromkeys(protocols, Origin.RULES))
        self.rules = [rule for interface in self.interfaces for rule in self._of_interface(interface)] + own
        self.machines = [self._golden(str(name)) for name in dict.fromkeys(options.fsm)]

    @property
    def clock(self) -> Clock | None:
        """The one clock of all its rules; None where nothing names one, as in a capture."""
        if len(self._clocks) > 1:
            raise TraceguardError(
                f"These rules run on {listed(str(clock.name) for clock in self._clocks.values())}, and only "
                "one clock can be used. Choose with --interface or --clock, or split the file."
            )
        return next(iter(self._clocks.values()), None)

    def _reset_near(self, name: str, scopes: Sequence[Scope], stem: str) -> BoundSignal:
        if self.given_reset:
            return self.given_reset
        if (seen := self._observed.get(name)) and seen.resets:
            return _any_asserted(seen.resets)
        clocks = [signal.name for clock in self._clocks.values() for signal in clock.signals]
        return self.in_reset(self._reset_names.candidates(scopes, [stem, *clocks]))

    def in_reset(self, lines: Sequence[Signal]) -> BoundSignal:
        """The condition that any of some lines is at the level that its name gives."""
        levels = (bool(self._reset_names.named_level(line.name)) for line in lines)
        return _any_asserted(list(map(ResetLine, map(BoundSignal.of, lines), levels)))

    def _use_clock(self, clock: Clock | None) -> None:
        if clock and clock.signals:
            self._clocks.setdefault((clock.event, clock.signals[0].wires), clock)

    def _use_clock_near(self, name: str, scopes: Sequence[Scope], stem: str) -> None:
        names = ClockNames(self._hierarchy, self.conventions)
        found = next(iter(names.candidates(scopes, stem)), None) if names.exist else None
        if (seen := self._observed.get(name)) and seen.clock and seen.clock.name:
            found = seen.clock
        self._use_clock(self._given_clock or found)

    def _of_interface(self, interface: Binding) -> Iterator[HardwareRule]:
        place = interface.name, interface.scopes, interface.stem
        if interface.protocol.is_clockless:  # neither side's own clock will do
            self._use_clock(self._given_clock)
        else:
            self._use_clock_near(*place)
        reset = self._reset_near(*place)
        seen = self._observed.get(interface.name)
        flush = _any_asserted(seen.flushes if isinstance(seen, Interface) else ())
        for assertion, ports, skip_reason in _rules_of(interface):
            pause = flush if CheckKind.of(assertion) is CheckKind.STABILITY else NO_RESET
            is_off = reset.expr if pause == NO_RESET else ex.any_of([reset.expr, pause.expr])
            wired = {role: _with_reset(expr, is_off) for role, expr in ports.items()}
            yield HardwareRule(assertion, interface.name, interface, wired, reset, skip_reason, pause)

    def _of_files(self) -> Iterator[HardwareRule]:
        from traceguard.sva.frontend.placement import Placement

        options = self._options
        placement = Placement(self.files, self._source, self._scope, macros_of(options), options.params)
        self.file_parameters = placement.parameters
        for name, _, assertions in placement.placed:
            for assertion in assertions:
                if not assertion.is_cover:
                    self._use_clock(self._clock_of(assertion))
                yield HardwareRule(assertion, name)

    def _clock_of(self, assertion: Assertion) -> Clock | None:
        if assertion.clocking is None:
            if not self._given_clock and not self._source.one_step_per_cycle:
                raise TraceguardError(
                    f"{assertion.place}: this assertion has no clock. Add @(posedge clk), or use --clock."
                )
            return self._given_clock
        edge, expr, gate = assertion.clocking
        if gate or edge not in ("posedge", "negedge") or expr.op not in ("signal", "port"):
            raise TraceguardError(
                f"{assertion.place}: {assertion.name} cannot become hardware: its clock must be "
                "one edge of one signal, without `iff`."
            )
        return Clock(edge, tuple(expr.signals))

    def _golden(self, name: str) -> Golden:
        machine = load_machine(name)
        table = machine._replace(reset=None) if self.given_reset else machine
        bound = elaborate(table, self._source.hierarchy, self._scope)
        state = bound.observed[0]
        scope = state.scope if state.scope in self._hierarchy.children else self._scope
        place = machine.name, [scope], state.name
        if machine.clock and not self._given_clock:
            self._use_clock(nearest_clock(machine.clock, self._source, state.scope))
        else:
            self._use_clock_near(*place)
        if table.reset and bound.reset:
            return Golden(name, bound, _condition(table.reset.text, bound.reset))
        return Golden(name, bound, self._reset_near(*place))


def _condition(text: str, expr: Expr) -> BoundSignal:
    return BoundSignal(text, text, ex.nonzero(expr))


def _any_asserted(lines: Sequence[ResetLine]) -> BoundSignal:
    """The condition that any of some resets or flushes is asserted."""
    conditions = [line.condition for line in lines]
    if not conditions:
        return NO_RESET
    path = " || ".join(each.path for each in conditions)
    label = " || ".join(each.label for each in conditions)
    return BoundSignal(path, label, ex.any_of([each.expr for each in conditions]))


def settled(bindings: Bindings, inputs: Collection[Signal] | None = None) -> list[Binding]:
    """Choose among rival interfaces by the directions of their signals, since there are no values.

    `inputs` are those of a design. Otherwise the directions are those that the names give.
    """

    def is_likely(pair: Binding) -> bool:
        if inputs is None:
            return pair.is_crossed
        return _reads_only(pair.valid, inputs) != _reads_only(pair.ready, inputs)

    pairs = [
        pair
        for pair in bindings.selected
        if pair.is_certain
        or not any(rival.is_certain or is_likely(rival) > is_likely(pair) for rival in pair.rivals)
    ]
    for pair in pairs:
        if not pair.is_certain and (rival := next((other for other in pair.rivals if other in pairs), None)):
            raise TraceguardError(
                f"Names allow both {pair.valid.path} with {pair.ready.path}, and {rival.valid.path} with "
                f"{rival.ready.path}. Choose with {' '.join(f'--bind {role}=...' for role in pair.controls)}"
            )
    return pairs


def with_senders_payload(pair: Binding, inputs: Collection[Signal]) -> Binding:
    """Copy a pair, without the payload that the receiver drives."""
    own = replace(pair)
    signals = [s for s in pair.payload if _reads_only(s, inputs) == _reads_only(pair.valid, inputs)]
    own.set_payload(signals, is_guess=not pair.has_sure_payload)
    return own


def drivers(interface: Binding) -> dict[str, list[BoundSignal]]:
    """The signals that each side drives."""
    if not interface.protocol.is_bus:
        return {"sender": [interface.valid], "receiver": [interface.ready]}
    by_side: dict[str, list[BoundSignal]] = {}
    for role, signals in interface.roles.items():
        if side := interface.protocol.roles[role].side:
            by_side.setdefault(side, []).extend(signals)
    return by_side


def sides_within(interface: Binding, signals: Collection[Signal]) -> set[str]:
    """The sides that drive nothing but these signals."""
    return {side for side, own in drivers(interface).items() if all(_reads_only(s, signals) for s in own)}


def _reads_only(bound: BoundSignal, signals: Collection[Signal]) -> bool:
    return all(signal in signals for signal in bound.expr.signals)


def _rules_of(interface: Binding) -> Iterator[tuple[Assertion, Mapping[str, Expr], str | None]]:
    """Yield each rule with its ports and any skip reason. One that would only warn on a trace is skipped."""
    connection, caveats, payload = interface.connection, interface.caveats, interface.protocol.payload_role
    for assertion, _, ports in connection.rules():
        reason, is_stability = None, CheckKind.of(assertion) is CheckKind.STABILITY
        if Caveat.GUESSED_PAYLOAD in caveats and any(payload in e.ports for e in assertion.expressions()):
            reason = f"{caveats[Caveat.GUESSED_PAYLOAD]}; name the payload with --bind {payload}=..."
        elif is_stability and Caveat.MAY_WITHDRAW in caveats and not interface.is_named:
            reason = "its convention may allow this; insist with --interface"
        yield assertion, ports, reason
    for assertion, missing in connection.unconnected:
        reason = f"no signal was found for {listed(missing)}; name it with --bind {missing[0]}=..."
        yield assertion, {}, reason
    for assertion, *_ in connection.tracked:
        yield assertion, {}, ON_UNKNOWNS if CheckKind.of(assertion) is CheckKind.KNOWN else ON_TRANSACTIONS


def _with_reset(expr: Expr, reset: Expr) -> Expr:
    if expr == IN_RESET:
        return reset
    return expr._replace(args=tuple(_with_reset(arg, reset) for arg in expr.args))
