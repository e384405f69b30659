"""Runs the `zonelog` that $ZONELOG names, on a scratch store and a free loopback port."""

import os
import subprocess
import tempfile

TOOL = os.environ.get("ZONELOG", ".build/release/zonelog")


class Served:
    node_count = 1

    def __init__(self):
        self._scratch = tempfile.TemporaryDirectory(prefix="zonelog-")
        self.directory = self._scratch.name
        self.store = os.path.join(self.directory, "store")
        self.process = None
        self.url = None
        self.console_link = None
        self.environment = None
        self.errors = None

    def run(self, command, *arguments, input=None):
        """Runs `zonelog COMMAND STORE ARGUMENTS`, and returns what it printed."""
        done = subprocess.run(
            [TOOL, command, self.store, *arguments], input=input, capture_output=True, text=True, env=self.environment
        )
        if done.returncode != 0:
            raise RuntimeError(done.stderr)
        return done.stdout.strip()

    def start(self, *options):
        command = [TOOL, "serve", self.store, "--port", "0", *options]
        self.process = subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=self.errors, text=True, env=self.environment
        )
        self.url = self._last_word("listening on ")
        self.console_link = self._last_word("console at ")

    def stop(self):
        """Returns the server's exit status."""
        process, self.process = self.process, None
        with process:
            process.terminate()
            return process.wait(timeout=60)

    def close(self):
        if self.process:
            self.stop()
        self._scratch.cleanup()

    def _last_word(self, start):
        line = self.process.stdout.readline()
        if not line.startswith(start):
            raise RuntimeError(f"The server printed {line!r}, not {start!r}.")
        return line.split()[-1]
