"""`traceguard check`"""

from __future__ import annotations

from typing import Annotated, Any

import traceguard
from traceguard.cli import options as shared
from traceguard.cli.artifacts import Artifacts
from traceguard.cli.options import REGRESSION, REPORT, WHAT, Text, Texts, argument, option
from traceguard.cli.output import ProgressBars, console, print_error, print_json, results
from traceguard.options import Options


def check(
    traces: Annotated[list[str], argument("TRACE...", "A file, a folder or a glob; - is standard input.")],
    rules: shared.RulesOption = None,
    fsm: shared.Fsm = None,
    flows: Annotated[Texts, option("--flow SOURCE:SINK", "What goes in must come out.", WHAT)] = None,
    flow_fields: Annotated[
        Text,
        option("--flow-fields A,B", "The fields that flows compare. By default, data, keep and last.", WHAT),
    ] = None,
    flow_by: Annotated[
        Text,
        option("--flow-by FIELD", "Keep order only among words that agree in a field, such as id.", WHAT),
    ] = None,
    flow_msb_first: Annotated[
        bool, option("--flow-msb-first", "Across a width change, high bits go first.", WHAT)
    ] = False,
    params: shared.Param = None,
    includes: shared.Include = None,
    defines: shared.Define = None,
    dut: Annotated[
        Text, option("--dut ROLE", "Your design's side. The other side's rules become assumptions.", WHAT)
    ] = None,
    start: shared.Start = None,
    end: shared.Stop = None,
    strict: Annotated[bool, option("--strict", "Fail on a suspect too.", WHAT)] = False,
    allow_truncated: shared.AllowTruncated = False,
    scope: shared.ScopeOption = None,
    interfaces: shared.InterfaceOption = None,
    bind: shared.Bind = None,
    clock: shared.ClockOption = None,
    reset: shared.Reset = None,
    sample_after: shared.SampleAfter = None,
    config: shared.Config = None,
    no_config: shared.NoConfig = False,
    jobs: Annotated[
        int | None,
        option("--jobs -j N", "Traces to check at once. By default, one for each core.", REGRESSION),
    ] = None,
    scheduler: Annotated[
        Text, option("--scheduler ADDRESS", "Check them on this Dask cluster.", REGRESSION)
    ] = None,
    first: Annotated[bool, option("--first", "Stop at the first violation.", REGRESSION)] = False,
    require_coverage: Annotated[
        bool, option("--require-coverage", "Fail if no trace exercises some rule or arc.", REGRESSION)
    ] = False,
    context: Annotated[
        int | None, option("--context N", "Cycles to draw on each side. By default, 4.", REPORT)
    ] = None,
    verbose: Annotated[
        bool, option("--verbose -v", "List every trace, interface and finding.", REPORT)
    ] = False,
    format: shared.Format = "text",
    html: Annotated[
        Text, option("--html FILE", "Also write the report as one page, with waveforms.", REPORT)
    ] = None,
    save: Annotated[
        Text, option("--save DIR", "Write a slice of the violation, for GTKWave and Surfer.", REPORT)
    ] = None,
    junit: Annotated[Text, option("--junit FILE", "Also write JUnit XML.", REPORT)] = None,
) -> int:
    """Check traces, and show the first violation."""
    keywords: dict[str, Any] = {
        name: value for name, value in locals().items() if name in Options._fields and value is not False
    }
    keywords |= {"bind": shared.assignments("--bind", bind), "params": shared.assignments("--param", params)}
    config = shared.configuration(config, no_config)
    artifacts = Artifacts(html, save, junit, traces, [*filter(None, [config]), *(rules or ()), *(fsm or ())])
    with ProgressBars() as progress:
        report = traceguard.check(
            traces,
            **keywords,
            for_page=html is not None or save is not None,
            config=config,
            jobs="auto" if jobs is None else jobs,
            scheduler=scheduler,
            progress=progress,
        )
    for error in report.errors:
        print_error(error)
    with results():
        if format == "json":
            print_json(report.to_dict())
        else:
            report.show(console(), verbose)
    artifacts.write(report)
    return report.exit_status
