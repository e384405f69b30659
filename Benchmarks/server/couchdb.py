"""Runs a scratch CouchDB, and speaks its protocol. `ZoneLog` has the same methods."""

import contextlib
import json
import os
import secrets
import socket
import subprocess
import tempfile
import time
from pathlib import Path

from connection import HOST, Connection, compact_json, last_string, request
from workload import PAGE_SIZE

SETTINGS = """
[couchdb]
single_node = true
database_dir = {directory}/data
view_index_dir = {directory}/data
; Spend disk to save time, as ZoneLog does.
file_compression = none

[cluster]
q = 1
n = 1

[chttpd]
bind_address = {host}
port = {port}
socket_options = [{{sndbuf, 262144}}, {{nodelay, true}}]
; One write for a page, instead of one for every few documents.
buffer_response = true

[chttpd_auth]
timeout = 86400

[admins]
admin = {password}

[log]
; The default level logs every request.
level = error

[smoosh]
; No compaction in the background, where it would slow whichever server was being timed.
db_channels =
view_channels =
state_dir = {directory}/data
"""


class CouchDB:
    def __init__(self, port, password):
        self.port = port
        with Connection(port) as connection:
            self.name = f"CouchDB {json.loads(connection.exchange(request('GET', '/')))['version']}"
            # A cookie, because basic authentication hashes the password for every request.
            login = compact_json({"name": "admin", "password": password})
            connection.exchange(request("POST", "/_session", body=login))
            self._headers = f"Cookie: {connection.headers[b'set-cookie'].decode().partition(';')[0]}\r\n"

    @classmethod
    @contextlib.contextmanager
    def running(cls, program):
        with tempfile.TemporaryDirectory(prefix="couchdb-") as directory:
            port, password = _free_port(), secrets.token_hex(16)
            environment = _configure(program, Path(directory), port, password)
            log = Path(directory, "log")
            with log.open("w") as output:
                process = subprocess.Popen([program], env=environment, stdout=output, stderr=output)
            with process:
                try:
                    _await_start(process, port, log)
                    yield cls(port, password)
                finally:
                    process.terminate()

    def create_request(self, zone):
        return request("PUT", f"/{zone}", self._headers)

    def write_request(self, zone, documents):
        return request("POST", f"/{zone}/_bulk_docs", self._headers, compact_json({"docs": documents}))

    def names_written(self, reply):
        return [item["id"] for item in reply if item.get("ok")]

    def feed_request(self, zone, token):
        # With `seq_interval`, it works out one token for the page instead of one for each document.
        query = f"include_docs=true&limit={PAGE_SIZE}&seq_interval={PAGE_SIZE}&since={token or 0}"
        return request("GET", f"/{zone}/_changes?{query}", self._headers)

    def continuation(self, body):
        """The token that a page ends with, and whether more is coming."""
        return last_string(body, b"last_seq"), not body[-32:].rstrip().endswith(b'"pending":0}')

    def changes(self, page):
        return page["results"]

    def document(self, change):
        return {key: value for key, value in change["doc"].items() if key != "_rev"}

    def token_request(self, zone):
        return request("GET", f"/{zone}", self._headers)

    def token(self, body):
        return last_string(body, b"update_seq")


def _free_port():
    with socket.socket() as probe:
        probe.bind((HOST, 0))
        return probe.getsockname()[1]


def _configure(program, directory, port, password):
    """Writes CouchDB's settings, and returns the environment that makes it read them."""
    installed = Path(program).resolve().parent.parent / "etc"
    settings, arguments = directory / "local.ini", directory / "vm.args"
    settings.write_text(SETTINGS.format(directory=directory, host=HOST, port=port, password=password))
    # Without these, Erlang opens ports of its own and leaves a daemon behind.
    alone = f"-setcookie {secrets.token_hex(16)} -start_epmd false -dist_listen false"
    arguments.write_text(f"{(installed / 'vm.args').read_text()}\n{alone}\n")
    return {
        **os.environ,
        "COUCHDB_INI_FILES": f"{installed / 'default.ini'} {settings}",
        "COUCHDB_ARGS_FILE": str(arguments),
        "ERL_CRASH_DUMP": str(directory / "crash.dump"),
    }


def _await_start(process, port, log):
    deadline = time.monotonic() + 60
    while process.poll() is None and time.monotonic() < deadline:
        with contextlib.suppress(ConnectionRefusedError), Connection(port):
            return
        time.sleep(0.1)
    raise RuntimeError(f"CouchDB did not start.\n{log.read_text()}")
