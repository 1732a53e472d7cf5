"""A trace's result for a person: the first violation, then a short summary."""

from __future__ import annotations

import textwrap
from collections.abc import Iterator, Sequence

from rich.console import Console
from rich.text import Text

from traceguard.checks.results import Check, Interface, TraceResult, Violation
from traceguard.errors import counted, listed
from traceguard.report import waveform
from traceguard.report.wording import describe, printable, race_advice, telling_readings
from traceguard.waves.source import format_time

MOST_LISTED = 8
WIDEST = 120
_STYLES = {
    "pass": "green",
    "fail": "red",
    "error": "red",
    "warn": "yellow",
    "unfinished": "red",
    "vacuous": "dim",
}


def show(result: TraceResult, console: Console, verbose: bool = False) -> None:
    """Only Text is printed, so that no name is ever taken for markup."""
    page = _Page(result, min(console.width, WIDEST), console.options.ascii_only, verbose)
    console.print(Text("\n").join(page.lines()), soft_wrap=True)


def wrapped(text: str, width: int, first: str = "", style: str = "", indent: int | None = None) -> Text:
    """A paragraph after a label. Names and options are never split, so that they can be copied."""
    hanging = " " * (len(first) if indent is None else indent)
    lines = textwrap.wrap(
        printable(text), width, initial_indent=first, subsequent_indent=hanging,
        break_long_words=False, break_on_hyphens=False,
    )  # fmt: skip
    paragraph = Text("\n".join(lines))
    paragraph.stylize(style, 0, len(first))
    return paragraph


