"""A real PostgreSQL server on loopback, and a Feast online store on it that kinflow knows nothing about."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path
from types import SimpleNamespace
from typing import Literal

import psutil
import psycopg
import pytest
from feast.infra.online_stores.postgres_online_store.postgres import PostgreSQLOnlineStore, PostgreSQLOnlineStoreConfig

from support.programs import program
from support.servers import free_port, wait_until

PASSWORD = "elephant-7"
UNKNOWN_STORE = "support.postgres.UnknownOnlineStore"


class UnknownOnlineStoreConfig(PostgreSQLOnlineStoreConfig):
    type: Literal["support.postgres.UnknownOnlineStore"] = UNKNOWN_STORE


class UnknownOnlineStore(PostgreSQLOnlineStore):
    def _get_conn(self, config, autocommit=False):
        as_postgres = config.online_store.model_copy(update={"type": "postgres"})
        return super()._get_conn(SimpleNamespace(online_store=as_postgres), autocommit)


class PostgresServer:
    """Its time zone is not UTC, which Feast's own writer assumes."""

    def __init__(self):
        programs = Path(program("postgres")).resolve().parent
        self._user = "nobody" if os.geteuid() == 0 else None  # it refuses to run as root
        self.folder, self.port = Path(tempfile.mkdtemp()), free_port()
        (self.folder / "password").write_text(PASSWORD)
        if self._user:
            shutil.chown(self.folder, self._user)
        creation = [programs / "initdb", "-D", "data", "-U", "feast", "-A", "md5", "--pwfile=password", "--no-sync"]
        subprocess.run(creation, cwd=self.folder, user=self._user, check=True, capture_output=True)
        options = ["listen_addresses=127.0.0.1", "unix_socket_directories=", "fsync=off", "timezone=America/New_York"]
        self._command = [programs / "postgres", "-D", "data", "-p", str(self.port), *(f"--{each}" for each in options)]
        self.start()

    def start(self):
        self._process = psutil.Popen(self._command, cwd=self.folder, user=self._user, stderr=subprocess.DEVNULL)
        wait_until(self._answers)

    def stop(self):
        self._process.send_signal(2)  # ends the sessions too
        self._process.wait()

    def run(self, statement):
        login = {"user": "feast", "password": PASSWORD, "dbname": "postgres"}
        with psycopg.connect(host="127.0.0.1", port=self.port, autocommit=True, **login) as connection:
            cursor = connection.execute(statement)
            return cursor.fetchall() if cursor.description else None

    def for_feast(self, schema, type="postgres"):
        login = {"user": "feast", "password": "${TEST_POSTGRES_PASSWORD}", "database": "postgres", "db_schema": schema}
        return {"type": type, "host": "127.0.0.1", "port": self.port, "sslmode": "disable", **login}

    def _answers(self):
        assert self._process.poll() is None
        try:
            return self.run("SELECT 1")
        except psycopg.OperationalError:
            return False


@pytest.fixture(scope="module")
def postgres():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TEST_POSTGRES_PASSWORD", PASSWORD)
        server = PostgresServer()
        yield server
        server.stop()
    shutil.rmtree(server.folder)
