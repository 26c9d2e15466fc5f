"""Choosing where torch computes."""

import torch

from alner.errors import AlnerError


def device_named(name: str) -> torch.device:
    """`auto` is a CUDA GPU if there is one, and otherwise the CPU."""
    if name == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    try:
        return torch.zeros(1, device=name).device
    except (RuntimeError, AssertionError, ImportError):
        raise AlnerError(f"The device {name!r} is not available here. Choose auto or cpu.") from None
