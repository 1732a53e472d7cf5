"""Write samples in the layouts that logic analysers export.

Run as a script, it rebuilds the captures in `sample_traces/` from the dumps there. A probe is a name, a width
and a value for each sample.
"""

from pathlib import Path
from typing import NamedTuple

SAMPLES = Path(__file__).resolve().parent.parent / "sample_traces"


class Probe(NamedTuple):
    name: str
    width: int
    values: list[int]

    def heading(self, between=":"):
        return self.name + (f"[{self.width - 1}{between}0]" if self.width > 1 else "")

    def bits(self):
        if self.width == 1:
            return [self]
        places = reversed(range(self.width))
        return [Probe(f"{self.name}[{n}]", 1, [value >> n & 1 for value in self.values]) for n in places]

    def cells(self, radix="HEX"):
        if radix in ("UNSIGNED", "SIGNED"):
            sign = (radix == "SIGNED" and self.width > 1) << (self.width - 1)
            return [str((value ^ sign) - sign) for value in self.values]
        letter, size = {"HEX": ("x", 4), "OCTAL": ("o", 3), "BINARY": ("b", 1)}[radix]
        return [f"{value:0{-(-self.width // size)}{letter}}" for value in self.values]


def _table(rows, separator=",", ending="\n"):
    return "".join(separator.join(map(str, row)) + ending for row in rows)


def _vcd(opening, probes, times, extra=None, scope="$scope module dut $end"):
    """Only changes are written. `extra` maps a time to more text."""
    lines = [opening, scope]
    lines += [f"$var reg {probe.width} p{n} {probe.heading()} $end" for n, probe in enumerate(probes)]
    lines += ["$upscope $end", "$enddefinitions $end"]
    for row, time in enumerate(times):
        changes = [
            f"b{value:b} p{n}" if probe.width > 1 else f"{value}p{n}"
            for n, probe in enumerate(probes)
            if (value := probe.values[row]) != (probe.values[row - 1] if row else None)
        ]
        lines += [f"#{time}", *(extra or {}).get(time, []), *changes] if changes else []
    return "\n".join(lines) + "\n"


def _twice(probes):
    return [probe._replace(values=[value for value in probe.values for _ in "12"]) for probe in probes]


def ila_csv(probes, radix="HEX", window=None, trigger=0, radix_row=True):
    count = len(probes[0].values)
    window = window or count
    rows = [["Sample in Buffer", "Sample in Window", "TRIGGER", *(probe.heading() for probe in probes)]]
    rows += [["Radix - UNSIGNED", "UNSIGNED", "UNSIGNED", *[radix] * len(probes)]] if radix_row else []
    cells = zip(*(probe.cells(radix) for probe in probes), strict=True)
    return _table(rows + [[n, n % window, int(n % window == trigger), *row] for n, row in enumerate(cells)])


