"""Several runs from one command: where they go, and how they compare."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Self

from omegaconf import OmegaConf

from alner.analysis import Curve
from alner.analysis.comparison import compared
from alner.loop import Simulation
from alner.loop.display import Display
from alner.loop.run_folder import RunFolder
from alner.settings.command_line import is_sweep, literal, sweep_folder
from alner.settings.composing import CONF


class Sweep:
    def __init__(self, arguments: Sequence[str]) -> None:
        self.folder = sweep_folder(arguments)
        for each in (self.folder, *sorted(self.folder.glob("[0-9]*/"))):
            RunFolder(each).require_free()
        self.arguments = [f"hydra.sweep.dir={literal(str(self.folder))}", *arguments]
        self._runs: list[tuple[list[str], Curve]] = []
        self._unit = "tokens_asked"

    @classmethod
    def asked_by(cls, arguments: Sequence[str]) -> Self | None:
        """By -m, or by an experiment that is a comparison."""
        if is_sweep(arguments):
            return cls(arguments)
        experiments = [path for path in (CONF / "experiment").glob("*.yaml") if f"experiment={path.stem}" in arguments]
        compares = any(OmegaConf.select(OmegaConf.load(path), "hydra.mode") == "MULTIRUN" for path in experiments)
        return cls([*arguments, "hydra.mode=MULTIRUN"]) if compares else None

    def note(self, overrides: Sequence[str], simulation: Simulation) -> None:
        self._runs.append(([each for each in overrides if not each.startswith("seed=")], simulation.curve))
        self._unit = simulation.schedule.budget_unit

    def show(self) -> None:
        if len(self._runs) < 2:
            return
        shared, groups = set.intersection(*(set(overrides) for overrides, _ in self._runs)), defaultdict(list)
        for overrides, curve in self._runs:
            groups[" ".join(each for each in overrides if each not in shared)].append(curve)
        title = f"Means over seeds, at the most {self._unit} that every run in {self.folder} reached"
        Display().show_table(title, compared(groups, self._unit))
