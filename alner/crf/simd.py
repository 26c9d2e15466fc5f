"""The innermost operations of the kernels, in vector instructions.

A chain's matrices are too small for BLAS, and for the loops that the compiler makes of plain Python. These products
keep some columns in registers while they walk down a matrix, whose width must be a multiple of `LANES`.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from alner.arrays import Floats
from alner.crf.compilation import serial

LANES = 8

_MAX_LANES = 32  # where the matrix is that wide: enough sums at once to hide the latency of each
_TAYLOR = tuple(1 / math.factorial(power) for power in range(11, -1, -1))


def _vector_times_matrix(zero: float, accumulate: Callable[..., ir.Value]) -> Callable[..., None]:
    """A function `(left, first, stride, n, right, out, row)` for kernels, on C-contiguous float64 matrices:

    out[row, :] = left.flat[first::stride][:n] @ right[:n, :], in the semiring of `zero` and `accumulate`.
    """

    def generate(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> ir.Value:
        left, first, stride, n, right, out, row = (
            context.make_array(kind)(context, builder, value) if isinstance(kind, types.Array) else value
            for kind, value in zip(signature.args, arguments, strict=True)
        )
        width = builder.extract_value(right.shape, 1)

        wide = builder.sub(width, builder.urem(width, width.type(_MAX_LANES)))
        for size, columns in ((_MAX_LANES, (width.type(0), wide)), (LANES, (wide, width))):
            vector = ir.VectorType(ir.DoubleType(), size)

            def lanes(matrix: Any, i: ir.Value, j: ir.Value, vector: ir.VectorType = vector) -> ir.Value:
                place = builder.add(builder.mul(i, width), j)
                return builder.bitcast(builder.gep(matrix.data, [place]), vector.as_pointer())

            total = cgutils.alloca_once(builder, vector)
            with cgutils.for_range_slice(builder, *columns, width.type(size)) as (column, _):
                builder.store(vector([zero] * size), total)
                with cgutils.for_range(builder, n) as loop:
                    scalar = builder.load(builder.gep(left.data, [builder.add(first, builder.mul(loop.index, stride))]))
                    one_lane = builder.insert_element(vector(ir.Undefined), scalar, ir.IntType(32)(0))
                    spread = builder.shuffle_vector(one_lane, one_lane, ir.VectorType(ir.IntType(32), size)([0] * size))
                    entries = builder.load(lanes(right, loop.index, column), align=8)
                    builder.store(accumulate(builder, builder.load(total), spread, entries), total)
                builder.store(builder.load(total), lanes(out, row, column), align=8)
        return context.get_dummy_value()

    @intrinsic
    def product(_: Any, left: Any, first: Any, stride: Any, n: Any, right: Any, out: Any, row: Any) -> Any:
        matrix = types.float64[:, ::1]
        return types.void(matrix, types.intp, types.intp, types.intp, matrix, matrix, types.intp), generate

    return product


def _add_product(builder: ir.IRBuilder, total: ir.Value, left: ir.Value, right: ir.Value) -> ir.Value:
    return builder.fadd(total, builder.fmul(left, right, flags=["contract"]), flags=["contract"])


def _keep_greater_sum(builder: ir.IRBuilder, best: ir.Value, left: ir.Value, right: ir.Value) -> ir.Value:
    score = builder.fadd(left, right)
    return builder.select(builder.fcmp_ordered(">", score, best), score, best)


sum_of_products = _vector_times_matrix(0.0, _add_product)
max_of_sums = _vector_times_matrix(-math.inf, _keep_greater_sum)


@serial
def widened(matrix: Floats, fill: float) -> Floats:
    """With its width filled up to a multiple of `LANES`."""
    rows, columns = matrix.shape
    wide = np.full((rows, (columns + LANES - 1) // LANES * LANES), fill)
    for i in range(rows):
        for j in range(columns):
            wide[i, j] = matrix[i, j]
    return wide


@serial
def exponentiate(values: Floats, floor: float) -> None:
    """In place, exp(max(x, floor)) for x <= 0, but 0 for -inf. It is 2^n exp(r), with a Taylor series for exp(r)."""
    for i in range(len(values)):
        x = floor if values[i] < floor else values[i]
        n = np.floor(x / math.log(2.0) + 0.5)
        r, series = x - n * math.log(2.0), 0.0
        for coefficient in _TAYLOR:
            series = series * r + coefficient
        power = np.int64((np.int64(np.int32(n)) + 1023) << 52).view(np.float64)
        values[i] = 0.0 if values[i] == -math.inf else series * power
