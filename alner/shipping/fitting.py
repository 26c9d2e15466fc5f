"""The final fit: a model of one of three kinds from all the labels, with an honest score."""

import copy
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from alner.certification import Goal
from alner.certification.dial import setting_for
from alner.corpus import Corpus, Sentence, Words
from alner.corpus.alignment import complement
from alner.corpus.document import Kind
from alner.errors import AlnerError, require_choice
from alner.hints import Hint, Predictor, Terms
from alner.loop import ActiveLearner, Answer, Shortlist
from alner.loop.leaks import INITIAL, Leaks, find_leaks, with_own_spans
from alner.loop.self_training import sure_labels
from alner.policy import draws
from alner.policy.final_models import KINDS, held_out
from alner.shipping import dial, huggingface, measuring, token_classifier
from alner.taggers import Examples, FeatureCRF, FrozenTransformerCRF, Tagger, TransformerCRF
from alner.taggers.linear.student import fit_student, lexicon_of

_TAUGHT_TOKENS = {"fast": 300_000, "fine_tuned": 20_000}
"""The most tokens of the pool that the teacher tags for each kind of student."""
_COMPARED = 2000
"""The sentences of the pool in which a list's matches are counted, to tell whether it was made from the labels."""


def fit(
    labelled: Corpus,
    pool: Corpus | None = None,
    *,
    kind: str = "default",
    test: Corpus | None = None,
    tagger: Tagger | None = None,
    hints: Iterable[Hint] = (),
    keep_hints: bool = True,
    initial: Tagger | None = None,
    encoder: str | None = None,
    recall: float | None = None,
    measure: str = "exact",
    seed: int = 0,
    progress: Callable[[str], None] | None = None,
) -> Tagger:
    """Fit a model for production on all the labels, and measure it. The results are in its `facts`.

    Without a `test` set, F1 is that of a second model, which is fitted without some of the labels and scored on those.
    No score counts what the hints or the initial model know of the scored labels.

    Args:
        labelled: The labels. They may be partial. Those that a model gave, such as unchecked suggestions, are ignored.
        pool: Unlabelled text like that which the model is for. Any labels in it are ignored.
        kind: `default` is the `tagger`. `fast` is a student of that, which needs no encoder. `fine_tuned` is a
            `TransformerCRF`, which also learns from its tags.
        test: Labelled text to score the model on. Nothing is learnt from its sentences.
        tagger: The settings of the default kind. It is left as it is. The default is a `FrozenTransformerCRF`.
        hints: Lists of terms stay in the model, unless it is fine-tuned. Any other hint only teaches it.
        keep_hints: If not, the lists only teach it too.
        initial: A fitted model to build on.
        encoder: The one that is fine-tuned. The default is the tagger's, or else the language's.
        recall: Sets the model to find this share of the entities, as measured on the scored labels, at the cost of
            precision. If no setting reaches it, the nearest is taken. Its fact `setting` has the figures.
        measure: Of that recall: `exact`, or `masked` for redaction.
        seed: All random choices follow from it.
        progress: Is told what is being done.

    Returns:
        The fitted model.

    Raises:
        AlnerError: If there is no span to learn from, or an argument is invalid.

    Examples:
        >>> fit(alner.read("labels.jsonl"), alner.read("texts.csv"), kind="fast").save("model")
    """
    require_choice("kind", kind, KINDS)
    if recall is not None:
        Goal(recall, measure=measure)
    labelled = labelled.without_machines_labels()
    test = None if test is None else test.without_machines_labels()
    measuring.require_labels(test, labelled.kind, labelled.types)
    tell = progress or (lambda _: None)
    template = tagger.unfitted() if tagger else FrozenTransformerCRF()
    template.use_language(labelled.language)
    recipe = _Recipe(kind, labelled, pool, template, _for_teaching(hints), keep_hints, initial, encoder, seed)
    sentences = [sentence for sentence in labelled if sentence.has_labels]
    if test is not None:
        sentences = _without(sentences, test)
        basis, scored = "test", [sentence for sentence in test if sentence.has_labels]
    else:
        basis, rows = held_out(sentences, seed)
        scored = [sentences[row] for row in rows]
    if not any(sentence.spans for sentence in sentences):
        where = " outside the test set" if test is not None else ""
        raise AlnerError(f"There is no labelled span{where} to learn from. Give labelled text.")

    if recall is not None and not scored:
        raise AlnerError(
            "`recall` is set on held-out labels, and these are too few. Label 100 sentences, or give `test`."
        )

    tell("Training on all the labels")
    model = judge = recipe.fitted(sentences, test)
    unseen = _alone(scored, labelled.kind)
    others = _without(sentences, unseen)
    leaks = recipe.leaks(scored, others)
    judged = _alone([sentence for sentence in scored if sentence.id not in leaks.left_out], labelled.kind)
    if len(judged) and (test is None or leaks.needs_twin):
        tell(f"Training without {len(unseen):,} sentences, to score on those")
        judge = recipe.without(leaks).fitted(others, unseen if test is None else test)
    tell("Measuring")
    scores: dict[str, Any] = {"nests": True} if model.inner_view else {}
    scores |= {"score_note": leaks.note} if leaks.note else {}
    if len(judged):
        scores["dial"] = dial.measured_dial(judge, judged)
    if recall is not None:
        setting = setting_for(scores.get("dial", []), recall, measure)
        dial.apply(judge, setting)
        dial.apply(model, setting)
    if len(judged):
        scores["score"] = measuring.score(judge, judged) | {"basis": basis}
        if isinstance(judge, TransformerCRF) and (plain := huggingface.f1_without_crf(judge, judged)) is not None:
            scores["f1_without_crf"] = plain
    text = labelled if pool is None else pool
    model.splitting = labelled.splitting
    model.facts = {**model.facts, "kind": kind, **scores, **measuring.costs(model, text)}
    return model


