"""Word vectors from a frozen pretrained encoder."""

import copy
import hashlib
import math
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
import torch

from alner.arrays import Ints, offsets_of
from alner.corpus import Words
from alner.errors import AlnerError
from alner.storage import user_path
from alner.taggers.devices import device_named
from alner.taggers.subwords import Subwords, Window

ENGLISH = "intfloat/e5-small-v2"
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"

_POSITIONS = 512
_BATCH = 2048  # subwords


def default_encoder(language: str) -> str:
    return ENGLISH if language == "en" else MULTILINGUAL


class Encoder:
    """A word's vector is the mean over its subwords in each of `layers`, side by side. Layer 0 is the embeddings.

    `name` is a Hub name or a folder. Nothing is loaded until it is needed.
    """

    def __init__(
        self, name: str, revision: str | None = None, layers: Sequence[int] | None = None, device: str = "auto"
    ) -> None:
        folder = user_path(name)
        self.name = str(folder.resolve()) if folder.is_dir() else name
        self._device = device_named(device)
        self._wanted_revision, self._wanted_layers = revision, layers

    @cached_property
    def revision(self) -> str:
        """The Hub's commit, or a hash of the folder's files."""
        if not Path(self.name).is_dir():
            return self._folder.name
        digest = hashlib.sha256()
        for path in sorted(path for path in Path(self.name).iterdir() if path.is_file() and path.name[0] != "."):
            with path.open("rb") as file:
                digest.update(hashlib.file_digest(file, "sha256").digest())
        if self._wanted_revision not in (None, digest.hexdigest()):
            raise AlnerError(f"The files in {self.name} are not those that the model was trained with. Restore them.")
        return digest.hexdigest()

    @cached_property
    def layers(self) -> list[int]:
        """By default, those a sixth, half and two thirds of the way up. The top serves the pretraining task."""
        depth = self.config.num_hidden_layers
        layers = list(self._wanted_layers or sorted({math.ceil(depth * sixths / 6) for sixths in (1, 3, 4)}))
        if not all(0 <= layer <= depth for layer in layers):
            raise AlnerError(f"model.layers is {layers}, but {self.name} has the layers 0 to {depth}.")
        return layers

    @cached_property
    def config(self) -> Any:
        from transformers import AutoConfig

        config = self._load(AutoConfig)
        if config.is_encoder_decoder or not hasattr(config, "num_hidden_layers"):
            raise self._unavailable("it is not a plain text encoder")
        return config

    @cached_property
    def model(self) -> Any:
        """Without the layers above the highest that is read."""
        from transformers import AutoModel

        config = copy.deepcopy(self.config)
        config.num_hidden_layers = max(*self.layers, 1)
        return self._load(AutoModel, config=config, dtype=torch.float32).to(self._device).eval()

    @cached_property
    def subwords(self) -> Subwords:
        from transformers import AutoTokenizer

        def has_vocabulary(tokenizer: Any) -> bool:  # without its files, a tokenizer loads with special tokens alone
            return len(tokenizer) > 2 * len(tokenizer.all_special_ids)

        tokenizer = self._load(AutoTokenizer, has_vocabulary, add_prefix_space=True, split_special_tokens=True)
        positions = getattr(self.config, "max_position_embeddings", _POSITIONS) - 2  # RoBERTa reserves two
        return Subwords(tokenizer, min(positions, tokenizer.model_max_length, _POSITIONS))

    @property
    def size(self) -> int:
        return len(self.layers) * self.config.hidden_size

    def load(self) -> None:
        """Load everything now, or say why that fails."""
        _ = self.subwords, self.model

    def encode(self, words: Words) -> Ints:
        """[T, size] in bfloat16, held as uint16. Batches are of equal length, so no padding is computed."""
        vectors = torch.empty(len(words.ids), self.size, dtype=torch.bfloat16)
        by_length = sorted(self.subwords.windows(words), key=lambda window: len(window.ids))
        for length, group in groupby(by_length, key=lambda window: len(window.ids)):
            windows, rows = list(group), max(1, _BATCH // length)
            for batch in (windows[first : first + rows] for first in range(0, len(windows), rows)):
                tokens = np.concatenate([window.first + np.arange(len(window.edges) - 1) for window in batch])
                vectors[tokens] = self._pooled(batch).to("cpu", torch.bfloat16)
        return vectors.view(torch.uint16).numpy()

    @torch.no_grad()
    def _pooled(self, batch: list[Window]) -> torch.Tensor:
        ids = torch.from_numpy(np.stack([window.ids for window in batch])).to(self._device)
        states = self.model(input_ids=ids, output_hidden_states=True).hidden_states
        flat = torch.cat([states[layer] for layer in self.layers], dim=-1).flatten(0, 1)
        own = np.concatenate([row * ids.shape[1] + np.arange(w.edges[0], w.edges[-1]) for row, w in enumerate(batch)])
        starts = offsets_of(np.concatenate([np.diff(window.edges) for window in batch]))[:-1]
        own_pieces, word_starts = (torch.from_numpy(index).to(self._device) for index in (own, starts))
        return torch.nn.functional.embedding_bag(own_pieces, flat, word_starts, mode="mean")

    @cached_property
    def _folder(self) -> Path:
        """Where the files are, or will be. A revision that was downloaded once is kept to."""
        if Path(self.name).is_dir():
            return Path(self.name)
        from huggingface_hub import hf_hub_download, try_to_load_from_cache

        try:
            cached = try_to_load_from_cache(self.name, "config.json", revision=self._wanted_revision)
            if isinstance(cached, str):
                return Path(cached).parent
            with _quiet():
                return Path(hf_hub_download(self.name, "config.json", revision=self._wanted_revision)).parent
        except Exception as error:  # the Hub's client raises many unrelated types
            raise self._unavailable(error) from None

    def _load(self, kind: Any, is_whole: Callable[[Any], bool] = lambda _: True, **options: Any) -> Any:
        """From local files first: without a network, asking the Hub takes minutes to fail."""
        options |= {"revision": self.revision, "trust_remote_code": False}
        cause: object = "some of its files are missing"
        for source in dict.fromkeys((str(self._folder), self.name)):
            try:
                with _quiet():
                    loaded = kind.from_pretrained(source, **options)
            except Exception as error:
                cause = error
            else:
                if is_whole(loaded):
                    return loaded
        raise self._unavailable(cause)

    def _unavailable(self, cause: object) -> AlnerError:
        reason = re.split(r"\n|\. ", str(cause).strip())[0]
        return AlnerError(
            f"The encoder {self.name!r} could not be downloaded or opened ({reason}). Check its name and the network, "
            "or give its folder with model.encoder or --encoder. model=feature_crf needs no download."
        )


@contextmanager
def _quiet() -> Iterator[None]:
    """Without the libraries' reports on retries and on the unused weights of a pretraining head."""
    from huggingface_hub.utils import logging as hub
    from transformers.utils import logging as transformers

    levels, bars = (hub.get_verbosity(), transformers.get_verbosity()), transformers.is_progress_bar_enabled()
    hub.set_verbosity_error()
    transformers.set_verbosity_error()
    transformers.disable_progress_bar()
    try:
        yield
    finally:
        hub.set_verbosity(levels[0])
        transformers.set_verbosity(levels[1])
        if bars:
            transformers.enable_progress_bar()
