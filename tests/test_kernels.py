"""The cache of compiled kernels."""

import os
import subprocess
import sys

SCRIPT = """
import sys, numpy as np
from traceguard import kernels
from traceguard.waves.sampling import _running_count
kernels.expect_work(1 << 30)
print(_running_count(np.array([1, 1, 3], np.int32), np.arange(5), 3).tolist(), "numba" in sys.modules)
"""


def run(cache):
    environment = os.environ | {"XDG_CACHE_HOME": str(cache)}
    return subprocess.run(
        [sys.executable, "-c", SCRIPT], env=environment, capture_output=True, text=True, check=True
    ).stdout


def test_numba_is_needed_only_until_the_code_is_cached_whole(tmp_path):
    assert [run(tmp_path), run(tmp_path)] == ["[0, 2, 2, 3] True\n", "[0, 2, 2, 3] False\n"]
    (cached,) = tmp_path.glob("traceguard/*")
    cached.write_bytes(cached.read_bytes()[:-100])
    assert run(tmp_path) == "[0, 2, 2, 3] True\n"


def test_a_cache_that_cannot_be_written_is_no_obstacle(tmp_path):
    (tmp_path / "file").touch()
    assert run(tmp_path / "file") == "[0, 2, 2, 3] True\n"