@dataclass
class _Recipe:
    """All that decides a model, apart from its labels."""

    kind: str
    labelled: Corpus
    pool: Corpus | None
    template: Tagger
    hints: list[Hint]
    keep_hints: bool
    initial: Tagger | None
    encoder: str | None
    seed: int

    def fitted(self, sentences: Sequence[Sentence], unseen: Corpus | None) -> Tagger:
        """A model that has learnt from these sentences' labels and from the pool, but from no `unseen` sentence."""
        documents = [replace(sentence.alone(), id=f"labelled {number}") for number, sentence in enumerate(sentences)]
        labelled = Corpus(documents, self.labelled.kind, self.template.language)
        unlabelled = self._unlabelled(labelled, unseen)
        learner = self._learner(labelled, unlabelled)
        if self.kind == "default":
            return learner.tagger
        teacher, rng = learner.tagger, learner.engine.rng("student")
        examples = self._lessons(teacher, learner.examples(), unlabelled.words)
        if self.kind == "fine_tuned":
            student: Tagger = self._fine_tuned(teacher, examples, unlabelled.words, rng)
        else:
            student = _fast_student(teacher, examples, rng)
        student.facts = {"labels": examples.amounts(), "teacher": teacher.name}
        student.learnt_from = teacher.learnt_from
        return student

    def leaks(self, scored: Sequence[Sentence], others: Sequence[Sentence]) -> Leaks:
        """What its hints and its initial model know of the labels of the `scored` sentences."""
        if self.labelled.kind != "spans" or not (self.hints or self.initial):
            return Leaks()
        initial = [*self.initial.hints, Predictor(self.initial, INITIAL)] if self.initial else []
        pool = self._unlabelled(self.labelled, _alone(scored, "spans"))
        sample = pool.take(draws.sample(np.arange(len(pool)), _COMPARED, self.seed, "hints"))
        return find_leaks(
            [*initial, *self.hints], with_own_spans(scored), with_own_spans(others), sample, has_twin=True
        )

    def without(self, leaks: Leaks) -> "_Recipe":
        """The recipe of a twin that knows nothing of the scored labels."""
        initial = None
        if self.initial and INITIAL not in leaks.dropped:
            initial = self.initial.clone()
            initial.use_hints(leaks.twins_hints(initial.hints))
        return replace(self, hints=leaks.twins_hints(self.hints), initial=initial)

    def _unlabelled(self, labelled: Corpus, unseen: Corpus | None) -> Corpus:
        if self.pool is None:
            return labelled.take([])
        taken = np.concatenate([labelled.words.keys, *([] if unseen is None else [unseen.words.keys])])
        pool = self.pool.take(np.flatnonzero(~np.isin(self.pool.words.keys, taken)))
        pool.kind = labelled.kind
        return pool

    def _learner(self, labelled: Corpus, unlabelled: Corpus) -> ActiveLearner:
        whole = labelled.extended(unlabelled) if len(unlabelled) else labelled
        tagger = self.template.unfitted()
        learner = ActiveLearner(
            whole,
            tagger=tagger,
            subsample=Shortlist(None),
            hints=self.hints,
            keep_hints=self.keep_hints,
            seed=self.seed,
        )
        learner.teach(map(_answer, labelled))
        if self.initial:
            learner.start_from(self.initial)
        learner.refit()
        return learner

    def _lessons(self, teacher: Tagger, examples: Examples, unlabelled: Words) -> Examples:
        """People's examples, and the teacher's tags for a sample of the pool."""
        sample = self._sample(unlabelled, _TAUGHT_TOKENS[self.kind])
        items = [example for example in examples.items if example.source != "hint"]
        if len(sample):
            teacher.prepare(sample)
            items += sure_labels(teacher, sample)
        return Examples(items, examples.kind, teacher.fitted_tagset.types, nesting=teacher.inner_view is not None)

    def _sample(self, words: Words, tokens: int) -> Words:
        """Random sentences with at most so many tokens."""
        rows = draws.sample(np.arange(len(words)), len(words), self.seed, "student")
        return words.take(rows[words.lengths[rows].cumsum() <= tokens])

    def _fine_tuned(
        self, teacher: Tagger, examples: Examples, unlabelled: Words, rng: np.random.Generator
    ) -> TransformerCRF:
        """With a token classifier, if it can be written for Hugging Face."""
        student = _tuned_student(teacher, self.encoder, examples, rng)
        if huggingface.has_token_classifier(student):
            peoples = Words.of(example.words for example in examples.items if example.source != "model")
            words = self._sample(Words.concatenate([peoples, unlabelled]), token_classifier.TOKENS)
            student.plain_weights = token_classifier.fit_plain_weights(student, words, rng)
        return student


