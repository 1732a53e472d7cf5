"""A model's product states, packed into words, and its expressions over columns of them."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from traceguard.checks.fsm.document import Expression
from traceguard.checks.fsm.elaboration import elaborate_all
from traceguard.errors import TraceguardError
from traceguard.formal.model import MAX_COUNT, Model, Shared
from traceguard.sva.evaluator import Evaluator
from traceguard.sva.expr import Expr
from traceguard.waves.hierarchy.signals import Declaration, Hierarchy, Signal
from traceguard.waves.logic import Logic, numbers

Numbers: TypeAlias = NDArray[np.int64]

_INT_BITS = 32
_WORD_BITS = 63  # kernels have only signed words


class Variable(NamedTuple):
    """A machine's control state, a wire or a counter, and its place in a packed state."""

    name: str
    kind: str
    size: int  # it takes the values below this
    initial: int
    names: tuple[str, ...] = ()  # of a machine's states
    word: int = 0
    shift: int = 0

    @property
    def bits(self) -> int:
        return max(1, (self.size - 1).bit_length())

    def of(self, states: Numbers) -> Numbers:
        return states[:, self.word] >> self.shift & (1 << self.bits) - 1

    def value(self, number: int) -> int | str:
        return self.names[number] if self.names else number


class Space:
    """The states of a model. Counters and parameters are `int`s; `machine.STATE` is true in that state."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.exprs = _elaborate(model)
        controls = [
            Variable(each.name, "machine", len(each.names), each.names.index(each.initial), tuple(each.names))
            for each in model.machines
        ]
        self.variables = list(_placed([*controls, *map(self._variable, model.shared)]))
        self.controls = self.variables[: len(controls)]
        self.by_name = {variable.name: variable for variable in self.variables}
        self.width = self.variables[-1].word + 1

    @property
    def initial(self) -> Numbers:
        state = np.zeros((1, self.width), np.int64)
        for variable in self.variables:
            state[0, variable.word] |= variable.initial << variable.shift
        return state

    def values(self, state: Numbers) -> dict[str, int | str]:
        """Unpack one state into the value of each variable, by name."""
        words = state.tolist()
        return {v.name: v.value(words[v.word] >> v.shift & (1 << v.bits) - 1) for v in self.variables}

    def reads(self, expr: Expr) -> list[Variable]:
        names = dict.fromkeys(map(_owner, expr.signals))
        return [self.by_name[name] for name in names if name not in self.model.params]

    def evaluator(self, rows: int, column: Callable[[Variable], Numbers]) -> Evaluator:
        def logic(signal: Signal) -> Logic:
            if _owner(signal) in self.model.params:
                return Logic.constant(_INT_BITS, self.model.params[signal.name]).repeated(rows)
            variable = self.by_name[_owner(signal)]
            if variable.kind == "counter":
                return Logic(_INT_BITS, column(variable).view(np.uint64))
            return Logic(1, column(variable) == (signal.wires[0] if variable.names else 1))

        return Evaluator().advance(rows, logic)

    def over(self, states: Numbers) -> Evaluator:
        return self.evaluator(len(states), lambda variable: variable.of(states))

    def _variable(self, shared: Shared) -> Variable:
        most = self._constant(shared.most, MAX_COUNT)
        return Variable(shared.name, shared.kind, most + 1, self._constant(shared.initial, most))

    def _constant(self, expression: Expression, most: int) -> int:
        expr = self.exprs[expression]
        if not all(_owner(signal) in self.model.params for signal in expr.signals):
            raise TraceguardError(f"{expression.place}: this can use only numbers and parameters.")
        value = int(bounded(self.over(np.zeros((1, 0), np.int64))(expr), most + 1)[0])
        if value < 0:
            raise TraceguardError(f"{expression.place}: {expression.text} must be from 0 to {most:,}.")
        return value


def bounded(values: Logic, size: int) -> NDArray[np.int32]:
    """Convert values to numbers, with -1 for any that is unknown, negative or not below `size`."""
    plain = numbers(values.value)  # a negative `int` reads as a huge one
    return np.where((plain < size) & ~values.is_unknown(), np.minimum(plain, size).astype(np.int32), -1)


def _owner(signal: Signal) -> str:
    return signal.scope[0] if signal.scope else signal.name


def _placed(variables: Sequence[Variable]) -> Iterator[Variable]:
    word = shift = 0
    for variable in variables:
        if shift + variable.bits > _WORD_BITS:
            word, shift = word + 1, 0
        yield variable._replace(word=word, shift=shift)
        shift += variable.bits


def _elaborate(model: Model) -> dict[Expression, Expr]:
    ints = [*model.params, *(each.name for each in model.shared if each.kind == "counter")]
    declarations = [Declaration((), name, _INT_BITS, 0, signed=True) for name in ints]
    declarations += [Declaration((), each.name, 1, 0) for each in model.shared if each.kind == "wire"]
    for machine in model.machines:
        declarations += [Declaration((machine.name,), name, 1, n) for n, name in enumerate(machine.names)]
    try:
        exprs = elaborate_all(model.expressions(), Hierarchy(declarations), ())
    except TraceguardError as error:
        message = str(error).replace("the trace has no signal", "the model has no")
        advice = "`traceguard list --signals` shows them all."
        message = message.replace(advice, "Declare it in [wires], [counters] or [params].")
        raise TraceguardError(message) from None
    for expression, expr in exprs.items():
        if expr.looks_back:
            raise TraceguardError(f"{expression.place}: a model has no clock, so it cannot use $past.")
    return exprs
