"""A monitor for the lab: an error pulse and a sticky flag for each rule, and one trigger."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

from traceguard.binding.binding import Binding, BoundSignal, Overrides
from traceguard.errors import TraceguardError
from traceguard.formal.monitors.assembly import Assembly, LeftOut, by_reason
from traceguard.formal.monitors.gates import all_of, any_of, invert
from traceguard.formal.monitors.netlist import Netlist
from traceguard.formal.monitors.rulebook import NO_RESET, Declared, Rulebook, settled
from traceguard.formal.monitors.verilog import verilog
from traceguard.formal.monitors.vhdl import vhdl
from traceguard.options import Options
from traceguard.pipeline import Pipeline
from traceguard.protocols.protocol import Protocol
from traceguard.sva.expr import FALSE, TRUE, Expr
from traceguard.text import listed
from traceguard.waves.source import Source

PRINTERS: dict[str, Callable[[Netlist], str]] = {
    "verilog": verilog,
    "systemverilog": partial(verilog, is_system=True),
    "vhdl": vhdl,
}
_USAGE = (
    "Inputs are sampled at the clock edge. A pulse is combinational, and is high in the cycle in which an "
    "attempt fails. Its sticky flag rises after that edge and outlasts reset. Connect `trigger` to a logic "
    "analyser's trigger."
)


class HardwareMonitor(NamedTuple):
    netlist: Netlist
    notes: list[str]  # what is left out or was assumed; the header has them too


def build_monitor(options: Options, trace: Source | None = None, name: str | None = None) -> HardwareMonitor:
    if not options.rules and not options.fsm:
        raise TraceguardError("Name what to monitor, with --rules PACK|FILE or --fsm MACHINE|FILE.")
    book, guessed = (_from_trace(trace, options), {}) if trace else _from_parameters(options)
    sources = [Path(given) for given in (*options.rules, *options.fsm)]
    builder = _MonitorBuilder(name or f"{sources[0].stem}_monitor", book)
    notes = list(builder.notes)
    pauses = dict.fromkeys(r.pause.label for r in book.rules if r.pause != NO_RESET and not r.skip_reason)
    if paused := listed(pauses, "or"):
        notes.append(f"Stability is not checked while {paused} is true. To check it there too, give --reset.")
    if guessed:
        widths = listed((f"{parameter}={width}" for parameter, width in guessed.items()), most=len(guessed))
        notes.insert(0, f"Assumed {widths}. Set widths with --param, or take them from a trace with --trace.")
    settings = "".join(f", {parameter}={value}" for parameter, value in options.params.items())
    origin = f"Written by `traceguard monitor` from {listed(source.name for source in sources)}{settings}."
    builder.netlist.header = [origin, "", _USAGE, "", *_resets(book), *notes]
    return HardwareMonitor(builder.netlist, notes)


def _from_trace(trace: Source, options: Options) -> Rulebook:
    pipeline = Pipeline(trace, options)
    # Only values tell which clock an interface follows, and whether a plain `reset` is active low.
    return Rulebook(trace, options, lambda _: settled(pipeline.bindings), pipeline.run())


def _from_parameters(options: Options) -> tuple[Rulebook, dict[str, int]]:
    from traceguard.formal.monitors.widths import declare

    if options.scope or options.interfaces or options.bind:
        raise TraceguardError("--scope, --interface and --bind choose among a trace's signals. Add --trace.")
    hierarchy, parameters, guessed = declare(options)

    def by_role(protocol: Protocol) -> Binding:
        present = filter(hierarchy.matching, protocol.roles)
        roles = {role: [BoundSignal.of(hierarchy.find(role))] for role in present}
        return Binding(protocol, [protocol.name], [()], "", roles, overrides=Overrides(params=options.params))

    book = Rulebook(Declared("", hierarchy), options, lambda each: list(map(by_role, each)), taken=parameters)
    return book, guessed


def _resets(book: Rulebook) -> Iterator[str]:
    resets = [rule.reset for rule in book.rules if rule.interface] + [each.reset for each in book.machines]
    if names := dict.fromkeys(reset.label for reset in resets if reset != NO_RESET):
        yield f"In reset while {listed(names, 'or')}."


class _MonitorBuilder:
    def __init__(self, name: str, book: Rulebook) -> None:
        self._assembly = Assembly(name, book)
        self.netlist = self._assembly.netlist
        self._clear = self.netlist.input("clear", 1, "clears the sticky flags; may be tied low")
        self._alarms: list[Expr] = []
        self.notes: list[str] = []
        self._add_rules()
        self._add_machines()
        left_out = by_reason(self._assembly.left_out)
        if not self.netlist.outputs:
            raise TraceguardError(f"No rule is left to monitor. {' '.join(left_out)}")
        self.notes += [f"Left out {sentence}" for sentence in left_out]
        self.netlist.begin()
        self.netlist.output("trigger", any_of(*self._alarms), "some rule fails in this cycle")
        self.netlist.prune()

    def _add_rules(self) -> None:
        for rule, label, fails, times_only_oldest in self._assembly.rules():
            if fails == FALSE:
                self._assembly.left_out.append(LeftOut(label, "true whatever the inputs are"))
                continue
            remark = "only a warning, so no trigger" if rule.only_warns else rule.assertion.message or ""
            error = self.netlist.output(f"error_{label}", fails, remark)
            self._sticky(f"failed_{label}", error)
            self._alarms += [] if rule.only_warns else [error]
            if times_only_oldest:
                self.notes.append(
                    f"{label} times only the oldest attempt that waits. Those that begin meanwhile give "
                    "no pulses of their own."
                )

    def _add_machines(self) -> None:
        output = self.netlist.output
        for _, shadow, prefix in self._assembly.machines():
            mismatch = output(f"{prefix}mismatch", shadow.mismatch, "the design's state is wrong")
            shadow.add_outputs(mismatch, invert(self._sticky(f"{prefix}diverged", mismatch)))
            self._alarms.append(mismatch)
            if shadow.unexpected != FALSE:
                error = output(f"{prefix}unexpected", shadow.unexpected, "an event has no arc")
                self._sticky(f"{prefix}failed_unexpected", error)
                self._alarms.append(error)

    def _sticky(self, name: str, pulse: Expr) -> Expr:
        """Add a flag that a pulse sets. Returns the condition that it is set and stays so."""
        flag = self.netlist.register(f"{name}_q")
        self.netlist.update(flag, TRUE, pulse)  # this wins over `clear`, so that no pulse is lost
        self.netlist.update(flag, FALSE, self._clear)
        self.netlist.output(name, flag)
        return all_of(flag, invert(self._clear))
