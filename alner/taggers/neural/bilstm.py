"""A BiLSTM-CRF on word embeddings and a character CNN (Ma and Hovy 2016)."""

import unicodedata
from dataclasses import asdict, dataclass
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from alner.arrays import Ints, offsets_of, row_of_item
from alner.corpus import Words
from alner.corpus.language import AUTO
from alner.errors import EncoderUnavailable, require_at_least, require_share
from alner.storage import user_path
from alner.taggers.encoders.frozen import Encoder
from alner.taggers.encoders.pretrained import default_encoder
from alner.taggers.encoders.vector_cache import VectorCache
from alner.taggers.features import rows_of
from alner.taggers.neural.network import Body
from alner.taggers.neural.tagger import NeuralTagger
from alner.taggers.neural.word_vectors import WordVectors, distilled_vectors, read_vectors, word_keys

_CHARACTERS = 4093  # code points are hashed into these, so that no alphabet is fitted
_CATEGORIES = ("", "Lu", "Ll", "Lo", "Nd", "Pd", "Ps", "Pe", "Po")  # of Unicode; a word's edges count as one more
_LONGEST = 24  # characters that are read of a word: half from each end


@dataclass(frozen=True)
class _Sizes:
    word_size: int
    character_size: int
    hidden_size: int


class BiLSTMCRF(NeuralTagger):
    """A bidirectional LSTM over words and their characters, under a CRF layer.

    Args:
        language: The language's code. `auto` takes that of the text from which it learns.
        vectors: `auto` distils them from an encoder, and None does without. Anything else is a
            GloVe or word2vec text file. They are not trained, and are saved in the model.
        max_vectors: How many of them are taken, commonest word first.
        encoder: The one to distil them from, as a Hub name or a folder. The default depends on the language.
        cache_dir: Where its vectors for single words are kept, as for `FrozenTransformerCRF`.
        word_size: The size of a word's trained embedding.
        character_size: The size of the vector that is made from its characters.
        hidden_size: The size of the LSTM's state, in each direction.
        word_dropout: The probability that training hides a word. One that is seen n times is hidden with 1 / (1 + n)
            more (Kiperwasser and Goldberg 2016).
        dropout: The rate of dropout. The LSTM's input has one mask for all steps of a sentence.
        epochs: The passes over the examples in a fit.
        min_steps: Little data gets as many more epochs as it takes to fill so many steps.
        **options: The training settings that the neural taggers share, such as `learning_rate` and `device`.
    """

    name = "bilstm_crf"
    local_arguments = (*NeuralTagger.local_arguments, "encoder")

    def __init__(
        self,
        language: str = AUTO,
        *,
        vectors: str | None = AUTO,
        max_vectors: int = 200_000,
        encoder: str | None = None,
        cache_dir: str | None = None,
        word_size: int = 64,
        character_size: int = 128,
        hidden_size: int = 128,
        word_dropout: float = 0.05,
        dropout: float = 0.35,
        epochs: float = 15,
        min_steps: int = 800,
        **options: Any,
    ) -> None:
        super().__init__(language, dropout=dropout, epochs=epochs, min_steps=min_steps, **options)
        self.vectors, self.max_vectors, self.word_dropout = vectors, max_vectors, word_dropout
        self._encoder_name, self._cache_dir = encoder, cache_dir
        self._sizes = _Sizes(word_size, character_size, hidden_size)
        require_share("word_dropout", word_dropout)
        for name, value in (asdict(self._sizes) | {"max_vectors": max_vectors}).items():
            require_at_least(name, value, 1)

    def load_resources(self) -> None:
        if self.vectors != AUTO:
            _ = self._pretrained
        elif not self.is_fitted:
            self._source()

    def shared_resources(self) -> list[object]:
        resources = super().shared_resources()
        if "_pretrained" in vars(self):  # it has been read
            resources += [self._pretrained, self._pretrained.keys]
        if self.is_fitted:
            resources += [self._network.body.pretrained, self._network.body.pretrained_keys]
        return resources

    def settings(self) -> dict[str, Any]:
        own = {name: getattr(self, name) for name in ("vectors", "max_vectors", "word_dropout")}
        return super().settings() | asdict(self._sizes) | own

    @cached_property
    def _pretrained(self) -> WordVectors:
        return read_vectors(user_path(self.vectors), self.max_vectors) if self.vectors else WordVectors.none()

    def _source(self) -> Encoder:
        """It is not kept, since the vectors are distilled only for a fit that starts afresh."""
        encoder = Encoder(self._encoder_name or default_encoder(self.language), device=str(self.device))
        try:
            encoder.load()
        except EncoderUnavailable as error:
            raise EncoderUnavailable(f"{error} Nor does bilstm_crf with model.vectors=null.") from None
        return encoder

    def _body_for(self, words: Words, earlier: Body | None) -> Body:
        if self.vectors == AUTO and not (earlier and len(self._pretrained.keys)):
            self._pretrained = distilled_vectors(VectorCache(self._source(), self._cache_dir), words, self.max_vectors)
        keys, counts = np.unique(word_keys(words.vocabulary)[words.ids], return_counts=True)
        body = _BiLSTM(keys, counts, self._pretrained, self._sizes, self.word_dropout, self.dropout)
        if isinstance(earlier, _BiLSTM) and earlier.pretrained.shape[1] == body.pretrained.shape[1]:
            body.take_over(earlier)
        return body

    def _body_like(self, weights: dict[str, Tensor]) -> Body:
        self._pretrained = WordVectors(weights["pretrained_keys"].numpy(), weights["pretrained"].numpy())
        keys, counts = weights["keys"].numpy(), weights["counts"].numpy()
        return _BiLSTM(keys, counts, self._pretrained, self._sizes, self.word_dropout, self.dropout)


