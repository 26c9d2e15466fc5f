"""An upper bound on the errors in some sentences, from a random sample of them that may end at any time.

It is a confidence sequence by betting, for sampling without replacement (Waudby-Smith and Ramdas 2020), with weights
as in Shekhar et al. 2023. Each draw takes one of the remaining sentences with a chance in proportion to its size s.
If the sentences have T errors in all, and the first t - 1 draws have found F, the expectation of the next y / s is
(T - F) / S, where S is the remaining size. So

    wealth(T) = product over t of (1 + STAKE * ((T - F_t) / S_t - y_t / s_t))

is a positive martingale at the true T, and by Ville's inequality it ever reaches 1 / risk with a chance of at most
`risk`. The wealth grows with T. So the bound is the greatest T whose wealth has never reached that.
"""

import math
from bisect import bisect_left

import numpy as np

from alner.arrays import Floats, Ints
from alner.certification.goal import CONFIDENCE
from alner.corpus import Words

MOST_ERRORS = 3
"""That count in a sentence of size 1. No sample can rule out a rare sentence with any number of them."""
TOKENS_A_SIZE = 40
STAKE = 0.3
"""It must be below 1 / MOST_ERRORS."""

_SEPARATORS = frozenset(",;|\N{BULLET}\N{FULLWIDTH COMMA}\N{IDEOGRAPHIC COMMA}\N{ARABIC COMMA}")
_SPENT = 0.8  # of the risk that is left, on each sample
_ON_MISSES = 7 / 8  # of a sample's risk. The rest is for its false spans.


def sizes_of(words: Words) -> Floats:
    """Each sentence's size. It is 1, unless the sentence is long, or is a list whose every item may be an error."""
    is_separator = np.array([word in _SEPARATORS for word in words.vocabulary], dtype=bool)
    items = 1 + np.add.reduceat(is_separator[words.ids], words.offsets[:-1], dtype=np.int64)
    return np.maximum(np.maximum(MOST_ERRORS * words.lengths // TOKENS_A_SIZE, items) / MOST_ERRORS, 1.0)


def random_order(sizes: Floats, rng: np.random.Generator) -> Ints:
    """The order of draws without replacement, each with a chance in proportion to its size."""
    return np.argsort(rng.exponential(size=len(sizes)) / sizes)


def risks(earlier_samples: int) -> tuple[float, float]:
    """The chances that a sample's bounds on misses and on false spans fail. Over all samples, they add up to 5%."""
    own = (1 - CONFIDENCE) * _SPENT * (1 - _SPENT) ** earlier_samples
    return own * _ON_MISSES, own * (1 - _ON_MISSES)


def errors_left(errors: Ints, is_read: np.ndarray, sizes: Floats, risk: float) -> float:
    """Bound the errors in the sentences that nobody has read.

    If the sample has a sentence with more errors than count, the bound grows by the share that those are of all.
    It is infinite if people have found more errors than the sample allows for, which shows that it has misled.

    Args:
        errors: For each sentence in the order of the draws, its errors, or 0 if it is unread.
        is_read: Whether each is read. The sample is all before the first that is not.
        sizes: Their sizes.
        risk: The chance, at most, that the bound is ever too low.
    """
    if is_read.all():
        return 0.0
    drawn = int(is_read.argmin())
    most = np.round(MOST_ERRORS * sizes)
    counted = np.minimum(errors, most)
    found_before = np.cumsum(counted[:drawn]) - counted[:drawn]
    size_left = sizes.sum() - np.cumsum(sizes[:drawn]) + sizes[:drawn]
    found = counted.sum()

    def is_ruled_out(left: int) -> bool:
        gains = (found + left - found_before) / size_left - counted[:drawn] / sizes[:drawn]
        return bool(np.log1p(STAKE * gains).cumsum().max(initial=0) >= -np.log(risk))

    least_ruled_out = bisect_left(range(int(most[~is_read].sum()) + 1), True, key=is_ruled_out)
    return (least_ruled_out - 1) * max(errors.sum() / max(found, 1), 1.0) if least_ruled_out else math.inf


def expected_share(errors: float, allowed: float, mean_size: float, risk: float) -> float:
    """Predict the share of some sentences that a sample must have, until its bound is down to the `allowed` errors.

    Args:
        errors: How many the sentences really have. Those that the sample finds are mended.
        allowed: How many may be left.
        mean_size: The sentences' mean size.
        risk: As for `errors_left`.
    """
    shares = np.geomspace(1e-5, 0.97, 400)
    stake = STAKE / mean_size
    clustered = 1.3 * stake  # errors come together, which makes each a little dearer
    gained = -np.log1p(-shares) * stake * (allowed - errors * (1 - shares))
    lost = shares * errors * stake * (-np.log1p(-clustered) / clustered - 1)
    is_enough = gained - lost >= -np.log(risk)
    return float(shares[is_enough.argmax()]) if is_enough.any() else 1.0
