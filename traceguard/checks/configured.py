"""An interface that a configuration lists. It has to be there, and its settings replace discovery's."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from traceguard.binding.view import View
from traceguard.checks.checker import Checker
from traceguard.checks.options import Binding, Options
from traceguard.checks.results import Interface, TraceResult
from traceguard.errors import TraceguardError, did_you_mean


def applying(options: Options) -> list[Binding]:
    """--interface and --bind narrow a run to what they name."""
    if not options.interfaces and not options.bind:
        return list(options.bindings)
    return [
        each for each in options.bindings if any(_means(name, [each.name]) for name in options.interfaces)
    ]


def _means(name: str, paths: Iterable[str]) -> bool:
    return any(path == name or path.endswith(f".{name}") for path in paths)


def _names(interface: Interface) -> set[str]:
    return {interface.name, *interface.aliases}


class Configured(Checker):
    """It finishes after the discovered interfaces. `own` is empty if the binding has no settings."""

    def __init__(self, binding: Binding, own: Sequence[Checker]) -> None:
        self._binding = binding
        self._own = own
        self.signals = [signal for checker in own for signal in checker.signals]
        self.clocks = [clock for checker in own for clock in checker.clocks]
        self.only_compared = {signal for checker in own for signal in checker.only_compared}

    def feed(self, view: View) -> None:
        for checker in self._own:
            checker.feed(view)

    def start_period(self, time: int) -> None:
        for checker in self._own:
            checker.start_period(time)

    def finish(self, result: TraceResult, next_edge: View | None) -> None:
        name = self._binding.name
        if self._own:
            self._take_over(result, next_edge)
        known = [alias for found in result.interfaces for alias in _names(found)]
        if not _means(name, (alias.partition("[")[0] if "[" not in name else alias for alias in known)):
            advice = did_you_mean(name, known, "`traceguard list` shows those that were found.")
            raise TraceguardError(
                f"The configuration lists the interface {name!r}, which is not there.{advice}"
            )

    def _take_over(self, result: TraceResult, next_edge: View | None) -> None:
        """Put its own results in the place of those that discovery got for the same interface."""
        own = TraceResult(result.file, result.timescale, cycles=result.cycles)
        for checker in self._own:
            checker.finish(own, next_edge)
        names = {name for found in own.interfaces for name in _names(found)}
        if not _means(self._binding.name, names) and len(own.interfaces) == 1:
            _rename(own, self._binding.name)
        replaced = {found.name for found in result.interfaces if names & _names(found)}
        result.interfaces = [each for each in result.interfaces if each.name not in replaced] + own.interfaces
        result.checks = [each for each in result.checks if each.interface not in replaced] + own.checks
        result.waits = [each for each in result.waits if each.interface not in replaced] + own.waits
        result.skipped += own.skipped
        result.warnings = [
            text for text in result.warnings if replaced.isdisjoint(text.split())
        ] + own.warnings


def _rename(result: TraceResult, name: str) -> None:
    (interface,) = result.interfaces
    interface.name, interface.aliases = name, [interface.name, *interface.aliases]
    result.waits = [wait._replace(interface=name) for wait in result.waits]
    for check in result.checks:
        check.interface = name
        if check.first_violation:
            check.first_violation.interface = name