def ila_vcd(probes, window=None, trigger=0):
    samples = range(len(probes[0].values))
    window = window or len(samples)
    marks = [
        Probe("_TRIGGER", 1, [int(n % window >= trigger) for n in samples]),
        Probe("_WINDOW", 1, [1 - n // window % 2 for n in samples]),
        Probe("_GAP", 1, [0] * len(samples)),
    ]
    return _vcd("$version Vivado v2022.2 $end\n$timescale 1ps $end", [*probes, *marks], samples)


def signaltap_csv(probes, gowin=False):
    between, ending = (":", ",\n") if gowin else ("..", ", \n")
    groups, headings, columns = [], [], []
    for probe in probes:
        if probe.width > 1:
            names = [bit.name for bit in probe.bits()]
            groups.append([f"{probe.heading(between)} =", *names, "," if gowin else " hex"])
        for part in [probe, *probe.bits()] if probe.width > 1 else [probe]:
            headings.append(part.heading(between))
            columns.append([cell.upper() for cell in part.cells()])
    samples = list(zip(*columns, strict=True))
    rows = [["X"] * len(columns), *samples, *([] if gowin else samples[-1:])]
    table = [["time unit: ns", *headings], *([10 * n, *row] for n, row in enumerate(rows))]
    return f"Groups:\n{_table(groups, ', ')}\nData:\n{_table(table, ', ', ending)}"


def signaltap_vcd(probes, trigger=0):
    count = len(probes[0].values)
    bits = _twice(bit for probe in probes for bit in probe.bits())
    drawn = [bit._replace(values=["X", *bit.values]) for bit in bits]
    drawn.append(Probe("clk_100", 1, [0, *[1, 0] * count]))
    labels = {0: "Start", trigger: "Trigger", count - 1: "End"}
    marks = {5 + 10 * n: [f"$comment Sample {n - trigger} ({label}) $end"] for n, label in labels.items()}
    opening = "$version QUARTUS_VCD_EXPORT 1.0 $end\n$timescale 1 ns $end"
    return _vcd(opening, drawn, range(0, 10 * count + 1, 5), marks)


def _litescope(probes, trigger):
    count = len(probes[0].values)
    mark = Probe("scope_trig", 1, [int(n >= trigger) for n in range(count)])
    return [*_twice(probes), Probe("scope_clk", 1, [1, 0] * count), *_twice([mark])]


def litescope_vcd(probes, trigger=0):
    drawn = _litescope(probes, trigger)
    return _vcd(
        "$timescale 5000ps $end", drawn, range(len(drawn[0].values)), scope="$scope dumped_signals $end"
    )


def litescope_csv(probes, trigger=0):
    drawn = _litescope(probes, trigger)
    top = _table([[probe.name for probe in drawn], [probe.width for probe in drawn]], ",", ",\n")
    return top + _table(zip(*(probe.cells("BINARY") for probe in drawn), strict=True), ", ", ", \n")


def pins(probes, lag=1):
    """The probes' bits as D1, D2 and so on, sampled four times in each cycle of a clock on D0.

    They change `lag` samples after the edge before the one that takes them.
    """
    bits = [bit for probe in probes for bit in probe.bits()]
    moments = range(4 * len(probes[0].values))
    channels = [[int(n % 4 < 2 and n > 3) for n in range(len(moments) + 2)]]
    for bit in bits:
        held = [bit.values[max(0, n - lag) // 4] for n in moments]
        channels.append(held + held[-1:] * 2)
    return [Probe(f"D{n}", 1, values) for n, values in enumerate(channels)]


def saleae_csv(channels, logic=2):
    """A sample each microsecond, and a row only where something changes."""
    samples = list(zip(*(channel.values for channel in channels), strict=True))
    rows = [
        [f"{0.25 + n / 1e6:.9f}", *row] for n, row in enumerate(samples) if not n or row != samples[n - 1]
    ]
    headings = ["Time [s]" if logic == 2 else "Time[s]", *(channel.name for channel in channels)]
    return _table([headings, *rows], "," if logic == 2 else ", ")


def sigrok_csv(channels):
    names, count = ", ".join(channel.name for channel in channels), len(channels)
    top = f"; CSV generated by libsigrok\n; Channels ({count}/{count}): {names}\n; Samplerate: 1 MHz\n"
    return top + _table([["logic"] * count, *zip(*(channel.values for channel in channels), strict=True)])


def sigrok_vcd(channels):
    opening = "$version libsigrok 0.5.2 $end\n$timescale 1 us $end"
    return _vcd(opening, channels, range(len(channels[0].values)), scope="$scope module libsigrok $end")


def rebuild_samples():
    import traceguard

    names = {"out_valid": 1, "out_ready": 1, "out_data": 8}
    cycles = traceguard.load(SAMPLES / "sender_data_bug.vcd").sample("clk", list(names))[4:68]

    def probes(prefix):
        return [Probe(prefix + name, width, cycles[name].tolist()) for name, width in names.items()]

    captures = {
        "ila_two_windows.csv": ila_csv(probes("top_i/sender/"), window=32, trigger=16),
        "ila.vcd": ila_vcd(probes("top_i/sender/"), trigger=32),
        "signaltap.csv": signaltap_csv(probes("counting_sender:sender|")),
        "signaltap.vcd": signaltap_vcd(probes(""), trigger=32),
        "gao.csv": signaltap_csv(probes("sender/"), gowin=True),
        "litescope.vcd": litescope_vcd(probes("main_sender_"), trigger=32),
        "saleae.csv": saleae_csv(pins(probes(""))),
        "sigrok.vcd": sigrok_vcd(pins(probes(""))),
    }
    for name, text in captures.items():
        (SAMPLES / f"capture_{name}").write_text(text)


if __name__ == "__main__":
    rebuild_samples()
