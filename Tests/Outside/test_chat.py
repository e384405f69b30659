"""Drives the terminal chat that $CHAT names, against the server that $ZONELOG names."""

import os
import queue
import subprocess
import tempfile
import threading
import unittest
from pathlib import Path

RUN = Path(__file__).parents[2] / "docs/chat/run"


class ChatTests(unittest.TestCase):
    def setUp(self):
        command = [RUN, os.environ["ZONELOG"], os.environ["CHAT"]]
        pipe = subprocess.PIPE
        self.chat = self.enterContext(subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True))
        self.addCleanup(self.chat.stdin.close)
        self.lines, self.seen = queue.Queue(), []
        threading.Thread(target=lambda: [self.lines.put(line) for line in self.chat.stdout], daemon=True).start()

    def type(self, *lines):
        print(*lines, sep="\n", file=self.chat.stdin, flush=True)

    def expect(self, user, start):
        """Returns the rest of the first line on that user's phone that starts so."""
        start = f"[{user}'s phone] {start}"
        while not (found := [line for line in self.seen if line.startswith(start)]):
            try:
                self.seen.append(self.lines.get(timeout=60))
            except queue.Empty:
                self.fail(f"No line starts with {start!r} in:\n{''.join(self.seen)}")
        return found[0].removeprefix(start).strip()

    def test_the_program_has_no_lmdb(self):
        self.expect("ann", "Type a message")
        program = Path(os.environ["CHAT"]).read_bytes()
        self.assertIn(b"sqlite3_step", program)
        for word in (b"liblmdb", b"mdb_env_open", b"ZoneLogEngine"):
            self.assertFalse(word in program, word)

    def test_two_users_chat(self):
        self.type("Hello \x1b[2J")
        self.expect("bo", "1. ann: Hello \ufffd[2J")
        self.type("/switch", "/edit 1 Forged")
        self.expect("bo", "Refused by the rule ownWords: You can edit only")

        photo = Path(self.enterContext(tempfile.TemporaryDirectory()), "a cat.jpg")
        photo.write_bytes(os.urandom(600_000))
        self.type("/offline", "/like 1", "one", f"/photo {photo}", "two")
        self.expect("bo", "4. bo: two")
        self.type("/status", "/open 3")
        self.expect("bo", "Offline. Messages: 4. Unsent edits: 7. Guests: bo.")
        self.assertEqual(Path(self.expect("bo", "The photo is in")).read_bytes(), photo.read_bytes())
        self.type("/switch", "/like 1")
        self.expect("ann", "1. ann: Hello \ufffd[2J +1")
        self.assertFalse([line for line in self.seen if line.startswith("[ann") and "bo:" in line])

        self.type("/switch", "/online", "/switch")
        for user in ("ann", "bo"):
            for line in ("1. ann: Hello \ufffd[2J +2", "2. bo: one", "3. bo: a cat.jpg [photo]", "4. bo: two"):
                self.expect(user, line)
        self.type("/open 3", "/status")
        self.assertEqual(Path(self.expect("ann", "The photo is in")).read_bytes(), photo.read_bytes())
        self.expect("ann", "Online. Messages: 4. Unsent edits: 0. Guests: bo.")
        self.type("/quit")
        self.assertEqual(self.chat.wait(60), 0)
