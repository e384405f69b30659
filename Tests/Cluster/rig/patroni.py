"""Three PostgreSQL servers with automatic failover, by Patroni and one etcd. It reads /proc, so it needs Linux."""

from __future__ import annotations

import contextlib
import json
import os
import shutil
import signal
from collections.abc import Iterable
from pathlib import Path

from .postgres import USER, answer
from .processes import HOST, Service, free_port, hand_over, installed, is_listening, unprivileged, wait_until
from .web import Json, send


def conninfo(ports: Iterable[int]) -> str:
    """For whichever of these ports has the primary."""
    numbers = [str(port) for port in ports]
    servers = f"host={','.join([HOST] * len(numbers))} port={','.join(numbers)}"
    return f"{servers} user={USER} dbname=postgres sslmode=disable target_session_attrs=read-write connect_timeout=2"


class Member(Service):
    """Stands for a machine: a fault takes Patroni and all of PostgreSQL's processes at once."""

    def __init__(self, name: str, settings: Json, packages: Path) -> None:
        self.name = name
        self.port = free_port()
        self._api_port = free_port()
        self._settings = settings
        self._packages = packages

    def answer(self, statement: str) -> str | None:
        return answer(f"host={HOST} port={self.port} user={USER} dbname=postgres", statement)

    def has_role(self, role: str) -> bool:
        """Whether Patroni takes it for the `primary`, a `replica`, or one that is `synchronous`."""
        try:
            return send(f"http://{HOST}:{self._api_port}/{role}", seconds=1).status == 200
        except OSError:
            return False

    def start(self) -> None:
        command = [installed("patroni/bin/python"), "-m", "patroni", self.scratch / "patroni.yml"]
        self._patroni.start(command, **unprivileged(self.scratch, PYTHONPATH=str(self._packages)))

    def freeze(self) -> None:
        # Parents first, so that they start no child that we miss.
        _signal(self._parents(), signal.SIGSTOP)
        _signal(self._processes(), signal.SIGSTOP)

    def thaw(self) -> None:
        _signal(self._processes(), signal.SIGCONT)

    def kill(self) -> None:
        self.freeze()
        _signal(self._processes(), signal.SIGKILL)
        self._patroni.stop()

    def hold_back_wal(self) -> None:
        """Freezes the processes that feed the standbys."""
        senders = self.answer("SELECT pid FROM pg_stat_replication") or ""
        _signal(set(map(int, senders.split())) & set(self._processes()), signal.SIGSTOP)

    def _open(self) -> None:
        hand_over(self.scratch)
        self._directory = self.scratch / "data"
        address, api = f"{HOST}:{self.port}", f"{HOST}:{self._api_port}"
        postgresql = {
            "listen": address,
            "connect_address": address,
            "data_dir": str(self._directory),
            "bin_dir": str(installed("postgresql")),
            "pgpass": str(self.scratch / "pgpass"),
            "pg_hba": [f"host {database} all {HOST}/32 trust" for database in ("all", "replication")],
            "authentication": {"superuser": {"username": USER}, "replication": {"username": "replicator"}},
            "basebackup": [{"checkpoint": "fast"}, "no-sync"],
            # With mmap, a killed server leaves nothing in /dev/shm.
            "parameters": {"unix_socket_directories": "", "dynamic_shared_memory_type": "mmap"},
        }
        own = {"name": self.name, "restapi": {"listen": api, "connect_address": api}, "postgresql": postgresql}
        settings = self.scratch / "patroni.yml"
        settings.write_text(json.dumps(self._settings | own))
        hand_over(settings)
        self._patroni = self._daemon("patroni")
        self._cleanup.callback(self.kill)
        self.start()

    def _parents(self) -> list[int]:
        """Patroni, and the postmaster, which it detaches."""
        found = [self._patroni.process.pid] if self._patroni.process and self._patroni.is_running else []
        with contextlib.suppress(OSError, IndexError):
            postmaster = int((self._directory / "postmaster.pid").read_text().split()[0])
            # The file outlasts a kill, and by now its number may be another's.
            if bytes(self._directory) in Path(f"/proc/{postmaster}/cmdline").read_bytes():
                found.append(postmaster)
        return found

    def _processes(self) -> list[int]:
        children: dict[int, list[int]] = {}
        for stat in Path("/proc").glob("[0-9]*"):
            with contextlib.suppress(OSError):
                parent = int((stat / "stat").read_bytes().rpartition(b")")[2].split()[1])
                children.setdefault(parent, []).append(int(stat.name))
        found = self._parents()
        for process in found:
            found.extend(children.get(process, []))
        return found


class Patroni(Service):
    """Unless `synchronous`, a failover promotes a standby however far behind it is."""

    def __init__(self, *, synchronous: bool = True) -> None:
        self._is_synchronous = synchronous

    @property
    def conninfo(self) -> str:
        return conninfo(member.port for member in self.members)

    def primary(self, other_than: Member | None = None) -> Member:
        """Waits until there is one."""
        candidates = [member for member in self.members if member is not other_than]
        return wait_until(lambda: next((each for each in candidates if each.has_role("primary")), None), "a primary")

    def settle(self) -> Member:
        """Waits until both standbys stream and one could be promoted, and returns the primary."""

        def settled() -> Member | None:
            primary = self.primary()
            streams = primary.answer("SELECT count(*) FROM pg_stat_replication WHERE state = 'streaming'")
            role = "synchronous" if self._is_synchronous else "replica"
            return primary if streams == "2" and any(member.has_role(role) for member in self.members) else None

        return wait_until(settled, "two standbys")

    def _open(self) -> None:
        hand_over(self.scratch)
        # The user that Patroni runs as may be unable to read the checkout.
        packages = self.scratch / "packages"
        shutil.copytree(next(installed("patroni").glob("lib/python*/site-packages")), packages)
        for path in (packages, *packages.rglob("*")):
            hand_over(path)
        # The shortest times that Patroni allows.
        shared: Json = {"ttl": 20, "loop_wait": 1, "retry_timeout": 3, "maximum_lag_on_failover": 1 << 40}
        shared |= dict.fromkeys(("synchronous_mode", "synchronous_mode_strict"), self._is_synchronous)
        shared["postgresql"] = {"use_pg_rewind": True}
        settings = {
            "scope": "zonelog",
            "etcd3": {"hosts": self._start_etcd()},
            "watchdog": {"mode": "off"},
            "bootstrap": {"dcs": shared, "initdb": ["data-checksums", "no-sync", "no-locale", {"encoding": "UTF8"}]},
        }
        self.members = [self._cleanup.enter_context(Member(name, settings, packages)) for name in "abc"]
        self.settle()

    def _start_etcd(self) -> str:
        port = free_port()
        clients, peers = f"http://{HOST}:{port}", f"http://{HOST}:{free_port()}"
        command = ["etcd", "--name", "etcd", "--data-dir", str(self.scratch / "etcd")]
        command += ["--listen-client-urls", clients, "--advertise-client-urls", clients]
        command += ["--listen-peer-urls", peers, "--initial-advertise-peer-urls", peers]
        etcd = self._daemon("etcd")
        etcd.start([*command, "--initial-cluster", f"etcd={peers}"])
        etcd.wait_until(lambda: is_listening(port) and send(f"{clients}/health").status == 200, "etcd to start")
        return f"{HOST}:{port}"


def _signal(processes: Iterable[int], number: int) -> None:
    for process in processes:
        with contextlib.suppress(ProcessLookupError):
            os.kill(process, number)
