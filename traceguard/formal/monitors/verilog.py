"""Print a netlist as Verilog-2001 or as SystemVerilog. Operands have equal widths, so none is extended."""

from __future__ import annotations

from collections.abc import Iterator

from traceguard.formal.monitors.netlist import Net, Netlist, Section
from traceguard.formal.monitors.printing import alternatives, comment, port_lines, statement
from traceguard.sva.expr import TRUE, Expr

_LOGICAL = {"and": "&&", "or": "||"}
_BITWISE = {"and": "&", "or": "|", "xor": "^", "shift_left": "<<", "shift_right": ">>"}
_ARITHMETIC = {"add": "+", "subtract": "-", "multiply": "*", "divide": "/", "remainder": "%"}
_INFIX = {**_BITWISE, **_ARITHMETIC, "equal": "==", "less": "<"}


def verilog(netlist: Netlist, is_system: bool = False) -> str:
    kind = "logic" if is_system else "wire"
    declarations = [f"input  wire {bit_range(port.width)}{port.name}" for port in netlist.inputs]
    declarations += [f"output {kind} {bit_range(port.width)}{port.name}" for port in netlist.outputs]
    lines = [
        *comment(netlist.header, "//"),
        "",
        "/* verilator lint_off UNUSED */  // a rule may read only some bits of a signal",
        f"module {netlist.name} (",
        *port_lines(declarations, netlist.inputs + netlist.outputs, ",", "//"),
        ");",
    ]
    for section in netlist.sections:
        lines += ["", *_section(netlist, section, is_system)]
    return "\n".join([*lines, "", "endmodule", "/* verilator lint_on UNUSED */", ""])


def bit_range(width: int) -> str:
    return f"[{width - 1}:0] " if width > 1 else ""


def _section(netlist: Netlist, section: Section, is_system: bool) -> Iterator[str]:
    yield from comment(section.remarks, "  //")
    registers = [net for net in section.nets if net.value is None]
    for net in registers:
        initial = _number(net.width, net.initial)
        yield f"  {'logic' if is_system else 'reg'} {bit_range(net.width)}{net.name} = {initial};"
    outputs = {port.name for port in netlist.outputs}
    for net in section.nets:
        if net.value:
            start = "assign " if net.name in outputs else f"wire {bit_range(net.width)}"
            yield from _assignment(start + net.name, net.value)
    if any(net.updates for net in registers):
        yield f"  {'always_ff' if is_system else 'always'} @({netlist.edge} {netlist.clock}) begin"
        yield from (line for net in registers for line in _updates(net))
        yield "  end"


def _assignment(target: str, value: Expr) -> Iterator[str]:
    choices, otherwise = alternatives(value)
    if len(choices) < 2:
        yield from statement(f"{target} = {_text(value)};", 1)
        return
    yield f"  {target} ="
    for condition, chosen in choices:
        yield from statement(f"{_operand(condition)} ? {_operand(chosen)} :", 3)
    yield from statement(f"{_operand(otherwise)};", 3)


def _updates(net: Net) -> Iterator[str]:
    for place, (condition, value) in enumerate(net.updates):
        test = "" if condition == TRUE else f"if ({_text(condition)}) "
        yield from statement(f"{'else ' if place else ''}{test}{net.name} <= {_text(value)};", 2)


def _number(width: int, value: int) -> str:
    return f"1'b{value}" if width == 1 else f"{width}'h{value:x}" if value >> 24 else f"{width}'d{value}"


def _text(expr: Expr) -> str:
    match expr.op:
        case "port":
            return str(expr.detail)
        case "const":
            return _number(expr.width, expr.detail[0])
        case "bits":
            top = f"{expr.detail + expr.width - 1}:" if expr.width > 1 else ""
            return f"{expr.args[0].detail}[{top}{expr.detail}]"
        case "concatenate":
            return f"{{{', '.join(map(_text, expr.args))}}}"
        case "not" if expr.args[0].op == "equal":
            return " != ".join(map(_operand, expr.args[0].args))
        case "not":
            return ("!" if expr.width == 1 else "~") + _operand(expr.args[0])
        case "choose":
            return "{} ? {} : {}".format(*map(_operand, expr.args))
    symbol = _LOGICAL[expr.op] if expr.width == 1 and expr.op in _LOGICAL else _INFIX[expr.op]
    return f" {symbol} ".join(map(_operand, expr.args))


def _operand(expr: Expr) -> str:
    is_unary = expr.op == "not" and expr.args[0].op != "equal"
    is_tight = is_unary or expr.op in ("port", "const", "bits", "concatenate")
    return _text(expr) if is_tight else f"({_text(expr)})"
