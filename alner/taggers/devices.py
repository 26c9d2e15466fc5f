"""Where torch computes: choosing a device, seeding it, and running out of its memory."""

import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import torch

from alner.errors import AlnerError

log = logging.getLogger(__name__)

_NO_MEMORY = re.compile("DefaultCPUAllocator|out of memory|_STATUS_ALLOC_FAILED")
"""The CPU's allocator, MPS, the CUDA driver, cuBLAS and cuDNN say so in a plain RuntimeError."""


def device_named(name: str) -> torch.device:
    """`auto` is a CUDA GPU if there is one that works, and otherwise the CPU."""
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() and _gpu_works() else "cpu"
    try:
        return torch.zeros(1, device=name).device
    except (RuntimeError, AssertionError, ImportError):
        raise AlnerError(f"The device {name!r} is not available here. Set device=auto or device=cpu.") from None


def take_gpu_in_turn(number: int) -> None:
    """Of several GPUs that work, have `auto` stand for the one whose turn it is."""
    if device_named("auto").type == "cuda":
        torch.cuda.set_device(number % torch.cuda.device_count())


@cache
def _gpu_works() -> bool:
    """A card can be seen, and yet be too old or too new for torch's kernels."""
    try:
        matrix = torch.ones(2, 2, device="cuda")
        (matrix @ matrix).softmax(0).sum().item()
    except (RuntimeError, AssertionError) as error:
        log.warning("There is a GPU, but it fails (%s). The CPU is used.", str(error).strip().partition("\n")[0])
        return False
    return True


@contextmanager
def seeded(seed: int, device: torch.device) -> Iterator[None]:
    """Dropout and initialisation take no generator, so torch's own is seeded here, and put back afterwards."""
    gpus = [device.index] if device.type == "cuda" else []
    with torch.random.fork_rng(gpus):
        for generator in (torch.default_generator, *(torch.cuda.default_generators[gpu] for gpu in gpus)):
            generator.manual_seed(int(seed))
        if device.type == "mps":
            torch.mps.manual_seed(int(seed))
        yield


@contextmanager
def out_of_memory(remedy: str) -> Iterator[None]:
    try:
        yield
    except (MemoryError, RuntimeError) as error:
        if isinstance(error, MemoryError | torch.OutOfMemoryError) or _NO_MEMORY.search(str(error)):
            raise AlnerError(f"Memory ran out. {remedy}") from None
        raise
