"""The sentences that every form of report shares."""

from __future__ import annotations

import shlex
from collections.abc import Mapping, Sequence

from traceguard.binding.binding import BoundSignal
from traceguard.checks.observations import Check, Coincidence, Reading, Violation
from traceguard.protocols.traffic import Wait
from traceguard.results.result import TraceResult
from traceguard.text import counted
from traceguard.waves.source import format_time
from traceguard.waves.values import hexadecimal

_MOST_DIGITS = 16

Line = tuple[str, str, str]  # a label, its style, and the text after it


def when(result: TraceResult, cycle: int, time: int) -> str:
    """A moment in words, such as `cycle 12 (125 ns)`."""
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
    caveat, name = check.caveat, shlex.quote(check.interface)
    confirm = caveat.filled(caveat.code.confirm, interface=name)
    dismiss = caveat.filled(caveat.code.dismiss, interface=name)
    waiver = f"a waiver of {check.rule} on {check.interface} in traceguard.toml"
    return {"unsure": str(caveat), "confirm": confirm, "dismiss": dismiss or waiver}


def cause(coincidence: Coincidence, failures: int) -> str:
    """The sentence for a control signal that comes with every failure."""
    signal, level, cycles_before, compared, other_stalls, at_level = coincidence
    which = f"each of the first {compared} failures" if failures > compared else "every failure"
    moment = f"{'in the cycle before' if cycles_before else 'at'} {which}"
    return (
        f"{signal.path} is {'high' if level else 'low'} {moment}, "
        f"and for {at_level:,} of the {other_stalls:,} other stalled cycles"
    )


def awaited(wait: Wait) -> str:
    return f"{wait.awaited} ({facts})" if (facts := str(wait.request)) else wait.awaited


def signal_texts(signals: Mapping[str, Sequence[BoundSignal]]) -> dict[str, str]:
    """Each role's signal, as `--bind` would take it."""
    paths = {role: [signal.path for signal in own] for role, own in signals.items()}
    return {role: own[0] if len(own) == 1 else f"{{{', '.join(own)}}}" for role, own in paths.items()}


def literal(bits: str) -> str:
    return bits if len(bits) == 1 else f"{len(bits)}'h{hexadecimal(bits)}"


def differing_bits(old: str, new: str, most: int) -> slice:
    """The slice of at most `most` whole hex digits that includes the lowest bit that differs."""
    pairs = enumerate(zip(reversed(old), reversed(new), strict=True))
    lowest = next((place for place, (before, after) in pairs if before != after), 0)
    low = lowest // (4 * most) * 4 * most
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
    """The values worth showing: in a stall those that changed, and elsewhere all that the rule judged."""
    readings = list(dict.fromkeys(violation.readings))  # aliases read alike
    return [reading for reading in readings if reading.old is not None or not violation.stalled_since]


def race_advice(violation: Violation) -> str:
    sign = violation.race_sign or (
        "every failure follows an edge in whose own timestamp the receiver turned ready, "
        "and the design may have seen that"
    )
    cure = " ".join(f"--sample-after {signal.path}" for signal in violation.raced)
    return f"Suspect a race in the testbench: {sign}. If so, drive inputs with <=, or check with {cure}"


def message(violation: Violation) -> str:
    """The whole violation in a line."""
    readings = "; ".join(map(describe, telling_readings(violation)[:4]))
    text = f"{violation.summary}: {readings}" if readings else violation.summary
    if violation.is_environments_fault:
        text = f"the environment broke an assumption: {text}"
    return f"{race_advice(violation)}. As sampled, {text}" if violation.raced else text


def and_more(count: int, noun: str = "") -> str:
    """The end of a list that was shortened."""
    rest = counted(count, f"more {noun}") if noun else f"{count:,} more"
    return f"and {rest}; --verbose lists them"
