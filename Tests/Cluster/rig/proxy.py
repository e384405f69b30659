"""Relays plain connections to PostgreSQL, and cuts one at a commit when asked."""

from __future__ import annotations

import contextlib
import queue
import select
import socket
import threading
from collections.abc import Sequence
from typing import NamedTuple

from .processes import HOST, PATIENCE, Service, free_port, is_listening


class Cut(NamedTuple):
    marker: bytes
    passes_commit: bool
    done: queue.Queue[bytes]


class Proxy(Service):
    """Each of `ports` stands for one of `targets`."""

    def __init__(self, targets: Sequence[int]) -> None:
        self.ports = [free_port() for _ in targets]
        self._targets = targets
        self._cuts: list[Cut] = []
        self._lock = threading.Lock()
        self._closed = threading.Event()

    @property
    def is_armed(self) -> bool:
        return bool(self._cuts)

    def cut(self, marker: bytes, *, passes_commit: bool) -> bytes:
        """Waits for a transaction that holds `marker`, and closes its connection just before or after its COMMIT.

        Returns what the client had sent of it.
        """
        cut = Cut(marker, passes_commit, queue.Queue())
        self._cuts.append(cut)
        try:
            return cut.done.get(timeout=PATIENCE)
        except queue.Empty:
            raise TimeoutError(f"No transaction with {marker!r} was committed.") from None

    def _open(self) -> None:
        self._cleanup.callback(self._closed.set)
        for port, target in zip(self.ports, self._targets, strict=True):
            threading.Thread(target=self._listen, args=(_listener(port), port, target), daemon=True).start()

    def _listen(self, listener: socket.socket, port: int, target: int) -> None:
        while not self._closed.is_set():
            if not select.select([listener], [], [], 0.1)[0]:
                continue
            client = listener.accept()[0]
            try:
                server = socket.create_connection((HOST, target))
                threading.Thread(target=self._relay, args=(client, server), daemon=True).start()
            except OSError:
                # libpq goes on to its next host after a refusal, but not after a connection that is closed.
                listener.close()
                client.close()
                while not is_listening(target):
                    if self._closed.wait(0.1):
                        return
                listener = _listener(port)
        listener.close()

    def _relay(self, client: socket.socket, server: socket.socket) -> None:
        for end in (client, server):
            end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        replies = threading.Thread(target=_copy, args=(server, client), daemon=True)
        replies.start()
        with client, server:
            with contextlib.suppress(OSError):
                self._forward(client, server)
            _shut(client, socket.SHUT_RDWR)
            _shut(server, socket.SHUT_WR)
            replies.join()

    def _forward(self, client: socket.socket, server: socket.socket) -> None:
        transaction = b""
        while sent := client.recv(1 << 16):
            transaction += sent
            if b"COMMIT" in sent:
                if cut := self._take_cut(transaction):
                    # The client's end goes first, so that no reply can reach it.
                    _shut(client, socket.SHUT_RDWR)
                    server.sendall(sent if cut.passes_commit else sent[: sent.index(b"COMMIT")])
                    cut.done.put(transaction)
                    return
                transaction = b""
            server.sendall(sent)

    def _take_cut(self, transaction: bytes) -> Cut | None:
        with self._lock:
            return self._cuts.pop(0) if self._cuts and self._cuts[0].marker in transaction else None


def _listener(port: int) -> socket.socket:
    return socket.create_server((HOST, port))


def _copy(source: socket.socket, sink: socket.socket) -> None:
    with contextlib.suppress(OSError):
        while data := source.recv(1 << 16):
            sink.sendall(data)
    _shut(sink, socket.SHUT_RDWR)


def _shut(end: socket.socket, how: int) -> None:
    with contextlib.suppress(OSError):
        end.shutdown(how)
