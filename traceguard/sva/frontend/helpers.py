"""Expressions over the names that a file declares for itself: ports, wires, registers and functions."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cached_property
from typing import Any

from pyslang import ast

from traceguard.errors import TraceguardError
from traceguard.sva import expr as ex
from traceguard.sva.expr import TRUE, Expr
from traceguard.sva.frontend.clocks import Process, lower_clock, on_clock, process_of
from traceguard.sva.frontend.design import Design
from traceguard.sva.frontend.expressions import ExpressionLowering, width_of
from traceguard.sva.frontend.members import STEPS, Driver, drivers, targets
from traceguard.sva.frontend.procedures import (
    ANSWER,
    RETURNED,
    Execution,
    LeftOverError,
    Variables,
    all_hold,
    is_static,
    unset,
)

MAX_SIZE = 20_000  # operators in one expression, once its helpers are written out
_DEEPEST = 200
_SAMPLING = ("$sampled", "$past", "$stable", "$changed", "$rose", "$fell")


class NotRecordedError(TraceguardError):
    """The scope lacks a variable that only the trace could give. Another scope may have it."""

    def __init__(self, reason: TraceguardError, symbol: Any) -> None:
        super().__init__(str(reason))
        self.path: str = symbol.hierarchicalPath


class HelperLowering(ExpressionLowering):
    """Also lowers the variables that a file declares. `recorded` gives what the trace has for one."""

    def __init__(
        self, design: Design, variable: Callable[[Any], Expr | None], recorded: Callable[[Any], Expr | None]
    ) -> None:
        super().__init__(design, variable)
        self.variables: Variables = {}
        self._recorded = recorded
        self._known: dict[Any, Expr] = {}
        self._under_way: set[Any] = set()
        self._old_value: Expr | None = None
        self._folded: set[Any] = set()  # functions

    def __call__(self, node: Any) -> Expr:
        value = super().__call__(node)
        if value.op == "const":
            node.visit(lookup_table={ast.ExpressionKind.Call: self._vet_folded})
        return value

    def _vet_folded(self, call: Any) -> None:
        """Refuse a constant call that needs its static variables, which pyslang starts afresh."""
        if not call.isSystemCall and call.subroutine not in self._folded:
            self._folded.add(call.subroutine)
            try:
                self._inlined(call)
            except LeftOverError:
                raise
            except TraceguardError:
                pass  # it can run code that we cannot

    @cached_property
    def _drivers(self) -> dict[Any, list[Driver]]:
        return drivers(self._design.tops[0].body)

    @contextmanager
    def procedure(self, variables: Variables) -> Iterator[None]:
        outer, self.variables = self.variables, variables
        try:
            yield
        finally:
            self.variables = outer

    def sampling(self) -> AbstractContextManager[None]:
        """Hide what the block assigned to static variables, which are sampled first (clause 16.5.1)."""
        return self.procedure({name: value for name, value in self.variables.items() if not is_static(name)})

    def assigned(self, assignment: Any) -> Expr:
        """The new value of the left side, for `=`, `+=` and `++` alike."""
        if assignment.kind == ast.ExpressionKind.UnaryOp:
            old = self(assignment.operand)
            return Expr(STEPS[assignment.op.name], old.width, (old, ex.constant(old.width, 1)))
        outer, self._old_value = self._old_value, self(assignment.left) if assignment.isCompound else None
        try:
            return self(assignment.right)
        finally:
            self._old_value = outer

    def _lower_l_value_reference(self, _: Any) -> Expr:
        assert self._old_value
        return self._old_value

    def stored(self, left: Any, value: Expr, old: Expr) -> Expr:
        """A variable's `old` value, after an assignment to `left`, which is all or part of it."""
        symbol, *others = targets(left)
        with self.procedure(self.variables | {symbol: Expr("whole", old.width)}):
            part = None if others else self(left)
        if part and part.op == "whole":
            return value
        if not part or part.op != "bits":
            raise self._design.unsupported(left.sourceRange.start, "an assignment to this")
        top = part.detail + part.width
        above = [ex.narrowed(old, top, old.width - top)] if top < old.width else []
        return ex.concatenate([*above, value, *([ex.narrowed(old, 0, part.detail)] if part.detail else [])])

    def _lower_named_value(self, node: Any) -> Expr:
        return self._read(node.symbol, node.sourceRange.start)

    def _read(self, symbol: Any, where: Any) -> Expr:
        symbol = getattr(symbol, "internalSymbol", None) or symbol  # through a modport
        if (value := self.variables.get(symbol)) is not None:
            if isinstance(value, TraceguardError):
                raise value
            return self._bounded(value, where)
        if symbol not in self._known:
            self._known[symbol] = self._variable(symbol) or self._bounded(self._helper(symbol, where), where)
        return self._known[symbol]

    def _helper(self, symbol: Any, where: Any) -> Expr:
        """Work out a wire. Read a register from the trace, and work it out only if it is not there."""
        if symbol.kind == ast.SymbolKind.ClockVar:
            return self._clocking_input(symbol, where)
        own = self._drivers.get(symbol, [])
        is_wire = bool(own) and all(driver.right is not None for driver in own)
        if not is_wire and (recorded := self._recorded(symbol)):
            return recorded
        if symbol in self._under_way:
            raise self._not_recorded(symbol, where, "it depends on its own earlier value")
        self._under_way.add(symbol)
        outer, self.context = self.context, self._design.context()  # its loops may share our loop variable
        try:
            with self.procedure({}):
                return self._wire(symbol, own, where) if is_wire else self._procedural(symbol, own, where)
        except TraceguardError as error:
            if recorded := self._recorded(symbol):
                return recorded
            missing = error if isinstance(error, NotRecordedError) else NotRecordedError(error, symbol)
            raise missing from None
        finally:
            self._under_way.remove(symbol)
            self.context = outer

    def _clocking_input(self, symbol: Any, where: Any) -> Expr:
        declaration = symbol.syntax.parent.parent
        block = symbol.parentScope.lookupName(declaration.blockName.valueText)
        delays = [skew.delay for skew in (symbol.inputSkew, block.defaultInputSkew) if skew.hasValue]
        if any(delay is None or delay.kind.name != "OneStepDelay" for delay in delays):
            raise self._design.unsupported(where, "a clocking input with a skew other than #1step")
        return on_clock(self(symbol.initializer), lower_clock(self._design, self, block.event))

    def _wire(self, symbol: Any, own: list[Driver], where: Any) -> Expr:
        value, driven = unset(symbol), 0
        for left, right, _ in own:
            part = self(right) if isinstance(right, ast.Expression) else self._read(right, where)
            part = part if left is None else ex.resize(part, width_of(left.type), right.type.isSigned)
            value, driven = part if left is None else self.stored(left, part, value), driven + part.width
        if driven != value.width or _has_memory(self._bounded(value, where)):
            raise self._not_recorded(symbol, where, "its bits do not have one driver each")
        return value

    def _procedural(self, symbol: Any, own: list[Driver], where: Any) -> Expr:
        if any(driver.block is None for driver in own):
            raise self._not_recorded(symbol, where, "it is assigned in a way that cannot be followed")
        processes = [process_of(self._design, self, driver.block) for driver in own]
        initial = getattr(symbol, "initializer", None) and self(symbol.initializer)
        for process in (process for process in processes if process.clocking is None):
            execution = self._execute(symbol, process)
            initial = execution.writes[-1].value if execution.writes else self._read(symbol, where)
        running = [process for process in processes if process.clocking is not None]
        if len(running) > 1 or (initial and initial.op != "const") or not (running or initial):
            reason = "it is not a constant, a wire or a register" if own or initial else "nothing assigns it"
            raise self._not_recorded(symbol, where, reason)
        if not running:
            assert initial
            return initial
        execution = self._execute(symbol, running[0])
        is_clocked = bool(running[0].clocking and running[0].clocking.edge != "change")
        if is_clocked and execution.writes and symbol not in self.variables:
            return self._register(symbol, running[0], execution, initial)
        if is_clocked or execution.writes or _has_memory(self._read(symbol, where)):
            reason = "it is neither combinational nor assigned with `<=` at an edge"
            raise self._not_recorded(symbol, where, reason)
        return self._read(symbol, where)

    def _execute(self, symbol: Any, process: Process) -> Execution:
        self.variables = {}
        execution = Execution(self._design, self, register=symbol)
        execution.run(process.body)
        return execution

    def _register(self, symbol: Any, process: Process, execution: Execution, initial: Expr | None) -> Expr:
        """Model a register without feedback as the value that was last written to it."""
        assert process.clocking
        writes, value = execution.writes, execution.writes[0].value
        gates = [ex.holds(all_hold(write.conditions)) for write in writes]
        for gate, write in zip(gates[1:], writes[1:], strict=True):
            value = write.value if gate == TRUE else ex.choose(gate, write.value, value)
        gate = ex.any_of(gates)
        if initial is None and not symbol.type.isFourState:
            initial = ex.constant(value.width, 0)
        in_reset = [write for write in writes if write.conditions[:1] == (process.reset_arm,)]
        if (process.reset and not process.reset_arm) or (in_reset and in_reset[-1].conditions[1:]):
            raise self._not_recorded(symbol, symbol.location, "its asynchronous reset depends on a condition")
        cleared = in_reset[-1].value if in_reset else None
        pulse = process.reset and cleared and ex.pulsed(process.reset)
        if pulse and cleared:
            value, gate = ex.choose(gate, value, cleared), ex.any_of([gate, pulse])
        held = Expr("gated_past", value.width, (value, gate, *filter(None, [initial])), 1)
        return on_clock(ex.choose(pulse, cleared, held) if pulse and cleared else held, process.clocking)

    def _lower_call(self, node: Any) -> Expr:
        if not node.isSystemCall:
            return self._inlined(node)
        arguments = list(node.arguments)
        has_clock = arguments and arguments[-1].kind == ast.ExpressionKind.ClockingEvent
        clocking = lower_clock(self._design, self, arguments.pop().timingControl) if has_clock else None
        with self.sampling() if node.subroutineName in _SAMPLING else nullcontext():
            value = self._system_call(node, arguments)
        if value.looks_back and value.locals:
            raise self._design.unsupported(node.sourceRange.start, "looking back at a local variable")
        return on_clock(Expr("sampled", value.width, (value,)), clocking) if clocking else value

    def _inlined(self, call: Any) -> Expr:
        function, where = call.subroutine, call.sourceRange.start
        is_plain = all(formal.direction.name == "In" for formal in function.arguments)
        if function in self._under_way or not is_plain or function.syntax.kind.name != "FunctionDeclaration":
            raise self._design.unsupported(where, "a function that is recursive, imported or has outputs")
        variables: Variables = dict(zip(function.arguments, map(self, call.arguments), strict=True))
        self._under_way.add(function)
        try:
            with self.procedure(self.variables | variables):
                Execution(self._design, self, function=function).call()
                result, after = self._read(function.returnValVar, where), self.variables
        finally:
            self._under_way.remove(function)
        for own in self.variables.keys() - {RETURNED, ANSWER}:
            if after[own] is not self.variables[own]:
                what = f"a function that assigns {own.name!r}, which its caller goes on to read,"
                self.variables[own] = self._design.unsupported(where, what)
        return result

    def _bounded(self, expr: Expr, where: Any) -> Expr:
        level, size = [expr], 0
        for _ in range(_DEEPEST):
            size += len(level)
            if size > MAX_SIZE:
                break
            level = [arg for part in level for arg in part.args]
            if not level:
                return expr
        raise self._design.error(
            where, "this is too large once its helpers are written out. Dump it instead."
        )

    def _not_recorded(self, symbol: Any, where: Any, reason: str) -> NotRecordedError:
        problem = f"{symbol.name!r} is not in the trace, and {reason}. Add it to the dump."
        return NotRecordedError(self._design.error(where, problem), symbol)


def after_edge(expr: Expr) -> Expr:
    """An expression with its registers as the edge leaves them, as `disable iff` sees it (clause 16.12)."""
    match expr:
        case Expr("sampled", _, (Expr("gated_past") as held,) | (Expr("choose", _, (_, _, held)),), clock):
            if clock and held.op == "gated_past":  # as `_register` makes it
                return ex.choose(held.args[1], held.args[0], expr)
    if expr.op in ("sampled", *ex.LOOKING_BACK):
        return expr
    return expr._replace(args=tuple(map(after_edge, expr.args)))


def _has_memory(value: Expr) -> bool:
    return any(part.op == "unset" for part in value.walk())
