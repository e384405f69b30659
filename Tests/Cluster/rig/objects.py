"""An S3 server, which is rclone's."""

from __future__ import annotations

import secrets

from .processes import HOST, Service, free_port, installed, is_listening


class Objects(Service):
    """Each object is a file under `directory / bucket`. It sees files that others add only after a restart."""

    bucket = "zonelog"

    def __init__(self) -> None:
        self.port = free_port()
        self.endpoint = f"http://{HOST}:{self.port}"
        self.environment = {
            "AWS_ACCESS_KEY_ID": "zonelog",
            "AWS_SECRET_ACCESS_KEY": secrets.token_hex(16),
            "AWS_REGION": "us-east-1",
        }

    def url(self, prefix: str) -> str:
        return f"s3://{self.bucket}/{prefix}"

    def keys(self, prefix: str = "") -> list[str]:
        """What follows `prefix/` in each key that starts with it."""
        folder = self.directory / self.bucket / prefix
        return sorted(str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file())

    def start(self) -> None:
        key = "{AWS_ACCESS_KEY_ID},{AWS_SECRET_ACCESS_KEY}".format_map(self.environment)
        options = ["--addr", f"{HOST}:{self.port}", "--auth-key", key, "--config", ""]
        options += ["--cache-dir", str(self.scratch / "cache")]
        self._server.start([installed("rclone"), "serve", "s3", self.directory, *options])
        self._server.wait_until(lambda: is_listening(self.port), "the S3 server to start")

    def stop(self) -> None:
        self._server.stop()

    def _open(self) -> None:
        self.directory = self.scratch / "buckets"
        (self.directory / self.bucket).mkdir(parents=True)
        self._server = self._daemon("rclone")
        self.start()
