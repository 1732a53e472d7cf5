"""Give a machine's expressions their meaning in a hierarchy: a trace's, or one made of declarations."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from traceguard.checks.fsm.document import Expression
from traceguard.checks.fsm.table import Arc, Machine, State, spelling
from traceguard.diagnostics import Diagnostic, Notice
from traceguard.errors import TraceguardError, did_you_mean
from traceguard.kernels.numbering import Numbering
from traceguard.sva import expr as ex
from traceguard.sva.evaluator import Evaluator
from traceguard.sva.expr import Expr
from traceguard.sva.frontend.inline import load_expressions
from traceguard.waves.hierarchy.paths import Scope
from traceguard.waves.hierarchy.signals import Hierarchy, Signal
from traceguard.waves.logic import Logic, numbers, words
from traceguard.waves.values import unpacked_text

_MOST_BITS_TRIED = 12
_BEYOND_TRIAL = (*ex.LOOKING_BACK, "is_unknown", "case_equal", "count_bits")
LOOKUP_BITS = 16  # values up to this wide index an array, and wider ones are hashed


class BoundMachine(NamedTuple):
    table: Machine
    register: Register | None  # without one, the outputs are checked
    outputs: list[Expr]  # of each state
    conditions: list[Expr]  # the events in the table's order, then TRUE, then the guards
    needs: list[tuple[int, int]]  # for each arc, the places of its event and guard among the conditions
    key: Expr | None
    valid: Expr | None
    reset: Expr | None
    warnings: list[Diagnostic]

    def __deepcopy__(self, _: object) -> BoundMachine:
        return self  # it never changes

    @property
    def observed(self) -> list[Signal]:
        """The signals that show the design's state."""
        return signals_of([self.register.expr] if self.register else self.outputs)

    @property
    def events(self) -> list[Expr]:
        return self.conditions[: len(self.table.events)]

    @property
    def stimuli(self) -> list[Signal]:
        return signals_of(self.conditions)

    @property
    def addressing(self) -> list[Signal]:
        return signals_of(filter(None, [self.key, self.valid]))


def signals_of(exprs: Iterable[Expr]) -> list[Signal]:
    return list(dict.fromkeys(signal for expr in exprs for signal in expr.signals))


def elaborate_all(
    given: Iterable[Expression | None], hierarchy: Hierarchy, scope: Scope
) -> dict[Expression, Expr]:
    """Elaborate expressions that share a scope. One that is only a signal's name needs no escapes."""
    wanted = list(filter(None, given))
    texts = {
        place: f"\\{text} " if re.fullmatch(r"[^\s\\]+", text) and hierarchy.matching(text, scope) else text
        for text, place in wanted
    }
    try:
        exprs = load_expressions(texts, hierarchy, scope)
    except TraceguardError as error:  # the place has the line already
        raise TraceguardError(re.sub(r":\d+:\d+: ", ": ", str(error), count=1)) from None
    return {expression: _narrowed(exprs[expression.place]) for expression in wanted}


def _narrowed(expr: Expr) -> Expr:
    """Compare at the operand's own width. `op == 3` widens op to 32 bits, which is slower than comparing."""
    args = tuple(map(_narrowed, expr.args))
    if expr.op == "equal" and args[0].op == "bits" and args[0].detail == 0 and args[1].op == "const":
        operand, (value, unknown) = args[0].args[0], args[1].detail
        if operand.width < args[0].width and not unknown and not value >> operand.width:
            args = operand, ex.constant(operand.width, value)
    return expr._replace(args=args)


def elaborate(machine: Machine, hierarchy: Hierarchy, scope: Scope = ()) -> BoundMachine:
    state, warnings = machine.state, []
    if state and machine.outputs and _is_absent(state.text, hierarchy, scope):
        advice = did_you_mean(state.text, hierarchy.paths_like(state.text))
        warnings.append(Notice.NO_STATE_SIGNAL(machine.name, state=state.text, advice=advice))
        state = None
    outputs = {} if state else machine.outputs
    guards = list(dict.fromkeys(arc.guard for arc in machine.arcs if arc.guard))
    real = _real_named(state, hierarchy, scope)
    timeless = [None if real else state, machine.reset, machine.key, machine.valid]
    exprs = elaborate_all([*timeless, *machine.events.values(), *guards, *outputs.values()], hierarchy, scope)
    for expression in filter(None, timeless):
        if exprs[expression].looks_back:
            raise TraceguardError(f"{expression.place}: only events, guards and outputs can use $past.")
    events = [*machine.events, None]
    guard_places = {guard: len(machine.events) + place for place, guard in enumerate([None, *guards])}
    bound = BoundMachine(
        machine,
        Register(real or exprs[state], machine.states) if state else None,
        [exprs[outputs[name]] if name in outputs else ex.TRUE for name in machine.names] if outputs else [],
        [*(exprs[event] for event in machine.events.values()), ex.TRUE, *(exprs[guard] for guard in guards)],
        [(events.index(arc.event), guard_places[arc.guard]) for arc in machine.arcs],
        exprs[machine.key] if machine.key else None,
        exprs[machine.valid] if machine.valid else None,
        exprs[machine.reset] if machine.reset else None,
        warnings,
    )
    if not bound.observed:
        raise TraceguardError(f"{machine.name}: its {'state' if state else 'outputs'} must read a signal.")
    warnings += _dead_arcs(bound)
    return bound


