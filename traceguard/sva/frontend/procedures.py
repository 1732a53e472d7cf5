"""Run procedural code on expressions in place of values: both arms of each `if`, every turn of each loop.

A function's static variables keep their values from one call to the next (clause 13.4.2). How often a
simulator calls it is not in the trace, so a result that depends on such a value is refused.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple, Protocol, TypeAlias

from pyslang import ConstantValue, SVInt, ast

from traceguard.errors import TraceguardError
from traceguard.sva import expr as ex
from traceguard.sva.expr import FALSE, TRUE, Expr
from traceguard.sva.frontend.design import Design, lowering_name
from traceguard.sva.frontend.expressions import indexes_of, unconverted, width_of
from traceguard.sva.frontend.members import STEPS, Effects, targets

MAX_TURNS = 4096
_MOST_BITS_TRIED = 12
_CASE_COMPARISONS = {"Normal": "case_equal", "WildcardJustZ": "casez_equal", "WildcardXOrZ": "casex_equal"}
RETURNED, ANSWER = "returned", "answer"  # among the variables: whether the function has, and with what

# A variable that could not be worked out holds the reason, which matters only if it is read.
Variables: TypeAlias = dict[Any, Expr | TraceguardError]


class LeftOverError(TraceguardError):
    """A function's result depends on its last call."""


class Lowering(Protocol):
    variables: Variables
    context: Any

    def __call__(self, node: Any) -> Expr: ...
    def constant(self, node: Any) -> Any: ...
    def inside(self, subject: Any, items: Any) -> Expr: ...
    def assigned(self, assignment: Any) -> Expr: ...
    def stored(self, left: Any, value: Expr, old: Expr) -> Expr: ...


class Write(NamedTuple):
    """`register <= value`, in the cycles in which all the conditions hold."""

    conditions: tuple[Expr, ...]
    value: Expr


def unset(symbol: Any) -> Expr:
    """What a variable holds until it is assigned. A result that keeps any of it has a memory."""
    return Expr("unset", width_of(symbol.type))


def all_hold(conditions: Sequence[Expr]) -> Expr:
    return ex.all_of(conditions) if conditions else TRUE


