"""Choosing among frozen encoders by cross-validation on the labels so far, which costs only their few sentences."""

import logging
from dataclasses import asdict, dataclass

import numpy as np
import torch

from alner.arrays import Floats
from alner.errors import EncoderUnavailable
from alner.policy import draws
from alner.storage import Checkpoint
from alner.taggers import Examples, Tagger
from alner.taggers.folds import cross_validate

log = logging.getLogger(__name__)

_FIRST = 20  # labelled sentences, at which encoders are first compared; again whenever those have doubled
_MOST = 320  # that are used, and after which the choice stands
# The share of the present encoder's loss that another must save. The labelled sentences were selected for being hard
# for the present one, so an equally good one saves up to a fifth.
_CLEAR_LEAD = 0.25
_STANDARD_ERRORS = 2.0  # by which it must lead as well


@dataclass(frozen=True)
class EncoderScore:
    """How well a tagger with some encoder predicts labels that it has not seen.

    Attributes:
        name: The encoder's name.
        loss: The mean negative log-likelihood of a sentence's labels, in five-fold cross-validation. Lower is better.
        sentences: The labelled sentences on which that was measured.
        is_chosen: Whether the learner uses this encoder.
    """

    name: str
    loss: float
    sentences: int
    is_chosen: bool


class EncoderChoice:
    """Compares a tagger's `candidates` from time to time. A switch is dear, so it takes a clear lead."""

    def __init__(self) -> None:
        self.scores: list[EncoderScore] = []
        """The last comparison."""

    def is_due(self, labelled: int) -> bool:
        """Whether so many labelled sentences call for a comparison."""
        last = self.scores[0].sentences if self.scores else 0
        return last < _MOST and labelled >= max(_FIRST, min(2 * last, _MOST))

    def choose(self, tagger: Tagger, present: str, examples: Examples, rng: np.random.Generator) -> str:
        """Compare the candidates with the `present` one, and return the name of the one to use from now on."""
        order = np.argsort(draws.priorities(examples.words.keys, 0, "encoders"), kind="stable")
        examples = examples.take(order[:_MOST])
        losses = {}
        for name in tagger.candidate_encoders():
            try:
                losses[name] = _held_out_losses(tagger, name, examples, rng)
            except EncoderUnavailable as error:
                if name == present:
                    raise
                log.warning("An encoder is left out of the comparison. %s", error)
        leading = [name for name, its in losses.items() if _leads_clearly(its, losses[present])]
        chosen = min(leading, key=lambda name: losses[name].mean(), default=present)
        self.scores = [EncoderScore(name, float(its.mean()), len(its), name == chosen) for name, its in losses.items()]
        return chosen

    def state(self) -> Checkpoint:
        """The last comparison, to be saved."""
        return Checkpoint({"scores": [asdict(score) for score in self.scores]})

    def restore(self, state: Checkpoint) -> None:
        """Take up what `state` gave."""
        self.scores = [EncoderScore(**score) for score in state.values["scores"]]


def _held_out_losses(tagger: Tagger, name: str, examples: Examples, rng: np.random.Generator) -> Floats:
    """Each example's negative log-likelihood under a tagger with that encoder, fitted on the other folds."""
    candidate = tagger.unfitted()
    candidate.use_encoder(name)
    losses = []
    for rows, model in cross_validate(candidate, examples, rng):
        held_out = examples.take(rows)
        allowed = torch.from_numpy(held_out.allowed(model.fitted_tagset))
        losses.append(-model.posterior(held_out.words).log_likelihood(allowed).numpy(force=True))
    return np.concatenate(losses)


def _leads_clearly(losses: Floats, present: Floats) -> bool:
    savings = present - losses
    standard_error = savings.std(ddof=1) / np.sqrt(len(savings))
    return bool(savings.mean() > max(_CLEAR_LEAD * present.mean(), _STANDARD_ERRORS * standard_error))
