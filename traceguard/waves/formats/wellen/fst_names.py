"""The scopes and variables of an FST, from its section of names.

pywellen drops bit ranges, garbles Verilator's nested arrays, and needs a Python object for each variable.
The layout is that which `fstReaderIterateHier` reads in GTKWave's fstapi.c.
"""

from __future__ import annotations

import numpy as np

from traceguard.kernels import Bytes, Indexes, Ints, inline, kernel
from traceguard.kernels.bits import bytes_between, trailing_zeros
from traceguard.kernels.numbering import Numbering
from traceguard.kernels.texts import Texts, key_of
from traceguard.waves.hierarchy.declarations import (
    MAX_DEPTH,
    MAX_HEADER,
    Declarations,
    DeclarationsBuilder,
    Form,
)
from traceguard.waves.hierarchy.signals import MAX_WIDTH, TEXT_KINDS, TEXT_WIDTH, Kind

_PADDING = 128  # zeros, which end every field of an entry that is cut short
_ROWS = 1 << 13  # of variables, or of scopes, in one call of the kernel

# An entry starts with one of these tags, or with a variable's type.
_LAST_TYPE, _ATTRIBUTE, _ATTRIBUTE_END, _SCOPE, _UPSCOPE = 29, 252, 253, 254, 255
_PORT, _SIGNED = 18, (1, 24, 25, 26, 27)
_REAL, _NET, _STRING = 3, 16, 21
_KINDS: dict[int, Kind] = {2: "parameter", 3: "real", 4: "real", 20: "real", 21: "string", 29: "real"}
_MODULE, _ARRAY = 0, 22  # types of scope; an array's variables repeat its name
_NO_NAME = int.from_bytes(b"$end", "little")  # what vcd2fst makes of a scope without one
_SPACE, _BRACKET = b" ["

_PAUSED, _ENDED, _DAMAGED, _TOO_DEEP = range(4)
# The columns that the kernel fills. A name takes two: where it starts, and where it ends.
_REFERENCE, _HOLDER, _WIRE, _SCOPE_NAME, _PARENT, _COLUMNS = 0, 2, 3, 4, 6, 7
_VARIABLES, _SCOPES, _AT, _DEPTH, _LATEST_SCOPE, _WIRES, _STATE_SIZE = range(7)
# An open scope's row: its own name, the depth at which its whole name begins, and the numbers of the scopes
# that get its members and its elements. An element has a name such as `[2]`, which continues the scope's.
_START, _END, _FIRST, _FOR_MEMBERS, _FOR_ELEMENTS, _OPEN_ROW = range(6)


class NamesError(Exception):
    """A section of names cannot be read. The message says why."""


def read_names(section: bytes) -> Declarations:
    padded = np.frombuffer(section + bytes(_PADDING), np.uint8)
    names, table = np.empty(2 * len(section) + 32, np.uint8), np.empty((_COLUMNS, _ROWS), np.int32)
    opened, state = np.zeros((MAX_DEPTH + 1, _OPEN_ROW), np.int32), np.zeros(_STATE_SIZE, np.int64)
    builder, forms, form_keys = DeclarationsBuilder(), Numbering(1), np.empty(_ROWS, np.int64)
    outcome, spelt = _PAUSED, 0
    while outcome == _PAUSED:
        outcome = _read_entries(padded, len(section), opened, state, names, table, form_keys)
        variables, scopes = table[:, : state[_VARIABLES]], table[:, : state[_SCOPES]]
        size = int(max([0, *variables[_REFERENCE + 1, -1:], *scopes[_SCOPE_NAME + 1, -1:]]))
        if (spelt := spelt + size) > MAX_HEADER:
            raise NamesError(f"its names pass the limit of {MAX_HEADER >> 30} GiB")
        text, form_of = names[: size + 8].tobytes(), forms.numbers(form_keys[: state[_VARIABLES]])
        references = Texts(text, variables[_REFERENCE], variables[_REFERENCE + 1])
        builder.add_variables(variables[_HOLDER], references, form_of, variables[_WIRE])
        builder.add_scopes(scopes[_PARENT], Texts(text, scopes[_SCOPE_NAME], scopes[_SCOPE_NAME + 1]))
    if outcome == _TOO_DEEP:
        raise NamesError(f"its scopes are nested more than {MAX_DEPTH} deep")
    if outcome == _DAMAGED:
        raise NamesError(f"byte {state[_AT]} of its names starts no entry")
    return builder.finish([_form(key >> 32, key & 0xFFFFFFFF) for key in forms.rows[:, 0].tolist()])


def plain_names(table: Declarations) -> bytes:
    """A section that declares each wire once, in order, and all under one name that has no range."""
    wires = np.arange(table.wires.max() + 1, dtype=np.int32)
    entries = list(map(_plain_entry, table.forms))
    return b"".join([entries[form] for form in table.form_of[table.first_rows(wires)].tolist()])


def _plain_entry(form: Form) -> bytes:
    type_code, length = {"real": (_REAL, 8), "string": (_STRING, 0)}.get(form.kind, (_NET, form.width))
    in_three_bytes = length & 127 | 128, length >> 7 & 127 | 128, length >> 14  # see `_number`
    direction = alias = 0
    return bytes([type_code, direction, *b"wire\0", *in_three_bytes, alias])


def _form(type_code: int, length: int) -> Form:
    kind = _KINDS.get(type_code, "bits")
    if kind in TEXT_KINDS:
        return Form(TEXT_WIDTH, kind, False)
    if length > MAX_WIDTH:
        raise NamesError(f"a variable is wider than the limit of {MAX_WIDTH:,} bits")
    width = max(length - 2, 0) // 3 if type_code == _PORT else length  # a port has strengths too
    return Form(width, kind, type_code in _SIGNED)


