"""Apply `--interface` and `--bind` to what discovery found."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from traceguard.binding.binding import Binding, BoundSignal, Origin, Overrides, Sharing
from traceguard.binding.conventions import Conventions
from traceguard.binding.names import NameParser
from traceguard.binding.payload import Neighbours, has_address
from traceguard.errors import NothingToCheckError, TraceguardError, did_you_mean, nearest
from traceguard.options import Options, whole_number
from traceguard.protocols.protocol import Protocol
from traceguard.sva.expr import Expr
from traceguard.sva.frontend.inline import load_expression
from traceguard.text import listed
from traceguard.waves.hierarchy.paths import Scope, levels
from traceguard.waves.hierarchy.signals import Hierarchy
from traceguard.waves.sampling import EVERY_SAMPLE
from traceguard.waves.source import Source
from traceguard.waves.trace import find_clock

_BARE_VALID = r"(?i:t?valid|vld|req)"  # it names an interface that has a scope to itself, as that scope does


def overrides_of(source: Source, options: Options, entry: str | None = None) -> Overrides:
    """Look up the options' scope, clock and reset in the trace."""
    scope = source.hierarchy.find_scope(options.scope)
    clock = find_clock(source, options.clock, scope) if options.clock else None
    reset = None
    if (text := options.reset) is not None:
        reset = _written(load_expression("--reset", text, source.hierarchy, scope), text, label=text)
    clock = EVERY_SAMPLE if source.one_step_per_cycle else clock
    return Overrides(scope, clock, reset, options.params, options.dut, entry)


def matching(name: str, bindings: Sequence[Binding], conventions: Conventions) -> list[Binding]:
    """The bindings that a name means. A whole name wins over an ending, and either over a bus's parts."""
    path = re.escape(".".join(levels(name)))
    part = rf"(?:{conventions.channel_suffix})?(?:\[\d+\])?"
    patterns = path, rf".*\.{path}", path + part, rf".*\.{path}{part}", rf"(.*\.)?{path}\.{_BARE_VALID}"
    for pattern in patterns:
        fits = re.compile(pattern).fullmatch
        if found := [each for each in bindings if any(map(fits, (*each.names, each.valid.path)))]:
            return found
    return []


def find_named(name: str, bindings: Sequence[Binding], conventions: Conventions) -> list[Binding]:
    """The buses that a name means, or else the pairs. It is an error if there are none."""
    for is_bus in (True, False):
        own = [each for each in bindings if each.protocol.is_bus == is_bus]
        if found := matching(name, own, conventions):
            return found
    known = [alias for each in bindings for alias in each.names]
    advice = did_you_mean(name, known, otherwise="`traceguard list` shows those that were found.")
    raise TraceguardError(f"No interface is named {name!r}.{advice}")


def protocols_with(roles: Collection[str], protocols: Collection[Protocol]) -> list[Protocol]:
    """The protocols that `--bind` may mean, smallest first. A pair's roles, such as `valid`, mean a pair."""
    fitting = [protocol for protocol in protocols if protocol.roles.keys() >= set(roles)]
    if fitting:
        pairs = [each for each in fitting if not each.is_bus]
        return pairs or sorted(fitting, key=lambda each: len(each.roles))
    pairs_first = sorted(protocols, key=lambda each: each.is_bus)
    known = list(dict.fromkeys(role for each in pairs_first for role in each.roles))
    if unknown := next((role for role in roles if role not in known), None):
        otherwise = f"The roles are {listed(known)}; `traceguard rules PACK` shows a pack's."
        advice = did_you_mean(unknown, known, otherwise)
        raise TraceguardError(f"--bind: there is no role {unknown!r}.{advice}")
    raise TraceguardError(f"No one pack has all of the roles {listed(roles)}. Bind one interface at a time.")


def bind_roles(
    texts: Mapping[str, str],
    fitting: Sequence[Protocol],
    selected: Sequence[Binding],
    hierarchy: Hierarchy,
    scope: Scope,
    conventions: Conventions,
) -> Binding:
    """Change these roles of the one selected interface, or make a new one if they are enough for that."""
    is_bus = fitting[0].is_bus
    given = {role: _signals(role, text, hierarchy, scope, is_bus) for role, text in texts.items()}
    whole = next((p for p in fitting if any(given.keys() >= set(roles) for roles in p.needs(True))), None)
    families = {protocol.family.name for protocol in fitting}
    bases = [each for each in selected if each.protocol.family.name in families]
    handshake = [role for role in (whole or fitting[0]).controls if role in given]
    for role in handshake[:1] if is_bus else handshake:
        same = [base for base in bases if role in base.roles and base[role].wiring == given[role][0].wiring]
        bases = same or [base for base in bases if base.is_named or not whole]
    bases = _principal(bases)[: 1 if whole and is_bus else None]
    if whole and len(bases) != 1:
        valid = next(given[role][0] for role in whole.roles if role in given)
        bases = [_from_scratch(whole, valid, hierarchy, conventions)]
    if len(bases) != 1:
        choice = f"choose one of {listed(base.name for base in bases)} with --interface, or " if bases else ""
        enough = f"{'' if is_bus else 'both '}{listed(fitting[0].needs(False)[0])}"
        raise TraceguardError(f"--bind needs one interface to apply to: {choice}bind {enough}.")
    (base,) = bases
    protocol = base.protocol if base.protocol in fitting else fitting[0]
    for role, signals in given.items():
        width, wanted = sum(signal.expr.width for signal in signals), protocol.width_of(role)
        if wanted not in (None, width):
            option = f"--bind {role}={texts[role]}"
            raise TraceguardError(f"{option} is {width} bits wide, and {role} takes {wanted}.")
    roles = {role: own for role in protocol.roles if (own := (base.roles | given).get(role)) is not None}
    bound = replace(base, protocol=protocol, roles=roles, origin=Origin.USER, is_certain=True, rivals=[])
    bound.sharing, bound.is_managers_view = Sharing(), False
    if payload := next((given[role] for role in protocol.marked("payload") if role in given), None):
        bound.set_payload(payload, is_guess=False)
        bound.guesses = []
    return bound


