import pytest
from hypothesis import settings

from traceguard import kernels
from traceguard.cli.app import run
from traceguard.kernels import dispatch
from traceguard.waves.formats.vcd import body, grouping, source

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

# The files of `make quick`, without their `test_`. Each stage of a check has some.
QUICK = {
    "csv_as_saved", "captures", "rule_files", "handshake_rules", "clockless", "discovery", "bus_discovery",
    "conventions", "house_styles", "clocks_and_resets", "machine_tables", "machine_replay", "suspects",
    "no_silent_pass", "find", "transfers", "export", "configuration", "json_schema", "python_api",
}  # fmt: skip


def pytest_itemcollected(item):
    if item.path.stem.removeprefix("test_") in QUICK:
        item.add_marker("quick")


@pytest.fixture(params=[False, True], ids=["plain", "compiled"])
def both_ways(request):
    """Runs a test with the kernels as plain Python, and again as machine code."""
    with kernels.forced(compiled=request.param):
        yield


class Bounded:
    """An array that refuses what a bare pointer would silently get wrong."""

    def __init__(self, array):
        self._array = array

    def __getitem__(self, place):
        return self._array[self._checked(place)]

    def __setitem__(self, place, value):
        self._array[self._checked(place)] = value

    def _checked(self, place):
        start, stop = (place.start, place.stop) if isinstance(place, slice) else (place, place + 1)
        assert 0 <= start <= stop <= len(self._array), f"{place} is outside {len(self._array)} elements"
        return place


@pytest.fixture
def checked_bounds(monkeypatch):
    """Runs the kernels as plain Python, and checks each access. Numba's own check lets -1 through."""
    monkeypatch.setattr(dispatch, "_view", lambda array: Bounded(array.reshape(-1).data))
    with kernels.forced(compiled=False):
        yield


@pytest.fixture
def block_size(monkeypatch):
    """Call it with a number of bytes to put the seams of reads, threads and blocks everywhere."""

    def shrink(size):
        monkeypatch.setattr(source, "STRETCH_SIZE", size)
        monkeypatch.setattr(body, "READ_SIZE", max(1, size // 2))
        monkeypatch.setattr(grouping, "FEWEST_WORDS", 1)
        monkeypatch.setattr(grouping, "MOST_WORDS", 1)
        monkeypatch.setattr("traceguard.waves.source.BLOCK_ROWS", max(1, size // 16))

    return shrink


@pytest.fixture
def cli(capsys, monkeypatch):
    """Runs the command in this process, at 80 columns. Returns its status, output and diagnostics."""
    monkeypatch.setenv("COLUMNS", "80")

    def call(*arguments):
        status = run([str(argument) for argument in arguments])
        return status, *capsys.readouterr()

    return call
