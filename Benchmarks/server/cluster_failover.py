"""How long a failover keeps a node from writing, and how long it keeps a plain PostgreSQL client."""

from __future__ import annotations

import contextlib
import itertools
import subprocess
import threading
import time
from collections.abc import Callable, Iterator
from typing import NamedTuple

from cluster_trials import check_count, create_zone
from zonelog import ZoneLog

from Tests.Cluster.rig import Cluster, Node, Objects, wait_until
from Tests.Cluster.rig.patroni import Member, Patroni
from Tests.Cluster.rig.postgres import sql

ZONE = "failover"
# Both clients give up on a try after this long, and pause between tries.
TRY_SECONDS = 5
PAUSE_SECONDS = 0.05
FAULTS = {"killed": (Member.kill, Member.start), "frozen": (Member.freeze, Member.thaw)}


class Gap(NamedTuple):
    plain: float
    node: float


class Pulse:
    """Tries each numbered write until it succeeds, and notes when it did."""

    def __init__(self, write: Callable[[int], bool]) -> None:
        self.times: list[float] = []
        self._write = write

    @contextlib.contextmanager
    def beating(self) -> Iterator[None]:
        stopping = threading.Event()

        def beat() -> None:
            while not stopping.wait(PAUSE_SECONDS):
                if self._write(len(self.times)):
                    self.times.append(time.monotonic())

        thread = threading.Thread(target=beat, daemon=True)
        thread.start()
        try:
            self.await_writes()
            yield
            self.await_writes()
        finally:
            stopping.set()
            thread.join()

    def await_writes(self) -> None:
        goal = len(self.times) + 2
        wait_until(lambda: len(self.times) >= goal, "writes to go on")

    def longest_gap(self, since: float) -> float:
        return max(later - earlier for earlier, later in itertools.pairwise(self.times) if later > since)


def gaps(runs: int) -> dict[str, list[Gap]]:
    found: dict[str, list[Gap]] = {}
    if runs < 1:
        return found
    with Patroni() as patroni, Objects() as objects, Cluster(patroni.conninfo, objects) as cluster:
        [node] = cluster.start(1)
        token = node.run("credential", "user", "ann")
        server = ZoneLog(node.port, token, None)
        create_zone(server, ZONE)
        sql(patroni.conninfo, "CREATE TABLE plain (number integer)")
        plain = Pulse(lambda number: _insert(patroni.conninfo, number))
        ours = Pulse(lambda number: _save(node, token, number))
        for fault, (inflict, repair) in list(FAULTS.items()) * runs:
            primary = patroni.settle()
            with plain.beating(), ours.beating():
                start = time.monotonic()
                inflict(primary)
                patroni.primary(other_than=primary)
            found.setdefault(fault, []).append(Gap(plain.longest_gap(start), ours.longest_gap(start)))
            check_count(server, ZONE, len(ours.times))
            repair(primary)
    return found


def _insert(conninfo: str, number: int) -> bool:
    try:
        sql(conninfo, f"INSERT INTO plain VALUES ({number})", TRY_SECONDS)
    except (RuntimeError, subprocess.TimeoutExpired):
        return False
    return True


def _save(node: Node, token: str, number: int) -> bool:
    creation = {"operationType": "create", "record": {"recordName": f"r{number}", "recordType": "Beat"}}
    body = {"zoneID": {"zoneName": ZONE}, "requestID": f"r{number}", "operations": [creation]}
    try:
        return b'"recordChangeTag"' in node.call("records/modify", token, body, seconds=TRY_SECONDS).body
    except OSError:
        return False
