"""Final models and their packages, side by side with spaCy's NER on one core. All parts take about an hour.

It needs `pip install ".[peers]"`.
"""

import filecmp
import json
import random
import subprocess
import sys
import tempfile
import time
import venv
import zipfile
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any

import alner
from alner import shipping
from alner.corpus import Corpus, Span
from alner.metrics import score_spans
from alner.settings import build_simulation, compose, load_splits
from benchmarks.common import arguments, run
from benchmarks.first_hour import HOUR, Hours
from benchmarks.tables import row, table

CORPORA = {"ncbi_disease": "NCBI disease", "wikigold": "wikigold", "wnut17": "WNUT-17"}
BUDGETS = {"60 minutes": HOUR, "25,000 tokens": ["loop.budget=25000", "loop.batch_size=100"]}
SPACY_EPOCHS = 25
SLOW_SENTENCES = 300  # that are timed for a model with an encoder


def material(corpora: Path, name: str, budget: str) -> tuple[Corpus, Corpus, Corpus]:
    """The labels that the default selection asks for, the pool, and the test set."""
    settings = compose([*Hours(corpora, None).data(name), *BUDGETS[budget], "loop.self_training=false"])
    splits = load_splits(settings.data)
    simulation = build_simulation(settings, splits)
    simulation.learner.tagger.prepare(splits.test.words)
    for _ in simulation.rounds():
        pass
    return simulation.learner.labelled(), simulation.learner.pool, splits.test


def models(corpora: Path) -> None:
    """Every model reads the test set's sentences as raw text, for the first time, and splits them itself."""
    kinds = ("default", "packaged", "`fast`, packaged", "spaCy")
    table(
        "corpus, labels",
        *(f"F1: {kind}" for kind in kinds),
        "tokens a second, likewise",
        "packaged over default",
        "`fast` over spaCy",
    )
    for name, title in CORPORA.items():
        for budget in BUDGETS:
            labelled, pool, test = material(corpora, name, budget)
            with tempfile.TemporaryDirectory() as scratch:
                default = shipping.fit(labelled, pool, test=test)
                default.save(scratch)
                loaded = alner.load_model(scratch, cache_dir=scratch)
                packaged = _installed(default, Path(scratch), precision="int8")
                fast = _installed(shipping.fit(labelled, pool, kind="fast", test=test), Path(scratch))
                peer = _spacy(labelled)
                timed = [(loaded.predict, True), (packaged.predict, True), (fast.predict, False), (peer, False)]
                speeds = [_speed(predict, test, is_slow) for predict, is_slow in timed]
                default.prepare(Corpus.from_texts(sentence.text for sentence in test).words)
                scores = [_f1(predict, test) for predict in (default.predict, packaged.predict, fast.predict, peer)]
            ratios = f"{speeds[1] / speeds[0]:.2f}", f"{speeds[2] / speeds[3]:.0f}"
            row(f"{title}, {budget}", *(f"{f1:.3f}" for f1 in scores), "; ".join(f"{s:,.0f}" for s in speeds), *ratios)


def fine_tuned(corpora: Path) -> None:
    table("corpus, labels", "F1: default", "`fine_tuned`", "in `transformers.pipeline`", "minutes to fit")
    for name in ("ncbi_disease", "wikigold"):
        labelled, pool, test = material(corpora, name, "60 minutes")
        default = shipping.fit(labelled, pool, test=test).facts["score"]["f1"]
        started = time.perf_counter()
        facts = shipping.fit(labelled, pool, kind="fine_tuned", test=test).facts
        scores = (f"{f1:.3f}" for f1 in (default, facts["score"]["f1"], facts["f1_without_crf"]))
        row(f"{CORPORA[name]}, 60 minutes", *scores, f"{(time.perf_counter() - started) / 60:.0f}")


def starting(corpora: Path) -> None:
    """The wheel is installed into an empty environment. Each time is the best of three."""
    labelled, pool, test = material(corpora, "ncbi_disease", "60 minutes")
    table("model", "its environment (MB)", "has torch", "first answer, loaded (s)", "packaged (s)")
    for kind in ("default", "fast"):
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch)
            (model := shipping.fit(labelled, pool, kind=kind, test=test)).save(folder / "model")
            venv.create(folder / "empty", with_pip=True)
            python = folder / "empty" / "bin" / "python"
            wheel = shipping.write_wheel(model, folder, "alner_model")
            subprocess.run([python, "-m", "pip", "install", "-q", wheel], check=True)
            size = sum(path.lstat().st_size for path in (folder / "empty").rglob("*"))
            loaded = _first_answer(sys.executable, "import alner; model = alner.load_model('model')", folder)
            packaged = _first_answer(python, "import alner_model; model = alner_model.load()", folder)
            has_torch = any((folder / "empty").rglob("site-packages/torch"))
        row(f"`{kind}`", f"{size / 1e6:.0f}", "yes" if has_torch else "no", f"{loaded:.1f}", f"{packaged:.2f}")


