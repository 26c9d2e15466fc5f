"""How numba kernels are compiled and given threads.

A kernel's result never depends on the number of threads: whatever is summed in parallel is summed in fixed blocks.
"""

import functools
from collections.abc import Callable
from typing import ParamSpec, TypeVar

import numba
import torch

P = ParamSpec("P")
R = TypeVar("R")

BLOCKS = 16

# Sums may be reordered into vector instructions. Infinities keep their meaning: -inf marks what is illegal.
_OPTIONS = {"cache": True, "nogil": True, "error_model": "numpy", "fastmath": {"reassoc", "contract", "arcp", "nsz"}}


def serial(function: Callable[P, R]) -> Callable[P, R]:
    return numba.njit(**_OPTIONS)(function)


def parallel(function: Callable[P, R]) -> Callable[P, R]:
    """Runs `prange` loops on as many threads as torch has, since pools of different sizes stall each other."""
    only_loops = dict.fromkeys(("comprehension", "reduction", "inplace_binop", "setitem", "numpy", "stencil"), False)
    kernel = numba.njit(parallel=only_loops, **_OPTIONS)(function)

    @functools.wraps(function)
    def launch(*args: P.args, **kwargs: P.kwargs) -> R:
        threads = torch.get_num_threads()
        if numba.get_num_threads() != threads:
            numba.set_num_threads(min(threads, numba.config.NUMBA_NUM_THREADS))
        if torch.get_num_threads() != threads:  # starting numba's pool resets the OpenMP runtime that they share
            torch.set_num_threads(threads)
        return kernel(*args, **kwargs)

    return launch
