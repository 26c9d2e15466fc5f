"""The real tools, each in an environment of its own under $ALNER_TOOLS. `make test-tools` installs them."""

import os
import subprocess
from pathlib import Path

import httpx
import pytest

from alner import Corpus, Document, Span
from benchmarks.services import free_port, wait_for

collect_ignore_glob = [] if os.environ.get("ALNER_TOOLS") else ["test_*.py"]

CONFIG = """<View><Labels name="label" toName="text">{}</Labels><Text name="text" value="$text"/></View>"""
LOGIN = {"email": "lead@example.org", "password": "not-a-secret-1"}


def program(tool, name="python"):
    return Path(os.environ["ALNER_TOOLS"]).resolve() / tool / "bin" / name


def run_in(tool, code, *arguments, **environment):
    """Run Python in a tool's environment, and give the last line that it prints."""
    own = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    done = subprocess.run(
        [program(tool), "-c", code, *arguments], env=own | environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr[-3000:]
    return done.stdout.splitlines()[-1]


@pytest.fixture
def corpus():
    documents = [
        Document.from_text("1", "😀 Lind left Köln. It rained.", [Span(2, 6, "Who"), Span(12, 16, "Ort/Stadt")]),
        Document.from_text("2", "Nothing is here."),
        Document.from_text("3", "In Ten Mile\nCreek.", [Span(3, 17, "Ort/Stadt")]),
    ]
    documents[0].meta["ward"] = 3
    return Corpus(documents)


@pytest.fixture(scope="session")
def label_studio(tmp_path_factory):
    """A client of a Label Studio on loopback, which reports to nobody and may call a back end there."""
    port, token, folder = free_port(), "0" * 40, tmp_path_factory.mktemp("label_studio")
    settings = dict.fromkeys(["COLLECT_ANALYTICS", "LATEST_VERSION_CHECK", "ML_BLOCK_LOCAL_IP"], "false")
    settings |= {"SSRF_PROTECTION_ENABLED": "false", "SENTRY_DSN": "", "FRONTEND_SENTRY_DSN": "", "PYTHONPATH": ""}
    command = [program("label_studio", "label-studio"), "start", "--no-browser", "--enable-legacy-api-token"]
    command += f"--internal-host 127.0.0.1 --port {port} --data-dir {folder} --user-token {token}".split()
    command += ["--username", LOGIN["email"], "--password", LOGIN["password"]]
    with (folder / "log").open("w") as log:
        process = subprocess.Popen(command, env=os.environ | settings, stdout=log, stderr=log, cwd=folder)
    try:
        wait_for(f"http://127.0.0.1:{port}/health/", seconds=600)
        with httpx.Client(
            base_url=f"http://127.0.0.1:{port}", headers={"Authorization": f"Token {token}"}, timeout=600
        ) as client:
            yield client
    finally:
        process.kill()


def new_project(client, types, **fields):
    config = CONFIG.format("".join(f'<Label value="{name}"/>' for name in types))
    return (
        client.post("/api/projects/", json={"title": "test", "label_config": config, **fields})
        .raise_for_status()
        .json()["id"]
    )
