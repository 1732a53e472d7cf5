import pytest
from hypothesis import settings

from traceguard import kernels
from traceguard.cli.app import run
from traceguard.waves import memory
from traceguard.waves.vcd import grouping, pieces, source

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(params=[False, True], ids=["plain", "compiled"])
def both_ways(request):
    """Runs a test with the kernels as plain Python, and again as machine code."""
    with kernels.forced(compiled=request.param):
        yield


@pytest.fixture
def block_size(monkeypatch):
    """Call it with a number of bytes to put the seams of reads, threads and blocks everywhere."""

    def shrink(size):
        monkeypatch.setattr(source, "STRETCH_SIZE", size)
        monkeypatch.setattr(pieces, "READ_SIZE", max(1, size // 2))
        monkeypatch.setattr(grouping, "FEWEST_WORDS", 1)
        monkeypatch.setattr(grouping, "MOST_WORDS", 1)
        monkeypatch.setattr(memory, "BLOCK_ROWS", max(1, size // 16))

    return shrink


@pytest.fixture
def cli(capsys, monkeypatch):
    """Runs the command in this process, at 80 columns. Returns its status, output and diagnostics."""
    monkeypatch.setenv("COLUMNS", "80")

    def call(*arguments):
        status = run([str(argument) for argument in arguments])
        return status, *capsys.readouterr()

    return call
