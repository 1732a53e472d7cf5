"""The signals of a monitor that has no trace to take them from."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from traceguard.binding.conventions import conventions_of
from traceguard.binding.resets import ResetNames
from traceguard.checks.fsm.table import Machine, load_machine
from traceguard.errors import TraceguardError
from traceguard.formal.monitors.rulebook import Declared
from traceguard.options import Options
from traceguard.protocols.catalogue import load_rules, macros_of
from traceguard.protocols.elaboration import RESET
from traceguard.protocols.protocol import Protocol
from traceguard.sva.expr import EQUALITIES, Expr
from traceguard.sva.frontend.design import Design
from traceguard.sva.frontend.inline import load_expressions
from traceguard.sva.frontend.placement import Placement
from traceguard.sva.frontend.trace_names import TOP
from traceguard.sva.frontend.units import BY_NAME, read_library
from traceguard.text import listed
from traceguard.waves.hierarchy.signals import Declaration, Hierarchy

MAX_WIDTH = 1 << 16
_TRIAL_WIDTH = 1024  # wider than any constant or select, so that each use shows what it needs
_PER_BYTE = ("STRB_WIDTH", "KEEP_WIDTH", "MASK_WIDTH", "SEL_WIDTH")


class Signals(NamedTuple):
    hierarchy: Hierarchy
    parameters: list[str]  # that set a width
    guessed: dict[str, int]  # the widths that no parameter gave, by the parameter that would


def declare(options: Options) -> Signals:
    """Declare the signals. A port keeps its width; another has NAME_WIDTH bits, or as few as it needs."""
    protocols, files = load_rules(options)
    machines = [load_machine(name) for name in options.fsm]
    texts = [text for machine in machines for text in _texts(machine)] + [options.reset or "0"]
    clocks = [machine.clock.text for machine in machines if machine.clock] + [options.clock or ""]
    widths = {text.split()[-1]: 1 for text in clocks if text.strip()}  # without any `negedge`
    sized: dict[str, str] = {}  # each parameter that sets a width, with a signal of that width
    for protocol in protocols:
        widths |= _port_widths(protocol, options.params)
        sized |= _sizing(protocol)
    free = _free_names("", "".join(f"assert property ({text}\n);" for text in texts), options)
    port_widths, free_in_files = _read_files(files, options)
    widths |= port_widths
    free = [name for name in dict.fromkeys([*free, *free_in_files]) if name not in widths]
    widths |= {name: width for name in free if (width := _given(_parameter(name), options.params))}
    if unsized := [name for name in free if name not in widths]:
        trial = _hierarchy(widths | dict.fromkeys(unsized, _TRIAL_WIDTH))
        uses = load_expressions({f"`{text}`": text for text in texts}, trial, ()).values()
        widths |= _narrowest(unsized, [*uses, *_terms(files, trial, options)], machines)
    sized |= {_parameter(name): name for name in free if widths[name] > 1}
    guessed = {name: widths[signal] for name, signal in sized.items() if name not in options.params}
    needs_reset = bool(protocols or any(not machine.reset for machine in machines)) and options.reset is None
    if needs_reset and not ResetNames(_hierarchy(widths), conventions_of(options)).bits.exist:
        widths[RESET] = 1
    return Signals(_hierarchy(widths), [*sized, *map(_parameter, free)], guessed)


def _hierarchy(widths: Mapping[str, int]) -> Hierarchy:
    return Hierarchy(Declaration((), name, width, wire) for wire, (name, width) in enumerate(widths.items()))


def _parameter(name: str) -> str:
    return f"{name.upper()}_WIDTH"


def _given(parameter: str, values: Mapping[str, int | str]) -> int | None:
    if parameter not in values:
        return None
    if not re.fullmatch(r"[0-9]{1,9}", text := str(values[parameter])) or not 1 <= int(text) <= MAX_WIDTH:
        raise TraceguardError(
            f"--param {parameter} takes a number of bits from 1 to {MAX_WIDTH:,}, not {text!r}."
        )
    return int(text)


def _sizing(protocol: Protocol) -> dict[str, str]:
    """Map each parameter that sets a width to a role that has that width."""
    return {role.width: name for name, role in protocol.roles.items() if isinstance(role.width, str)}


def _port_widths(protocol: Protocol, values: Mapping[str, int | str]) -> dict[str, int]:
    given = {name: width for name in _sizing(protocol) if (width := _given(name, values))}
    if data := given.get("DATA_WIDTH") or given.get("DAT_WIDTH"):
        given = dict.fromkeys(_PER_BYTE, max(data // 8, 1)) | given
    widths = protocol.elaborate(given).widths
    return {name: widths[name] for name, role in protocol.roles.items() if "rare" not in role.marks}


def _texts(machine: Machine) -> list[str]:
    """List the text of a machine's expressions, except its clock."""
    expressions = [machine.reset, machine.state, machine.key, machine.valid, *machine.events.values()]
    expressions += [*(arc.guard for arc in machine.arcs), *machine.outputs.values()]
    return [expression.text for expression in expressions if expression]


