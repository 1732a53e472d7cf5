"""The catalogue of what a report may say beside its violations. Each entry has a code and a level.

A `Diagnostic` is a code with its arguments. It stays a record until something prints it.
"""

from __future__ import annotations

import string
from collections.abc import Iterable, Mapping
from enum import Enum, IntEnum
from typing import Any, NamedTuple

from traceguard.text import counted, listed

NAMING_IT = "--interface {interface}"


class Level(IntEnum):
    """How much a finding means."""

    SKIPPED = 0  # a name or a file was left out
    NOTE = 1  # nothing is wrong
    WARNING = 2  # the protocol allows it
    SUSPECT = 3  # it may be a bug, but nobody promised the rule
    VIOLATION = 4


SKIPPED, NOTE, WARNING, SUSPECT, VIOLATION = Level


class Code(Enum):
    """A kind of diagnostic. A protocol's module may subclass this for its own.

    `confirm` is the option that makes a suspect a violation, and `dismiss` the one that clears it.
    """

    def __init__(self, level: Level, template: str, confirm: str = "--strict", dismiss: str = "") -> None:
        self.level, self.template, self.confirm, self.dismiss = level, template, confirm, dismiss

    def __call__(self, subject: str = "", **arguments: object) -> Diagnostic:
        return Diagnostic(self, subject, arguments)

    def __str__(self) -> str:
        return self.name.lower()


class Diagnostic(NamedTuple):
    """A code with its arguments. `subject` is the interface, signal or file that it is about, if any."""

    code: Code
    subject: str = ""
    arguments: Mapping[str, object] = {}

    def __str__(self) -> str:
        return self.filled(self.code.template)

    def filled(self, template: str, **more: object) -> str:
        """One of the code's templates, with the arguments in their places."""
        return _Wording().format(template, subject=self.subject, **self.arguments, **more)


class _Wording(string.Formatter):
    """Formats `{names:and}` and `{names:or}` as lists, and `{count:#edge}` as `3 edges`."""

    def format_field(self, value: Any, format_spec: str) -> str:
        if format_spec in ("and", "or"):
            return listed(value, format_spec)
        return counted(value, format_spec[1:]) if format_spec[:1] == "#" else format(value, format_spec)


class Caveat(Code):
    """Why the failures of a check are no violations. Naming the interface lifts those that say so."""

    INNER_PAIR = (
        SUSPECT,
        "an inner pair may be a pipeline control, whose transfers the design cancels on purpose",
        NAMING_IT,
    )
    NEVER_TRANSFERS = (
        SUSPECT,
        "it never transfers, while others do, so these may not be a handshake",
        NAMING_IT,
    )
    RIVAL_PAIRING = (
        SUSPECT,
        "{valid} with {ready} keeps the rules, and may be the real pairing",
        "{bind_this}",
        "{bind_rival}",
    )
    GUESSED_PAYLOAD = SUSPECT, "{signals:and} may not be payload", f"{NAMING_IT} --bind {{role}}=..."
    OTHER_CONVENTION = (
        SUSPECT,
        "it may follow another convention, as an arbiter's clients do",
        "--rules {protocol}",
    )
    OTHER_RESET = SUSPECT, "that side may have another reset", NAMING_IT, "--reset with that side's own"
    PARTIAL_PORT = SUSPECT, "these handshakes have no address, and may not be a whole port", NAMING_IT
    NO_READY = SUSPECT, "it has no ready and never transfers, so it may not be in use", NAMING_IT
    INNER_STAGE = SUSPECT, "it may be a stage behind a port, which is checked by itself", NAMING_IT
    SPARE_PORT = SUSPECT, "its manager never asks, while others do, so it may not be in use", NAMING_IT
    MID_TRAFFIC = SUSPECT, "the trace starts in mid-traffic, so an earlier request may still have been open"
    STOPPED_EARLY = SUSPECT, "the rest of the trace may change its binding", "a run without --first"
    MAY_WITHDRAW = (
        WARNING,
        "it is named as in {convention}, where a sender may withdraw or change a transfer",
        NAMING_IT,
    )
    UNCONNECTED = WARNING, "its valid is not connected, so it may not be in use", NAMING_IT
    UNDRIVEN = WARNING, "neither side ever drives it, so it may not be in use", NAMING_IT
    TIED_OFF = WARNING, "its handshake is tied off, so it may not be in use", NAMING_IT
    NEVER_REQUESTED = WARNING, "nothing is ever requested, so it may not be in use", NAMING_IT
    RULE_WARNS = WARNING, "{reason}"
    WAIVED = WARNING, "it is waived: {reasons}"
    SEVERITY_SET = WARNING, "its severity is set so"