class Execution:
    """Runs statements. `=` assigns to `lower.variables`, and `<=` is kept only if it writes `register`."""

    def __init__(
        self,
        design: Design,
        lower: Lowering,
        on_assertion: Callable[[Any, Expr], None] | None = None,
        register: Any = None,
        function: Any = None,
    ) -> None:
        self._design, self._lower = design, lower
        self._on_assertion, self._register, self._function = on_assertion, register, function
        self._statics: list[Any] = []  # those of the function that it assigns
        self._conditions: tuple[Expr, ...] = ()
        self.writes: list[Write] = []

    def call(self) -> None:
        """Run the function, and leave its result in the variable of its name."""
        result = self._function.returnValVar
        self._lower.variables |= {RETURNED: FALSE, ANSWER: _default_of(result), result: _default_of(result)}
        self.run(self._function.body)
        self._lower.variables[result] = self._unless_returned(self._lower.variables[result])

    def run(self, statement: Any) -> None:
        if statement is None:
            return
        effects = Effects(statement)
        is_needed = effects.jumps or self._register in effects.nonblocking
        is_needed |= effects.asserts and self._on_assertion is not None
        if not is_needed and not effects.blocking:
            return
        conditions, variables = self._conditions, self._lower.variables
        try:
            getattr(self, lowering_name(statement), self._refuse)(statement)
        except TraceguardError as error:
            if is_needed:
                raise
            self._conditions = conditions
            self._lower.variables = variables | dict.fromkeys(effects.blocking, error)

    def _refuse(self, statement: Any) -> None:
        raise self._design.unsupported(statement.sourceRange.start, "this kind of statement")

    def _lower_block(self, statement: Any) -> None:
        if statement.blockKind.name != "Sequential":
            self._refuse(statement)
        self.run(statement.body)

    def _lower_list(self, statement: Any) -> None:
        for each in statement.list:
            self.run(each)

    def assertion(self, statement: Any) -> None:
        if self._on_assertion:
            self._on_assertion(statement, all_hold(self._conditions))
        for action in filter(None, (statement.ifTrue, statement.ifFalse)):
            effects = Effects(action)
            problem = self._design.unsupported(action.sourceRange.start, "this, in an action block,")
            if effects.asserts or effects.jumps or self._register in effects.nonblocking:
                raise problem
            self._lower.variables.update(dict.fromkeys(effects.blocking, problem))

    _lower_concurrent_assertion = _lower_immediate_assertion = assertion

    def _lower_variable_declaration(self, statement: Any) -> None:
        symbol = statement.symbol
        if is_static(symbol) and self._function is None:
            return
        value = _default_of(symbol) if symbol.initializer is None else self._lower(symbol.initializer)
        if _says_static(symbol) and (value.op != "const" or symbol in Effects(self._function.body).assigned):
            self._statics.append(symbol)
            self._lower.variables[symbol] = _left_over(self._design, symbol)
        else:
            self._lower.variables[symbol] = value

    def _lower_expression_statement(self, statement: Any) -> None:
        node = statement.expr
        is_step = node.kind == ast.ExpressionKind.UnaryOp and node.op.name in STEPS
        if not is_step and (node.kind != ast.ExpressionKind.Assignment or node.timingControl):
            self._refuse(statement)
        left = node.operand if is_step else node.left
        if not is_step and node.isNonBlocking:
            if left.kind != ast.ExpressionKind.NamedValue:
                raise self._design.unsupported(left.sourceRange.start, "`<=` to part of a helper register")
            self.writes.append(Write(self._conditions, self._lower.assigned(node)))
            return
        symbol, *others = targets(left)
        old = self._lower.variables.get(symbol) or unset(symbol)
        if others:
            self._refuse(statement)
        if symbol in self._statics and left.kind == ast.ExpressionKind.NamedValue:
            old = _default_of(symbol)
        if isinstance(old, TraceguardError):
            raise old
        self._lower.variables[symbol] = self._lower.stored(left, self._lower.assigned(node), old)

    def _lower_return(self, statement: Any) -> None:
        if self._function is None or statement.expr is None:
            self._refuse(statement)
        answer = self._unless_returned(self._lower(statement.expr))
        self._lower.variables |= {RETURNED: TRUE, ANSWER: answer}
        self._forget_left_overs()

    def _unless_returned(self, value: Expr | TraceguardError) -> Expr | TraceguardError:
        returned = self._lower.variables[RETURNED]
        assert isinstance(returned, Expr)
        return _merged(returned, self._lower.variables[ANSWER], value)

    def _forget_left_overs(self) -> None:
        """Reset the unassigned static variables, on a path that no call follows further."""
        for symbol in self._statics:
            if isinstance(self._lower.variables.get(symbol), LeftOverError):
                self._lower.variables[symbol] = _default_of(symbol)

    def _lower_conditional(self, statement: Any) -> None:
        if len(statement.conditions) != 1 or statement.conditions[0].pattern is not None:
            self._refuse(statement)
        condition = self._lower(statement.conditions[0].expr)
        self._branch(condition, statement.ifTrue, partial(self.run, statement.ifFalse))

    def _lower_case(self, statement: Any, place: int = 0) -> None:
        if place == len(statement.items):
            if self._statics and statement.defaultCase is None and _covers_its_type(statement, self._lower):
                self._forget_left_overs()
            self.run(statement.defaultCase)
            return
        item = statement.items[place]
        condition = case_matches(self._lower, statement.condition.name, statement.expr, item.expressions)
        self._branch(condition, item.stmt, partial(self._lower_case, statement, place + 1))

    def _branch(self, condition: Expr, taken: Any, otherwise: Callable[[], None]) -> None:
        if condition.op == "const":
            return self.run(taken) if condition.detail[0] & ~condition.detail[1] else otherwise()
        lower, holds = self._lower, ex.holds(condition)
        outer, before = self._conditions, lower.variables
        self._conditions, lower.variables = (*outer, condition), dict(before)
        self.run(taken)
        if_true = lower.variables
        self._conditions, lower.variables = (*outer, ex.invert(holds)), dict(before)
        otherwise()
        if_false, self._conditions, lower.variables = lower.variables, outer, {}
        for symbol in if_true | if_false:
            arms = (arm.get(symbol) or unset(symbol) for arm in (if_true, if_false))
            lower.variables[symbol] = _merged(holds, *arms)
        return None

    def _lower_foreach_loop(self, statement: Any) -> None:
        (dimension, *others), context = statement.loopDims, self._lower.context
        if others or dimension.range is None or dimension.range.width > MAX_TURNS:
            self._refuse(statement)
        for index in indexes_of(dimension.range):
            context.createLocal(dimension.loopVar, ConstantValue(SVInt(32, index % (1 << 32), True)))
            self.run(statement.body)
            context.deleteLocal(dimension.loopVar)

    def _lower_for_loop(self, statement: Any) -> None:
        """Unroll a loop. pyslang counts the turns, so the loop's variables are constants in its body."""
        context, effects = self._lower.context, Effects(statement.body)
        starts = {symbol: symbol.initializer for symbol in statement.loopVars}
        starts |= {targets(each.left)[0]: each.right for each in statement.initializers}
        values = {symbol: self._lower.constant(start) for symbol, start in starts.items()}
        if statement.stopExpr is None or effects.blocking & starts.keys() or None in values.values():
            self._refuse(statement)
        for symbol, value in values.items():
            context.createLocal(symbol, ConstantValue(value))
        try:
            for _ in range(MAX_TURNS):
                goes_on = self._lower.constant(statement.stopExpr)
                if isinstance(goes_on, SVInt) and not int(goes_on):
                    self._lower.variables.update({symbol: unset(symbol) for symbol in starts})
                    return
                if goes_on is not None:
                    self.run(statement.body)
                if goes_on is None or any(self._lower.constant(step) is None for step in statement.steps):
                    break
        finally:
            for symbol in starts:
                context.deleteLocal(symbol)
        what = f"a loop without constant bounds, or of more than {MAX_TURNS:,} turns,"
        raise self._design.unsupported(statement.sourceRange.start, what)