@inline
def _text_end(section: Bytes, at: int) -> int:
    while not bytes_between(section, at, 0, 0):
        at += 64
    return at + trailing_zeros(bytes_between(section, at, 0, 0))


@inline
def _number(section: Bytes, at: int) -> tuple[int, int]:
    """Read a varint, seven bits to a byte. Returns its low 32 bits, and where it ends."""
    number, shift = section[at] & 127, 7
    while section[at] > 127:
        at += 1
        number |= (section[at] & 127) << shift
        shift = min(shift + 7, 35)
    return number & 0xFFFFFFFF, at + 1


@inline
def _append(section: Bytes, start: int, end: int, names: Bytes, size: int) -> int:
    """Append a name with one space between its words, as a VCD has it. Returns the new size of `names`."""
    first, is_apart = size, False
    for at in range(start, end):
        if section[at] > _SPACE:
            names[size] = _SPACE
            size += is_apart and size > first
            names[size] = section[at]
            size += 1
        is_apart = section[at] <= _SPACE
    return size


@inline
def _spell(
    section: Bytes, start: int, end: int, opened: Indexes, depth: int, names: Bytes, size: int
) -> tuple[int, int]:
    """Append an entry's whole name. Give the size after that, and the scope that the entry is in."""
    holder = opened[depth * _OPEN_ROW + _FOR_MEMBERS]
    if section[start] == _BRACKET:
        holder = opened[depth * _OPEN_ROW + _FOR_ELEMENTS]
        for level in range(opened[depth * _OPEN_ROW + _FIRST], depth + 1):
            row = level * _OPEN_ROW
            size = _append(section, opened[row + _START], opened[row + _END], names, size)
    return _append(section, start, end, names, size), holder


@inline
def _scope(section: Bytes, opened: Indexes, state: Ints, names: Bytes, size: int, table: Indexes) -> int:
    """Read a scope's type, its name and that of its module. Return the new size of `names`."""
    start, depth, row = state[_AT] + 2, state[_DEPTH], state[_SCOPES]
    end = _text_end(section, start)
    grown, parent = _spell(section, start, end, opened, depth, names, size)
    table[_SCOPE_NAME * _ROWS + row], table[(_SCOPE_NAME + 1) * _ROWS + row] = size, grown
    table[_PARENT * _ROWS + row], own = parent, state[_LATEST_SCOPE] + 1
    is_named = grown > size and key_of(section, start, end - start) != _NO_NAME
    for_members = own if is_named and section[start - 1] != _ARRAY else parent
    if section[start - 1] == _MODULE:  # it has no elements: `[2]` in it is an escaped name
        first, for_elements = depth + 2, for_members
    elif section[start] == _BRACKET:
        first, for_elements = opened[depth * _OPEN_ROW + _FIRST], parent
    else:
        first, for_elements = depth + 1, parent
    at = (depth + 1) * _OPEN_ROW
    opened[at + _START], opened[at + _END], opened[at + _FIRST] = start, end, first
    opened[at + _FOR_MEMBERS], opened[at + _FOR_ELEMENTS] = for_members, for_elements
    state[_SCOPES], state[_DEPTH], state[_LATEST_SCOPE] = row + 1, depth + 1, own
    state[_AT] = _text_end(section, end + 1) + 1
    return grown


@inline
def _variable(
    section: Bytes, opened: Indexes, state: Ints, names: Bytes, size: int, table: Indexes, forms: Ints
) -> int:
    """Read a variable's direction, name, length and alias: 0 for a new wire, or an earlier one's number.

    Return the new size of `names`, or -1 if there is no such wire.
    """
    start, row = state[_AT] + 2, state[_VARIABLES]
    end = _text_end(section, start)
    length, at = _number(section, end + 1)
    alias, at = _number(section, at)
    if alias > state[_WIRES]:
        return -1
    grown, holder = _spell(section, start, end, opened, state[_DEPTH], names, size)
    table[_REFERENCE * _ROWS + row], table[(_REFERENCE + 1) * _ROWS + row] = size, grown
    state[_WIRES] += alias == 0
    table[_HOLDER * _ROWS + row], table[_WIRE * _ROWS + row] = holder, (alias or state[_WIRES]) - 1
    forms[row], state[_VARIABLES], state[_AT] = section[start - 2] << 32 | length, row + 1, at
    return grown


@kernel
def _read_entries(
    section: Bytes, end: int, opened: Indexes, state: Ints, names: Bytes, table: Indexes, forms: Ints
) -> int:
    """Read entries until the section ends or the tables are full, and return which it was.

    No name is longer than the section, so there is room for one more while they are shorter together.
    """
    size, state[_VARIABLES], state[_SCOPES] = 0, 0, 0
    while state[_AT] < end:
        if size > end or max(state[_VARIABLES], state[_SCOPES]) == _ROWS:
            return _PAUSED
        tag = section[state[_AT]]
        if tag <= _LAST_TYPE:
            size = _variable(section, opened, state, names, size, table, forms)
        elif tag == _SCOPE:
            if state[_DEPTH] == MAX_DEPTH:
                return _TOO_DEEP
            size = _scope(section, opened, state, names, size, table)
        elif tag == _ATTRIBUTE:  # two bytes for its kind, a text and a number
            _, state[_AT] = _number(section, _text_end(section, state[_AT] + 3) + 1)
        elif tag == _UPSCOPE:
            state[_AT], state[_DEPTH] = state[_AT] + 1, max(state[_DEPTH] - 1, 0)
        elif tag == _ATTRIBUTE_END:
            state[_AT] += 1
        else:
            return _DAMAGED
        if size < 0:
            return _DAMAGED
    return _ENDED if state[_AT] == end else _DAMAGED
