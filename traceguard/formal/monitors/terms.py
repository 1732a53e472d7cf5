"""A rule's expressions as logic. Hardware has no x, and its history is in registers."""

from __future__ import annotations

from collections.abc import Sequence

from traceguard.errors import TraceguardError
from traceguard.formal.monitors import gates
from traceguard.formal.monitors.gates import all_of, any_of, choose, gate, invert
from traceguard.formal.monitors.netlist import Netlist
from traceguard.sva import expr as ex
from traceguard.sva.automaton import Automaton
from traceguard.sva.expr import FALSE, TRUE, Expr
from traceguard.sva.nodes import Leaf
from traceguard.waves.hierarchy.paths import Scope, within
from traceguard.waves.hierarchy.signals import Signal

LONGEST_LINE = 1024  # stages of a shift register
_UNBUILT = {"power": "`**`", "ceiling_log2": "$clog2"}


class Terms:
    """Lowers expressions to gates. A signal becomes an input, named from `scope`; a "port" is a net."""

    def __init__(self, netlist: Netlist, scope: Scope) -> None:
        self.netlist = netlist
        self.inputs: dict[Signal, Expr] = {}
        self._scope = scope
        self._lowered: dict[Expr, Expr] = {}

    def __call__(self, expr: Expr) -> Expr:
        if expr not in self._lowered:
            self._lowered[expr] = self._lower(expr)
        return self._lowered[expr]

    def truth(self, expr: Expr) -> Expr:
        return self(ex.nonzero(expr))

    def holds(self, leaf: Leaf) -> Expr:
        """Build the condition that a leaf holds. It does if it needs a value from before the first cycle."""
        truth = self.truth(leaf.term)
        return any_of(invert(self.has_history(leaf.term)), invert(truth) if leaf.negated else truth)

    def has_history(self, expr: Expr) -> Expr:
        if not expr.looks_back:
            return TRUE
        inner = all_of(*map(self.has_history, expr.args))
        if expr.op == "past":
            return self(ex.past(inner, expr.detail))
        if expr.op == "triggered" and inner != TRUE and expr.detail.depth:
            return self(ex.past(inner, expr.detail.depth))
        if expr.op == "gated_past" and (inner != TRUE or len(expr.args) == 2):
            return self(Expr("gated_past", 1, (TRUE, all_of(inner, self.truth(expr.args[1]))), expr.detail))
        return inner

    def _lower(self, expr: Expr) -> Expr:
        match expr.op:
            case "port":
                return expr
            case "signal":
                return self._input(expr.detail)
            case "const" if expr.detail[1]:
                raise TraceguardError("it computes with x or z, which hardware does not have")
            case "const":
                return expr
            case "is_unknown":
                return FALSE
            case "case_equal" if any(arg.op == "const" and arg.detail[1] for arg in expr.args):
                return FALSE
            case "wildcard_equal" | "casez_equal" | "casex_equal" if expr.args[1].op == "const":
                value, ignored = expr.args[1].detail
                if expr.op == "casez_equal" and ignored & ~value:  # there, an x matches only an x
                    return FALSE
                width = expr.args[0].width
                masked = self._bitwise("and", [self(expr.args[0]), ex.constant(width, ~ignored)])
                return gates.equals(masked, value & ~ignored)
        args = [self(arg) for arg in expr.args]
        return self._remembered(expr, args) if expr.op in ex.LOOKING_BACK else self._operator(expr, args)

    def _input(self, signal: Signal) -> Expr:
        if signal.is_text or not signal.width:
            raise TraceguardError(f"{signal.path} is not made of bits")
        path = signal.scope[len(self._scope) :] if within(signal.scope, self._scope) else signal.scope
        name = "_".join((*path, signal.name))
        self.inputs[signal] = self.netlist.input(name, signal.width, signal.path if signal.scope else "")
        return self.inputs[signal]

    def _operator(self, expr: Expr, args: list[Expr]) -> Expr:
        first = args[0]
        match expr.op:
            case "sampled" | "two_state" | "pulsed":
                return first
            case "not":
                return invert(first)
            case "and" | "or" | "xor":
                return self._bitwise(expr.op, args)
            case "reduce_or":
                return gates.nonzero(self._narrowed(args)[0])
            case op if op in ex.EQUALITIES:
                return gates.equal(*self._narrowed(args))
            case "less":
                return self._less(first, args[1], is_signed=expr.detail)
            case "add" | "subtract" | "multiply":
                return gate(expr.op, expr.width, *args)
            case "divide" | "remainder" if args[1].op == "const" and args[1].detail[0] and not expr.detail:
                return gate(expr.op, expr.width, *args)
            case "choose":
                return choose(*args)
            case "concatenate":
                return gates.concatenate(*args)
        return self._on_bits(expr, args)

    def _on_bits(self, expr: Expr, args: list[Expr]) -> Expr:
        first, bits = args[0], self.netlist.bits
        match expr.op:
            case "bits":
                return bits(first, expr.detail, expr.width)
            case "sign_extend":
                return self._sign_extended(first, expr.width)
            case "shift_left" | "shift_right":
                return self._shifted(expr.op, *args)
            case "shift_right_signed":
                logical = self._shifted("shift_right", *args)
                is_negative = self._sign(first)
                with_ones = invert(self._shifted("shift_right", invert(first), args[1]))
                return choose(is_negative, with_ones, logical)
            case "select":
                return bits(self._shifted("shift_right", *args), 0, expr.width)
            case "reduce_xor":
                return self._over_bits("xor", first, 1)
            case "count_ones" | "count_bits":
                states = "1" if expr.op == "count_ones" else expr.detail
                if ("0" in states) == ("1" in states):
                    return ex.constant(expr.width, first.width * ("1" in states))
                counted = first if "1" in states else invert(first)
                return bits(self._over_bits("add", counted, first.width.bit_length()), 0, expr.width)
        needs = _UNBUILT.get(expr.op, "a signed division, or one by a variable")
        raise TraceguardError(f"it needs {needs}, which a monitor does not build")

    def _bitwise(self, op: str, args: Sequence[Expr]) -> Expr:
        if args[0].width == 1 and op != "xor":
            return all_of(*args) if op == "and" else any_of(*args)
        return gate(op, args[0].width, *args)

    def _narrowed(self, args: Sequence[Expr]) -> list[Expr]:
        """Drop the high bits that are 0 in every operand, such as most of the 32 in `op == 3`."""
        width = max(map(gates.significant_bits, args))
        return [self.netlist.bits(arg, 0, width) for arg in args]

    def _less(self, left: Expr, right: Expr, is_signed: bool) -> Expr:
        if is_signed:
            sign = ex.constant(left.width, 1 << left.width - 1)
            left, right = (gate("xor", left.width, side, sign) for side in (left, right))
        left, right = self._narrowed([left, right])
        is_impossible = right == ex.constant(right.width, 0) or left == ex.constant(left.width, -1)
        return FALSE if is_impossible else gate("less", 1, left, right)

    def _sign(self, operand: Expr) -> Expr:
        return self.netlist.bits(operand, operand.width - 1, 1)

    def _sign_extended(self, operand: Expr, width: int) -> Expr:
        ones, zeros = (ex.constant(width - operand.width, fill) for fill in (-1, 0))
        return gates.concatenate(choose(self._sign(operand), ones, zeros), operand)

    def _shifted(self, op: str, operand: Expr, amount: Expr) -> Expr:
        """Shift by the low bits of the amount alone, since a VHDL integer cannot hold a wide one."""
        low, zero = operand.width.bit_length(), ex.constant(operand.width, 0)
        if amount.width <= low:
            return gate(op, operand.width, operand, amount)
        is_far = gates.nonzero(self.netlist.bits(amount, low, amount.width - low))
        return choose(is_far, zero, gate(op, operand.width, operand, self.netlist.bits(amount, 0, low)))

    def _over_bits(self, op: str, operand: Expr, width: int) -> Expr:
        if operand.width == 1:
            return gates.widened(operand, width)
        half = operand.width // 2
        halves = self.netlist.bits(operand, half, operand.width - half), self.netlist.bits(operand, 0, half)
        return gate(op, width, *(self._over_bits(op, part, width) for part in halves))

    def _remembered(self, expr: Expr, args: list[Expr]) -> Expr:
        if expr.op == "triggered":
            return self._endings(expr.detail, [gates.nonzero(arg) for arg in args])
        value, enable = args[0], gates.nonzero(args[1]) if args[1:] else TRUE
        if args[2:] and args[2].op != "const":
            raise TraceguardError("it has a register whose first value is no constant")
        name = "started" if value == TRUE else f"past_{value.detail if value.op == 'port' else 'value'}"
        return self.delayed(name, value, expr.detail, enable, args[2].detail[0] if args[2:] else 0)

    def delayed(self, name: str, value: Expr, cycles: int, enable: Expr = TRUE, initial: int = 0) -> Expr:
        if cycles > LONGEST_LINE:
            raise TraceguardError(f"it looks back {cycles:,} cycles, and the most is {LONGEST_LINE:,}")
        line = self.netlist.register(name, value.width * cycles, initial)
        self.netlist.update(line, self.netlist.shifted_in(line, value), enable)
        return self.netlist.bits(line, line.width - value.width, value.width)

    def _endings(self, automaton: Automaton, atoms: Sequence[Expr]) -> Expr:
        active = [TRUE, *(self.netlist.register("matching") for _ in automaton.moves[1:])]
        arrivals: list[list[Expr]] = [[] for _ in active]
        endings = []
        for state, moves in zip(active, automaton.moves, strict=True):
            for actions, ends, target in moves:
                tests = (atoms[atom] if holds else invert(atoms[atom]) for atom, holds in actions)
                taken = all_of(state, *tests)
                if ends:
                    endings.append(taken)
                if target:
                    arrivals[target].append(taken)
        for state, own in zip(active[1:], arrivals[1:], strict=True):
            self.netlist.update(state, any_of(*own))
        return self.netlist.wire("triggered", any_of(*endings))
