"""Which of an interface's neighbours travel with its valid."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections.abc import Collection, Iterator, Sequence
from itertools import islice, takewhile
from typing import NamedTuple

from traceguard.binding.candidate import Probe
from traceguard.binding.names import DIRECTIONS, Spelling, is_copy, stream_prefix, without_index, words
from traceguard.sva import expr as ex
from traceguard.waves.paths import Scope, outline
from traceguard.waves.signals import Hierarchy, Signal

_PAYLOAD = re.compile(
    r"(data|dat|payload|bits|msg|word|flit|packet|pkt|addr|address|adr|last|first|keep|strb|be|user|id"
    r"|dest|len|length|size|burst|lock|cache|prot|qos|region|atop|tag|opcode|op|cmd|param|source|sink|mask"
    r"|corrupt|denied|sop|eop|sof|eof|startofpacket|endofpacket|channel|wdata|wstrb|wmask|we|wen|write)\d*"
    r"|(bits|payload|param)_.+|data__.+"
)
# Payload on a response channel. Beside an address they are the answer, and flow the other way.
_RESPONSE = re.compile(r"(rdata|resp|err|error|instr|insn)\d*")
_REQUEST = re.compile(r"(addr|address|adr|wdata)\d*")
_READ_PORT = {"rd", "read", "fetch", "imem", "rom", "ifu", "instr", "inst"}
_UNITS = ("pd", "pld", "byte", "char", "pixel", "sample", "symbol")  # payload where there is no other
_STATUS = re.compile(
    r"level|count|cnt|fill|used|free|full|empty|state|ptr|credit|rdata|ready|rdy|valid|vld|clk"
)
_VALID, _READY = (re.compile(rf"(.+?)_?t?(?:{role})") for role in ("valid|vld", "ready|rdy"))
_UNDIRECTED_DATA = re.compile(r"data_?(in|out|i|o)|[io]_data|d(in|out)", re.IGNORECASE)


class Neighbours:
    """The members of one scope that may go with some valids, as payload or under other roles' names."""

    def __init__(
        self, hierarchy: Hierarchy, offers: Sequence[Spelling], role_words: Collection[str] = ()
    ) -> None:
        self._hierarchy = hierarchy
        near, scope = _near(hierarchy, offers, role_words), offers[0].scope
        self._members: dict[str, Signal | Scope] = {child[-1]: child for child in near.inner_scopes(scope)}
        self._members |= {
            name: signal for name, signal in near.members(scope).items() if signal.kind in ("bits", "string")
        }
        self._order = {name: place for place, name in enumerate(self._members)}
        self._names = sorted(self._members)

    def starting(self, stem: str) -> list[str]:
        after = islice(self._names, bisect_left(self._names, stem), None)
        return sorted(takewhile(lambda name: name.startswith(stem), after), key=self._order.__getitem__)

    def framed(self, stem: str, suffix: str, index: str) -> dict[str, str]:
        """Members named stem + core + suffix + index, by their cores."""
        found = {}
        for name in self.starting(stem):
            bare, own_index = without_index(name)
            if (
                own_index == index
                and bare.lower().endswith(suffix.lower())
                and len(bare) >= len(stem + suffix)
            ):
                found[bare[len(stem) : len(bare) - len(suffix)].strip("_").lower()] = name
        return found

    def signals(self, name: str) -> list[Signal]:
        """A signal, or the fields of a struct. A scope with a handshake of its own is no struct."""
        member = self._members.get(name)
        if member is None or isinstance(member, Signal):
            return [member] if member and member.width else []
        fields = [
            signal for signal in self._hierarchy.below(member) if signal.width and signal.kind != "real"
        ]
        is_module = any({"clk", "clock", "ready", "rdy"} & set(words(signal.name)) for signal in fields)
        return [] if is_module else [signal for signal in fields if signal.kind != "parameter"]