def jobs(corpora: Path) -> None:
    """The `fast` model writes a CSV of entities. The text is NCBI disease's over and over, a sentence a row."""
    labelled, pool, test = material(corpora, "ncbi_disease", "60 minutes")
    texts = [sentence.text for sentence in pool]
    table("sentences", "`--jobs`", "seconds", "largest process (MB)", "the same output as one job")
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        shipping.fit(labelled, pool, kind="fast", test=test).save(folder / "model")
        for size, counts in {100_000: (2,), 1_000_000: (1, 2)}.items():
            with (folder / "in.jsonl").open("w") as file:
                file.writelines(json.dumps({"id": n, "text": texts[n % len(texts)]}) + "\n" for n in range(size))
            for count in counts:
                command = f"-m alner predict {folder}/model {folder}/in.jsonl -o {folder}/{count}.csv --to entities"
                started = time.perf_counter()
                memory = _peak_megabytes([sys.executable, *command.split(), f"--jobs={count}"])
                seconds = time.perf_counter() - started
                is_compared = count > 1 and 1 in counts
                same = ["no", "yes"][filecmp.cmp(folder / "1.csv", folder / "2.csv", False)] if is_compared else ""
                row(f"{size:,}", count, f"{seconds:.0f}", f"{memory:.0f}", same)


def _peak_megabytes(command: list[str]) -> float:
    """A small process starts the command, since a child's peak begins at its parent's size."""
    starter = "import resource as r, subprocess, sys; subprocess.run(sys.argv[1:], check=True)"
    report = "print(r.getrusage(r.RUSAGE_CHILDREN).ru_maxrss)"
    return int(subprocess.check_output([sys.executable, "-c", f"{starter}; {report}", *command]).split()[-1]) / 1000


def _installed(model: Any, folder: Path, **options: Any) -> Any:
    name = f"model_{time.time_ns()}"
    with zipfile.ZipFile(shipping.write_wheel(model, folder, name, **options)) as wheel:
        wheel.extractall(folder / name)
    sys.path.append(str(folder / name))
    return import_module(name).load(threads=1)


def _spacy(labelled: Corpus) -> Callable[[list[str]], list[list[Span]]]:
    """spaCy's NER from blank, with its default settings."""
    import spacy
    from spacy.training import Example

    spacy.util.fix_random_seed(0)
    (nlp := spacy.blank("en")).add_pipe("ner")
    examples = []
    for sentence in labelled:
        doc = nlp.make_doc(sentence.text)
        doc.ents = spacy.util.filter_spans(doc.char_span(*span, alignment_mode="expand") for span in sentence.spans)
        examples.append(Example(nlp.make_doc(sentence.text), doc))
    optimiser = nlp.initialize(lambda: examples)
    for _ in range(SPACY_EPOCHS):
        random.shuffle(examples)
        for batch in spacy.util.minibatch(examples, 16):
            nlp.update(batch, sgd=optimiser, drop=0.1)
    return lambda texts: [[Span(e.start_char, e.end_char, e.label_) for e in doc.ents] for doc in nlp.pipe(texts)]


def _speed(predict: Callable[[list[str]], Any], test: Corpus, is_slow: bool) -> float:
    sample = test.take(range(min(SLOW_SENTENCES, len(test)))) if is_slow else test
    texts = [sentence.text for sentence in sample]
    predict(["One two."])
    started = time.process_time()
    predict(texts)
    return sample.words.size / (time.process_time() - started)


def _f1(predict: Callable[[list[str]], Any], test: Corpus) -> float:
    return score_spans([sentence.spans for sentence in test], predict([sentence.text for sentence in test])).f1


def _first_answer(python: Any, loading: str, folder: Path) -> float:
    def once() -> float:
        started = time.perf_counter()
        subprocess.run([python, "-c", f"{loading}; model.predict(['A new sentence.'])"], cwd=folder, check=True)
        return time.perf_counter() - started

    return min(once() for _ in range(3))


if __name__ == "__main__":
    run(arguments(__doc__), models, fine_tuned, starting, jobs)
