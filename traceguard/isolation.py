"""Call functions in another Python process, so that what they crash or leave in memory is not ours.

Unlike a `multiprocessing` pool, it neither forks a process with threads nor runs the user's script again.
"""

from __future__ import annotations

import contextlib
import os
import pickle
import signal
import subprocess
import sys
import threading
from pkgutil import resolve_name
from queue import SimpleQueue
from typing import Any


class IsolatedError(Exception):
    """The function raised, or its process died."""


class Isolated:
    """A child process that runs calls. It starts on demand, also after a crash, and ends with ours."""

    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None
        self._lock = threading.Lock()

    def call(self, function: str, *arguments: Any) -> Any:
        """Run a function there. It is spelt `package.module:name`, so that only that process imports it."""
        with self._lock:
            process = self._process = self._process or _start()
            assert process.stdin and process.stdout
            try:
                pickle.dump((function, arguments), process.stdin)
                process.stdin.flush()
                problem, result = pickle.load(process.stdout)
            except (EOFError, OSError, pickle.UnpicklingError):
                self.close()
                raise IsolatedError("it crashed, or ran out of memory") from None
            except BaseException:  # after Ctrl-C, its answer would be taken for that to the next call
                self.close()
                raise
        if problem:
            raise IsolatedError(problem)
        return result

    def close(self) -> None:
        process, self._process = self._process, None
        if process:
            with contextlib.suppress(BrokenPipeError), process:
                process.kill()


def _start() -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        [sys.executable, "-P", "-m", __name__],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))},
    )


def _serve() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches us too, but the caller may carry on
    answers = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # a library may print
    calls: SimpleQueue[Any] = SimpleQueue()
    threading.Thread(target=_listen, args=[calls], daemon=True).start()
    while True:
        function, arguments = calls.get()
        answer: tuple[str | None, Any]
        try:
            answer = None, resolve_name(function)(*arguments)
        except BaseException as error:  # a Rust panic is no Exception
            answer = str(error) or repr(error), None
        pickle.dump(answer, answers, pickle.HIGHEST_PROTOCOL)
        answers.flush()


def _listen(calls: SimpleQueue[Any]) -> None:
    """Queue the calls as they come. Once the caller has ended, exit, even in the middle of a call."""
    try:
        while True:
            calls.put(pickle.load(sys.stdin.buffer))
    finally:
        os._exit(0)


if __name__ == "__main__":
    _serve()
