"""Nested spans: what the second view gains, and what it costs. It takes about 20 minutes."""

import shutil
import tempfile
import time
import timeit
from pathlib import Path

import numpy as np

import alner
from alner import Corpus, shipping
from alner.analysis import mean_curve
from alner.corpus.alignment import outermost
from alner.corpus.nesting import nested
from alner.loop import SimulatedOracle
from alner.runtime.model import PackagedModel
from alner.taggers import Examples, FeatureCRF, FrozenTransformerCRF, Tagger
from benchmarks.common import SEEDS, arguments, curves, files, run
from benchmarks.comparing import difference
from benchmarks.tables import row, table

FILES = {"GENIA": ("genia/dev.iob2", "genia/test.iob2"), "GermEval": ("germeval2014/dev.tsv", "germeval2014/test.tsv")}
SENTENCES = 1000
SAMPLES = range(5)


def quality(corpora: Path) -> None:
    """The same labels, with and without their nested spans. The dense corpus is made of GENIA's sentences."""
    table("corpus", "nested", "tagger", "flat F1", "nested F1", "gain", "recall of nested spans")
    pairs = {name: [alner.read(corpora / file) for file in own] for name, own in FILES.items()}
    pairs["GENIA, dense"] = list(map(_with_a_quarter_nested, pairs["GENIA"]))
    for name, (train, test) in pairs.items():
        inner = [set(nested(sentence.spans)) for sentence in test]
        share = sum(map(len, inner)) / sum(len(sentence.spans) for sentence in test)
        for kind in (FrozenTransformerCRF, FeatureCRF):
            scores = []
            for seed in SAMPLES:
                rows = np.random.default_rng(seed).permutation(len(train))[: min(SENTENCES, round(0.8 * len(train)))]
                flat, both = (_fitted(kind(train.language), own.take(rows)) for own in (_flat(train), train))
                both.prepare(test.words)
                found = both.label(test)
                hits = sum(len(own.intersection(each.spans)) for own, each in zip(inner, found, strict=True))
                f1s = (alner.evaluate(test, each).f1 for each in (flat.label(test), found))
                scores.append((*f1s, hits / sum(map(len, inner))))
            before, after, recall = np.array(scores).T
            means = f"{before.mean():.3f}", f"{after.mean():.3f}"
            row(name, f"{share:.0%}", f"`{kind.name}`", *means, difference(after, before), f"{recall.mean():.2f}")


def selection(corpora: Path) -> None:
    """The tokens with which the mean curve of the default selection reaches the F1 of so many random ones."""
    table("random tokens", "their F1", "selected tokens for that", "saved")
    data = files(corpora, "genia", "dev.iob2", "test.iob2")
    random = mean_curve(curves([*data, "loop.budget=20000", "acquisition=random"], SEEDS))
    tokens, f1 = mean_curve(curves([*data, "loop.budget=16000"], SEEDS))
    for budget in (5000, 10_000, 20_000):
        target = np.interp(budget, *random)
        needed = np.interp(target, np.maximum.accumulate(f1), tokens, right=np.nan)
        row(f"{budget:,}", f"{target:.3f}", f"{needed:,.0f}", f"{1 - needed / budget:.0%}")


def speed(corpora: Path) -> None:
    """A round is a fit on 500 sentences and more, and a batch of 50. The wheel tags 200 sentences, in float32."""
    table("GENIA", "flat (s)", "nested (s)", "ratio")
    train = alner.read(corpora / FILES["GENIA"][0])
    texts = [sentence.text for sentence in train.take(range(200))]
    for kind in (FrozenTransformerCRF, FeatureCRF):
        rounds, wheels = [], []
        for gold in (_flat(train), train):
            learner, oracle, times = alner.ActiveLearner(gold, tagger=kind()), SimulatedOracle(gold), []
            queries = learner.propose(450)
            for _ in range(6):
                learner.teach(oracle(queries))
                started = time.perf_counter()
                learner.fit()
                queries = learner.propose(50)
                times.append(time.perf_counter() - started)
            rounds.append(np.median(times[1:]))
            wheels.append(_wheels_seconds(learner.tagger, texts))
        for name, (flat, both) in {"a round": rounds, "a wheel": wheels}.items():
            row(f"{name} of `{kind.name}`", f"{flat:.3f}", f"{both:.3f}", f"{both / flat:.2f}")


def _wheels_seconds(tagger: Tagger, texts: list[str]) -> float:
    with tempfile.TemporaryDirectory() as folder:
        shutil.unpack_archive(shipping.write_wheel(tagger, folder, "timed", precision="float32"), folder, "zip")
        model = PackagedModel(Path(folder, "timed", "model"))
        return min(timeit.repeat(lambda: model.predict(texts), number=1, repeat=3))


def _flat(corpus: Corpus) -> Corpus:
    return corpus.with_spans([outermost(sentence.spans) for sentence in corpus])


def _with_a_quarter_nested(corpus: Corpus) -> Corpus:
    """The sentences with nested spans, and as many others as leave those a quarter of all spans."""
    inner = np.array([len(nested(sentence.spans)) for sentence in corpus])
    order = np.argsort(inner == 0, kind="stable")
    spans = np.array([len(sentence.spans) for sentence in corpus])[order].cumsum()
    return corpus.take(np.sort(order[spans <= 4 * inner.sum()]))


def _fitted(tagger: Tagger, labelled: Corpus) -> Tagger:
    tagger.fit(Examples.of(labelled), np.random.default_rng(0))
    return tagger


if __name__ == "__main__":
    run(arguments(__doc__), quality, selection, speed)
