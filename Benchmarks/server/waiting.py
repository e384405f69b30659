"""Many clients wait on one ZoneLog zone's feed, until one commit wakes them."""

import contextlib
import re
import resource
import statistics
import time
from pathlib import Path
from typing import NamedTuple

import workload
from connection import PATIENCE_SECONDS, Connection, WrongAnswer, request, require
from trials import documents_in

ZONE = "watched"
WAIT_SECONDS = 300


class Figures(NamedTuple):
    idle_bytes: int
    waiting_bytes: int
    peak_bytes: int
    wake_seconds: float


def allow_connections(count):
    """Raises the limit on open files, for this process and the servers that it goes on to start."""
    needed = count + 256
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if soft < needed:
        resource.setrlimit(resource.RLIMIT_NOFILE, (min(needed, hard), hard))


def measure(server, count, runs):
    """The server should be new: resident memory counts the mapped pages of any store that it has been through."""
    with contextlib.ExitStack() as stack:
        with Connection(server.port) as connection:
            connection.exchange(server.create_request(ZONE))
        idle_bytes = _memory(server, "VmRSS")

        # A client catches up before it waits, and a connection that has been used holds more memory than a new one.
        waiters = []
        for _ in range(count):
            waiters.append(stack.enter_context(Connection(server.port)))
            token, _ = server.continuation(waiters[-1].exchange(server.feed_request(ZONE, None)))

        sizes, times = [], []
        for run in range(runs):
            wait = server.feed_request(ZONE, token, wait=WAIT_SECONDS)
            for waiter in waiters:
                waiter.send(wait)
            _await_parking(server, count)
            sizes.append(_memory(server, "VmRSS"))
            seconds, token = _wake(server, waiters, workload.latecomer(run))
            times.append(seconds)
        return Figures(idle_bytes, max(sizes), _memory(server, "VmHWM"), statistics.median(times))


def _wake(server, waiters, document):
    """Returns the time from sending the commit to having read the last reply, and the token that follows it."""
    commit = server.write_request(ZONE, [document])
    with Connection(server.port) as writer:
        start = time.perf_counter()
        writer.send(commit)
        pages = [waiter.receive() for waiter in waiters]
        seconds = time.perf_counter() - start
        writer.receive()
    missed = sum(documents_in(server, page) != [document] for page in pages)
    require(missed == 0, f"{missed} of {len(waiters)} waiting clients did not get the record.")
    return seconds, server.continuation(pages[0])[0]


def _await_parking(server, count):
    deadline = time.monotonic() + PATIENCE_SECONDS
    with Connection(server.port) as connection:
        while time.monotonic() < deadline:
            metrics = connection.exchange(request("GET", "/metrics"))
            gauge = re.search(rb"^zonelog_waiting_requests (\d+)", metrics, re.MULTILINE)
            require(gauge, "The metrics lack zonelog_waiting_requests.")
            if int(gauge[1]) == count:
                return
            time.sleep(0.05)
    raise WrongAnswer(f"{int(gauge[1])} requests are waiting, not {count}.")


def _memory(server, measure):
    status = Path(f"/proc/{server.process_id}/status").read_text()
    return 1024 * int(re.search(rf"^{measure}:\s+(\d+) kB", status, re.MULTILINE)[1])
