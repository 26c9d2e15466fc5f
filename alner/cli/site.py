"""What the commands of the annotation environment share."""

import getpass
import re
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from alner.errors import AlnerError, plain_messages
from alner.policy.hints import host_of

if TYPE_CHECKING:
    from alner.server.store.site import Site
    from alner.server.store.tables import Project

DATA = Path("alner-data")
Data = Annotated[
    Path, typer.Option(envvar="ALNER_DATA", help="The folder for the database, caches and temporary files.")
]
Database = Annotated[
    str | None, typer.Option(envvar="ALNER_DATABASE", help="In place of SQLite: postgresql://user@host/name")
]
SiteEncoder = Annotated[
    str | None, typer.Option("--encoder", envvar="ALNER_ENCODER", help="A Hub name or folder, in place of the default.")
]
SiteDevice = Annotated[str, typer.Option("--device", envvar="ALNER_DEVICE", help="auto, cpu, cuda or cuda:1.")]
LlmUrl = Annotated[
    str | None,
    typer.Option(envvar="ALNER_LLM_URL", help="A language model's server, for hints. Its key is $ALNER_LLM_KEY."),
]
LlmModel = Annotated[str | None, typer.Option(envvar="ALNER_LLM_MODEL", help="That language model's name.")]


@contextmanager
def site_at(
    data: Path,
    database: str | None,
    encoder: str | None = None,
    must_exist: bool = False,
    llm: tuple[str | None, str | None] = (None, None),
    device: str = "auto",
) -> Iterator["Site"]:
    """Give a command its site, not yet opened, and show whatever the user can mend as one message.

    Args:
        data: The value of `--data`.
        database: That of `--database`.
        encoder: That of `--encoder`.
        must_exist: Whether a folder without a database is a mistake, and not a new site.
        llm: The values of `--llm-url` and `--llm-model`.
        device: That of `--device`.
    """
    with plain_messages():
        if not all(map(find_spec, ("alembic", "argon2", "fastapi", "python_multipart", "uvicorn"))):
            raise AlnerError("This command needs the server's packages. In the checkout, run: pip install '.[server]'")
        from sqlalchemy.exc import OperationalError

        from alner.server.store import disk
        from alner.server.store.site import SQLITE_FILE, ChatServer, Site

        if must_exist and not database and not (data / SQLITE_FILE).exists():
            raise AlnerError(f"There is no database in {data}. Give the --data or --database that the server has.")
        url, model = llm
        if bool(url) != bool(model):
            raise AlnerError("A language model needs both --llm-url and --llm-model. Give the other one too.")
        if url:
            host_of(url)  # so that a wrong address stops the command now
        if not re.fullmatch(r"auto|(cpu|cuda|mps|xpu)(:\d+)?", device):
            raise AlnerError(f"--device is {device!r}. Give auto, cpu, cuda, cuda:1 or the like.")
        site = Site(data, database, encoder, ChatServer(url, model) if url and model else None, device)
        try:
            yield site
        except (OSError, OperationalError) as error:
            if disk.is_out_of_space(error, data):
                which = "The disk that this writes to" if isinstance(error, OSError) else "The database's disk"
                raise AlnerError(f"{which} is full. All that was saved is safe. Free some space.") from None
            if isinstance(error, OSError):
                raise
            raise AlnerError("The database is busy or out of reach. Try again.") from None
        finally:
            site.close()


@contextmanager
def project_at(
    name: str, data: Path, database: str | None, llm: tuple[str | None, str | None] = (None, None)
) -> Iterator[tuple["Site", "Project"]]:
    """Give a command its opened site and the project with this `name`. The other arguments are as in `site_at`."""
    with site_at(data, database, must_exist=True, llm=llm) as site:
        from alner.server.labels import changes
        from alner.server.projects import lifecycle

        with site.open().reading() as db:
            project = lifecycle.named(db, name)
        yield site, changes.up_to_date(site, project.id)


def operator() -> str:
    """Return the name under which a project's log shows what this command does."""
    return f"{getpass.getuser()} (command line)"
