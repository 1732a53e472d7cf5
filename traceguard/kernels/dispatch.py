"""Choose, by the whole run's work, whether a kernel runs compiled."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeAlias, TypeVar

Bytes: TypeAlias = memoryview
Indexes: TypeAlias = memoryview
Ints: TypeAlias = memoryview
ELEMENT_TYPES = {"Bytes": "uint8", "Indexes": "int32", "Ints": "int64"}

# Bytes of input from which plain Python takes longer than loading cached code, or than is worth a compile.
WORTH_LOADING = 48 << 10
WORTH_COMPILING = 1 << 20

Function = TypeVar("Function", bound=Callable[..., Any])

_inlined: list[Callable[..., Any]] = []
_lock = threading.Lock()
_work = 0
_forced: bool | None = None


def expect_work(size: int) -> None:
    """Announce work like that of reading `size` bytes of a dump. It adds up over the process."""
    global _work
    _work += size


@contextmanager
def forced(*, compiled: bool) -> Iterator[None]:
    """Run every kernel one way, whatever the work."""
    global _forced
    before, _forced = _forced, compiled
    try:
        yield
    finally:
        _forced = before


def inline(function: Function) -> Function:
    """Let kernels call this function."""
    _inlined.append(function)
    return function


class _Kernel:
    def __init__(self, function: Callable[..., int]) -> None:
        self._function = function
        names = list(function.__annotations__.values())[:-1]
        self._elements = [None if name == "int" else ELEMENT_TYPES[name] for name in names]
        self._native: Callable[..., int] | None = None
        self._known_uncached = False

    def __call__(self, *arguments: Any) -> int:
        native = self._choose()
        passed = []
        for argument, element in zip(arguments, self._elements, strict=True):
            if element is None:
                passed.append(int(argument))
            elif argument.dtype != element or not argument.flags.c_contiguous:
                raise TypeError(f"{self._function.__name__} needs contiguous {element}, not {argument!r}")
            else:
                passed.append(argument.ctypes.data if native else argument.reshape(-1).data)
        return (native or self._function)(*passed)

    def _choose(self) -> Callable[..., int] | None:
        if _forced is False:
            return None
        may_compile = bool(_forced) or _work >= WORTH_COMPILING
        may_load = _work >= WORTH_LOADING and not self._known_uncached
        if self._native is None and (may_compile or may_load):
            from traceguard.kernels import native

            with _lock:
                if self._native is None:
                    self._native = native.load(self._function, self._elements, _inlined, may_compile)
                    self._known_uncached = self._native is None
        return self._native


def kernel(function: Callable[..., int]) -> Callable[..., int]:
    """Make a kernel of a function annotated with `int`, `Bytes`, `Indexes` and `Ints`.

    Its module needs `from __future__ import annotations`. Compiled, it runs without the GIL.
    """
    return _Kernel(function)
