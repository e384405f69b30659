"""One `zonelog serve`, from the program that $ZONELOG names."""

from __future__ import annotations

import json
import os
import re
import shutil
import signal
import subprocess
from collections.abc import Mapping, Sequence

from .processes import HOST, PATIENCE, ROOT, Service, environment, free_port, output, wait_until
from .web import Json, Reply, send

TOOL = os.environ.get("ZONELOG", str(ROOT / ".build/release/zonelog"))


class Node(Service):
    """Every command gets `options` and `variables`. With neither, it is a standalone store. It waits for `start`."""

    def __init__(self, options: Sequence[str] = (), variables: Mapping[str, str] | None = None) -> None:
        self.options = list(options)
        self.environment = environment(**variables or {})
        # It keeps its port over restarts, as it would behind a load balancer.
        self.port = free_port()
        self.url = f"http://{HOST}:{self.port}"

    @property
    def is_running(self) -> bool:
        return self._server.is_running

    @property
    def console_link(self) -> str:
        return self._server.wait_until(lambda: self._printed("console at "), "the console's link")

    def errors(self) -> str:
        """All that `serve` has written to standard error, over all of its starts."""
        return self._server.log.read_text(errors="replace")

    def run(self, command: str, *arguments: str, input: str | None = None) -> str:
        """Runs `zonelog COMMAND DIRECTORY ARGUMENTS OPTIONS`, which has to succeed, and returns what it printed."""
        return output(*self._command(command, arguments), input=input, env=self.environment)

    def attempt(self, command: str, *arguments: str, input: str | None = None) -> subprocess.CompletedProcess[str]:
        """As `run`, for a command that may fail."""
        words = self._command(command, arguments)
        return subprocess.run(
            words, input=input, env=self.environment, capture_output=True, text=True, timeout=PATIENCE
        )

    def launch(self, *options: str) -> None:
        """Starts `serve`, and does not wait for it."""
        with self._output.open("wb") as printed:
            command = self._command("serve", ("--port", str(self.port), *options))
            self._server.start(command, env=self.environment, stdout=printed)

    def start(self, *options: str, retrying: bool = False) -> None:
        """Returns once it listens. With `retrying`, a server that exits first is launched again."""

        def is_up() -> bool:
            self.launch(*options)
            wait_until(lambda: self.is_listening or not self.is_running, "the node to listen")
            if not self.is_listening and not retrying:
                raise RuntimeError(f"The node exited with {self.stop()}:\n{self.errors()[-3_000:]}")
            return self.is_listening

        wait_until(is_up, "the node to start")

    @property
    def is_listening(self) -> bool:
        return self.is_running and self._printed("listening on ") is not None

    def stop(self) -> int | None:
        """Sends SIGTERM if it is still running, and returns the exit status."""
        return self._server.stop(signal.SIGTERM)

    def kill(self) -> None:
        self._server.stop(signal.SIGKILL)

    def freeze(self) -> None:
        self._server.signal(signal.SIGSTOP)

    def thaw(self) -> None:
        self._server.signal(signal.SIGCONT)

    def wipe(self) -> None:
        """Kills it, and removes its directory."""
        self.kill()
        shutil.rmtree(self.directory)

    def call(
        self, route: str, token: str, body: Json | None = None, database: str = "private", seconds: float = PATIENCE
    ) -> Reply:
        url = f"{self.url}/database/1/iCloud.test/development/{database}/{route}"
        return send(url, json.dumps(body or {}).encode(), token, seconds)

    def get(self, path: str, token: str | None = None, seconds: float = PATIENCE) -> Reply:
        return send(self.url + path, None, token, seconds)

    def metric(self, name: str) -> float:
        """The value of `zonelog_NAME`."""
        found = re.search(rf"^zonelog_{re.escape(name)} (\S+)$", self.get("/metrics").body.decode(), re.MULTILINE)
        if not found:
            raise KeyError(name)
        return float(found[1])

    def _open(self) -> None:
        self.directory = self.scratch / "store"
        self._output = self.scratch / "output"
        self._server = self._daemon("errors")

    def _command(self, command: str, arguments: Sequence[str]) -> list[str]:
        return [TOOL, command, str(self.directory), *arguments, *self.options]

    def _printed(self, start: str) -> str | None:
        found = re.search(rf"^{start}(\S+)\n", self._output.read_text(), re.MULTILINE)
        return found[1] if found else None
