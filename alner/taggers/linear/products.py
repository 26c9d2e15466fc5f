"""Compiled products of a linear tagger's inputs with its weights, and their gradients.

C is the number of scores a token has. Sparse products are taken for each distinct word, in the three places that it
can stand in (left neighbour, the token, right neighbour), and only then spread over the tokens. Dense vectors are
bfloat16 held as uint16, which halves the memory that every pass reads.
"""

import numpy as np
from numba import prange

from alner.arrays import Floats, Ints
from alner.corpus import Words
from alner.crf.compilation import BLOCKS, parallel, serial
from alner.taggers.linear.model import LinearModel, Weights

_NEGLIGIBLE = 1e-4  # a token with no gradient above this is already right, and is passed over
_MANY_PARTS = 12
_TOKENS_AT_ONCE = 48  # whose widened vectors stay in the cache


def part_scores(model: LinearModel, weights: Weights, of_words: Floats, words: Words, vectors: Ints) -> Floats:
    """[T, C] Each token's score for each part, from the `word_scores` and the tokens' raw `vectors`."""
    dense = weights.dense * model.scale
    scores = token_scores(of_words, words.ids, words.offsets, -(dense * model.mean).sum(1))
    if len(model.mean):
        add_dense_scores(vectors, dense, scores)
    return scores


@parallel
def word_scores(features: Ints, weights: Floats) -> Floats:
    """[V, 3 C] For each word, the sum of the rows of `weights` that its `features` [V, any] name. -1 names none."""
    scores = np.zeros((len(features), weights.shape[1]), dtype=np.float32)
    for word in prange(len(features)):
        for slot in range(features.shape[1]):
            feature = features[word, slot]
            for c in range(weights.shape[1] if feature >= 0 else 0):
                scores[word, c] += weights[feature, c]
    return scores


@parallel
def token_scores(of_words: Floats, ids: Ints, offsets: Ints, bias: Floats) -> Floats:
    """[T, C] For each token, `bias` plus the `word_scores` of itself and of its neighbours in the sentence."""
    columns = len(bias)
    scores = np.empty((len(ids), columns), dtype=np.float32)
    for s in prange(len(offsets) - 1):
        for t in range(offsets[s], offsets[s + 1]):
            for c in range(columns):
                scores[t, c] = bias[c]
            for u in range(max(t - 1, offsets[s]), min(t + 2, offsets[s + 1])):
                word, place = ids[u], np.uint64((u - t + 1) * columns)
                for c in range(columns):
                    scores[t, c] += of_words[word, place + np.uint64(c)]
    return scores


@parallel
def tag_scores(scores: Floats, parts: Ints) -> Floats:
    """[T, K] in float64: for each tag, the sum of the scores of its two `parts` [K, 2], of which -1 is none."""
    sums = np.empty((len(scores), len(parts)))
    for t in prange(len(scores)):
        for k in range(len(parts)):
            first, second = parts[k, 0], parts[k, 1]
            sums[t, k] = (scores[t, first] if first >= 0 else 0) + (scores[t, second] if second >= 0 else 0)
    return sums


@parallel
def part_gradients(of_tags: Floats, parts: Ints, columns: int) -> Floats:
    """[T, C] Backpropagate the gradient `of_tags` [T, K] through `tag_scores`."""
    of_parts = np.zeros((len(of_tags), columns), dtype=np.float32)
    for t in prange(len(of_tags)):
        for k in range(len(parts)):
            for which in range(2):
                if parts[k, which] >= 0:
                    of_parts[t, parts[k, which]] += of_tags[t, k]
    return of_parts


