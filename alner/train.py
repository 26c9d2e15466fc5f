"""The Hydra entry point: `python -m alner.train [overrides]`."""

import gc
import sys
from collections.abc import Sequence
from pathlib import Path

import hydra
from hydra.core.hydra_config import HydraConfig
from hydra.types import RunMode
from omegaconf import DictConfig

from alner.errors import plain_messages
from alner.settings import run, sweep
from alner.settings.command_line import config_folders, for_hydra, literal, sweep_folder
from alner.settings.composing import CONF, checked
from alner.settings.options import store_outside_options


def job(config: DictConfig) -> None:
    """Do one run. Hydra calls this once for each job of a sweep, perhaps in another process."""
    context = HydraConfig.get()
    with plain_messages():
        if context.mode == RunMode.MULTIRUN:
            folder = Path(context.runtime.output_dir)
            shares_a_terminal = "joblib" in context.launcher._target_
            sweep.run_job(checked(config), context.overrides.task, folder, context.job.num, shares_a_terminal)
            gc.collect()  # so that the next job has this one's memory
        else:
            run(checked(config), context.overrides.task)


def main(arguments: Sequence[str]) -> None:
    """Do the run or the sweep that a command line asks for.

    A `_target_` may name a module in the working folder. That is searched last, so its files hide no installed package.

    Args:
        arguments: Hydra's overrides and options.

    Raises:
        SystemExit: With status 1 after a message, if the input is at fault or a job has failed.
    """
    _collect_garbage_seldom()
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    folder = sweep_folder(arguments) if sweep.asks_for_a_sweep(arguments) else None
    with plain_messages():
        store_outside_options([CONF, *config_folders(arguments)])
        if folder:
            sweep.begin(folder)
            arguments = [f"hydra.sweep.dir={literal(str(folder))}", *arguments, "hydra.mode=MULTIRUN"]
    sys.argv[1:] = for_hydra(arguments)
    hydra.main(config_path=str(CONF), config_name="config", version_base="1.3")(job)()
    with plain_messages():
        if folder:
            sweep.conclude(folder)


def _collect_garbage_seldom() -> None:
    """The libraries and the corpus live to the end. Searching them for garbage again and again takes seconds."""
    young, middle, _ = gc.get_threshold()
    gc.set_threshold(young, middle, 100)


if __name__ == "__main__":
    main(sys.argv[1:])
