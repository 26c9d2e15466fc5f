"""Callbacks that write a run to an experiment tracker. Each imports its library only when it is made."""

import logging
import os
import uuid
from abc import ABC, abstractmethod
from importlib import import_module
from pathlib import Path
from typing import Any, ClassVar

from alner.analysis import Point
from alner.analysis.runs import RUN_VERSION
from alner.errors import AlnerError
from alner.loop.simulated.callbacks import Callback, RunStart
from alner.storage import read_json, write_json

log = logging.getLogger(__name__)


class Tracker(Callback, ABC):
    """Keeps one record for a run, however often that is resumed, and sends each round until it has arrived.

    A tracker that fails after the start stops no run. The run's folder has `tracker-NAME.json`, with the record's id.
    """

    name: ClassVar[str]

    @abstractmethod
    def open(self, run: RunStart, record: str | None) -> str:
        """Open the record with that id, or else a new one, and give its id. A new one gets the earlier rounds too."""

    @abstractmethod
    def send(self, point: Point) -> None:
        """Write a round to the record."""

    @abstractmethod
    def close(self, is_finished: bool) -> None:
        """End the work on the record."""

    def on_start(self, run: RunStart) -> None:
        self._path = run.folder / f"tracker-{self.name}.json"
        saved = read_json(self._path, RUN_VERSION) if self._path.exists() else {}
        self._file: str | None = saved.get("file")  # a local store that the tracker chose by itself
        try:
            self._record = self.open(run, saved.get("record"))
        except Exception as error:  # each library has errors of its own
            raise AlnerError(
                f"{self.name} cannot open the run's record ({_cause(error)}). Mend that, or give tracker=none."
            ) from None
        sent = saved["rounds"] if self._record == saved.get("record") else 0
        self._unsent = list(run.curve[sent:])
        self._note(sent)
        self._catch_up()

    def on_round(self, point: Point) -> None:
        self._unsent.append(point)
        self._catch_up()

    def on_end(self, is_finished: bool) -> None:
        try:
            self.close(is_finished)
        except Exception as error:
            log.warning("%s could not close the run's record (%s).", self.name, _cause(error))

    def _catch_up(self) -> None:
        while self._unsent:
            try:
                self.send({name: float(value) for name, value in self._unsent[0].items()})
            except Exception as error:
                log.warning("%s failed (%s). The next round or a resume sends what it lacks.", self.name, _cause(error))
                return
            self._note(int(self._unsent.pop(0)["round"]) + 1)

    def _note(self, rounds: int) -> None:
        write_json(self._path, {"record": self._record, "rounds": rounds, "file": self._file}, RUN_VERSION)

    def _library(self, module: str) -> Any:
        try:
            return import_module(module)
        except ImportError:
            raise AlnerError(f"tracker={self.name} needs its library: pip install 'alner[{self.name}]'") from None


class TensorBoard(Tracker):
    """Writes event files into the run's folder. A step is a round, and in `f1_by/UNIT` it is the cost so far."""

    name = "tensorboard"

    def __init__(self) -> None:
        self._tensorboard = self._library("torch.utils.tensorboard")

    def open(self, run: RunStart, record: str | None) -> str:
        self._writer = self._tensorboard.SummaryWriter(str(run.folder / self.name))
        self._writer.add_text("settings", "\n".join(f"    {key}: {value}" for key, value in run.settings.items()))
        return self.name

    def send(self, point: Point) -> None:
        for name, value in point.items():
            self._writer.add_scalar(name, value, int(point["round"]))
        for unit in ("tokens_asked", "seconds"):
            self._writer.add_scalar(f"f1_by/{unit}", point["f1"], int(point[unit]))
        self._writer.flush()

    def close(self, is_finished: bool) -> None:
        self._writer.close()


class MLflow(Tracker):
    """Writes to an MLflow store, with the settings as parameters. A step is a round.

    Args:
        uri: The store. The default is `$MLFLOW_TRACKING_URI`, or else the file `mlflow.db` in the working folder
            of the run's start.
        experiment: The name of the experiment, which is made if there is none.
    """

    name = "mlflow"

    def __init__(self, uri: str | None = None, experiment: str = "alner") -> None:
        os.environ.setdefault("MLFLOW_DISABLE_TELEMETRY", "true")
        self._mlflow = self._library("mlflow")
        self._uri = uri or os.environ.get("MLFLOW_TRACKING_URI")
        self._experiment = experiment

    def open(self, run: RunStart, record: str | None) -> str:
        if not self._uri and not (self._file and Path(self._file).exists()):
            self._file = str(Path("mlflow.db").resolve())
        self._client = self._mlflow.MlflowClient(self._uri or f"sqlite:///{self._file}")
        known = self._client.get_experiment_by_name(self._experiment)
        experiment = known.experiment_id if known else self._client.create_experiment(self._experiment)
        if record is None or not self._client.search_runs([experiment], f"attributes.run_id = {record!r}"):
            record = str(self._client.create_run(experiment, run_name=_title(run)).info.run_id)
        self._client.update_run(record, status="RUNNING")
        logged = self._client.get_run(record).data.params
        new = [self._mlflow.entities.Param(key, str(value)) for key, value in run.settings.items() if key not in logged]
        self._client.log_batch(record, params=new)
        for key, value in run.settings.items():
            if logged.get(key, str(value)) != str(value):  # a parameter cannot change
                self._client.set_tag(record, f"resumed.{key}", str(value))
        return record

    def send(self, point: Point) -> None:
        now = self._mlflow.utils.time.get_current_time_millis()
        metrics = [self._mlflow.entities.Metric(name, value, now, int(point["round"])) for name, value in point.items()]
        self._client.log_batch(self._record, metrics=metrics)

    def close(self, is_finished: bool) -> None:
        self._client.set_terminated(self._record, "FINISHED" if is_finished else "KILLED")


class WeightsAndBiases(Tracker):
    """Writes to Weights & Biases, with the tokens asked as the horizontal axis.

    Args:
        project: The project there.
        entity: The user or team there.
        mode: `online` or `offline`. The default is the library's own, which follows `$WANDB_MODE`.
    """

    name = "wandb"

    def __init__(self, project: str = "alner", entity: str | None = None, mode: str | None = None) -> None:
        os.environ.setdefault("WANDB_ERROR_REPORTING", "false")
        self._wandb = self._library("wandb")
        self._options = {"project": project, "entity": entity, "mode": mode}

    def open(self, run: RunStart, record: str | None) -> str:
        record = record or uuid.uuid4().hex[:12]
        self._run = self._wandb.init(id=record, resume="allow", name=_title(run), dir=run.folder, **self._options)
        self._run.config.update(run.settings, allow_val_change=True)
        self._run.define_metric("*", step_metric="tokens_asked")
        return record

    def send(self, point: Point) -> None:
        self._run.log(point)

    def close(self, is_finished: bool) -> None:
        self._run.finish(exit_code=int(not is_finished))


def _title(run: RunStart) -> str:
    return "/".join(run.folder.resolve().parts[-2:])


def _cause(error: Exception) -> str:
    return str(error).strip().partition("\n")[0] or type(error).__name__
