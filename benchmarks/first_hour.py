"""F1 after 15, 30 and 60 minutes of modelled annotation: without a hint, with hints, with other encoders, and by cost.

All parts together take about an hour on one core. Runs that several parts share are made once, if `--kept` is given.
"""

import csv
import hashlib
import json
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np

import alner
from alner.analysis import Curve
from alner.hints import write_terms
from alner.metrics import score_spans
from alner.settings import build_simulation, compose, load_splits
from benchmarks.common import arguments, dev_files, files, run
from benchmarks.comparing import call_with, difference, ratio
from benchmarks.releases import ROOT
from benchmarks.tables import row, table

MINUTES = (15, 30, 60)
SEEDS, COST_SEEDS = 5, 10
HOUR = ["loop.budget=3600", "loop.budget_unit=seconds", "loop.batch_size=20"]
CORPORA = {"ncbi_disease": "NCBI disease", "wikigold": "wikigold", "wnut17": "WNUT-17", "bionlp13cg": "BioNLP13CG"}
NEWS_MODEL = "dslim/bert-base-NER"
MODERN = "model.encoder=answerdotai/ModernBERT-base"


class Hours:
    """Simulates first hours. With a folder `kept`, each run's curve is stored there, and read if it is there."""

    def __init__(self, corpora: Path, kept: Path | None) -> None:
        self._corpora = corpora.resolve()
        self._kept = kept

    def data(self, name: str) -> list[str]:
        """The overrides that choose a corpus's pool and test set."""
        if name == "wikigold":
            return dev_files(self._corpora, name)
        return files(self._corpora, name, *(("train.conll", "test.conll") if name == "wnut17" else ()))

    def curves(self, name: str, *overrides: str, seeds: range = range(SEEDS)) -> list[Curve]:
        """A curve for each seed."""
        given = [*self.data(name), *HOUR, *overrides]
        key = hashlib.sha256(json.dumps([given, [*seeds]]).encode()).hexdigest()[:16]
        path = self._kept and self._kept / f"{key}.json"
        if path and path.exists():
            return json.loads(path.read_text())
        found = call_with(ROOT, "benchmarks.first_hour:simulated", given, [*seeds])
        if path:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(json.dumps(found))
        return found


def simulated(overrides: list[str], seeds: list[int]) -> list[Curve]:
    splits = load_splits(compose(overrides).data)
    found = []
    for seed in seeds:
        simulation = build_simulation(compose([*overrides, f"seed={seed}"]), splits)
        tagger = simulation.learner.tagger
        tagger.prepare(splits.test.words)
        for point in simulation.rounds():
            point["encoder"] = tagger.encoder.name
        found.append(simulation.curve)
    return found


def f1_at(curves: Sequence[Curve], minutes: Sequence[float] = MINUTES) -> np.ndarray:
    """A row for each curve and a column for each time. Between two rounds, F1 is interpolated."""
    seconds = 60 * np.array(minutes)
    return np.array([np.interp(seconds, [p["seconds"] for p in curve], [p["f1"] for p in curve]) for curve in curves])


def no_hint(corpora: Path, kept: Path | None) -> None:
    hours = Hours(corpora, kept)
    table("corpus", *(f"{minutes} minutes" for minutes in MINUTES))
    for name, title in CORPORA.items():
        row(title, *_means(f1_at(hours.curves(name))))


def hints(corpora: Path, kept: Path | None) -> None:
    """A list holds the commonest mentions of a corpus's dev file."""
    hours = Hours(corpora, kept)
    gains = ("gain at 15", "gain at 60")
    table("corpus, hint", "alone", "0 minutes", *(f"{m} minutes" for m in MINUTES), *gains, "its ms a sentence")
    with tempfile.TemporaryDirectory() as scratch:
        folder = kept.resolve() if kept else Path(scratch)
        ncbi, wnut = corpora / "ncbi_disease" / "dev.tsv", corpora / "wnut17" / "dev.conll"
        variants = [
            ("ncbi_disease", "200 terms", [_terms(ncbi, 200, folder)]),
            ("wikigold", NEWS_MODEL, [f"hints.model={NEWS_MODEL}"]),
            ("ncbi_disease", "20 terms", [_terms(ncbi, 20, folder)]),
            ("wnut17", "200 terms with swapped types", [_terms(wnut, 200, folder, swap=True)]),
            (
                "ncbi_disease",
                "that model's MISC as Disease",
                [f"hints.model={NEWS_MODEL}", "hints.types={MISC:Disease}"],
            ),
        ]
        for name, title, overrides in variants:
            f1 = f1_at(hours.curves(name, *overrides, "loop.seed_size=0"), (0, *MINUTES))
            without = f1_at(hours.curves(name))
            alone, milliseconds = _alone([*hours.data(name), *overrides])
            differences = difference(f1[:, 1], without[:, 0]), difference(f1[:, -1], without[:, -1])
            row(
                f"{CORPORA[name]}, {title}",
                f"{alone:.3f}",
                *_means(f1),
                *differences,
                f"{float(f'{milliseconds:.2g}'):g}",
            )


