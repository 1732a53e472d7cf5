"""A proof's outcome, for a person and as JSON. It always says what was assumed and what was left out."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from traceguard.binding.binding import Binding
from traceguard.formal.monitors.assembly import ON_COVERS, by_reason
from traceguard.formal.monitors.rulebook import ON_UNKNOWNS, drivers, sides_within
from traceguard.formal.proofs.prover import Proof
from traceguard.report.json_report import SCHEMA, trace_json
from traceguard.report.wording import Line
from traceguard.text import counted, listed

if TYPE_CHECKING:
    from rich.console import Console

_LABEL_WIDTH = 11


def proof_json(proof: Proof, vcd: str) -> dict[str, Any]:
    problem, solution = proof.problem, proof.solution
    counterexample = {
        "file": vcd,
        "steps": len(solution.steps),
        "rules": [claim.name for claim in solution.failing],
        "trace": trace_json(proof.replayed) if proof.replayed else None,
    }
    return {
        "schema": SCHEMA,
        "top": problem.design.top,
        "status": solution.outcome,
        "depth": proof.depth,
        "clock": proof.clock.name,
        "reset": [reset.label for reset in problem.resets],
        "asserted": [claim.name for claim in problem.claims],
        "assumed": list(problem.assumed),
        "untriggered": [claim.name for claim in solution.untriggered],
        "left_out": [{"rule": name, "reason": reason} for name, reason in problem.left_out],
        "counterexample": counterexample if solution.steps else None,
    }


def show_proof(proof: Proof, vcd: str, console: Console) -> None:
    # Not for JSON, which is quicker without rich.
    from traceguard.report.terminal.layout import Layout, labelled, print_sections
    from traceguard.report.terminal.violation import violation_lines

    layout, replayed = Layout.of(console), proof.replayed
    first = replayed.first_violation if replayed else None
    failure = list(violation_lines(first, replayed, layout)) if first and replayed else []
    setup = [(label.ljust(_LABEL_WIDTH), style, text) for label, style, text in _setup(proof)]
    verdict = [_verdict(proof, vcd)]
    print_sections([failure, labelled(setup, layout.width), labelled(verdict, layout.width)], console)


def _setup(proof: Proof) -> Iterator[Line]:
    problem = proof.problem
    for interface in problem.book.interfaces:
        yield "interface", "", _interface(interface, proof)
    yield "asserted", "", ", ".join(claim.name for claim in problem.claims)
    resets = [f"{reset.label} in the first step" for reset in problem.resets]
    yield "assumed", "", ", ".join([*resets, *problem.assumed]) or "nothing"
    if not resets:
        yield "note", "yellow", "There is no reset, so a register without an initial value starts with any."
    if untriggered := [claim.name for claim in proof.solution.untriggered]:
        rules = listed(untriggered, "or", len(untriggered))
        yield "vacuous", "yellow", f"No run of {proof.depth} steps triggers {rules}."
    for sentence in by_reason(problem.left_out):
        yield "left out", "yellow", sentence


def _interface(interface: Binding, proof: Proof) -> str:
    others = sides_within(interface, proof.problem.design.inputs)
    own = listed(f"the {side}" for side in drivers(interface) if side not in others)
    text = f"{interface.name} ({interface.protocol.name}): the design is {own or 'neither side'}"
    if interface.protocol.is_bus:
        return text
    roles = (f"{role}={','.join(s.label for s in wires)}" for role, wires in interface.roles.items() if wires)
    return f"{text}; {' '.join(roles)}"


def _verdict(proof: Proof, vcd: str) -> Line:
    problem, solution, top = proof.problem, proof.solution, proof.problem.design.top
    if solution.outcome == "failed":
        rules = listed(claim.name for claim in solution.failing)
        where = f"at step {len(solution.steps)}, which is cycle {len(solution.steps) - 1} of {vcd}"
        return "FAIL ", "bold red", f"{top}: {rules} can fail {where}"
    rules = counted(len(problem.claims), "rule")
    unproved = sum(reason not in (ON_UNKNOWNS, ON_COVERS) for _, reason in problem.left_out)
    caveats = f"; {len(solution.untriggered)} never triggered" if solution.untriggered else ""
    caveats += f"; {counted(unproved, 'other')} left out" if unproved else ""
    if solution.outcome == "proved":
        return "PROVED ", "bold green", f"{top}: {rules}, for all time{caveats}"
    advice = "That is no proof: raise --depth, or assert more about the design's state."
    text = f"{top}: no failure of {rules} in {proof.depth} steps{caveats}. {advice}"
    return "BOUNDED ", "bold yellow", text
