"""Find which of a pair's neighbours travel with its valid."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections.abc import Collection, Iterator, Sequence
from itertools import islice, product, takewhile
from typing import NamedTuple

from traceguard.binding.binding import Binding, BoundSignal, lane_number
from traceguard.binding.conventions import Conventions
from traceguard.binding.names import NameParser, RoleName, words
from traceguard.sva import expr as ex
from traceguard.sva.expr import Expr
from traceguard.waves.hierarchy.paths import Scope, name_pattern, without_index
from traceguard.waves.hierarchy.signals import Hierarchy, Selection, Signal

# Payload on a response channel. Beside an address they are the answer, and flow the other way.
_RESPONSE = re.compile(r"(rdata|resp|err|error|instr|insn)\d*")
_REQUEST = re.compile(r"(addr|address|adr|wdata)\d*")
_READ_PORT = {"rd", "read", "fetch", "imem", "rom", "ifu", "instr", "inst"}
_STATUS = re.compile(
    r"level|count|cnt|fill|used|free|full|empty|state|ptr|credit|rdata|ready|rdy|valid|vld|clk"
)
_VALID, _READY = (re.compile(rf"(.+?)_?t?(?:{role})") for role in ("valid|vld", "ready|rdy"))
_UNDIRECTED_DATA = re.compile(r"data_?(in|out|i|o)|[io]_data|d(in|out)", re.IGNORECASE)
_FLOW_WORDS = (("in",), ("out",))


class Payload(NamedTuple):
    """The signals that travel with a valid."""

    signals: list[BoundSignal]
    is_guess: bool
    guesses: list[BoundSignal]  # beside signals that are sure


class Neighbours:
    """The members of one scope that may go with some valids, as payload or under other roles' names."""

    def __init__(
        self,
        hierarchy: Hierarchy,
        conventions: Conventions,
        valids: Sequence[RoleName],
        role_words: Collection[str] = (),
    ) -> None:
        self._hierarchy, self._conventions = hierarchy, conventions
        self._payload_word = re.compile(rf"(?:{conventions.pattern('payload').pattern})\d*")
        near, scope = self._near(valids, role_words), valids[0].scope
        self._members: dict[str, Signal | Scope] = {child[-1]: child for child in near.inner_scopes(scope)}
        self._members |= {name: s for name, s in near.members(scope).items() if s.kind in ("bits", "string")}
        self._order = {name: place for place, name in enumerate(self._members)}
        self._names = sorted(self._members)

    def framed(self, stem: str, suffix: str, index: str) -> dict[str, str]:
        """The members named stem + core + suffix + index, by their cores."""
        found = {}
        for name in self._starting(stem):
            bare, own_index = without_index(name)
            has_suffix = bare.lower().endswith(suffix.lower()) and len(bare) >= len(stem + suffix)
            if own_index == index and has_suffix:
                found[bare[len(stem) : len(bare) - len(suffix)].strip("_").lower()] = name
        return found

    def signals(self, name: str) -> list[Signal]:
        """The signal of this name, or the fields of that struct. A scope with a handshake is no struct."""
        member = self._members.get(name)
        if member is None or isinstance(member, Signal):
            return [member] if member and member.width else []
        fields = [each for each in self._hierarchy.below(member) if each.width and each.kind != "real"]
        is_module = any({"clk", "clock", "ready", "rdy"} & set(words(signal.name)) for signal in fields)
        return [] if is_module else [signal for signal in fields if signal.kind != "parameter"]

    def payload(self, valid: RoleName, lane: int | None) -> Payload:
        """The payload of a valid, or of one lane of it."""
        cores = self._cores(valid, lane)
        recognised = self._recognised(cores, valid)
        known = {core: self._bound(name, valid, lane) for core, name in recognised.items()}
        sure = [signal for core in known for signal in _masked(core, known)]
        for name in (name + index for index in _indexes(valid, lane) for name in self._own_names(valid)):
            sure = sure or self._bound(name, valid, lane)
        prefix = self._conventions.without_role_prefix(valid.stem)
        if prefix and "data" not in cores:  # it may have fields such as `m_sign`, without the role's prefix
            valid = valid._replace(stem=f"{prefix}_")
            cores = self._cores(valid, lane)
        elif sure:
            return Payload(sure, False, [])
        named = (signal for name in self._guesses(cores, valid) for signal in self._bound(name, valid, lane))
        guesses = [signal for signal in named if signal.expr.width > 1 and signal not in sure]
        return Payload(sure, False, guesses) if sure else Payload(guesses, True, [])

    def _near(self, valids: Sequence[RoleName], role_words: Collection[str]) -> Selection:
        """The names that share a valid's prefix or suffix. Beside a bare valid, only their own words tell."""
        marks = {
            (self._conventions.without_role_prefix(stem) or self._unit_stem(stem)).strip("_") or suffix
            for valid in valids
            for stem, suffix in [(valid.stem, valid.suffix), *self._frames(valid)]
            if stem or valid.stem or valid.suffix
        }
        if all(valid.stem or valid.suffix for valid in valids):
            return self._hierarchy.select(marks)
        mention = re.compile("|".join(re.escape(name_pattern(w)) for w in (*marks, *role_words)), re.I)
        kinds = self._payload_word, _RESPONSE, _VALID, _READY, _UNDIRECTED_DATA

        def is_near(name: str) -> bool:
            return bool(mention.search(name)) or any(k.fullmatch(name.strip("_").lower()) for k in kinds)

        return self._hierarchy.select(test=is_near)

    def _starting(self, stem: str) -> list[str]:
        after = islice(self._names, bisect_left(self._names, stem), None)
        return sorted(takewhile(lambda name: name.startswith(stem), after), key=self._order.__getitem__)

    def _cores(self, valid: RoleName, lane: int | None) -> dict[str, str]:
        """The neighbours that have the valid's prefix and suffix, by what stands between those."""
        cores: dict[str, str] = {}
        for index, (stem, suffix) in product(_indexes(valid, lane), self._frames(valid)):
            cores = self.framed(stem, suffix, index) | cores
        return _without_other_channels(cores)

    def _frames(self, valid: RoleName) -> Iterator[tuple[str, str]]:
        """What may stand before and after a payload word."""
        suffix = re.sub(r"(?i)_n(?=[io]?$|_)", "_", valid.suffix).replace("__", "_").rstrip("_")
        yield valid.stem, suffix
        yield f"{valid.stem}{valid.spelt}_", suffix  # req_data
        for pattern, replacement in self._conventions.values("payload_suffix"):
            if match := re.match(pattern, suffix, re.IGNORECASE):
                yield valid.stem, match.expand(replacement)
        if not suffix and words(valid.stem) in _FLOW_WORDS:
            yield "", valid.stem.strip("_")  # in_valid, data_in
        if not valid.stem and words(suffix) in _FLOW_WORDS:
            yield suffix.strip("_"), ""  # valid_in, in_data

    def _recognised(self, cores: dict[str, str], valid: RoleName) -> dict[str, str]:
        is_request = any(map(_REQUEST.fullmatch, cores))
        is_read_port = is_request and not _READ_PORT.isdisjoint(words(valid.stem))

        def is_payload(core: str) -> bool:
            if _RESPONSE.fullmatch(core):
                return not is_request
            struct, _, field = core.partition("_")
            # `bits_left` beside `data`, and `payload_next` beside `payload`, only look like fields.
            if struct in self._conventions.words("sole_structs"):
                is_stray = "data" in cores
            else:
                is_copy = any(map(self._conventions.pattern("copies").fullmatch, words(field)))
                is_stray = struct in cores and is_copy and not self._payload_word.fullmatch(field)
            is_answer = is_read_port and core == "data"
            return bool(self._payload_word.fullmatch(core)) and not is_stray and not is_answer

        return {core: name for core, name in cores.items() if is_payload(core)}

    def _own_names(self, valid: RoleName) -> Iterator[str]:
        """The payload names that a valid suggests: `pixel` for `pixel_valid`, or `din` for `in_valid`."""
        if valid.stem.strip("_") and valid.stem.strip("_").lower() not in self._conventions.sure_marks:
            yield valid.stem.rstrip("_") + valid.suffix
        if words(valid.stem + valid.suffix) in _FLOW_WORDS:
            yield "d" + words(valid.stem + valid.suffix)[0]
        stem = self._unit_stem(valid.stem)
        units = [unit for own in self._conventions.values("units") for unit in own] if stem else []
        for unit in units:  # `tx_byte` for `tx_valid`
            yield from (stem + spelt + valid.suffix for spelt in (unit, unit.title(), unit.upper()))

    def _unit_stem(self, stem: str) -> str:
        return min(map(stem.removesuffix, self._conventions.values("unit_prefix")))

    def _guesses(self, cores: dict[str, str], valid: RoleName) -> list[str]:
        if len(valid.stem) == 1:  # the `I` of `IREQ` starts too many other names
            return []
        if valid.stem or valid.suffix:
            return [name for core, name in cores.items() if core and not _STATUS.search(core)]
        return [name for name in self._starting("") if _UNDIRECTED_DATA.fullmatch(name)]

    def _bound(self, name: str, valid: RoleName, lane: int | None) -> list[BoundSignal]:
        found = []
        for signal in self.signals(name):
            whole = BoundSignal.seen_from(valid.scope, signal)
            if lane is None or without_index(name)[1] != valid.element:
                found.append(whole)
            elif signal.width % valid.signal.width == 0:
                found.append(whole.of_lane(lane, valid.signal.width))
        return found


