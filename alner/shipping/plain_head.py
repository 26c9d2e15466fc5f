"""A head that tags each subword on its own, for libraries that have no CRF.

A CRF's own scores are poor without it: they are for whole words, and leave the edges of spans to the transitions. So a
softmax layer is fitted to the tags that the CRF gives, with the encoder left as it is.
"""

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from alner.arrays import Floats, Ints, by_length
from alner.corpus import Tagset, Words
from alner.taggers import TransformerCRF
from alner.taggers.encoders.tensors import inputs

_MAX_TOKENS = 30_000
_BATCH = 1024  # subwords
_L2 = 1e-5
_ITERATIONS = 100

IN_IOB2 = {"B": "B", "S": "B", "I": "I", "E": "I"}


def plain_tagset(tagger: TransformerCRF) -> Tagset:
    """Give its types in IOB2, which is the scheme that `transformers.pipeline` reads."""
    return replace(tagger.fitted_tagset, scheme="IOB2")


def fit_plain_head(tagger: TransformerCRF, words: Words) -> Floats:
    """Give the `plain_head` for a tagger of spans, from some sentences."""
    words = next(words.chunks(_MAX_TOKENS))
    tags = np.concatenate([posterior.best_path().numpy(force=True) for posterior in tagger.posteriors(words)])
    vectors, targets = _subwords(tagger, words, tags)
    head = torch.zeros(len(plain_tagset(tagger)), vectors.shape[1] + 1, requires_grad=True)
    optimiser = torch.optim.LBFGS([head], max_iter=_ITERATIONS, line_search_fn="strong_wolfe")

    def loss() -> Tensor:
        optimiser.zero_grad()
        scores = vectors @ head[:, :-1].T + head[:, -1]
        total = torch.nn.functional.cross_entropy(scores, targets) + _L2 * head.square().sum()
        total.backward()
        return total

    optimiser.step(loss)
    return head.numpy(force=True)


@torch.no_grad()
def _subwords(tagger: TransformerCRF, words: Words, tags: Ints) -> tuple[Tensor, Tensor]:
    """Each subword's vector, and its tag: the word's for the first, and for the others the one that continues it."""
    own_tags, plain = tagger.fitted_tagset.tags, plain_tagset(tagger).tags
    first = np.array([plain.index(tag._replace(role=IN_IOB2[tag.role])) if tag.label else 0 for tag in own_tags])
    continuing = np.array([plain.index(tag._replace(role="I")) if tag.label else 0 for tag in own_tags])
    subwords, model = tagger.encoder.subwords, tagger.body.whole_model().eval()
    windows = list(subwords.windows(words))
    vectors, targets = [], []
    for rows in by_length(np.array([len(window.ids) for window in windows]), _BATCH):
        batch = [windows[row] for row in rows]
        states = model(**inputs(subwords, batch, model.device)).last_hidden_state.cpu()
        for window, of_subwords in zip(batch, states, strict=True):
            own = np.repeat(continuing[tags[window.tokens]], np.diff(window.edges))
            own[window.edges[:-1] - window.edges[0]] = first[tags[window.tokens]]
            vectors.append(of_subwords[window.edges[0] : window.edges[-1]])
            targets.append(own)
    return torch.cat(vectors), torch.from_numpy(np.concatenate(targets))