def encoders(corpora: Path, kept: Path | None) -> None:
    hours = Hours(corpora, kept)
    table("corpus, encoder", *(f"{minutes} minutes" for minutes in MINUTES), "gain at 60", "runs that switched")
    variants = [
        ("wikigold", "`auto`", "model.encoder=auto"),
        ("ncbi_disease", "`auto`", "model.encoder=auto"),
        ("wikigold", "ModernBERT-base", MODERN),
    ]
    for name, title, override in variants:
        curves, defaults = hours.curves(name, override), hours.curves(name)
        f1 = f1_at(curves)
        switched = sum(curve[-1]["encoder"] != defaults[0][0]["encoder"] for curve in curves)
        gain = difference(f1[:, -1], f1_at(defaults)[:, -1])
        row(f"{CORPORA[name]}, {title}", *_means(f1), gain, switched if "auto" in override else "")


def cost(corpora: Path, kept: Path | None) -> None:
    """The time is that until the F1 which cost-blind selection has, on average, after 45 minutes."""
    hours = Hours(corpora, kept)
    table("corpus", "mean F1, cost-blind", "with `cost=seconds`", "gain", "time for equal F1, over cost-blind's")
    for name, title in CORPORA.items():
        halves = range(SEEDS), range(SEEDS, COST_SEEDS)
        blind = [curve for seeds in halves for curve in hours.curves(name, seeds=seeds)]
        minding = [curve for seeds in halves for curve in hours.curves(name, "cost=seconds", seeds=seeds)]
        means = f1_at(minding).mean(1), f1_at(blind).mean(1)
        target = f1_at(blind, [45]).mean()
        times = ([_seconds_until(curve, target) for curve in curves] for curves in (minding, blind))
        row(title, f"{means[1].mean():.3f}", f"{means[0].mean():.3f}", difference(*means), ratio(*times))


def _means(f1: np.ndarray) -> list[str]:
    return [f"{mean:.3f}" for mean in f1.mean(0)]


def _seconds_until(curve: Curve, f1: float) -> float:
    """A run that never gets there counts with its whole time."""
    best = np.maximum.accumulate([point["f1"] for point in curve])
    return float(np.interp(f1, best + 1e-9 * np.arange(len(best)), [point["seconds"] for point in curve]))


def _terms(dev: Path, size: int, folder: Path, swap: bool = False) -> str:
    """Write a list, in which each type may be swapped for the next, and return the override that names it."""
    corpus, path = alner.read(dev), folder / f"{dev.parent.name}-{size}{'-swapped' * swap}.csv"
    write_terms(corpus, path)
    with path.open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.reader(file))[1 : size + 1]
    types = dict(zip(corpus.types, np.roll(corpus.types, swap).tolist(), strict=True))
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("term", "type"), *((term, types[label]) for term, label, *_ in rows)])
    return f"hints.terms={path}"


def _alone(overrides: list[str]) -> tuple[float, float]:
    """A hint's own F1 on the test set, and the milliseconds that it takes for a sentence without any cache."""
    settings = compose(overrides)
    simulation = build_simulation(settings, load_splits(settings.data))
    (hint,), gold = simulation.learner.hints, simulation.test.gold
    found = gold.by_document([[scored.span for scored in spans] for spans in hint.find_spans(gold)])
    hint.cache_dir = None
    hint.load_resources()
    started = time.process_time()
    hint.find_spans(gold.take(range(100)))
    return score_spans(simulation.test.spans, list(found.values())).f1, 10 * (time.process_time() - started)


if __name__ == "__main__":
    parser = arguments(__doc__)
    parser.add_argument("--kept", type=Path, help="a folder for the runs' curves; empty it when the code changes")
    run(parser, no_hint, hints, encoders, cost)