class Notice(Code):
    """What is worth knowing about a run, and what it left out."""

    NO_CLOCK = WARNING, "{subject} was not {verb}: no clock ticks for it{tried}. Name one with --clock."
    ALWAYS_IN_RESET = (
        WARNING,
        "{subject} was not {verb}: it is in reset ({reset}) throughout. "
        "If that is wrong, give the condition that is true in reset with --reset.",
    )
    UNKNOWN_RESET = (
        WARNING,
        "{subject} was in use, but not checked, while its reset ({reset}) was x or z. "
        "To check it there too, give --reset a condition with `===`.",
    )
    CHANGED_AT_END = (
        WARNING,
        "The trace ends one edge before {rule} would fail on {subject}: {signals:and} changed after the "
        "last edge. Run the simulation a cycle longer.",
    )
    FAILS_AT_END = (
        WARNING,
        "The trace ends one edge before {rule} would fail on {subject}: {summary}. "
        "Run the simulation a cycle longer.",
    )
    RIVAL_FAILS = (
        WARNING,
        "{rival_valid} with {rival_ready} breaks the stability rules, but {valid} with {ready} keeps them, "
        "and a trace does not tell which pairing is meant. To check the first: {bind_rival}",
    )
    CLOCKLESS_WAIT = WARNING, "MAX_WAIT counts clock cycles, so clockless handshakes are not held to it."
    TRUNCATED = WARNING, "The file is truncated ({reason}), and was read as far as it goes."
    IDLE_CLOCK = WARNING, "The clock {subject} never ticks, so its assertions were not checked."
    IDLE_MACHINE_CLOCK = WARNING, "{subject} was not replayed: its clock {clock} never ticks."
    OTHER_PARAMETER = (
        WARNING,
        "{subject} is {value} in the trace, but the assertions were checked with their file's {default}. "
        "Give --param {name}={value}.",
    )
    UNKNOWN_RADIX = (
        WARNING,
        "The file does not tell the radix of {signals:and}. The verdict is the same in any, but the values "
        "shown may not be.",
    )
    COARSE_CAPTURE = (
        WARNING,
        "The capture is too coarse to be sure at {count:#edge} of {subject}, first at cycle {cycle} "
        "({time}): {signals:or} changed in the clock's own sample, and the value before it was taken. "
        "Sample faster, or take the new value with --sample-after.",
    )
    EMPTY_FLOW = (
        WARNING,
        "--flow {subject} compared nothing: {words_in:#word} went in and {words_out:,} came out. {cause}"
        "Are these the two ends, source first?",
    )
    FLOW_ABANDONED = WARNING, "The ends of {subject} differ so often that the rest was not compared."
    FLOW_UNALIGNED = WARNING, "In a segment that starts in mid-traffic, {subject} never fell into step."
    NO_STATE_SIGNAL = WARNING, "The trace has no {state}, so {subject} is checked by its outputs.{advice}"
    DEAD_ARC = WARNING, "{place}: {arc} can never be taken, since {reason}."
    NO_ARC_TAKEN = WARNING, "No arc of {subject} ever applied. Does the test drive its events?"
    UNKNOWN_EVENT = WARNING, "An event of {subject} was x or z at {count:#edge}, and was taken as false."
    UNKNOWN_MACHINE_RESET = (
        WARNING,
        "The reset of {subject} was x or z at {count:#edge} after its release. There, the initial state was "
        "accepted as well as the expected one.",
    )
    UNKNOWN_KEY = (
        WARNING,
        "The key of {subject} was x or z at {count:#event}. "
        "After each, every key started again from the next state that it showed.",
    )

    FLUSHED = (
        NOTE,
        "{interfaces:and}: stability was not checked while {flushes:or} was active. If that must not drop a "
        "stalled transfer, give the reset alone, with --reset.",
    )
    STARTS_IN_MID_TRAFFIC = (
        NOTE,
        "No reset comes before the traffic on {interfaces:and}, so the trace may start in mid-traffic. "
        "A response or a burst's length may then be due to an earlier request.",
    )
    FLOW_INTACT = NOTE, "{count:#word} came through {subject} intact ({fields})."
    OUTPUTS_UNCHECKED = NOTE, "The trace has the state of {subject}, so its outputs were not checked."
    COVERED = NOTE, "Covered: {covers}."
    NEVER_COVERED = NOTE, "Never covered: {covers}."
    ASSUMED = NOTE, "{assumption}"
    EVERY_CYCLE_STORED = (
        NOTE,
        "This assumes that the analyser stored every cycle. Capture control and storage qualifiers may "
        "leave no mark in an export.",
    )
    FIRST_ONLY = NOTE, "--first stopped the check at {time}."
    DECODED_IN_PART = (
        NOTE,
        "Decoding began in mid-traffic, at {time}, which can misplace the bounds of a burst. "
        "`traceguard transfers` decodes from the start.",
    )

    COUNT_NAME = SKIPPED, "the name is that of a count"
    COPY_NAME = SKIPPED, "the name is that of a copy, which need not keep the protocol"
    UNPAIRED_NAME = SKIPPED, "no {role} goes with the name"
    AMBIGUOUS_PORT = (
        SKIPPED,
        "its `i_` or `o_` may mark a direction or a whole port, so its bus needs --bind",
    )
    TAKEN_READY = SKIPPED, "its ready is another handshake's"
    CLOCKING_BLOCK = SKIPPED, "it is a clocking block's late copy of the signal one scope up"
    IGNORED_RESET = (
        SKIPPED,
        "it is named like a reset of {interface}, but is tied off, "
        "or the traffic goes on while it is asserted",
    )
    SAVED_SLICE = SKIPPED, "it is a slice that --save wrote"
    OTHER_FILE = SKIPPED, "the name is not a trace's"
    HIDDEN_FOLDER = SKIPPED, "it is a hidden folder"
    CLOSED_FORMAT = SKIPPED, "it is {format}"


def weakest(caveats: Iterable[Diagnostic]) -> Diagnostic | None:
    """The caveat that counts, which is the first of those with the lowest level."""
    return min(caveats, key=lambda caveat: caveat.code.level, default=None)


def level_of(caveats: Iterable[Diagnostic], is_strict: bool) -> Level:
    """What a broken rule amounts to. This alone decides among violation, suspect and warning."""
    level = min((caveat.code.level for caveat in caveats), default=VIOLATION)
    return VIOLATION if is_strict and level is SUSPECT else level
