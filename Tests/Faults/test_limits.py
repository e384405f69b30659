import json
import resource
import subprocess
import unittest

from rig import Rig
from served import TOOL

MEMORY_BYTES = 1 << 30
PROCESSOR_SECONDS = 20


def batch(records):
    operations = [{"operationType": "forceUpdate", "record": {"recordType": "Note", **record}} for record in records]
    return json.dumps({"operations": operations})


def holding(name, size):
    return {"recordName": name, "fields": {"text": {"value": "x" * size}}}


class LimitTests(unittest.TestCase):
    """Each input is far past a limit, and has to be refused by a process that is capped in memory and processor time."""

    def setUp(self):
        self.rig = Rig()
        self.addCleanup(self.rig.close)

    def assert_refused(self, naming, command, *arguments, input=""):
        def cap():
            resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_BYTES, MEMORY_BYTES))
            resource.setrlimit(resource.RLIMIT_CPU, (PROCESSOR_SECONDS, PROCESSOR_SECONDS))

        before = self.rig.run("export")
        done = subprocess.run(
            [TOOL, command, self.rig.store, *arguments], input=input, capture_output=True, text=True, preexec_fn=cap
        )
        self.assertEqual(done.returncode, 1, done.stderr[:500])
        self.assertIn("limitExceeded", done.stderr)
        self.assertIn(naming, done.stderr)
        self.assertEqual(self.rig.run("export"), before)

    def test_a_records_size(self):
        self.assert_refused("recordBytes", "modify", "Zone", input=batch([holding("a", 50 << 20)]))

    def test_a_batchs_size(self):
        self.assert_refused("modifyBytes", "modify", "Zone", input=batch(holding(f"n{n}", 900_000) for n in range(100)))

    def test_a_batchs_items(self):
        self.assert_refused(
            "modifyItems", "modify", "Zone", input=batch({"recordName": f"n{n}"} for n in range(200_000))
        )

    def test_the_depth_of_parents(self):
        chain = [{"recordName": f"n{n}", "parent": {"recordName": f"n{n - 1}"} if n else None} for n in range(10_000)]
        self.assert_refused("parentDepth", "modify", "Zone", input=batch(chain))

    def test_the_schemas_size(self):
        wide = [
            {"recordName": f"n{n}", "fields": {f"k{n}_{k}": {"value": 1} for k in range(1_000)}} for n in range(100)
        ]
        self.assert_refused("schemaFields", "modify", "Zone", input=batch(wide))

    def test_the_nesting_of_json(self):
        self.assert_refused("deep", "modify", "Zone", input='{"operations":' + "[" * 10_000_000)

    def test_the_nesting_of_a_predicate(self):
        self.assert_refused("64", "query", "Zone", "Note", "(" * 30_000 + "n == 1" + ")" * 30_000)

    def test_a_predicates_tests(self):
        self.assert_refused("1000", "query", "Zone", "Note", " AND ".join(["n > 1"] * 5_000))

    def test_a_pages_size(self):
        self.assert_refused("pageRecords", "changes", "Zone", "--page-size", str(1 << 60))
