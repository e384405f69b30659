"""One PostgreSQL, with a synchronous standby if asked."""

from __future__ import annotations

import signal
from pathlib import Path

from .processes import HOST, PATIENCE, Daemon, Service, free_port, hand_over, installed, output, unprivileged

USER = "zonelog"


def program(name: str) -> Path:
    return installed("postgresql") / name


def sql(conninfo: str, statement: str, seconds: float = PATIENCE) -> str:
    """Returns a line for each row, with `|` between the columns."""
    return output(program("psql"), "-XqAtw", "-v", "ON_ERROR_STOP=1", "-d", conninfo, "-c", statement, timeout=seconds)


def answer(conninfo: str, statement: str) -> str | None:
    """As `sql`, for a server that may be down."""
    try:
        return sql(f"{conninfo} connect_timeout=2", statement)
    except RuntimeError:
        return None


class Postgres(Service):
    """With `tls`, it takes no plain connection, and `conninfo` checks its `certificate`."""

    def __init__(self, *, password: str | None = None, tls: bool = False, standby: bool = False) -> None:
        self.port = free_port()
        self._password = password
        self._has_tls = tls
        self._has_standby = standby

    def conninfo(self, database: str = "postgres", **overrides: object) -> str:
        """Any of libpq's keys can be overridden, or left out with None."""
        keys = {"host": HOST, "port": self.port, "user": USER, "dbname": database, "password": self._password}
        if self._has_tls:
            keys |= {"sslmode": "verify-full", "sslrootcert": str(self.certificate)}
        return " ".join(f"{key}={value}" for key, value in (keys | overrides).items() if value is not None)

    def sql(self, statement: str, database: str = "postgres") -> str:
        return sql(self.conninfo(database), statement)

    def create_database(self, name: str) -> str:
        """Returns its `conninfo`."""
        self.sql(f'CREATE DATABASE "{name}"')
        return self.conninfo(name)

    def start(self) -> None:
        self._start(self._primary, self.directory, self.port)

    def stop(self) -> None:
        self._primary.stop(signal.SIGINT)

    def start_standby(self) -> None:
        self._start(self._standby, self.standby_directory, self._standby_port)
        state = "SELECT sync_state FROM pg_stat_replication"
        self._standby.wait_until(lambda: self.sql(state) == "sync", "the standby to be synchronous")

    def stop_standby(self) -> None:
        """Commits then wait until it is back."""
        self._standby.stop(signal.SIGINT)

    def log(self) -> str:
        return self._primary.log.read_text()

    def _open(self) -> None:
        hand_over(self.scratch)
        self.directory = self.scratch / "primary"
        self.standby_directory = self.scratch / "standby"
        self.certificate = self.scratch / "certificate.pem"
        self._primary = self._daemon("primary", signal.SIGQUIT)
        self._initialize()
        self.start()
        if self._has_standby:
            self._standby, self._standby_port = self._daemon("standby", signal.SIGQUIT), free_port()
            copy = ("-d", self.conninfo(), "--write-recovery-conf", "--checkpoint=fast", "--no-sync")
            self._run(program("pg_basebackup"), "-D", self.standby_directory, *copy)
            self.sql("ALTER SYSTEM SET synchronous_standby_names = '*'")
            self.sql("SELECT pg_reload_conf()")
            self.start_standby()

    def _initialize(self) -> None:
        password = self.scratch / "password"
        password.write_text(self._password or "unused")
        hand_over(password)
        options = ("-U", USER, "--pwfile", password, "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync")
        self._run(program("initdb"), "-D", self.directory, *options)

        kind, method = "hostssl" if self._has_tls else "host", "scram-sha-256" if self._password else "trust"
        rules = (f"{kind} {database} all {HOST}/32 {method}\n" for database in ("all", "replication"))
        (self.directory / "pg_hba.conf").write_text("".join(rules))
        settings = {"listen_addresses": HOST, "unix_socket_directories": ""}
        if self._has_tls:
            settings |= {"ssl": "on", "ssl_cert_file": str(self.certificate), "ssl_key_file": str(self._certify())}
        with (self.directory / "postgresql.conf").open("a") as file:
            file.writelines(f"{name} = '{value}'\n" for name, value in settings.items())

    def _certify(self) -> Path:
        """Makes the self-signed certificate, and returns its key."""
        key = self.scratch / "key.pem"
        kind = ("-x509", "-nodes", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1")
        names = ("-subj", f"/CN={HOST}", "-addext", f"subjectAltName=IP:{HOST}")
        output("openssl", "req", *kind, *names, "-keyout", key, "-out", self.certificate)
        key.chmod(0o600)
        hand_over(key)
        hand_over(self.certificate)
        return key

    def _start(self, daemon: Daemon, directory: Path, port: int) -> None:
        daemon.start([program("postgres"), "-D", directory, "-p", str(port)], **unprivileged(self.scratch))
        daemon.wait_until(lambda: answer(self.conninfo(port=port), "SELECT 1"), "PostgreSQL to start")

    def _run(self, *command: str | Path) -> None:
        output(*command, **unprivileged(self.scratch))
