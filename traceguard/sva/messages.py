"""Fill in the values of `$error("...", values)`."""

from __future__ import annotations

from typing import NamedTuple

from traceguard.sva.expr import Expr
from traceguard.waves.values import hexadecimal

_WIDEST_DECIMAL = 4096  # bits


class MessageField(NamedTuple):
    """A value in a message."""

    letter: str  # as in %d
    size: str  # as in %0d and %4h; empty for the value's full width
    value: Expr | None  # None for the time of the failure
    signed: bool = False
    names: tuple[tuple[int, str], ...] = ()  # of an enumeration

    def text(self, bits: str) -> str:
        """As `$display` shows it, but that a decimal is padded only on request."""
        if self.letter in "bhxo":
            digits = bits if self.letter == "b" else _octal(bits) if self.letter == "o" else hexadecimal(bits)
            return (digits.lstrip("0") or "0").rjust(int(self.size), "0") if self.size else digits
        if bits.strip("01"):
            return "x" if "x" in bits else "z"
        number = int(bits, 2)
        if self.letter in "sp" and self.names:
            return dict(self.names).get(number, str(number))
        if self.letter in "sc":
            return number.to_bytes((len(bits) + 7) // 8, "big").lstrip(b"\0").decode(errors="replace")
        if self.signed and bits[0] == "1":
            number -= 1 << len(bits)
        return f"{number:#x}" if len(bits) > _WIDEST_DECIMAL else str(number).rjust(int(self.size or 0))


def _octal(bits: str) -> str:
    return "".join(hexadecimal(bits[max(0, end - 3) : end]) for end in range(len(bits), 0, -3))[::-1]
