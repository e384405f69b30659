"""One HTTP request to a loopback server."""

from __future__ import annotations

import contextlib
import http.client
import json
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from .processes import HOST, PATIENCE

Json = dict[str, Any]


class Reply(NamedTuple):
    status: int
    body: bytes

    @property
    def json(self) -> Any:
        return json.loads(self.body)


def send(url: str, body: bytes | None = None, token: str | None = None, seconds: float = PATIENCE) -> Reply:
    """A POST if there is a body, and otherwise a GET. It raises `OSError` if no whole reply comes."""
    parts = urlsplit(url)
    if parts.hostname != HOST:
        raise ValueError(f"{url} is not on loopback.")
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    target = f"{parts.path}?{parts.query}" if parts.query else parts.path
    with contextlib.closing(http.client.HTTPConnection(HOST, parts.port, timeout=seconds)) as connection:
        try:
            connection.request("GET" if body is None else "POST", target, body, headers)
            response = connection.getresponse()
            return Reply(response.status, response.read())
        except http.client.HTTPException as error:
            raise ConnectionError(repr(error)) from error
