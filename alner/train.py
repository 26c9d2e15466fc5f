"""The Hydra entry point: `python -m alner.train [overrides]`."""

import sys
from collections.abc import Sequence
from pathlib import Path

import hydra
from hydra.core.hydra_config import HydraConfig
from hydra.types import RunMode
from omegaconf import DictConfig

from alner.errors import plain_messages
from alner.settings import run, sweep
from alner.settings.command_line import for_hydra, literal, sweep_folder
from alner.settings.composing import CONF, checked


def job(config: DictConfig) -> None:
    context = HydraConfig.get()
    with plain_messages():
        if context.mode == RunMode.MULTIRUN:
            folder, shares_a_terminal = Path(context.runtime.output_dir), "joblib" in context.launcher._target_
            sweep.run_job(checked(config), context.overrides.task, folder, context.job.num, shares_a_terminal)
        else:
            run(checked(config), context.overrides.task)


def main(arguments: Sequence[str]) -> None:
    folder = sweep_folder(arguments) if sweep.asks_for_a_sweep(arguments) else None
    with plain_messages():
        if folder:
            sweep.begin(folder)
            arguments = [f"hydra.sweep.dir={literal(str(folder))}", *arguments, "hydra.mode=MULTIRUN"]
    sys.argv[1:] = for_hydra(arguments)
    hydra.main(config_path=str(CONF), config_name="config", version_base="1.3")(job)()
    with plain_messages():
        if folder:
            sweep.conclude(folder)


if __name__ == "__main__":
    main(sys.argv[1:])
