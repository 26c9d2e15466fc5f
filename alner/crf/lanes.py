"""Four float64 as one number, for kernels whose loops are too short for the compiler to vectorise.

`in_lanes(array)` is a view whose items are such numbers. They can be added, subtracted and multiplied, with each other
and with a plain number, and `across` sums the lanes of one.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model
from numba.np.arrayobj import populate_array

WIDTH = 4

_VECTOR = ir.VectorType(ir.DoubleType(), WIDTH)


class _LanesType(types.Type):
    def __init__(self) -> None:
        super().__init__("lanes")


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _LanesType) -> None:
        super().__init__(manager, kind, _VECTOR)


_LANES = _LanesType()


@intrinsic
def in_lanes(_: Any, array: Any) -> Any:
    """A view of a C-contiguous array of float64, whose last extent must be a multiple of `WIDTH`."""

    def generate(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> ir.Value:
        plain = context.make_array(array)(context, builder, arguments[0])
        view = context.make_array(signature.return_type)(context, builder)
        *outer, last = cgutils.unpack_tuple(builder, plain.shape)
        shape = [*outer, builder.udiv(last, last.type(WIDTH))]
        strides = [*cgutils.unpack_tuple(builder, plain.strides)[:-1], last.type(8 * WIDTH)]
        populate_array(view, builder.bitcast(plain.data, view.data.type), shape, strides, strides[-1], plain.meminfo)
        context.nrt.incref(builder, signature.return_type, view._getvalue())
        return view._getvalue()

    if array.dtype == types.float64 and array.layout == "C":
        return types.Array(_LANES, array.ndim, "C", aligned=False)(array), generate
    return None


@intrinsic
def spread(_: Any, value: Any) -> Any:
    """A plain number in every lane. One that has lanes stays as it is."""

    def generate(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> ir.Value:
        if value == _LANES:
            return arguments[0]
        vector, number = _VECTOR(ir.Undefined), context.cast(builder, arguments[0], value, types.float64)
        for lane in range(WIDTH):
            vector = builder.insert_element(vector, number, ir.IntType(32)(lane))
        return vector

    return _LANES(value), generate


@intrinsic
def across(_: Any, value: Any) -> Any:
    """The sum of the lanes."""

    def generate(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> ir.Value:
        a, b, c, d = (builder.extract_element(arguments[0], ir.IntType(32)(lane)) for lane in range(WIDTH))
        return builder.fadd(builder.fadd(a, c), builder.fadd(b, d))

    return types.float64(_LANES), generate


def _define(instruction: str, *operators: Callable[..., Any]) -> None:
    @intrinsic
    def apply(_: Any, left: Any, right: Any) -> Any:
        def generate(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> ir.Value:
            return getattr(builder, instruction)(*arguments, flags=["contract"])

        return _LANES(_LANES, _LANES), generate

    def implementation(left, right):  # type: ignore[no-untyped-def]  # noqa: ANN001, ANN202  (numba compares signatures)
        return (lambda left, right: apply(spread(left), spread(right))) if _LANES in (left, right) else None

    for each in operators:
        overload(each, jit_options={"forceinline": True})(implementation)


_define("fadd", operator.add, operator.iadd)
_define("fsub", operator.sub)
_define("fmul", operator.mul, operator.imul)
