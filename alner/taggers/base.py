"""What every tagger does, and what follows from that."""

from __future__ import annotations

import logging
from abc import abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import asdict
from functools import wraps
from pathlib import Path
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self, overload

import numpy as np

from alner import registry
from alner.arrays import Floats, Ints, union
from alner.corpus import Corpus, Provenance, Span, Splitting, Tagset, Words
from alner.corpus.document import Kind
from alner.corpus.language import AUTO, FALLBACK, checked_language, resolved_language
from alner.corpus.prediction import Entity, ScoredSpan
from alner.corpus.schemes import PLAIN
from alner.corpus.words import UNKNOWN_TEXT, text_keys
from alner.crf import Distribution
from alner.errors import AlnerError, require_choice
from alner.hint import Hint, as_parts, hint_parts
from alner.storage import MODEL_FILE, MODEL_VERSION, Checkpoint, user_path
from alner.taggers import predicting
from alner.taggers.arguments import NotJson, RemembersArguments, takes_keyword
from alner.taggers.copying import copy_attributes
from alner.taggers.decoding import BEST_PATH, Decoding, best_spans, scored_spans
from alner.taggers.examples import Examples
from alner.taggers.model import CHUNK, Members, Model

if TYPE_CHECKING:
    from alner.taggers.encoders.pretrained import Pretrained
    from alner.taggers.linear.crf import FeatureCRF

log = logging.getLogger(__name__)

_LEARNT_FROM = "learnt from"  # its name among the arrays of a state


