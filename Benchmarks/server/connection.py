"""The HTTP client that drives both servers. `http.client` would take longer over a reply than ZoneLog does."""

import json
import socket

HOST = "127.0.0.1"
PATIENCE_SECONDS = 120


class WrongAnswer(Exception):
    pass


def require(condition, complaint):
    if not condition:
        raise WrongAnswer(complaint)


def compact_json(value):
    return json.dumps(value, separators=(",", ":")).encode()


def request(method, path, headers="", body=b""):
    """A request's bytes, so that they can be made before the clock starts."""
    head = f"{method} {path} HTTP/1.1\r\nHost: {HOST}\r\n{headers}"
    return f"{head}Content-Type: application/json\r\nContent-Length: {len(body)}\r\n\r\n".encode() + body


def last_string(body, key):
    """The string after the last `"key":` in some JSON, found without parsing the rest."""
    opening = b'"%b":"' % key
    position = body.rfind(opening)
    if position < 0:
        raise WrongAnswer(f"There is no {key.decode()} in {body[:300]!r}.")
    start = position + len(opening)
    return body[start : body.index(b'"', start)].decode()


class Connection:
    """One keep-alive connection to a loopback port."""

    def __init__(self, port):
        self._socket = socket.create_connection((HOST, port), timeout=PATIENCE_SECONDS)
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._reader = self._socket.makefile("rb", buffering=1 << 16)
        self.headers = {}

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._reader.close()
        self._socket.close()

    def exchange(self, request):
        self.send(request)
        return self.receive()

    def send(self, request):
        self._socket.sendall(request)

    def receive(self):
        """Reads the whole of the next reply, which has to be a success, and returns its body."""
        status = self._reader.readline()
        require(status, "The server closed the connection.")
        self.headers = {}
        while line := self._reader.readline().rstrip():
            name, _, value = line.partition(b":")
            self.headers[name.lower()] = value.strip()
        length = self.headers.get(b"content-length")
        body = self._read_chunks() if length is None else self._read(int(length))
        if not status.startswith(b"HTTP/1.1 2"):
            raise WrongAnswer(f"{status.decode().strip()}: {body[:300]!r}")
        return body

    def _read(self, count):
        data = self._reader.read(count)
        require(len(data) == count, "The reply was cut short.")
        return data

    def _read_chunks(self):
        chunks = []
        while size := int(self._reader.readline(), 16):
            chunks.append(self._read(size))
            self._read(2)
        self._read(2)
        return b"".join(chunks)
