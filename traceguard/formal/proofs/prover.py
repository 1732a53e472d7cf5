"""Prove rules on a design, from its files to the verdict."""

from __future__ import annotations

import re
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from traceguard.binding.bind import bind
from traceguard.binding.binding import Binding, Origin
from traceguard.binding.clocks import ClockNames
from traceguard.errors import TraceguardError
from traceguard.formal.monitors.rulebook import Declared, Rulebook, settled, with_senders_payload
from traceguard.formal.proofs.design import FlatDesign
from traceguard.formal.proofs.problem import Problem
from traceguard.formal.proofs.solver import Solution, solve
from traceguard.formal.proofs.yosys import Yosys
from traceguard.options import Options
from traceguard.protocols.catalogue import macros_of
from traceguard.protocols.protocol import Protocol
from traceguard.results.result import TraceResult
from traceguard.waves.hierarchy.signals import Signal
from traceguard.waves.sampling import Clock

MAX_DEPTH = 10_000


class Proof(NamedTuple):
    problem: Problem
    solution: Solution
    depth: int
    clock: Clock
    sources: list[Path]  # with the files that they include
    vcd: str | None = None
    replayed: TraceResult | None = None

    @property
    def exit_status(self) -> int:
        """The command's exit status. A search that only reached its depth is no pass."""
        return ("proved", "failed", "bounded").index(self.solution.outcome)


def prove_design(
    files: Sequence[Path], top: str | None, options: Options, depth: int, tell: Callable[[str], None]
) -> Proof:
    _refuse_bad_options(options, depth)
    with tempfile.TemporaryDirectory(prefix="traceguard-") as folder:
        yosys = Yosys(Path(folder), tell)
        design = FlatDesign(yosys, files, top, options)
        if not options.rules:  # the macros were the design's
            options = options._replace(includes=(), defines=())
        clock_name = options.clock or (design.clock and design.clock.name)
        book = _rulebook(design, options._replace(clock=clock_name))
        clock = _clock(design, book)
        problem = Problem(design, book)
        proof = Proof(problem, solve(yosys, problem, depth), depth, clock, yosys.sources)
        if not (steps := proof.solution.steps):
            return proof
        from traceguard.formal.proofs.replay import as_solved, replay, vcd_text

        yosys.write("counterexample.vcd", vcd := vcd_text(steps, clock))
        path, options = Path(folder, "counterexample.vcd"), options._replace(clock=clock.name)
        replays = (replay(path, problem, claim, options, len(steps) - 1) for claim in proof.solution.failing)
        replayed = next(filter(None, replays), None) or as_solved(problem, proof.solution, clock)
        return proof._replace(vcd=vcd, replayed=replayed)


def _refuse_bad_options(options: Options, depth: int) -> None:
    if not 2 <= depth <= MAX_DEPTH:
        raise TraceguardError(f"--depth takes a number of steps from 2 to {MAX_DEPTH:,}.")
    macros_of(options._replace(rules=["the design"]))
    for name, value in options.params.items():
        if not re.fullmatch(r"""-?\d+|\d*'[sS]?[bodhBODH]\w+|"[\w ]*\"""", str(value), re.ASCII):
            raise TraceguardError(
                f"--param {name} takes a number, such as 8 or 4'hf, or a quoted word; not {value!r}."
            )


def _rulebook(design: FlatDesign, options: Options) -> Rulebook:
    """Gather the rules. Packs are sought among the design's ports, unless --bind names their signals."""
    source, inputs = Declared(design.top, design.hierarchy), set(design.inputs)
    among = design.hierarchy if options.bind else design.ports

    def bind_all(protocols: dict[Protocol, Origin]) -> list[Binding]:
        found = settled(bind(source, protocols, options, among), inputs)
        return [
            each if each.protocol.payload_role in options.bind else with_senders_payload(each, inputs)
            for each in found
        ]

    try:
        return Rulebook(source, options, bind_all, among=among, taken=design.parameters)
    except TraceguardError as error:
        advice = re.sub(r" `traceguard list[^`]*` shows [^.]*\.", "", str(error))
        raise TraceguardError(re.sub(r"\b([Tt]he) trace\b", r"\1 design", advice)) from None


def _clock(design: FlatDesign, book: Rulebook) -> Clock:
    own, ruled = design.clock, book.clock
    if own and ruled and len({(each.event, *design.bits(each.signals[0])) for each in (own, ruled)}) > 1:
        raise TraceguardError(
            f"The rules run on {ruled.name}, and the design on {own.name}. A proof needs one clock."
        )
    named = ClockNames(design.ports, book.conventions).within(())
    drawn = Signal(f"{design.top}.step_clock", (design.top,), "step_clock", 1, (-2,))
    return own or ruled or Clock("posedge", (next(iter(named), drawn),))
