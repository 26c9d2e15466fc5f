import io
import json
import subprocess
import sys
from pathlib import Path

from alner import load_model, read
from alner.server.store.site import Site
from alner.server.worker.scheduler import Scheduler


def test_a_project_from_the_command_line(alner, files, monkeypatch, caplog):
    def project(*arguments, status=0):
        return alner("project", *arguments, "--data", "site", status=status)

    assert "no database" in project("list", status=1)
    monkeypatch.setattr("sys.stdin", io.StringIO("a long password\n"))
    alner("user", "add", "Lead", "--admin", "--data", "site", "--password-stdin")
    assert alner("user", "list", "--data", "site") == "lead\tadministrator\n"
    project("create", "p", "tagger=feature_crf", "examples=otter, hare", "--types", "Mine")
    assert "100 of them labelled" in project("add", "p", files / "test.tsv")
    assert "overlap is not valid" in project("set", "p", "overlap=much", status=1)
    for arguments in (["set", "p", "overlap=0.5"], ["assign", "p", "lead"], ["type", "p", "Site", "--was", "Place"]):
        project(*arguments)
    monkeypatch.setattr("alner.server.worker.trainer.PAUSE", 0)
    Scheduler(site := Site(Path("site"))).turn()
    site.close()
    project("model", "p", "-o", "model")
    assert "Site" in load_model("model").tagset.types
    assert "can be recovered" in caplog.text
    for arguments in (
        ["backup", "p", "-o", "p.zip"],
        ["restore", "p.zip", "--name", "q"],
        ["assign", "q", "lead"],
        ["copy", "q", "r"],
        ["reset", "r"],
    ):
        project(*arguments)
    for arguments in (
        ["start-from", "r", "model"],
        ["purge", "r", "1"],
        ["delete", "p"],
        ["export", "q", "-o", "q.tsv"],
    ):
        project(*arguments)
    assert len(read("q.tsv")) == 99
    assert project("list").splitlines()[0] == "p\tactive\t100 sentences\tdeleted"
    shown = json.loads(project("show", "r"))
    assert (shown["members"], shown["settings"]["examples"], shown["labelled"]["sentences"]) == (
        ["lead"],
        ["otter", "hare"],
        99,
    )


def test_mistakes_in_serving(alner):
    assert "both --cert and --key" in alner("serve", "--cert", "a.pem", status=1)
    assert "no matching PEM" in alner("serve", "--cert", "a.pem", "--key", "b.pem", status=1)
    assert "takes a URL" in alner("worker", "--database", "mysql://x", status=1)


def test_the_server_loads_no_torch():
    subprocess.run(
        [sys.executable, "-c", "import sys, alner.server.serve; assert 'torch' not in sys.modules"], check=True
    )
