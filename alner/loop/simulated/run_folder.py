"""A run's folder. `state/state.json` is the one record of progress; every other result is rewritten from it."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import filelock

from alner.analysis.curves import write_curve, write_types
from alner.analysis.plots import plot_agreement, plot_curve, plot_types
from alner.analysis.runs import CONFIG, FAILED, FINISHED, PROVENANCE, RUN_VERSION
from alner.corpus import write
from alner.errors import FileError
from alner.loop.simulated.simulation import Simulation
from alner.loop.state_file import STATE_FILE, STATE_VERSION
from alner.storage import Checkpoint, read_json, remove_drafts, write_json, write_text

_RESULTS = (
    "config.yaml",
    "state",
    "model",
    "consumer",
    "layers",
    "types.csv",
    "types.png",
    "curve.csv",
    "curve.png",
    "labelled.jsonl",
    "report.txt",
    "finished.jsonl",
    "certificate.json",
    "certificate.html",
)
_LABELS_EVERY = 10  # seconds


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.config_path = path / CONFIG
        self._provenance_path = path / PROVENANCE
        self._state_path = path / "state" / STATE_FILE
        self._labels_due = 0.0  # by the monotonic clock

    def require_free(self) -> None:
        if self.path.exists() and not self.path.is_dir():
            raise FileError(self.path, "this is a file. Choose a folder as output_dir.")
        if self.config_path.exists() and self._provenance_path.exists():
            remedy = f"Go on with it by resume={self.path}, or choose another output_dir."
            raise FileError(self.path, f"this folder already holds a run. {remedy}")
        for name in _RESULTS:
            if (self.path / name).exists():
                raise FileError(self.path, f"this folder already holds {name}. Choose another output_dir.")

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Be the folder's only writer. The system lifts the lock when a process dies."""
        self.path.mkdir(parents=True, exist_ok=True)
        try:
            lock = filelock.FileLock(self.path / ".lock").acquire(blocking=False)
        except filelock.Timeout:
            raise FileError(self.path, "another process is running in this folder. Wait for it, or stop it.") from None
        with lock:
            remove_drafts(self.path)
            yield

    def start(self, config: str, provenance: dict[str, Any]) -> None:
        """The folder holds a run from the moment that it has a config."""
        self.require_free()
        write_json(self._provenance_path, provenance, RUN_VERSION, indent=2)
        write_text(self.config_path, config)

    def provenance(self) -> dict[str, Any]:
        if not (self.config_path.is_file() and self._provenance_path.is_file()):
            raise FileError(self.path, "there is no run here. Give a run's folder, or start one with output_dir.")
        return read_json(self._provenance_path, RUN_VERSION)

    def reopen(self, config: str) -> None:
        (self.path / FINISHED).unlink(missing_ok=True)
        write_text(self.config_path, config)

    def saved_state(self) -> Checkpoint | None:
        return Checkpoint.read(self._state_path, STATE_VERSION) if self._state_path.exists() else None

    def commit(self, simulation: Simulation) -> None:
        """Keep a round. The state has all labels, so quick rounds need not write their file each time."""
        simulation.state().write(self._state_path, STATE_VERSION)
        self.write_results(simulation, with_labels=time.monotonic() >= self._labels_due)

    def write_results(self, simulation: Simulation, with_labels: bool = True) -> None:
        for name, tagger in ({"model": simulation.learner.tagger} | simulation.other_taggers).items():
            if tagger.is_fitted:
                tagger.save(self.path / name)
        if with_labels:
            self._write_labels(simulation)
        write_types(simulation.type_curves, self.path / "types.csv")
        write_curve(simulation.curve, self.path / "curve.csv")

    def write_summary(self, simulation: Simulation, title: str) -> None:
        self._write_labels(simulation)
        plot_curve(simulation.curve, simulation.schedule.budget_unit, title, self.path / "curve.png")
        if len({row["type"] for row in simulation.type_curves}) > 1:
            plot_types(
                simulation.curve, simulation.type_curves, simulation.schedule.budget_unit, self.path / "types.png"
            )
        if "vsa" in simulation.curve[-1]:
            stage = simulation.learner.monitor.stage
            plot_agreement(simulation.curve, simulation.schedule.budget_unit, stage, self.path / "agreement.png")
        write_text(self.path / "report.txt", simulation.report())
        simulation.deliver(self.path)
        (self.path / FAILED).unlink(missing_ok=True)
        write_json(self.path / FINISHED, {"stops": simulation.learner.monitor.stops}, RUN_VERSION)

    def _write_labels(self, simulation: Simulation) -> None:
        for name, corpus in simulation.labels.items():
            write(corpus, self.path / name / "labelled.jsonl")
        self._labels_due = time.monotonic() + _LABELS_EVERY
