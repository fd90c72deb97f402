"""The one place that configures Numba, and the LLVM code of each of `intrinsics`.

Kernels take and fill arrays and never allocate, so they are built without reference counting:
that removes atomic operations from every call, and much of the compile time.
"""

import functools
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numba
from llvmlite import binding, ir
from numba.core import cgutils, types
from numba.extending import intrinsic, overload

from wavelane import intrinsics, native

_OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
_OPTIONS |= {"no_cpython_wrapper": True}
_WORD = ir.IntType(64)
_PREFETCH_BYTES = 1024
_NUMPY_ARRAY = ir.LiteralStructType(
    [
        ir.ArrayType(ir.IntType(8), object.__basicsize__),
        ir.IntType(8).as_pointer(),
        ir.IntType(32),
        *[_WORD.as_pointer()] * 2,
    ]
)
"""How NumPy's C API begins an array: Python's header, data, dimensions, shape and strides."""
_DATA, _SHAPE, _STRIDES = 1, 3, 4
_C_TYPES = {types.int64: _WORD, types.boolean: ir.IntType(8)}


@functools.cache
def inlined(function: Callable[..., Any]) -> Any:
    """Numba's form of a function that kernels call."""
    return numba.njit(forceinline=True, **_OPTIONS)(function)


def compile(function: Callable[..., Any], signature: native.Signature) -> list[bytes]:
    """The object files of a kernel and of its `native.ENTRY`."""
    # LLVM calls back into Python, which ignores what a signal raises there. Only the main thread
    # gets signals, so Ctrl-C is never lost if another one compiles.
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(_compile, function, signature).result()


def _compile(function: Callable[..., Any], signature: native.Signature) -> list[bytes]:
    kinds, dispatcher = tuple(map(_numba_type, signature)), numba.njit(**_OPTIONS)(function)
    dispatcher.compile(kinds)
    compiled = dispatcher.overloads[kinds]
    *_, (code, _) = compiled.library.serialize_using_object_code()
    entry = binding.parse_assembly(str(_entry(compiled.target_context, compiled.fndesc)))
    return [code, native.target_machine().emit_object(entry)]


def _numba_type(kind: Any) -> Any:
    if kind in (int, bool):
        return types.int64 if kind is int else types.boolean
    dtype, ndim, is_contiguous, is_writeable = kind
    return types.Array(
        numba.from_dtype(dtype), ndim, "C" if is_contiguous else "A", readonly=not is_writeable
    )


def _entry(context: Any, kernel: Any) -> Any:
    """An LLVM module with the `native.ENTRY` of a kernel, which Numba has described."""
    module, kinds = context.create_module(native.ENTRY), kernel.argtypes
    given = [_C_TYPES.get(it, _NUMPY_ARRAY.as_pointer()) for it in kinds]
    entry = ir.Function(module, ir.FunctionType(_WORD, [_WORD.as_pointer(), *given]), native.ENTRY)
    builder = ir.IRBuilder(entry.append_basic_block())
    room, *values = entry.args
    arguments = [
        _unbox(context, builder, kind, value)
        if isinstance(kind, types.Array)
        else builder.trunc(value, context.get_value_type(kind))
        for kind, value in zip(kinds, values, strict=True)
    ]
    status, returned = context.call_conv.call_function(
        builder, context.declare_function(module, kernel), kernel.restype, kinds, arguments
    )
    results = [] if kernel.restype == types.none else [(returned, kernel.restype)]
    if isinstance(kernel.restype, types.containers.BaseTuple):
        results = list(zip(cgutils.unpack_tuple(builder, returned), kernel.restype, strict=True))
    are_integers = all(isinstance(kind, types.Integer | types.Boolean) for _, kind in results)
    if len(results) > native.MOST_RESULTS or not are_integers:
        raise TypeError(f"{kernel.qualname} may return only up to {native.MOST_RESULTS} integers")
    for at, (value, kind) in enumerate(results):
        word = context.cast(builder, value, kind, types.int64)
        builder.store(word, builder.gep(room, [_WORD(at)]))
    builder.ret(builder.select(status.is_error, _WORD(native.FAILED), _WORD(len(results))))
    return module


