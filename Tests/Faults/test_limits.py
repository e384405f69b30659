import http.client
import json
import os
import resource
import subprocess
import unittest
from urllib.parse import urlsplit

from rig import Refused, Rig
from served import TOOL

MEMORY_BYTES = 1 << 30
PROCESSOR_SECONDS = 20


def cap(process=0):
    resource.prlimit(process, resource.RLIMIT_DATA, (MEMORY_BYTES, MEMORY_BYTES))
    resource.prlimit(process, resource.RLIMIT_CPU, (PROCESSOR_SECONDS, PROCESSOR_SECONDS))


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


class ServedLimitTests(unittest.TestCase):
    """The same for the limits that only a server reaches. It has to serve on afterwards.

    Nothing here sets `ownedRecords`, which only a host can.
    """

    def serve(self, *options):
        self.rig = Rig()
        self.addCleanup(self.rig.close)
        self.rig.start(*options)
        cap(self.rig.process.pid)
        self.before = self.rig.run("export")

    def assert_unharmed(self):
        self.assertEqual(self.rig.run("export"), self.before)
        self.rig.write("after", with_asset=True)
        self.assertEqual(self.rig.stop(), 0)

    def assert_upload_refused(self, code, naming, size, is_declared=False):
        """Stops sending if the server stops reading."""
        headers = {"Content-Length": str(size)} if is_declared else {}
        url = urlsplit(self.rig.call("assets/upload", tokens=[{}])["tokens"][0]["url"])
        chunk = bytes(1 << 20)
        connection = http.client.HTTPConnection("127.0.0.1", url.port, timeout=120)
        self.addCleanup(connection.close)
        try:
            connection.request("POST", url.path, (chunk for _ in range(size // len(chunk))), headers)
        except ConnectionError:
            pass
        reply = json.load(connection.getresponse())
        self.assertEqual(reply["zoneLogCode"], code, reply)
        self.assertIn(naming, reply["reason"])
        files = [os.path.join(folder, name) for folder, _, names in os.walk(self.rig.store) for name in names]
        self.assertEqual([file for file in files if not file.endswith((".mdb", ".part"))], [])

    def test_an_assets_declared_size(self):
        self.serve("--asset-size", "4M")
        self.assert_upload_refused("limitExceeded", str(4 << 20), 2 * MEMORY_BYTES, is_declared=True)
        self.assert_unharmed()

    def test_an_assets_streamed_size(self):
        self.serve("--asset-size", "1M")
        # Once a body is 64 MiB past its limit, the server hangs up without an answer.
        self.assert_upload_refused("limitExceeded", "assetBytes", 60 << 20)
        self.assert_unharmed()

    def test_the_quota_by_an_asset(self):
        self.serve("--quota", "4M")
        self.assert_upload_refused("quotaExceeded", "userBytes", 2 * MEMORY_BYTES)
        self.assert_unharmed()

    def test_the_quota_by_records(self):
        self.serve("--quota", "100K")
        with self.assertRaisesRegex(Refused, "quotaExceeded.*userBytes|userBytes.*quotaExceeded"):
            self.rig.call("records/modify", **json.loads(batch(holding(f"n{n}", 900_000) for n in range(20))))
        self.assert_unharmed()

    def test_a_shares_participants(self):
        self.serve()
        share = {
            "recordType": "cloudkit.share",
            "recordName": "cloudkit.zoneshare",
            "participants": [{"userIdentity": {"userRecordName": f"u{n}"}} for n in range(100_000)],
        }
        [item] = self.rig.call("records/modify", operations=[{"operationType": "create", "record": share}])["records"]
        self.assertEqual(item["zoneLogCode"], "limitExceeded", item)
        self.assertIn("participants", item["reason"])
        self.assert_unharmed()

    def test_a_users_subscriptions(self):
        def subscribe(numbers):
            subscriptions = [{"subscriptionID": f"s{n}", "subscriptionType": "database"} for n in numbers]
            operations = [{"operationType": "create", "subscription": each} for each in subscriptions]
            return self.rig.call("subscriptions/modify", operations=operations)["subscriptions"]

        self.serve()
        with self.assertRaisesRegex(Refused, "limitExceeded"):
            subscribe(range(100_000))
        items = [item for start in range(0, 1_200, 200) for item in subscribe(range(start, start + 200))]
        self.assertEqual([item.get("zoneLogCode") for item in items], [None] * 1_000 + ["limitExceeded"] * 200)
        self.assertIn("the limit subscriptions is 1000", items[-1]["reason"])
        self.assertEqual(len(self.rig.call("subscriptions/list")["subscriptions"]), 1_000)
        self.assertEqual(self.rig.stop(), 0)
