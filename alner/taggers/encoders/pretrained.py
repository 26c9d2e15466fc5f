"""A pretrained encoder's files: finding them, naming their revision, and loading them."""

import copy
import hashlib
import re
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Self

import torch

from alner import downloads
from alner.errors import AlnerError, EncoderUnavailable
from alner.pickling import ReloadsWhenUnpickled
from alner.policy.encoders import candidates_for
from alner.storage import Checkpoint, sha256_of, user_path
from alner.taggers.encoders.subwords import Framing, Subwords

ENGLISH = candidates_for("en")[0].name
MULTILINGUAL = candidates_for("mul")[0].name

_POSITIONS = 512


def default_encoder(language: str) -> str:
    return candidates_for(language)[0].name


class Pretrained(ReloadsWhenUnpickled):
    """`name` is a Hub name or a folder. Nothing is loaded until it is needed."""

    def __init__(self, name: str, revision: str | None = None) -> None:
        folder = user_path(name)
        self.name = str(folder.resolve()) if folder.is_dir() else name
        self._wanted_revision = revision
        self.spaces_words = True
        """Whether a byte-level tokenizer gets each word after a space, even if it ignores `add_prefix_space`."""

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"_wanted_revision": vars(self).get("revision", self._wanted_revision)}

    @cached_property
    def revision(self) -> str:
        """The Hub's commit, also for an unchanged download of it; or else a hash of the folder's files."""
        if self._local is None:
            return self._folder.name
        digest, note = _digest(self._local), downloads.note_in(self._local)
        revision = note["revision"] if note.get("sha256") == digest else digest
        if self._wanted_revision not in (None, revision):
            raise AlnerError(f"The files in {self._local} are not those that the model was trained with. Restore them.")
        return revision

    @cached_property
    def config(self) -> Any:
        from transformers import AutoConfig

        config = self._load(AutoConfig)
        if config.is_encoder_decoder or not hasattr(config, "num_hidden_layers"):
            raise self._unusable("it is not a plain text encoder")
        return config

    def as_trained(self, model: Checkpoint) -> Self:
        """This encoder as a saved model read it. Up to format version 1, some tokenizers got words without spaces."""
        spaces_words = model.values.get("spaces_words", False)
        if spaces_words == self.spaces_words or not self.ignores_prefix_space:
            return self
        other = copy.copy(self)
        other.spaces_words = spaces_words
        for name in ("tokenizer", "subwords"):
            vars(other).pop(name, None)
        return other

    @cached_property
    def ignores_prefix_space(self) -> bool:
        """Whether its tokenizer, like ModernBERT's, would read every word as the continuation of the one before."""
        return getattr(_pre_tokenizer(self._tokenizer), "add_prefix_space", True) is False

    @cached_property
    def tokenizer(self) -> Any:
        """As the transformers library has it, set up to take single words."""
        tokenizer = self._tokenizer
        if self.spaces_words and self.ignores_prefix_space:
            tokenizer = copy.deepcopy(tokenizer)
            _pre_tokenizer(tokenizer).add_prefix_space = True
        return tokenizer

    @cached_property
    def subwords(self) -> Subwords:
        tokenizer = self.tokenizer
        [word], framed = _split(tokenizer, ["a"]), tokenizer(["a"], is_split_into_words=True).input_ids
        first = next(place for place in range(len(framed)) if framed[place : place + len(word)] == word)
        longest = getattr(self.config, "max_position_embeddings", -1)  # XLNet has no limit, and says -1
        positions = (longest if longest > 0 else _POSITIONS) - 2  # RoBERTa reserves two
        framing = Framing(
            before=framed[:first],
            after=framed[first + len(word) :],
            positions=min(positions, tokenizer.model_max_length, _POSITIONS),
            unknown=tokenizer.unk_token_id or 0,
            padding=tokenizer.pad_token_id or 0,
            special=tokenizer.all_special_ids,
        )
        return Subwords(partial(_split, tokenizer), framing)

    @cached_property
    def _tokenizer(self) -> Any:
        from transformers import AutoTokenizer

        def has_vocabulary(tokenizer: Any) -> bool:  # without its files, a tokenizer loads with special tokens alone
            return len(tokenizer) > 2 * len(tokenizer.all_special_ids)

        return self._load(AutoTokenizer, has_vocabulary, add_prefix_space=True, split_special_tokens=True)

    def whole_words(self) -> list[str]:
        """The words that are one subword each, in the order of its vocabulary, which starts with the common ones."""
        pieces = self.tokenizer.convert_ids_to_tokens(list(range(len(self.tokenizer))))
        texts = (self.tokenizer.convert_tokens_to_string([piece]).strip() for piece in pieces if piece)
        words = list(dict.fromkeys(filter(str.isalpha, texts)))
        return [word for word, ids in zip(words, _split(self.tokenizer, words), strict=True) if len(ids) == 1]

    def new_model(self, depth: int | None = None, every_layer: bool = False) -> Any:
        """With the pretrained weights in float32, and without the layers above `depth`.

        It is checked to give a vector for each subword in its last layer, or else in `every_layer`.
        """
        from transformers import AutoModel

        config = copy.deepcopy(self.config)
        config.num_hidden_layers = depth or config.num_hidden_layers
        if isinstance(getattr(config, "attention_window", None), list):  # Longformer has one for each layer
            config.attention_window = config.attention_window[: config.num_hidden_layers]
        model = self._load(AutoModel, config=config, dtype=torch.float32)
        self._require_plain(model, every_layer)
        return model

    def _require_plain(self, model: Any, every_layer: bool) -> None:
        """Raise an `AlnerError` unless the model gives a vector for each subword, from subwords alone.

        Asking for `every_layer` leaves hooks on the model, with which it cannot be pickled.
        """
        framing = self.subwords.framing
        ids = torch.tensor([[*framing.before, framing.unknown, *framing.after]])
        try:
            with torch.no_grad(), quiet():
                states = model(input_ids=ids, attention_mask=torch.ones_like(ids), output_hidden_states=every_layer)
            layers = states.hidden_states if every_layer else [states.last_hidden_state]
            if any(layer.shape[:2] != ids.shape for layer in layers):
                raise ValueError("it does not give a vector for each subword")
        except Exception as error:  # each model fails in its own way
            raise self._unusable(error) from None

    def token_classifier(self) -> Any:
        """The whole model in float32, with its head for tagging tokens."""
        from transformers import AutoModelForTokenClassification

        return self._load(AutoModelForTokenClassification, dtype=torch.float32)

    def copy_to(self, folder: Path) -> None:
        """All that is needed to load it, once it has been seen to load."""
        _ = self.subwords, self.new_model(every_layer=True)
        for path in _files(self._folder):
            shutil.copyfile(path, folder / path.name)
        downloads.write_note(folder, encoder=self.name, revision=self.revision, sha256=_digest(folder))

    @cached_property
    def _local(self) -> Path | None:
        named = Path(self.name)
        return named if named.is_dir() else downloads.find(encoder=self.name, revision=self._wanted_revision)

    @cached_property
    def _folder(self) -> Path:
        """Where the files are, or will be. A revision that was downloaded once is kept to."""
        if self._local:
            return self._local
        from huggingface_hub import hf_hub_download, try_to_load_from_cache

        try:
            cached = try_to_load_from_cache(self.name, "config.json", revision=self._wanted_revision)
            if isinstance(cached, str):
                return Path(cached).parent
            with quiet():
                return Path(hf_hub_download(self.name, "config.json", revision=self._wanted_revision)).parent
        except Exception as error:  # the Hub's client raises many unrelated types
            raise self._unavailable(error) from None

    def _load(self, kind: Any, is_whole: Callable[[Any], bool] = lambda _: True, **options: Any) -> Any:
        """From local files first: without a network, asking the Hub takes minutes to fail."""
        options |= {"revision": self.revision, "trust_remote_code": False}
        cause: object = "some of its files are missing"
        for source in [str(self._folder)] if self._local else [str(self._folder), self.name]:
            try:
                with quiet():
                    loaded = kind.from_pretrained(source, **options)
            except Exception as error:
                cause = error
            else:
                if is_whole(loaded):
                    return loaded
        raise (self._unavailable if isinstance(cause, str | OSError) else self._unusable)(cause)

    def _unusable(self, cause: object) -> AlnerError:
        reason = re.split(r"\n|\. ", str(cause).strip())[0] or type(cause).__name__
        return EncoderUnavailable(
            f"The encoder {self.name!r} is there, but cannot be used ({reason}). Choose another with model.encoder or "
            "--encoder. model=feature_crf needs none."
        )

    def _unavailable(self, cause: object) -> AlnerError:
        reason = re.split(r"\n|\. ", str(cause).strip())[0]
        return EncoderUnavailable(
            f"The encoder {self.name!r} could not be downloaded or opened ({reason}). Check its name and the network, "
            "or give the folder that `alner download` made, with model.encoder or --encoder. "
            "model=feature_crf needs no download."
        )


def _split(tokenizer: Any, words: list[str]) -> list[list[int]]:
    alone = [[word] for word in words]
    return tokenizer(alone, is_split_into_words=True, add_special_tokens=False, verbose=False).input_ids


def _pre_tokenizer(tokenizer: Any) -> Any:
    """The part that splits text before subwords are looked up, if the tokenizer has one."""
    return getattr(getattr(tokenizer, "backend_tokenizer", None), "pre_tokenizer", None)


def _files(folder: Path) -> list[Path]:
    return sorted(p for p in folder.iterdir() if p.is_file() and p.name[0] != "." and p.name != downloads.NOTE)


def _digest(folder: Path) -> str:
    digest = hashlib.sha256()
    for path in _files(folder):
        digest.update(bytes.fromhex(sha256_of(path)))
    return digest.hexdigest()


@contextmanager
def quiet() -> Iterator[None]:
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