def _unbox(context: Any, builder: Any, kind: Any, pointer: Any) -> Any:
    """Numba's form of a NumPy array."""
    array, fields = context.make_array(kind)(context, builder), builder.load(pointer)
    data, shape, strides = (builder.extract_value(fields, it) for it in (_DATA, _SHAPE, _STRIDES))
    context.populate_array(
        array,
        data=builder.bitcast(data, array.data.type),
        shape=[builder.load(builder.gep(shape, [_WORD(it)])) for it in range(kind.ndim)],
        strides=[builder.load(builder.gep(strides, [_WORD(it)])) for it in range(kind.ndim)],
        itemsize=context.get_abi_sizeof(context.get_data_type(kind.dtype)),
        meminfo=None,
    )
    return array._getvalue()


def _lower(function: Callable[..., Any], result: Any, generate: Callable[..., Any]) -> None:
    """In kernels, let `generate` write the LLVM code for a call of `function`."""

    @intrinsic  # type: ignore[untyped-decorator]
    def operation(_: Any, arguments: Any) -> Any:
        def code(context: Any, builder: Any, __: Any, packed: Any) -> Any:
            values = [
                context.make_array(kind)(context, builder, value)
                if isinstance(kind, types.Array)
                else value
                if isinstance(kind, types.Record)
                else context.cast(builder, value, kind, types.int64)
                for kind, value in zip(
                    arguments, cgutils.unpack_tuple(builder, packed[0]), strict=True
                )
            ]
            return generate(context, builder, *values)

        return result(arguments), code

    options = {"_nrt": False, "forceinline": True}
    overload(function, jit_options=options, strict=False)(
        lambda *_: lambda *given: operation(given)
    )


def _pointer(context: Any, builder: Any, data: Any, at: Any, words: int = 1) -> Any:
    """To a word, or to a vector of them, at a byte of an array."""
    if numba.config.BOUNDSCHECK:
        for byte in (at, builder.add(at, _WORD(8 * words - 1))):
            cgutils.do_boundscheck(context, builder, byte, data.nitems)
    kind = _WORD if words == 1 else ir.VectorType(_WORD, words)
    return builder.bitcast(builder.gep(data.data, [at]), kind.as_pointer())


def _load(context: Any, builder: Any, data: Any, at: Any) -> Any:
    return builder.load(_pointer(context, builder, data, at), align=1)


def _store(context: Any, builder: Any, data: Any, at: Any, word: Any) -> Any:
    builder.store(word, _pointer(context, builder, data, at), align=1)
    return context.get_dummy_value()


def _copy_block(context: Any, builder: Any, source: Any, start: Any, target: Any, at: Any) -> Any:
    words = intrinsics.BLOCK_BYTES // 8
    block = builder.load(_pointer(context, builder, source, start, words), align=1)
    builder.store(block, _pointer(context, builder, target, at, words), align=1)
    return context.get_dummy_value()


def _count_zeros(_: Any, builder: Any, value: Any) -> Any:
    return builder.cttz(value, cgutils.false_bit)


def _clear_sign(_: Any, builder: Any, index: Any) -> Any:
    return builder.and_(index, _WORD(2**63 - 1))


def _mark_cold(context: Any, builder: Any) -> Any:
    call = builder.asm(ir.FunctionType(ir.VoidType(), []), "", "", [], side_effect=True)
    set.add(call.attributes, "cold")  # llvmlite does not list this attribute for calls.
    return context.get_dummy_value()


def _copy(context: Any, builder: Any, source: Any, target: Any) -> Any:
    source, target = (
        builder.bitcast(it, ir.VectorType(_WORD, 4).as_pointer()) for it in (source, target)
    )
    builder.store(builder.load(source, align=8), target, align=8)
    return context.get_dummy_value()


def _prefetch(context: Any, builder: Any, record: Any) -> Any:
    byte, number = ir.IntType(8).as_pointer(), ir.IntType(32)
    ahead = builder.gep(builder.bitcast(record, byte), [_WORD(_PREFETCH_BYTES)])
    signature = ir.FunctionType(ir.VoidType(), [byte, number, number, number])
    function = cgutils.get_or_insert_function(builder.module, signature, "llvm.prefetch.p0")
    builder.call(function, [ahead, number(0), number(3), number(1)])  # Read, keep, data.
    return context.get_dummy_value()


_lower(intrinsics.copy_block, types.void, _copy_block)
_lower(intrinsics.copy_record, types.void, _copy)
_lower(intrinsics.prefetch_after, types.void, _prefetch)
_lower(intrinsics.seldom, types.void, _mark_cold)
_lower(intrinsics.load_word, types.int64, _load)
_lower(intrinsics.store_word, types.void, _store)
_lower(intrinsics.trailing_zeros, types.int64, _count_zeros)
_lower(intrinsics.unsigned, types.int64, _clear_sign)
