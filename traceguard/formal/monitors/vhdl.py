"""Print a netlist as VHDL-93, which is VHDL-2008 too. A bit is a std_logic, and anything wider unsigned."""

from __future__ import annotations

import copy
from collections.abc import Iterator

from traceguard.formal.monitors.netlist import Net, Netlist, Section
from traceguard.formal.monitors.printing import alternatives, comment, port_lines, statement
from traceguard.sva import expr as ex
from traceguard.sva.expr import TRUE, Expr

_ARITHMETIC = {"add": "+", "subtract": "-", "multiply": "*", "divide": "/", "remainder": "rem"}
_FUNCTIONS = {
    "bit_of": """
  function bit_of(condition : boolean) return std_logic is
  begin
    if condition then return '1'; else return '0'; end if;
  end function;""",
    "vector_of": """
  function vector_of(one : std_logic) return unsigned is
    constant result : unsigned(0 downto 0) := (0 => one);
  begin
    return result;
  end function;""",
    "lowest": """
  function lowest(bits : unsigned) return std_logic is
  begin
    return bits(bits'right);
  end function;""",
    "pick": """
  function pick(condition : std_logic; if_true, if_false : unsigned) return unsigned is
  begin
    if condition = '1' then return if_true; else return if_false; end if;
  end function;""",
}


def vhdl(netlist: Netlist) -> str:
    return "\n".join([*_Printer(netlist).lines(), ""])


def _type(width: int, vector: str = "unsigned") -> str:
    return "std_logic" if width == 1 else f"{vector}({width - 1} downto 0)"


