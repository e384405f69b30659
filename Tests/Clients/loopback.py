"""Both ends of HTTP on loopback: a server that a test scripts, and a test case that calls `zonelog serve`."""

import os
import subprocess
import threading
import time
import unittest
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import requests

from served import TOOL, Served

# It only keeps a failure from hanging.
PATIENCE = 120


class Listener:
    """Answers each request with the status and body that `answer(headers, body)` returns.

    With a status of None, the body is the whole reply. `tls` is an `SSLContext`.
    """

    def __init__(self, answer, tls=None):
        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                headers = {name.lower(): value for name, value in self.headers.items()}
                status, body = answer(headers, self.rfile.read(int(self.headers["Content-Length"] or 0)))
                try:
                    if status:
                        self.send_response(status)
                        self.send_header("Content-Length", str(len(body)))
                        self.end_headers()
                    self.wfile.write(body)
                except ConnectionError:
                    pass

            do_POST = do_GET

            def log_message(self, *_):
                pass

        self._handler, self._server, self._port, self._tls = Handler, None, 0, tls
        self.start()
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self._port}/"

    def start(self):
        """After a `stop`, it comes back on the same port."""
        self._server = ThreadingHTTPServer(("127.0.0.1", self._port), self._handler)
        self._port = self._server.server_port
        if self._tls:
            self._server.socket = self._tls.wrap_socket(self._server.socket, server_side=True)
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

    def stop(self):
        if self._server:
            self._server.shutdown()
            self._server.server_close()
        self._server = None


class LoopbackTest(unittest.TestCase):
    def setUp(self):
        self.server = Served()
        self.addCleanup(self.server.close)
        self.server.errors = self.enterContext(open(self.file("errors", b""), "a"))
        self.session = self.enterContext(requests.Session())
        self.session.trust_env = False

    def listen(self, answer, tls=None):
        listener = Listener(answer, tls)
        self.addCleanup(listener.stop)
        return listener

    def file(self, name, contents):
        path = os.path.join(self.server.directory, name)
        with open(path, "wb") as file:
            file.write(contents)
        return path

    def errors(self):
        with open(self.server.errors.name) as file:
            return file.read()

    def post(self, path, token, body=None):
        headers = {"Authorization": f"Bearer {token}"}
        return self.session.post(self.server.url + path, json=body or {}, headers=headers, timeout=PATIENCE)

    def call(self, route, token, body=None, database="private"):
        return self.post(f"/database/1/iCloud.test/development/{database}/{route}", token, body)

    def eventually(self, is_so):
        deadline = time.monotonic() + PATIENCE
        while not is_so():
            self.assertLess(time.monotonic(), deadline, self.errors())
            time.sleep(0.05)

    def has_metric(self, line):
        return f"\nzonelog_{line}\n" in self.session.get(self.server.url + "/metrics", timeout=PATIENCE).text

    def assert_does_not_start(self, message, *options):
        command = [TOOL, "serve", self.server.store + "-new", "--port", "0", *options]
        done = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE, env=self.server.environment)
        self.assertIn(done.returncode, (1, 2), done.stderr)
        self.assertIn(message, done.stderr)
        self.assertFalse(os.path.exists(self.server.store + "-new"))