def _near(hierarchy: Hierarchy, offers: Sequence[Spelling], role_words: Collection[str]) -> Hierarchy:
    """A name goes with a valid by its prefix or suffix. Beside a bare one, only its own word can tell."""
    is_any_bare = not all(offer.stem or offer.suffix for offer in offers)
    marks = {
        (stream_prefix(stem) or stem.removesuffix("p")).strip("_") or suffix
        for offer in offers
        for stem, suffix in [(offer.stem, offer.suffix), *_frames(offer)]
        if stem or offer.stem or offer.suffix
    }
    if not is_any_bare:
        return hierarchy.mentioning(marks)
    mention = re.compile("|".join(re.escape(outline(word)) for word in (*marks, *role_words)), re.IGNORECASE)
    kinds = _PAYLOAD, _RESPONSE, _VALID, _READY, _UNDIRECTED_DATA
    return hierarchy.narrowed(
        lambda name: mention.search(name) or any(kind.fullmatch(name.strip("_").lower()) for kind in kinds)
    )


class Payload(NamedTuple):
    probes: list[Probe]
    is_guess: bool
    extras: list[Probe]  # guesses beside sure probes


def find_payload(neighbours: Neighbours, offer: Spelling, lane: int | None) -> Payload:
    """The payload of one lane."""
    cores = _cores(neighbours, offer, lane)
    probes = {
        core: _probes(neighbours, name, offer, lane) for core, name in _recognised(cores, offer).items()
    }
    sure = [probe for core in probes for probe in _masked(core, probes)]
    for name in (name + index for index in _indexes(offer, lane) for name in _own_names(offer)):
        sure = sure or _probes(neighbours, name, offer, lane)
    prefix = stream_prefix(offer.stem)
    if prefix and "data" not in cores:  # `m_tvalid` may have fields such as `m_sign`, without the t
        offer = offer._replace(stem=f"{prefix}_")
        cores = _cores(neighbours, offer, lane)
    elif sure:
        return Payload(sure, False, [])
    named = (
        probe
        for name in _guesses(neighbours, cores, offer)
        for probe in _probes(neighbours, name, offer, lane)
    )
    guesses = [probe for probe in named if probe.expr.width > 1 and probe not in sure]
    return Payload(sure, False, guesses) if sure else Payload(guesses, True, [])


def _cores(neighbours: Neighbours, offer: Spelling, lane: int | None) -> dict[str, str]:
    """The neighbours that have the valid's prefix and suffix, by what stands between those."""
    cores: dict[str, str] = {}
    for index in _indexes(offer, lane):
        for stem, suffix in _frames(offer):
            cores = neighbours.framed(stem, suffix, index) | cores
    return _own(cores)


def _indexes(offer: Spelling, lane: int | None) -> list[str]:
    if lane is None:
        return [offer.element]
    number = lane_number(offer.signal, lane)
    return [offer.element, f"{offer.element}[{number}]", f"{offer.element}({number})"]


def lane_number(signal: Signal, lane: int) -> int:
    return signal.right + lane if signal.left >= signal.right else signal.right - lane


def _frames(offer: Spelling) -> Iterator[tuple[str, str]]:
    """What may stand before and after a payload word."""
    suffix = re.sub(r"(?i)_n(?=[io]?$|_)", "_", offer.suffix).replace("__", "_").rstrip("_")
    yield offer.stem, suffix
    yield f"{offer.stem}{offer.word}_", suffix  # req_data
    if re.fullmatch(r"(?i)[_x]s[io]?", suffix):
        yield offer.stem, f"{suffix[0]}d{suffix[2:]}"  # Valid_SO, Data_DO
    if not suffix and words(offer.stem) in (("in",), ("out",)):
        yield "", offer.stem.strip("_")  # in_valid, data_in
    if not offer.stem and words(suffix) in (("in",), ("out",)):
        yield suffix.strip("_"), ""  # valid_in, in_data


def _own(cores: dict[str, str]) -> dict[str, str]:
    """Without what has a handshake of its own, as `wr_data` has in `wr_data_valid` beside `wr_valid`."""
    valids, readies = ({m[1] for m in map(role.fullmatch, cores) if m} for role in (_VALID, _READY))
    channels = tuple(f"{stem}_" for stem in valids & readies)
    answers = valids if any(map(_REQUEST.fullmatch, cores)) else set()  # beside an address they need no ready
    return {
        core: name
        for core, name in cores.items()
        if not f"{core}_".startswith(channels) and (core not in answers or _REQUEST.fullmatch(core))
    }


