"""A SIMD value for kernels: one number for each of `LANES` consecutive pixels.

numba vectorises only an innermost loop, which would send a pixel's code through memory once for each of its
neighbours. With `Lanes` the loop over neighbours is innermost, and the code stays in registers. LLVM splits
a value into as many registers as the processor needs, so nothing here depends on an instruction set.

Operators work lane by lane between equal types and wrap on overflow; a scalar takes the type of the lanes.
Use the result of a comparison before the next branch: without AVX-512, LLVM carries it lane by lane.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable
from numpy.typing import NDArray

from texpipe.kernels.jit import kernel

# AVX-512 has registers for four running sums of 64 floats. Other processors hold two, of half as many.
ROOMY = "+avx512f" in cpu_target.target_context.codegen().magic_tuple()[2]
LANES = 64 if ROOMY else 32

# Sweeps allocate nothing, and without reference counting their callees inline into a bare loop.
sweep = kernel(_nrt=False)
callee = kernel(_nrt=False, forceinline=True, no_cpython_wrapper=True)

Array = NDArray[Any]
Vector = Any  # what kernels annotate a value of type `Lanes` with
operation: Callable[[Callable[..., Any]], Callable[..., Vector]] = intrinsic


class Lanes(types.Type):  # type: ignore[misc]
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"Lanes({dtype})")


@register_model(Lanes)
class _Model(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: Lanes) -> None:
        super().__init__(manager, kind, ir.VectorType(manager.lookup(kind.dtype).get_value_type(), LANES))


def flattened(image: Array, margin: int) -> Array:
    """An image as one row, in which the pixels at least `margin` from every edge span a whole vector.

    Kernels sweep straight across the ends of rows, so narrow and odd widths cost nothing extra. What they
    write within `margin` of an edge is meaningless.
    """
    flat = image.ravel()
    lacking = LANES + 2 * margin * (image.shape[1] + 1) - flat.size
    return flat if lacking <= 0 else np.concatenate([flat, np.zeros(lacking, flat.dtype)])


def unflattened(flat: Array, image: Array) -> Array:
    """A kernel's output in the shape of its input."""
    return (flat if flat.size == image.size else flat[: image.size]).reshape(image.shape)


@callee
def span(size: int, width: int, margin: int) -> tuple[int, int]:
    """Where the first and last vectors of a sweep start. The last overlaps, so no tail is left."""
    first = margin * (width + 1)
    return first, size - first - LANES


@operation
def load(typing: Any, array: Any, index: Any) -> Any:
    """`array[index : index + LANES]` of a contiguous array, unchecked."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return emit_load(context, builder, array, *values)

    return Lanes(array.dtype)(array, types.intp), build


@operation
def store(typing: Any, array: Any, index: Any, value: Any) -> Any:
    """`array[index : index + LANES] = value`, unchecked."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> None:
        converted = _convert(context, builder, values[2], value, array.dtype)
        builder.store(converted, _address(context, builder, array, *values[:2]), align=1)

    return types.void(array, types.intp, value), build


@operation
def cast(typing: Any, value: Any, like: Any) -> Any:
    """Lanes or a scalar as lanes of the type of `like`: a NumPy scalar type, an array or other lanes."""
    return _conversion(like.dtype, value, like)


@operation
def widen(typing: Any, value: Any) -> Any:
    """Integer pixels as int32, which holds their weighted differences exactly. Floats stay as they are."""
    return _conversion(value.dtype if isinstance(value.dtype, types.Float) else types.int32, value)


