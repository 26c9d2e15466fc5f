"""L-BFGS (Nocedal and Wright 2006, algorithm 7.5) in float32, with a diagonal preconditioner.

SciPy's takes longer for its own bookkeeping than a CRF takes for its gradient, and its sums vary with BLAS threads.
"""

from collections.abc import Callable

import numpy as np

from alner.arrays import Floats, Ints
from alner.crf.compilation import serial

_HISTORY = 6
_PATIENCE = 3  # iterations over which progress is measured
_HALVINGS = 20


def minimise(
    objective: Callable[[Floats], tuple[float, Floats]],
    start: Floats,
    scale: Floats,
    tolerance: float,
    iterations: int,
    is_cautious: bool = False,
) -> Floats:
    """Search for a minimum.

    Args:
        objective: Gives the value and the gradient at a point.
        start: The first point.
        scale: A guess at the inverse Hessian's diagonal.
        tolerance: The search ends when an iteration gains less than this share of the value.
        iterations: The most iterations.
        is_cautious: Whether no step promises to gain more than the whole value, which must never be negative. That
            saves the first few evaluations, which are otherwise far out and slow.

    Returns:
        The last point, which is the best.
    """
    point = start
    value, gradient = objective(point)
    values = [value]
    steps, changes = np.empty((2, _HISTORY, len(start)), dtype=np.float32)
    curvatures = np.empty(_HISTORY)
    slots: list[int] = []  # the rows of the history that are in use, oldest first
    gamma = 1.0
    for _ in range(iterations):
        direction = _direction(gradient, scale, gamma, steps, changes, curvatures, np.array(slots, dtype=np.int64))
        slope = dot(direction, gradient)
        size = value / -slope if is_cautious and 0 < value < -slope else 1.0
        found = _search(objective, point, value, direction, slope, size)
        if found is None:
            break
        next_point, value, next_gradient = found
        slot = slots.pop(0) if len(slots) == _HISTORY else min(set(range(_HISTORY)) - set(slots))
        np.subtract(next_point, point, out=steps[slot])
        np.subtract(next_gradient, gradient, out=changes[slot])
        point, gradient = next_point, next_gradient
        curvatures[slot] = dot(steps[slot], changes[slot])
        if curvatures[slot] > 0:  # partial labels make the loss non-convex, so this can fail
            gamma = curvatures[slot] / dot(changes[slot], changes[slot] * scale)
            slots.append(slot)
        values.append(value)
        if len(values) > _PATIENCE and values[-1 - _PATIENCE] - value <= _PATIENCE * tolerance * abs(value):
            break
    return point


def _search(
    objective: Callable[[Floats], tuple[float, Floats]],
    point: Floats,
    value: float,
    direction: Floats,
    slope: float,
    size: float,
) -> tuple[Floats, float, Floats] | None:
    """Backtrack from that `size` along a parabola until the value falls enough (Armijo's rule)."""
    for _ in range(_HALVINGS if slope < 0 else 0):
        trial = point + np.float32(size) * direction
        reached, gradient = objective(trial)
        if reached <= value + 1e-4 * size * slope:
            return trial, reached, gradient
        size *= min(0.5, max(0.1, -slope * size / (2 * (reached - value - slope * size))))
    return None


@serial
def _direction(
    gradient: Floats, scale: Floats, gamma: float, steps: Floats, changes: Floats, curvatures: Floats, slots: Ints
) -> Floats:
    """The direction of the next step, by the two-loop recursion."""
    direction, alphas = -gradient, np.empty(len(curvatures))
    for slot in slots[::-1]:
        alphas[slot] = dot(steps[slot], direction) / curvatures[slot]
        _add(-alphas[slot], changes[slot], direction)
    for i in range(len(direction)):
        direction[i] *= np.float32(gamma) * scale[i]
    for slot in slots:
        _add(alphas[slot] - dot(changes[slot], direction) / curvatures[slot], steps[slot], direction)
    return direction


@serial
def dot(left: Floats, right: Floats) -> float:
    """The dot product, summed in the same order whatever the number of threads."""
    total = np.float32(0)
    for i in range(len(left)):
        total += left[i] * right[i]
    return float(total)


@serial
def _add(factor: float, addend: Floats, into: Floats) -> None:
    for i in range(len(into)):
        into[i] += np.float32(factor) * addend[i]
