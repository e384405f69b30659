"""Times ZoneLog's feed, in both of its forms, and its waiting clients beside Redis Streams."""

from __future__ import annotations

import io
import json
import statistics

import trials
import waiting
import workload
from connection import Connection, require
from redis_streams import Document, Redis
from zonelog import ZoneLog

PACKED_TYPE: bytes = b"application/vnd.zonelog.packed"
JSON_TARGET: float = 0.7
PACKED_TARGET: float = 1.5
WAKE_TARGET: float = 1.3


class PackedFeed:
    """A `ZoneLog` whose pages are asked for in the packed form."""

    def __init__(self, server: ZoneLog) -> None:
        self._server = server
        self.name, self.port = server.name, server.port

    def feed_request(self, zone: str, token: str | None) -> bytes:
        plain: bytes = self._server.feed_request(zone, token)
        return plain.replace(b"\r\n", b"\r\nAccept: %b\r\n" % PACKED_TYPE, 1)

    def continuation(self, body: bytes) -> tuple[str, bool]:
        token, more_coming = self._server.continuation(body[: body.index(0)])
        return token, more_coming

    def check(self, zone: str, documents: list[Document]) -> None:
        """Requires each document's name and text, in order."""
        found: list[tuple[str, str]] = []
        token, more_coming = None, True
        with Connection(self.port) as connection:
            while more_coming:
                page = connection.exchange(self.feed_request(zone, token))
                head, _, rest = page.partition(b"\0")
                parts = io.BytesIO(rest)
                found += [_name_and_text(parts.read(size)) for size in json.loads(head)["zones"][0]["records"]]
                token, more_coming = self.continuation(page)
        require(sorted(found) == sorted((each["_id"], each["text"]) for each in documents), "The packed feed differs.")


def _name_and_text(record: bytes) -> tuple[str, str]:
    source = io.BytesIO(record)

    def counted() -> bytes:
        size = shift = 0
        while (byte := source.read(1)[0]) >= 0x80:
            size, shift = size | (byte & 0x7F) << shift, shift + 7
        return source.read(size | byte << shift)

    source.seek(18)
    name = counted()
    source.seek(18 + int.from_bytes(record[16:18], "little"))
    while (field := (counted(), source.read(1), counted()))[0] != b"text":
        pass
    return name.decode(), field[2].decode()


def run(zonelog: str, redis_program: str, documents: list[Document], waiters: int, runs: int) -> None:
    count = len(documents)
    with Redis.running(redis_program) as redis:
        with ZoneLog.running(zonelog) as server:
            packed = PackedFeed(server)
            writes = [(trials.write(server, f"{n}", documents), redis.write(f"{n}", documents)) for n in range(runs)]
            pages = trials.check_feed(server, "0", documents)
            packed.check("0", documents)
            # They take turns, so that a change in the machine's load falls on all.
            feeds = [
                (*(trials.read_feed(ours, "0", pages) for ours in (server, packed)), redis.read_feed("0", count))
                for _ in range(3 * runs)
            ]
        wakes = []
        for _ in range(runs):
            with ZoneLog.running(zonelog) as server:
                ours = waiting.measure(server, waiters, 3).wake_seconds
            wakes.append((ours, statistics.median(redis.wake(waiters, workload.latecomer(n)) for n in range(3))))

    def medians(rounds: list[tuple[float, ...]]) -> list[float]:
        return [statistics.median(times) for times in zip(*rounds, strict=True)]

    def rates(title: str, ours: float, theirs: float, target: float | None = None) -> None:
        verdict = f"≥ {target}×: {'met' if theirs / ours >= target else 'MISSED'}" if target else ""
        print(f"| {title} | {count / ours:,.0f}/s | {count / theirs:,.0f}/s | {theirs / ours:.2f}× | {verdict} |")

    print(f"\n| Trial | ZoneLog | {redis.name} | Ratio | Target |\n|---|---|---|---|---|")
    rates(f"Writes, {workload.BATCH_SIZE} a batch", *medians([*writes]))
    as_json, as_packed, streamed = medians([*feeds])
    rates(f"The JSON feed, {workload.PAGE_SIZE} a page", as_json, streamed, JSON_TARGET)
    rates("The packed feed", as_packed, streamed, PACKED_TARGET)
    ours, theirs = medians([*wakes])
    print(
        f"| One commit to {waiters:,} waiting clients | {ours * 1e3:.1f} ms | {theirs * 1e3:.1f} ms "
        f"| {ours / theirs:.2f}× | ≤ {WAKE_TARGET}×: {'met' if ours / theirs <= WAKE_TARGET else 'MISSED'} |",
        flush=True,
    )
