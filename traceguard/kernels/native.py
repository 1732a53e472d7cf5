"""Keep compiled kernels as object files, and load them with LLVM alone.

Numba's own cache needs Numba imported and set up, which takes longer than scanning a gigabyte.
"""

import contextlib
import ctypes
import hashlib
import logging
import os
import platform
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import llvmlite
import llvmlite.binding as llvm
import platformdirs

ENTRY = "kernel"
_DIGEST_SIZE = hashlib.sha256().digest_size
_engines: list[Any] = []  # an engine owns its code, so it has to outlive every call


def load(
    function: Callable[..., int],
    elements: Sequence[str | None],
    inlined: Sequence[Callable[..., Any]],
    may_compile: bool,
) -> Callable[..., int] | None:
    """The function as machine code, or None if it is not cached and may not be compiled."""
    folder = Path(function.__code__.co_filename).parent
    file = platformdirs.user_cache_path("traceguard") / f"{function.__name__}-{_fingerprint(folder)}.o"
    code = _read(file)
    if code is None:
        if not may_compile:
            return None
        _announce_compile()
        from traceguard.kernels.compiler import compile_kernel

        code = _target().emit_object(compile_kernel(function, elements, inlined, ENTRY))
        _write(file, code)
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), _target())
    engine.add_object_file(llvm.ObjectFileRef.from_data(code))
    engine.finalize_object()
    _engines.append(engine)
    types = [ctypes.c_void_p if element else ctypes.c_int64 for element in elements]
    return ctypes.CFUNCTYPE(ctypes.c_int64, *types)(engine.get_function_address(ENTRY))


def _target() -> Any:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    return llvm.Target.from_default_triple().create_target_machine(
        cpu=llvm.get_host_cpu_name(), features=llvm.get_host_cpu_features().flatten(), opt=3, jit=True
    )


@cache
def _fingerprint(folder: Path) -> str:
    """Covers all that the code depends on. A home folder may be shared by unlike processors."""
    host = (platform.system(), llvmlite.__version__, llvm.get_host_cpu_features().flatten())
    digest = hashlib.sha256(repr(host).encode())
    for source in sorted([*folder.glob("*.py"), *Path(__file__).parent.glob("*.py")]):
        digest.update(source.read_bytes())
    return digest.hexdigest()[:24]


def _read(file: Path) -> bytes | None:
    try:
        stored = file.read_bytes()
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
