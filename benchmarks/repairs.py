"""Finding label errors, and what to do about a careless annotator. It takes about 15 minutes."""

import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from sklearn.metrics import average_precision_score

import alner
from alner.checking.suspects import held_out
from alner.corpus import Corpus, Sentence, Span
from alner.loop import Annotator, Evaluator, SimulatedOracle
from alner.taggers import FrozenTransformerCRF
from benchmarks.common import SEEDS, arguments, run
from benchmarks.comparing import difference
from benchmarks.tables import row, table

FILES = {
    "NCBI disease": "ncbi_disease/train.tsv",
    "wikigold": "wikigold/wikigold.conll.txt",
    "WNUT-17": "wnut17/train.conll",
}
LABELLED, WRONG = 1000, 50
TEAM = Annotator("a"), Annotator("b"), Annotator("careless", miss=0.3, swap=0.1, shift=0.1)
TEAMS_BATCHES, BATCH = 6, 100


def ranking(corpora: Path) -> None:
    """The plain score is the least probability that a model which has not seen a sentence gives to one of its tags."""
    headings = ("errors in the first tenth", "by the plain score", "average precision", "by the plain score", "gain")
    table("corpus", *headings)
    for title, file in FILES.items():
        corpus = alner.read(corpora / file)
        found, plain_found, precision, plain_precision = np.array([_ranked(corpus, seed) for seed in SEEDS]).T
        shares = (f"{each.mean():.0%}" for each in (found, plain_found))
        row(
            title,
            *shares,
            f"{precision.mean():.2f}",
            f"{plain_precision.mean():.2f}",
            difference(precision, plain_precision),
        )


def _ranked(corpus: Corpus, seed: int) -> tuple[float, ...]:
    rng = np.random.default_rng(seed)
    pool = corpus.take(np.sort(rng.choice(len(corpus), LABELLED, replace=False)))
    labels, is_wrong = _with_mistakes(list(pool), corpus.types, rng, seed)
    learner = alner.ActiveLearner(pool)
    learner.teach(alner.Answer(sentence.id, spans) for sentence, spans in zip(pool, labels, strict=True))
    scores, plain = np.full(LABELLED, -100.0), np.empty(LABELLED)
    for error in learner.label_errors():
        scores[pool.row_of(error.sentence.id)] = error.score
    examples = learner.examples()
    for place, tagset, marginals, _ in held_out(learner.tagger, examples, rng):
        example = examples.items[place]
        plain[place] = -(marginals * tagset.allowed(example.spans, example.asked)).sum(1).min()
    in_first_tenth = [is_wrong[np.argsort(-each)[: LABELLED // 10]].sum() / WRONG for each in (scores, plain)]
    return *in_first_tenth, *(average_precision_score(is_wrong, each) for each in (scores, plain))


def _with_mistakes(
    sentences: list[Sentence], types: Sequence[str], rng: np.random.Generator, seed: int
) -> tuple[list[list[Span]], np.ndarray]:
    labels, is_wrong = [list(sentence.spans) for sentence in sentences], np.zeros(len(sentences), dtype=bool)
    for place in rng.permutation(len(sentences)):
        marked = Annotator("", 0.2, 0.2, 0.2).marks(sentences[place], labels[place], types, seed)
        if marked != labels[place] and is_wrong.sum() < WRONG:
            labels[place], is_wrong[place] = marked, True
    return labels, is_wrong


def careless(corpora: Path) -> None:
    """A review takes as long as labelling the sentence. New labels come from the two careful annotators."""
    remedies = (
        "review a tenth",
        "as long on new labels",
        "withdraw",
        "withdraw and ask again",
        "as long on new labels",
    )
    table("corpus", "F1 before", *remedies)
    for title, file in FILES.items():
        corpus = alner.read(corpora / file)
        before, *after = np.array([_remedies(corpus, seed) for seed in SEEDS]).T
        row(title, f"{before.mean():.3f}", *(difference(each, before) for each in after))


def _remedies(corpus: Corpus, seed: int) -> list[float]:
    order = np.random.default_rng(seed).permutation(len(corpus))
    test, pool = corpus.take(order[: len(order) // 4]), corpus.take(order[len(order) // 4 :])
    team, careful, evaluator = SimulatedOracle(pool, annotators=TEAM, seed=seed), SimulatedOracle(pool), Evaluator(test)
    learner = alner.ActiveLearner(pool, seed=seed)
    for _ in range(TEAMS_BATCHES):
        learner.teach(team(learner.propose(BATCH)))
        learner.refit(finish=False)
    given = {entry.answer.query_id: entry.answer for entry in learner.log}

    def f1(answers: dict[str, alner.Answer]) -> float:
        other = alner.ActiveLearner(pool, seed=seed)
        other.teach(answers.values())
        other.refit()
        return evaluator(other.tagger).f1

    def right(ids: Sequence[str]) -> dict[str, alner.Answer]:
        return {answer.query_id: answer for answer in careful(map(learner.query, ids))}

    def as_long_as(work: dict[str, alner.Answer]) -> dict[str, alner.Answer]:
        ends = np.cumsum([answer.seconds for answer in new.values()])
        return dict(list(new.items())[: ends.searchsorted(sum(answer.seconds for answer in work.values()))])

    new = right([query.id for query in learner.rank(len(given))])
    reviewed = right([error.sentence.id for error in learner.label_errors()[: len(given) // 10]])
    kept = {key: answer for key, answer in given.items() if answer.annotator != "careless"}
    redone = right([key for key in given if key not in kept])
    sets = [given, given | reviewed, given | as_long_as(reviewed), kept, kept | redone, given | as_long_as(redone)]
    return list(map(f1, sets))


def ranking_time(corpora: Path) -> None:
    """The rounds are the three that follow on NCBI disease."""
    train = alner.read(corpora / FILES["NCBI disease"])
    learner = alner.ActiveLearner(train, tagger=FrozenTransformerCRF())
    learner.tagger.prepare(train.words)
    oracle = SimulatedOracle(train)
    learner.teach(oracle(learner.propose(5000)))
    learner.fit()
    started = time.perf_counter()
    learner.label_errors()
    ranked = time.perf_counter()
    for _ in range(3):
        learner.teach(oracle(learner.propose(50)))
        learner.fit()
    a_round = (time.perf_counter() - ranked) / 3
    table("ranking 5,000 sentences (s)", "a round with those (s)", "ratio")
    row(f"{ranked - started:.0f}", f"{a_round:.1f}", f"{(ranked - started) / a_round:.0f}")


if __name__ == "__main__":
    run(arguments(__doc__), ranking, careless, ranking_time)
