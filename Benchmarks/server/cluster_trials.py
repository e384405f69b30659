"""What is timed and checked on a node and on a standalone server, by the same code. Rates are for a second."""

from __future__ import annotations

import contextlib
import json
import random
import selectors
import time
from collections.abc import Callable, Iterator, Sequence
from time import perf_counter
from typing import Any

import trials
import workload
from connection import PATIENCE_SECONDS, Connection, require
from zonelog import ZoneLog

# It stands for a record's name in a request that is made once.
BLANK = "#" * 36
# Enough for a long poll to be waiting before the next write, and it keeps the load light.
PAUSE_SECONDS = 0.01


class Caller(Connection):
    """A connection that a selector can wait for."""

    name = b""

    def fileno(self) -> int:
        return self._socket.fileno()


def feeds(server: ZoneLog, zone: str, pages: int, seconds: float) -> float:
    times: list[float] = []
    while sum(times) < seconds:
        times.append(trials.read_feed(server, zone, pages))
    return len(times) / sum(times)


def lookups(server: ZoneLog, zone: str, documents: list[dict[str, Any]], callers: int, seconds: float) -> float:
    names = [document["_id"].encode() for document in documents]
    template = server._post("records/lookup", {"zoneID": {"zoneName": zone}, "records": [{"recordName": BLANK}]})
    counts, elapsed = _drive([server], template, lambda: random.choice(names), callers, seconds)
    return counts[0] / elapsed


def writes(servers: Sequence[ZoneLog], zone: str, callers: int, seconds: float) -> list[float]:
    """Each server's rate, while that many callers of each write a record at a time to one new zone."""
    create_zone(servers[0], zone)
    template = servers[0].write_request(zone, [workload.latecomer(0) | {"_id": BLANK}])
    counts, elapsed = _drive(servers, template, lambda: random.randbytes(18).hex().encode(), callers, seconds)
    for server in servers:
        check_count(server, zone, sum(counts))
    return [count / elapsed for count in counts]


def lags(server: ZoneLog, follower: ZoneLog, zone: str, count: int) -> list[float]:
    """The seconds from each write's answer to that of a long poll, which are negative if the poll's came first."""
    create_zone(server, zone)
    found = []
    with Caller(server.port) as writer, Caller(follower.port) as poller, _watching([writer, poller]) as selector:
        token = follower.token(writer.exchange(server.token_request(zone)))
        for document in map(workload.latecomer, range(count)):
            poller.send(follower.feed_request(zone, token, wait=60))
            time.sleep(PAUSE_SECONDS)
            writer.send(server.write_request(zone, [document]))
            replies: dict[Caller, tuple[bytes, float]] = {}
            while len(replies) < 2:
                replies |= {caller: (caller.receive(), perf_counter()) for caller in _ready(selector)}
            page, heard = replies[poller]
            require(trials.documents_in(follower, page) == [document], f"The long poll got {page!r}.")
            token, _ = follower.continuation(page)
            found.append(heard - replies[writer][1])
    return found


def create_zone(server: ZoneLog, zone: str) -> None:
    with Connection(server.port) as connection:
        connection.exchange(server.create_request(zone))


def check_count(server: ZoneLog, zone: str, written: int) -> None:
    with Connection(server.port) as connection:
        reply = connection.exchange(server._post("zones/lookup", {"zones": [{"zoneName": zone}]}))
    held = json.loads(reply)["zones"][0].get("recordCount")
    require(held == written, f"The zone has {held} records, after {written} were written.")


def _drive(
    servers: Sequence[ZoneLog], template: bytes, names: Callable[[], bytes], callers: int, seconds: float
) -> tuple[list[int], float]:
    """Keeps a request in flight for each caller. Returns how many each server answered, and the time that all took."""

    def ask(caller: Caller) -> None:
        caller.name = names()
        caller.send(template.replace(BLANK.encode(), caller.name))

    counts = [0] * len(servers)
    with contextlib.ExitStack() as stack:
        sides = {
            stack.enter_context(Caller(server.port)): side
            for _ in range(callers)
            for side, server in enumerate(servers)
        }
        selector = stack.enter_context(_watching(list(sides)))
        start = perf_counter()
        for caller in sides:
            ask(caller)
        while selector.get_map():
            for caller in _ready(selector):
                reply = caller.receive()
                require(caller.name in reply and b'"recordChangeTag"' in reply, reply)
                counts[sides[caller]] += 1
                if perf_counter() - start < seconds:
                    ask(caller)
                else:
                    selector.unregister(caller)
        return counts, perf_counter() - start


@contextlib.contextmanager
def _watching(callers: list[Caller]) -> Iterator[selectors.BaseSelector]:
    with selectors.DefaultSelector() as selector:
        for caller in callers:
            selector.register(caller, selectors.EVENT_READ, caller)
        yield selector


def _ready(selector: selectors.BaseSelector) -> list[Caller]:
    events = selector.select(PATIENCE_SECONDS)
    require(events, "No answer came.")
    return [key.data for key, _ in events]