def _is_absent(text: str, hierarchy: Hierarchy, scope: Scope) -> bool:
    return bool(re.fullmatch(r"[\w./|$]+", text)) and not hierarchy.matching(text, scope)


def _real_named(state: Expression | None, hierarchy: Hierarchy, scope: Scope) -> Expr | None:
    """Find a state that is a real, which no expression may read. MyHDL declares an enumeration as one."""
    if state and any(signal.kind == "real" for signal in hierarchy.matching(state.text, scope)):
        return ex.of_signal(hierarchy.find(state.text, scope))
    return None


def _dead_arcs(bound: BoundMachine) -> Iterator[Diagnostic]:
    machine = bound.table
    unreachable = machine.unreachable_arcs()
    reasons = {id(arc): f"no arc leads from {machine.initial} to {arc.source}" for arc in unreachable}
    reasons |= {id(arc): reason for arc, reason in _arcs_that_no_input_takes(bound)}
    said = {arc.entry.label for arc in machine.arcs if id(arc) not in reasons}
    for arc in machine.arcs:
        if arc.entry.label not in said:
            said.add(arc.entry.label)
            yield Notice.DEAD_ARC(machine.name, place=arc.entry.place, arc=str(arc), reason=reasons[id(arc)])


def _arcs_that_no_input_takes(bound: BoundMachine) -> Iterator[tuple[Arc, str]]:
    """Find dead arcs by trying every value of a few signals, unless an x or a $past could make them true."""
    signals = bound.stimuli
    bits = sum(signal.width for signal in signals)
    parts = [part for condition in bound.conditions for part in condition.walk()]
    if bits > _MOST_BITS_TRIED or any(part.op in _BEYOND_TRIAL for part in parts):
        return
    every, columns = np.arange(1 << bits), {}
    for signal in signals:
        columns[signal] = Logic.from_numbers(signal.width, every)
        every = every >> signal.width
    evaluate = Evaluator().advance(1 << bits, columns.__getitem__)
    truths = [evaluate.truth(condition) for condition in bound.conditions]
    claimed = {name: np.zeros(1 << bits, bool) for name in bound.table.names}
    for arc, (event, guard) in zip(bound.table.arcs, bound.needs, strict=True):
        applies = truths[event] & truths[guard]
        if not applies.any():
            yield arc, "no value of its signals makes it true"
        elif claimed[arc.source][applies].all():
            yield arc, "an earlier arc applies whenever it does"
        claimed[arc.source] |= applies


class Register:
    """Decodes the design's state register: bits by number, and a string or a vector of ASCII by spelling."""

    def __init__(self, expr: Expr, states: Sequence[State]) -> None:
        self.expr = expr
        is_string = expr.op == "signal" and expr.detail.is_text
        self.is_text = is_string or all(isinstance(state.encoding, str) for state in states)
        self.illegal = len(states)  # the number of every unknown or undeclared encoding
        self._numbers: dict[int | str, int] = {}
        for number, state in enumerate(states):
            encoding = state.name if is_string and isinstance(state.encoding, int) else state.encoding
            self._refuse_misfit(state, encoding)
            if self._numbers.setdefault(spelling(encoding), number) != number:
                problem = f"another state is spelt {encoding!r} too, but for case."
                raise TraceguardError(f"{state.place}: {problem}")
        self._lookup = None
        if expr.width <= LOOKUP_BITS and not self.is_text:
            self._lookup = np.full(1 << expr.width, self.illegal, np.int64)
            self._lookup[np.array(list(self._numbers))] = list(self._numbers.values())

    def decode(self, values: Logic) -> NDArray[np.int64]:
        if self._lookup is not None:
            states = self._lookup.take(numbers(values.value).view(np.int64), mode="clip")
        else:
            rows = words(values.value)
            seen = Numbering(rows.shape[1])
            places = seen.numbers(rows)
            distinct = Logic.from_words(values.width, seen.rows.view(np.uint64))
            states = np.array([self._state(distinct, row) for row in range(len(distinct))], np.int64)[places]
        if values.unknown is not None:
            states[values.is_unknown()] = self.illegal
        return states

    def spell(self, values: Logic, row: int) -> str:
        """Write out a value that is no state."""
        if self.is_text:
            return unpacked_text(values, row)
        return f"{values.width}'b{values.text(row)}"

    def _state(self, values: Logic, row: int) -> int:
        encoding = unpacked_text(values, row) if self.is_text else int(values.text(row), 2)
        return self._numbers.get(spelling(encoding), self.illegal)

    def _refuse_misfit(self, state: State, encoding: int | str) -> None:
        width = self.expr.width
        if isinstance(encoding, int) and encoding >> width:
            raise TraceguardError(f"{state.place}: {encoding} does not fit the register's {width} bits.")
        if isinstance(encoding, str) and (not self.is_text or 8 * len(encoding) > width):
            raise TraceguardError(
                f"{state.place}: {encoding!r} is text, but the register is {width} bits. "
                "Write a number without quotes, such as 2 or 0b10."
            )
