"""The one training loop. It needs no dev set: how long it runs follows from the amount of data alone."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import torch

from alner.arrays import Bools, Floats, Ints, by_length, ranges
from alner.corpus import Words
from alner.errors import AlnerError, require_at_least, require_share
from alner.taggers.neural.network import Network

_MIN_BATCHES = 8  # in an epoch, so that `min_steps` on a seed set are small steps
_JITTER = 3  # tokens by which lengths are blurred, so that batches differ from epoch to epoch


@dataclass(frozen=True)
class Training:
    """How a network is trained. `NeuralTagger` describes the fields."""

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
        """Plan a fit.

        Args:
            lengths: Each sentence's length.
            known: For each sentence, whether the network has been trained on it before.
            rng: Decides the order of the batches.

        Returns:
            For every step, the rows of its sentences.
        """
        batch_tokens = min(self.batch_tokens, math.ceil(lengths.sum() / _MIN_BATCHES))
        steps_per_epoch = len(by_length(lengths, batch_tokens))
        epochs = math.ceil(max(self.epochs, self.min_steps / steps_per_epoch))
        visits_per_epoch = np.where(known, min(self.rehearsal, 1), 1)
        phase = rng.random(len(lengths))
        batches: list[Ints] = []
        for epoch in range(epochs):
            visits_before = np.floor(phase + visits_per_epoch * epoch)
            visits_after = np.floor(phase + visits_per_epoch * (epoch + 1))
            due = np.flatnonzero(visits_after > visits_before)
            groups = by_length(lengths[due], batch_tokens, _JITTER * rng.random(len(due))) if len(due) else []
            batches += [due[groups[i]] for i in rng.permutation(len(groups))]
        return batches

    def run(self, network: Network, loss: Callable[[Ints], torch.Tensor], batches: list[Ints]) -> None:
        """Minimise a loss with AdamW, in place. No step reads a value back from the device.

        Args:
            network: The network to train, with its dropout on or off.
            loss: Gives the network's loss for a batch.
            batches: The plan from `batches`.

        Raises:
            AlnerError: If training diverges.
        """
        body = [parameter for parameter in network.body.parameters() if parameter.requires_grad]
        groups = [
            {"params": body, "lr": network.body.learning_rate if self.learning_rate is None else self.learning_rate},
            {"params": [each for head in network.heads for each in head.parameters()], "lr": self.head_learning_rate},
        ]
        optimiser = torch.optim.AdamW(groups, weight_decay=self.weight_decay, fused=True)
        schedule = torch.optim.lr_scheduler.LambdaLR(optimiser, lambda step: self._rate_factor(step, len(batches)))
        for rows in batches:
            loss(rows).backward()
            torch.nn.utils.clip_grad_norm_(network.parameters(), self.max_gradient_norm)
            optimiser.step()
            optimiser.zero_grad()
            schedule.step()
        if not network.head.weight.isfinite().all():
            raise AlnerError("Training diverged. Lower `learning_rate` and `head_learning_rate`.")

    def _rate_factor(self, step: int, steps: int) -> float:
        """The share of the learning rates that a step uses."""
        warmup_steps = max(self.warmup * steps, 1)
        rising = (step + 1) / warmup_steps
        falling = (steps - step) / max(steps - warmup_steps, 1)
        return min(rising, falling, 1)


class NetworkLoss:
    """A batch's sum of weight * (log Z - log Z(allowed)), divided by its tokens.

    The weights are divided by the mean weight of a token in the whole set, and not in the batch. A batch of light
    sentences therefore counts for less than one of heavy sentences.
    """

    def __init__(self, words: Words, allowed: Sequence[Bools], weights: Floats) -> None:
        self._words = words
        self._lengths = words.lengths
        self._allowed = list(map(torch.from_numpy, allowed))
        mean_weight = np.average(weights, weights=self._lengths)
        self._weights = None if (weights == 1).all() else torch.from_numpy(weights / mean_weight)

    def __call__(self, network: Network, rows: Ints) -> torch.Tensor:
        """Return the loss of the sentences in these rows."""
        tokens = ranges(self._words.offsets[rows], self._lengths[rows])
        views = zip(network(self._words.take(rows)), self._allowed, strict=True)
        by_view = [view.log_likelihood(allowed[tokens].to(view.emissions.device)) for view, allowed in views]
        likelihoods = torch.stack(by_view).mean(0)
        if self._weights is not None:
            likelihoods = likelihoods * self._weights[rows].to(likelihoods)
        return -likelihoods.sum() / len(tokens)
