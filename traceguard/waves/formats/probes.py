"""Undo what synthesis and on-chip analysers do to names, so that an interface's probes look alike again."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Sequence

from traceguard.waves.hierarchy.paths import Scope
from traceguard.waves.hierarchy.signals import Declaration, Hierarchy, Signal

_ILA_PREFIX = re.compile(r"^u_ila_\d+_(?=[a-z])", re.IGNORECASE)
_BUFFER = re.compile(
    r"(?:_(?:[IO]BUF|BUFG))+(?=(?:_\d+)?$)|(?:~(?:reg0|input|output|q|DUPLICATE))+$", re.IGNORECASE
)
_BIT_WITH_SUFFIX = re.compile(r"(?<=\d\])~(?:reg0|input|output|q)$", re.IGNORECASE)
_FIELD = re.compile(r"\[([A-Za-z]\w*)\]")
_NUMBERED = re.compile(r"(.+?)(?:_(\d+))?")


def probe_hierarchy(declarations: Sequence[Declaration]) -> Hierarchy:
    declared = {(scope, reference) for scope, reference, *_ in declarations}
    joinable = []
    for declaration in declarations:
        bit = _BIT_WITH_SUFFIX.sub("", declaration.reference)
        is_free = (declaration.scope, bit) not in declared
        joinable.append(declaration._replace(reference=bit) if is_free else declaration)
    return Hierarchy(joinable, _tidied)


def _tidied(signals: list[Signal]) -> list[Signal]:
    for step in (_with_fields_as_levels, _without_buffers, _without_ila_prefix, _without_serial_numbers):
        proposed = step(signals)
        claims = Counter((signal.scope, signal.name) for signal in {*signals, *proposed})
        signals = [
            new if claims[new.scope, new.name] == 1 else old
            for old, new in zip(signals, proposed, strict=True)
        ]
    return signals


def _with_fields_as_levels(signals: Sequence[Signal]) -> list[Signal]:
    """Make scopes of records and interfaces, whose fields Vivado writes as `rx[valid]` and `rx\\.valid`."""
    tidied = []
    for signal in signals:
        *records, name = _FIELD.sub(r"/\1", signal.name).split("/")
        scope = tuple(level.removesuffix("\\") for level in (*signal.scope, *records))
        tidied.append(signal._replace(scope=scope, name=name) if all(scope) else signal)
    return tidied


def _without_buffers(signals: Sequence[Signal]) -> list[Signal]:
    return [signal._replace(name=_BUFFER.sub("", signal.name) or signal.name) for signal in signals]


def _stem(name: str) -> str:
    """A name without its last word and its number: `axi` for `axi_arvalid` and `axi_arready_1`."""
    return re.sub(r"_\d+$", "", name).rpartition("_")[0].lower()


def _without_ila_prefix(signals: Sequence[Signal]) -> list[Signal]:
    """Remove the ILA's name, which Vivado puts for some paths, and move those to the scope of their stem."""
    homes: dict[str, set[Scope]] = defaultdict(set)
    for signal in signals:
        if not _ILA_PREFIX.match(signal.name):
            homes[_stem(signal.name)].add(signal.scope)
    tidied = []
    for signal in signals:
        name = _ILA_PREFIX.sub("", signal.name)
        fitting = homes[_stem(name)] if name != signal.name else set()
        tidied.append(signal._replace(name=name, scope=min(fitting) if len(fitting) == 1 else signal.scope))
    return tidied


def _without_serial_numbers(signals: Sequence[Signal]) -> list[Signal]:
    """Remove the `_1` that Vivado appends to a name in use, unless the number tells neighbours apart."""
    families: dict[tuple[Scope, str], dict[Signal, str | None]] = defaultdict(dict)
    for signal in signals:
        if match := _NUMBERED.fullmatch(signal.name):
            families[signal.scope, match[1]][signal] = match[2]
    telling = {
        (scope, _stem(base), number)
        for (scope, base), family in families.items()
        if len(family) > 1 and not _are_slices(list(family))
        for number in family.values()
    }
    names = {}
    for (scope, base), family in families.items():
        for signal, number in family.items():
            if number and (scope, _stem(base), number) not in telling:
                names[signal] = base if len(family) == 1 else base + number  # `data1` is still payload
    return [signal._replace(name=names.get(signal, signal.name)) for signal in signals]


def _are_slices(signals: Sequence[Signal]) -> bool:
    """Whether these can be slices of one bus: no two have a bit in common."""
    bits = [bit for s in signals for bit in range(min(s.left, s.right), max(s.left, s.right) + 1)]
    return len(set(bits)) == len(bits)
