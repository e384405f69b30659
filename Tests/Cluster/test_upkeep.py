"""Snapshots, trimming, rebuilding, erasure, and the jobs that one node does for all."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from cases import ZONE, ClusterTest, creation
from rig import wait_until


class UpkeepTests(ClusterTest):
    def holders(self, secret):
        """The objects, and the files of the database's tables, that have these bytes."""
        self.sql("CHECKPOINT")
        database = self.sql("SELECT oid FROM pg_database WHERE datname = current_database()")
        folders = (
            self.postgres.directory / "base" / database,
            self.objects.directory / self.objects.bucket / self.cluster.name,
        )
        return sorted(
            {
                folder.parent.name
                for folder in folders
                for path in folder.rglob("*")
                if path.is_file() and secret in path.read_bytes()
            }
        )

    def test_a_node_behind_the_trim_rebuilds_while_it_runs(self):
        (first,) = self.start(1, "--snapshot-every", "1K")
        wait_until(lambda: self.sql("SELECT job FROM zonelog_leases"))
        (second,) = self.cluster.start(1)
        self.save_file(first, "a", b"picture")
        start = self.call(second, "changes/token")["syncToken"]
        behind = second.metric("cluster_applied_group")
        second.freeze()
        names = []

        def is_trimmed():
            names.append(self.save(first, f"n{len(names)}", text="x" * 1_000)["recordName"])
            return int(self.sql("SELECT min(last) FROM zonelog_log")) > behind + 1

        wait_until(is_trimmed)
        second.thaw()
        wait_until(lambda: second.get("/health").status == 200)
        self.assertIn("no longer reaches back", second.errors())
        self.save(second, "last")
        self.assertEqual(self.names(second, syncToken=start, resultsLimit=10_000), [*names, "last"])
        self.assertEqual(self.download(second, "a").body, b"picture")
        self.assertIn("sound", second.run("verify"))
        wait_until(lambda: len(self.keys("snapshots")) == 1)

    def test_a_node_whose_history_differs_rebuilds(self):
        first, second = self.start(2)
        self.save(first, "kept")
        self.assertEqual(self.names(second), ["kept"])
        second.stop()
        self.save(first, "lost")
        first.stop()
        self.sql("DELETE FROM zonelog_log WHERE last = (SELECT max(last) FROM zonelog_log)")
        second.start()
        self.save(second, "instead")
        first.start()
        self.assertIn("commits that the log lacks", first.errors())
        self.assertEqual(self.names(first), ["kept", "instead"])

    def test_an_erasure_reaches_the_log_the_snapshots_and_the_objects(self):
        first, second = self.start(2, "--snapshot-every", "1")
        self.save_file(first, "file", b"a secret picture")
        self.save(first, "text", short="a secret word", long="a secret page" * 1_000)
        self.save(first, "kept")
        wait_until(lambda: self.sql("SELECT last = (SELECT max(last) FROM zonelog_log) FROM zonelog_cluster") == "t")
        self.assertEqual(self.holders(b"a secret"), ["base", self.objects.bucket])
        for node in (first, second):
            node.stop()
        for name in ("text", "file"):
            first.run("erase", "Notes", name, "--user", "ann")
        self.assertEqual(self.holders(b"a secret"), [])
        second.start()
        self.assertEqual(self.names(second), ["kept"])

    def test_a_user_is_listed_and_erased_on_any_node(self):
        first, second = self.start(2)
        self.save(first, "a", text="a secret word")
        self.assertEqual([json.loads(line)["user"] for line in second.run("users", "--json").splitlines()], ["ann"])
        second.run("users", "--erase", "ann")
        self.assertEqual(first.call("zones/list", self.token).status, 401)
        self.assertEqual(self.holders(b"a secret"), [])
        self.assertNotIn("could not", first.errors() + second.errors())

    def test_a_users_purge_is_taken_out_by_the_node_that_does_the_upkeep(self):
        first, second = self.start(2)
        self.save_file(first, "a secret name", b"a secret picture")
        self.call(second, "zones/modify", operations=[{"operationType": "purge", "zone": ZONE}])
        wait_until(lambda: self.sql("SELECT scrubbed > 0 FROM zonelog_cluster") == "t")
        self.assertEqual(self.holders(b"a secret"), [])
        self.assertNotIn("rebuilt", first.errors() + second.errors())

    def test_a_dump_delays_an_erasure_and_stops_no_node(self):
        (node,) = self.start(1)
        self.save(node, "a", text="a secret word")
        other = {"zoneID": {"zoneName": "Kept"}}
        self.call(node, "zones/modify", operations=[{"operationType": "create", "zone": other}])
        self.call(node, "records/modify", operations=[creation("b")], **other)
        with ThreadPoolExecutor() as pool:
            pool.submit(self.sql, "BEGIN; LOCK zonelog_log IN ACCESS SHARE MODE; SELECT pg_sleep(50)")
            sleeping = "FROM pg_stat_activity WHERE wait_event = 'PgSleep'"
            wait_until(lambda: self.sql(f"SELECT pid {sleeping}"))
            self.call(node, "zones/modify", operations=[{"operationType": "purge", "zone": ZONE}])
            wait_until(lambda: self.call(node, "zones/list") and "pg_dump" in node.errors())
            self.assertNotIn("PostgreSQL", node.errors())
            node.stop()
            self.assertIn("pg_dump", node.attempt("erase", "Kept", "b", "--user", "ann").stderr)
            self.sql(f"SELECT pg_cancel_backend(pid) {sleeping}")
        self.assertEqual(self.holders(b"a secret"), ["base"])
        node.run("erase", "Kept", "b", "--user", "ann")
        self.assertEqual(self.holders(b"a secret"), [])

    def test_a_lost_snapshot_is_replaced(self):
        (first,) = self.start(1, "--snapshot-every", "1")
        wait_until(lambda: self.sql("SELECT last = (SELECT max(last) FROM zonelog_log) FROM zonelog_cluster") == "t")
        first.stop()
        self.objects.stop()
        for key in self.keys("snapshots"):
            (self.objects.directory / self.objects.bucket / self.cluster.name / "snapshots" / key).unlink()
        self.objects.start()
        second = self.cluster.node()
        self.assertIn("replaces a snapshot that is missing", second.attempt("zones").stderr)
        first.start()
        wait_until(lambda: "Notes" in second.attempt("zones", "--user", "ann").stdout)

    def test_assets_that_nothing_names_are_collected_past_the_first_page(self):
        (node,) = self.start(1)
        self.save_file(node, "a", b"picture")
        kept = self.keys("assets")
        folder = self.objects.directory / self.objects.bucket / self.cluster.name / "assets"
        # Only the last is an asset's name.
        for name in [f"{number:04}" for number in range(1_000)] + ["f" * 32]:
            (folder / name).touch()
        self.objects.stop()
        self.objects.start()
        node.run("compact", "--before", "now")
        self.assertEqual([key for key in self.keys("assets") if len(key) == 32], kept)

    def test_the_webhook_and_retention_run_on_one_node_and_move_when_it_dies(self):
        heard = []

        class Receiver(BaseHTTPRequestHandler):
            def do_POST(self):
                body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                heard.extend((self.path, item["recordName"]) for item in body["notifications"])
                self.send_response(204)
                self.end_headers()

            def log_message(self, *_):
                pass

        receiver = self.enterContext(ThreadingHTTPServer(("127.0.0.1", 0), Receiver))
        threading.Thread(target=receiver.serve_forever, daemon=True).start()
        self.addCleanup(receiver.shutdown)
        secret = self.cluster.scratch / "secret"
        secret.write_text("whsec_" + "A" * 32)

        def options(name):
            url = f"http://127.0.0.1:{receiver.server_port}/{name}"
            return "--webhook", url, "--webhook-secret-file", str(secret), "--keep-history", "1s"

        (first,) = self.start(1, *options("first"))
        wait_until(lambda: self.sql("SELECT count(*) FROM zonelog_leases") == "4")
        (second,) = self.cluster.start(1, *options("second"))
        subscription = {"subscriptionID": "s", "subscriptionType": "query", "query": {"recordType": "Note"}}
        self.call(
            second, "subscriptions/modify", operations=[{"operationType": "create", "subscription": subscription}]
        )
        self.save(second, "a")
        wait_until(lambda: heard and second.metric("webhook_backlog") == 0)
        holder = self.sql("SELECT DISTINCT node FROM zonelog_leases")
        first.kill()
        start = self.call(second, "changes/token")["syncToken"]
        self.save(second, "b")
        wait_until(lambda: self.sql(f"SELECT count(*) FROM zonelog_leases WHERE node <> {holder}") == "4")
        wait_until(lambda: len(heard) > 1)
        self.assertEqual(heard, [("/first", "a"), ("/second", "b")])
        wait_until(
            lambda: (
                b"CHANGE_TOKEN_EXPIRED" in second.call("records/changes", self.token, ZONE | {"syncToken": start}).body
            )
        )
