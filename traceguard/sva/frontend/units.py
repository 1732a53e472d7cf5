"""Divide users' files into units, each of which is placed in the trace on its own.

A unit is a file's bare assertions, a `bind`, or a module, interface or checker that nothing instantiates.
Each becomes the inside of a module, which sees the definitions of all the files.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from pyslang import parsing, syntax

from traceguard.sva.frontend.assertions import STATEMENTS, refuse_unreached
from traceguard.sva.frontend.design import Macros, Parse, line_directive, placed_text

_Syntax = syntax.SyntaxKind
_INSTANTIABLE = (
    _Syntax.ModuleDeclaration,
    _Syntax.InterfaceDeclaration,
    _Syntax.ProgramDeclaration,
    _Syntax.CheckerDeclaration,
)
_DEFINITIONS = (*_INSTANTIABLE, _Syntax.PackageDeclaration)
_INSTANTIATIONS = (_Syntax.HierarchyInstantiation, _Syntax.CheckerInstantiation)
_SHARED = (  # what may stand outside any module
    *_DEFINITIONS,
    _Syntax.BindDirective,
    _Syntax.PackageImportDeclaration,
    _Syntax.TypedefDeclaration,
    _Syntax.ParameterDeclarationStatement,
    _Syntax.FunctionDeclaration,
    _Syntax.TimeUnitsDeclaration,
    _Syntax.SequenceDeclaration,
    _Syntax.PropertyDeclaration,
    _Syntax.LetDeclaration,
    _Syntax.EmptyMember,
)
BY_NAME = "traceguard$unit"  # the instance of a definition whose ports are matched by name
_WRAPPER = "traceguard$file"


class Unit(NamedTuple):
    origin: str  # the file, or the place in it
    body: str
    instance: str = ""  # of a bind or a definition
    targets: tuple[str, ...] = ()  # of a bind: a module, or instances
    ports: tuple[str, ...] = ()  # of a definition
    buses: tuple[str, ...] = ()  # the interface instances that a bind connects
    lists_instances: bool = False  # as `bind fifo: rx, tx` does


class Library(NamedTuple):
    definitions: str
    units: list[Unit]


def read_library(paths: Sequence[Path], macros: Macros, parameters: Mapping[str, object]) -> Library:
    texts = {path: placed_text(path).replace("$root.", " " * 6) + "\n" for path in paths}
    definitions, units = "", []
    for path in sorted(texts, key=lambda path: "endpackage" not in texts[path] and path.suffix != ".svh"):
        shared, bare = _split(definitions, texts[path], macros)
        definitions += shared
        units += [Unit(str(path), bare)] if bare else []
    bodies = "".join(f"\nmodule {_WRAPPER};{unit.body}\nendmodule\n" for unit in units)
    parse = Parse(definitions + bodies, macros)
    parse.raise_syntax_errors()
    refuse_unreached(parse)
    declared = _declared(parse)
    units += [*_binds(parse, declared), *_uninstantiated(parse, declared, parameters)]
    return Library(definitions, units)


def _declared(parse: Parse) -> dict[str, Any]:
    """The definitions by name. Two of one name are refused, since pyslang would drop one's assertions."""
    declared: dict[str, Any] = {}
    for node in (node for node in parse.nodes(*_INSTANTIABLE) if _name(node) != _WRAPPER):
        first = parse.place(declared.setdefault(_name(node), node).sourceRange)
        if first.text != parse.place(node.sourceRange).text:
            raise parse.error(
                node.sourceRange.start, f"{_name(node)!r} is also defined at {first}. Rename one."
            )
    return declared


def _split(earlier: str, text: str, macros: Macros) -> tuple[str, str]:
    """Split a file into its definitions, and the bare code that follows them."""
    parse = Parse(earlier + text, macros)
    root: Any = parse.syntax.root
    members = list(root.members)
    bare = next((place for place, member in enumerate(members) if member.kind not in _SHARED), None)
    if bare is None:
        return text, ""
    for member in members[bare:]:
        if member.kind in _DEFINITIONS:
            raise parse.error(
                member.sourceRange.start, "put this before the file's bare code, or in its own file."
            )
    last = next((member for member in reversed(members[:bare]) if member.kind in _DEFINITIONS), None)
    whole, start = (earlier + text).encode(), len(earlier.encode())
    cut = parse.offset_after(last) if last else 0
    if cut <= start:
        return "", text
    head, tail = whole[start:cut].decode(), whole[cut:].decode()
    opening = "".join(head.splitlines(keepends=True)[:2])
    line, column = head.count("\n") - 1, len(head.rpartition("\n")[2])
    return head + "\n", opening.replace("`line 1 ", f"`line {line} ", 1) + " " * column + tail


