"""What every server in the rig needs: a scratch directory, a port, and a process that is sure to be stopped."""

from __future__ import annotations

import atexit
import contextlib
import itertools
import os
import pwd
import shutil
import signal
import socket
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Self, TypeVar

HOST = "127.0.0.1"
ROOT = Path(__file__).resolve().parents[3]
# It only keeps a failure from hanging.
PATIENCE = 120

T = TypeVar("T")

# Below the ephemeral range, so that no outgoing connection takes the port of a server that is down.
_ports = (10_000 + offset % 20_000 for offset in itertools.count(os.getpid() * 211))

# So that a terminated run unwinds, and stops its servers.
signal.signal(signal.SIGTERM, signal.default_int_handler)


def free_port() -> int:
    for port in itertools.islice(_ports, 1_000):
        with socket.socket() as probe, contextlib.suppress(OSError):
            probe.bind((HOST, port))
            return port
    raise RuntimeError("There is no free port.")


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0


def wait_until(probe: Callable[[], T | None], what: str = "a condition", seconds: float = PATIENCE) -> T:
    """Returns the first true value that `probe` gives."""
    deadline = time.monotonic() + seconds
    while not (value := probe()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"Gave up waiting for {what}.")
        time.sleep(0.05)
    return value


def installed(name: str) -> Path:
    path = ROOT / ".build/cluster" / name
    if not path.exists():
        raise RuntimeError(f"{path} is missing. Run .ci/install-cluster --failover.")
    return path.resolve()


def environment(**additions: str) -> dict[str, str]:
    """Ours, without anything that could point a program at a server that we did not start."""
    prefixes = ("PG", "AWS_", "RCLONE_", "PATRONI_", "ETCD_", "ZONELOG_POSTGRES", "ZONELOG_OBJECTS")
    kept = {name: value for name, value in os.environ.items() if not name.startswith(prefixes)}
    return {name: value for name, value in kept.items() if not name.lower().endswith("_proxy")} | additions


def unprivileged(home: Path, **variables: str) -> dict[str, Any]:
    """Options for `subprocess`, since PostgreSQL refuses to run as root."""
    options: dict[str, Any] = {"cwd": home, "env": environment(HOME=str(home), **variables)}
    if os.geteuid() != 0:
        return options
    nobody = pwd.getpwnam("nobody")
    return options | {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}


def hand_over(path: Path) -> None:
    """Gives a file to the user of `unprivileged`."""
    if os.geteuid() == 0:
        nobody = pwd.getpwnam("nobody")
        os.chown(path, nobody.pw_uid, nobody.pw_gid)


def output(*command: str | Path, **options: Any) -> str:
    """Runs a command that has to succeed."""
    options.setdefault("env", environment())
    options.setdefault("timeout", PATIENCE)
    done = subprocess.run(command, capture_output=True, text=True, **options)
    if done.returncode != 0:
        raise RuntimeError(f"{Path(command[0]).name} exited with {done.returncode}: {done.stderr}")
    return str(done.stdout).strip()


class Daemon:
    """A process that can be started many times, and whose output is added to `log`."""

    def __init__(self, log: Path, stop_signal: int = signal.SIGTERM) -> None:
        self.log = log
        self.process: subprocess.Popen[bytes] | None = None
        self._stop_signal = stop_signal
        log.touch()

    @property
    def is_running(self) -> bool:
        process = self.process
        return process is not None and process.poll() is None

    def start(self, command: Sequence[str | Path], **options: Any) -> None:
        if self.is_running:
            raise RuntimeError(f"{command[0]} is already running.")
        with self.log.open("ab") as log:
            defaults: dict[str, Any] = {"env": environment(), "stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
            # In its own session, Ctrl-C misses it, and we stop the servers in order.
            self.process = subprocess.Popen(command, start_new_session=True, **defaults | options)

    def wait_until(self, probe: Callable[[], T | None], what: str) -> T:
        """Fails with the end of the log if the process exits first."""

        def checked() -> T | None:
            if not self.is_running:
                raise RuntimeError(f"It exited while we waited for {what}:\n{self.log.read_text()[-3_000:]}")
            return probe()

        return wait_until(checked, what)

    def signal(self, number: int) -> None:
        if self.process:
            self.process.send_signal(number)

    def stop(self, number: int | None = None) -> int | None:
        """Returns the exit status, or None if it was never started."""
        if not self.process:
            return None
        self.signal(number or self._stop_signal)
        self.signal(signal.SIGCONT)
        try:
            return self.process.wait(PATIENCE)
        finally:
            self.process.kill()


class Service:
    """Has a scratch directory for the length of a `with`. `_open` starts things, and adds their ends to `_cleanup`."""

    def __enter__(self) -> Self:
        self._cleanup = contextlib.ExitStack()
        # unittest skips its own cleanups after Ctrl-C.
        atexit.register(self._cleanup.close)
        try:
            self.scratch = Path(tempfile.mkdtemp(prefix="zonelog-"))
            self._cleanup.callback(_remove, self.scratch)
            self._open()
        except BaseException:
            self._cleanup.close()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def _open(self) -> None:
        raise NotImplementedError

    def _daemon(self, name: str, stop_signal: int = signal.SIGKILL) -> Daemon:
        daemon = Daemon(self.scratch / f"{name}.log", stop_signal)
        self._cleanup.callback(daemon.stop)
        return daemon


def _remove(directory: Path) -> None:
    """PostgreSQL has thousands of files, and a disk that discards freed blocks takes milliseconds over each."""
    files = [Path(folder, name) for folder, _, names in os.walk(directory) for name in names]

    def unlink(share: list[Path]) -> None:
        for file in share:
            file.unlink(missing_ok=True)

    # At exit, Python may refuse to start a thread.
    with contextlib.suppress(RuntimeError):
        threads = [threading.Thread(target=unlink, args=(files[first::16],)) for first in range(16)]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
    shutil.rmtree(directory, ignore_errors=True)
