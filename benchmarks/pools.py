"""Large pools: reading, scoring and selecting as the pool grows, and the cascade. It takes about 30 minutes.

The pools are synthetic. Each sentence joins the start of one from NCBI disease to the end of another, and one token in
fifty is made a new word, of which a pool of a million sentences has about 400,000.
"""

import json
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

from alner import read
from alner.acquisition import Margin
from alner.analysis import mean_curve
from alner.settings import build_simulation, load_splits
from alner.taggers import Examples, FeatureCRF
from benchmarks.common import DEV_CORPORA, SEEDS, arguments, curves, dev_files, files, label, run, without_self_training
from benchmarks.crfsuite_peer import Peer, items
from benchmarks.tables import row, table

FOLDER = Path("outputs/pools")
MILLION = 1_000_000


def pool(corpora: Path, size: int) -> Path:
    """A column file, which is kept."""
    if (path := FOLDER / f"{size}.tsv").exists():
        return path
    blocks = (corpora / "ncbi_disease" / "train.tsv").read_text().strip().split("\n\n")
    sentences = [[line.split("\t") for line in block.split("\n")] for block in blocks]
    cuts = [[i for i, (_, tag) in enumerate(rows) if tag[0] != "I"] for rows in sentences]
    rng = np.random.default_rng(0)
    FOLDER.mkdir(parents=True, exist_ok=True)
    with (draft := path.with_suffix(".draft")).open("w") as file:
        for (one, other), share in zip(rng.integers(len(blocks), size=(size, 2)), rng.random(size), strict=True):
            first, second = (cuts[i][int(share * len(cuts[i]))] for i in (one, other))
            rows = sentences[one][: first + 1] + sentences[other][second:]
            if rng.random() < len(rows) / 50:
                word, tag = rows[place := rng.integers(len(rows))]
                if word.isalpha():
                    rows[place] = [word[:-3] + "".join(map(chr, rng.integers(97, 123, 3))) + word[-3:], tag]
            file.write("".join(f"{word}\t{tag}\n" for word, tag in rows) + "\n")
    return draft.replace(path)


def scoring(corpora: Path) -> None:
    """Margins of every sentence. Making features is timed for neither, and CRFsuite gets 20,000 sentences."""
    labelled, large = read(corpora / "ncbi_disease" / "train.tsv").take(range(800)), read(pool(corpora, MILLION))
    tagger, peer, rng = FeatureCRF(), Peer("BIOES", 100), np.random.default_rng(0)
    tagger.fit(Examples.of(labelled), rng)
    peer.fit(peer.examples(labelled))
    part = large.take(range(20_000))
    features = [items(sentence.text) for sentence in part]
    first, again = (_seconds(lambda: Margin()(tagger, large.words, rng)) / large.words.size for _ in range(2))
    theirs = _seconds(lambda: peer.select(features, 50)) / part.words.size
    size = f"{large.words.size:,} tokens, {len(large.words.vocabulary):,} distinct words"
    table(size, "microseconds a token", "against CRFsuite")
    times = {"python-crfsuite": theirs, "`feature_crf`": again, "`feature_crf` the first time": first}
    for name, seconds in times.items():
        row(name, f"{1e6 * seconds:.2f}", f"{theirs / seconds:.1f}x")


def growth(corpora: Path) -> None:
    _runs_on(corpora, [MILLION // 10, MILLION])


def _runs_on(corpora: Path, sizes: list[int]) -> None:
    table("sentences", "reading (s)", "first selection (s)", "a later one (s)", "peak memory (GB)")
    for size in sizes:
        overrides = [f"data.train={pool(corpora, size)}", files(corpora, "ncbi_disease")[1]]
        code = f"from benchmarks.pools import measure; measure({overrides!r})"
        figures = json.loads(subprocess.run([sys.executable, "-c", code], capture_output=True, check=True).stdout)
        row(f"{size:,}", *(f"{figure:.2f}" for figure in figures))


def five_million(corpora: Path) -> None:
    _runs_on(corpora, [5 * MILLION])


def measure(overrides: list[str]) -> None:
    """In a process of its own, for its peak memory."""
    settings, started = (
        without_self_training([*overrides, "model=feature_crf", "loop.budget=170", "loop.budget_unit=sentences"]),
        time.perf_counter(),
    )
    splits = load_splits(settings.data)
    reading = time.perf_counter() - started
    times = [point["select_time"] for point in build_simulation(settings, splits).rounds()]
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    print(json.dumps([reading, times[1], np.mean(times[2:]), peak / 1e9]))


def rounds(corpora: Path) -> None:
    """The mean of the last three rounds to 20,000 tokens. The large pool's vectors are never in the cache."""
    table("pool", "fit (s)", "select (s)", "round (s)", "F1")
    data = [*files(corpora, "ncbi_disease"), "loop.budget=20000"]
    with tempfile.TemporaryDirectory() as cache:
        large = [f"data.train={pool(corpora, MILLION)}", f"model.cache_dir={cache}"]
        for name, more in {
            "NCBI disease, with its vectors cached": [],
            "A million sentences, with none cached": large,
        }.items():
            curve = curves([*data, *more], [0])[0]
            fit, select = (np.mean([point[key] for point in curve[-3:]]) for key in ("fit_time", "select_time"))
            row(name, *(f"{seconds:.2f}" for seconds in (fit, select, fit + select)), f"{curve[-1]['f1']:.3f}")


def cascade(corpora: Path) -> None:
    _compare({"NCBI disease": files(corpora, "ncbi_disease")}, ["loop.cascade=false", "loop.cascade=true"])


def cascade_on_dev(corpora: Path) -> None:
    variants = ["loop.cascade=false", *(f"loop.cascade=true loop.cascade_passed={n}" for n in (1.2, 1.5, 2, 4))]
    _compare({name: dev_files(corpora, name) for name in DEV_CORPORA}, variants)


def _compare(data: dict[str, list[str]], variants: list[str]) -> None:
    table("F1 at 10,000 and 20,000 tokens", *data)
    for variant in variants:
        means = (
            mean_curve(curves([*files_of_corpus, "loop.budget=20000", *variant.split()], SEEDS))
            for files_of_corpus in data.values()
        )
        row(label(variant), *("{:.3f}, {:.3f}".format(*np.interp([10_000, 20_000], *mean)) for mean in means))


def _seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


if __name__ == "__main__":
    run(arguments(__doc__), scoring, growth, rounds, cascade, cascade_on_dev, five_million)
