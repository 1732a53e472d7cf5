"""What `list` and `rules` print."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import count, islice
from typing import Any

from rich.console import Console
from rich.text import Text

from traceguard.analysis.inventory import Inventory
from traceguard.binding.clocks import MOST_NAMESAKES
from traceguard.protocols.protocol import Protocol
from traceguard.report.json_report import SCHEMA, trace_json
from traceguard.report.terminal.layout import Layout, wrapped
from traceguard.report.terminal.summary import binding_lines
from traceguard.text import counted, listed, printable
from traceguard.waves.hierarchy.paths import Scope
from traceguard.waves.hierarchy.signals import Hierarchy, Signal
from traceguard.waves.source import format_time

MOST_SIGNALS = 60


def inventory_json(inventory: Inventory) -> dict[str, Any]:
    document = trace_json(inventory.result)
    return {
        "schema": SCHEMA,
        **{field: document[field] for field in ("file", "timescale", "interfaces")},
        "clocks": [{"names": c.names, "cycles": c.cycles, "period": c.period} for c in inventory.clocks],
        "signals": [
            {"name": s.path, "kind": s.kind, "width": None if s.is_text else s.width}
            for s in inventory.signals
        ],
    }


def show_inventory(inventory: Inventory, console: Console, all_signals: bool) -> None:
    if all_signals:
        console.file.writelines(f"{_declaration(signal)}\n" for signal in inventory.signals)
    else:
        console.print(Text("\n").join(_inventory_lines(inventory, Layout.of(console).width)), soft_wrap=True)


def _inventory_lines(inventory: Inventory, width: int) -> Iterator[Text]:
    result = inventory.result
    first, last = (format_time(time, result.timescale) for time in inventory.span or (0, 0))
    total = inventory.hierarchy.total_size(inventory.scope)
    yield wrapped(f"{result.file}: {counted(total, 'signal')}, from {first} to {last}", width)
    yield Text("\nSignals", "bold")
    if total <= MOST_SIGNALS:
        yield from (Text(f"  {_declaration(signal)}") for signal in inventory.signals)
    else:
        yield from _scope_lines(inventory.hierarchy, inventory.scope, width)
    if result.windows:
        yield Text(f"\nEach sample is a cycle: {result.windows}.", "bold")
    else:
        yield Text("\nClocks" if inventory.clocks else "\nNo signal named like a clock ticks.", "bold")
    for clock in inventory.clocks:
        period = f", period {format_time(clock.period, result.timescale)}" if clock.period else ""
        others = listed(clock.names[1:], most=2, total=clock.signals - 1)
        aliases = f"; also {others}" if others else ""
        cycles = counted(clock.cycles, "cycle")
        yield wrapped(f"{clock.names[0]}: {cycles}{period}{aliases}", width, "  ", indent=4)
    if inventory.crowded:
        crowd = f"More than {MOST_NAMESAKES} instances have a clock named {listed(inventory.crowded, 'or')}"
        limit = f"only the first {MOST_NAMESAKES} are listed"
        yield wrapped(f"{crowd}, and {limit}. `--format json` lists all.", width, "  ")
    yield Text("\nInterfaces" if result.interfaces else "\nNo interface was recognised; see --bind.", "bold")
    for interface in result.interfaces:
        yield from binding_lines(interface, width, "cyan")
        if interface.aliases:
            yield wrapped(f"also {listed(interface.aliases)}", width, "  ")


def _scope_lines(hierarchy: Hierarchy, top: Scope, width: int) -> Iterator[Text]:
    """Each scope's size, down to two levels below the outermost signal. The deepest count all below too."""

    def walk(scope: Scope, depth: int) -> Iterator[Scope]:
        yield scope
        for child in hierarchy.children[scope] if len(scope) < depth else ():
            yield from walk(child, depth)

    depth = 2 + next(outermost for outermost in count() if any(map(hierarchy.size, walk(top, outermost))))
    sizes = ((s, hierarchy.total_size(s) if len(s) == depth else hierarchy.size(s)) for s in walk(top, depth))
    for scope, size in islice(((scope, size) for scope, size in sizes if size), MOST_SIGNALS):
        yield wrapped(f"{'.'.join(scope) or '(top level)'}: {counted(size, 'signal')}", width, "  ")
    yield Text("  --signals lists them all, and --scope narrows the list.", "dim")


def _declaration(signal: Signal) -> str:
    bits = f" [{signal.left}:{signal.right}]" if signal.width > 1 else ""
    return printable(signal.path + (f" ({signal.kind})" if signal.is_text else bits))


def show_packs(packs: Sequence[Protocol], console: Console) -> None:
    width, margin = Layout.of(console).width, max(len(pack.name) for pack in packs) + 2
    for pack in sorted(packs, key=lambda pack: pack.name):
        console.print(wrapped(f"{pack.attributes.get('title', '')}.", width, pack.name.ljust(margin), "bold"))
        rules = ", ".join(rule.name for rule in pack.every_rule)
        console.print(wrapped(rules, width, " " * margin), style="dim")
    console.print("\n`traceguard rules PACK` shows a pack's rules.")


def show_pack(pack: Protocol, console: Console) -> None:
    width = Layout.of(console).width
    names = [
        f"{role.name} ({'any payload' if role.is_payload else ', '.join(role.words)})"
        for role in pack.roles.values()
    ]
    title = f"{pack.attributes.get('title', '')}."
    lines = [wrapped(title, width, f"{printable(pack.name)}: ", "bold", indent=2)]
    lines.append(wrapped("; ".join(names), width, "  roles       ", "dim"))
    if parameters := ", ".join(f"{name}={value}" for name, value in pack.parameters.items()):
        lines.append(wrapped(parameters, width, "  parameters  ", "dim"))
    by_default = {rule.name for rule in pack.assertions()}
    for rule in pack.every_rule:
        optional = "" if rule.name in by_default else "; off until --param sets it"
        marks = rule.attributes
        cited = "".join(f"; {marks[mark]}" for mark in ("customary", "section") if mark in marks)
        heading = f"(the {marks.get('blame', 'design')}'s{optional}{cited})"
        lines += [Text(), wrapped(heading, width, f"{printable(rule.name)} ", "bold")]
        lines.append(wrapped(" ".join(rule.place.text.split()), width, "  ", indent=6))
    console.print(Text("\n").join(lines), soft_wrap=True)
