"""One installation: its folder and its database."""

import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import sqlalchemy as sa
from sqlalchemy.orm import Session

from alner.errors import AlnerError
from alner.policy.hints import host_of
from alner.server.errors import DiskFull, NotFound
from alner.server.store import disk, scratch
from alner.server.store.tables import Project

SQLITE_FILE = "alner.sqlite"

_MIGRATING = 0x616C6E6572  # PostgreSQL's advisory lock for that


class ChatServer(NamedTuple):
    """A server that speaks OpenAI's chat protocol, and a model there. Its key stays in the environment."""

    url: str
    model: str

    @property
    def host(self) -> str:
        """All that a page says of its address."""
        return host_of(self.url)


@dataclass(frozen=True)
class Site:
    """One installation. It can be pickled, and each process makes its own connections.

    Args:
        data: The folder for caches, temporary files and the SQLite database.
        url: That of a PostgreSQL database, to use in place of SQLite.
        encoder: A Hub name or a folder, to use in place of each language's default encoder.
        llm: The language model that leads may use as a hint.
        device: Where its models run: `auto`, `cpu`, `cuda:1` and so on.
    """

    data: Path
    url: str | None = field(default=None, repr=False)
    encoder: str | None = None
    llm: ChatServer | None = field(default=None, repr=False)
    device: str = "auto"

    def __reduce__(self) -> tuple[Any, ...]:
        return Site, (self.data, self.url, self.encoder, self.llm, self.device)

    def open(self) -> "Site":
        """Make the folder, bring the database up to date, and return the site.

        Raises:
            AlnerError: If the database cannot be reached, or was made by a newer alner.
            DiskFull: If there is no room to open it.
        """
        from alembic import command, config, util

        self.data.mkdir(mode=0o700, parents=True, exist_ok=True)
        settings = config.Config()
        settings.set_main_option("script_location", str(Path(__file__).with_name("migrations")).replace("%", "%%"))
        try:
            with self.writing() as db:
                if not self.is_sqlite:
                    db.execute(sa.select(sa.func.pg_advisory_xact_lock(_MIGRATING)))
                settings.attributes["connection"] = db.connection()
                command.upgrade(settings, "head")
        except util.CommandError:
            raise AlnerError("The database was made by a newer alner. Upgrade this one.") from None
        except sa.exc.DBAPIError as error:
            if disk.is_out_of_space(error, self.data):
                raise DiskFull("The database's disk is full. All that was saved is safe. Free some space.") from None
            cause = str(error.orig).strip().partition("\n")[0]
            raise AlnerError(f"The database cannot be opened ({cause}). Check --database and --data.") from None
        return self

    def close(self) -> None:
        """Close this process's connections. The next use opens new ones."""
        if "engine" in vars(self):
            self.engine.dispose()

    @property
    def scratch(self) -> Path:
        """This process's folder for temporary files."""
        return scratch.own_folder(self.data / "tmp")

    @property
    def caches(self) -> Path:
        """The folder in which a worker keeps each project's text and vectors."""
        return self.data / "cache"

    def cache_of(self, project: Project) -> Path:
        """The project's folder among the `caches`."""
        return self.caches / f"{project.uid}-{project.purges}"

    @property
    def worker_lock(self) -> Path:
        """The file that the folder's worker keeps locked for as long as it lives."""
        return self.data / "worker.lock"

    def keep_temporary_files(self) -> None:
        """Make this process put its temporary files in the site's folder, since texts pass through them."""
        tempfile.tempdir = str(self.scratch)

    def clear_scratch(self) -> None:
        """Delete the temporary files of processes that have ended."""
        scratch.clear_abandoned(self.data / "tmp")

    @property
    def is_sqlite(self) -> bool:
        """Whether the database is SQLite, and not PostgreSQL."""
        return self.url is None

    @contextmanager
    def reading(self) -> Iterator[Session]:
        """Give a session that only reads. It ends in a commit: a rollback makes psycopg drop prepared statements."""
        with Session(self.engine, autoflush=False, expire_on_commit=False) as db:
            yield db
            db.expunge_all()
            db.commit()

    @contextmanager
    def writing(self) -> Iterator[Session]:
        """Give a session with one transaction, which is on disk when the block ends."""
        with self._turn, Session(self._writer, expire_on_commit=False) as db, db.begin():
            yield db

    @contextmanager
    def changing(self, project_id: int, states: tuple[str, ...] = ("live",)) -> Iterator[tuple[Session, Project]]:
        """Give a transaction that has the project to itself, and the project. Keep it short: every answer waits.

        Raises:
            NotFound: If there is no such project in one of `states`.
        """
        with self.writing() as db:
            project = db.get(Project, project_id, with_for_update={"key_share": True})
            if project is None or project.state not in states:
                raise NotFound("There is no such project.")
            yield db, project

    @cached_property
    def engine(self) -> sa.Engine:
        """This process's pool of connections."""
        options: dict[str, Any] = {"pool_size": 10, "max_overflow": 40, "hide_parameters": True}
        if self.url is not None:
            return sa.create_engine(_postgresql(self.url), pool_pre_ping=True, **options)
        url = sa.URL.create("sqlite", database=str(self.data.resolve() / SQLITE_FILE))
        engine = sa.create_engine(url, connect_args={"timeout": 60, "isolation_level": None}, **options)

        @sa.event.listens_for(engine, "connect")
        def prepare(connection: Any, _: object) -> None:
            for setting in ("journal_mode=WAL", "synchronous=FULL", "foreign_keys=ON", "secure_delete=ON"):
                connection.execute(f"PRAGMA {setting}")
            connection.execute("PRAGMA temp_store=MEMORY")

        @sa.event.listens_for(engine, "begin")
        def begin(connection: sa.Connection) -> None:
            connection.exec_driver_sql(
                "BEGIN IMMEDIATE" if connection.get_execution_options().get("writes") else "BEGIN"
            )

        return engine

    @cached_property
    def _writer(self) -> sa.Engine:
        return self.engine.execution_options(writes=True)

    @cached_property
    def _turn(self) -> Any:
        """SQLite's writers wait by polling. A lock lets those of one process follow each other at once."""
        return threading.Lock() if self.is_sqlite else nullcontext()


def _postgresql(given: str) -> sa.URL:
    try:
        url = sa.make_url(given)
    except (sa.exc.ArgumentError, ValueError):
        url = None
    if url is None or url.get_backend_name() not in ("postgres", "postgresql"):
        raise AlnerError("--database takes a URL such as postgresql://user@host/name. For SQLite, leave it out.")
    return url.set(drivername="postgresql+psycopg")
