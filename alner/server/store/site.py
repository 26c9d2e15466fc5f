"""One installation: its folder and its database."""

import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from sqlalchemy.orm import Session

from alner.errors import AlnerError
from alner.server.errors import NotFound
from alner.server.store import scratch
from alner.server.store.tables import Project

SQLITE_FILE = "alner.sqlite"

_MIGRATING = 0x616C6E6572  # PostgreSQL's advisory lock for that


@dataclass(frozen=True)
class Site:
    data: Path
    url: str | None = field(default=None, repr=False)
    """Of a PostgreSQL database. None is SQLite in `data`."""
    encoder: str | None = None
    """In place of each language's default."""

    def __reduce__(self) -> tuple[Any, ...]:
        return Site, (self.data, self.url, self.encoder)

    def open(self) -> "Site":
        """Make the folder, and bring the database up to date."""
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
            cause = str(error.orig).strip().partition("\n")[0]
            raise AlnerError(f"The database cannot be opened ({cause}). Check --database and --data.") from None
        return self

    def close(self) -> None:
        if "engine" in vars(self):
            self.engine.dispose()

    @property
    def scratch(self) -> Path:
        """This process's folder for temporary files."""
        return scratch.own_folder(self.data / "tmp")

    @property
    def caches(self) -> Path:
        return self.data / "cache"

    def keep_temporary_files(self) -> None:
        """Texts pass through them, so this process makes them in the site's folder."""
        tempfile.tempdir = str(self.scratch)

    def clear_scratch(self) -> None:
        """Of processes that have ended."""
        scratch.clear_abandoned(self.data / "tmp")

    @property
    def is_sqlite(self) -> bool:
        return self.url is None

    @contextmanager
    def reading(self) -> Iterator[Session]:
        """It ends in a commit, since a rollback makes psycopg forget its prepared statements."""
        with Session(self.engine, autoflush=False, expire_on_commit=False) as db:
            yield db
            db.expunge_all()
            db.commit()

    @contextmanager
    def writing(self) -> Iterator[Session]:
        """One transaction, which is on disk when the block ends."""
        with self._turn, Session(self._writer, expire_on_commit=False) as db, db.begin():
            yield db

    @contextmanager
    def changing(self, project_id: int, states: tuple[str, ...] = ("live",)) -> Iterator[tuple[Session, Project]]:
        """A transaction that has the project to itself. Keep it short: every answer waits for it."""
        with self.writing() as db:
            project = db.get(Project, project_id, with_for_update={"key_share": True})
            if project is None or project.state not in states:
                raise NotFound("There is no such project.")
            yield db, project

    @cached_property
    def engine(self) -> sa.Engine:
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