def has_address(payload: Sequence[BoundSignal]) -> bool:
    return any(_REQUEST.fullmatch(word) for signal in payload for word in words(signal.label))


def fields_of(stream: Binding, conventions: Conventions) -> dict[str, Expr]:
    """A stream's payload by field: `data` for `rx_data_i`. The first alias to have a field gives it."""
    if stream.protocol.is_bus:
        return stream.connection.stream_fields()
    parser = NameParser(stream.protocol, stream.protocol.controls[:1], conventions)
    stems = [name.stem for name in parser.usable(stream.valid.expr.signals)]
    stems += [name.rpartition(".")[2] + "_" for name in stream.names]
    decorations = {*conventions.marks, *conventions.words("fillers")}
    fields: dict[str, Expr] = {}
    for signal in stream.payload:
        label = without_index(signal.label.partition("[")[0])[0]
        shared = [stem for stem in stems if f"{label}_".startswith(stem)]
        own = words(label.removeprefix(max(shared, key=len, default=""))) if f"{label}_" not in stems else ()
        core = "_".join(word for word in own if word not in decorations) or "data"
        fields.setdefault(conventions.field_names.get(core, core), signal.masked or signal.expr)
    return fields


def _indexes(valid: RoleName, lane: int | None) -> list[str]:
    if lane is None:
        return [valid.element]
    number = lane_number(valid.signal, lane)
    return [valid.element, f"{valid.element}[{number}]", f"{valid.element}({number})"]