def _elaborated(definitions: str, body: str, names: Iterable[str], options: Options) -> Design:
    declarations = "".join(f"logic [{_TRIAL_WIDTH - 1}:0] \\{name} ;" for name in names)
    text = f"{definitions}\n`default_nettype none\nmodule {TOP};{declarations}{body}\nendmodule"
    return Design(text, TOP, options.params, macros_of(options))


def _free_names(definitions: str, body: str, options: Options) -> list[str]:
    names: list[str] = []
    # An undeclared name can hide those after it.
    while more := [n for n in _elaborated(definitions, body, names, options).undeclared if n not in names]:
        names += reversed(more)
    code = re.sub(r'".*?"|//.*', "", body)
    for name in names:
        if re.search(rf"\b{re.escape(name)}\.[A-Za-z_]", code):
            raise TraceguardError(f"Only a trace can tell what is inside {name!r}. Give one with --trace.")
    return [name for name in names if name not in options.params]


def _read_files(files: Sequence[Path], options: Options) -> tuple[dict[str, int], list[str]]:
    """Find the widths of the ports of the files' modules, and the names that nothing declares."""
    widths: dict[str, int] = {}
    free: list[str] = []
    if not files:
        return widths, free
    library = read_library(files, macros_of(options).beside(files), options.params)
    options = options._replace(includes=[*(file.parent for file in files), *options.includes])
    for unit in library.units:
        if unit.targets:
            raise TraceguardError(
                f"{unit.origin}: a `bind` needs the design's signals. Give a trace with --trace."
            )
        names = _free_names(library.definitions, unit.body, options)
        free += names
        if unit.instance == BY_NAME:
            design = _elaborated(library.definitions, unit.body, names, options)
            inside = design.tops[0].body.find(BY_NAME).body
            ports = (port for port in getattr(inside, "portList", ()) if hasattr(port, "type"))
            widths |= {port.name: port.type.bitWidth for port in ports}
    return widths, free


def _terms(files: Sequence[Path], trial: Hierarchy, options: Options) -> Iterator[Expr]:
    if files:
        for placed in Placement(files, Declared("", trial), (), macros_of(options), options.params).placed:
            for assertion in placed.assertions:
                yield from assertion.body.terms()
                yield from filter(None, [assertion.disable, assertion.clocking and assertion.clocking.expr])


def _narrowest(names: Sequence[str], uses: Iterable[Expr], machines: Sequence[Machine]) -> dict[str, int]:
    """Find the fewest bits that hold each machine's encodings, and all that is compared or selected."""
    widths, unknown = dict.fromkeys(names, 1), list[str]()
    for machine in machines:
        if machine.state and machine.state.text in widths:
            codes = [state.encoding for state in machine.states if isinstance(state.encoding, int)]
            widths[machine.state.text] = max([1, *codes]).bit_length()
    for parent in (part for use in uses for part in use.walk() if part.op != "past"):
        for operand in parent.args:
            while operand.op == "past":
                operand = operand.args[0]
            if operand.op == "signal" and (name := operand.detail.name) in widths:
                if needed := _bits_needed(parent):
                    widths[name] = max(widths[name], needed)
                else:
                    unknown.append(name)
    if unknown := list(dict.fromkeys(unknown)):
        raise TraceguardError(
            f"Nothing tells the width of {listed(unknown)}. "
            f"Give it with --param {_parameter(unknown[0])}=BITS, or take it from a trace with --trace."
        )
    return widths


def _bits_needed(use: Expr) -> int:
    """Return the width that one use of a signal needs, or 0 if it does not tell."""
    if use.op == "reduce_or":
        return 1
    if use.op == "bits" and use.width < _TRIAL_WIDTH:
        return int(use.detail + use.width)
    constants = [arg.detail for arg in use.args if arg.op == "const"]
    if use.op in EQUALITIES and constants:
        value, unknown = constants[0]
        return max(int(value | unknown).bit_length(), 1)
    return 0
