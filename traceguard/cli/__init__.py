"""The command line: a thin file per command over the public API."""

import gc
import os
import signal
import sys

_ENDINGS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
_received: list[int] = []


def main() -> None:
    """Run the command line, and end the process with its status."""
    # Start-up is most of a small check. Nothing here needs BLAS threads, or makes cycles in bulk.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if sys.argv[1:2] == ["check"]:  # a block's arrays are too short-lived to repay clearing huge pages
        os.environ.setdefault("NUMPY_MADVISE_HUGEPAGE", "0")
    gc.set_threshold(500_000, 100, 100)
    for name in ("stdin", "stdout", "stderr"):
        if getattr(sys, name) is None:  # the shell has closed it
            setattr(sys, name, open(os.devnull, "r+"))  # noqa: SIM115
    try:
        for number in _ENDINGS:
            if signal.getsignal(number) != signal.SIG_IGN:  # as it is under nohup
                signal.signal(number, _interrupt)
        from traceguard.cli.app import run

        status = run(sys.argv[1:])
    except KeyboardInterrupt:
        _received.append(signal.SIGINT)
    # All output is flushed already, and taking the interpreter apart is slow.
    os._exit(128 + _received[0] if _received else status)


def _interrupt(number: int, _: object) -> None:
    """Unwind as for Ctrl-C, to remove drafts and end processes. A second signal must not break that off."""
    _received.append(number)
    if len(_received) == 1:
        raise KeyboardInterrupt
