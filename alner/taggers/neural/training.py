"""The one training loop. It needs no dev set: how long it runs follows from the amount of data alone."""

import math
from dataclasses import dataclass

import numpy as np
import torch

from alner.arrays import Bools, Ints, by_length, ranges
from alner.corpus import Words
from alner.errors import AlnerError, require_at_least, require_share
from alner.taggers.neural.network import Network

_MIN_BATCHES = 8  # in an epoch, so that `min_steps` on a seed set are small steps
_JITTER = 3  # tokens by which lengths are blurred, so that batches differ from epoch to epoch


@dataclass(frozen=True)
class Training:
    epochs: float
    min_steps: int
    """Little data gets as many more epochs as it takes to fill these (Mosbach et al. 2021). Rehearsal takes fewer."""
    batch_tokens: int
    learning_rate: float | None
    """Of the body. None is its own."""
    head_learning_rate: float
    warmup: float
    """The share of the steps over which the rates rise. Then they fall to 0."""
    max_gradient_norm: float
    weight_decay: float
    rehearsal: float
    """The share of the epochs that a sentence gets if the network has been trained on it before."""

    def __post_init__(self) -> None:
        for name in ("epochs", "min_steps", "batch_tokens"):
            require_at_least(name, getattr(self, name), 1)
        for name in ("learning_rate", "head_learning_rate", "weight_decay", "rehearsal"):
            require_at_least(name, getattr(self, name), 0)
        require_at_least("max_gradient_norm", self.max_gradient_norm, 1e-6)
        require_share("warmup", self.warmup)

    def batches(self, lengths: Ints, known: Bools, rng: np.random.Generator) -> list[Ints]:
        """The rows of every step's sentences."""
        size = min(self.batch_tokens, math.ceil(lengths.sum() / _MIN_BATCHES))
        epochs = math.ceil(max(self.epochs, self.min_steps / len(by_length(lengths, size))))
        pace, phase = np.where(known, min(self.rehearsal, 1), 1), rng.random(len(lengths))
        batches: list[Ints] = []
        for epoch in range(epochs):
            due = np.flatnonzero(np.floor(phase + pace * (epoch + 1)) > np.floor(phase + pace * epoch))
            found = by_length(lengths[due], size, _JITTER * rng.random(len(due))) if len(due) else []
            batches += [due[found[i]] for i in rng.permutation(len(found))]
        return batches

    def run(self, network: Network, words: Words, allowed: Bools, batches: list[Ints]) -> None:
        """Minimise log Z - log Z(allowed) with AdamW. No step reads a value back from the device."""
        body = [parameter for parameter in network.body.parameters() if parameter.requires_grad]
        groups = [
            {"params": body, "lr": network.body.learning_rate if self.learning_rate is None else self.learning_rate},
            {"params": network.head.parameters(), "lr": self.head_learning_rate},
        ]
        optimiser = torch.optim.AdamW(groups, weight_decay=self.weight_decay, fused=True)
        rising = max(self.warmup * len(batches), 1)
        rates = torch.optim.lr_scheduler.LambdaLR(
            optimiser, lambda step: min((step + 1) / rising, (len(batches) - step) / max(len(batches) - rising, 1), 1)
        )
        constraints, lengths = torch.from_numpy(allowed), words.lengths
        network.train()
        for rows in batches:
            posterior = network(words.take(rows))
            labels = constraints[ranges(words.offsets[rows], lengths[rows])].to(posterior.emissions.device)
            loss = -posterior.log_likelihood(labels).sum() / len(labels)
            loss.backward()
            torch.nn.utils.clip_grad_norm_(network.parameters(), self.max_gradient_norm)
            optimiser.step()
            optimiser.zero_grad()
            rates.step()
        if not network.head.weight.isfinite().all():
            raise AlnerError("Training diverged. Lower model.learning_rate and model.head_learning_rate.")
