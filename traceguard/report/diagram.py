"""State diagrams in Mermaid and DOT, with faulty and untaken arcs marked in words as well as in colour."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from traceguard.checks.fsm.findings import Divergence, MachineResult
from traceguard.checks.fsm.table import Machine
from traceguard.text import printable

Mark = Literal["plain", "untaken", "faulty", "actual"]

_COLOURS: dict[Mark, str] = {"untaken": "#8c8c8c", "faulty": "#d1242f", "actual": "#d1242f"}
_DASHED = ("untaken", "actual")


class Edge(NamedTuple):
    source: str | None  # None is reset
    target: str | None  # None is an encoding that is no state
    label: str
    mark: Mark = "plain"


class Diagram(NamedTuple):
    name: str
    states: list[str]
    edges: list[Edge]


def diagram_of(machine: Machine, results: Sequence[MachineResult] = ()) -> Diagram:
    """The table's arcs, and what the design did instead, over all the results."""
    faults = Counter[Divergence]()
    for result in results:
        faults.update({faulty.divergence: faulty.count for faulty in result.faulty})
    edges = [Edge(None, machine.initial, "")]
    for place, arc in enumerate(machine.arcs):
        edge = Edge(arc.source, arc.target, arc.label)
        if kinds := dict.fromkeys(fault.kind for fault in faults if fault.arc == place):
            count = sum(count for fault, count in faults.items() if fault.arc == place)
            label = f"{arc.label} ({', '.join(kinds).upper()} x{count})".strip()
            edge = edge._replace(label=label, mark="faulty")
        elif results and not any(result.taken[place] for result in results):
            edge = edge._replace(label=f"{arc.label} (untaken)".strip(), mark="untaken")
        edges.append(edge)
    for fault, count in faults.items():
        if fault.kind != "missing" and (fault.state or fault.is_of_reset) and fault.actual:
            what = "NO ARC" if fault.kind == "unexpected" else "DESIGN"
            target = None if fault.kind == "illegal" else fault.actual
            label = f"{fault.event or ''} ({what} x{count})".strip()
            edges.append(Edge(fault.state, target, label, "actual"))
    return Diagram(machine.name, machine.names, edges)


def mermaid(diagrams: Sequence[Diagram]) -> str:
    """The diagrams as a Mermaid flowchart, because its state diagrams cannot style an arc."""
    lines, styles = ["flowchart LR"], []
    marks = [edge.mark for diagram in diagrams for edge in diagram.edges]
    for number, diagram in enumerate(diagrams):
        body = [f"m{number}_reset(( ))"]
        body += [f"{node}({_mermaid_text(name)})" for node, name in _nodes(diagram, number)]
        for edge in diagram.edges:
            source, target = _ends(edge, diagram, number)
            label = f"|{_mermaid_text(edge.label)}|" if edge.label else ""
            body.append(f"{source} {'-.->' if edge.mark in _DASHED else '-->'}{label} {target}")
        if len(diagrams) > 1:
            body = [f"subgraph m{number}[{_mermaid_text(diagram.name)}]", *_indented(body), "end"]
        lines += _indented(body)
    for mark, colour in _COLOURS.items():
        if places := ",".join(str(place) for place, own in enumerate(marks) if own == mark):
            styles.append(f"linkStyle {places} color:{colour},stroke:{colour},stroke-width:{_weight(mark)}px")
    return "\n".join([*lines, *_indented(styles), ""])


def dot(diagrams: Sequence[Diagram]) -> str:
    """The diagrams in Graphviz's DOT."""
    lines = ["rankdir=LR;", "node [shape=box, style=rounded];"]
    for number, diagram in enumerate(diagrams):
        body = [f"m{number}_reset [shape=point];"]
        body += [f"{node} [label={_dot_text(name)}];" for node, name in _nodes(diagram, number)]
        for edge in diagram.edges:
            looks = [f"label={_dot_text(edge.label)}"]
            if colour := _COLOURS.get(edge.mark):
                looks += [f'color="{colour}"', f'fontcolor="{colour}"', f"penwidth={_weight(edge.mark)}"]
            looks += ["style=dashed"] if edge.mark in _DASHED else []
            body.append(f"{' -> '.join(_ends(edge, diagram, number))} [{', '.join(looks)}];")
        if len(diagrams) > 1:
            title = f"label={_dot_text(diagram.name)};"
            body = [f"subgraph cluster_{number} {{", *_indented([title, *body]), "}"]
        lines += body
    return "\n".join(["digraph {", *_indented(lines), "}", ""])


def _nodes(diagram: Diagram, number: int) -> Iterator[tuple[str, str]]:
    """Each node's ID and name. IDs are numbers, since a state may be named like a keyword."""
    yield from ((f"m{number}_{place}", name) for place, name in enumerate(diagram.states))
    if any(edge.target is None for edge in diagram.edges):
        yield f"m{number}_illegal", "(no state)"


def _ends(edge: Edge, diagram: Diagram, number: int) -> tuple[str, str]:
    source = "reset" if edge.source is None else diagram.states.index(edge.source)
    target = "illegal" if edge.target is None else diagram.states.index(edge.target)
    return f"m{number}_{source}", f"m{number}_{target}"


def _weight(mark: Mark) -> int:
    return 1 if mark == "untaken" else 2


def _indented(lines: Sequence[str]) -> list[str]:
    return [f"  {line}" for line in lines]


def _mermaid_text(text: str) -> str:
    escaped = re.sub(r"[^\w ()!=+,.\[\]-]", lambda character: f"#{ord(character[0])};", _one_line(text))
    return f'"{escaped}"'


def _dot_text(text: str) -> str:
    escaped = _one_line(text).replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;")
    return f'"{escaped}"'


def _one_line(text: str) -> str:
    return printable(" ".join(text.split()))