class Tagger(Model, RemembersArguments):
    """A sequence tagger: it is fitted on examples, and gives a distribution over each sentence's tags.

    To write one, set `name` and implement `fit`, `posterior`, `weights` and `set_weights`. Predicting, saving, cloning
    and serving in a committee all follow from those. A constructor of your own should pass `language` and `scheme` on
    to this one. Its other arguments are saved with the model.

    Args:
        language: The language's code, by which raw text is split into sentences. `auto` takes that of the text from
            which it learns.
        scheme: How spans become tags: `BIOES` or `IOB2`.

    Examples:
        >>> class TagFrequencies(Tagger):
        ...     name = "tag_frequencies"
        ...
        ...     def fit(self, examples, rng):
        ...         self.tagset = examples.tagset(self.scheme)
        ...         tags = examples.single_tags(self.tagset)  # -1 where the labels leave several tags open
        ...         self.counts = 1.0 + np.bincount(tags[tags >= 0], minlength=len(self.tagset))
        ...
        ...     def posterior(self, words):
        ...         emissions = torch.tensor(self.counts).log().repeat(words.size, 1)
        ...         return Chain.of_table(emissions, words.lengths, torch.tensor(self.tagset.legal).double().log())
        ...
        ...     def weights(self):
        ...         return {"counts": self.counts}
        ...
        ...     def set_weights(self, weights):
        ...         self.counts = weights["counts"]
    """

    name: ClassVar[str]
    """Stands for the class in settings and in saved models. See `load_model`."""
    is_calibrated: ClassVar[bool] = False
    """Whether its marginals are near enough the truth to self-tag before any has been checked."""
    unseen_misses: ClassVar[float] = 1.6
    """By which factor its probabilities hide more misses in text that it is sure of than in text that it doubts."""
    is_slow: ClassVar[bool] = False
    """Whether a new sentence costs it a pass of a neural network."""
    caches_vectors: ClassVar[bool] = False
    """Whether `prepare` stores each sentence's vectors in its `cache_dir`, after which that sentence is cheap."""
    uses_weights: ClassVar[bool] = False
    """Whether `fit` reads `Example.weight`. If not, it is given `Examples.unweighted()`, with repeats for weights."""
    dropout_layers: ClassVar[tuple[str, ...]] = ()
    """Where `dropout_members` can apply dropout: `all`, `head`, or both."""
    local_arguments: ClassVar[tuple[str, ...]] = ("device", "backend", "cache_dir", "cache_gb")
    """The constructor's arguments that are never saved, because they belong to one machine. Add any secret to them."""
    fitted_attributes: ClassVar[tuple[str, ...] | None] = None
    """The attributes that `fit` sets, which `reset` deletes. With None, a copy from before the first fit is kept."""
    hints: tuple[Hint, ...] = ()
    """Those that it reads when it is fitted and when it predicts. A learner sets them, if the tagger `can_adapt`."""
    hint_device: str | None = None
    """Where the models among the hints that `restore` makes will run. The default is the tagger's own `device`."""
    splitting = Splitting()
    """How `predict` splits raw text into sentences. A learner sets it to its pool's."""
    decoding = BEST_PATH
    """How its posteriors become spans. `alner.shipping.set_recall` changes it, and a fit puts it back."""
    facts: Mapping[str, Any] = MappingProxyType({})
    """What its model card says, as JSON values: the amount of labels in its last fit, and any measurements since."""
    learnt_from: Ints | None = None
    """The hashes of the sentences whose labels it has learnt, itself or through a hint or a model that it builds on. No
    score may count those. If one of those was saved without hashes, `UNKNOWN_TEXT` is among them."""
    awaits_language = False
    """Whether it was made with `language="auto"`, and has met no text yet. Its `language` is `en` until then."""

    fits_views_at_once: ClassVar[bool] = False
    """Whether its `fit` learns all of `Examples.views()`, and it overrides `inner_view`. If not, a copy helps."""

    _inner_view: Tagger | None = None
    _before_first_fit: Tagger | None = None
    _follows_text = False

    def __init__(self, language: str = AUTO, *, scheme: str = "BIOES") -> None:
        require_choice("scheme", scheme, ("IOB2", "BIOES"))
        language = checked_language(language)
        self.awaits_language = self._follows_text = language == AUTO
        self.language = FALLBACK if language == AUTO else language
        self.scheme = scheme
        self.tagset: Tagset | None = None
        """The tags that it was fitted with, or None while it is not fitted."""

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if not hasattr(cls.fit, "is_prepared"):
            cls.fit = _prepared(cls.fit)  # type: ignore[method-assign]
            if "fitted_attributes" not in vars(cls):
                cls.fitted_attributes = None  # those of a base class say nothing about this fit

    @abstractmethod
    def posterior(self, words: Words) -> Distribution:
        """Give the distribution over the tags of a few sentences. It is called only after a fit.

        Args:
            words: The sentences. Token `t`, counted over them all, is `words.vocabulary[words.ids[t]]`.

        Returns:
            Usually `Chain.of_table(emissions, words.lengths, transitions)`. `emissions` has a row of log-scores for
            each token, and a column for each of `tagset.tags`. `transitions` is -inf wherever `tagset.legal` is False.
        """

    @abstractmethod
    def weights(self) -> dict[str, np.ndarray]:
        """Return all that was fitted, apart from the tagset, as arrays of numbers. No name may contain a slash."""

    @abstractmethod
    def set_weights(self, weights: dict[str, np.ndarray]) -> None:
        """Take over what `weights()` returned for a tagger with the same settings. `tagset` is already set."""

    def settings(self) -> dict[str, Any]:
        """Return constructor arguments, as JSON values, with which a new tagger can take this one's weights.

        The arguments that the constructor was given are saved without this, and a tuple comes back as a list. Extend
        this to give an argument that is not JSON in a form that is, or to save the value that a default stood for.
        """
        common = {"language": self.language, "scheme": self.scheme}
        return {name: value for name, value in common.items() if takes_keyword(type(self), name)}

    def use_language(self, language: str) -> None:
        """Take the text's language, if it was made with `language="auto"` and is not fitted."""
        if self._follows_text and not self.is_fitted:
            self.awaits_language = False
            if language != self.language:
                self._change_language(language)

    def _change_language(self, language: str) -> None:
        """A subclass extends this to make anew whatever its constructor made for the language."""
        self.language = language

    def posteriors(self, words: Words) -> Iterator[Distribution]:
        """Yield a distribution for each of `words.chunks(CHUNK)`, so that any number of sentences fits in memory."""
        return map(self.posterior, words.chunks(CHUNK))

    @property
    def inner_view(self) -> Tagger | None:
        """If its labels nest: a tagger with the same tags for the innermost spans. Its own are then the outermost."""
        if self._inner_view is not None:
            self._inner_view.hints = self.hints
        return self._inner_view

    @property
    def span_views(self) -> list[Tagger]:
        """This tagger, and the `inner_view` one if there is one."""
        return [self] if (inner := self.inner_view) is None else [self, inner]

    def view_posteriors(self, words: Words) -> Iterator[Sequence[Distribution]]:
        """As `posteriors`, with a distribution for each of the `span_views`."""
        if self.inner_view is None:
            yield from zip(self.posteriors(words))
            return
        with self.remembering():
            yield from zip(*(view.posteriors(words) for view in self.span_views), strict=True)

    @property
    def tagger(self) -> Tagger:
        """This tagger itself."""
        return self

    def members(self, words: Words, rng: np.random.Generator) -> Members:
        """Yield its own posterior for each chunk, as a committee of one."""
        return ([posterior] for posterior in self.posteriors(words))

    def dropout_members(self, words: Words, seeds: Ints, layers: str, rate: float | None) -> Iterator[Distribution]:
        """Yield the posterior of a few sentences under dropout, once for each seed. `MCDropout` needs this.

        Args:
            words: The sentences.
            seeds: One for each member. The same seed must give the same member.
            layers: One of `dropout_layers`.
            rate: The dropout before the head, or None for the tagger's own.
        """
        raise NotImplementedError

    def token_vectors(self, words: Words, tokens: Ints) -> Floats:
        """Give vectors that point the same way for tokens that the tagger finds alike. Diverse batches need these.

        Args:
            words: Some sentences.
            tokens: The wanted tokens, counted over all those sentences.

        Returns:
            A row for each of `tokens`.

        Raises:
            AlnerError: Unless a subclass implements this. See `gives_token_vectors`.
        """
        raise AlnerError(f"The tagger {self.name} gives no token vectors. Choose a `selection` that needs none: top.")

    @property
    def gives_token_vectors(self) -> bool:
        """Whether `token_vectors` is implemented."""
        return type(self).token_vectors is not Tagger.token_vectors

    @property
    def can_adapt(self) -> bool:
        """Whether it is a linear CRF, whose quick fits let a learner give it hints, self-training and cross-fitting."""
        return False

    @property
    def linear_crf(self) -> FeatureCRF | None:
        """The linear CRF that it is or holds, if any. That part learns from unlabelled text, and screens candidates."""
        return None

    @property
    def given_device(self) -> str:
        """The device that it was made or loaded with, where its hints and its initial model are to run too."""
        return str(self.hint_device or self._arguments.get("device", "auto"))

    def pretrained_encoder(self) -> Pretrained | None:
        """Return the pretrained encoder that it reads now, if it has one."""
        return None

    def candidate_encoders(self) -> list[str]:
        """Return the names of the encoders that `use_encoder` can go over to. Most taggers have no such choice."""
        return []

    def pretrained_bytes(self) -> int:
        """Return the size of the pretrained weights that it needs, and that are not saved with it."""
        return 0

    def remembering(self) -> AbstractContextManager[None]:
        """Return a context in which there is no fit, so that a slow tagger may keep its work from call to call."""
        return nullcontext()

    def shared_resources(self) -> list[object]:
        """Return the large objects that no fit changes, such as a frozen encoder. Clones share them uncopied."""
        return []

    def clone(self) -> Self:
        """Return an independent copy, with whatever has been fitted. Fitting either never changes the other.

        All is copied deeply, except for `shared_resources()`. An attribute that Python cannot copy is shared too, with
        a warning.
        """
        return self._copy()

    def reset(self) -> None:
        """Forget what has been fitted, so that the next fit starts afresh.

        This deletes the `fitted_attributes`. If the class names none, every attribute goes back to what it was before
        the first fit, so that this also holds for a tagger that fits in place.
        """
        before = self._before_first_fit
        if before is not None:
            vars(self).clear()
            copy_attributes(before, self, before.shared_resources())
        for name in (*(self.fitted_attributes or ()), "facts", "learnt_from", "decoding", "_inner_view"):
            with suppress(KeyError):
                del vars(self)[name]
        self.tagset = None

    def unfitted(self) -> Self:
        """Return an independent copy that has not been fitted: `clone` and `reset`, without copying the weights."""
        other = (self._before_first_fit or self)._copy(without=(*(self.fitted_attributes or ()), "_inner_view"))
        other.reset()
        return other  # type: ignore[return-value]

    def _copy(self, without: Collection[str] = (), warn: bool = True) -> Self:
        other = object.__new__(type(self))
        shared = [self._arguments, self._before_first_fit, *self.shared_resources()]
        shared += [self._inner_view._before_first_fit, *self._inner_view.shared_resources()] if self._inner_view else []
        uncopied = copy_attributes(self, other, shared, without)
        if uncopied and warn:
            log.warning(
                "Copies of %s share its `%s`, which cannot be copied. If no fit changes that, return it from "
                "shared_resources(). Otherwise, give it a __deepcopy__ method.",
                type(self).__name__,
                "`, `".join(uncopied),
            )
        return other

    def _keep_unfitted_state(self) -> None:
        """Keep what `reset` goes back to, if it will need that."""
        if self.fitted_attributes is None and self._before_first_fit is None:
            self._before_first_fit = self._copy(warn=False)

    @property
    def fitted_tagset(self) -> Tagset:
        """The `tagset`. Reading it before a fit raises an `AlnerError`."""
        if self.tagset is None:
            raise AlnerError("The tagger has not been fitted. Teach some answers and call fit() first.")
        return self.tagset

    @property
    def kind(self) -> Kind:
        """What it was fitted to find: `spans`, or `tags` for one tag on every token."""
        return "tags" if self.fitted_tagset.scheme == PLAIN else "spans"

    @overload
    def predict(self, texts: Iterable[str], probabilities: Literal[False] = False) -> list[list[Span]]: ...

    @overload
    def predict(self, texts: Iterable[str], probabilities: Literal[True]) -> list[list[Entity]]: ...

    def predict(self, texts: Iterable[str], probabilities: bool = False) -> list[list]:
        """Find the spans in raw texts.

        Args:
            texts: The texts, each of which may hold many sentences.
            probabilities: Whether each span is an `Entity`, which also has its `text` and its `probability`.

        Returns:
            A list for each text, with offsets that count characters from its start.

        Raises:
            AlnerError: If the tagger is not fitted, or `texts` is not a list of strings.
        """
        _ = self.fitted_tagset
        if probabilities and not self.gives_probabilities:
            raise AlnerError(f"The tagger {self.name} gives no probabilities. Leave out `probabilities`.")
        return predicting.predict(self, texts, probabilities)

    def label(self, corpus: Corpus, probabilities: bool = False) -> Corpus:
        """Return a copy of a corpus with predicted spans in place of its own.

        A span whose text has an id in one of its lists of terms gets that as `concept` in its document's `details`.

        Args:
            corpus: The sentences to label.
            probabilities: Whether to put each span's `probability` in its document's `details`. An SVM gives none.
        """
        if probabilities and self.gives_probabilities:
            found = self.find_spans(corpus)
            labelled = corpus.with_spans([[scored.span for scored in spans] for spans in found], Provenance("model"))
            for sentence, spans in zip(labelled, found, strict=True):
                for start, end, label, score in spans:
                    in_document = Span(sentence.start + start, sentence.start + end, label)
                    sentence.document.details[in_document] = {"probability": round(score, 4)}
        else:
            labelled = corpus.with_spans(self.spans(corpus), Provenance("model"))
        for document in labelled.documents if self.hints else ():
            for span in document.spans:
                if concept := predicting.concept_of(document.text[span.start : span.end], span.label, self.hints):
                    document.details.setdefault(span, {})["concept"] = concept
        labelled.kind = self.kind
        return labelled

    def spans(self, corpus: Corpus) -> list[list[Span]]:
        """Return each sentence's predicted spans, with offsets that count characters from its start."""
        self._consult_hints(corpus)
        return list(best_spans(self.fitted_tagset, self.view_posteriors(corpus.words), corpus, self.decoding))

    def find_spans(self, sentences: Corpus) -> list[list[ScoredSpan]]:
        """Return the same spans as `spans`, each with a score. This makes every tagger a `SpanPredictor`.

        The score is the posterior probability of exactly that span with that type. For an SVM it is computed in the
        same way from the decision values, so it ranks spans from 0 to 1 but is no probability.
        """
        self._consult_hints(sentences)
        return list(scored_spans(self.fitted_tagset, self.view_posteriors(sentences.words), sentences, self.decoding))

    def _consult_hints(self, sentences: Corpus) -> None:
        """They need the sentences' text, which `posterior` does not get."""
        for hint in self.hints:
            hint.consult(sentences)

    def state(self) -> Checkpoint:
        """Return its name, settings, tagset and weights. It raises an `AlnerError` if the tagger is not fitted."""
        tagset = asdict(self.fitted_tagset)
        settings = {name: value for name, value in self._saved_settings().items() if not isinstance(value, NotJson)}
        values = {"tagger": self.name, "settings": settings, "tagset": tagset, "facts": dict(self.facts)}
        sources = {} if self.learnt_from is None else {_LEARNT_FROM: self.learnt_from}
        inner = {} if self._inner_view is None else {"inner": self._inner_view.state()}
        state = Checkpoint(values | {"splitting": None}, self.weights() | sources)
        return state.with_parts(inner) if inner else state

    def whole_state(self) -> Checkpoint:
        """Return what `save` writes: `state`, with the hints and the `splitting` that it needs to predict."""
        state = self.state()
        state.values["splitting"] = asdict(self.splitting)
        if self.decoding != BEST_PATH:
            state.values["decoding"] = self.decoding._asdict()
        return state.with_parts(as_parts(self.hints)) if self.hints else state

    def restore(self, state: Checkpoint) -> None:
        """Take over the fit that `state()` or `whole_state()` returned.

        Raises:
            AlnerError: If the state is of another tagger, or of another language.
        """
        name = state.values["tagger"]
        language = state.values["settings"].get("language", self.language)
        self.use_language(language)
        if (name, language) != (self.name, self.language):
            raise AlnerError(f"The saved tagger is {name} for the language {language}. Use the same settings.")
        self._keep_unfitted_state()
        tagset = state.values["tagset"]
        self.tagset = Tagset(**tagset | {"types": tuple(tagset["types"])})
        weights = state.own_arrays
        self.learnt_from = weights.pop(_LEARNT_FROM, np.array([UNKNOWN_TEXT]))
        self.set_weights(weights)
        self._inner_view = None
        if inner := state.part("inner"):
            self._inner_view = self.unfitted()
            self._inner_view.restore(inner)
        self.facts = state.values.get("facts", {})
        self.decoding = Decoding(**state.values.get("decoding", {}))
        if splitting := state.values.get("splitting", {"rules": 1}):
            self.splitting = Splitting(**splitting)
        if saved := hint_parts(state).values():
            device = {"device": self.given_device}
            placed = [Checkpoint(each.values | device, each.arrays) for each in saved]
            self.hints = tuple(registry.hints[each.values["kind"]].restored(each) for each in placed)

    def save(self, folder: str | Path) -> None:
        """Write the model into a folder, from which `load_model` opens it.

        Raises:
            AlnerError: If the tagger is not fitted, or was constructed with an argument that is not JSON and that
                `settings()` does not give.
        """
        for name, value in self._saved_settings().items():
            if isinstance(value, NotJson):
                raise AlnerError(
                    f"{type(self).__name__} cannot be saved: its argument `{name}` is a {value.type_name} that JSON "
                    "cannot hold. Return a JSON value for it from settings(), or name it in local_arguments."
                )
        loaded_as = registry.taggers.get(self.name, type(self))
        if loaded_as is not type(self):
            log.warning(
                "%s is saved under the name %s, and so will load as a %s. Register it under a name of its own.",
                *(type(self).__name__, self.name, loaded_as.__name__),
            )
        self.whole_state().write(user_path(folder) / MODEL_FILE, MODEL_VERSION)

    def _saved_settings(self) -> dict[str, Any]:
        given = {name: value for name, value in self._arguments.items() if name not in self.local_arguments}
        return given | self.settings()