def _recognised(cores: dict[str, str], offer: Spelling) -> dict[str, str]:
    is_request = any(map(_REQUEST.fullmatch, cores))
    is_read_port = is_request and not _READ_PORT.isdisjoint(words(offer.stem))
    return {
        core: name
        for core, name in cores.items()
        if (_PAYLOAD.fullmatch(core) and not (is_read_port and core == "data") and not _is_stray(core, cores))
        or (_RESPONSE.fullmatch(core) and not is_request)
    }


def _is_stray(core: str, cores: dict[str, str]) -> bool:
    """`bits_left` beside `data` and `payload_next` beside `payload` only look like a struct's fields."""
    struct, _, field = core.partition("_")
    if struct == "bits":
        return not has_bits(cores)
    return struct in cores and is_copy(field) and not _PAYLOAD.fullmatch(field)


def has_address(payload: Sequence[Probe]) -> bool:
    return any(_REQUEST.fullmatch(word) for probe in payload for word in words(probe.label))


def has_bits(cores: Collection[str]) -> bool:
    """Whether the payload is in `bits`, where Chisel keeps all of it."""
    return "data" not in cores and any(core.split("_")[0] == "bits" for core in cores)


def _own_names(offer: Spelling) -> Iterator[str]:
    """`pixel` beside `pixel_valid`, `din` beside `in_valid`, and `tx_byte` beside `tx_valid`."""
    if offer.stem.strip("_") and offer.stem.strip("_").lower() not in DIRECTIONS:
        yield offer.stem.rstrip("_") + offer.suffix
    if words(offer.stem + offer.suffix) in (("in",), ("out",)):
        yield "d" + words(offer.stem + offer.suffix)[0]
    stem = offer.stem.removesuffix("p")  # NVDLA writes `x_pvld` and `x_pd`
    for unit in _UNITS if stem else ():
        yield from (stem + spelt + offer.suffix for spelt in (unit, unit.title(), unit.upper()))


def _guesses(neighbours: Neighbours, cores: dict[str, str], offer: Spelling) -> list[str]:
    if len(offer.stem) == 1:  # the `I` of `IREQ` starts too many other names
        return []
    if offer.stem or offer.suffix:
        return [name for core, name in cores.items() if core and not _STATUS.search(core)]
    return [name for name in neighbours.starting("") if _UNDIRECTED_DATA.fullmatch(name)]


def _probes(neighbours: Neighbours, name: str, offer: Spelling, lane: int | None) -> list[Probe]:
    probes = []
    for signal in neighbours.signals(name):
        label = ".".join((*signal.scope[len(offer.scope) :], signal.name))
        probe = Probe(signal.path, label, ex.of_signal(signal))
        if lane is None or without_index(name)[1] != offer.element:
            probes.append(probe)
        elif signal.width % offer.signal.width == 0:
            probes.append(lane_of(probe, lane, offer.signal.width))
    return probes


def lane_of(probe: Probe, lane: int, lanes: int) -> Probe:
    width = probe.expr.width // lanes
    low, high = (lane_number(probe.expr.detail, bit) for bit in (lane * width, lane * width + width - 1))
    select = f"[{low}]" if width == 1 else f"[{high}:{low}]"
    return Probe(
        probe.path + select, probe.label + select, ex.bits(probe.expr, lane * width, width), lane=lane
    )


def _masked(core: str, probes: dict[str, list[Probe]]) -> list[Probe]:
    """Write data means nothing on a read, nor in a byte that is not strobed."""
    if core != "wdata" or len(probes[core]) != 1:
        return probes[core]
    (data,) = probes[core]
    enables = [found[0].expr for name in ("we", "wen", "write") if (found := probes.get(name))]
    strobes = [found[0].expr for name in ("wstrb", "wmask", "be", "strb") if (found := probes.get(name))]
    lanes = strobes[0].width if strobes and strobes[0].width * 8 == data.expr.width else 0
    if not enables and not lanes:
        return [data]
    parts = []
    for lane in reversed(range(lanes or 1)):
        part = ex.bits(data.expr, 8 * lane, 8) if lanes else data.expr
        conditions = [*enables[:1], ex.bits(strobes[0], lane, 1)] if lanes else enables[:1]
        parts.append(ex.choose(ex.all_of(conditions), part, ex.constant(part.width, 0)))
    return [data._replace(masked=ex.concatenate(parts))]
