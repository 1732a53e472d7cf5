"""The sentences that every form of report shares."""

from __future__ import annotations

import shlex

from traceguard.checks.results import Check, Reading, TraceResult, Violation
from traceguard.errors import counted
from traceguard.waves.source import format_time
from traceguard.waves.values import hexadecimal

_MOST_DIGITS = 16

Line = tuple[str, str, str]  # a label, its style, and the text after it


def when(result: TraceResult, cycle: int, time: int) -> str:
    parts = [] if result.timescale is None and cycle == time else [format_time(time, result.timescale)]
    parts += result.windows.position(cycle).phrases(cycle) if result.windows else []
    return f"cycle {cycle} ({', '.join(parts)})" if parts else f"cycle {cycle}"


def culprit(violation: Violation) -> str:
    if violation.blame == "race":
        return "probably the testbench, through a race"
    if violation.is_environments_fault:
        side = "" if violation.blame == "design" else f" (the {violation.blame})"
        return f"the environment{side}, which broke an assumption"
    return f"the {violation.blame}"


def caveat_facts(check: Check) -> dict[str, str]:
    """Why a suspect is no violation, and the options that settle it. Other checks have none of these."""
    if not (check.is_suspect and check.caveat):
        return {}
    _, reason, confirm, dismiss = check.caveat
    name = shlex.quote(check.interface)
    return {
        "unsure": reason,
        "confirm": (confirm or "--strict").replace("{interface}", name),
        "dismiss": dismiss or f"a waiver of {check.rule} on {check.interface} in traceguard.toml",
    }


def literal(bits: str) -> str:
    return bits if len(bits) == 1 else f"{len(bits)}'h{hexadecimal(bits)}"


def differing_bits(old: str, new: str, most: int) -> slice:
    """Whole hex digits, at most so many, that include the lowest bit that differs."""
    changed = [
        len(new) - 1 - place for place, pair in enumerate(zip(old, new, strict=True)) if pair[0] != pair[1]
    ]
    low = min(changed, default=0) // (4 * most) * 4 * most
    return slice(max(0, len(new) - low - 4 * most), len(new) - low)


def select_text(part: slice, width: int) -> str:
    return "" if part.stop - part.start == width else f"[{width - 1 - part.start}:{width - part.stop}]"


def describe(reading: Reading) -> str:
    label, old, new = reading
    part = differing_bits(old or new, new, _MOST_DIGITS)
    name = label + select_text(part, len(new))
    if old is None:
        return f"{name} is {literal(new[part])}"
    more = ", and higher bits changed too" if old[: part.start] != new[: part.start] else ""
    return f"{name} went from {literal(old[part])} to {literal(new[part])}{more}"


def telling_readings(violation: Violation) -> list[Reading]:
    """In a stall, what changed is the whole story. Elsewhere, every value that the rule judged counts."""
    readings = list(dict.fromkeys(violation.readings))  # aliases read alike
    return [reading for reading in readings if reading.old is not None or not violation.stalled_since]


def race_advice(violation: Violation) -> str:
    sign = violation.race_sign or (
        "every failure follows an edge in whose own timestamp the receiver turned ready, "
        "and the design may have seen that"
    )
    return (
        f"Suspect a race in the testbench: {sign}. If so, drive inputs with <=, or check with "
        f"{violation.cure}"
    )


def message(violation: Violation) -> str:
    """The whole violation in a line."""
    readings = "; ".join(map(describe, telling_readings(violation)[:4]))
    text = f"{violation.summary}: {readings}" if readings else violation.summary
    if violation.is_environments_fault:
        text = f"the environment broke an assumption: {text}"
    return f"{race_advice(violation)}. As sampled, {text}" if violation.cure else text


def and_more(count: int, noun: str = "") -> str:
    """The end of a list that was cut short."""
    rest = counted(count, f"more {noun}") if noun else f"{count:,} more"
    return f"and {rest}; --verbose lists them"


def no_formula(cell: str) -> str:
    """Quoted, if a spreadsheet would run it."""
    return f"'{cell}" if cell.lstrip().startswith(("=", "+", "-", "@")) else cell
