"""Agreement between two labellings of the same tokens."""

import numpy as np


def kappa(one: np.ndarray, other: np.ndarray) -> float:
    """Cohen's: (observed - chance) / (1 - chance). Two labellings that use one and the same tag agree fully."""
    _, tags = np.unique(np.concatenate([one, other]), return_inverse=True)
    first, second = (np.bincount(half, minlength=tags.max() + 1) / len(half) for half in np.split(tags, 2))
    chance = (first * second).sum()
    return 1.0 if chance == 1 else float(((one == other).mean() - chance) / (1 - chance))
