"""Lower pyslang's expressions. It has made every implicit conversion explicit."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

from pyslang import SVInt, ast

from traceguard.sva import expr as ex
from traceguard.sva.expr import Expr
from traceguard.sva.frontend.design import Design, lowering_name
from traceguard.waves.hierarchy.signals import MAX_WIDTH

MAX_DEPTH = 100
MAX_PAST = 1 << 20

_SAME_WIDTH = {
    "Add": "add",
    "Subtract": "subtract",
    "Multiply": "multiply",
    "BinaryAnd": "and",
    "BinaryOr": "or",
    "BinaryXor": "xor",
    "LogicalShiftLeft": "shift_left",
    "ArithmeticShiftLeft": "shift_left",
    "LogicalShiftRight": "shift_right",
}
_COMPARISONS = {"Equality": "equal", "CaseEquality": "case_equal", "WildcardEquality": "wildcard_equal"}
_ASSOCIATIVE = {"LogicalAnd", "LogicalOr", "BinaryAnd", "BinaryOr", "BinaryXor", "Add"}
_INVERSE_OF = {
    "Inequality": "Equality",
    "CaseInequality": "CaseEquality",
    "WildcardInequality": "WildcardEquality",
    "GreaterThanEqual": "LessThan",
    "LessThanEqual": "GreaterThan",
    "BinaryXnor": "BinaryXor",
    "BitwiseNand": "BitwiseAnd",
    "BitwiseNor": "BitwiseOr",
    "BitwiseXnor": "BitwiseXor",
    "LogicalNot": "BitwiseOr",
}


class ExpressionLowering:
    """Lowers expressions. `variable` gives that of a port or a trace's signal, and else None."""

    def __init__(self, design: Design, variable: Callable[[Any], Expr | None]) -> None:
        self._design = design
        self._variable = variable
        self._depth = 0
        self.context = design.context()  # holds the variables of loops that are being unrolled

    def constant(self, node: Any) -> Any:
        """The value of a node, or None if it is not constant."""
        return node.eval(self.context).value

    def __call__(self, node: Any) -> Expr:
        where = node.sourceRange.start
        if (fixed := _constant(self.constant(node))) is not None:
            return fixed
        lower = getattr(self, lowering_name(node), None)
        if lower is None or not width_of(node.type):
            raise self._design.unsupported(where, "this kind of expression")
        if width_of(node.type) > MAX_WIDTH or self._depth >= MAX_DEPTH:
            limits = f"wider than {MAX_WIDTH:,} bits, or nested more than {MAX_DEPTH} deep"
            raise self._design.error(where, f"this expression is {limits}. Split it.")
        self._depth += 1
        try:
            result: Expr = lower(node)
        finally:
            self._depth -= 1
        return result

    def _lower_named_value(self, node: Any) -> Expr:
        if (bound := self._variable(node.symbol)) is None:
            raise self._design.error(node.sourceRange.start, f"{node.symbol.name!r} is not in the trace.")
        return bound

    def _lower_hierarchical_value(self, node: Any) -> Expr:
        return self._lower_named_value(node)

    def _lower_conversion(self, node: Any) -> Expr:
        operand, source = self(node.operand), node.operand.type
        if not node.type.isIntegral:
            return operand
        # An operand takes the sign of the expression that it is part of; a cast or assignment, its own.
        propagated = node.conversionKind == ast.ConversionKind.Propagated
        resized = ex.resize(operand, node.type.bitWidth, (node.type if propagated else source).isSigned)
        loses_unknowns = source.isFourState and not node.type.isFourState
        return Expr("two_state", resized.width, (resized,)) if loses_unknowns else resized

    def _lower_unary_op(self, node: Any) -> Expr:
        operand, name = self(node.operand), node.op.name
        match _INVERSE_OF.get(name, name):
            case "Plus":
                result = operand
            case "Minus":
                result = Expr("subtract", operand.width, (ex.constant(operand.width, 0), operand))
            case "BitwiseNot":
                result = ex.invert(operand)
            case "BitwiseAnd":
                result = ex.invert(ex.nonzero(ex.invert(operand)))
            case "BitwiseOr":
                result = Expr("reduce_or", 1, (operand,)) if name == "BitwiseOr" else ex.nonzero(operand)
            case "BitwiseXor":
                result = Expr("reduce_xor", 1, (operand,))
            case _:
                raise self._design.unsupported(node.sourceRange.start, "an increment or decrement")
        return ex.invert(result) if name in _INVERSE_OF else result

    def _lower_binary_op(self, node: Any) -> Expr:
        name = node.op.name
        if name in _ASSOCIATIVE:
            return _balanced(name, [self(operand) for operand in _chain(node)])
        left, right = self(node.left), self(node.right)
        signs = node.left.type.isSigned, node.right.type.isSigned
        result = _binary(_INVERSE_OF.get(name, name), left, right, *signs)
        return ex.invert(result) if name in _INVERSE_OF else result

    def _lower_conditional_op(self, node: Any) -> Expr:
        if len(node.conditions) != 1 or node.conditions[0].pattern is not None:
            raise self._design.unsupported(node.sourceRange.start, "pattern matching")
        return ex.choose(self(node.conditions[0].expr), self(node.left), self(node.right))

    def _lower_inside(self, node: Any) -> Expr:
        return self.inside(node.left, node.rangeList)

    def _lower_dist(self, node: Any) -> Expr:
        """Lower `dist` as `inside`: an assertion asks only that the value be possible (clause 16.14.2)."""
        weights = [item.weight and self.constant(item.weight.expr) for item in node.items]
        possible = [item.value for item, w in zip(node.items, weights, strict=True) if w is None or int(w)]
        return self.inside(node.left, possible)

    def inside(self, subject: Any, items: Iterable[Any]) -> Expr:
        value, signed, options = self(subject), subject.type.isSigned, []
        for item in items:
            if item.kind != ast.ExpressionKind.ValueRange:
                if not item.type.isIntegral:
                    raise self._design.unsupported(item.sourceRange.start, "an array in a set")
                options.append(Expr("wildcard_equal", 1, (value, self(item))))
                continue
            outside = [
                Expr("less", 1, (value, self(bound))[::order], signed)
                for bound, order in ((item.left, 1), (item.right, -1))
                if not getattr(bound, "operand", bound).type.isUnbounded
            ]
            options.append(ex.invert(ex.any_of(outside or [ex.FALSE])))
        return ex.any_of(options or [ex.FALSE])

    def _lower_concatenation(self, node: Any) -> Expr:
        return ex.concatenate([self(part) for part in node.operands if part.type.bitWidth])

    def _lower_replication(self, node: Any) -> Expr:
        part = self(node.concat)
        if part.width == 1:
            return ex.resize(part, node.type.bitWidth, signed=True)
        return ex.concatenate([part] * (node.type.bitWidth // part.width))

    def _lower_member_access(self, node: Any) -> Expr:
        if not node.value.type.isIntegral:
            raise self._design.unsupported(node.sourceRange.start, "an unpacked struct")
        return ex.narrowed(self(node.value), node.member.bitOffset, node.type.bitWidth)

    def _lower_simple_assignment_pattern(self, node: Any) -> Expr:
        return ex.concatenate([self(element) for element in node.elements])

    def _lower_element_select(self, node: Any) -> Expr:
        return self._select(node, node.selector, 0)

    def _lower_range_select(self, node: Any) -> Expr:
        if node.selectionKind == ast.RangeSelectionKind.Simple:
            return self._select(node, node.right, 0)
        declared = node.value.type.fixedRange
        counts_up = node.selectionKind == ast.RangeSelectionKind.IndexedUp
        grows_from_lowest = counts_up == (declared.left >= declared.right)
        return self._select(node, node.left, 0 if grows_from_lowest else node.type.fixedRange.width - 1)

    def _select(self, node: Any, index: Any, elements_below: int) -> Expr:
        """Lower a select, in whose result the element at `index` has `elements_below` others below it."""
        value, declared, width = self(node.value), node.value.type.fixedRange, width_of(node.type)
        element = value.width // declared.width
        step = element if declared.left >= declared.right else -element
        origin = -declared.right * step - elements_below * element
        fixed = self.constant(index)
        is_known = isinstance(fixed, SVInt) and not fixed.hasUnknown
        if is_known and 0 <= (low := origin + int(fixed) * step) <= value.width - width:
            return ex.narrowed(value, low, width)
        size = max(64, index.type.bitWidth + 32)  # wide enough that no offset wraps around
        widened = ex.resize(self(index), size, index.type.isSigned)
        scaled = Expr("multiply", size, (widened, ex.constant(size, step)))
        chosen = Expr("select", width, (value, Expr("add", size, (scaled, ex.constant(size, origin)))))
        return chosen if node.type.isFourState else Expr("two_state", width, (chosen,))

    def _lower_call(self, node: Any) -> Expr:
        return self._system_call(node, list(node.arguments))

    def _system_call(self, node: Any, arguments: list[Any]) -> Expr:
        name, where = node.subroutineName, node.sourceRange.start
        given = [None if part.kind == ast.ExpressionKind.EmptyArgument else part for part in arguments]
        if name == "$past" and len(given) <= 3:
            return self._past(*given)
        if name == "$countbits":
            return self._count_bits(*given)
        if name not in _FUNCTIONS or len(given) != 1:
            raise self._design.unsupported(where, f"this call of {name}")
        return _FUNCTIONS[name](self(given[0]))

    def _past(self, operand: Any, count: Any = None, gate: Any = None) -> Expr:
        cycles = 1 if count is None else int(self.constant(count))
        if cycles > MAX_PAST:
            raise self._design.error(
                count.sourceRange.start, f"$past looks back at most {MAX_PAST:,} cycles."
            )
        value = self(operand)
        if gate is None:
            return ex.past(value, cycles)
        return Expr("gated_past", value.width, (value, ex.nonzero(self(gate))), cycles)

    def _count_bits(self, operand: Any, *controls: Any) -> Expr:
        states = {str(value[0]) for value in map(self.constant, controls) if value is not None}
        if len(states) < len(controls):
            raise self._design.unsupported(operand.sourceRange.start, "a repeated or variable control bit")
        return Expr("count_bits", 32, (self(operand),), "".join(sorted(states)))


def width_of(kind: Any) -> int:
    """The bits in a type, with an unpacked array's elements side by side. 0 if it is not made of bits."""
    if kind.isIntegral:
        return int(kind.bitWidth)
    is_array = kind.canonicalType.kind == ast.SymbolKind.FixedSizeUnpackedArrayType
    return int(kind.fixedRange.width * width_of(kind.arrayElementType)) if is_array else 0


def unconverted(node: Any) -> Any:
    """An expression without the implicit conversions that pyslang put around it."""
    while node.kind == ast.ExpressionKind.Conversion and node.isImplicit:
        node = node.operand
    return node


def indexes_of(bounds: Any) -> range:
    """The indexes of `[left:right]`, from left to right."""
    step = 1 if bounds.left < bounds.right else -1
    return range(bounds.left, bounds.right + step, step)


def _chain(node: Any) -> list[Any]:
    """The operands of `a | b | c`, which pyslang nests to the left."""
    operator, later = node.op, []
    while node.kind == ast.ExpressionKind.BinaryOp and node.op == operator:
        later.append(node.right)
        node = node.left
    return [node, *reversed(later)]


def _balanced(name: str, operands: list[Expr]) -> Expr:
    """Join operands in a shallow tree, so that a chain of hundreds does not count as deep nesting."""
    if len(operands) == 1:
        return operands[0]
    half = (len(operands) + 1) // 2
    return _binary(name, _balanced(name, operands[:half]), _balanced(name, operands[half:]), False, False)


def _binary(name: str, left: Expr, right: Expr, signed: bool, right_signed: bool) -> Expr:
    if name in _SAME_WIDTH:
        return Expr(_SAME_WIDTH[name], left.width, (left, right))
    if name in _COMPARISONS:
        return Expr(_COMPARISONS[name], 1, (left, right))
    match name:
        case "LessThan" | "GreaterThan":
            return Expr("less", 1, (left, right) if name == "LessThan" else (right, left), signed)
        case "Divide" | "Mod":
            return Expr("divide" if name == "Divide" else "remainder", left.width, (left, right), signed)
        case "Power":
            return Expr("power", left.width, (left, right), (signed, right_signed))
        case "ArithmeticShiftRight":
            return Expr("shift_right_signed" if signed else "shift_right", left.width, (left, right))
        case "LogicalAnd":
            return ex.all_of([left, right])
        case "LogicalOr":
            return ex.any_of([left, right])
        case "LogicalImplication":
            return ex.any_of([ex.invert(ex.nonzero(left)), right])
        case _:
            return Expr("equal", 1, (ex.nonzero(left), ex.nonzero(right)))


def _constant(value: Any) -> Expr | None:
    if isinstance(value, list):
        elements = [element for each in value if (element := _constant(each.value)) is not None]
        return ex.concatenate(elements) if elements and len(elements) == len(value) else None
    if not isinstance(value, SVInt):
        return None
    width = value.bitWidth
    if not value.hasUnknown:
        return ex.constant(width, int(value))
    states = [str(value[bit]) for bit in range(width)]
    planes = (sum(1 << bit for bit, state in enumerate(states) if state in kinds) for kinds in ("1z", "xz"))
    return ex.constant(width, *planes)


def _became(level: Expr) -> Callable[[Expr], Expr]:
    def changed_to(operand: Expr) -> Expr:
        now = ex.case_equal(ex.bits(operand, 0, 1), level)
        return ex.all_of([now, ex.invert(ex.past(now))])

    return changed_to


def _ones(operand: Expr) -> Expr:
    return Expr("count_ones", 32, (operand,))


_FUNCTIONS: dict[str, Callable[[Expr], Expr]] = {
    "$signed": lambda operand: operand,
    "$unsigned": lambda operand: operand,
    "$sampled": lambda operand: Expr("sampled", operand.width, (operand,)),
    "$stable": ex.stable,
    "$changed": lambda operand: ex.invert(ex.stable(operand)),
    "$rose": _became(ex.TRUE),
    "$fell": _became(ex.FALSE),
    "$isunknown": lambda operand: Expr("is_unknown", 1, (operand,)),
    "$countones": _ones,
    "$onehot": lambda operand: ex.case_equal(_ones(operand), ex.constant(32, 1)),
    "$onehot0": lambda operand: Expr("less", 1, (_ones(operand), ex.constant(32, 2)), False),
    "$clog2": lambda operand: Expr("ceiling_log2", 32, (operand,)),
}
