"""What the benchmarks share: their command line, their corpora, and simulated runs."""

import argparse
import inspect
import sys
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from alner.analysis import Curve
from alner.settings import build_simulation, compose, load_splits
from alner.settings.schema import Loop, Settings
from benchmarks import releases, tables

SEEDS = (0, 1, 2)
DEV_CORPORA = ("ncbi_disease", "wikigold", "wnut17")

SAME_SPLIT = "data.rules=1"
"""Reads wikigold's documents as release 0.1 does, so that both hold out the same test set."""

_PLACES = ("corpora", "kept", "times")  # options that say where files are, and change no figure


def arguments(description: str | None, compares: bool = False) -> argparse.ArgumentParser:
    """Return a parser with the common options, and if the benchmark `compares`, those for a comparison."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--corpora", type=Path, default=Path("../shared/corpora"), help="the folder of the corpora")
    parser.add_argument("--no-write", action="store_true", help=f"print the tables, and leave {tables.PAGE.name} alone")
    if compares:
        parser.add_argument(
            "--against", metavar="COMMIT", type=_commit, help="also run this commit's code, and compare"
        )
        parser.add_argument("--seeds", type=int, default=len(SEEDS), help="how many")
        parser.add_argument("--overrides", nargs="+", default=[], help="further settings for every run")
    return parser


def run(parser: argparse.ArgumentParser, *parts: Callable[..., None], given: Sequence[str] | None = None) -> None:
    """Run the parts that `--parts` names, and write the tables of each into the page of measurements.

    A part is given the options that its parameters name. The page describes the default options, so tables that were
    measured with other ones are only printed.
    """
    by_name = {part.__name__: part for part in parts}
    parser.add_argument("--parts", nargs="+", choices=by_name, default=list(by_name))
    options = vars(parser.parse_args(given))
    harmless = {"parts", *_PLACES}
    changed = [name for name, value in options.items() if name not in harmless and value != parser.get_default(name)]
    if changed:
        print(f"The page is left alone, because `{changed[0]}` was given.", file=sys.stderr)
    for name in options["parts"]:
        part, benchmark = by_name[name], Path(inspect.getfile(by_name[name])).stem
        taken = {parameter: options[parameter] for parameter in inspect.signature(part).parameters}
        command = f"python -m benchmarks.{benchmark}"
        if len(parts) > 1:
            command += f" --parts {name}"
        if taken.get("against"):
            command += f" --against {taken['against']}"
        with tables.recording(f"{benchmark}.{name}", command, None if changed else tables.PAGE):
            part(**taken)


def _commit(name: str) -> str:
    if not releases.has_commit(name):
        raise argparse.ArgumentTypeError(f"{name} is no commit of this checkout")
    return name


def files(corpora: Path, name: str, train: str = "train.tsv", test: str = "test.tsv") -> list[str]:
    """Return the overrides that choose a corpus's pool and test set."""
    return [f"data.train={corpora / name / train}", f"data.test={corpora / name / test}"]


def dev_files(corpora: Path, name: str) -> list[str]:
    """Return the overrides for choosing defaults on a corpus, which leave its test file unseen."""
    if name == "wikigold":
        return [f"data.train={corpora / name / 'wikigold.conll.txt'}", SAME_SPLIT]
    if name == "wnut17":
        return files(corpora, name, "train.conll", "dev.conll")
    return files(corpora, name, test="dev.tsv")


def test_files(corpora: Path, name: str) -> list[str]:
    """Return the overrides for scoring on a corpus's test file, or on a part of it if it has none."""
    if name == "wnut17":
        return files(corpora, name, "train.conll", "test.conll")
    return dev_files(corpora, name) if name == "wikigold" else files(corpora, name)


def label(variant: str) -> str:
    """Name some overrides for a table, without their budget."""
    shown = [override for override in variant.split() if not override.startswith("loop.budget=")]
    return f"`{' '.join(shown)}`" if shown else "defaults"


def without_self_training(overrides: Sequence[str]) -> Settings:
    """Compose settings that measure selection alone. Release 0.1 has no self-training, and no key for it."""
    return compose(["loop.self_training=false", *overrides] if hasattr(Loop, "self_training") else overrides)


def curves(overrides: Sequence[str], seeds: Iterable[int] = SEEDS) -> list[Curve]:
    """Simulate a run for each seed, and return their learning curves."""
    splits = load_splits(compose(overrides).data)
    found = []
    for seed in seeds:
        simulation = build_simulation(without_self_training([*overrides, f"seed={seed}"]), splits)
        simulation.learner.tagger.prepare(splits.test.words)
        for point in simulation.rounds():
            print(f"seed {seed}, {point['tokens_asked']:,} tokens: F1 {point['f1']:.3f}", end="\r", file=sys.stderr)
        found.append(simulation.curve)
    return found
