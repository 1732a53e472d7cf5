"""The functions that read traces."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal, TextIO

from traceguard.api.keywords import Defines, File, Files, Names, Params, Roles, Time, options_from
from traceguard.api.report import Report
from traceguard.errors import TraceguardError
from traceguard.options import WIDE_CONTEXT, Options, Waiver
from traceguard.regression.batch import Checkable, Jobs, Watcher, check_all, source_of
from traceguard.regression.inputs import expand
from traceguard.results.result import TraceResult

if TYPE_CHECKING:
    import pandas as pd

    from traceguard.analysis.inventory import Inventory
    from traceguard.analysis.search import Matches


def check(
    traces: Checkable | Sequence[Checkable],
    *,
    rules: Files = None,
    fsm: Files = None,
    flows: Names = None,
    flow_fields: Names = None,
    flow_by: str | None = None,
    flow_msb_first: bool | None = None,
    params: Params = None,
    includes: Files = None,
    defines: Defines = None,
    dut: str | None = None,
    scope: str | None = None,
    interfaces: Names = None,
    bind: Roles = None,
    clock: str | None = None,
    reset: str | int | None = None,
    sample_after: Names = None,
    start: Time = None,
    end: Time = None,
    strict: bool | None = None,
    allow_truncated: bool | None = None,
    first: bool | None = None,
    require_coverage: bool | None = None,
    context: int | None = None,
    for_page: bool = False,
    severities: Mapping[str, Literal["error", "warning"]] | None = None,
    waivers: Sequence[Waiver] | None = None,
    config: File | None = None,
    jobs: Jobs = None,
    scheduler: str | None = None,
    progress: Watcher | None = None,
) -> Report:
    """Check traces against their protocols, your assertions and golden machines.

    A trace that cannot be checked does not raise: its status in the report is `error`.

    Args:
        traces: A file, a folder, a glob, a `Trace`, a frame with one row per cycle, or a list of them.
        rules: Built-in packs or your own files. By default, or with "auto" among them, every pack that fits.
        fsm: Golden state machines to replay.
        flows: Pairs of interfaces, as "SOURCE:SINK". What goes in must come out.
        flow_fields: The fields that flows compare. By default, data, keep and last.
        flow_by: A field, such as "id". Order is kept only among words that agree in it.
        flow_msb_first: Across a width change, a word's high bits go first.
        params: Parameters of the rules, such as {"MAX_WAIT": 100}.
        includes: Folders in which `include looks.
        defines: Macros, as "NAME=TEXT" or as a dict.
        dut: Your design's side, such as "sender". The other side's rules become assumptions.
        scope: Look only here, and resolve bare names here.
        interfaces: Check only these, and in full.
        bind: Expressions for roles, such as {"ready": "!full"}.
        clock: The clock of every interface, such as "clk" or "negedge clk".
        reset: The condition that is true in reset, such as "!rst_n". 0 means none.
        sample_after: Signals to read after each edge, where a testbench races the clock.
        start: The first time to check: ticks, or a text such as "2us".
        end: The last time to check.
        strict: Fail on a suspect too.
        allow_truncated: Let a truncated file pass.
        first: Stop at the first violation.
        require_coverage: Fail if no trace exercises some rule or arc.
        context: The cycles to draw on each side of a violation. By default, 4.
        for_page: Record the 64 cycles on each side that a page or a slice shows, whatever `context` is.
        severities: "error" or "warning", by a rule's name or pattern.
        waivers: Failures that are accepted.
        config: A traceguard.toml. The other keywords override it. Without this, none is read.
        jobs: Check files in so many other processes. By default they are checked in this one.
        scheduler: Check files on the Dask cluster at this address.
        progress: Given a name for the work, returns a function of the bytes read and the bytes in all.
    """
    options = options_from(locals(), only_conventions=False)
    shown = options.context if for_page and 0 <= options.context < WIDE_CONTEXT else None
    options = options if shown is None else options._replace(context=WIDE_CONTEXT)
    given: list[Any] = list(traces) if isinstance(traces, list | tuple) else [traces]
    if not given:
        raise TraceguardError("There is no trace to check.")
    found, skipped = expand(given)
    return Report(check_all(found, options, jobs, scheduler, progress), options, skipped, shown)


def trace_files(paths: Sequence[File]) -> list[str]:
    """The files that `check` would read, given some files, folders and globs."""
    return [trace for trace in expand(paths)[0] if isinstance(trace, str)]


def find(
    trace: Checkable,
    pattern: str,
    *,
    clock: str | None = None,
    scope: str | None = None,
    start: Time = None,
    end: Time = None,
) -> pd.DataFrame:
    """Find an expression or a sequence. The frame has a row for each cycle in which a match starts.

    Args:
        trace: A file, a `Trace`, or a frame with one row per cycle.
        pattern: SystemVerilog, such as "valid && !ready ##1 $fell(valid)".
        clock: By default, the clock that the pattern's signals follow.
        scope: Resolve bare names here.
        start: The first time to search: ticks, or a text such as "2us".
        end: The last time to search.
    """
    return search(trace, pattern, clock=clock, scope=scope, start=start, end=end).frame()


def search(
    trace: Checkable,
    pattern: str,
    *,
    clock: str | None = None,
    scope: str | None = None,
    start: Time = None,
    end: Time = None,
    limit: int | None = None,
    progress: Watcher | None = None,
) -> Matches:
    """Do what `find` does, without pandas. All matches are counted, and the first `limit` are kept."""
    options = options_from(locals())
    from traceguard.analysis.search import find_matches

    source = source_of(trace)
    return find_matches(source, pattern, options, limit, progress and progress(source.name))


def transfers(
    trace: Checkable,
    *,
    rules: Files = None,
    params: Params = None,
    scope: str | None = None,
    interfaces: Names = None,
    bind: Roles = None,
    clock: str | None = None,
    reset: str | int | None = None,
    sample_after: Names = None,
    start: Time = None,
    end: Time = None,
    config: File | None = None,
) -> pd.DataFrame:
    """Decode a trace's transactions, one to a row. `attrs["interfaces"]` has the statistics.

    Args:
        trace: A file, a `Trace`, or a frame with one row per cycle.
        rules: Decode only these protocols.
        params: Their parameters, such as {"PIPELINED": 1}.
        scope: Look only here, and resolve bare names here.
        interfaces: Decode only these.
        bind: Expressions for roles, such as {"ready": "!full"}.
        clock: The clock of every interface.
        reset: The condition that is true in reset. 0 means none.
        sample_after: Signals to read after each edge.
        start: The first time to decode: ticks, or a text such as "2us".
        end: The last time to decode.
        config: A traceguard.toml, of which only the naming conventions are used.
    """
    options = options_from(locals())
    from traceguard.report.transfers import as_frame

    return as_frame(decode(trace, options))


def decode(trace: Checkable, options: Options, progress: Watcher | None = None) -> TraceResult:
    """Do what `transfers` does, without pandas. Each interface's `traffic` has its transactions."""
    from traceguard.analysis.reread import read_transactions

    source = source_of(trace)
    return read_transactions(source, options, progress and progress(source.name))


def inventory(
    trace: Checkable,
    *,
    scope: str | None = None,
    read_values: bool = True,
    every_name: bool = False,
    config: File | None = None,
    progress: Watcher | None = None,
) -> Inventory:
    """List a trace's signals and, if it may `read_values`, its clocks and interfaces.

    Without `every_name`, a clock has only its first few aliases.
    """
    options = options_from(locals())
    from traceguard.analysis.inventory import take_inventory

    source = source_of(trace)
    return take_inventory(source, options, read_values, progress and progress(source.name), every_name)


def export(
    trace: Checkable,
    file: TextIO,
    signals: Sequence[str] = (),
    *,
    format: Literal["csv", "vcd"] = "csv",
    scope: str | None = None,
    clock: str | None = None,
    start: Time = None,
    end: Time = None,
    progress: Watcher | None = None,
) -> str | None:
    """Write some signals, by name or pattern, as a CSV with a row per cycle or as a VCD.

    Returns how the trace shows that it is truncated, if it is.
    """
    from traceguard.analysis.export import Excerpt, choose_clock, choose_signals, write_csv, write_vcd

    source = source_of(trace).for_clock(clock)
    within = source.hierarchy.find_scope(scope)
    chosen = choose_signals(source.hierarchy, signals, within)
    excerpt = Excerpt(source, chosen, start, end, progress and progress(source.name))
    if format == "csv":
        write_csv(excerpt, choose_clock(source, clock, chosen, within), file)
    else:
        write_vcd(excerpt, file)
    return source.truncation