def _prepared(fit: Callable[..., None]) -> Callable[..., None]:
    """Wrap a subclass's `fit` in what holds for every tagger, so that neither its author nor its caller sees to it."""

    @wraps(fit)
    def prepared_fit(self: Tagger, examples: Examples, *args: Any, **kwargs: Any) -> None:
        if examples.initial is self:
            raise AlnerError("`initial` is the tagger that is being fitted, and would change. Give its clone().")
        usable = examples.with_positive_weight() if self.uses_weights else examples.unweighted()
        if examples.items and not usable.items:
            raise AlnerError("Every example has the `weight` 0, so there is nothing to learn from.")
        if self.awaits_language:
            self.use_language(resolved_language(AUTO, (" ".join(example.words) for example in examples.items)))
        self._keep_unfitted_state()
        own, *inner = [usable] if self.fits_views_at_once else usable.views()
        earlier, self._inner_view = self.inner_view, None
        fit(self, own, *args, **kwargs)
        if inner:
            self._inner_view = earlier or self.unfitted()
            self._inner_view.use_hints(self.hints)
            self._inner_view.fit(inner[0], *args, **kwargs)
        self.facts = {"labels": examples.amounts()}
        self.decoding = BEST_PATH
        self.learnt_from = _learnt_from(self, examples)

    prepared_fit.is_prepared = True  # type: ignore[attr-defined]
    return prepared_fit


def _learnt_from(tagger: Tagger, examples: Examples) -> Ints:
    """After a fit. A linear CRF has one optimum, while any other tagger may keep what its earlier fits taught it."""
    own = text_keys("".join(example.words) for example in examples.peoples)
    inherited = examples.initial.learnt_from if examples.initial else None
    earlier = None if tagger.can_adapt else tagger.learnt_from
    return union([own, inherited, earlier, *(hint.learnt_from for hint in tagger.hints)])


def dropout_mask(seed: int, size: int, rate: float) -> Floats:
    """Factors for a head's `size` inputs. One mask for all tokens makes a member the same model on every sentence."""
    return ((np.random.default_rng(seed).random(size) >= rate) / (1 - rate)).astype(np.float32)
