"""Random choices of a pool's rows that any process can repeat from the seed alone."""

import zlib
from collections.abc import Iterator

import numpy as np

from alner.arrays import Ints

_RANDOM_TRIES = 20


def priorities(rows: Ints, seed: int, purpose: str) -> Ints:
    """Give each row a random number from 0 to 2**31, which depends on no other row.

    So the rows of lowest priority are a uniform sample of any set of rows, and it changes little as the set grows.
    The mixing function is that of SplitMix64 (Steele, Lea and Flood 2014).
    """
    offset = _generator(seed, purpose).integers(1 << 63, dtype=np.uint64)
    mixed = rows.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15) + offset
    mixed = (mixed ^ (mixed >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    mixed = (mixed ^ (mixed >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return (mixed >> np.uint64(33)).astype(np.int64)


def sample(rows: Ints, size: int, seed: int, purpose: str) -> Ints:
    """Draw up to `size` of the rows uniformly, in random order. A smaller sample is the start of a larger one."""
    return rows[np.argsort(priorities(rows, seed, purpose), kind="stable")[:size]]


def random_tries(pool_size: int, seed: int, turn: int) -> Iterator[int]:
    """A few random rows, of which the first free one is asked when nothing is queued. It takes constant time."""
    if pool_size:
        yield from _generator(seed, f"turn {turn}").integers(pool_size, size=_RANDOM_TRIES).tolist()


def _generator(seed: int, purpose: str) -> np.random.Generator:
    return np.random.default_rng([seed, zlib.crc32(purpose.encode())])
