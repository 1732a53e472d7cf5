"""A module on one clock, from which each language is printed."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

from traceguard.formal.monitors import gates
from traceguard.formal.monitors.names import Names
from traceguard.sva import expr as ex
from traceguard.sva.expr import FALSE, TRUE, Expr
from traceguard.sva.graphs import reachable


class NetPort(NamedTuple):
    name: str
    width: int
    remark: str = ""


class Update(NamedTuple):
    condition: Expr
    value: Expr


@dataclass
class Net:
    """A wire, which has a value, or a register, which takes that of its first update that applies."""

    name: str
    width: int
    value: Expr | None = None
    initial: int = 0
    updates: list[Update] = field(default_factory=list)

    @property
    def reads(self) -> set[str]:
        exprs = [self.value] if self.value else [expr for update in self.updates for expr in update]
        return {name for expr in exprs for name in expr.ports}


class Section(NamedTuple):
    remarks: list[str]
    nets: list[Net]  # a wire comes after those that it reads


class Netlist:
    def __init__(self, name: str, clock: str, edge: str) -> None:
        self.names = Names()
        self.name = self.names.fresh(name)
        self.clock, self.edge = self.names.fresh(clock), edge
        self.header: list[str] = []  # paragraphs
        self.inputs = [NetPort(self.clock, 1)]
        self.outputs: list[NetPort] = []  # each is a wire of some section
        self.sections = [Section([], [])]
        self._nets: dict[str, Net] = {}
        self._wires: dict[Expr, Expr] = {}

    def begin(self, *remarks: str) -> None:
        self.sections.append(Section(list(remarks), []))

    def input(self, name: str, width: int, remark: str = "") -> Expr:
        self.inputs.append(NetPort(self.names.fresh(name), width, remark))
        return gates.net(self.inputs[-1].name, width)

    def output(self, name: str, value: Expr, remark: str = "") -> Expr:
        added = self._add(Net(self.names.fresh(name), value.width, value))
        self.outputs.append(NetPort(added.detail, value.width, remark))
        return added

    def wire(self, name: str, value: Expr) -> Expr:
        """Give a value a name, unless it has one."""
        if value.op in ("const", "port"):
            return value
        if value not in self._wires:
            self._wires[value] = self._add(Net(self.names.fresh(name), value.width, value))
        return self._wires[value]

    def register(self, name: str, width: int = 1, initial: int = 0) -> Expr:
        return self._add(Net(self.names.fresh(name), width, initial=initial))

    def update(self, register: Expr, value: Expr, when: Expr = TRUE) -> None:
        updates = self._nets[register.detail].updates
        if when != FALSE and not (updates and updates[-1].condition == TRUE):
            updates.append(Update(when, value))

    def bits(self, operand: Expr, low: int, width: int) -> Expr:
        """Select bits, of which any above the top are 0."""
        inside = min(width, operand.width - low)
        if inside <= 0:
            return ex.constant(width, 0)
        if inside < width:
            return gates.widened(self.bits(operand, low, inside), width)
        part = ex.narrowed(operand, low, width)
        if part.op == "concatenate":
            return gates.concatenate(*map(self._selected, part.args))
        return self._selected(part)

    def _selected(self, part: Expr) -> Expr:
        if part.op != "bits":
            return part
        # Verilog can only select from a name.
        return gates.gate("bits", part.width, self.wire("value", part.args[0]), detail=part.detail)

    def shifted_in(self, line: Expr, newest: Expr) -> Expr:
        older = line.width - newest.width
        return gates.concatenate(self.bits(line, 0, older), newest) if older else newest

    def prune(self) -> None:
        """Drop whatever no output depends on."""
        needed = [self.clock, *(port.name for port in self.outputs)]
        used = reachable(needed, lambda name: self._nets[name].reads if name in self._nets else ())
        self.inputs = [port for port in self.inputs if port.name in used]
        kept = (Section(remarks, [n for n in nets if n.name in used]) for remarks, nets in self.sections)
        self.sections = [section for section in kept if section.nets]

    def _add(self, added: Net) -> Expr:
        self._nets[added.name] = added
        self.sections[-1].nets.append(added)
        return gates.net(added.name, added.width)
