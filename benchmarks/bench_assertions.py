"""Users' assertions on 10 million cycles: long windows, many rules, local variables, and a refusal."""

import json
import subprocess
import tempfile
import time
from pathlib import Path

from benchmarks.harness import TRACEGUARD, compare, size_of, verilated

CYCLES = 10_000_000
DEFAULTS = "default clocking @(posedge clk); endclocking default disable iff (rst);\n"
WINDOWS = ["a |-> ##[1:10] b", "a |-> ##[1:10000] b", "a |-> ##[1:$] b", "a |-> b[*5000]"]
WINDOWS += ["a |-> ##[1:20000] !b", "a |-> ##[1:$] !b"]  # these really wait for 14,000 cycles, on average
TYPICAL = [
    "valid && !ready |=> valid",
    "valid && !ready |=> $stable(data)",
    "!$isunknown({valid, ready})",
    "valid |-> ##[0:16] ready",
    "valid && ready |=> done",
    "done |-> $past(valid && ready)",
    "valid && ready |=> data == $past(data) + 8'd1",
    "$rose(valid) |-> valid throughout ready[->1]",
    "$fell(valid) |-> done",
    "(!ready)[*10] |=> ready",
]
WITH_LOCALS = {
    "capture, fixed delay": "(valid && ready, v = data) |=> echo == v",
    "capture, next event": "(valid && !ready, v = data) |=> done[->1] ##0 echo == v",
    "tag, any time later": "(valid && ready, v = data + 8'd3) |-> ##[1:$] done && echo == v",
}
EXPLODING = "first_match(##[1:$] a ##30 late) |-> b"


def on_links(bodies, links):
    names = "".join(f"let {name} = link[n].{name};" for name in ("valid", "ready", "done", "data", "echo"))
    rules = "".join(
        f"property p{place}; logic [7:0] v; {body}; endproperty assert property (p{place});\n"
        for place, body in enumerate(bodies)
    )
    return f"for (genvar n = 0; n < {links}; n++) begin : g {names}\n{rules}end\n"


def table(title, commands):
    """The first command is the baseline. The traffic is legal, so all must pass."""
    for name, timing in compare(title, commands, next(iter(commands)), repeats=1).items():
        assert json.loads(timing.output)["traces"][0]["status"] == "pass", name


def main():
    dump, tenth = (verilated("traffic.v", CYCLES=cycles) for cycles in (CYCLES, CYCLES // 10))
    with tempfile.TemporaryDirectory() as folder:

        def check(text, trace=dump):
            with tempfile.NamedTemporaryFile("w", suffix=".sv", dir=folder, delete=False) as rules:
                rules.write(DEFAULTS + text)
            return [TRACEGUARD, "check", trace, "--rules", Path(rules.name), "--format", "json"]

        title = f"{size_of(dump)}, {CYCLES:,} cycles"
        windows = {
            "`" + body.replace("|", "\\|") + "`": check(f"assert property ({body});") for body in WINDOWS
        }
        table(f"Windows: {title}", windows)
        # This is true at once, so its signals are read and sampled, and no more.
        reading = on_links(["1 or (valid && ready && done && data)"], 10)
        many = {"reading their signals": check(reading), "100 assertions": check(on_links(TYPICAL, 10))}
        many["100 assertions, a tenth of the cycles"] = check(on_links(TYPICAL, 10), tenth)
        table(f"Many assertions: {title}", many)
        table(f"Local variables: {title}", {name: check(on_links([b], 1)) for name, b in WITH_LOCALS.items()})
        started = time.perf_counter()
        refusal = subprocess.run(check(f"assert property ({EXPLODING});"), capture_output=True, text=True)
        assert "too large" in refusal.stderr
        print(f"\n`{EXPLODING}` is refused in {time.perf_counter() - started:.2f} s.")
