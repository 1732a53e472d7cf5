"""Keep compiled kernels as object files, and load them with LLVM alone.

Numba's own cache needs Numba imported and set up, which takes longer than scanning a gigabyte.
"""

import contextlib
import ctypes
import hashlib
import logging
import os
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

import llvmlite
import platformdirs

from traceguard.errors import TraceguardError

try:
    import llvmlite.binding as llvm
except OSError:  # the library is large
    raise TraceguardError("Cannot load LLVM. Raise the limit on memory, or install llvmlite again.") from None

ENTRY = "kernel"
_DIGEST_SIZE = hashlib.sha256().digest_size
_engines: list[Any] = []  # an engine owns its code, so it has to outlive every call
_fresh: dict[Callable[..., int], bytes] = {}  # for when the cache cannot be written


def load(function: Callable[..., int], elements: Sequence[str | None]) -> Callable[..., int] | None:
    """Load a function as machine code. Returns None if it has not been compiled."""
    code = _code_of(function)
    if code is None:
        return None
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), target())
    engine.add_object_file(llvm.ObjectFileRef.from_data(code))
    engine.finalize_object()
    _engines.append(engine)
    types = [ctypes.c_void_p if element else ctypes.c_int64 for element in elements]
    return ctypes.CFUNCTYPE(ctypes.c_int64, *types)(engine.get_function_address(ENTRY))


def compile_missing(functions: Sequence[Callable[..., int]]) -> None:
    """Compile and cache the kernels that have no code yet, in a process that frees Numba's 100 MiB."""
    from traceguard.isolation import Isolated, IsolatedError

    _announce_compile()
    missing = [function for function in functions if _code_of(function) is None]
    names = [f"{function.__module__}:{function.__name__}" for function in missing]
    try:
        with contextlib.closing(Isolated()) as compiler:
            codes = compiler.call("traceguard.kernels.compiler:compile_kernels", names)
    except IsolatedError as error:
        raise TraceguardError(f"Compiling for this processor failed: {error}") from None
    for function, code in zip(missing, codes, strict=True):
        _fresh[function] = code
        _write(_file_of(function), code)


def target() -> Any:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    return llvm.Target.from_default_triple().create_target_machine(
        cpu=llvm.get_host_cpu_name(), features=features(), opt=3, jit=True
    )


@cache
def features() -> str:
    """The processor features to compile for: the host's, unless NUMBA_CPU_FEATURES names fewer."""
    return os.environ.get("NUMBA_CPU_FEATURES") or str(llvm.get_host_cpu_features().flatten())


def _file_of(function: Callable[..., int]) -> Path:
    """A kernel's cache file, named after all that its code depends on. Unlike hosts may share a cache."""
    digest = hashlib.sha256(_toolchain() + repr(list(_definitions(function, set()))).encode())
    return platformdirs.user_cache_path("traceguard") / f"{function.__name__}-{digest.hexdigest()[:24]}.o"


@cache
def _toolchain() -> bytes:
    """A digest of the processor, the libraries and our own part of the compiler."""
    host = llvm.get_default_triple(), llvm.get_host_cpu_name(), features(), llvmlite.__version__
    sources = (source.read_bytes() for source in sorted(Path(__file__).parent.glob("*.py")))
    return hashlib.sha256(b"".join([repr(host).encode(), *sources])).digest()


def _definitions(function: Callable[..., Any], seen: set[object]) -> Iterator[object]:
    """Yield a function's code, and the functions and constants that it uses from any module."""
    seen.add(function)
    code = function.__code__
    yield code.co_code, code.co_consts, code.co_names, function.__annotations__, function.__defaults__
    spaces = [function.__globals__]
    spaces += [vars(used) for name in code.co_names if isinstance(used := spaces[0].get(name), ModuleType)]
    for name, used in ((name, space[name]) for space in spaces for name in code.co_names if name in space):
        if isinstance(used, FunctionType) and used not in seen:
            yield from _definitions(used, seen)
        elif not (callable(used) or isinstance(used, ModuleType)):  # their text has an address in it
            yield name, used


def _code_of(function: Callable[..., int]) -> bytes | None:
    if function in _fresh:
        return _fresh[function]
    try:
        stored = _file_of(function).read_bytes()
    except OSError:
        return None
    digest, code = stored[:_DIGEST_SIZE], stored[_DIGEST_SIZE:]
    return code if hashlib.sha256(code).digest() == digest else None  # LLVM aborts on a damaged object


def _write(file: Path, code: bytes) -> None:
    with contextlib.suppress(OSError):  # without a cache the next run compiles again, and is still right
        file.parent.mkdir(parents=True, exist_ok=True)
        draft = file.with_suffix(f".{os.getpid()}")
        draft.write_bytes(hashlib.sha256(code).digest() + code)
        draft.replace(file)


@cache
def _announce_compile() -> None:
    logging.getLogger("traceguard").info("Compiling for this processor; this happens once.")
