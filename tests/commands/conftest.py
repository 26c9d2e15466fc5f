import sys

import pytest
from hydra._internal.hydra import Hydra

from alner import write
from alner.cli import app


@pytest.fixture
def alner(capsys, tmp_path, monkeypatch, request):
    """Runs the command in this process, in an empty folder. An exception that would be a traceback fails the test."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("sys.argv", ["alner"])
    monkeypatch.setattr("sys.path", [entry for entry in sys.path if entry])  # as in the installed command
    if not request.node.get_closest_marker("plots"):  # they take longer than a small run
        for name in ("plot_curve", "plot_types", "plot_agreement"):
            monkeypatch.setattr(f"alner.loop.simulated.run_folder.{name}", lambda *_: None)

    def call(*arguments, status=0):
        capsys.readouterr()
        with monkeypatch.context() as patch, pytest.raises(SystemExit) as stop:
            if not any("experiment=" in str(each) or "mode=" in str(each) for each in arguments):
                patch.setattr(Hydra, "get_mode", lambda *_, **__: None)  # for which it composes everything twice
            app(list(map(str, arguments)))
        out, err = capsys.readouterr()
        assert stop.value.code == status, err
        assert "Traceback" not in err
        return err if status else out

    return call


@pytest.fixture(scope="session")
def files(demo, tmp_path_factory):
    folder = tmp_path_factory.mktemp("corpus")
    write(demo[0], folder / "train.tsv")
    write(demo[1], folder / "test.tsv", scheme="BILOU")
    return folder


@pytest.fixture(scope="session")
def small(files):
    """Overrides for a run of three short rounds."""
    sizes = ["loop.budget=30", "loop.budget_unit=sentences", "loop.seed_size=10", "loop.batch_size=10"]
    return [f"data.train={files / 'train.tsv'}", f"data.test={files / 'test.tsv'}", "model=feature_crf", *sizes]
