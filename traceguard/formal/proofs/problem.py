"""What the solver is asked: which rules the design must keep, and which it may rely on."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from traceguard.binding.binding import BoundSignal
from traceguard.binding.resets import ResetNames
from traceguard.errors import TraceguardError
from traceguard.formal.monitors import gates
from traceguard.formal.monitors.assembly import ON_COVERS, Assembly, LeftOut, by_reason
from traceguard.formal.monitors.gates import all_of, any_of, invert
from traceguard.formal.monitors.rulebook import Golden, HardwareRule, Rulebook, sides_within
from traceguard.formal.monitors.verilog import bit_range, verilog
from traceguard.formal.proofs.design import Bits, FlatDesign, Statement
from traceguard.sva.expr import FALSE, TRUE, Expr, past
from traceguard.waves.hierarchy.signals import Signal


class Claim(NamedTuple):
    name: str
    origin: HardwareRule | Golden | Statement
    fails: Expr
    triggers: Expr


class Problem:
    def __init__(self, design: FlatDesign, book: Rulebook) -> None:
        self.design, self.book = design, book
        self.claims: list[Claim] = []
        self.assumed: dict[str, Expr] = {}  # by name, true where it is broken
        self._assembly = Assembly("judge", book)
        self._netlist, self._terms = self._assembly.netlist, self._assembly.terms
        self.left_out = self._assembly.left_out
        self._read: dict[str, Bits] = {}  # for each input of the netlist
        self._add_rules()
        self._add_machines()
        self._add_statements()
        self.resets = list(self._resets())
        if not self.claims:
            raise TraceguardError(self._why_nothing())
        self.triggers = list(dict.fromkeys(claim.triggers for claim in self.claims))
        self._add_outputs()
        self._read |= {net.detail: design.bits(signal) for signal, net in self._terms.inputs.items()}
        named = (signal for statement in design.statements for signal in design.named_in(statement))
        self.shown: list[Signal] = list(dict.fromkeys([*design.ports.signals, *self._terms.inputs, *named]))

    def _add_rules(self) -> None:
        for rule, label, fails, _ in self._assembly.rules():
            others = sides_within(rule.interface, self.design.inputs) if rule.interface else set()
            if rule.only_warns and not rule.assertion.is_assumption:
                self.left_out.append(LeftOut(label, "only a warning"))
            elif rule.assertion.is_assumption or rule.assertion.attributes.get("blame") in others:
                self._assume(label, fails)
            else:
                triggers = self._assembly.build(rule, f"{label}_trigger", rule.assertion.body.trigger).fails
                self.claims.append(Claim(label, rule, self._netlist.wire("fails", fails), triggers))

    def _add_machines(self) -> None:
        for golden, shadow, _ in self._assembly.machines():
            fails = self._netlist.wire("fails", any_of(shadow.mismatch, shadow.unexpected))
            self.claims.append(Claim(golden.bound.table.name, golden, fails, shadow.steps))

    def _add_statements(self) -> None:
        for statement in self.design.statements:
            if statement.kind not in ("assert", "assume"):
                reason = ON_COVERS if statement.kind == "cover" else "induction cannot show liveness"
                self.left_out.append(LeftOut(statement.name, reason))
                continue
            enabled, holds = self._input(statement.enable), self._input(statement.condition)
            fails = all_of(enabled, invert(holds))
            if statement.kind == "assume":
                self._assume(statement.name, fails)
            else:
                self.claims.append(Claim(statement.name, statement, fails, enabled))

    def _assume(self, name: str, is_broken: Expr) -> None:
        self.assumed[name] = any_of(self.assumed.get(name, FALSE), is_broken)

    def _input(self, bits: Bits) -> Expr:
        if bits[0] in ("0", "1"):
            return TRUE if bits[0] == "1" else FALSE
        net = self._netlist.input("statement", 1)
        self._read[net.detail] = bits
        return net

    def _resets(self) -> Iterator[BoundSignal]:
        """Yield the resets that hold in the first step. A machine's table overrides a reset's name."""
        if given := self.book.given_reset:
            yield from [given] if given.expr.signals else []
            return
        inputs = set(self.design.inputs)
        stated = {g.reset.expr: g.reset for g in self.book.machines if g.bound.reset and g.reset.expr.signals}
        taken = [reset for reset in stated.values() if inputs.issuperset(reset.expr.signals)]
        yield from taken
        for line in ResetNames(self.design.ports, self.book.conventions).bits.within(()):
            if line in inputs and not any(line in reset.expr.signals for reset in taken):
                yield self.book.in_reset([line])

    def _add_outputs(self) -> None:
        netlist = self._netlist
        netlist.begin()
        has_started = self._terms(past(TRUE))
        starts_well = any_of(has_started, all_of(*(self._terms(each.expr) for each in self.resets)))
        netlist.output("assumed", all_of(starts_well, *map(invert, self.assumed.values())))
        netlist.output("failing", gates.concatenate(*(claim.fails for claim in self.claims)))
        for number, triggers in enumerate(self.triggers):
            netlist.output(f"triggered{number}", triggers)
        netlist.prune()

    def _why_nothing(self) -> str:
        if not self.book.rules:
            return (
                f"{self.design.top} carries no assertion under `ifdef FORMAL, so there is nothing to prove. "
                "Name rules with --rules, such as valid_ready, or a machine with --fsm."
            )
        sentences = [f"No rule is {self.design.top}'s to keep, so there is nothing to prove."]
        sentences += [f"Assumed of its inputs: {', '.join(self.assumed)}."] if self.assumed else []
        sentences += [f"Left out {sentence}" for sentence in by_reason(self.left_out)]
        return " ".join(sentences)

    def files(self) -> dict[str, str]:
        """Write the solver's files: the design, the rules, and the module `harness`, which joins them."""
        design, netlist = self.design, self._netlist
        free = {f"free{number}": design.bits(signal) for number, signal in enumerate(design.inputs)}
        read = {port.name: self._read[port.name] for port in netlist.inputs[1:]}
        shown = [bit for signal in reversed(self.shown) for bit in design.bits(signal)]
        seen = {f"read{number}": bits for number, bits in enumerate(read.values())}
        ports = [f"input wire {bit_range(len(bits))}{name}" for name, bits in free.items()]
        ports += [f"output wire {bit_range(port.width)}{port.name}" for port in netlist.outputs]
        ports += [f"output wire {bit_range(len(shown))}shown", "input wire tick"]
        judged = [(netlist.clock, "tick"), *zip(read, seen, strict=True)]
        judged += [(port.name, port.name) for port in netlist.outputs]
        lines = [
            f"module harness ({', '.join(ports)});",
            *(f"  wire {bit_range(len(bits))}{name};" for name, bits in seen.items()),
            f"  proved dut ({', '.join(f'.{name}({name})' for name in (*free, *seen, 'shown'))});",
            f"  {netlist.name} rules ({', '.join(f'.{port}({wire})' for port, wire in judged)});",
            "endmodule",
        ]
        return {
            "proved.json": design.as_json(free, seen | {"shown": shown}),
            "harness.v": verilog(netlist) + "\n".join(lines) + "\n",
        }