def _signals(role: str, text: str, hierarchy: Hierarchy, scope: Scope, is_bus: bool) -> list[BoundSignal]:
    expr = load_expression(f"--bind {role}", text, hierarchy, scope)
    if not expr.width:
        raise TraceguardError(f"--bind {role}={text} has no bits.")
    is_list = expr.op == "concatenate" and all(part.op == "signal" and part.width > 1 for part in expr.args)
    parts = expr.args if is_list and not is_bus else [expr]
    return [_written(part, text, label=role) for part in parts]


def _written(expr: Expr, text: str, label: str) -> BoundSignal:
    """Bind an expression that the user wrote. A plain signal keeps its own path and name."""
    return BoundSignal.of(expr.detail) if expr.op == "signal" else BoundSignal(text, label, expr)


def _principal(bindings: Sequence[Binding]) -> list[Binding]:
    """Prefer ports to labelled selects, and a subordinate's port to the manager's view of its wires."""
    ports = [each for each in bindings if not each.sharing.roles] or list(bindings)
    served = {signal.wiring for port in ports if port.select for signal in port.controls.values()}
    return [port for port in ports if not (port.is_managers_view and port.valid.wiring in served)]


def _from_scratch(
    protocol: Protocol, valid: BoundSignal, hierarchy: Hierarchy, conventions: Conventions
) -> Binding:
    """Bind an interface that only the user knows of. A pair gets the payload that is named like its valid."""
    signals = valid.expr.signals
    scopes = list(dict.fromkeys(signal.scope for signal in signals)) or [()]
    binding = Binding(protocol, [valid.path], scopes, valid.label, {})
    if protocol.is_bus or len(signals) != 1 or signals[0].width != 1:
        return binding
    parser = NameParser(protocol, protocol.controls[:1], conventions)
    known = next(iter(parser.usable(signals)), None)
    if name := known or parser.by_last_word(signals[0]):
        payload = Neighbours(hierarchy, conventions, [name]).payload(name, None)
        # `fifo_data` beside `fifo_push` may be what comes out. A direction or an address shows otherwise.
        is_sure = known or name.direction or has_address(payload.signals)
        binding.set_payload(payload.signals, payload.is_guess or not is_sure)
    return binding


def nothing_found(
    hierarchy: Hierarchy, protocols: Sequence[Protocol], scope: Scope, conventions: Conventions
) -> NothingToCheckError:
    """The error for protocols that bind to nothing. It says what was looked for, and the nearest names."""
    sought = [
        " with ".join("/".join(conventions.spellings(each.roles[role])) for role in each.needs(False)[0])
        for each in protocols
    ]
    roles = protocols[0].needs(False)[0]
    paths = list(dict.fromkeys(path for role in roles for path in hierarchy.paths_like(role, scope)))
    near = [path for role in roles for path in paths if role in path.rpartition(".")[2].lower()][:6]
    near = near or [path for role in roles for path in nearest(role, paths, 2)] or paths
    return NothingToCheckError(
        f"Found no {listed((each.name for each in protocols), 'or')} interface "
        f"in {'.'.join(scope) or 'the trace'}. "
        f"Looked for signals named {listed(dict.fromkeys(sought), 'or')}, sharing a scope and a prefix. "
        f"The nearest names are {listed(dict.fromkeys(near))}. "
        f"Name the signals with {' '.join(f'--bind {role}=...' for role in roles)}"
    )


def refuse_idle_options(protocols: Collection[Protocol], options: Options, of_files: set[str]) -> None:
    """Refuse any option that would do nothing. `of_files` are the parameters of the user's rule files."""
    known = sorted({name for protocol in protocols for name in protocol.parameters} | of_files)
    for name, value in options.params.items():
        if name not in known:
            advice = did_you_mean(name, known, f"These rules have {listed(known) or 'none'}.")
            raise TraceguardError(f"--param: there is no parameter {name!r}.{advice}")
        if name not in of_files:
            whole_number(name, value)
    if options.dut:
        rules = (rule for protocol in protocols for rule in protocol.assertions())
        sides = sorted({rule.attributes.get("blame", "design") for rule in rules})
        if options.dut not in sides:
            advice = f"Choose {listed(sides, 'or')}." if sides else "Only the rules of a pack have sides."
            raise TraceguardError(f"--dut: there is no side {options.dut!r}. {advice}")
    if not options.flows and (options.flow_fields or options.flow_by or options.flow_msb_first):
        raise TraceguardError(
            "--flow-fields, --flow-by and --flow-msb-first apply to flows. Add --flow SOURCE:SINK."
        )
    for option, given in (
        ("--bind", options.bind),
        ("--interface", options.interfaces),
        ("--reset", options.reset and not options.flows and not options.fsm),
    ):
        if given and not protocols:
            raise TraceguardError(f"{option} applies to packs. A file of assertions names its own signals.")