class _BiLSTM(Body):
    """Both tables of words have a last row for those that they lack."""

    learning_rate = 8e-3
    counts: Tensor
    pretrained: Tensor

    def __init__(
        self, keys: Ints, counts: Ints, pretrained: WordVectors, sizes: _Sizes, word_dropout: float, dropout: float
    ) -> None:
        super().__init__()
        self._keys, self._pretrained_keys = keys, pretrained.keys  # words are looked up on the host
        stored = {"keys": keys, "counts": counts, "pretrained_keys": pretrained.keys, "pretrained": pretrained.table}
        for name, array in stored.items():
            self.register_buffer(name, torch.from_numpy(array))
        self._word_dropout, self.dropout, self.size = word_dropout, nn.Dropout(dropout), 2 * sizes.hidden_size
        self.words = nn.Parameter(torch.randn(len(keys) + 1, sizes.word_size) * 0.1)
        self.spelling = _Spelling(sizes.character_size)
        inputs = sizes.word_size + pretrained.table.shape[1] + sizes.character_size
        self.rightward, self.leftward = (nn.LSTM(inputs, sizes.hidden_size, batch_first=True) for _ in range(2))

    def forward(self, words: Words) -> Tensor:
        """Two LSTMs, of which one reads the sentences reversed, so that padding always comes last and is harmless."""
        inputs, rows = self._embedded(words.compact()), row_of_item(words.offsets)
        inputs = inputs * self.dropout(torch.ones_like(inputs[: len(words)]))[rows]
        tokens, states = np.arange(len(rows)), []
        directions = {self.rightward: tokens - words.offsets[rows], self.leftward: words.offsets[rows + 1] - 1 - tokens}
        for lstm, steps in directions.items():
            padded = inputs.new_zeros(len(words), words.lengths.max(), inputs.shape[1])
            padded[rows, steps] = inputs
            lstm.flatten_parameters()  # a copy's weights lie apart, and cuDNN would gather them at every call
            states.append(lstm(padded)[0][rows, steps])
        return torch.cat(states, dim=1)

    @torch.no_grad()
    def take_over(self, earlier: "_BiLSTM") -> None:
        for name in ("spelling", "rightward", "leftward"):
            self.get_submodule(name).load_state_dict(earlier.get_submodule(name).state_dict())
        self.words.copy_(earlier.words[np.append(rows_of(self._keys, earlier._keys), -1)])

    def _embedded(self, words: Words) -> Tensor:
        keys = word_keys(words.vocabulary)
        rows = torch.from_numpy(rows_of(keys, self._keys)[words.ids]).to(self.words.device)
        if self.training:
            chance = self._word_dropout + (1 - self._word_dropout) / (1 + self.counts[rows])
            rows = rows.masked_fill(torch.rand_like(chance) < chance, -1)
        pretrained = self.pretrained[rows_of(keys, self._pretrained_keys)].float()
        return torch.cat([self.words[rows], torch.cat([pretrained, self.spelling(words.vocabulary)], 1)[words.ids]], 1)


class _Spelling(nn.Module):
    """The maximum over a word of filters on three characters. A character is itself in lower case, and its category."""

    def __init__(self, size: int, width: int = 32) -> None:
        super().__init__()
        self.characters = nn.Embedding(_CHARACTERS + len(_CATEGORIES) + 1, width)
        nn.init.normal_(self.characters.weight, std=0.5)
        self.filters = nn.Linear(3 * width, size)

    def forward(self, vocabulary: list[str]) -> Tensor:
        spelt = [_trigrams(word) for word in vocabulary]
        codes, lengths = torch.from_numpy(np.concatenate(spelt)), [len(trigrams) for trigrams in spelt]
        found = self.filters(self.characters(codes.to(self.filters.weight.device)).sum(2).flatten(1))
        places = np.minimum(np.arange(max(lengths)), np.array(lengths)[:, None] - 1) + offsets_of(lengths)[:-1, None]
        return found[places].max(1).values.tanh()


@lru_cache(maxsize=1 << 16)
def _trigrams(word: str) -> Ints:
    """[characters, 3, 2]"""
    word = unicodedata.normalize("NFC", word)
    read = word if len(word) <= _LONGEST else word[: _LONGEST // 2] + word[-_LONGEST // 2 :]
    edge = [_CHARACTERS + len(_CATEGORIES)] * 2
    codes = np.array([edge, *([ord(c.lower()[0]) % _CHARACTERS, _CHARACTERS + _category(c)] for c in read), edge])
    return np.stack([codes[:-2], codes[1:-1], codes[2:]], axis=1)


def _category(character: str) -> int:
    category = unicodedata.category(character)
    return _CATEGORIES.index(category) if category in _CATEGORIES else 0
