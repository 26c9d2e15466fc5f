"""When `alner serve` lets other machines in."""

import pytest
from typer.testing import CliRunner

from alner.cli import app
from alner.errors import AlnerError


@pytest.fixture
def outcome(tmp_path, monkeypatch):
    """What the command says as it ends, which it does before it would listen."""

    def listen(host, port):
        raise AlnerError("It listens.")

    monkeypatch.setattr("alner.server.serve._listen", listen)
    return lambda options: CliRunner().invoke(app, ["serve", "--data", str(tmp_path), *options.split()]).output


@pytest.mark.parametrize("options", ["--host 0.0.0.0", "--host ::", "--host=", "--host 0.0.0.0 --proxy 127.0.0.1,::1"])
def test_plain_http_for_other_machines_is_refused(outcome, options):
    assert "--plain-http" in outcome(options)


@pytest.mark.parametrize(
    "options", ["", "--host localhost", "--host ::1", "--host 0.0.0.0 --plain-http", "--host 0.0.0.0 --proxy 192.0.2.5"]
)
def test_it_is_served_on_loopback_behind_a_proxy_or_when_asked_for(outcome, options):
    assert "It listens." in outcome(options)