class _Printer:
    def __init__(self, netlist: Netlist) -> None:
        self._netlist = netlist
        names = copy.deepcopy(netlist.names)
        # VHDL-93 cannot read an output, so each has a signal behind it.
        self._behind = {port.name: names.fresh(f"{port.name}_i") for port in netlist.outputs}
        self._inputs = {port.name for port in netlist.inputs}
        self._called: set[str] = set()

    def lines(self) -> Iterator[str]:
        netlist = self._netlist
        body = [line for section in netlist.sections for line in ("", *self._section(section))]
        declarations = [
            f"{port.name} : {mode} {_type(port.width, 'std_logic_vector')}"
            for mode, ports in (("in", netlist.inputs), ("out", netlist.outputs))
            for port in ports
        ]
        yield from comment(netlist.header, "--")
        yield "\nlibrary ieee;\nuse ieee.std_logic_1164.all;\nuse ieee.numeric_std.all;\n"
        yield f"entity {netlist.name} is\n  port ("
        yield from port_lines(declarations, netlist.inputs + netlist.outputs, ";", "--")
        yield f"  );\nend entity;\n\narchitecture rtl of {netlist.name} is"
        yield from (self._declaration(net) for section in netlist.sections for net in section.nets)
        yield from (text for name, text in _FUNCTIONS.items() if name in self._called)
        yield from ("begin", *body, "")
        for port in netlist.outputs:
            behind = self._behind[port.name]
            yield f"  {port.name} <= {behind if port.width == 1 else f'std_logic_vector({behind})'};"
        yield "end architecture;"

    def _signal(self, name: str) -> str:
        """What a net is called inside the architecture."""
        return self._behind.get(name, name)

    def _declaration(self, net: Net) -> str:
        initial = "" if net.value else f" := {self._text(ex.constant(net.width, net.initial))}"
        return f"  signal {self._signal(net.name)} : {_type(net.width)}{initial};"

    def _section(self, section: Section) -> Iterator[str]:
        yield from comment(section.remarks, "  --")
        for net in section.nets:
            if net.value:
                yield from self._assignment(self._signal(net.name), net.value)
        if updates := [line for net in section.nets for line in self._updates(net)]:
            clock, edge = self._netlist.clock, "rising" if self._netlist.edge == "posedge" else "falling"
            yield f"  process ({clock})\n  begin\n    if {edge}_edge({clock}) then"
            yield from updates
            yield "    end if;\n  end process;"

    def _updates(self, net: Net) -> Iterator[str]:
        for place, (condition, value) in enumerate(net.updates):
            if condition == TRUE:
                opening = "else " if place else ""
            else:
                opening = f"{'elsif' if place else 'if'} {self._test(condition)} then "
            yield from statement(f"{opening}{net.name} <= {self._text(value)};", 3)
        if net.updates and net.updates[0].condition != TRUE:
            yield "      end if;"

    def _assignment(self, target: str, value: Expr) -> Iterator[str]:
        choices, otherwise = alternatives(value)
        parts = [f"{self._text(chosen)} when {self._test(condition)} else" for condition, chosen in choices]
        parts.append(f"{self._text(otherwise)};")
        if len(choices) < 2:
            yield from statement(f"{target} <= {' '.join(parts)}", 1)
        else:
            yield f"  {target} <="
            yield from (line for part in parts for line in statement(part, 3))

    def _test(self, expr: Expr) -> str:
        """Print a bit as a VHDL boolean."""
        if expr.op == "not" and expr.args[0].op == "equal":
            return " /= ".join(map(self._operand, expr.args[0].args))
        if expr.op == "equal":
            return " = ".join(map(self._operand, expr.args))
        if expr.op == "less":
            return " < ".join(map(self._vector, expr.args))
        return f"{self._operand(expr)} = '1'"

    def _text(self, expr: Expr) -> str:
        match expr.op:
            case "port":
                name = self._signal(expr.detail)
                return f"unsigned({name})" if name in self._inputs and expr.width > 1 else name
            case "const":
                return _number(expr.width, expr.detail[0])
            case "bits":
                return self._slice(expr)
            case "concatenate":
                return f"unsigned'({' & '.join(map(self._operand, expr.args))})"
            case "not":
                return f"not {self._operand(expr.args[0])}"
            case "and" | "or" | "xor":
                return f" {expr.op} ".join(self._operand(arg, is_logical=True) for arg in expr.args)
            case "equal" | "less":
                return self._call("bit_of", self._test(expr))
        return self._call("lowest", self._computed(expr)) if expr.width == 1 else self._computed(expr)

    def _computed(self, expr: Expr) -> str:
        """Print an operation as an unsigned, even of one bit, since numeric_std has no other operands."""
        if expr.op == "choose":
            return self._call("pick", self._text(expr.args[0]), *map(self._vector, expr.args[1:]))
        left, right = map(self._vector, expr.args)
        if expr.op in ("shift_left", "shift_right"):
            return f"{expr.op}({left}, to_integer({right}))"
        result = f"{left} {_ARITHMETIC[expr.op]} {right}"
        return f"resize({result}, {expr.width})" if expr.op == "multiply" else result

    def _slice(self, expr: Expr) -> str:
        name = self._signal(expr.args[0].detail)
        if expr.width == 1:
            return f"{name}({expr.detail})"
        part = f"{name}({expr.detail + expr.width - 1} downto {expr.detail})"
        return f"unsigned({part})" if name in self._inputs else part

    def _operand(self, expr: Expr, is_logical: bool = False) -> str:
        is_loose = expr.op in ("and", "or", "xor", *_ARITHMETIC) or (expr.op == "not" and not is_logical)
        return f"({self._text(expr)})" if is_loose else self._text(expr)

    def _vector(self, expr: Expr) -> str:
        return self._call("vector_of", self._text(expr)) if expr.width == 1 else self._operand(expr)

    def _call(self, function: str, *arguments: str) -> str:
        self._called.add(function)
        return f"{function}({', '.join(arguments)})"


def _number(width: int, value: int) -> str:
    if width == 1:
        return f"'{value}'"
    return f'unsigned\'("{value:0{width}b}")' if value >> 31 else f"to_unsigned({value}, {width})"
