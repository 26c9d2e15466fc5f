"""Labels and modelled time saved, as means of three seeds, and F1 on all labels."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from alner.analysis import Curve, cost_for, load_runs, mean_curve, results_table
from alner.analysis.comparison import value_at
from alner.settings import compose, load_splits
from alner.train import main as train
from benchmarks.common import DEV_CORPORA, SEEDS, arguments, curves, files, label, run, test_files
from benchmarks.comparing import call_with, code_of, difference
from benchmarks.crfsuite_peer import Peer
from benchmarks.tables import row, table

SIZES = (5_000, 10_000, 20_000)


def ncbi(corpora: Path, seeds: int, overrides: list[str], against: str | None) -> None:
    variants = ["loop.budget=30000", "acquisition=random loop.budget=50000", "model=feature_crf loop.budget=40000"]
    strategies(files(corpora, "ncbi_disease"), variants, 0.78, seeds, overrides, against)


def germeval(corpora: Path, seeds: int, overrides: list[str]) -> None:
    data = [*files(corpora, "germeval2014", "test.tsv", "dev.tsv"), "data.language=de", "loop.budget=20000"]
    strategies(data, ["", "acquisition=random", "model=feature_crf"], 0.6, seeds, overrides)


def ranking(corpora: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        for corpus in DEV_CORPORA:
            train(["experiment=benchmark", *test_files(corpora, corpus), f"output_dir={folder}/{corpus}"])
        lines = results_table(load_runs(folder), "markdown").splitlines()
    headings, _, *rows = (
        [cell.strip() for cell in line.strip("|").split("|")] for line in lines if line.startswith("|")
    )
    table(*headings)
    for cells in rows:
        row(*cells)


def all_labels(corpora: Path, overrides: list[str]) -> None:
    """Nothing here is random, so there is one run of each."""
    data = [*files(corpora, "ncbi_disease"), *overrides]
    splits = load_splits(compose(data).data)
    table("tagger", "F1")
    for model in ("frozen_transformer_crf", "feature_crf"):
        row(f"`{model}`", f"{curves([*data, 'loop=passive', f'model={model}'], [0])[0][0]['f1']:.3f}")
    scores = {}
    for scheme, c2 in [("IOB2", 0.2), ("IOB2", 1.0), ("BIOES", 0.2), ("BIOES", 1.0)]:
        peer = Peer(scheme, 200, c2)
        peer.fit(peer.examples(splits.train))
        scores[f"CRFsuite ({scheme}, `c2={c2:g}`)"] = peer.f1(splits.test)
    best = max(scores, key=scores.get)
    row(best, f"{scores[best]:.3f}")


def strategies(
    data: list[str],
    variants: list[str],
    target: float,
    seeds: int = len(SEEDS),
    overrides: Sequence[str] = (),
    against: str | None = None,
) -> None:
    """Give each variant's cost for the target F1 and its F1 at some sizes; then, if asked, compare with a commit."""
    settings = {variant: [*data, *variant.split(), *overrides] for variant in variants}
    today = {}
    table("settings", f"tokens for F1 {target:.2f}", "modelled seconds for it", *(f"F1 at {n:,}" for n in SIZES))
    for variant in variants:
        today[variant] = curves(settings[variant], range(seeds))
        grid, f1 = mean_curve(today[variant])
        row(label(variant), *_costs(today[variant], target), *(f"{score:.3f}" for score in np.interp(SIZES, grid, f1)))
    if not against:
        return
    table("settings", "tokens", f"F1 of {against}", "F1 today", "difference (95% interval)")
    for variant in variants:
        # A curve does not depend on where it ends, so the release need not go past the last size.
        shorter = [*data, *variant.split(), f"loop.budget={SIZES[-1]}", *overrides]
        released = call_with(code_of(against), "benchmarks.common:curves", shorter, list(range(seeds)))
        for size in SIZES:
            now, then = ([_f1_at(size, curve) for curve in found] for found in (today[variant], released))
            row(label(variant), f"{size:,}", f"{np.mean(then):.3f}", f"{np.mean(now):.3f}", difference(now, then))


def _costs(found: list[Curve], target: float) -> list[str]:
    """Write the tokens with which the mean curve reaches the target, and the modelled seconds of those tokens."""
    reached = cost_for(target, found)
    tokens = reached or mean_curve(found)[0][-1]
    seconds = value_at(tokens, "tokens_asked", "seconds", found)
    return [f"{cost:,.0f}" if reached else f"over {cost:,.0f}" for cost in (tokens, seconds)]


def _f1_at(tokens: int, curve: Curve) -> float:
    return float(np.interp(tokens, [point["tokens_asked"] for point in curve], [point["f1"] for point in curve]))


if __name__ == "__main__":
    run(arguments(__doc__, compares=True), ncbi, germeval, all_labels, ranking)