@serial
def add_sparse_gradient(of_tokens: Floats, ids: Ints, offsets: Ints, features: Ints, gradient: Floats) -> None:
    """Backpropagate `of_tokens` [T, C] through `token_scores` and `word_scores`, into `gradient` [features, 3 C]."""
    columns = of_tokens.shape[1]
    of_words = np.zeros((len(features), 3 * columns), dtype=np.float32)
    for s in range(len(offsets) - 1):
        for t in range(offsets[s], offsets[s + 1]):
            for u in range(max(t - 1, offsets[s]), min(t + 2, offsets[s + 1])):
                word, place = ids[u], np.uint64((u - t + 1) * columns)
                for c in range(columns):
                    of_words[word, place + np.uint64(c)] += of_tokens[t, c]
    for word in range(len(features)):
        for slot in range(features.shape[1]):
            feature = features[word, slot]
            for c in range(3 * columns if feature >= 0 else 0):
                gradient[feature, c] += of_words[word, c]


@parallel
def add_dense_scores(vectors: Ints, weights: Floats, scores: Floats) -> None:
    """Add `vectors` [T, D] @ `weights` [C, D].T to `scores` [T, C]."""
    for block in prange(BLOCKS):
        first, last = block * len(vectors) // BLOCKS, (block + 1) * len(vectors) // BLOCKS
        _add_dense_scores(vectors[first:last], weights, scores[first:last])


@serial
def _add_dense_scores(vectors: Ints, weights: Floats, scores: Floats) -> None:
    """Four tokens at a time, so that each weight is loaded a quarter as often; and of many parts, three at a time."""
    in_threes = len(weights) - len(weights) % 3 if len(weights) >= _MANY_PARTS else 0
    four = np.zeros((4, vectors.shape[1]), dtype=np.float32)
    for t in range(0, len(vectors), 4):
        size = min(4, len(vectors) - t)
        for row in range(size):
            _widen(vectors, t + row, four, row)
        for c in range(0, in_threes, 3):
            sums = _four_by_three(four, weights, c)
            for row in range(size):
                for column in range(3):
                    scores[t + row, c + column] += sums[4 * column + row]
        for c in range(in_threes, len(weights)):
            s0 = s1 = s2 = s3 = np.float32(0)
            for d in range(four.shape[1]):
                weight = weights[c, d]
                s0, s1 = s0 + weight * four[0, d], s1 + weight * four[1, d]
                s2, s3 = s2 + weight * four[2, d], s3 + weight * four[3, d]
            for row in range(size):
                scores[t + row, c] += (s0, s1, s2, s3)[row]


@serial
def _four_by_three(four: Floats, weights: Floats, c: int) -> tuple[float, ...]:
    """The products of four vectors with the rows c to c + 2. Twelve sums are as many as the registers hold."""
    a0 = a1 = a2 = a3 = b0 = b1 = b2 = b3 = c0 = c1 = c2 = c3 = np.float32(0)
    for d in range(four.shape[1]):
        first, second, third = weights[c, d], weights[c + 1, d], weights[c + 2, d]
        a0, b0, c0 = a0 + first * four[0, d], b0 + second * four[0, d], c0 + third * four[0, d]
        a1, b1, c1 = a1 + first * four[1, d], b1 + second * four[1, d], c1 + third * four[1, d]
        a2, b2, c2 = a2 + first * four[2, d], b2 + second * four[2, d], c2 + third * four[2, d]
        a3, b3, c3 = a3 + first * four[3, d], b3 + second * four[3, d], c3 + third * four[3, d]
    return a0, a1, a2, a3, b0, b1, b2, b3, c0, c1, c2, c3  # type: ignore[return-value]


@parallel
def dense_gradients(vectors: Ints, of_tokens: Floats) -> Floats:
    """[BLOCKS, C, D], which add up to of_tokens [T, C].T @ vectors [T, D]."""
    gradients = np.zeros((BLOCKS, of_tokens.shape[1], vectors.shape[1]), dtype=np.float32)
    for block in prange(BLOCKS):
        first, last = block * len(vectors) // BLOCKS, (block + 1) * len(vectors) // BLOCKS
        if of_tokens.shape[1] < _MANY_PARTS:
            _add_dense_gradient(vectors[first:last], of_tokens[first:last], gradients[block])
        else:
            _add_gradient_by_part(vectors[first:last], of_tokens[first:last], gradients[block])
    return gradients


