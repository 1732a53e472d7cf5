"""All of a trace's findings in a few lines. Repeats are counted, not listed."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from rich.text import Text

from traceguard.binding.caveats import Skipped
from traceguard.checks.results import SEVERITY, Check, Interface, TraceResult
from traceguard.errors import counted, listed, printable
from traceguard.report.layout import STYLES, Layout, wrapped
from traceguard.report.wording import and_more, when

_LABELS = {"fail": "fail", "unfinished": "unmet", "suspect": "suspect", "warn": "warning"}


def entry(label: str, text: str, layout: Layout, style: str = "") -> Text:
    return wrapped(text, layout.width, f"{label:<8} ", style)


def failure_lines(result: TraceResult, layout: Layout) -> Iterator[Text]:
    checks = sorted(
        (check for check in result.checks if check.status in _LABELS), key=lambda check: check.urgency
    )
    for check in checks[: layout.most]:
        yield entry(_LABELS[check.status], describe_failure(check, result), layout, STYLES[check.status])
    if rest := checks[layout.most :]:
        rules = listed(f"{count} of {rule}" for rule, count in Counter(check.rule for check in rest).items())
        yield entry("", f"and {len(rest)} more ({rules}); --verbose lists them", layout)


def describe_failure(check: Check, result: TraceResult) -> str:
    subject, first = f"{check.rule} on {check.interface}", check.first_violation
    if first is None:
        since = f", the oldest since {when(result, *check.oldest_pending)}" if check.oldest_pending else ""
        text = f"{subject}: the trace ends with {counted(check.pending, 'attempt')} still owed{since}"
    else:
        times = "once, at" if check.failures == 1 else f"{check.failures:,} times, first at"
        text = f"{subject}: {times} {when(result, first.cycle, first.time)}"
    if check.waived and check.status != "warn":
        text += f"; {check.waived:,} more waived ({'; '.join(waiver.reason for waiver in check.waivers)})"
    return (
        f"{text}. Only a warning, since {check.caveat.reason}"
        if check.caveat and check.status == "warn"
        else text
    )


def interface_lines(result: TraceResult, layout: Layout) -> Iterator[Text]:
    """Those in trouble come first, and idle ones last."""
    worst = {check.interface: check for check in sorted(result.checks, key=lambda c: c.urgency, reverse=True)}
    urgency = {name: check.urgency for name, check in worst.items()}
    interfaces = sorted(
        result.interfaces,
        key=lambda found: (urgency.get(found.name, (len(SEVERITY), 0)), not found.transfers),
    )
    for interface in interfaces[: layout.most]:
        status = worst[interface.name].status if interface.name in worst else "vacuous"
        yield from binding_lines(interface, layout.width, STYLES[status])
    if rest := interfaces[layout.most :]:
        transfers = counted(sum(interface.transfers for interface in rest), "transfer")
        text = f"and {counted(len(rest), 'more interface')}, with {transfers}; --verbose lists them"
        yield wrapped(text, layout.width)


def binding_lines(interface: Interface, width: int, style: str) -> Iterator[Text]:
    """What an interface was bound to, with its own scope left out of the names."""
    traffic = f"{counted(interface.transfers, 'transfer')}, {counted(interface.stalls, 'stalled cycle')}"
    heading = wrapped(f"{interface.name} ({interface.protocol}): {traffic}", width, indent=2)
    heading.stylize(style, 0, len(printable(interface.name)))
    yield heading
    scope = interface.name.rpartition(".")[0]
    signals = {role: _without_aliases(text) for role, text in interface.signals.items()}
    bound = {"clock": interface.clock, "reset": interface.reset or "none"}
    bound |= {"signals": pattern} if (pattern := _pattern_of(interface, scope)) else signals
    parts = [
        f"{role}={text.replace(f'{scope}.', '') if scope else text}" for role, text in bound.items() if text
    ]
    yield wrapped("  ".join(parts), width, "  ")


def _pattern_of(interface: Interface, scope: str) -> str | None:
    """A bus has too many signals to spell out, where they share a prefix or lie in two structs."""
    paths = interface.signals.values()
    if len(paths) > 3 and all(path.lower().startswith(f"{interface.name}_".lower()) for path in paths):
        return f"{interface.name}_*"
    inner = [path.removeprefix(f"{scope}.").partition(".") for path in paths]
    structs = dict.fromkeys(f"{struct}.*" for struct, _, _ in inner)
    is_in_structs = len(structs) == 2 and all(field for _, _, field in inner)
    return ",".join(structs) if len(paths) > 8 and is_in_structs else None


def _without_aliases(signals: str) -> str:
    """Of `{tb.data, tb.u.data}`, only the first is news."""
    if not re.fullmatch(r"\{[^{}]*\}", signals):
        return signals
    by_name: dict[str, str] = {}
    for path in signals[1:-1].split(", "):
        by_name.setdefault(path.rpartition(".")[2], path)
    text = ", ".join(by_name.values())
    return f"{{{text}}}" if len(by_name) > 1 else text


def note_lines(result: TraceResult, layout: Layout) -> Iterator[Text]:
    for warning in result.warnings[: layout.most]:
        yield entry("warning", warning, layout, "yellow")
    if rest := result.warnings[layout.most :]:
        yield entry("", and_more(len(rest)), layout)
    for note in (*result.notes, *_unexercised(result, layout.most // 2), *_pending(result, layout.most)):
        yield entry("note", note, layout, "cyan")
    yield from skipped_lines(result.skipped, "signal", layout)


def skipped_lines(skipped: Sequence[Skipped], noun: str, layout: Layout) -> Iterator[Text]:
    """A count of what was left out or, with `--verbose`, each name under its reason."""
    if skipped and not layout.is_verbose:
        names = listed((each.name for each in skipped), most=1)
        text = f"{counted(len(skipped), noun)} skipped: {names}; --verbose says why."
        yield entry("note", text, layout, "cyan")
        return
    by_reason: dict[str, list[str]] = {}
    for name, reason in skipped:
        by_reason.setdefault(reason, []).append(name)
    for reason, own in by_reason.items():
        yield entry("skipped", f"{listed(own, most=layout.most)}: {reason}.", layout, "cyan")


def _unexercised(result: TraceResult, most: int) -> Iterator[str]:
    interfaces = {interface.name: interface for interface in result.interfaces}
    by_reason: dict[str, list[Check]] = {}
    for check in result.checks:
        if check.status == "vacuous" and check.kind not in ("machine", "cover"):  # they have their own words
            by_reason.setdefault(_why_vacuous(interfaces.get(check.interface)), []).append(check)
    for reason, checks in by_reason.items():
        rules = list(dict.fromkeys(check.rule for check in checks))
        where = listed(dict.fromkeys(check.interface for check in checks), most=most)
        verb = "was" if len(rules) == 1 else "were"
        yield f"{listed(rules, most=most)} {verb} never exercised on {where}: {reason}."
    if bare := [found.name for found in result.interfaces if found.lacks_payload and found.transfers]:
        names = listed(bare, most=most)
        yield f"No payload was found for {names}. If there is one, name it with --bind data=..."


def _why_vacuous(interface: Interface | None) -> str:
    if interface is None:
        return "the antecedent never matched"
    if interface.stalls:
        return "that kind of traffic never came"
    return "the receiver never stalled, which hides every hold bug" if interface.transfers else "it was idle"


def _pending(result: TraceResult, most: int) -> Iterator[str]:
    names = {interface.name for interface in result.interfaces}
    waiting = [c for c in result.checks if c.pending and c.interface not in names and not c.is_unfinished]
    waiting = [check for check in waiting if check.kind != "flow"]  # those are listed as in flight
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