def _without_other_channels(cores: dict[str, str]) -> dict[str, str]:
    """Drop what has a handshake of its own, as `wr_data` has in `wr_data_valid` beside `wr_valid`."""
    valids, readies = ({m[1] for m in map(role.fullmatch, cores) if m} for role in (_VALID, _READY))
    channels = tuple(f"{stem}_" for stem in valids & readies)
    answers = valids if any(map(_REQUEST.fullmatch, cores)) else set()  # beside an address they need no ready
    own = {core: name for core, name in cores.items() if not f"{core}_".startswith(channels)}
    return {core: name for core, name in own.items() if core not in answers or _REQUEST.fullmatch(core)}


def _masked(core: str, signals: dict[str, list[BoundSignal]]) -> list[BoundSignal]:
    """The signals of one core. Write data is masked on a read, and in a byte that is not strobed."""
    if core != "wdata" or len(signals[core]) != 1:
        return signals[core]
    (data,) = signals[core]
    enables = [found[0].expr for name in ("we", "wen", "write") if (found := signals.get(name))]
    strobes = [found[0].expr for name in ("wstrb", "wmask", "be", "strb") if (found := signals.get(name))]
    lanes = strobes[0].width if strobes and strobes[0].width * 8 == data.expr.width else 0
    if not enables and not lanes:
        return [data]
    parts = []
    for lane in reversed(range(lanes or 1)):
        part = ex.bits(data.expr, 8 * lane, 8) if lanes else data.expr
        conditions = [*enables[:1], ex.bits(strobes[0], lane, 1)] if lanes else enables[:1]
        parts.append(ex.choose(ex.all_of(conditions), part, ex.constant(part.width, 0)))
    return [data._replace(masked=ex.concatenate(parts))]
