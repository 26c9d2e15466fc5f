"""Existing models as hints: Hugging Face's token classifiers, spaCy's pipelines, and any `SpanPredictor`."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from functools import cached_property
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch

from alner.arrays import Floats, by_length
from alner.corpus import Corpus, Sentence, Words
from alner.corpus.document import to_characters
from alner.corpus.prediction import ScoredSpan, SpanPredictor
from alner.corpus.schemes import TagReader, is_outside
from alner.errors import AlnerError, EncoderUnavailable
from alner.hint import Hint, Opinion
from alner.hints.classifier_tags import map_of_types, tags_among
from alner.hints.opinion_cache import OpinionCache
from alner.storage import MODEL_FILE, Checkpoint, user_path
from alner.taggers import Tagger, load_model
from alner.taggers.devices import device_named
from alner.taggers.encoders.pretrained import Pretrained
from alner.taggers.encoders.tensors import inputs
from alner.taggers.loading import tagger_from

TypeMap = Mapping[str, str | None]

_BATCH = 512  # subwords
_KEPT_TOGETHER = 4096  # tokens, whose spans are stored at once


def open_model(
    model: str | Path, types: TypeMap | None = None, *, device: str = "auto", cache_dir: str | Path | None = None
) -> Hint:
    """Make a hint of a model, of whichever kind it is.

    Args:
        model: The folder of an alner model, a spaCy pipeline or a Hugging Face token classifier; the name of an
            installed spaCy pipeline; or else a name on the Hugging Face Hub.
        types: A map from the model's types to the learner's. See `Hint`.
        device: Where an alner model or a Hugging Face model runs. `auto` takes a GPU if there is one.
        cache_dir: Where a Hugging Face model's spans are kept for later runs. None keeps them only in memory.

    Raises:
        AlnerError: If the model cannot be opened, or finds no entities.

    Examples:
        >>> hint = open_model("dslim/bert-base-NER", {"PER": "Person", "ORG": "Company"})
    """
    folder = user_path(model)
    hint: Hint
    if folder.is_file() or (folder / MODEL_FILE).is_file() or (folder / "model" / MODEL_FILE).is_file():
        hint = Predictor(load_model(folder, device=device), folder.resolve().name, types)
    elif _is_a_pipeline(str(model)):
        hint = SpacyModel(str(model), types)
    else:
        hint = HuggingFaceModel(str(model), types, device=device, cache_dir=cache_dir)
    if not hint.own_types:
        raise AlnerError(f"The model {hint.name} finds no entities. Choose one that was trained to.")
    return hint


class Predictor(Hint):
    """Any `SpanPredictor` as a hint. One of alner's own taggers is saved with the model, and any other is not.

    Args:
        predictor: It counts as costly unless it has an attribute `is_slow` that is false.
        name: Tells it from a learner's other hints. The default is the name of its class.
        types: A map from its types to the learner's. See `Hint`.

    Raises:
        AlnerError: If it has no `find_spans`, or is a tagger that has not been fitted on spans.
    """

    kind = "predictor"

    def __init__(self, predictor: SpanPredictor, name: str | None = None, types: TypeMap | None = None) -> None:
        if not isinstance(predictor, SpanPredictor) or isinstance(predictor, type):
            raise AlnerError(
                f"{predictor!r:.100} is no hint. Give one from alner.hints, as in hints=[read_terms(path)], "
                "or an object with the method find_spans."
            )
        super().__init__(name or type(predictor).__name__, types)
        self._tagger = predictor.clone() if isinstance(predictor, Tagger) else None
        self._predictor = self._tagger or predictor
        self.is_costly = getattr(predictor, "is_slow", True)
        self.is_portable = self._tagger is not None
        if tagger := self._tagger:
            if not tagger.is_fitted or tagger.kind != "spans":
                raise AlnerError("This tagger has not been fitted to find spans. Give one that has, as a hint.")
            self.is_costly |= any(hint.is_costly for hint in tagger.hints)
            self.learnt_from = tagger.learnt_from

    @property
    def own_types(self) -> tuple[str, ...] | None:
        return self._tagger.fitted_tagset.types if self._tagger else None

    def opinions(self, sentences: Corpus) -> list[Opinion]:
        if self._tagger:
            self._tagger.prepare(sentences.words)
        return [[ScoredSpan(*span) for span in spans] for spans in self._predictor.find_spans(sentences)]

    def load_resources(self) -> None:
        if self._tagger:
            self._tagger.load_resources()

    def state(self) -> Checkpoint:
        return super().state().with_parts({"tagger": self._tagger.whole_state()} if self._tagger else {})

    @classmethod
    def restored(cls, state: Checkpoint) -> Self:
        if (tagger := state.part("tagger")) is None:
            return super().restored(state)
        predictor = tagger_from(tagger, state.values.get("device", "auto"))
        return cls(predictor, state.values["name"], state.values["types"])


class HuggingFaceModel(Hint):
    """A token classifier from the Hugging Face Hub or a folder. A word has the tag of its first subword.

    Labels such as `X`, `[PAD]` and `[CLS]` are no tags, so a word has the likeliest of the others.

    A model that reads this hint is saved with its name and revision, and fetches it as it does an encoder.

    Args:
        model: Its name on the Hub, or its folder.
        types: A map from its types to the learner's. See `Hint`.
        revision: Its branch, tag or commit.
        device: Where it runs. `auto` takes a GPU if there is one.
        cache_dir: Where its spans are kept for later runs. None keeps them only in memory.
    """

    kind = "hugging_face"
    is_costly = True

    def __init__(
        self,
        model: str,
        types: TypeMap | None = None,
        *,
        revision: str | None = None,
        device: str = "auto",
        cache_dir: str | Path | None = None,
    ) -> None:
        self._files = Pretrained(model, revision)
        super().__init__(Path(self._files.name).name if user_path(model).is_dir() else model, types)
        self.device = device_named(device)
        self.cache_dir = cache_dir

    @cached_property
    def own_types(self) -> tuple[str, ...]:
        """The types in its tags."""
        reader = self._reader()
        return tuple(sorted({span.label for tag in self._tags for span in reader.spans([tag])}))

    def load_resources(self) -> None:
        _ = self._model, self._files.subwords

    def opinions(self, sentences: Corpus) -> list[Opinion]:
        questions: list[object] = [[sentence.text, sentence.tokens.tolist()] for sentence in sentences]
        cache = self.cache_dir and OpinionCache(self.cache_dir, self._identity())
        opinions: list[Opinion] = cache.get(questions) if cache else [None] * len(questions)
        missing = np.flatnonzero([opinion is None for opinion in opinions])
        missing = missing[np.argsort(sentences.words.lengths[missing], kind="stable")]
        for words in sentences.words.take(missing).chunks(_KEPT_TOGETHER):
            rows, missing = missing[: len(words)].tolist(), missing[len(words) :]
            probabilities = np.split(self._probabilities(words), words.offsets[1:-1])
            found = [self._decoded(sentences[row], each) for row, each in zip(rows, probabilities, strict=True)]
            for row, spans in zip(rows, found, strict=True):
                opinions[row] = spans
            if cache:
                cache.put([(questions[row], spans) for row, spans in zip(rows, found, strict=True)])
        return opinions

    def state(self) -> Checkpoint:
        return Checkpoint(super().state().values | {"model": self._files.name, "revision": self._files.revision})

    @classmethod
    def restored(cls, state: Checkpoint) -> Self:
        options = {"revision": state.values["revision"], "device": state.values.get("device", "auto")}
        hint = cls(state.values["model"], map_of_types(state.values["types"]), **options)
        hint.name = state.values["name"]
        return hint

    def _identity(self) -> list[object]:
        """An earlier release misread the labels of some models, so what it cached for those is passed over."""
        was_misread = self._tags != self._labels_of_head or TagReader(Counter(self._tags)).plain
        return [self.kind, self._files.revision, *([self._tags] if was_misread else [])]

    def _reader(self) -> TagReader:
        return TagReader(Counter(self._tags), has_outside=True)

    @cached_property
    def _tags(self) -> list[str]:
        return list(tags_among(self._labels_of_head).values())

    @cached_property
    def _labels_of_head(self) -> list[str]:
        try:
            config = self._files.config
        except EncoderUnavailable:
            raise AlnerError(
                f"The model {self.name!r} could not be downloaded or opened. Check its name and the network, or give "
                "its folder. A spaCy pipeline must be installed first."
            ) from None
        if not any(name.endswith("ForTokenClassification") for name in config.architectures or ()):
            raise AlnerError(
                f"The model {self.name} has no head for tagging tokens. Choose one that was fine-tuned to find "
                "entities, such as dslim/bert-base-NER, or use this one as the encoder."
            )
        tags = [str(config.id2label[place]) for place in range(config.num_labels)]
        if not any(map(is_outside, tags)):
            raise AlnerError(
                f"The tags of {self.name} are {', '.join(tags[:5])}, and none of them is O, so they mark no entities. "
                "Choose another model, or name its tags under id2label in its config.json."
            )
        return tags

    @cached_property
    def _model(self) -> Any:
        _ = self._tags
        return self._files.token_classifier().to(self.device).eval()

    @torch.no_grad()
    def _probabilities(self, words: Words) -> Floats:
        """A row for each token, and a column for each tag."""
        subwords = self._files.subwords
        windows = list(subwords.windows(words))
        columns = list(tags_among(self._labels_of_head))
        probabilities = np.empty((words.size, len(self._tags)), dtype=np.float32)
        for rows in by_length(np.array([len(window.ids) for window in windows]), _BATCH):
            batch = [windows[row] for row in rows]
            logits = self._model(**inputs(subwords, batch, self.device)).logits
            output = logits[..., columns].softmax(-1).numpy(force=True)
            for window, of_subwords in zip(batch, output, strict=True):
                probabilities[window.tokens] = of_subwords[window.edges[:-1]]
        return probabilities

    def _decoded(self, sentence: Sentence, probabilities: Floats) -> list[ScoredSpan]:
        """A span's score is the probability of its least likely tag."""
        spans = self._reader().spans([self._tags[place] for place in probabilities.argmax(1)])
        scores = [round(float(probabilities[start:end].max(1).min()), 4) for start, end, _ in spans]
        return [
            ScoredSpan(*span, score) for span, score in zip(to_characters(spans, sentence.tokens), scores, strict=True)
        ]