def case_matches(lower: Lowering, kind: str, subject: Any, labels: Sequence[Any]) -> Expr:
    if kind == "Inside":
        return lower.inside(subject, labels)
    return ex.any_of([Expr(_CASE_COMPARISONS[kind], 1, (lower(subject), lower(label))) for label in labels])


def _merged(
    condition: Expr, if_true: Expr | TraceguardError, if_false: Expr | TraceguardError
) -> Expr | TraceguardError:
    if if_true is if_false or condition == TRUE:
        return if_true
    if condition == FALSE or isinstance(if_false, TraceguardError):
        return if_false
    return if_true if isinstance(if_true, TraceguardError) else ex.choose(condition, if_true, if_false)


def is_static(symbol: Any) -> bool:
    return isinstance(symbol, ast.VariableSymbol) and symbol.lifetime.name == "Static"


def _says_static(symbol: Any) -> bool:
    """Whether a variable is declared `static`. One that is so by default mostly lacks an `automatic`."""
    modifiers = getattr(symbol.syntax.parent, "modifiers", ()) if is_static(symbol) else ()
    return any(token.valueText == "static" for token in modifiers)


def _left_over(design: Design, symbol: Any) -> LeftOverError:
    """What reading a static variable raises, until this call has assigned all of it at once."""
    problem = (
        f"{symbol.name!r} is static, and may keep its value from an earlier call, which a trace "
        "does not show. Assign it whole first, or declare it `automatic`."
    )
    return LeftOverError(str(design.error(symbol.location, problem)))


def _default_of(symbol: Any) -> Expr:
    return ex.constant(width_of(symbol.type), 0, -1 if symbol.type.isFourState else 0)


def _covers_its_type(case: Any, lower: Callable[[Any], Expr]) -> bool:
    """Whether a `case` has a label for each known value of its subject, or each member of its enumeration."""
    subject, kind = unconverted(case.expr), case.condition.name
    if kind == "Inside" or not (subject.type.isEnum or subject.type.bitWidth <= _MOST_BITS_TRIED):
        return False
    labels = [lower(label) for item in case.items for label in item.expressions]
    patterns = [each.detail for each in labels if each.op == "const"]
    patterns = [(bits, wild) for bits, wild in patterns if kind != "Normal" or not wild]
    declared = subject.type.canonicalType
    values = (
        [int(each.value.value) for each in declared] if declared.isEnum else range(1 << declared.bitWidth)
    )
    return all(any(value | wild == bits | wild for bits, wild in patterns) for value in values)