@operation
def zero_if_integer(typing: Any, value: Any) -> Any:
    """Float lanes as they are; for integers a constant zero, which the compiler folds away."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return values[0] if isinstance(value.dtype, types.Float) else values[0].type(None)

    return value(value), build


@operation
def where(typing: Any, condition: Any, yes: Any, no: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.select(values[0], _convert(context, builder, values[1], yes, no.dtype), values[2])

    return no(condition, yes, no), build


@operation
def minimum(typing: Any, first: Any, second: Any) -> Any:
    return _extreme("<", first, second)


@operation
def maximum(typing: Any, first: Any, second: Any) -> Any:
    return _extreme(">", first, second)


def _extreme(symbol: str, first: Any, second: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return emit_extreme(symbol, builder, first.dtype, *values)

    return (first(first, second), build) if first == second else None


def emit_extreme(symbol: str, builder: Any, dtype: Any, first: Any, second: Any) -> Any:
    return builder.select(_comparison(symbol, builder, dtype)(first, second), first, second)


def emit_load(context: Any, builder: Any, kind: Any, array: Any, index: Any) -> Any:
    return builder.load(_address(context, builder, kind, array, index), align=1)


def _address(context: Any, builder: Any, kind: Any, array: Any, index: Any) -> Any:
    element = context.get_data_type(kind.dtype)
    start = builder.gep(context.make_array(kind)(context, builder, array).data, [index])
    return builder.bitcast(start, ir.VectorType(element, LANES).as_pointer())


def _conversion(dtype: Any, value: Any, *others: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _convert(context, builder, values[0], value, dtype)

    return Lanes(dtype)(value, *others), build


def _convert(context: Any, builder: Any, value: Any, kind: Any, dtype: Any) -> Any:
    target = context.get_value_type(Lanes(dtype))
    if not isinstance(kind, Lanes):
        first = builder.insert_element(
            target(None), context.cast(builder, value, kind, dtype), cgutils.int32_t(0)
        )
        return builder.shuffle_vector(first, first, ir.VectorType(cgutils.int32_t, LANES)(None))
    if value.type == target:
        return value
    signed = getattr(kind.dtype, "signed", False)
    grows = getattr(kind.dtype, "bitwidth", 1) < dtype.bitwidth
    match isinstance(kind.dtype, types.Float), isinstance(dtype, types.Float):
        case True, True:
            instruction = "fpext" if grows else "fptrunc"
        case True, False:
            instruction = "fptosi"
        case False, True:
            instruction = "sitofp" if signed else "uitofp"
        case _:
            instruction = ("sext" if signed else "zext") if grows else "trunc"
    return getattr(builder, instruction)(value, target)


def _comparison(symbol: str, builder: Any, dtype: Any) -> Callable[[Any, Any], Any]:
    integer = builder.icmp_signed if getattr(dtype, "signed", False) else builder.icmp_unsigned
    compare = builder.fcmp_ordered if isinstance(dtype, types.Float) else integer
    return lambda first, second: compare(symbol, first, second)


def _define(function: Any, instruction: str, *, compares: bool = False) -> None:
    @type_callable(function)  # type: ignore[untyped-decorator]
    def typing(context: Any) -> Any:
        def result(first: Any, second: Any) -> Any:
            if isinstance(first, Lanes) and (first == second or isinstance(second, types.Number)):
                return Lanes(types.boolean) if compares else first
            return None

        return result

    @lower_builtin(function, Lanes, types.Any)  # type: ignore[untyped-decorator]
    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        dtype = signature.args[0].dtype
        operands = values[0], _convert(context, builder, values[1], signature.args[1], dtype)
        if compares:
            return _comparison(instruction, builder, dtype)(*operands)
        return getattr(builder, "f" * isinstance(dtype, types.Float) + instruction)(*operands)


for _functions, _instruction in [
    ((operator.add, operator.iadd), "add"),
    ((operator.sub, operator.isub), "sub"),
    ((operator.mul,), "mul"),
    ((operator.and_,), "and_"),
    ((operator.or_, operator.ior), "or_"),
    ((operator.xor,), "xor"),
    ((operator.lshift,), "shl"),
    ((operator.rshift,), "lshr"),
]:
    for _function in _functions:
        _define(_function, _instruction)
for _function, _instruction in [(operator.ge, ">="), (operator.gt, ">"), (operator.eq, "==")]:
    _define(_function, _instruction, compares=True)