class SpacyModel(Hint):
    """The entities of a spaCy pipeline. A model that reads this hint is saved with its name, and needs it installed.

    Args:
        model: The name of an installed pipeline, such as `en_core_web_sm`, or its folder.
        types: A map from its types to the learner's. See `Hint`.
    """

    kind = "spacy"
    is_costly = True

    def __init__(self, model: str, types: TypeMap | None = None) -> None:
        folder = user_path(model)
        self._model = str(folder.resolve()) if folder.is_dir() else model
        super().__init__(Path(self._model).name, types)

    @cached_property
    def own_types(self) -> tuple[str, ...]:
        """The labels of the pipeline's parts that find entities."""
        pipeline = self._pipeline
        finding = (name for name in pipeline.pipe_names if "doc.ents" in pipeline.get_pipe_meta(name).assigns)
        return tuple(sorted({label for name in finding for label in getattr(pipeline.get_pipe(name), "labels", ())}))

    def load_resources(self) -> None:
        _ = self._pipeline

    def opinions(self, sentences: Corpus) -> list[Opinion]:
        documents = self._pipeline.pipe(sentence.text for sentence in sentences)
        return [[ScoredSpan(e.start_char, e.end_char, e.label_, 1.0) for e in document.ents] for document in documents]

    def state(self) -> Checkpoint:
        return Checkpoint(super().state().values | {"model": self._model})

    @classmethod
    def restored(cls, state: Checkpoint) -> Self:
        hint = cls(state.values["model"], state.values["types"])
        hint.name = state.values["name"]
        return hint

    @cached_property
    def _pipeline(self) -> Any:
        if not _is_a_pipeline(self._model):  # spaCy would import any package of that name
            raise AlnerError(f"The spaCy pipeline {self._model} is not here. Install it, or restore its folder.")
        try:
            import spacy

            return spacy.load(self._model)
        except ImportError:
            raise AlnerError(f"{self.name} is a spaCy pipeline, and spaCy is missing. Run: pip install spacy") from None
        except (OSError, ValueError) as error:
            cause = str(error).strip().partition("\n")[0]
            raise AlnerError(
                f"spaCy cannot open {self.name} ({cause}). Install what it needs, or save it again."
            ) from None


def _is_a_pipeline(name: str) -> bool:
    return (user_path(name) / "config.cfg").is_file() or name in entry_points(group="spacy_models").names
