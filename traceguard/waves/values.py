"""One value of a column, as people read it."""

import re

import numpy as np

from traceguard.waves.logic import Logic, words
from traceguard.waves.signals import Signal


def unpacked_text(values: Logic, row: int) -> str:
    """The characters of a string or real, with VCD's octal escapes undone."""
    single = values[np.array([row])]
    if single.is_unknown()[0]:
        return "x"
    packed = words(single.value)[0, ::-1].astype(">u8").tobytes().lstrip(b"\0")
    return re.sub(rb"\\([0-3][0-7]{2})", lambda code: bytes([int(code[1], 8)]), packed).decode(
        errors="replace"
    )


def python_value(signal: Signal, values: Logic, row: int) -> str | float:
    if not signal.is_text:
        return values.text(row) if signal.width else ""
    text = unpacked_text(values, row)
    try:
        return float(text) if signal.kind == "real" else text
    except ValueError:  # MyHDL declares its enumerations as reals
        return text


def hexadecimal(bits: str) -> str:
    """As `%h` shows them: a digit is x or z if all its bits are, and X or Z if only some are."""
    digits = []
    for end in range(len(bits), 0, -4):
        nibble = bits[max(0, end - 4) : end]
        unknown = next((state for state in "xz" if state in nibble), None)
        if unknown is None:
            digits.append(f"{int(nibble, 2):x}")
        else:
            digits.append(unknown.upper() if nibble.strip(unknown) else unknown)
    return "".join(reversed(digits))