def _for_teaching(given: Iterable[Hint]) -> list[Hint]:
    """A package can hold lists of terms and no other hint, so the final model learns to do without those."""
    hints = [copy.copy(hint) if isinstance(hint, Hint) else Predictor(hint) for hint in given]
    for hint in hints:
        hint.is_portable = isinstance(hint, Terms)
    return hints


def _alone(sentences: Iterable[Sentence], kind: Kind) -> Corpus:
    return Corpus([sentence.alone() for sentence in sentences], kind)


def _without(sentences: Sequence[Sentence], others: Corpus) -> list[Sentence]:
    taken = set(others.words.keys.tolist())
    keys = Words.of(sentence.words for sentence in sentences).keys.tolist()
    return [sentence for sentence, key in zip(sentences, keys, strict=True) if key not in taken]


def _answer(sentence: Sentence) -> Answer:
    asked = complement(sentence.unlabelled, len(sentence.text)) if sentence.unlabelled else None
    document = sentence.document
    return Answer(
        sentence.id,
        sentence.spans,
        asked=asked,
        types=document.known_types,
        source="imported",
        flat=document.provenance.flat,
    )


def _fast_student(teacher: Tagger, examples: Examples, rng: np.random.Generator) -> FeatureCRF:
    student = FeatureCRF(teacher.language, scheme=teacher.scheme, transitions=teacher.fitted_tagset.transitions)
    student.use_hints([hint for hint in teacher.hints if isinstance(hint, Terms)])
    if isinstance(teacher, FrozenTransformerCRF):
        fit_student(student, lexicon_of(teacher, examples.words), examples, rng)
    else:
        student.fit(examples, rng)
    return student


def _tuned_student(
    teacher: Tagger, encoder: str | None, examples: Examples, rng: np.random.Generator
) -> TransformerCRF:
    """It runs where the teacher does, and keeps the text's vectors only where that does.

    A teacher that needs no hint becomes its linear CRF, if it is of that kind.
    """
    if pretrained := teacher.pretrained_encoder():
        encoder = encoder or pretrained.name
    folder, limit = own.cache_options if isinstance(own := teacher.linear_crf, FrozenTransformerCRF) else (None, 0)
    device = teacher.given_device
    student = TransformerCRF(teacher.language, encoder=encoder, cache_dir=folder, cache_gb=limit, device=device)
    student.fit(examples, rng)
    linear = student.linear_crf
    if linear and linear.can_build_on(teacher) and linear.tagset == teacher.tagset and not teacher.hints:
        linear.restore(teacher.state())
    return student
