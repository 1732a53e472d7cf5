"""Compile a kernel with Numba into a self-contained LLVM module."""

from collections.abc import Callable, Sequence
from typing import Any

import llvmlite.binding as llvm
from llvmlite import ir
from numba import cfunc, types
from numba.extending import intrinsic, overload, register_jitable

from traceguard.kernels import bits

_BYTE, _WORD = ir.IntType(8), ir.IntType(64)
_LANES = ir.VectorType(_BYTE, 64)
# With nothing to raise, and everything inlined, LLVM drops Numba's calls into Python.
_OPTIONS = {"error_model": "numpy", "forceinline": True}
_registered: set[Callable[..., Any]] = set()


def compile_kernel(
    function: Callable[..., int],
    elements: Sequence[str | None],
    inlined: Sequence[Callable[..., Any]],
    entry: str,
) -> Any:
    for helper in set(inlined) - _registered:
        register_jitable(**_OPTIONS)(helper)
        _registered.add(helper)
    parameters = [types.CPointer(getattr(types, name)) if name else types.int64 for name in elements]
    compiled = cfunc(types.int64(*parameters), **_OPTIONS)(function)
    module = llvm.parse_assembly(compiled.inspect_llvm())
    module.get_function(compiled.native_name).name = entry
    foreign = [f.name for f in module.functions if f.is_declaration and not f.name.startswith("llvm.")]
    if foreign:
        raise TypeError(f"{function.__name__} allocates or raises, which a kernel cannot: it calls {foreign}")
    return module


def _instruction(twin: Callable[..., int], emit: Callable[..., Any]) -> None:
    """Have compiled calls of `twin` emit these instructions instead."""

    def declare(_typing: Any, given: Any) -> Any:
        def generate(context: Any, builder: Any, _signature: Any, values: Any) -> Any:
            arguments = [builder.extract_value(values[0], index) for index in range(len(given))]
            widened = [
                context.cast(builder, value, kind, types.int64) if isinstance(kind, types.Integer) else value
                for value, kind in zip(arguments, given, strict=True)
            ]
            return emit(builder, *widened)

        return types.int64(given), generate

    emitter = intrinsic(declare)
    overload(twin, strict=False, jit_options={"forceinline": True})(lambda *_: lambda *given: emitter(given))


def _load(builder: Any, text: Any, start: Any, kind: Any) -> Any:
    return builder.load(builder.bitcast(builder.gep(text, [start]), kind.as_pointer()), align=1)


def _in_every_lane(builder: Any, word: Any) -> Any:
    first = builder.insert_element(_LANES(ir.Undefined), builder.trunc(word, _BYTE), ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), 64)(None))


def _bytes_between(builder: Any, text: Any, start: Any, low: Any, high: Any) -> Any:
    above_low = builder.sub(_load(builder, text, start, _LANES), _in_every_lane(builder, low))
    inside = builder.icmp_unsigned("<=", above_low, _in_every_lane(builder, builder.sub(high, low)))
    return builder.bitcast(inside, _WORD)


def _low_bits(builder: Any, word: Any, count: Any) -> Any:
    if "+bmi2" in llvm.get_host_cpu_features().flatten():
        zero_high = builder.module.declare_intrinsic(
            "llvm.x86.bmi.bzhi.64", fnty=ir.FunctionType(_WORD, [_WORD] * 2)
        )
        return builder.call(zero_high, [word, count])
    wide = ir.IntType(128)
    return builder.and_(
        word, builder.trunc(builder.not_(builder.shl(wide(-1), builder.zext(count, wide))), _WORD)
    )


_instruction(bits.low_bits, _low_bits)
_instruction(bits.bytes_between, _bytes_between)
_instruction(bits.load_word, lambda builder, text, start: _load(builder, text, start, _WORD))
_instruction(bits.count_ones, lambda builder, word: builder.ctpop(word))
_instruction(bits.trailing_zeros, lambda builder, word: builder.cttz(word, ir.IntType(1)(0)))
_instruction(bits.clear_lowest, lambda builder, word: builder.and_(word, builder.sub(word, _WORD(1))))
_instruction(bits.reverse_bits, lambda builder, word: builder.bitreverse(word))
_instruction(bits.shift_left, lambda builder, word, count: builder.shl(word, count))
_instruction(bits.shift_right, lambda builder, word, count: builder.lshr(word, count))
_instruction(bits.multiply, lambda builder, left, right: builder.mul(left, right))