class _Page:
    def __init__(self, result: TraceResult, width: int, ascii_only: bool, verbose: bool) -> None:
        self._result = result
        self._width = width
        self._pen = waveform.ASCII_PEN if ascii_only else waveform.UNICODE_PEN
        self._most = len(result.checks) + len(result.warnings) if verbose else MOST_LISTED
        self._interfaces = {interface.name: interface for interface in result.interfaces}

    def lines(self) -> Iterator[Text]:
        if first := self._result.first_violation:
            yield from self._violation(first)
        for section in (self._failures(), self._bindings(), self._notes()):
            if lines := list(section):
                yield from lines
                yield Text()
        yield self._verdict()

    def _field(self, label: str, text: str, style: str = "dim") -> Text:
        return wrapped(text, self._width, f"  {label:<10} ", style)

    def _when(self, cycle: int, time: int) -> str:
        if self._result.timescale is None and cycle == time:
            return f"cycle {cycle}"
        return f"cycle {cycle} ({format_time(time, self._result.timescale)})"

    def _violation(self, violation: Violation) -> Iterator[Text]:
        if violation.cure:
            yield wrapped(race_advice(violation), self._width, "RACE ", "bold yellow")
            yield Text()
        headline = wrapped(f"{violation.rule}: {violation.summary}", self._width, "FAIL ", "red")
        headline.stylize("bold")
        yield headline
        yield self._field(
            "interface" if violation.interface in self._interfaces else "scope", violation.interface
        )
        yield self._field("at", self._when(violation.cycle, violation.time))
        if stall := violation.stalled_since:
            yield self._field("stalled", f"since {self._when(*stall)}")
        elif violation.start_cycle != violation.cycle:
            yield self._field("began", f"at {self._when(violation.start_cycle, violation.start_time)}")
        yield self._field("at fault", _culprit(violation))
        readings = telling_readings(violation)
        for place, reading in enumerate(readings[:MOST_LISTED]):
            yield self._field("" if place else "values", describe(reading))
        check = next(check for check in self._result.checks if check.first_violation is violation)
        if check.place and violation.interface not in self._interfaces:
            yield self._field("rule", str(check.place))
            yield self._field("", " ".join(check.place.text.split()))
        yield Text()
        if violation.waveform:
            culprits = [reading.label for reading in readings]
            for line in waveform.draw(
                violation.waveform, violation.cycle, culprits, self._width - 2, self._pen
            ):
                yield Text("  ") + line
            yield Text()

    def _failures(self) -> Iterator[Text]:
        """Repeats are counted. Many interfaces that break one rule alike make one line."""
        checks = [check for check in self._result.checks if check.status in ("fail", "unfinished", "warn")]
        checks.sort(
            key=lambda c: (c.status == "warn", c.first_violation.time if c.first_violation else 1 << 63)
        )
        for check in checks[: self._most]:
            label = {"fail": "fail", "warn": "warning", "unfinished": "unfinished"}[check.status]
            yield wrapped(self._failure(check), self._width, f"{label:<8} ", _STYLES[check.status])
        if rest := checks[self._most :]:
            rules = listed(dict.fromkeys(check.rule for check in rest))
            yield wrapped(f"and {len(rest)} more ({rules}); --verbose lists them", self._width, " " * 9)

    def _failure(self, check: Check) -> str:
        subject = f"{check.rule} on {check.interface}"
        if (first := check.first_violation) is None:
            since = f", the oldest since {self._when(*check.oldest_pending)}" if check.oldest_pending else ""
            return (
                f"{subject}: the trace ends with {counted(check.pending, 'attempt')} owing an outcome{since}"
            )
        times = "once, at" if check.failures == 1 else f"{check.failures:,} times, first at"
        text = f"{subject}: {times} {self._when(first.cycle, first.time)}"
        return f"{text}. Only a warning, since {check.doubt}" if check.doubt else text

    def _bindings(self) -> Iterator[Text]:
        statuses: dict[str, set[str]] = {}
        for check in self._result.checks:
            statuses.setdefault(check.interface, set()).add(check.status)
        first = self._result.first_violation
        order = ("fail", "unfinished", "warn", "pass", "vacuous")
        worst = {name: min(found, key=order.index) for name, found in statuses.items()}
        interfaces = sorted(
            self._result.interfaces,
            key=lambda found: (not first or found.name != first.interface, order.index(worst[found.name])),
        )
        for interface in interfaces[: self._most]:
            yield from binding_lines(interface, self._width, _STYLES[worst[interface.name]])
        if rest := interfaces[self._most :]:
            transfers = counted(sum(interface.transfers for interface in rest), "transfer")
            yield wrapped(
                f"and {counted(len(rest), 'more interface')}, with {transfers}; --verbose lists them",
                self._width,
            )

    def _notes(self) -> Iterator[Text]:
        warnings = self._result.warnings
        for warning in warnings[: self._most]:
            yield wrapped(warning, self._width, "warning  ", "yellow")
        if rest := warnings[self._most :]:
            yield wrapped(f"and {len(rest)} more; --verbose lists them", self._width, " " * 9)
        for note in (*self._unexercised(), *self._pending()):
            yield wrapped(note, self._width, "note     ", "cyan")

    def _unexercised(self) -> Iterator[str]:
        by_reason: dict[str, list[Check]] = {}
        for check in self._result.checks:
            if check.status == "vacuous":
                by_reason.setdefault(_why_vacuous(self._interfaces.get(check.interface)), []).append(check)
        for reason, checks in by_reason.items():
            rules = list(dict.fromkeys(check.rule for check in checks))
            where = listed(dict.fromkeys(check.interface for check in checks), most=self._most // 2 + 1)
            yield f"{listed(rules, most=self._most)} {'was' if len(rules) == 1 else 'were'} never exercised on {where}: {reason}."
        checked = {check.interface for check in self._result.checks if check.rule == "data_stable"}
        bare = [
            i.name
            for i in self._result.interfaces
            if len(i.signals) == 2 and i.transfers and i.name not in checked
        ]
        if bare:
            yield f"No payload was found for {listed(bare, most=self._most // 2 + 1)}. If there is one, name it with --bind data=..."

    def _pending(self) -> Iterator[str]:
        stalled = sorted(
            (i for i in self._result.interfaces if i.stalled_since), key=lambda i: i.stalled_since or ()
        )
        if stalled and (since := stalled[0].stalled_since):
            others = f", and {counted(len(stalled) - 1, 'other')} for less" if len(stalled) > 1 else ""
            yield f"The trace ends with {stalled[0].name} stalled since {self._when(*since)}{others}."
        waiting = [
            c
            for c in self._result.checks
            if c.pending and c.interface not in self._interfaces and not c.is_unfinished
        ]
        if waiting:
            attempts = listed((f"{check.pending:,} of {check.rule}" for check in waiting), most=self._most)
            yield f"Attempts still undecided when the recording ends: {attempts}."

    def _verdict(self) -> Text:
        result = self._result
        failing = sum(check.status in ("fail", "unfinished") for check in result.checks)
        checks = counted(len(result.checks), "check")
        tally = [f"{failing:,} of {checks} failed" if failing else checks]
        tally += [
            f"{n:,} {word}"
            for word, n in (
                ("warned", _count(result.checks, "warn")),
                ("never exercised", _count(result.checks, "vacuous")),
            )
            if n
        ]
        if result.interfaces:
            transfers = counted(sum(interface.transfers for interface in result.interfaces), "transfer")
            tally.append(f"{transfers} on {counted(len(result.interfaces), 'interface')}")
        return wrapped(
            f"{result.file}: {', '.join(tally)}",
            self._width,
            f"{result.status.upper()} ",
            f"bold {_STYLES[result.status]}",
        )


def binding_lines(interface: Interface, width: int, style: str) -> Iterator[Text]:
    """What an interface was bound to, with its own scope left out of the names."""
    traffic = f"{counted(interface.transfers, 'transfer')}, {counted(interface.stalls, 'stalled cycle')}"
    heading = wrapped(f"{interface.name} ({interface.protocol}): {traffic}", width, indent=2)
    heading.stylize(style, 0, len(printable(interface.name)))
    yield heading
    scope = interface.name.rpartition(".")[0]
    bound = {"clock": interface.clock, "reset": interface.reset} | dict(interface.signals)
    parts = [
        f"{role}={text.replace(f'{scope}.', '') if scope else text}" for role, text in bound.items() if text
    ]
    parts += [] if interface.reset else ["(no reset)"]
    yield wrapped("  ".join(parts), width, "  ")


def _count(checks: Sequence[Check], status: str) -> int:
    return sum(check.status == status for check in checks)


def _culprit(violation: Violation) -> str:
    if violation.blame == "race":
        return "probably the testbench, through a race"
    if violation.is_environments_fault:
        side = "" if violation.blame == "design" else f" (the {violation.blame})"
        return f"the environment{side}, which broke an assumption"
    return f"the {violation.blame}"


def _why_vacuous(interface: Interface | None) -> str:
    if interface is None:
        return "the antecedent never matched"
    if not interface.transfers and not interface.stalls:
        return "nothing was ever offered"
    return (
        "nothing triggered them"
        if interface.stalls
        else "the receiver never stalled, which hides every hold bug"
    )
