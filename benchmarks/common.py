"""What the benchmarks share."""

import argparse
import platform
from collections.abc import Iterable, Sequence
from pathlib import Path

import torch

from alner.analysis import Curve
from alner.settings import build_simulation, compose, load_splits

SEEDS = (0, 1, 2)


def arguments(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--corpora", type=Path, default=Path("../shared/corpora"), help="see docs/benchmarks.md")
    return parser


def files(corpora: Path, name: str, train: str = "train.tsv", test: str = "test.tsv") -> list[str]:
    return [f"data.train={corpora / name / train}", f"data.test={corpora / name / test}"]


def curves(overrides: Sequence[str], seeds: Iterable[int] = SEEDS) -> list[Curve]:
    splits = load_splits(compose(overrides).data)
    found = []
    for seed in seeds:
        simulation = build_simulation(compose([*overrides, f"seed={seed}"]), splits)
        simulation.learner.tagger.prepare(splits.test.words)
        found.append(list(simulation.rounds()))
    return found


def table(*headings: str) -> None:
    print(f"\n{platform.machine()}, {torch.get_num_threads()} threads, torch {torch.__version__}\n")
    row(*headings)
    row(*["---"] * len(headings))


def row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)
