"""Formats that only their own tools can read, and how to get a trace out of each."""

from pathlib import PurePath

from traceguard.errors import TraceguardError

_COMPRESSED = (".gz", ".xz", ".bz2", ".zst")
_SPREADSHEET = "a spreadsheet", "Check the CSV that the analyser wrote, or save this as CSV"
_CLOSED = {
    ".fsdb": ("a Verdi FSDB file", "Convert it with `fsdb2vcd dump.fsdb -o dump.vcd`"),
    ".wlf": ("a Questa or ModelSim WLF file", "Convert it with `wlf2vcd -o dump.vcd vsim.wlf`"),
    ".vpd": ("a VCS VPD file", "Convert it with `vpd2vcd dump.vpd dump.vcd`"),
    ".wdb": (
        "a Vivado simulator WDB file",
        "It has no converter: run xsim again with `open_vcd`, `log_vcd`, `run all` and `close_vcd`",
    ),
    ".shm": ("an Xcelium SHM database", "Convert it with `simvisdbutil waves.shm -vcd`"),
    ".trn": ("part of an Xcelium SHM database", "Convert it with `simvisdbutil waves.shm -vcd`"),
    ".stp": ("a SignalTap session", "Open it in SignalTap, and choose File > Export as CSV or VCD"),
    ".sr": ("a sigrok session", "Convert it with `sigrok-cli -i capture.sr -O vcd -o capture.vcd`"),
    ".sal": ("a Saleae Logic 2 session", "Open it in Logic, and export the raw data as CSV"),
    ".logicdata": ("a Saleae Logic 1 session", "Open it in Logic, and export the data as CSV"),
    ".xlsx": _SPREADSHEET,
    ".xls": _SPREADSHEET,
    ".ods": _SPREADSHEET,
}


def is_closed_waveform(name: str) -> bool:
    """Whether a file is named like a waveform that we cannot read. `dump.fsdb.log` is not."""
    suffixes = [suffix for suffix in PurePath(name.lower()).suffixes if suffix not in _COMPRESSED]
    return bool(suffixes) and _CLOSED.get(suffixes[-1], _SPREADSHEET) is not _SPREADSHEET


def closed_format(name: str) -> str | None:
    """Say what a file in a closed format is and how to convert it, as the end of a sentence."""
    entry = next((_CLOSED[suffix] for suffix in PurePath(name.lower()).suffixes if suffix in _CLOSED), None)
    return entry and f"{entry[0]}, which traceguard cannot read. {entry[1]}"


def refuse_closed_format(name: str) -> None:
    if what := closed_format(name):
        raise TraceguardError(f"{name} is {what}.")
