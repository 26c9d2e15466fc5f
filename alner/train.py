"""The Hydra entry point: `python -m alner.train [overrides]`."""

import sys
from collections.abc import Sequence
from dataclasses import replace

import hydra
from hydra.core.hydra_config import HydraConfig
from hydra.types import RunMode
from omegaconf import DictConfig

from alner.errors import plain_messages
from alner.loop.run_folder import RunFolder
from alner.settings import run
from alner.settings.command_line import for_hydra, is_sweep, literal, sweep_folder
from alner.settings.composing import CONF, checked


@hydra.main(config_path=str(CONF), config_name="config", version_base="1.3")
def _job(config: DictConfig) -> None:
    context = HydraConfig.get()
    with plain_messages():
        settings = checked(config)
        if context.mode == RunMode.MULTIRUN:
            settings = replace(settings, output_dir=context.runtime.output_dir)
        run(settings, context.overrides.task)


def main(arguments: Sequence[str]) -> None:
    if is_sweep(arguments):
        folder = sweep_folder(arguments)
        with plain_messages():
            for each in (folder, *sorted(folder.glob("[0-9]*/"))):
                RunFolder(each).require_free()
        arguments = [f"hydra.sweep.dir={literal(str(folder))}", *arguments]
    sys.argv[1:] = for_hydra(arguments)
    _job()


if __name__ == "__main__":
    main(sys.argv[1:])
