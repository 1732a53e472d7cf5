"""Simulate the reference designs under Icarus Verilog. Run as a script, it rebuilds `sample_traces/`."""

import re
import subprocess
import tempfile
from pathlib import Path

HDL = Path(__file__).resolve().parent
SAMPLES = HDL.parent / "sample_traces"

SENDER = ["sender_tb.v", "counting_sender.v", "hold_monitor.v"]
REQ_ACK = ["req_ack_tb.v", "req_ack_pair.v", "hold_monitor.v"]
CROSSING = ["crossing_tb.v", "crossing.v"]
CHI_LINE = ["chi_line_tb.v", "chi_line.v"]
FIFO = ["fifo_tb.v", "stream_fifo.v"]
LITE = ["lite_tb.v", "lite_registers.v"]

# The sources and the testbench's parameters of each sample trace.
DESIGNS: dict[str, tuple[list[str], dict[str, int]]] = {
    "sender_correct": (SENDER, {}),
    "sender_data_bug": (SENDER, {"BUG": 1}),
    "sender_data_bug_hidden": (SENDER, {"BUG": 1, "STALL_PERCENT": 0}),
    "sender_withdraws": (SENDER, {"BUG": 2}),
    "req_ack_correct": (REQ_ACK, {}),
    "req_ack_gives_up": (REQ_ACK, {"BUG": 1}),
    "crossing_correct": (CROSSING, {}),
    "crossing_loses_words": (CROSSING, {"BUG": 1}),
    "chi_line_correct": (CHI_LINE, {}),
    "chi_line_missing_arc": (CHI_LINE, {"BUG": 1}),
    "chi_line_wrong_arc": (CHI_LINE, {"BUG": 2}),
    "fifo_correct": (FIFO, {}),
    "fifo_drops_word": (FIFO, {"BUG": 1}),
    "axi_lite_correct": (LITE, {}),
    "axi_lite_lost_response": (LITE, {"BUG": 1}),
}


def simulate(sources: list[str], parameters: dict[str, int], folder: Path) -> str:
    """Write `dump.vcd` into the folder, and return what the simulation printed."""
    overrides = [f"-Ptb.{name}={value}" for name, value in parameters.items()]
    compile_command = ["iverilog", "-g2012", "-o", "sim", *overrides, *(str(HDL / name) for name in sources)]
    subprocess.run(compile_command, cwd=folder, check=True)
    return subprocess.run(["vvp", "-n", "sim"], cwd=folder, check=True, capture_output=True, text=True).stdout


def rebuild_samples() -> None:
    for name, (sources, parameters) in DESIGNS.items():
        with tempfile.TemporaryDirectory() as folder:
            simulate(sources, parameters, Path(folder))
            dump = Path(folder, "dump.vcd").read_text()
        settings = "".join(f", {parameter}={value}" for parameter, value in parameters.items())
        origin = f"$comment hdl/{sources[0]}{settings} $end\n"
        # Without its date, a rebuilt sample differs only if the design does.
        (SAMPLES / f"{name}.vcd").write_text(
            re.sub(r"\$date.*?\$end\n", origin, dump, count=1, flags=re.DOTALL)
        )


if __name__ == "__main__":
    rebuild_samples()
