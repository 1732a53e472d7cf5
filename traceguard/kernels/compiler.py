"""Compile kernels with Numba, into object code that needs nothing else."""

from collections.abc import Callable, Sequence
from pkgutil import resolve_name
from typing import Any

import llvmlite.binding as llvm
from llvmlite import ir
from numba import cfunc, types
from numba.extending import intrinsic, overload, register_jitable

from traceguard.kernels import bits, native
from traceguard.kernels.dispatch import INLINED, Kernel

_BYTE, _INDEX, _WORD = ir.IntType(8), ir.IntType(32), ir.IntType(64)
_LANES = ir.VectorType(_BYTE, 64)
# With nothing to raise, and everything inlined, LLVM drops Numba's calls into Python.
_OPTIONS = {"error_model": "numpy", "forceinline": True}
_FEATURES = native.features().split(",")


def compile_kernels(names: Sequence[str]) -> list[bytes]:
    """Compile kernels, each named as `package.module:name`, to object code. A process calls this once."""
    kernels = list(map(resolve_name, names))
    for helper in INLINED:
        register_jitable(**_OPTIONS)(helper)
    return list(map(_object_code, kernels))


def _object_code(kernel: Kernel) -> bytes:
    parameters = [types.CPointer(getattr(types, name)) if name else types.int64 for name in kernel.elements]
    compiled = cfunc(types.int64(*parameters), **_OPTIONS)(kernel.function)
    module = llvm.parse_assembly(compiled.inspect_llvm())
    module.get_function(compiled.native_name).name = native.ENTRY
    foreign = [f.name for f in module.functions if f.is_declaration and not f.name.startswith("llvm.")]
    if foreign:
        name = kernel.function.__name__
        raise TypeError(f"{name} allocates or raises, which a kernel cannot: it calls {foreign}")
    return bytes(native.target().emit_object(module))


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


def _call_intrinsic(builder: Any, name: str, returns: Any, *arguments: Any) -> Any:
    kind = ir.FunctionType(returns, [argument.type for argument in arguments])
    return builder.call(builder.module.declare_intrinsic(name, fnty=kind), arguments)


def _load(builder: Any, text: Any, start: Any, kind: Any) -> Any:
    return builder.load(builder.bitcast(builder.gep(text, [start]), kind.as_pointer()), align=1)


def _store_word(builder: Any, text: Any, start: Any, word: Any) -> Any:
    builder.store(word, builder.bitcast(builder.gep(text, [start]), _WORD.as_pointer()), align=1)
    return _WORD(0)


def _in_every_lane(builder: Any, word: Any, lanes: Any = _LANES) -> Any:
    first = builder.insert_element(lanes(ir.Undefined), builder.trunc(word, lanes.element), _INDEX(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_INDEX, lanes.count)(None))


def _bytes_between(builder: Any, text: Any, start: Any, low: Any, high: Any) -> Any:
    above_low = builder.sub(_load(builder, text, start, _LANES), _in_every_lane(builder, low))
    inside = builder.icmp_unsigned("<=", above_low, _in_every_lane(builder, builder.sub(high, low)))
    return builder.bitcast(inside, _WORD)


def _low_bits(builder: Any, word: Any, count: Any) -> Any:
    if "+bmi2" in _FEATURES:
        return _call_intrinsic(builder, "llvm.x86.bmi.bzhi.64", _WORD, word, count)
    wide = ir.IntType(128)
    mask = builder.not_(builder.shl(wide(-1), builder.zext(count, wide)))
    return builder.and_(word, builder.trunc(mask, _WORD))


def _list_ones(builder: Any, word: Any, base: Any, places: Any, at: Any) -> Any:
    """Squeeze the numbers of the chosen lanes together, and store them 32 at a time."""
    mask, indexes = ir.VectorType(ir.IntType(1), 64), ir.VectorType(_INDEX, 32)
    lanes, chosen = _LANES(list(range(64))), builder.bitcast(word, mask)
    packed = _call_intrinsic(builder, "llvm.x86.avx512.mask.compress.v64i8", _LANES, lanes, lanes, chosen)

    def store(first: int) -> None:
        part = builder.shuffle_vector(packed, packed, indexes(list(range(first, first + 32))))
        values = builder.add(builder.zext(part, indexes), _in_every_lane(builder, base, indexes))
        address = builder.gep(places, [builder.add(at, _WORD(first))])
        builder.store(values, builder.bitcast(address, indexes.as_pointer()), align=4)

    count = builder.ctpop(word)
    store(0)
    with builder.if_then(builder.icmp_signed(">", count, _WORD(32)), likely=False):
        store(32)
    return builder.add(at, count)


def _prefetch(builder: Any, array: Any, at: Any) -> Any:
    address = builder.bitcast(builder.gep(array, [at]), _BYTE.as_pointer())
    for_writing = [_INDEX(1), _INDEX(3), _INDEX(1)]  # and into every level of the data cache
    _call_intrinsic(builder, "llvm.prefetch.p0", ir.VoidType(), address, *for_writing)
    return _WORD(0)


_instruction(bits.prefetch, _prefetch)
if "+avx512vbmi2" in _FEATURES:
    _instruction(bits.list_ones, _list_ones)
else:
    register_jitable(**_OPTIONS)(bits.list_ones)
_instruction(bits.low_bits, _low_bits)
_instruction(bits.bytes_between, _bytes_between)
_instruction(bits.load_word, lambda builder, text, start: _load(builder, text, start, _WORD))
_instruction(bits.store_word, _store_word)
_instruction(bits.count_ones, lambda builder, word: builder.ctpop(word))
_instruction(bits.trailing_zeros, lambda builder, word: builder.cttz(word, ir.IntType(1)(0)))
_instruction(bits.clear_lowest, lambda builder, word: builder.and_(word, builder.sub(word, _WORD(1))))
_instruction(bits.reverse_bits, lambda builder, word: builder.bitreverse(word))
_instruction(bits.shift_left, lambda builder, word, count: builder.shl(word, count))
_instruction(bits.shift_right, lambda builder, word, count: builder.lshr(word, count))
_instruction(bits.multiply, lambda builder, left, right: builder.mul(left, right))
