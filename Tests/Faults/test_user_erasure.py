import json
import os
import pathlib
import random
import subprocess
import time
import unittest

from rig import SEED, Rig, report, size, zonelog
from served import TOOL

USER = "zelda@example.com"


def batches(prefix, count, text):
    def creation(name):
        record = {"recordName": name, "recordType": "Note", "fields": {"text": {"value": text}}}
        return {"operationType": "create", "record": record}

    lines = [{"operations": [creation(f"{prefix}{batch}.{n}") for n in range(200)]} for batch in range(count)]
    return "\n".join(map(json.dumps, lines))


class UserErasureTests(unittest.TestCase):
    def test_an_erasure_that_is_killed_leaves_a_sound_store_and_finishes(self):
        source, kills = random.Random(SEED), 0
        for _ in range(size(2, 20)):
            rig = Rig()
            self.addCleanup(rig.close)
            public = ["_defaultZone", "--database", "public"]
            rig.run("modify", *public, "--user", USER, input=batches("a", 50, "zelda wrote this"))
            rig.run("modify", *public, "--user", "bo", input=batches("b", 1, "bo wrote this"))
            rig.run("modify", "Diary of zelda", "--user", USER, input=batches("c", 5, "zelda again"))
            patience = 0.01
            while USER in rig.run("users"):
                command = [TOOL, "users", rig.store, "--erase", USER]
                with subprocess.Popen(command, stdout=subprocess.DEVNULL) as erasure:
                    patience *= source.uniform(1.1, 1.5)
                    time.sleep(patience)
                    erasure.kill()
                self.assertLess(patience, 120)
                kills += "being erased" in rig.run("users")
                self.assertEqual(zonelog("verify", rig.store)[::2], (0, ""))
            backup = os.path.join(rig.directory, "backup")
            rig.run("backup", backup)
            contents = pathlib.Path(backup, "data.mdb").read_bytes()
            self.assertEqual([text in contents for text in (b"zelda", b"bo wrote this")], [False, True])
        report(f"User erasure: finished after {kills} kills in its middle")
        self.assertGreater(kills, 0)
