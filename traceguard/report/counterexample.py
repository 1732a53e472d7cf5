"""A model's path to a violation, as a waveform."""

from __future__ import annotations

import re
from typing import TextIO

from vcd import VCDWriter

from traceguard.formal.exploration import Counterexample
from traceguard.formal.space import Space
from traceguard.formal.visits import signal_names

_NANOSECONDS_PER_MOVE = 10


def write_vcd(violation: Counterexample, space: Space, file: TextIO) -> None:
    """Write the path as a VCD. The wires have their own scope, so a pack takes nothing else for payload."""
    top, names = _word(space.model.name), signal_names(space)
    comment = violation.message.replace("$", "")
    with VCDWriter(file, timescale="1 ns", date="", comment=comment, version="traceguard explore") as writer:
        variables = {}
        for each in space.variables:
            name = names[each.name] if names[each.name].isidentifier() else each.name
            if each.kind == "machine":
                variables[each.name] = writer.register_var((top, "model"), name, "string")
            else:
                scope = (top,) if each.kind == "wire" else (top, "model")
                variables[each.name] = writer.register_var(scope, name, "wire", each.bits)
        for count, state in enumerate(violation.states):
            for name, value in space.values(state).items():
                written = _word(value) if isinstance(value, str) else value
                writer.change(variables[name], count * _NANOSECONDS_PER_MOVE, written)
        writer.flush(len(violation.states) * _NANOSECONDS_PER_MOVE)


def _word(text: str) -> str:
    return re.sub(r"\W", "_", text)
