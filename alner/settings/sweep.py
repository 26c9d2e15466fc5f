"""Several runs from one command. Each job has a folder, so a sweep that is run again does only what is missing."""

import contextlib
import hashlib
import io
import json
import math
import sys
import traceback
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import yaml
from omegaconf import OmegaConf

from alner.analysis import load_runs
from alner.analysis.comparison import compared
from alner.analysis.runs import CONFIG, FAILED, FINISHED, with_later_settings
from alner.corpus.language import AUTO
from alner.errors import AlnerError
from alner.loop.simulated.display import Display
from alner.loop.simulated.run_folder import RunFolder
from alner.settings.command_line import is_sweep
from alner.settings.composing import CONF
from alner.settings.data import splits_for
from alner.settings.job import run, with_language
from alner.settings.resuming import config_text, require_same_code, require_same_data
from alner.settings.schema import Data, Finish, Hints, Loop, Mistakes, Settings
from alner.storage import write_text
from alner.taggers.devices import take_gpu_in_turn

_LATER_DEFAULTS = {
    name: getattr(Loop, name) for name in ("seed_sampler", "refit_every", "self_training", "train_on_audit")
}


def asks_for_a_sweep(arguments: Sequence[str]) -> bool:
    """Say whether a command line asks for several runs: by -m, or by an experiment that is a comparison."""
    experiments = [path for path in (CONF / "experiment").glob("*.yaml") if f"experiment={path.stem}" in arguments]
    return is_sweep(arguments) or any(
        OmegaConf.select(OmegaConf.load(p), "hydra.mode") == "MULTIRUN" for p in experiments
    )


def begin(folder: Path) -> None:
    """Prepare a sweep's folder. Earlier failures are forgotten, since their jobs are tried again."""
    RunFolder(folder).require_free()
    for error in folder.glob(f"*/{FAILED}"):
        error.unlink()


def run_job(settings: Settings, overrides: Sequence[str], given: Path, number: int, quiet: bool) -> None:
    """Start, resume or pass over one job. If it fails, its folder says why, and the other jobs go on."""
    folder = given
    try:
        if settings.device == "auto":
            take_gpu_in_turn(number)
        settings = with_language(_like_earlier_jobs(settings, overrides, given.parent))
        folder = _folder_for(settings, given)
        of_tracker = [each for each in overrides if each.startswith("tracker")]
        is_finished = (folder / FINISHED).exists() and _budget(folder) == (settings.loop.budget or math.inf)
        if is_finished and not (of_tracker and _saved(folder).get("tracker") != settings.tracker):
            require_same_code(RunFolder(folder), settings)
            require_same_data(RunFolder(folder), splits_for(settings))
        else:
            resume = str(folder) if (folder / CONFIG).exists() else None
            changes = ["loop.budget", *of_tracker]
            with contextlib.redirect_stdout(io.StringIO() if quiet else sys.stdout):
                run(replace(settings, output_dir=str(folder), resume=resume), changes if resume else overrides)
        print(f"{folder} is finished.")
    except Exception as error:
        message = f"error: {error}\n" if isinstance(error, AlnerError | OSError) else traceback.format_exc()
        write_text(folder / FAILED, f"{' '.join(overrides)}\n{message}")
        print(message, end="", file=sys.stderr)
    with contextlib.suppress(OSError):
        given.rmdir()  # Hydra makes it, and it is empty if the job's folder is another


def conclude(folder: Path) -> None:
    """Compare what is finished, and raise if a job failed."""
    if not any(folder.glob(f"*/{CONFIG}")) and not any(folder.glob(f"*/{FAILED}")):
        return
    runs = load_runs(folder)
    for group in runs.comparable()[0]:
        if len(group.all) > 1:
            unit = group.all[0].config["loop"]["budget_unit"]
            curves = {name: [each.curve for each in seeds.values()] for name, seeds in group.by_strategy().items()}
            Display().show_table(f"Means over seeds, at the most {unit} that every run reached", compared(curves, unit))
    if runs.failed:
        names = ", ".join(path.name for path in runs.failed)
        raise AlnerError(
            f"These jobs failed: {names}. Each has an {FAILED}. Run the sweep again with output_dir={folder}."
        )
    print(f"\nFor the whole comparison: alner report {folder} -o report.html")


def _like_earlier_jobs(settings: Settings, overrides: Sequence[str], sweep: Path) -> Settings:
    """A sweep that an earlier release began goes on reading its files in that way.

    One of release 0.1 also goes on without self-training, unless that is asked for.
    """
    jobs = [config.parent for config in sweep.glob(f"*/{CONFIG}")]
    rules = min((_saved(job)["data"].get("rules", 1) for job in jobs if "empty" not in _saved(job)["data"]), default=0)
    if not rules:
        return settings
    settings = with_language(settings, unstated="en")
    data = replace(settings.data, rules=min(settings.data.rules, rules), empty="labelled", keep_overlap=True)
    settings = replace(settings, data=data)
    if all("hints" in RunFolder(job).provenance() for job in jobs):
        return settings
    if any("loop.self_training=" in override for override in overrides):
        return settings
    return replace(settings, loop=replace(settings.loop, self_training=False))


def _folder_for(settings: Settings, given: Path) -> Path:
    """Return the folder of a run with these settings, whatever its number; else of one to continue; or a free one."""
    wanted, budget = _essence(config_text(settings, RunFolder(given))), settings.loop.budget or math.inf
    configs = sorted(given.parent.glob(f"*/{CONFIG}"))
    alike = {_budget(path.parent): path.parent for path in configs if _essence(path.read_text("utf-8")) == wanted}
    if budget in alike:
        return alike[budget]
    if (smaller := [each for each in alike if each < budget]) and not _compares_budgets(given.parent):
        return alike[max(smaller)]
    suffix = hashlib.sha256(f"{wanted} {budget}".encode()).hexdigest()[:6]
    return given.with_name(f"{given.name}-{suffix}") if (given / CONFIG).exists() else given


def _saved(run: Path) -> dict[str, Any]:
    return yaml.safe_load((run / CONFIG).read_bytes())


def _budget(run: Path) -> float:
    return _saved(run)["loop"]["budget"] or math.inf


def _compares_budgets(sweep: Path) -> bool:
    """Whether the budget is among the settings that the sweep varies, by the config that Hydra has written for it."""
    hydra: dict[str, Any] = yaml.safe_load((sweep / "multirun.yaml").read_bytes())["hydra"]
    given = (hydra["sweeper"].get("params") or {}) | dict(
        each.partition("=")[::2] for each in hydra["overrides"]["task"]
    )
    return any(key.lstrip("+") == "loop.budget" and "," in str(values) for key, values in given.items())


def _essence(config: str) -> str:
    """What tells runs apart, but for the budget. A setting that an earlier release lacked has its default."""
    values = {"finish": asdict(Finish())} | with_later_settings(yaml.safe_load(config))
    values["hints"] = asdict(Hints()) | values.get("hints", {})
    values["mistakes"] = asdict(Mistakes()) | values.get("mistakes", {})
    values |= {"output_dir": None, "tracker": None}
    data = asdict(Data(rules=1, empty="labelled", keep_overlap=True)) | values["data"]
    data["encoding"] = AUTO if data["encoding"] == "utf-8" else data["encoding"]  # which read such files alike
    return json.dumps(
        values | {"loop": _LATER_DEFAULTS | values["loop"] | {"budget": None}, "data": data}, sort_keys=True
    )
