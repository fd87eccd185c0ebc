"""The distance between two rows, summed in the same order on every processor.

Left to vectorise a sum by itself, LLVM reorders it to suit the processor, and two workers could then rank
the same pair differently. These loops are written with explicit vectors of `LANES` values instead.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import NDArray

from texpipe.kernels.jit import kernel

LANES = 16  # rows are padded with zeros to a multiple of this
TERMS = ("chi2", "absolute", "square", "excess")  # `distance` takes a position in this

Term = Callable[[ir.IRBuilder, ir.Value, ir.Value], ir.Value]


def _at_least(builder: ir.IRBuilder, x: ir.Value, floor: ir.Value) -> ir.Value:
    return builder.select(builder.fcmp_ordered(">", x, floor), x, floor)


def _chi2(builder: ir.IRBuilder, x: ir.Value, y: ir.Value) -> ir.Value:
    # The floor turns 0/0 into 0 without a branch.
    total = _at_least(builder, builder.fadd(x, y), x.type([2.0**-126] * LANES))
    difference = builder.fsub(x, y)
    return builder.fmul(difference, builder.fdiv(difference, total))


def _absolute(builder: ir.IRBuilder, x: ir.Value, y: ir.Value) -> ir.Value:
    return _at_least(builder, builder.fsub(x, y), builder.fsub(y, x))


def _square(builder: ir.IRBuilder, x: ir.Value, y: ir.Value) -> ir.Value:
    difference = builder.fsub(x, y)
    return builder.fmul(difference, difference)


def _excess(builder: ir.IRBuilder, x: ir.Value, y: ir.Value) -> ir.Value:
    return _at_least(builder, builder.fsub(x, y), x.type(None))


def _sum_of(term: Term) -> Any:
    """A compiled function of (a, i, b, j) that sums `term` over row i of a and row j of b."""

    def generate(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> ir.Value:
        vector = ir.VectorType(context.get_value_type(signature.return_type), LANES)
        starts = []
        for at in (0, 2):
            array = context.make_array(signature.args[at])(context, builder, arguments[at])
            width = builder.extract_value(array.shape, 1)
            start = builder.gep(array.data, [builder.mul(arguments[at + 1], width)])
            starts.append(builder.bitcast(start, vector.as_pointer()))
        running = cgutils.alloca_once_value(builder, vector(None))
        with cgutils.for_range(builder, builder.udiv(width, width.type(LANES))) as loop:
            x, y = (builder.load(builder.gep(start, [loop.index]), align=1) for start in starts)
            builder.store(builder.fadd(builder.load(running), term(builder, x, y)), running)
        total = builder.load(running)
        for step in (8, 4, 2, 1):
            swap = ir.VectorType(ir.IntType(32), LANES)([lane ^ step for lane in range(LANES)])
            total = builder.fadd(total, builder.shuffle_vector(total, total, swap))
        return builder.extract_element(total, ir.IntType(32)(0))

    def declare(typing_context: Any, a: Any, i: Any, b: Any, j: Any) -> Any:
        return a.dtype(a, i, b, j), generate

    return intrinsic(declare)


_sum_chi2, _sum_absolute, _sum_square, _sum_excess = map(_sum_of, (_chi2, _absolute, _square, _excess))


@kernel(inline="always")
def distance(term: int, a: NDArray[Any], i: int, b: NDArray[Any], j: int) -> Any:
    """The sum of a term over a[i] and b[j]. Both arrays are C-contiguous and padded, with one float type."""
    if term == 0:
        return _sum_chi2(a, i, b, j)
    if term == 1:
        return _sum_absolute(a, i, b, j)
    if term == 2:
        return _sum_square(a, i, b, j)
    return _sum_excess(a, i, b, j)
