"""Values as people read them."""

import re
from collections.abc import Sequence

import numpy as np

from traceguard.waves.hierarchy.signals import TEXT_WIDTH, Signal
from traceguard.waves.logic import Logic, numbers, words

_VALUE_PLANE = str.maketrans("xzuwhl-", "0100100")
_UNKNOWN_PLANE = str.maketrans("01xzuwhl-", "001111001")


def planes_of_bits(bits: str) -> tuple[int, int]:
    """The value and the unknown bits of lower-case digits such as `01xz`, VHDL's included."""
    return int(bits.translate(_VALUE_PLANE), 2), int(bits.translate(_UNKNOWN_PLANE), 2)


def packed_texts(texts: Sequence[bytes]) -> Logic:
    size = TEXT_WIDTH // 8
    packed = b"".join(text[:size][::-1].ljust(size, b"\0") for text in texts)
    return Logic(TEXT_WIDTH, np.frombuffer(packed, "<u8").reshape(len(texts), size // 8))


def unpacked_text(values: Logic, row: int) -> str:
    """The characters of a string or real, with VCD's octal escapes undone."""
    single = values[np.array([row])]
    if single.is_unknown()[0]:
        return "x"
    packed = words(single.value)[0, ::-1].astype(">u8").tobytes().lstrip(b"\0")
    unescaped = re.sub(rb"\\([0-3][0-7]{2})", lambda code: bytes([int(code[1], 8)]), packed)
    return unescaped.decode(errors="replace")


def python_value(signal: Signal, values: Logic, row: int) -> str | float:
    if not signal.is_text:
        return values.text(row) if signal.width else ""
    text = unpacked_text(values, row)
    try:
        return float(text) if signal.kind == "real" else text
    except ValueError:  # MyHDL declares its enumerations as reals
        return text


def hexadecimal(bits: str) -> str:
    """Write bits as `%h` does: a digit is x or z if all its bits are, and X or Z if only some are."""
    digits = []
    for end in range(len(bits), 0, -4):
        nibble = bits[max(0, end - 4) : end]
        unknown = next((state for state in "xz" if state in nibble), None)
        if unknown is None:
            digits.append(f"{int(nibble, 2):x}")
        else:
            digits.append(unknown.upper() if nibble.strip(unknown) else unknown)
    return "".join(reversed(digits))


def as_texts(values: Logic) -> list[str]:
    """Write each row of a column in hexadecimal, at full width."""
    texts = list(map(f"{{:0{(values.width + 3) // 4}x}}".format, numbers(values.value).tolist()))
    for row in np.flatnonzero(values.is_unknown()).tolist():
        texts[row] = hexadecimal(values.text(row))
    return texts
