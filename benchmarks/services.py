"""A throw-away PostgreSQL and a real `alner serve`, on loopback, for benchmarks and tests."""

import os
import re
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import httpx


def postgresql_programs() -> Path | None:
    found = shutil.which("pg_ctl") or max(Path("/usr/lib/postgresql").glob("*/bin/pg_ctl"), default=None)
    return Path(found).resolve().parent if found else None


@contextmanager
def postgresql(*options: str) -> Iterator[str]:
    """The URL of a server on a socket of its own, with `{}` for a database's name."""
    programs, user = postgresql_programs() or Path(), "postgres" if os.geteuid() == 0 else None

    def run(program: str, *arguments: str) -> None:
        subprocess.run(
            [programs / program, "-D", folder, *arguments], user=user, cwd=folder, check=True, stdout=subprocess.DEVNULL
        )

    with tempfile.TemporaryDirectory() as folder:
        if user:  # it refuses to run as root
            shutil.chown(folder, user)
        run("initdb", "--auth=trust", "--username=alner", "--encoding=UTF8", "--locale=C", "--no-sync")
        run(
            "pg_ctl", "start", "--log", f"{folder}/log", "-o", " ".join([f"-k {folder} -c listen_addresses=", *options])
        )
        try:
            yield f"postgresql://alner@/{{}}?host={folder}"
        finally:
            run("pg_ctl", "stop", "--mode=immediate")


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def wait_for(url: str, seconds: float = 60) -> None:
    """Return once a server that is starting answers there."""
    deadline = time.monotonic() + seconds
    while True:
        try:
            httpx.get(url, timeout=seconds).raise_for_status()
            return
        except httpx.HTTPError:
            if time.monotonic() > deadline:
                raise
            time.sleep(0.1)


class Server:
    def __init__(self, data: Path, *options: str) -> None:
        self._command = [sys.executable, "-m", "alner", "serve", "--data", str(data), *options]
        self.data, self.url = data, "http://127.0.0.1:0"
        self.start()

    def start(self) -> None:
        """Again on the same port. Requests wait in the socket until it is ready."""
        self.process = subprocess.Popen(
            [*self._command, "--port", str(httpx.URL(self.url).port or 0)], stdout=subprocess.PIPE, text=True
        )
        self.url = re.search(r"https?://[^,]+", self.next_line())[0]

    def next_line(self) -> str:
        return self.process.stdout.readline()

    def children(self) -> list[int]:
        """The worker is the first, until it is started again."""
        listed = (path.read_text().split() for path in Path(f"/proc/{self.process.pid}/task").glob("*/children"))
        pids = sorted(int(pid) for of_thread in listed for pid in of_thread)
        return [pid for pid in pids if b"spawn_main" in Path(f"/proc/{pid}/cmdline").read_bytes()]

    def kill(self) -> None:
        self.process.kill()
        self.process.communicate()
