"""Runs a scratch Redis that syncs each write, and speaks its protocol with as little parsing as `Connection` does.

A document is one field of JSON, which Redis sends faster than it would a field for each key.
"""

from __future__ import annotations

import contextlib
import json
import re
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator
from typing import Any

from connection import HOST, PATIENCE_SECONDS, compact_json, require
from workload import PAGE_SIZE, batches

Document = dict[str, Any]
FIELD: bytes = b"\r\n*2\r\n$1\r\nd\r\n"
PONG: bytes = b"+PONG\r\n"


def command(*words: bytes) -> bytes:
    return b"*%d\r\n" % len(words) + b"".join(b"$%d\r\n%b\r\n" % (len(word), word) for word in words)


PING: bytes = command(b"PING")


def documents_in(reply: bytes) -> list[Document]:
    return [json.loads(entry.split(b"\r\n")[1]) for entry in reply.split(FIELD)[1:]]


class Client:
    def __init__(self, port: int) -> None:
        self.socket = socket.create_connection((HOST, port), timeout=PATIENCE_SECONDS)
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    def close(self) -> None:
        self.socket.close()

    def exchange(self, commands: bytes) -> bytes:
        """A reply does not give its length, so a PING sent with the commands marks its end."""
        self.socket.sendall(commands + PING)
        return self.receive(until=PONG)

    def receive(self, until: bytes) -> bytes:
        reply = b""
        while not reply.endswith(until):
            chunk = self.socket.recv(120_000)
            require(chunk, "Redis closed the connection.")
            reply += chunk
        return reply


class Redis:
    def __init__(self, port: int, client: Client) -> None:
        self._port, self._client = port, client
        self.name = f"Redis {self._information('redis_version')}"

    @classmethod
    @contextlib.contextmanager
    def running(cls, program: str) -> Iterator[Redis]:
        with socket.create_server((HOST, 0)) as probe:
            port = probe.getsockname()[1]
        settings = ["--bind", HOST, "--port", str(port), "--appendonly", "yes", "--appendfsync", "always"]
        # A snapshot or a rewrite of the log would run in the background while something else was being timed.
        settings += ["--save", "", "--auto-aof-rewrite-percentage", "0", "--logfile", "log"]
        with tempfile.TemporaryDirectory() as folder, subprocess.Popen([program, *settings], cwd=folder) as process:
            try:
                with contextlib.closing(_await_start(process, port)) as client:
                    redis = cls(port, client)
                    require(redis._information("process_id") == str(process.pid), "Another Redis has the port.")
                    yield redis
            finally:
                process.terminate()

    def write(self, stream: str, documents: list[Document]) -> float:
        """Times writing them, a transaction to a batch."""
        requests = [
            b"".join([command(b"MULTI"), *(_add(stream, document) for document in batch), command(b"EXEC")])
            for batch in batches(documents)
        ]
        start = time.perf_counter()
        for request in requests:
            self._client.exchange(request)
        seconds = time.perf_counter() - start
        fed = [document for page in self._pages(stream) for document in documents_in(page)]
        require(fed == documents, "Redis's stream differs from what was written.")
        return seconds

    def read_feed(self, stream: str, document_count: int) -> float:
        start = time.perf_counter()
        pages = sum(1 for _ in self._pages(stream))
        seconds = time.perf_counter() - start
        require(pages == -(-document_count // PAGE_SIZE), f"Redis's feed had {pages} pages.")
        return seconds

    def wake(self, count: int, document: Document) -> float:
        """The time from sending a write until each of that many waiting clients has read it."""
        with contextlib.ExitStack() as stack:
            waiters = [stack.enter_context(contextlib.closing(Client(self._port))) for _ in range(count)]
            for waiter in waiters:
                waiter.socket.sendall(command(b"XREAD", b"BLOCK", b"0", b"STREAMS", b"watched", b"$"))
            deadline = time.monotonic() + PATIENCE_SECONDS
            while self._information("blocked_clients") != str(count):
                require(time.monotonic() < deadline, "Redis's clients are not all waiting.")
                time.sleep(0.05)
            start = time.perf_counter()
            self._client.socket.sendall(_add("watched", document) + PING)
            replies = [waiter.receive(until=b"}\r\n") for waiter in waiters]
            seconds = time.perf_counter() - start
            self._client.receive(until=PONG)
        require(all(documents_in(reply) == [document] for reply in replies), "A client of Redis missed the record.")
        return seconds

    def _pages(self, stream: str) -> Iterator[bytes]:
        after = b"-"
        while True:
            page = self._client.exchange(command(b"XRANGE", stream.encode(), after, b"+", b"COUNT", b"%d" % PAGE_SIZE))
            if (end := page.rfind(FIELD)) < 0:
                return
            after = b"(" + page[page.rfind(b"\n", 0, end) + 1 : end]
            yield page

    def _information(self, key: str) -> str:
        return str(re.findall(rf"^{key}:(\S+)", self._client.exchange(command(b"INFO")).decode(), re.MULTILINE)[0])


def _add(stream: str, document: Document) -> bytes:
    return command(b"XADD", stream.encode(), b"*", b"d", compact_json(document))


def _await_start(process: subprocess.Popen[bytes], port: int) -> Client:
    deadline = time.monotonic() + 60
    while process.poll() is None and time.monotonic() < deadline:
        with contextlib.suppress(ConnectionRefusedError):
            return Client(port)
        time.sleep(0.05)
    raise RuntimeError("Redis did not start.")
