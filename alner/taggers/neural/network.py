"""A body that gives each word a vector, and the head that makes a CRF of them."""

import math
from abc import ABC, abstractmethod

import numpy as np
import torch
from torch import Tensor, nn

from alner.arrays import Floats, Ints, shared_places
from alner.corpus import Tagset, Words
from alner.corpus.schemes import PLAIN
from alner.crf import Chain, Distribution, Independent

_HEAD_START = 3.0  # of O over other tags, so that the first steps do not spend the body on learning the prior


class Body(nn.Module, ABC):
    size: int
    learning_rate: float
    """One that suits it."""

    def lengths(self, words: Words) -> Ints:
        """[S] In the tokens that it computes on."""
        return words.lengths

    @abstractmethod
    def forward(self, words: Words) -> Tensor:
        """[T, size] in float32. Sentences are padded to the longest, so a batch should hold like lengths."""


class Head(nn.Module):
    illegal: Tensor

    def __init__(self, size: int, tagset: Tagset, dropout: float, backend: str | None) -> None:
        super().__init__()
        self.tagset, self.dropout, self.backend = tagset, nn.Dropout(dropout), backend
        self.weight = nn.Parameter(torch.randn(len(tagset), size) * 0.01)
        self.bias = nn.Parameter((torch.arange(len(tagset)) == 0) * _HEAD_START * (tagset.scheme != PLAIN))
        self.transitions = nn.Parameter(torch.zeros(tagset.legal.shape))
        self.register_buffer("illegal", torch.from_numpy(~tagset.legal), persistent=False)

    def forward(self, vectors: Tensor, lengths: Ints, kept: Tensor | None = None) -> Distribution:
        """`kept` [size] scales each input."""
        weight = self.weight if kept is None else self.weight * kept
        emissions = nn.functional.linear(self.dropout(vectors), weight, self.bias)
        if not self.tagset.transitions:
            return Independent(emissions, lengths)
        return Chain.of_table(emissions, lengths, self.transitions.masked_fill(self.illegal, -math.inf), self.backend)

    @torch.no_grad()
    def start_from(self, weight: Floats, bias: Floats, transitions: Floats) -> None:
        """Add another model's scores for the same tags to the initial ones."""
        for own, given in ((self.weight, weight), (self.bias, bias), (self.transitions, transitions)):
            own.add_(torch.from_numpy(given).to(own))

    @torch.no_grad()
    def take_over(self, earlier: "Head") -> None:
        """What was learnt about the tags that both have."""
        to, of = shared_places([*self.tagset.names, ""], [*earlier.tagset.names, ""])
        self.weight[to[:-1]], self.bias[to[:-1]] = earlier.weight[of[:-1]], earlier.bias[of[:-1]]
        self.transitions[np.ix_(to, to)] = earlier.transitions[np.ix_(of, of)]


class Network(nn.Module):
    """With an `inner_head`, the innermost spans are found from the same vectors as the outermost."""

    def __init__(self, body: Body, head: Head, inner_head: Head | None = None) -> None:
        super().__init__()
        self.body = body
        self.head = head
        self.inner_head = inner_head

    @property
    def heads(self) -> list[Head]:
        return [self.head] if self.inner_head is None else [self.head, self.inner_head]

    def forward(self, words: Words) -> list[Distribution]:
        vectors = self.body(words)
        return [head(vectors, words.lengths) for head in self.heads]
