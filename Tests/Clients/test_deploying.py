"""Runs the commands of docs/deploying.md as the page has them, but in a scratch directory and on loopback.

Those with `sudo` are only parsed. In systemd's place, the test runs each unit's ExecStart.
"""

import json
import os
import re
import shlex
import subprocess
from pathlib import Path

from loopback import PATIENCE, LoopbackTest
from served import TOOL
from test_sign_in import ISSUER, key_set, public, token

PAGE = Path(__file__).parents[2] / "docs/deploying.md"
PUBLIC_URL = "https://sync.example.org"


def create(name, record_type="Message", **fields):
    fields = {key: {"value": value} for key, value in fields.items()}
    return {"operationType": "create", "record": {"recordName": name, "recordType": record_type, "fields": fields}}


def delete(name):
    return {"operationType": "forceDelete", "record": {"recordName": name}}


class DeployingTests(LoopbackTest):
    def setUp(self):
        super().setUp()
        self.home, programs = Path(self.server.directory, "chat"), Path(self.server.directory, "bin")
        self.home.mkdir()
        programs.mkdir()
        (programs / "zonelog").symlink_to(os.path.abspath(TOOL))
        self.session.verify = str(self.home / "cert.pem")
        self.environment = {
            "PATH": f"{programs}:{os.environ['PATH']}",
            "CURL_CA_BUNDLE": self.session.verify,
            "JWT": token(sub="ann"),
        }
        provider = self.listen(lambda *_: (200, key_set(public("ec"))))
        commands = "\0".join(re.findall(r"^```sh\n(.*?)^```$", PAGE.read_text(), re.DOTALL | re.MULTILINE))
        for theirs, ours in {
            "/srv/chat": str(self.home),
            "/usr/local/bin": str(programs),
            "--host 0.0.0.0 --port 443": "--host 127.0.0.1 --port 0",
            "DNS:sync.example.org": "IP:127.0.0.1",
            "https://auth.example.org/jwks.json": provider.url,
            "https://auth.example.org/": ISSUER,
        }.items():
            self.assertIn(theirs, commands)
            commands = commands.replace(theirs, ours)
        # An edit to the page must not send the test to another host.
        self.assertEqual(set(re.findall(r"\w+://[^/\s]+", commands)), {PUBLIC_URL, provider.url[:-1], ISSUER[:-1]})
        self.blocks = commands.split("\0")

    def execute(self, *command, directory=None):
        done = subprocess.run(
            command, cwd=directory or self.home, env=self.environment, capture_output=True, text=True, timeout=PATIENCE
        )
        self.assertEqual(done.returncode, 0, f"{command}: {done.stderr}")
        return done

    def service(self, name):
        """Its command, and the directory to run that in."""
        lines = (self.home / name).read_text().replace("\\\n", " ").splitlines()
        settings = dict(line.split("=", 1) for line in lines if "=" in line)
        self.assertNotRegex(settings["ExecStart"], "[$%]", "systemd would expand these, and the test does not.")
        return shlex.split(settings["ExecStart"]), settings["WorkingDirectory"]

    def start(self):
        command, directory = self.service("zonelog.service")
        self.server.process = subprocess.Popen(
            command, cwd=directory, env=self.environment, stdout=subprocess.PIPE, stderr=self.server.errors, text=True
        )
        listening = self.server.process.stdout.readline()
        self.assertRegex(listening, "^listening on https://127.0.0.1:", self.errors())
        self.assertNotIn("token", self.server.process.stdout.readline())
        self.server.url = listening.split()[-1]

    def follow_the_page(self):
        """Returns what its last block printed."""
        for block in self.blocks:
            if not block.startswith("sudo "):
                self.assertTrue(self.server.url or PUBLIC_URL not in block)
                printed = self.execute("sh", "-ec", block.replace(PUBLIC_URL, self.server.url or "")).stdout
                continue
            self.execute("sh", "-nc", block)
            if "systemctl enable" in block:
                self.units = set(re.findall(r"[\w-]+\.(?:service|timer)", block))
                self.start()
        return printed

    def modify(self, user, *operations, database="private", **more):
        reply = self.call("records/modify", token(sub=user), {"operations": operations, **more}, database)
        return reply.json()["records"] if reply.ok else [reply.json()]

    def test_the_server_is_fit_for_strangers(self):
        health, saved = self.follow_the_page().splitlines()
        self.assertEqual((health, json.loads(saved)["records"][0]["created"]["userRecordName"]), ("ok", "ann"))
        self.assertEqual(self.call("zones/list", token(aud="another app")).status_code, 401)

        with self.subTest("schema"):
            for refused in self.modify("bo", create("a", "Spam"), create("b", spam="x")):
                self.assertRegex(refused["reason"], "(?i)spam")
                self.assertEqual(refused["serverErrorCode"], "BAD_REQUEST")

        with self.subTest("rules"):
            self.assertEqual(self.modify("bo", create("c", text="x" * 4001))[0]["rule"], "shortText")
            zone = {"zoneID": {"zoneName": "Chats", "ownerRecordName": "ann"}}
            self.call("zones/modify", token(sub="ann"), {"operations": [{"operationType": "create", "zone": zone}]})
            share = create("cloudkit.zoneshare", "cloudkit.share")
            share["record"]["publicPermission"] = "READ_WRITE"
            link = self.modify("ann", create("chat", "Chat"), create("hers"), share, **zone)[2]["shortGUID"]
            self.call("records/accept", token(sub="bo"), {"shortGUIDs": [{"value": link}]})
            operations = create("his"), delete("hers"), delete("chat")
            his, hers, chat = self.modify("bo", *operations, database="shared", atomic=False, **zone)
            self.assertEqual((his["deleted"], hers["rule"], chat["rule"]), (False, "ownMessages", "ownChats"))

        with self.subTest("quota"):
            url = self.call("assets/upload", token(sub="cy"), {"tokens": [{}]}).json()["tokens"][0]["url"]
            self.assertEqual(self.session.post(url, bytes(11 << 20), timeout=PATIENCE).status_code, 413)
            photo = self.session.post(url, bytes(9 << 20), timeout=PATIENCE).json()["singleFile"]
            saves = [self.modify("cy", create(f"photo{number}", photo=photo))[0] for number in range(6)]
            self.assertEqual([save.get("serverErrorCode") for save in saves], [None] * 5 + ["QUOTA_EXCEEDED"])

        with self.subTest("backup"):
            old = self.home / "backups/old"
            old.mkdir()
            os.utime(old, (0, 0))
            command, directory = self.service("zonelog-backup.service")
            self.execute(*command, directory=directory)
            (backup,) = (self.home / "backups").iterdir()
            self.execute("zonelog", "verify", backup)
            self.assertIn("Hello", self.execute("zonelog", "show", backup, "_defaultZone", "--user", "ann").stdout)

        with self.subTest("units"):
            if os.uname().sysname != "Linux":
                self.skipTest("systemd is only for Linux.")
            self.assertEqual(self.units, {path.name for path in self.home.glob("zonelog*")})
            # It only warns of a key that it does not know.
            verify = self.execute("systemd-analyze", "verify", *(self.home / unit for unit in self.units))
            self.assertNotIn("zonelog", verify.stderr)

        self.assertEqual(self.server.stop(), 0, self.errors())
