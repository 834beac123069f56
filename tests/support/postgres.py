"""A real Postgres server of the tests' own, reached through a socket in a temporary folder."""

import itertools
import os
import shutil
import signal
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest

from selffix.store.transaction import Store
from tests.support.site import until

_OPTIONS = ["fsync=off", "full_page_writes=off", "autovacuum=off", "shared_buffers=16MB"]


def _program(name):
    found = [*Path("/usr/lib/postgresql").glob(f"*/bin/{name}"), shutil.which(name)][0]
    assert found, "the tests need Postgres; scripts/setup installs it"
    return found


class Server:
    def __init__(self, folder):
        self._folder = folder
        self._names = (f"test{n}" for n in itertools.count())
        self._process = None
        self._options = {"cwd": folder}
        if os.geteuid() == 0:  # Postgres refuses to run as root.
            shutil.chown(folder, "nobody")
            self._options |= {"user": "nobody", "extra_groups": []}
        make = [_program("initdb"), "data", "-N", "-Atrust", "-Uselffix", "-EUTF8", "--no-locale"]
        subprocess.run(make, check=True, stdout=subprocess.DEVNULL, **self._options)
        self.start()
        Store(self.url("template1")).close()

    def url(self, name):
        return f"postgresql://selffix@/{name}?host={self._folder}"

    @contextmanager
    def database(self, *, empty=False):
        """A new database's URL. Unless `empty`, it has selffix's tables."""
        name = next(self._names)
        self._run(f"CREATE DATABASE {name} TEMPLATE {'template0' if empty else 'template1'}")
        yield self.url(name)
        self.start()
        self._run(f"DROP DATABASE {name} WITH (FORCE)")

    def start(self):
        if self._process is None:
            argv = [_program("postgres"), "-Ddata", "-h", "", "-k", self._folder]
            argv += [f"--{option}" for option in _OPTIONS]
            with (self._folder / "log").open("ab") as log:
                self._process = subprocess.Popen(argv, stderr=log, **self._options)
            until(self._answers, every_s=0.02)

    def stop(self):
        """As an operator would: open connections are cut."""
        if self._process is not None:
            self._process.send_signal(signal.SIGINT)
            self._process.wait()
            self._process = None

    def _answers(self):
        import psycopg

        assert self._process.poll() is None, (self._folder / "log").read_text()
        try:
            self._run("SELECT 1")
        except psycopg.OperationalError:
            return False
        return True

    def _run(self, statement):
        import psycopg

        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            connection.execute(statement)


@pytest.fixture(scope="session")
def _postgres_server():
    # Not under pytest's folder, which only its owner may enter and is too deep for a socket.
    with tempfile.TemporaryDirectory(prefix="selffix-pg-", dir="/tmp") as folder:
        server = Server(Path(folder))
        yield server
        server.stop()


@pytest.fixture
def postgres(_postgres_server):
    """The running server. A test may `stop()` and `start()` it."""
    _postgres_server.start()
    return _postgres_server


@pytest.fixture
def postgres_url(postgres):
    with postgres.database() as url:
        yield url
