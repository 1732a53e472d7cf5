"""All of a trace's findings in a few lines. Repeats are counted, not listed."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import TYPE_CHECKING

from rich.text import Text

from traceguard.binding.binding import BoundSignal
from traceguard.binding.reset_fit import condition_text
from traceguard.checks.observations import SEVERITY, Check, CheckKind
from traceguard.diagnostics import NOTE, SKIPPED, WARNING, Diagnostic
from traceguard.protocols.traffic import InFlight, Wait
from traceguard.report.terminal.layout import STYLES, Layout, wrapped
from traceguard.report.wording import and_more, awaited, signal_texts, when
from traceguard.results.result import Interface, TraceResult
from traceguard.text import counted, listed, printable

if TYPE_CHECKING:
    from traceguard.checks.fsm.findings import FaultyArc, MachineResult

_LABELS = {"fail": "fail", "unfinished": "unmet", "suspect": "suspect", "warn": "warning"}
_UNTIL = {"reset": "at a reset", "gap": "at a gap in the recording", "end": "when the trace ends"}


def entry(label: str, text: str, layout: Layout, style: str = "") -> Text:
    return wrapped(text, layout.width, f"{label:<8} ", style)


def entries(label: str, texts: Iterable[str], count: int, layout: Layout, style: str) -> Iterator[Text]:
    """An entry for each of the first few of `count` texts, then how many are left."""
    yield from (entry(label, text, layout, style) for text in islice(texts, layout.most))
    if count > layout.most:
        yield entry("", and_more(count - layout.most), layout)


def failure_lines(result: TraceResult, layout: Layout) -> Iterator[Text]:
    checks = sorted((check for check in result.checks if check.status in _LABELS), key=lambda c: c.urgency)
    for check in checks[: layout.most]:
        yield entry(_LABELS[check.status], describe_failure(check, result), layout, STYLES[check.status])
    if rest := checks[layout.most :]:
        rules = listed(f"{count} of {rule}" for rule, count in Counter(check.rule for check in rest).items())
        yield entry("", f"and {len(rest)} more ({rules}); --verbose lists them", layout)


def describe_failure(check: Check, result: TraceResult) -> str:
    subject, first = f"{check.rule} on {check.interface}", check.first_violation
    if first is None:
        since = f", the oldest since {when(result, *check.oldest_pending)}" if check.oldest_pending else ""
        text = f"{subject}: the trace ends with {counted(check.pending, 'attempt')} still pending{since}"
    else:
        text = f"{subject}: {_how_often(check.failures)} {when(result, first.cycle, first.time)}"
    if check.waived and check.status != "warn":
        text += f"; {check.waived:,} more waived ({'; '.join(waiver.reason for waiver in check.waivers)})"
    if check.caveat and check.status == "warn":
        text += f". Only a warning, since {check.caveat}"
    return text


def _how_often(count: int) -> str:
    return "once, at" if count == 1 else f"{count:,} times, first at"


def interface_lines(result: TraceResult, layout: Layout) -> Iterator[Text]:
    """What each interface was bound to. Those in trouble come first, and idle ones last."""
    worst = {check.interface: check for check in sorted(result.checks, key=lambda c: c.urgency, reverse=True)}
    urgency = {name: check.urgency for name, check in worst.items()}
    interfaces = sorted(
        result.interfaces,
        key=lambda found: (urgency.get(found.name, (len(SEVERITY), 0)), not found.traffic.transfers),
    )
    for interface in interfaces[: layout.most]:
        status = worst[interface.name].status if interface.name in worst else "vacuous"
        yield from binding_lines(interface, layout.width, STYLES[status])
    if rest := interfaces[layout.most :]:
        transfers = counted(sum(interface.traffic.transfers for interface in rest), "transfer")
        text = f"and {counted(len(rest), 'more interface')}, with {transfers}; --verbose lists them"
        yield wrapped(text, layout.width)


def binding_lines(interface: Interface, width: int, style: str) -> Iterator[Text]:
    """What an interface was bound to, with its own scope left out of the names."""
    transfers, stalls = interface.traffic.transfers, interface.traffic.stalls
    traffic = f"{counted(transfers, 'transfer')}, {counted(stalls, 'stalled cycle')}"
    yield _heading(interface.name, f"({interface.protocol}): {traffic}", width, style)
    scope = interface.name.rpartition(".")[0]
    signals = signal_texts({role: _without_namesakes(own) for role, own in interface.signals.items()})
    bound = {"clock": interface.clock_name, "reset": condition_text(interface.resets) or "none"}
    bound |= {"signals": pattern} if (pattern := _pattern_of(interface, scope)) else signals
    yield _roles_line(bound, scope, width)


def _without_namesakes(signals: Sequence[BoundSignal]) -> list[BoundSignal]:
    """The first signal with each name. Of `tb.data` and `tb.u.data`, only the first is news."""
    firsts = {signal.path.rpartition(".")[2]: signal for signal in reversed(signals)}
    return [signal for signal in signals if signal in firsts.values()]


def _heading(name: str, text: str, width: int, style: str) -> Text:
    heading = wrapped(f"{name} {text}", width, indent=2)
    heading.stylize(style, 0, len(printable(name)))
    return heading


def _roles_line(bound: Mapping[str, str | None], scope: str, width: int) -> Text:
    short = {role: text.replace(f"{scope}.", "") if scope else text for role, text in bound.items() if text}
    return wrapped("  ".join(f"{role}={text}" for role, text in short.items()), width, "  ")


def _pattern_of(interface: Interface, scope: str) -> str | None:
    """A pattern for the signals of a bus, if they share a prefix or lie in two structs."""
    paths = signal_texts(interface.signals).values()
    if len(paths) > 3 and all(path.lower().startswith(f"{interface.name}_".lower()) for path in paths):
        return f"{interface.name}_*"
    inner = [path.removeprefix(f"{scope}.").partition(".") for path in paths]
    structs = dict.fromkeys(f"{struct}.*" for struct, _, _ in inner)
    is_in_structs = len(structs) == 2 and all(field for _, _, field in inner)
    return ",".join(structs) if len(paths) > 8 and is_in_structs else None


def note_lines(result: TraceResult, layout: Layout) -> Iterator[Text]:
    warnings = result.at_level(WARNING)
    yield from entries("warning", map(str, warnings), len(warnings), layout, "yellow")
    notes = [*result.at_level(NOTE), *_unexercised(result, layout.most // 2), *_pending(result, layout.most)]
    for note in notes:
        yield entry("note", str(note), layout, "cyan")
    yield from skipped_lines(result.at_level(SKIPPED), "signal", layout)


def skipped_lines(skipped: Sequence[Diagnostic], noun: str, layout: Layout) -> Iterator[Text]:
    """A count of what was left out or, with `--verbose`, each name under its reason."""
    if skipped and not layout.is_verbose:
        names = listed((each.subject for each in skipped), most=1)
        text = f"{counted(len(skipped), noun)} skipped: {names}; --verbose says why."
        yield entry("note", text, layout, "cyan")
        return
    by_reason: dict[str, list[str]] = {}
    for each in skipped:
        by_reason.setdefault(str(each), []).append(each.subject)
    for reason, own in by_reason.items():
        yield entry("skipped", f"{listed(own, most=layout.most)}: {reason}.", layout, "cyan")


def _unexercised(result: TraceResult, most: int) -> Iterator[str]:
    interfaces = {interface.name: interface for interface in result.interfaces}
    by_reason: dict[str, list[Check]] = {}
    for check in result.checks:
        # Machines and covers have their own words.
        if check.status == "vacuous" and check.kind not in (CheckKind.MACHINE, CheckKind.COVER):
            by_reason.setdefault(_why_vacuous(interfaces.get(check.interface)), []).append(check)
    for reason, checks in by_reason.items():
        rules = list(dict.fromkeys(check.rule for check in checks))
        where = listed(dict.fromkeys(check.interface for check in checks), most=most)
        verb = "was" if len(rules) == 1 else "were"
        yield f"{listed(rules, most=most)} {verb} never exercised on {where}: {reason}."
    if bare := [found.name for found in result.interfaces if found.lacks_payload and found.traffic.transfers]:
        names = listed(bare, most=most)
        yield f"No payload was found for {names}. If there is one, name it with --bind data=..."


def _why_vacuous(interface: Interface | None) -> str:
    if interface is None:
        return "the antecedent never matched"
    if interface.traffic.stalls:
        return "that kind of traffic never came"
    if interface.traffic.transfers:
        return "the receiver never stalled, which hides every stability bug"
    return "it was idle"


def _pending(result: TraceResult, most: int) -> Iterator[str]:
    names = {interface.name for interface in result.interfaces}
    waiting = [c for c in result.checks if c.pending and c.interface not in names and not c.is_unfinished]
    waiting = [c for c in waiting if c.kind is not CheckKind.FLOW]  # those are listed as in flight
    if waiting:
        rules = Counter(check.rule for check in result.checks)
        named = ((c, f"{c.rule} on {c.interface}" if rules[c.rule] > 1 else c.rule) for c in waiting)
        attempts = listed((f"{check.pending:,} of {name}" for check, name in named), most=most)
        yield f"Attempts still undecided when the recording ends: {attempts}."


def verdict(result: TraceResult) -> str:
    statuses = Counter(check.status for check in result.checks)
    checks, failing = counted(len(result.checks), "check"), statuses["fail"] + statuses["unfinished"]
    tally = [f"{failing:,} of {checks} failed" if failing else checks]
    tally += [counted(statuses["suspect"], "suspect")] if statuses["suspect"] else []
    tally += [f"{statuses['warn']:,} warned"] if statuses["warn"] else []
    tally += [f"{statuses['vacuous']:,} never exercised"] if statuses["vacuous"] else []
    if len(result.interfaces) > 1:
        tally[-1] += f" on {len(result.interfaces):,} interfaces"
    tally += [f"{counted(len(result.waits), 'wait')} still open"] if result.waits else []
    return f"{result.file}: {', '.join(tally)}"


def wait_lines(result: TraceResult, layout: Layout) -> Iterator[Text]:
    waits = result.waits
    if waits:
        advice = ", oldest first: that one is usually the cause" if len(waits) > 1 else ""
        heading = f"The trace ends with {counted(len(waits), 'wait')} still open{advice}."
        yield wrapped(heading, layout.width, "WAITING  ", "bold yellow")
        for wait in waits[: layout.most // 2]:
            yield wrapped(_wait(wait, result), layout.width, " " * 9, indent=11)
        if rest := waits[layout.most // 2 :]:
            yield entry("", and_more(len(rest)), layout)
        if not any(check.kind is CheckKind.WAIT for check in result.checks):
            yield entry("", "--param MAX_WAIT=n makes a wait of n cycles fail.", layout)
    inside = (_in_flight(words, result) for words in result.in_flight)
    yield from entries("inside", inside, len(result.in_flight), layout, "cyan")


def _wait(wait: Wait, result: TraceResult) -> str:
    verb = "has been stalled, waiting for" if wait.is_stall else "has waited for"
    behind = f", with {wait.requests - 1:,} more behind it" if wait.requests > 1 else ""
    span = f"since {when(result, wait.cycle, wait.time)}, for {counted(wait.cycles, 'cycle')}"
    return f"{wait.interface}: the {wait.waiter} {verb} {awaited(wait)} {span}{behind}"


def _in_flight(words: InFlight, result: TraceResult) -> str:
    return (
        f"{words.flow}: {counted(words.words, 'word')} in flight {_UNTIL[words.until]}, "
        f"from word {words.first_word}, which went in at {when(result, words.cycle, words.time)}"
    )


def machine_lines(result: TraceResult, layout: Layout) -> Iterator[Text]:
    for found in result.machines:
        yield from _machine_heading(found, layout)
        faults = [(fault.divergence.kind, _fault(fault, result)) for fault in found.faulty]
        yield from _arc_lines(faults, "faulty arc", "red", layout._replace(most=4 * layout.most))
        untaken = [str(arc) for arc, count in zip(found.machine.arcs, found.taken, strict=True) if not count]
        yield from _arc_lines([("untaken", arc) for arc in untaken], "untaken arc", "yellow", layout)


def _machine_heading(found: MachineResult, layout: Layout) -> Iterator[Text]:
    machine = found.machine
    taken = f"{sum(map(bool, found.taken))} of {counted(len(found.taken), 'arc')} taken"
    faulty = f", {len(found.faulty):,} faulty" if found.faulty else ""
    style = "red" if found.faulty else "green"
    yield _heading(machine.name, f"on {found.scope}: {taken}{faulty}", layout.width, style)
    shown = machine.state.text if machine.state and found.checked_by == "state" else "(by its outputs)"
    bound = {"clock": found.clock.name, "reset": condition_text(found.resets) or "none", "state": shown}
    yield _roles_line(bound, found.scope, layout.width)


def _fault(fault: FaultyArc, result: TraceResult) -> str:
    key = f" with key {fault.key}" if fault.key else ""
    return f"{fault.divergence}: {_how_often(fault.count)} {when(result, *fault.first)}{key}"


def _arc_lines(arcs: Sequence[tuple[str, str]], noun: str, style: str, layout: Layout) -> Iterator[Text]:
    for label, text in arcs[: layout.most]:
        yield wrapped(text, layout.width, f"  {label:<10} ", style)
    if rest := len(arcs[layout.most :]):
        yield wrapped(and_more(rest, noun), layout.width, " " * 13)
