"""Choose, by the whole run's work, whether a kernel runs compiled."""

from __future__ import annotations

import ctypes
import os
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

INLINED: list[Callable[..., Any]] = []
_kernels: list[Callable[..., int]] = []
_lock = threading.Lock()
_work = 0
_forced: bool | None = None


def usable_cores() -> int:
    """The number of cores that this process may use. On a farm, a job gets only some."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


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
    INLINED.append(function)
    return function


class Kernel:
    """A function that runs as machine code once the work justifies it, and as plain Python until then."""

    def __init__(self, function: Callable[..., int]) -> None:
        self.function = function
        names = list(function.__annotations__.values())[:-1]
        self.elements = [None if name == "int" else ELEMENT_TYPES[name] for name in names]
        self._native: Callable[..., int] | None = None
        self._known_uncached = False

    def __call__(self, *arguments: Any) -> int:
        native = self._choose()
        passed: list[int | memoryview] = []
        for argument, element in zip(arguments, self.elements, strict=True):
            if element is None:
                passed.append(int(argument))
            elif argument.dtype != element or not argument.flags.c_contiguous:
                raise TypeError(f"{self.function.__name__} needs contiguous {element}, not {argument!r}")
            else:
                passed.append(_address(argument) if native else _view(argument))
        return (native or self.function)(*passed)

    def _choose(self) -> Callable[..., int] | None:
        if _forced is False:
            return None
        may_compile = bool(_forced) or _work >= WORTH_COMPILING
        may_load = _work >= WORTH_LOADING and not self._known_uncached
        if self._native is None and (may_compile or may_load):
            from traceguard.kernels import native

            with _lock:
                self._native = self._native or native.load(self.function, self.elements)
                if self._native is None and may_compile:
                    native.compile_missing(_kernels)  # the others that are imported will soon be wanted too
                    self._native = native.load(self.function, self.elements)
                self._known_uncached = self._native is None
        return self._native


def _view(array: Any) -> memoryview:
    return memoryview(array.reshape(-1))


def _address(array: Any) -> int:
    """The address of an array's data. `from_buffer` takes a quarter of the time of `array.ctypes`."""
    if array.size and array.flags.writeable:
        return ctypes.addressof(ctypes.c_char.from_buffer(array))
    return int(array.ctypes.data)


def kernel(function: Callable[..., int]) -> Callable[..., int]:
    """Make a kernel of a function annotated with `int`, `Bytes`, `Indexes` and `Ints`.

    Its module needs `from __future__ import annotations`. Compiled, it runs without the GIL.
    """
    _kernels.append(function)
    return Kernel(function)
