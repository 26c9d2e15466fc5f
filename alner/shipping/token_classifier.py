"""A model that tags each subword on its own, for libraries that have no CRF.

A CRF's own scores are poor without it: they are for whole words, and leave the edges of spans to the transitions. No
other head on the same vectors keeps a long span together either. So a copy of the encoder's top layers learns that from
the whole tagger's best paths.
"""

from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from alner.arrays import Floats, Ints
from alner.corpus import Tagset, Words
from alner.taggers import TransformerCRF
from alner.taggers.devices import out_of_memory, seeded
from alner.taggers.encoders.subwords import Window
from alner.taggers.neural.network import Head, Network

TOKENS = 60_000
"""So many are worth learning from. Seeing each once does better than seeing fewer again."""

IN_IOB2 = {"B": "B", "S": "B", "I": "I", "E": "I"}

_LAYERS = 4
_STEPS = 320  # one pass over `TOKENS`, or several over less text
_NO_TARGET = -100  # which `cross_entropy` passes over


def plain_tagset(tagger: TransformerCRF) -> Tagset:
    """Give its types in IOB2, which is the scheme that `transformers.pipeline` reads."""
    return replace(tagger.fitted_tagset, scheme="IOB2")


@out_of_memory("Set `device` to cpu.")
def fit_plain_weights(tagger: TransformerCRF, words: Words, rng: np.random.Generator) -> dict[str, Floats]:
    """Give the `plain_weights` for a tagger of spans, from its tags for some sentences."""
    windows = list(tagger.encoder.subwords.windows(words))
    targets = subword_tags(tagger, words, windows)
    training = replace(tagger.training, epochs=1, min_steps=_STEPS)
    lengths = np.array([len(window.ids) for window in windows])
    batches = training.batches(lengths, np.zeros(len(windows), dtype=bool), rng)[:_STEPS]
    with seeded(int(rng.integers(1 << 62)), tagger.device):
        body = tagger.copy_of_top(_LAYERS)
        head = Head(body.size, plain_tagset(tagger), dropout=0, backend=None)

    def loss(rows: Ints) -> Tensor:
        scores = body.last_states([windows[row] for row in rows]) @ head.weight.T + head.bias
        wanted = pad_sequence([targets[row] for row in rows], batch_first=True, padding_value=_NO_TARGET)
        return torch.nn.functional.cross_entropy(scores.flatten(0, 1), wanted.flatten().to(scores.device))

    training.run(Network(body, head).to(tagger.device).eval(), loss, batches)  # dropout would only slow it
    trained = {name: parameter.half() for name, parameter in body.named_parameters() if parameter.requires_grad}
    weights = trained | {"head": torch.column_stack([head.weight, head.bias])}
    return {name: tensor.numpy(force=True) for name, tensor in weights.items()}


def subword_tags(tagger: TransformerCRF, words: Words, windows: list[Window]) -> list[Tensor]:
    """For each window: a word's first subword has the word's best tag, and the others the one that continues it."""
    tagger.prepare(words)
    tags = np.concatenate([posterior.best_path().numpy(force=True) for posterior in tagger.posteriors(words)])
    own_tags, plain = tagger.fitted_tagset.tags, plain_tagset(tagger).tags
    first = np.array([plain.index(tag._replace(role=IN_IOB2[tag.role])) if tag.label else 0 for tag in own_tags])
    continuing = np.array([plain.index(tag._replace(role="I")) if tag.label else 0 for tag in own_tags])
    targets = []
    for window in windows:
        own = np.full(len(window.ids), _NO_TARGET)
        own[window.edges[0] : window.edges[-1]] = np.repeat(continuing[tags[window.tokens]], np.diff(window.edges))
        own[window.edges[:-1]] = first[tags[window.tokens]]
        targets.append(torch.from_numpy(own))
    return targets


def plain_encoder(tagger: TransformerCRF) -> Any:
    """Give the model of the transformers library that lies under its plain head."""
    layers = {name: torch.tensor(array) for name, array in tagger.plain_weights.items() if name != "head"}
    if not layers:
        return tagger.body.whole_model()
    body = tagger.copy_of_top(layers=None)
    body.load_state_dict(body.state_dict() | layers)
    return body.whole_model()