@serial
def _add_gradient_by_part(vectors: Ints, of_tokens: Floats, gradient: Floats) -> None:
    """Of many types, most are plainly not a token's. So each part sums only the tokens that matter to it."""
    wide = np.zeros((_TOKENS_AT_ONCE, vectors.shape[1]), dtype=np.float32)
    rows, shares = np.zeros(_TOKENS_AT_ONCE + 4, dtype=np.uint64), np.zeros(_TOKENS_AT_ONCE + 4, dtype=np.float32)
    for first in range(0, len(vectors), _TOKENS_AT_ONCE):
        count = min(_TOKENS_AT_ONCE, len(vectors) - first)
        for row in range(count):
            _widen(vectors, first + row, wide, row)
        for c in range(len(gradient)):
            size = 0
            for row in range(count):
                rows[size], shares[size] = row, of_tokens[first + row, c]
                size += abs(shares[size]) > _NEGLIGIBLE
            shares[size : size + 4] = 0
            for i in range(0, size, 4):
                r0, r1, r2, r3 = rows[i], rows[i + 1], rows[i + 2], rows[i + 3]
                s0, s1, s2, s3 = shares[i], shares[i + 1], shares[i + 2], shares[i + 3]
                for d in range(wide.shape[1]):
                    gradient[c, d] += s0 * wide[r0, d] + s1 * wide[r1, d] + s2 * wide[r2, d] + s3 * wide[r3, d]


@serial
def _add_dense_gradient(vectors: Ints, of_tokens: Floats, gradient: Floats) -> None:
    """Four tokens at a time, of those whose gradient is not negligible."""
    four = np.zeros((4, vectors.shape[1]), dtype=np.float32)
    shares = np.zeros((4, len(gradient)), dtype=np.float32)
    size = 0
    for t in range(len(vectors)):
        matters = False
        for c in range(len(gradient)):
            matters |= abs(of_tokens[t, c]) > _NEGLIGIBLE
        if matters:
            _widen(vectors, t, four, size)
            for c in range(len(gradient)):
                shares[size, c] = of_tokens[t, c]
            size += 1
        if size == 4 or t == len(vectors) - 1:
            for c in range(len(gradient)):
                s0, s1, s2, s3 = shares[0, c], shares[1, c], shares[2, c], shares[3, c]
                for d in range(four.shape[1]):
                    gradient[c, d] += s0 * four[0, d] + s1 * four[1, d] + s2 * four[2, d] + s3 * four[3, d]
            shares.fill(0)
            size = 0


@serial
def _widen(vectors: Ints, t: int, into: Floats, row: int) -> None:
    """A bfloat16 is the upper half of a float32."""
    for d in range(vectors.shape[1]):
        into[row, d] = np.uint32(np.uint32(vectors[t, d]) << np.uint32(16)).view(np.float32)


def widened(vectors: Ints) -> Floats:
    """Vectors in bfloat16, as float32."""
    return (vectors.astype(np.uint32) << 16).view(np.float32)


def mean_and_deviation(vectors: Ints, weights: Floats | None = None) -> tuple[Floats, Floats]:
    """The mean and the standard deviation of each column of `vectors` [T, D], whose rows count by `weights` [T]."""
    return _mean_and_deviation(vectors, np.ones(len(vectors)) if weights is None else weights)


@serial
def _mean_and_deviation(vectors: Ints, weights: Floats) -> tuple[Floats, Floats]:
    row = np.empty((1, vectors.shape[1]), dtype=np.float32)
    mean = np.zeros(vectors.shape[1])
    deviation = np.zeros(vectors.shape[1])
    total = 0.0
    for t in range(len(vectors)):
        _widen(vectors, t, row, 0)
        weight = weights[t]
        total += weight
        for d in range(len(mean)):
            mean[d] += weight * row[0, d]
            deviation[d] += weight * np.float64(row[0, d]) ** 2
    for d in range(len(mean)):
        mean[d] /= total
        deviation[d] = np.sqrt(max(deviation[d] / total - mean[d] ** 2, 0.0))
    return mean, deviation
