"""What a reader should look at first: which traces, which cycles and which signals."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import takewhile

from traceguard.checks.results import Interface, TraceResult, Violation
from traceguard.regression.merging import Subject, first_cause
from traceguard.waves.paths import enclosing, levels
from traceguard.waves.signals import Hierarchy, Signal

_STATUSES = ("fail", "error", "suspect", "pass")
_NAME = re.compile(r"(?<!['\w])[A-Za-z_\\][\w$./|\\]*(?:\[\d+\][\w$./|]+)*")


def by_interest(results: Sequence[TraceResult]) -> list[TraceResult]:
    """For each cause the trace that fails soonest, then the other failures, errors, suspects and passes."""
    seen = Counter[Subject | None]()
    ranked = []
    for result in sorted(results, key=lambda r: r.first_finding.cycle if r.first_finding else 0):
        cause = first_cause(result)
        ranked.append((_STATUSES.index(result.verdict), seen[cause], result))
        seen[cause] += 1
    return [result for _, _, result in sorted(ranked, key=lambda entry: entry[:2])]


def interfaces_of(violation: Violation, result: TraceResult) -> list[Interface]:
    """The one that it is on, or the ends of its flow, source first."""
    own = [found for found in result.interfaces if found.name == violation.interface]
    ends = violation.interface.split(":")
    return own or [
        found for end in ends for found in result.interfaces if end in (found.name, *found.aliases)
    ]


def shared_depth(paths: Iterable[Sequence[str]]) -> int:
    """How many levels some scopes or folders have in common."""
    return len(list(takewhile(lambda names: len(set(names)) == 1, zip(*paths, strict=False))))


def cycle_length(violation: Violation) -> int:
    """In ticks, and roughly: a clock may be gated, and a clockless protocol has only steps."""
    if violation.waveform and len(cycles := violation.waveform.cycles) > 1:
        times = violation.waveform.times
        return max(1, (times[-1] - times[0]) // (cycles[-1] - cycles[0]))
    return max(1, violation.time // max(1, violation.cycle))


def signals_of(violation: Violation, result: TraceResult, hierarchy: Hierarchy) -> list[Signal]:
    """The clock, the reset and what the rule reads, in the order in which to show them."""
    labels = list(violation.waveform.labels.values()) if violation.waveform else []
    if interfaces := interfaces_of(violation, result):
        timing = signals_named(
            (text for found in interfaces for text in (found.clock, found.reset)), hierarchy
        )
        wires = signals_named((text for found in interfaces for text in found.signals.values()), hierarchy)
        return [*timing, *sorted(wires, key=lambda signal: signal.name not in labels)]
    texts: list[str | None] = []
    for replayed in result.machines:
        if (replayed.machine.name, replayed.scope) == (violation.rule, violation.interface):
            texts += [replayed.clock, replayed.reset, replayed.machine.state and replayed.machine.state.text]
    return signals_named([*(texts or result.cycles), *labels], hierarchy, violation.interface)


def signals_named(texts: Iterable[str | None], hierarchy: Hierarchy, scope: str = "") -> list[Signal]:
    """Those that some names or expressions mention. A bare name means the one nearest to the scope."""
    home = levels(scope)

    def find(name: str) -> Iterator[Signal]:
        for scope in enclosing([home]):
            yield from hierarchy.matching(name, scope)

    found: list[Signal | None] = []
    for text in filter(None, texts):
        whole = next(find(text.removeprefix("!").removeprefix("negedge ")), None)
        found += [whole] if whole else [next(find(name), None) for name in _NAME.findall(text)]
    return list(dict.fromkeys(filter(None, found)))
