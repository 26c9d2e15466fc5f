"""Self-tagging, cost, rare types and several tasks, as means of three seeds. All of it takes about an hour."""

from pathlib import Path

import numpy as np

from alner.analysis import cost_for
from alner.analysis.comparison import value_at
from benchmarks.common import DEV_CORPORA, arguments, curves, dev_files, files, label, run
from benchmarks.tables import row, table

PARTIAL, SELF_TAGGING = "annotation=partial", "annotation=self_tagging"
THESIS = f"{SELF_TAGGING} annotation.calibrate=false annotation.spot_checks=0 acquisition=sequence_least_confidence"
COSTS = {
    "tokens_asked": "tokens asked",
    "tokens_read": "tokens read",
    "seconds_reading_sentence": "seconds, reading sentences",
    "seconds_reading_asked": "reading what is asked",
}


def self_tagging(corpora: Path) -> None:
    variants = ["loop.budget=11000", *(f"{each} loop.budget=6000" for each in (PARTIAL, SELF_TAGGING, THESIS))]
    _costs(files(corpora, "ncbi_disease"), variants, 0.78, "tokens_asked")


def self_tag_errors(corpora: Path) -> None:
    sets = {
        "NCBI disease": files(corpora, "ncbi_disease"),
        "wikigold": dev_files(corpora, "wikigold"),
        "LINNAEUS": [f"data.train={corpora / 'linnaeus/dev.tsv'}"],
    }
    kinds = ("entity_to_o", "o_to_entity", "type", "boundary")
    errors = "errors of all seeds: entity to O, O to entity, type, boundary"
    table("corpus", "annotation", "wrong", "in the worst seed", *COSTS.values(), errors, "F1")
    for name, data in sets.items():
        for variant in (PARTIAL, SELF_TAGGING):
            ends = [curve[-1] for curve in curves([*data, variant, "loop.budget=4000"])]
            total = {column: sum(end[column] for end in ends) for column in ends[0]}
            shares = [end["self_tag_errors"] / end["self_tagged"] for end in (total, *ends)]
            counts = (total[f"errors_{kind}"] for kind in kinds)
            wrong = f"{shares[0]:.2%}", f"{max(shares):.2%}"
            row(
                name,
                label(variant),
                *wrong,
                *(f"{total[column] / len(ends):,.0f}" for column in COSTS),
                ", ".join(map(str, counts)),
                f"{total['f1'] / len(ends):.3f}",
            )


def cost(corpora: Path) -> None:
    aware = [f"cost={name}" for name in ("tokens", "peak", "ratio", "ranks", "constrained")]
    aware += [f"cost=peak {PARTIAL}", f"cost=peak {PARTIAL} cost.reading=asked"]
    variants = [*(f"{variant} loop.budget=5000" for variant in aware), "acquisition=random loop.budget=9000"]
    _costs([*files(corpora, "ncbi_disease"), "loop.budget_unit=seconds"], variants, 0.75, "seconds")


def cost_on_dev(corpora: Path) -> None:
    sets = {name: dev_files(corpora, name) for name in DEV_CORPORA}
    table("mean F1 from 1,000 to 4,000 seconds", *sets, "mean")
    for name in ("tokens", "peak", "ratio", "ranks", "constrained"):
        found = [
            curves([*data, f"cost={name}", "loop.budget_unit=seconds", "loop.budget=4000"], (0, 1))
            for data in sets.values()
        ]
        means = [np.mean([value_at(at, "seconds", "f1", runs) for at in range(1000, 4001, 250)]) for runs in found]
        row(f"`cost={name}`", *(f"{score:.3f}" for score in (*means, np.mean(means))))


def rare_types(corpora: Path) -> None:
    data = [*files(corpora, "bionlp13cg"), "loop.budget=20000", "loop.batch_size=100"]
    table("`balance=`", "macro-F1 at 20,000 tokens", "F1", "seconds")
    for name in ("none", "boost_and_oversample", "boost", "oversample_after", "batch", "focus", "oversample"):
        found = curves([*data, f"balance={name}"])
        macro, micro, seconds = (
            value_at(20_000, "tokens_asked", column, found) for column in ("macro_f1", "f1", "seconds")
        )
        row(f"`{name}`", f"{macro:.3f}", f"{micro:.3f}", f"{seconds:,.0f}")


def tasks(corpora: Path) -> None:
    trees = [
        f"+data.layers.parse.{part}={corpora / 'ewt' / name}.conllu"
        for part, name in (("train", "dev"), ("test", "test"))
    ]
    data = [*files(corpora, "ewt", "dev.iob2", "test.iob2"), *trees, "loop.budget_unit=sentences", "loop.budget=320"]
    table("settings", "NER F1 at 320 sentences", "UAS", "LAS", "tokens")
    for variant in ("tasks=ranks", "tasks=random", "tasks=alternating"):
        found = curves([*data, "loop.batch_size=100", variant])
        scores = (f"{value_at(320, 'sentences', column, found):.3f}" for column in ("f1", "parse_uas", "parse_las"))
        row(label(variant), *scores, f"{value_at(320, 'sentences', 'tokens_read', found):,.0f}")


def _costs(data: list[str], variants: list[str], f1: float, unit: str) -> None:
    table(f"for F1 {f1}", *COSTS.values(), "wrong self-tags")
    for variant in variants:
        found = curves([*data, *variant.split()])
        reached = cost_for(f1, found, unit)
        at, partly = reached or min(curve[-1][unit] for curve in found), "self_tagged" in found[0][0]
        costs = (value_at(at, unit, column if column in found[0][0] else "seconds", found) for column in COSTS)
        wrong = (
            f"{value_at(at, unit, 'self_tag_errors', found) / value_at(at, unit, 'self_tagged', found):.2%}"
            if partly
            else ""
        )
        row(label(variant), *(f"{'' if reached else 'over '}{each:,.0f}" for each in costs), wrong)


if __name__ == "__main__":
    run(arguments(__doc__), self_tagging, self_tag_errors, cost, cost_on_dev, rare_types, tasks)
