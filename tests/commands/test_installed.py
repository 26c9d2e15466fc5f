import os
import shutil
import subprocess
import sys

import pytest

from tests.commands.results import curve
from tests.conftest import ROOT

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_the_main_job_runs_outside_the_checkout(tmp_path, origin):
    def run(*command, **options):
        return subprocess.run(command, check=True, capture_output=True, text=True, **options).stdout

    source, site, work = tmp_path / "source", tmp_path / "site", tmp_path / "work"
    for name in ("alner", "conf"):
        shutil.copytree(ROOT / name, source / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, source)
    pip, bare = (sys.executable, "-m", "pip"), ("--no-deps", "--no-build-isolation", "--no-index")
    if origin == "wheel":
        run(*pip, "wheel", *bare, "--wheel-dir", tmp_path, source)
        (package,) = tmp_path.glob("*.whl")
    else:
        for step in (
            ["init"],
            ["add", "."],
            ["-c", "user.name=test", "-c", "user.email=test@localhost", "commit", "-m."],
        ):
            run("git", *step, cwd=source)
        package = f"git+{source.as_uri()}"
    run(*pip, "install", *bare, "--target", site, package)
    shutil.rmtree(source)
    work.mkdir()
    options = {"cwd": work, "env": os.environ | {"PYTHONPATH": str(site)}}
    code = "from alner.settings.composing import CONF; print(CONF)"
    assert run(sys.executable, "-c", code, **options).strip() == str((site / "alner" / "conf").resolve())
    if origin == "git":  # a run compiles every kernel anew, and once is enough
        assert "FeatureCRF" in run(sys.executable, "-m", "alner.train", "model=feature_crf", "--cfg=job", **options)
        run(site / "bin" / "alner", "project", "create", "made-by-the-migrations", **options)
        assert (site / "alner" / "server" / "web" / "static" / "annotate" / "page.js").is_file()
        assert (site / "alner" / "py.typed").is_file()
        return
    run(site / "bin" / "alner", "train", "model=feature_crf", "loop.budget=1", "output_dir=run", **options)
    assert len(curve(work / "run")) == 1
