"""What the benchmarks share."""

import argparse
import platform
import sys
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import torch

from alner.analysis import Curve
from alner.settings import build_simulation, compose, load_splits

SEEDS = (0, 1, 2)
DEV_CORPORA = ("ncbi_disease", "wikigold", "wnut17")


def arguments(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument(
        "--corpora", type=Path, default=Path("../shared/corpora"), help="see docs/background/benchmarks.md"
    )
    return parser


def parts_from_arguments(description: str | None, *parts: Callable) -> tuple[Path, list[Callable]]:
    """The folder of corpora, and those of the parts that `--parts` names."""
    by_name, parser = {part.__name__: part for part in parts}, arguments(description)
    parser.add_argument("--parts", nargs="+", choices=by_name, default=list(by_name))
    options = parser.parse_args()
    return options.corpora, [by_name[name] for name in options.parts]


def files(corpora: Path, name: str, train: str = "train.tsv", test: str = "test.tsv") -> list[str]:
    return [f"data.train={corpora / name / train}", f"data.test={corpora / name / test}"]


def dev_files(corpora: Path, name: str) -> list[str]:
    """For choosing defaults, without the test file."""
    if name == "wikigold":
        return [f"data.train={corpora / name / 'wikigold.conll.txt'}"]
    return (
        files(corpora, name, "train.conll", "dev.conll") if name == "wnut17" else files(corpora, name, test="dev.tsv")
    )


def curves(overrides: Sequence[str], seeds: Iterable[int] = SEEDS) -> list[Curve]:
    splits = load_splits(compose(overrides).data)
    found = []
    for seed in seeds:
        simulation = build_simulation(compose([*overrides, f"seed={seed}"]), splits)
        simulation.learner.tagger.prepare(splits.test.words)
        for point in simulation.rounds():
            print(f"seed {seed}, {point['tokens_asked']:,} tokens: F1 {point['f1']:.3f}", end="\r", file=sys.stderr)
        found.append(simulation.curve)
    return found


def table(*headings: str) -> None:
    print(f"\n{platform.machine()}, {torch.get_num_threads()} threads, torch {torch.__version__}\n")
    row(*headings)
    row(*["---"] * len(headings))


def row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)
