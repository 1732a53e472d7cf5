"""A Verilog design, flattened by Yosys: its signals, its clock and its own assertions."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

from traceguard.errors import TraceguardError, did_you_mean
from traceguard.formal.proofs.yosys import Yosys
from traceguard.options import Options
from traceguard.sva.frontend.design import COMMENT
from traceguard.sva.tree import Place
from traceguard.text import listed
from traceguard.waves.hierarchy.signals import Declaration, Hierarchy, Signal
from traceguard.waves.sampling import Clock

Bits: TypeAlias = Sequence[int | str]  # Yosys's numbers of nets, or "0" and "1"; least significant first

_FLATTEN = (
    "hierarchy -check -top traceguard_top",  # which only instantiates the user's top, so as to name it
    "delete traceguard_top",
    "hierarchy -auto-top",
    "proc",
    "setattr -mod -unset keep_hierarchy",
    "setattr -unset keep_hierarchy",
    "flatten",
    "setattr -set keep 1 w:* w:$* %d",  # rules may read what no output depends on
    "opt_clean",  # Yosys 0.23 cannot collect a memory that nothing reads
    "memory_collect",
    "memory_map",
    "delete t:$print t:$scopeinfo",
    "async2sync",
    "opt_clean",
    "chformal -early",  # or a clocked assumption would bind a step too late
    "setundef -undriven -anyseq",  # x may be either value, where the solver would take 0
    "opt_clean",
    "check -assert",  # a loop or a second driver would be a hidden assumption
    "write_json design.json",
)
_STATEMENTS = {"$assert": "assert", "$assume": "assume", "$cover": "cover", "$live": "live", "$fair": "fair"}


class Statement(NamedTuple):
    """An assertion or an assumption that the design carries."""

    kind: str
    name: str
    place: Place
    enable: Bits
    condition: Bits


class FlatDesign:
    """A design as one module. Of the parameters in the options, it takes those that its top has."""

    def __init__(self, yosys: Yosys, files: Sequence[Path], top: str | None, options: Options) -> None:
        self._yosys = yosys
        for file in files:
            if file.suffix.lower() in (".vhd", ".vhdl"):
                raise TraceguardError(
                    f"{file}: Yosys reads only Verilog. Convert it: ghdl synth --out=verilog"
                )
        folders = [*map(Path, options.includes), Path()]
        copies = list(dict.fromkeys(yosys.copy_in(file, folders) for file in files))
        text = "\n".join(yosys.read(yosys.copy_in(file, folders)) for file in yosys.sources)
        self.top = _top(top, COMMENT.sub("", text))
        words = set(re.findall(r"\w+", text))
        self.parameters = {name: value for name, value in options.params.items() if name in words}
        self._module = self._flattened(copies, options.defines)
        self._nets = [(name, net) for name, net in self._module["netnames"].items() if _is_named(name, net)]
        declarations = [self._declaration(wire) for wire in range(len(self._nets))]
        directions = [self._module["ports"].get(name, {}).get("direction") for name, _ in self._nets]
        self.hierarchy = Hierarchy(declarations)
        self.ports = Hierarchy(each for each in declarations if directions[each.wire])
        self.inputs = [signal for signal in self.ports.signals if directions[signal.wires[0]] == "input"]
        if both := [signal.name for signal in self.ports.signals if directions[signal.wires[0]] == "inout"]:
            raise TraceguardError(
                f"{self.top} has the inout {listed(both)}. Prove the logic inside its pads."
            )
        self.statements = sorted(self._statements(), key=lambda statement: statement.place[:2])
        self.clock = self._clock()

    def bits(self, signal: Signal) -> Bits:
        return [bit for wire in reversed(signal.wires) for bit in self._nets[wire][1]["bits"]]

    def named_in(self, statement: Statement) -> list[Signal]:
        words = set(re.findall(r"\w+", statement.place.text))
        return [signal for signal in self.hierarchy.signals if signal.name.partition("[")[0] in words]

    def as_json(self, inputs: Mapping[str, Bits], outputs: Mapping[str, Bits]) -> str:
        """Write the module `proved`, with these ports, and without its statements or any of its names."""
        ports = {name: {"direction": "input", "bits": bits} for name, bits in inputs.items()}
        ports |= {name: {"direction": "output", "bits": bits} for name, bits in outputs.items()}
        cells = {
            f"$cell{number}": {key: cell[key] for key in ("type", "parameters", "connections")}
            for number, cell in enumerate(self._module["cells"].values())
            if cell["type"] not in _STATEMENTS
        }
        nets = {
            f"$net{number}": {"bits": net["bits"], "attributes": {"init": net["attributes"]["init"]}}
            for number, net in enumerate(self._module["netnames"].values())
            if "init" in net["attributes"]
        }
        return json.dumps({"modules": {"proved": {"ports": ports, "cells": cells, "netnames": nets}}})

    def _flattened(self, copies: Sequence[str], defines: Sequence[str]) -> Any:
        macros = (define.partition("=") for define in defines)
        self._yosys.write("macros.sv", "".join(f"`define {name} {text or 1}\n" for name, _, text in macros))
        while True:
            values = ", ".join(f".{name}({value})" for name, value in self.parameters.items())
            instance = f"\\{self.top} {f'#({values})' if values else ''} dut ();"
            self._yosys.write("top.sv", f"module traceguard_top; {instance} endmodule\n")
            read = f"read_verilog -sv -formal -defer macros.sv {' '.join(copies)} top.sv"
            if not (error := self._yosys.run([read, *_FLATTEN]).error):
                modules = json.loads(self._yosys.read("design.json"), strict=False)["modules"].values()
                return next(module for module in modules if "top" in module["attributes"])
            foreign = re.search(r"(?:defparam|parameter named) [`']\\?(\w+)", error)
            if not foreign or self.parameters.pop(foreign[1], None) is None:
                raise TraceguardError(f"Yosys cannot read the design: {error}{_advice(error)}")

    def _declaration(self, wire: int) -> Declaration:
        name, net = self._nets[wire]
        low, width = net.get("offset", 0), len(net["bits"])
        left, right = (low, low + width - 1) if net.get("upto") else (low + width - 1, low)
        reference = f"{name} [{left}:{right}]" if width > 1 else name
        return Declaration((self.top,), reference, width, wire, signed=bool(net.get("signed")))

    def _statements(self) -> Iterator[Statement]:
        for name, cell in self._module["cells"].items():
            if not cell["type"].startswith("$") or cell["type"].startswith("$paramod"):
                raise TraceguardError(
                    f"{name} is an instance of {cell['type']}, which has no body. Give its file."
                )
            if kind := _STATEMENTS.get(cell["type"]):
                place, pins = self._place(cell["attributes"].get("src", "")), cell["connections"]
                label = f"{Path(place.file).name}:{place.line}" if cell["hide_name"] else name
                yield Statement(kind, label, place, pins["EN"], pins["A"])

    def _place(self, sources: str) -> Place:
        """Find a statement in the user's files, given Yosys's `src` attribute."""
        # Flattening adds the places of instances, and Yosys may start a range at the token before.
        for copy, first, last in re.findall(r"([\w.]+):(\d+)\.\d+-(\d+)", sources):
            if file := self._yosys.original(copy):
                lines = self._yosys.read(copy).split("\n")[: int(last)]
                for number in range(len(lines), max(int(first), 1) - 1, -1):
                    if re.search(r"\b(assert|assume|cover|restrict)\b", lines[number - 1]):
                        return Place(str(file), number, "\n".join(lines[number - 1 :]))
        return Place(self.top, 0, self.top)

    def _clock(self) -> Clock | None:
        """Find the one edge that all registers share, which they must, since the solver steps all at once."""
        cells = self._module["cells"].values()
        clocked = (cell for cell in cells if "CLK" in cell["connections"])
        edges = {(c["connections"]["CLK"][0], int(c["parameters"]["CLK_POLARITY"], 2)) for c in clocked}
        clocks = [self._clock_at(bit, is_rising) for bit, is_rising in sorted(edges, key=str)]
        if len(clocks) > 1:
            names = listed(str(clock.name) for clock in clocks)
            raise TraceguardError(f"{self.top} runs on {names}. A proof needs one edge of one clock.")
        data = (bits for cell in cells for pin, bits in cell["connections"].items() if pin != "CLK")
        if clocks and any(bit in bits for bits in data for bit, _ in edges):
            raise TraceguardError(
                f"{self.top} reads its clock {clocks[0].name} as data, which a proof cannot follow."
            )
        return clocks[0] if clocks else None

    def _clock_at(self, bit: int | str, is_rising: int) -> Clock:
        signal = next((each for each in self.inputs if self.bits(each) == [bit]), None)
        if signal is None:
            name = next((name for name, net in self._nets if bit in net["bits"]), "a gate")
            raise TraceguardError(
                f"{self.top} has a register whose clock, {name}, is no single input. "
                "A proof needs one clock, with enables in place of gates."
            )
        return Clock("posedge" if is_rising else "negedge", (signal,))


def _is_named(name: str, net: Any) -> bool:
    return bool(net["bits"]) and not net["hide_name"] and "$func$" not in name


def _top(given: str | None, text: str) -> str:
    modules = list(dict.fromkeys(re.findall(r"\bmodule\s+(?:automatic\s+)?\\?([^\s`\"(;#]+)", text)))
    if given in modules or (given is None and len(modules) == 1):
        return given or str(modules[0])
    known = f"The files have {listed(modules) or 'none'}."
    if given is None:
        raise TraceguardError(f"Name the module to prove with --top. {known}")
    raise TraceguardError(f"--top: there is no module {given!r}.{did_you_mean(given, modules, known)}")


def _advice(error: str) -> str:
    if "is not part of the design" in error:
        return " Give its file too."
    if "undefined macro" in error:
        return " Define it with -D, or name its file first."
    if "include file" in error:
        return " Name its folder with -I."
    if re.search(r"unexpected ('@'|TOK_PROPERTY)", error):
        return " Yosys reads only immediate assertions; move the others to a file for --rules."
    return ""
