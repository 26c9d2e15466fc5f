"""Agreement, stopping, the audit and the forecast, with `feature_crf` and three seeds. It takes about 35 minutes.

Batches hold 100 sentences until 60% of the pool is labelled, and then, for the best F1 of the whole pool, 500.
"""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np

from alner.analysis import Curve, trends
from alner.loop import AgreementSlope, Intrinsic, Monitor, Rule, Simulation, StablePredictions
from alner.loop.monitoring.stopping import column
from alner.metrics import score_spans
from alner.metrics.intervals import estimate
from alner.settings import build_simulation, load_splits
from benchmarks import common
from benchmarks.common import SEEDS, arguments, curves, files, without_self_training
from benchmarks.tables import row, table

CORPORA = ("ncbi_disease", "linnaeus", "bionlp13cg")
AUDIT, TRIALS, TRIAL_ROUNDS = 300, 7, (4, 12)
SCORES = {"f1": "against the test file", "dev_f1": "against the dev file"}


def measured(corpora: Path, name: str, seed: int) -> dict:
    """One run through the pool: the monitor's readings with the true scores, and audits of the unlabelled rest."""
    data = [*files(corpora, name), f"data.dev={corpora / name / 'dev.tsv'}"]
    loop = ["loop.budget=null", "loop.batch_size=100", "loop.monitor=true", f"loop.audit_size={AUDIT}"]
    settings = without_self_training([*data, *loop, "model=feature_crf", f"seed={seed}"])
    splits = load_splits(settings.data)
    simulation, audits, history = build_simulation(settings, splits), [], []
    learner = simulation.learner
    for point in simulation.rounds():
        if learner.monitor.has_agreement:
            pool = len(learner.pool.words.ids) - learner.pool.words.lengths[learner.monitor.set_aside].sum()
            history.append(learner.monitor.history[-1] | {name: point[name] for name in ("f1", "dev_f1")})
            history[-1]["share"] = point["tokens_read"] / pool
            if history[-1]["share"] > 0.6:
                _go_on_unmonitored(simulation)
        if point["round"] in TRIAL_ROUNDS:
            asked = {entry.answer.query_id for entry in learner.log}
            rest = splits.train.take(i for i, sentence in enumerate(splits.train) if sentence.id not in asked)
            audits += _audits([s.spans for s in rest], learner.tagger.spans(rest), learner.engine.rng("trials"))
    best = {name: max(point[name] for point in simulation.curve) for name in ("f1", "dev_f1")}
    return {"history": history, "audits": audits, "best": best}


def _go_on_unmonitored(simulation: Simulation) -> None:
    learner, monitor = simulation.learner, Monitor(agreement=False)
    monitor.attach(learner.engine.selector, learner.pool.words)
    monitor.set_aside, learner.monitor = learner.monitor.set_aside, monitor
    simulation.schedule = replace(simulation.schedule, batch_size=500)


def _audits(gold: list, found: list, rng: np.random.Generator) -> list[tuple[bool, float]]:
    truth, samples = score_spans(gold, found).f1, (rng.choice(len(gold), AUDIT, replace=False) for _ in range(TRIALS))
    intervals = (estimate([gold[i] for i in rows], [found[i] for i in rows], rng).f1 for rows in samples)
    return [(low <= truth <= high, high - low) for _, low, high in intervals]


def correlation(history: Curve, score: str) -> float:
    early = [point for point in history if point["tokens_read"] <= 40_000]
    early = early[int(column(early, "vsa").argmin()) :]
    return float(np.corrcoef(column(early, "vsa"), column(early, score))[0, 1])


def stop(rule: Rule, run: dict, score: str) -> tuple[float, float] | None:
    """The F1 that is given up, and the share of the pool that is labelled."""
    history = run["history"]
    point = next((history[end - 1] for end in range(1, len(history) + 1) if rule(history[:end])), None)
    return point and (run["best"][score] - point[score], point["share"])


def forecast_errors(history: Curve, score: str) -> list[tuple[float, bool]]:
    tokens, truth, found = column(history, "tokens_read"), column(history, score), []
    for now in np.flatnonzero((tokens >= 10_000) & (2 * tokens <= tokens[-1])):
        gain = trends.forecast(tokens[: now + 1], column(history, "f1_estimate")[: now + 1], 2)
        true = np.interp(2 * tokens[now], tokens, truth) - truth[now]
        found.append((abs(gain.value - true), gain.low <= true <= gain.high))
    return found


def show(runs: dict[str, list[dict]], score: str) -> None:
    table(SCORES[score], *runs)
    row(
        "correlation of VSA with F1",
        *(f"{np.mean([correlation(r['history'], score) for r in group]):.2f}" for group in runs.values()),
    )
    for rule in (Intrinsic(), StablePredictions(), AgreementSlope()):
        stops = ([found for run in group if (found := stop(rule, run, score))] for group in runs.values())
        cells = (
            "{:.3f}, {:.0%}".format(*np.mean(group, 0)) + f" ({len(group)} seeds)" if group else "not by 60%"
            for group in stops
        )
        row(f"`{rule.name}`: F1 lost, share of the pool labelled", *cells)
    audits = [np.concatenate([run["audits"] for run in group]) for group in runs.values()]
    row(
        "audits whose interval holds the true F1; its mean width",
        *(f"{a[:, 0].sum():.0f} of {len(a)}; {a[:, 1].mean():.3f}" for a in audits),
    )
    errors = [np.concatenate([forecast_errors(run["history"], score) for run in group]) for group in runs.values()]
    row(
        "the forecast's median error; true gains within its range",
        *(f"{np.median(e[:, 0]):.3f}; {e[:, 1].mean():.0%}" for e in errors),
    )


def with_the_default_batch(corpora: Path) -> None:
    table("batches of 50", *CORPORA)
    settings = ["model=feature_crf", "loop.monitor=true", "loop.budget=40000"]
    found = ([correlation(curve, "f1") for curve in curves([*files(corpora, name), *settings])] for name in CORPORA)
    row(
        "correlation of VSA with F1",
        *(f"{np.mean(group):.2f} ({min(group):.2f} to {max(group):.2f})" for group in found),
    )


def rules(corpora: Path, kept: Path) -> None:
    runs = {name: [] for name in CORPORA}
    kept.mkdir(parents=True, exist_ok=True)
    for seed in SEEDS:
        for name in CORPORA:
            if not (path := kept / f"{name}-{seed}.json").exists():
                path.write_text(json.dumps(measured(corpora, name, seed)))
            runs[name].append(json.loads(path.read_text()))
    for score in SCORES:
        show(runs, score)


if __name__ == "__main__":
    parser = arguments(__doc__)
    parser.add_argument("--kept", type=Path, default=Path("outputs/stopping"), help="finished runs are read from here")
    common.run(parser, rules, with_the_default_batch)
