"""A golden machine as a shadow of the design's. It follows the replay of `checks/fsm`, edge for edge."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from traceguard.checks.fsm.elaboration import BoundMachine
from traceguard.errors import TraceguardError
from traceguard.formal.monitors.gates import all_of, any_of, choose, equal, invert
from traceguard.formal.monitors.terms import Terms
from traceguard.sva import expr as ex
from traceguard.sva.expr import FALSE, TRUE, Expr


class _WiredArc(NamedTuple):
    applies: Expr
    target: Expr
    event: Expr | None


class Shadow:
    """A golden machine as logic. It takes the design's state after a divergence, and before any reset."""

    def __init__(self, terms: Terms, bound: BoundMachine, reset: Expr, prefix: str) -> None:
        _refuse_unsupported(bound)
        assert bound.register
        self._terms, self._netlist, self._bound, self._prefix = terms, terms.netlist, bound, prefix
        table, wire = bound.table, self._wire
        self._reset = wire("in_reset", terms.truth(reset))
        self._actual = wire("actual", terms(bound.register.expr))
        self._codes = {s.name: ex.constant(self._actual.width, int(s.encoding)) for s in table.states}
        self._is_in = {name: wire(f"in_{name}", equal(self._actual, c)) for name, c in self._codes.items()}
        events = zip(table.events, bound.events, strict=True)
        self._events = {name: wire(f"on_{name}", terms.truth(event)) for name, event in events}
        event_bits = len(table.events).bit_length()
        self._numbers = {name: ex.constant(event_bits, n) for n, name in enumerate(table.events, 1)}
        self._arcs = [
            _WiredArc(
                all_of(self._is_in[arc.source], *(self._condition(place) for place in needs)),
                self._codes[arc.target],
                self._numbers.get(arc.event or ""),
            )
            for arc, needs in zip(table.arcs, bound.needs, strict=True)
        ]
        self._has_history = all_of(*map(terms.has_history, bound.conditions))
        self._is_seen = all_of(self._has_history, terms.truth(bound.valid or TRUE))
        self._is_legal = wire("is_legal", any_of(*self._is_in.values()))
        self._golden = self._register("golden", self._actual.width, self._codes[table.initial].detail[0])
        self.mismatch = self._compare()
        is_running = all_of(self._is_seen, invert(self._reset), self._is_legal)
        has_arc = wire("has_arc", any_of(*(arc.applies for arc in self._arcs)))
        self.steps = all_of(is_running, has_arc)
        is_unexpected = all_of(is_running, any_of(*self._events.values()), invert(has_arc))
        self.unexpected = is_unexpected if table.needs_an_arc else FALSE

    def _condition(self, place: int) -> Expr:
        events = list(self._events.values())
        if place < len(events):
            return events[place]
        return self._wire("guard", self._terms.truth(self._bound.conditions[place]))

    def _compare(self) -> Expr:
        netlist, reset, is_legal = self._netlist, self._reset, self._is_legal
        initial = self._bound.table.initial
        following = self._wire("following", _first([(a.applies, a.target) for a in self._arcs], self._actual))
        is_known, is_lost, was_reset = map(self._register, ("is_known", "is_lost", "was_in_reset"))
        netlist.update(was_reset, reset)
        netlist.update(self._golden, self._codes[initial], reset)
        netlist.update(self._golden, following, self._is_seen)
        netlist.update(is_known, TRUE, reset)
        netlist.update(is_known, is_legal, self._is_seen)
        netlist.update(is_lost, FALSE, reset)
        netlist.update(is_lost, invert(is_legal), self._is_seen)
        # The first edge of a reset still shows the last arc, unless the reset is asynchronous.
        is_skipped = all_of(reset, any_of(was_reset, invert(is_legal), self._is_in[initial]))
        differs = all_of(is_known, invert(equal(self._actual, self._golden)))
        return all_of(self._is_seen, invert(is_skipped), choose(is_legal, differs, invert(is_lost)))

    def add_outputs(self, mismatch: Expr, is_first: Expr) -> None:
        """Add the output `expected`, and those that are latched when `is_first` holds at a mismatch."""
        codes = ", ".join(f"{state.encoding} {state.name}" for state in self._bound.table.states)
        self._netlist.output(f"{self._prefix}expected", self._golden, f"the golden state: {codes}")
        latched = {"state": (self._before("state", self._actual), "the state that the first divergence left")}
        if self._events:
            none = ex.constant(len(self._events).bit_length(), 0)
            choices = [(arc.applies, arc.event) for arc in self._arcs if arc.event]
            first_true = _first([(on, self._numbers[name]) for name, on in self._events.items()], none)
            if len(choices) < len(self._arcs):
                first_true = self._wire("first_true", first_true)
                choices = [(arc.applies, arc.event or first_true) for arc in self._arcs]
            event = choose(self._reset, none, self._wire("event_now", _first(choices, first_true)))
            numbers = ", ".join(f"{number} {name}" for number, name in enumerate(["none", *self._events]))
            latched["event"] = self._before("event", event), f"its event: {numbers}"
        latched["expected"] = self._golden, "where it should have gone"
        latched["actual"] = self._actual, "where it went"
        for name, (value, remark) in latched.items():
            register = self._register(f"latched_{name}", value.width)
            self._netlist.update(register, value, all_of(mismatch, is_first))
            self._netlist.output(f"{self._prefix}first_{name}", register, remark)

    def _before(self, name: str, value: Expr) -> Expr:
        return self._terms.delayed(f"{self._prefix}last_{name}", value, 1, any_of(self._is_seen, self._reset))

    def _wire(self, name: str, value: Expr) -> Expr:
        return self._netlist.wire(self._prefix + name, value)

    def _register(self, name: str, width: int = 1, initial: int = 0) -> Expr:
        return self._netlist.register(self._prefix + name, width, initial)


def _first(choices: Sequence[tuple[Expr, Expr]], otherwise: Expr) -> Expr:
    """Build the value of the first choice that holds. Halving keeps a large machine's logic shallow."""
    if len(choices) > 32:
        early, late = choices[: len(choices) // 2], choices[len(choices) // 2 :]
        is_early = any_of(*(condition for condition, _ in early))
        return choose(is_early, _first(early, otherwise), _first(late, otherwise))
    for condition, value in reversed(choices):
        otherwise = choose(condition, value, otherwise)
    return otherwise


def _refuse_unsupported(bound: BoundMachine) -> None:
    for is_used, what in (
        (bound.key, "has a `key`, and a shadow machine follows only one"),
        (bound.table.latency > 1, "has a `latency` above 1, and a shadow machine compares at every edge"),
        (not bound.register, "is checked by its outputs, and a shadow machine needs the `state` register"),
        (bound.register and bound.register.is_text, "has its states as text, and hardware needs their bits"),
    ):
        if is_used:
            raise TraceguardError(f"it {what}")
