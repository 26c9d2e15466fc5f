"""The Hydra entry point: `python -m alner.train [overrides]`."""

import sys
from collections.abc import Sequence
from dataclasses import replace

import hydra
from hydra.core.hydra_config import HydraConfig
from hydra.types import RunMode
from omegaconf import DictConfig

from alner.errors import plain_messages
from alner.settings import run
from alner.settings.command_line import for_hydra
from alner.settings.composing import CONF, checked
from alner.settings.sweep import Sweep


def main(arguments: Sequence[str]) -> None:
    with plain_messages():
        sweep = Sweep.asked_by(arguments)

    @hydra.main(config_path=str(CONF), config_name="config", version_base="1.3")
    def job(config: DictConfig) -> None:
        context = HydraConfig.get()
        with plain_messages():
            settings = checked(config)
            if context.mode == RunMode.MULTIRUN:
                settings = replace(settings, output_dir=context.runtime.output_dir)
            simulation = run(settings, context.overrides.task)
        if sweep:
            sweep.note(context.overrides.task, simulation)

    sys.argv[1:] = for_hydra(sweep.arguments if sweep else arguments)
    job()
    if sweep:
        sweep.show()


if __name__ == "__main__":
    main(sys.argv[1:])
