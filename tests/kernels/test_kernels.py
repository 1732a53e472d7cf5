"""Compiling kernels, and the cache of their code."""

import os
import subprocess
import sys
from random import Random

from support import COMMAND, cycles_vcd, stream

from traceguard.kernels import native
from traceguard.waves.formats.vcd import events, scanner

SCRIPT = """
import logging, sys, numpy as np
from traceguard import kernels
from traceguard.waves.sampling import _running_count
logging.basicConfig(level="INFO", stream=sys.stdout, format="%(message).9s")
kernels.expect_work(1 << 30)
print(_running_count(np.array([1, 1, 3], np.int32), np.arange(5), 3).tolist(), "numba" in sys.modules)
"""
COUNTED = "[0, 2, 2, 3] False\n"


def run(cache, script=SCRIPT):
    environment = os.environ | {"XDG_CACHE_HOME": str(cache)}
    ended = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True, text=True)
    return ended.stdout + ended.stderr


def test_a_kernel_is_compiled_only_until_its_code_is_cached_whole(tmp_path):
    assert [run(tmp_path), run(tmp_path)] == ["Compiling\n" + COUNTED, COUNTED]
    (cached,) = tmp_path.glob("traceguard/_count_up*")
    cached.write_bytes(cached.read_bytes()[:-100])
    assert run(tmp_path) == "Compiling\n" + COUNTED


def test_a_cache_that_cannot_be_written_is_no_obstacle(tmp_path):
    (tmp_path / "file").touch()
    assert run(tmp_path / "file") == "Compiling\n" + COUNTED


def test_a_compiler_that_dies_is_an_error_of_our_own(tmp_path):
    said = run(tmp_path, f"import sys; sys.executable = 'false'{SCRIPT}")
    assert "TraceguardError: Compiling for this processor failed" in said


def test_a_processor_with_fewer_instructions_gives_the_same_report(tmp_path):
    valid, ready, data, fault = stream(Random(1), 30_000, width=70, fault=29_000)
    (tmp_path / "dump.vcd").write_text(cycles_vcd({"tb.valid": valid, "tb.ready": ready, "tb.data/70": data}))
    fewer = native.features().replace("+avx512", "-avx512").replace("+bmi2", "-bmi2")
    own, other = (
        subprocess.run([COMMAND, "check", tmp_path / "dump.vcd"], env=os.environ | extra, capture_output=True)
        for extra in ({}, {"NUMBA_CPU_FEATURES": fewer, "XDG_CACHE_HOME": str(tmp_path)})
    )
    assert f"cycle {fault} ".encode() in other.stdout
    assert other.stdout == own.stdout
    assert list(tmp_path.glob("traceguard/scan-*"))


def test_the_cache_tells_processors_and_borrowed_constants_apart(monkeypatch):
    def file_of_the_scanner():
        native._toolchain.cache_clear()
        return native._file_of(scanner.scan.function)

    files = {file_of_the_scanner()}
    with monkeypatch.context() as patch:
        patch.setattr(native.llvm, "get_host_cpu_name", lambda: "another")
        files.add(file_of_the_scanner())
    with monkeypatch.context() as patch:
        patch.setattr(events, "NARROW", 16)  # which only a function that it calls reads
        files.add(file_of_the_scanner())
    assert len(files | {file_of_the_scanner()}) == 3


def test_every_kernel_has_the_same_key_in_each_process(tmp_path):
    script = """
import importlib, pkgutil, traceguard
from traceguard.kernels import dispatch, native
for module in pkgutil.walk_packages(traceguard.__path__, "traceguard."):
    importlib.import_module(module.name) if not module.name.endswith("compiler") else None
print(*(native._file_of(kernel).name for kernel in dispatch._kernels))
"""
    first, second = run(tmp_path, script), run(tmp_path, script)
    assert "scan-" in first
    assert first == second
