"""Where torch computes: choosing a device, seeding it, and running out of its memory."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

from alner.errors import AlnerError


def device_named(name: str) -> torch.device:
    """`auto` is a CUDA GPU if there is one, and otherwise the CPU."""
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    try:
        return torch.zeros(1, device=name).device
    except (RuntimeError, AssertionError, ImportError):
        raise AlnerError(f"The device {name!r} is not available here. Set device=auto or device=cpu.") from None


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
        # torch's CPU allocator raises a plain RuntimeError
        if isinstance(error, MemoryError | torch.OutOfMemoryError) or "DefaultCPUAllocator" in str(error):
            raise AlnerError(f"Memory ran out. {remedy}") from None
        raise