def _binds(parse: Parse, definitions: dict[str, Any]) -> Iterator[Unit]:
    for bind in parse.nodes(_Syntax.BindDirective):
        if bind.parent.kind not in (_Syntax.CompilationUnit, *_INSTANTIABLE):
            raise parse.unsupported(bind.sourceRange.start, "`bind` in a generate block")
        place = parse.place(bind.instantiation.sourceRange)
        is_from_macro = parse.sources.isMacroLoc(bind.instantiation.sourceRange.start)
        text = _words(bind.instantiation, " ") if is_from_macro else " " * len(place.before) + place.text
        named = _without_commas(bind.targetInstances.targets) if bind.targetInstances else [bind.target]
        targets = tuple(_words(target).removeprefix("$root.") for target in named)
        instances = _without_commas(bind.instantiation.instances)
        instance = instances[0].decl.name.valueText if len(instances) == 1 and instances[0].decl else ""
        definition = definitions.get(_words(bind.instantiation.type))
        buses = {} if definition is None else _connected_buses(instances[0], definition, definitions)
        origin = line_directive(place.file, place.line)
        body = origin + "".join(f"{kind} {bus} (); " for bus, kind in buses.items()) + origin + text
        yield Unit(str(place), body, instance, targets, (), tuple(buses), bool(bind.targetInstances))


def _connected_buses(instance: Any, definition: Any, definitions: dict[str, Any]) -> dict[str, str]:
    """The interface instances that a bound instance connects, each with its type."""
    connections, buses = _without_commas(instance.connections), {}
    named = {
        each.name.valueText: each.expr for each in connections if each.kind == _Syntax.NamedPortConnection
    }
    ordered = [each.expr for each in connections if each.kind == _Syntax.OrderedPortConnection]
    for place, (kind, port) in enumerate(_ports(definition)):
        if kind in definitions:
            given = ordered[place] if place < len(ordered) else named.get(port)
            buses[port if given is None else given.getFirstToken().valueText] = kind
    return buses


def _uninstantiated(
    parse: Parse, definitions: dict[str, Any], parameters: Mapping[str, object]
) -> Iterator[Unit]:
    asserting = {name: node for name, node in definitions.items() if _may_assert(node)}
    kinds = ((_words(node.type).rpartition("::")[2], node) for node in parse.nodes(*_INSTANTIATIONS))
    used = {kind for kind, node in kinds if not _is_inside(node, definitions.get(kind))}
    used |= {kind for node in asserting.values() for kind, _ in _ports(node)}
    unused = (node for name, node in asserting.items() if name not in used)
    return (_by_name(parse, node, definitions, parameters) for node in unused)


def _by_name(parse: Parse, node: Any, definitions: dict[str, Any], parameters: Mapping[str, object]) -> Unit:
    """A unit that instantiates a definition. A module's ports stay open, to be looked up as variables."""
    place, name, ports = parse.place(node.sourceRange), _name(node), _ports(node)
    if node.parent.kind == _Syntax.PackageDeclaration:
        name = f"{_name(node.parent)}::{name}"
    buses = [(kind, port) for kind, port in ports if kind in definitions]
    connected = ports if node.kind == _Syntax.CheckerDeclaration else buses
    text = "".join(f"{kind} {port} (); " for kind, port in buses)
    if given := [f".{each}({parameters[each]})" for each in _header_parameters(node) if each in parameters]:
        name += f" #({', '.join(given)})"
    text += f"{name} {BY_NAME} ({', '.join(f'.{port}({port})' for _, port in connected)});"
    body = line_directive(place.file, place.line) + text
    return Unit(str(place), body, BY_NAME, ports=tuple(port for _, port in ports))


def _ports(node: Any) -> list[tuple[str, str]]:
    """The first word of each port's type, and its name."""
    if node.kind == _Syntax.CheckerDeclaration:
        formals = _without_commas(node.portList.ports) if node.portList else []
        return [("", formal.name.valueText) for formal in formals if formal.defaultValue is None]
    ports: list[tuple[str, str]] = []
    for port in _without_commas(getattr(node.header.ports, "ports", [])):
        name = port.declarator.name if port.kind == _Syntax.ImplicitAnsiPort else port.getLastToken()
        kind = port.getFirstToken().valueText if port.getFirstToken().location != name.location else None
        ports.append((kind or (ports[-1][0] if ports else ""), name.valueText))
    return ports


def _header_parameters(node: Any) -> list[str]:
    header = None if node.kind == _Syntax.CheckerDeclaration else node.header.parameters
    declarations = _without_commas(header.declarations) if header else []
    return [each.name.valueText for own in declarations for each in _without_commas(own.declarators)]


def _may_assert(node: Any) -> bool:
    found: list[Any] = []
    node.visit(lookup_table=dict.fromkeys((*STATEMENTS, *_INSTANTIATIONS), found.append))
    return any(each.parent.kind != _Syntax.BindDirective for each in found)


def _is_inside(node: Any, outer: Any) -> bool:
    return node is not None and (node is outer or _is_inside(node.parent, outer))


def _name(node: Any) -> str:
    return str((node if node.kind == _Syntax.CheckerDeclaration else node.header).name.valueText)


def _without_commas(items: Any) -> list[Any]:
    return [item for item in items if isinstance(item, syntax.SyntaxNode)]


def _words(node: Any, separator: str = "") -> str:
    if isinstance(node, parsing.Token):
        return str(node.rawText)
    return separator.join(_words(child, separator) for child in node if child is not None)
