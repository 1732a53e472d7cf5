"""The plain Python twins of operations for which `compiler` emits a single instruction."""

from functools import cache

from traceguard.kernels.dispatch import Bytes, Indexes, Ints

GOLDEN_RATIO = 0x9E3779B97F4A7C15 - (1 << 64)  # of 2**64; multiplying by it spreads keys evenly

_SIGN = 1 << 63
_WORD = (1 << 64) - 1


def _signed(word: int) -> int:
    return ((word & _WORD) ^ _SIGN) - _SIGN


@cache
def _digit_table(low: int, high: int) -> bytes:
    return bytes(b"01"[low <= byte <= high] for byte in range(256))


def bytes_between(text: Bytes, start: int, low: int, high: int) -> int:
    """A mask whose bit i tells whether `low <= text[start + i] <= high`, for 64 bytes."""
    text[start + 63]  # fail here, since the compiled twin would read out of bounds
    return _signed(int(bytes(text[start : start + 64]).translate(_digit_table(low, high))[::-1], 2))


def load_word(text: Bytes, start: int) -> int:
    """Read eight bytes as a word, the first one lowest."""
    text[start + 7]
    return int.from_bytes(text[start : start + 8], "little", signed=True)


def store_word(text: Bytes, start: int, word: int) -> int:
    text[start + 7]
    text[start : start + 8] = word.to_bytes(8, "little", signed=True)
    return 0


def count_ones(word: int) -> int:
    return (word & _WORD).bit_count()


def trailing_zeros(word: int) -> int:
    return (word & -word).bit_length() - 1 if word else 64


def clear_lowest(word: int) -> int:
    return _signed(word & (word - 1))


def prefetch(array: Ints | Indexes, at: int) -> int:
    """Hint that this element will soon be written. It need not exist."""
    return 0


def list_ones(word: int, base: int, places: Indexes, at: int) -> int:
    """Write `base` plus the place of each 1 from `at` on, and return where that ends. It may write all 64.

    Processors without an instruction for it compile this loop.
    """
    places[at + 63]
    end = at + count_ones(word)
    while True:
        for offset in range(8):  # writing too many is cheaper than a loop of unpredictable length
            places[at + offset] = base + trailing_zeros(word)
            word = clear_lowest(word)
        if not word:
            return end
        at += 8


def reverse_bits(word: int) -> int:
    return _signed(int(f"{word & _WORD:064b}"[::-1], 2))


def shift_left(word: int, count: int) -> int:
    """Shift left by a count from 0 to 63, dropping the bits that leave the word."""
    return _signed(word << count)


def shift_right(word: int, count: int) -> int:
    """Shift right by a count from 0 to 63, filling with zeros."""
    return _signed((word & _WORD) >> count)


def low_bits(word: int, count: int) -> int:
    """Keep the lowest `count` bits, from 0 to 64."""
    return _signed(word & ((1 << count) - 1))


def multiply(left: int, right: int) -> int:
    return _signed(left * right)
