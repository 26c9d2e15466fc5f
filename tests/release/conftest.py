"""Each release makes its files once. They stay in pytest's cache until their recipe or an installed package changes."""

import hashlib
import json
import os
import shutil
import subprocess
import sys
from contextlib import ExitStack
from importlib.metadata import distributions
from pathlib import Path

import filelock
import pytest

from benchmarks import releases, services
from tests.release import RELEASES

RECIPE = [
    Path(__file__).with_name(name) for name in ("conftest.py", "making.py", "viewing.py", "extras.py", "tangles.py")
]

# Most of the time goes into compiling the release's kernels. Without threads that is quicker, for the same results.
MAKE = """
import numba, sys
njit = numba.njit
numba.njit = lambda *function, parallel=None, **options: njit(*function, **options)
from tests.release.making import main
main(*sys.argv[1:])
"""


def require_commit(commit):
    if not releases.has_commit(commit):
        is_required = os.environ.get("ALNER_TEST_ALL") and (releases.ROOT / ".git").exists()
        (pytest.fail if is_required else pytest.skip)(f"the release {commit} is not in this checkout's git history")


@pytest.fixture(scope="session", params=RELEASES, ids=lambda release: release.commit)
def stored(request, tmp_path_factory):
    """The folder of what a release stored. It is shared: change only copies."""
    commit = request.param.commit
    require_commit(commit)
    cache = getattr(request.config, "cache", None)
    home = cache.mkdir(f"release-{commit}") if cache else tmp_path_factory.mktemp("release")
    folder = home / f"stored-{_fingerprint(home)}"
    with filelock.FileLock(home / "lock"):
        if not (folder / "complete").exists():
            for outdated in home.glob("stored-*"):
                shutil.rmtree(outdated)
            encoder = shutil.copytree(request.getfixturevalue("tiny_encoder"), folder / "encoder")
            tiny = {
                name: settings | ({"encoder": str(encoder)} if "encoder" in settings else {})
                for name, settings in request.getfixturevalue("tiny").items()
            }
            _make(commit, releases.extract(commit, home / "code"), folder, tiny)
            (folder / "complete").touch()
    return folder


@pytest.fixture(scope="session")
def seen(stored):
    """What the release saw in its own files."""
    return json.loads((stored / "seen.json").read_text())


def _fingerprint(home):
    """Stored settings hold absolute paths, so the folder counts too."""
    packages = sorted(f"{each.name} {each.version}" for each in distributions())
    recipe = [path.read_text() for path in RECIPE]
    return hashlib.sha256(str([home, services.postgresql_programs(), packages, recipe]).encode()).hexdigest()[:12]


def _make(commit, code, folder, tiny):
    command = [sys.executable, "-c", MAKE, commit, json.dumps(tiny)]
    environment = releases.environment_for(code) | {"ALNER_CACHE": str(folder / "cache"), "NUMBA_OPT": "1"}
    programs = services.postgresql_programs()
    with ExitStack() as stack:
        if programs:
            url = stack.enter_context(services.postgresql("-c fsync=off")).format("postgres")
            command.append(url)
        result = subprocess.run(command, env=environment, cwd=folder, capture_output=True, text=True)
        assert result.returncode == 0, result.stderr
        if programs:
            subprocess.run([programs / "pg_dump", "--file", folder / "postgresql" / "dump.sql", url], check=True)
