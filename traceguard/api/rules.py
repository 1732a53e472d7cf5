"""The functions that work on rules and machines, and need no trace."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple, TypeAlias

from traceguard.api.keywords import File, Files, Names, Params, Roles, options_from
from traceguard.api.traces import check
from traceguard.errors import TraceguardError
from traceguard.options import DEFAULT_DEPTH, DEFAULT_MAX_STATES, Options
from traceguard.protocols.catalogue import built_in, built_in_packs, find_rules, is_built_in
from traceguard.protocols.elaboration import RULES_FOLDER
from traceguard.protocols.protocol import Protocol
from traceguard.regression.batch import Checkable, Watcher, source_of

if TYPE_CHECKING:
    from traceguard.formal.exploration import Exploration
    from traceguard.formal.proofs.prover import Proof

Language: TypeAlias = Literal["verilog", "systemverilog", "vhdl"]


class MonitorSource(NamedTuple):
    """A synthesizable monitor."""

    text: str
    notes: list[str]  # what it leaves out, and what was assumed


def packs(name: File | None = None) -> list[Protocol]:
    """The built-in packs, or only the pack with this name or file."""
    found = [find_rules(name)] if name else list(map(built_in, built_in_packs()))
    if not all(isinstance(each, Protocol) for each in found):
        raise TraceguardError(f"Name a pack: {', '.join(built_in_packs())}, or a file with name patterns.")
    return [each for each in found if isinstance(each, Protocol)]


def rule_files(rules: Files = None, fsm: Files = None) -> list[Path]:
    """The files from which these rules and machines would be read."""
    options = options_from(locals())
    from traceguard.checks.fsm.document import find_document

    own = (RULES_FOLDER / f"{name}.sv" if is_built_in(name) else Path(name) for name in options.named_rules)
    return [*own, *map(find_document, options.fsm)]


def explore(
    model: File,
    params: Params = None,
    max_states: int = DEFAULT_MAX_STATES,
    *,
    traces: Sequence[Checkable] = (),
    scope: str | None = None,
    bind: Roles = None,
) -> Exploration:
    """Try every interleaving of a model's machines.

    Args:
        model: A built-in model, such as "four_phase", or your own file.
        params: Its parameters, such as {"WORDS": 3}.
        max_states: Beyond so many states, the status is `incomplete`.
        traces: If there are any, `visits` on the result has the states that they never visited.
        scope: Look for the model's signals in this scope of the traces.
        bind: Expressions for the model's machines, wires and counters, by name.
    """
    from traceguard.formal.exploration import explore_model
    from traceguard.formal.visits import find_visits

    if (scope or bind) and not traces:
        raise TraceguardError(
            "--scope and --bind find the model's signals in a trace. Give one with --trace."
        )
    found = explore_model(model, params or {}, max_states)
    found.visits = find_visits(found, map(source_of, traces), scope, bind or {}) if traces else None
    return found


def draw(
    machine: File,
    traces: Sequence[Checkable] = (),
    *,
    format: Literal["mermaid", "dot"] = "mermaid",
    scope: str | None = None,
    clock: str | None = None,
    reset: str | int | None = None,
    sample_after: Names = None,
    allow_truncated: bool | None = None,
    progress: Watcher | None = None,
) -> str:
    """Draw a golden machine or a model, and mark the arcs that some traces broke or never took."""
    from traceguard.checks.fsm.document import read_document
    from traceguard.checks.fsm.table import parse_machine
    from traceguard.formal.model import parse_model
    from traceguard.report import diagram

    document = read_document(machine)
    if "machines" in document.value and not traces:
        diagrams = [diagram.diagram_of(each) for each in parse_model(document).machines]
    else:
        table, results = parse_machine(document), []
        if traces:
            results = check(
                traces,
                fsm=machine,
                scope=scope,
                clock=clock,
                reset=reset,
                sample_after=sample_after,
                allow_truncated=allow_truncated,
                progress=progress,
            ).traces
        if unread := next((result for result in results if result.error), None):
            raise TraceguardError(f"{unread.file}: {unread.error}")
        diagrams = [diagram.diagram_of(table, [found for result in results for found in result.machines])]
    return diagram.dot(diagrams) if format == "dot" else diagram.mermaid(diagrams)


def monitor(
    options: Options,
    *,
    trace: Checkable | None = None,
    language: Language = "verilog",
    name: str | None = None,
) -> MonitorSource:
    """Turn rules and machines into a synthesizable monitor, on a trace's signals if one is given."""
    from traceguard.formal.monitors.monitor import PRINTERS, build_monitor

    built = build_monitor(options, None if trace is None else source_of(trace).for_clock(options.clock), name)
    return MonitorSource(PRINTERS[language](built.netlist), built.notes)


def legal_name(name: str) -> str:
    """The nearest name that a module may have in every language."""
    from traceguard.formal.monitors.names import identifier

    return identifier(name)


def prove(
    designs: Sequence[File],
    options: Options,
    *,
    top: str | None = None,
    depth: int = DEFAULT_DEPTH,
    tell: Callable[[str], None] = print,
) -> Proof:
    """Prove the options' rules and machines on a Verilog design, with Yosys. `tell` gets its messages."""
    from traceguard.formal.proofs.prover import prove_design

    return prove_design(list(map(Path, designs)), top, options, depth, tell)
