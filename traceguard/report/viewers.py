"""Open a slice in GTKWave or Surfer with the right signals, zoom and markers."""

from __future__ import annotations

import math
import re
from typing import TextIO

from traceguard.analysis.export import declared_range
from traceguard.analysis.slices import Slice, levels_in_slice
from traceguard.waves.hierarchy.signals import Signal

# Both formats are lists of commands with no quoting, so a signal with any other name is only in the VCD.
_PLAIN_NAME = re.compile(r"[A-Za-z_\\][\w.$/\\|:~\[\]()-]*", re.ASCII)
_CYCLES_BEFORE, _CYCLES_AFTER = 9, 5
_WAVE_PIXELS = 900


def write_gtkwave(piece: Slice, dump_name: str, save_name: str, file: TextIO) -> None:
    from vcd.gtkw import GTKWColor, GTKWSave

    save, (start, end) = GTKWSave(file), _view(piece)
    # From these two, GTKWave finds the dump beside the save file, wherever both have been moved.
    save.dumpfile(f"/traceguard/{dump_name}", abspath=False)
    save.savefile(f"/traceguard/{save_name}", abspath=False)
    save.size(1280, 640)
    save.timestart(start)
    zoom = -math.log2((end - start) * 200 / _WAVE_PIXELS)
    save.zoom_markers(zoom, piece.cursor, a=piece.violation.time)
    print("[markername] Aviolation", file=file)
    save.sst_expanded(False)
    save.signals_width(280)
    for mark in piece.marks:
        colour = GTKWColor.red if mark is piece.marks[0] else GTKWColor.yellow
        save.trace(mark.path, color=colour, datafmt="dec")
    save.blank()
    for path, signal in _listed(piece):
        save.trace(path + declared_range(signal), color=GTKWColor.normal)


def write_surfer(piece: Slice, file: TextIO) -> None:
    paths = [*(mark.path for mark in piece.marks), *(path for path, _ in _listed(piece))]
    commands = [f"variable_add {path}" for path in paths]
    commands += [f"marker_set violation {piece.violation.time}", f"cursor_set {piece.cursor}"]
    print(*commands, "zoom_to {} {}".format(*_view(piece)), sep="\n", file=file)


def _listed(piece: Slice) -> list[tuple[str, Signal]]:
    named = [(".".join(levels_in_slice(signal)), signal) for signal in piece.shown]
    return [(path, signal) for path, signal in named if _PLAIN_NAME.fullmatch(path)]


def _view(piece: Slice) -> tuple[int, int]:
    start = max(0, piece.violation.time - _CYCLES_BEFORE * piece.cycle_length)
    return start, start + (_CYCLES_BEFORE + _CYCLES_AFTER) * piece.cycle_length
