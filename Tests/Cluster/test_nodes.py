"""Any node takes any request."""

import os
from concurrent.futures import ThreadPoolExecutor

from cases import ZONE, ClusterTest, creation
from rig import send, wait_until
from rig.proxy import Proxy


def moved(url, source, target):
    return url.replace(source.url, target.url)


class NodeTests(ClusterTest):
    def test_a_write_is_read_at_once_on_every_other_node(self):
        nodes = self.start(3)
        for number in range(60):
            saved = self.save(nodes[number % 3], f"n{number}")
            self.assertEqual(self.fetch(nodes[(number + 1) % 3], f"n{number}"), saved)
        pages = [self.call(node, "records/changes") for node in nodes]
        self.assertEqual(pages, [pages[0]] * 3)
        self.assertEqual([node.metric("cluster_lag_groups") for node in nodes], [0] * 3)

    def test_racing_writers_get_one_order(self):
        nodes = self.start(3)
        self.save(nodes[0], "counter", n=0)
        record = {"recordName": "counter", "recordType": "Note", "fields": {"n": {"increment": 1}}}

        def add(number):
            operations = [{"operationType": "forceUpdate", "record": record}]
            # Each is sent twice, to two nodes.
            reply = self.call(nodes[number % 3], "records/modify", operations=operations, requestID=f"r{number // 2}")
            return reply["records"][0]["fields"]["n"]["value"]

        with ThreadPoolExecutor(12) as pool:
            self.assertEqual(sorted(pool.map(add, range(120))), sorted([*range(1, 61)] * 2))

    def test_a_node_that_was_frozen_catches_up_before_it_answers(self):
        first, second = self.start(2)
        second.freeze()
        self.token = first.run("credential", "user", "bo")
        self.create_zone(first)
        self.save(first, "a")
        token = self.call(first, "changes/token")["syncToken"]
        with ThreadPoolExecutor() as pool:
            page = pool.submit(self.names, second, syncToken=token)
            second.thaw()
            self.assertEqual(page.result(), [])

    def test_a_long_poll_hears_of_another_nodes_commit(self):
        first, second = self.start(2)
        token = self.call(first, "changes/token")["syncToken"]
        with ThreadPoolExecutor() as pool:
            page = pool.submit(self.names, second, syncToken=token, wait=100)
            wait_until(lambda: second.metric("waiting_requests"))
            self.save(first, "a")
            self.assertEqual(page.result(), ["a"])

    def test_a_revocation_holds_at_once_and_ends_urls(self):
        first, second = self.start(2)
        self.save_file(first, "a", b"picture")
        url = self.download_url(second, "a")
        first.run("credential", "user", "ann", "--revoke")
        self.assertEqual([second.call("zones/list", self.token).status, send(url).status], [401, 401])

    def test_assets_and_their_urls_work_on_every_node(self):
        first, second, third = self.start(3)
        for name, size in (("empty", 0), ("chunk", 256 << 10), ("parts", 17_000_000)):
            contents = os.urandom(size)
            asset = send(moved(self.upload_url(first), first, second), contents).json["singleFile"]
            self.save(third, name, file=asset)
            self.assertTrue(send(moved(self.download_url(first, name), first, second)).body == contents, name)
        self.assertEqual(len(self.keys("assets")), 3)
        self.assertEqual([list(node.directory.glob("assets/*")) for node in (first, second, third)], [[]] * 3)

        url = self.download_url(first, "chunk")
        ticket = url.split("/")[4]
        self.assertEqual(send(url.replace(ticket, ticket[::-1])).status, 401)
        self.assertEqual(send(f"{first.url}/upload/{ticket}", b"").status, 401)
        for key in self.keys("assets"):
            path = self.objects.directory / self.objects.bucket / self.cluster.name / "assets" / key
            path.write_bytes(bytes(path.stat().st_size))
        self.assertEqual(send(url).status, 500)

    def test_each_notification_comes_once_whichever_node_is_polled(self):
        nodes = self.start(3)
        subscription = {"subscriptionID": "s", "subscriptionType": "query", "query": {"recordType": "Note"}}
        self.call(
            nodes[0], "subscriptions/modify", operations=[{"operationType": "create", "subscription": subscription}]
        )
        token = self.call(nodes[0], "tokens/create")["apnsToken"]
        self.assertEqual(self.call(nodes[1], "tokens/register", apnsToken=token)["apnsToken"], token)

        def poll(number, wait=0.0):
            heard = nodes[number % 3].get(f"/notifications/{token}?wait={wait}").json
            return heard and heard["ck"]["qry"]["rid"]

        self.assertIsNone(poll(2, wait=0.1))
        self.call(nodes[0], "records/modify", operations=[creation(name) for name in "abcd"])
        self.assertEqual([poll(number) for number in range(5)], [*"abcd", None])
        with ThreadPoolExecutor() as pool:
            older = pool.submit(poll, 1, wait=100)
            wait_until(lambda: nodes[1].metric("waiting_requests"))
            newer = pool.submit(poll, 2, wait=100)
            wait_until(lambda: nodes[2].metric("waiting_requests"))
            self.save(nodes[0], "e")
            self.assertEqual([older.result(), newer.result()], [None, "e"])
        for _ in range(100):
            self.call(nodes[1], "tokens/create")
        self.assertEqual(nodes[0].get(f"/notifications/{token}?wait=0").status, 401)

    def test_without_postgresql_a_node_serves_only_what_is_safe(self):
        first, second = self.start(2)
        start = self.call(first, "changes/token")["syncToken"]
        self.save(first, "older")
        self.save_file(first, "a", b"picture")
        url = self.download_url(second, "a")
        second.freeze()
        self.save(first, "b")
        ahead, newcomer = self.call(first, "changes/token")["syncToken"], first.run("credential", "user", "bo")
        self.postgres.stop()
        try:
            second.thaw()
            refused = [
                second.get("/health"),
                second.call("records/modify", self.token, ZONE | {"operations": [creation("c")]}),
                second.call("records/changes", self.token, ZONE | {"syncToken": ahead}),
                second.call("changes/zone", self.token, {"zones": [ZONE | {"syncToken": ahead}]}),
                second.call("records/lookup", self.token, ZONE | {"records": [{"recordName": "b"}]}),
                second.call("records/changes", self.token, ZONE),
                # A last page would tell a device that its acknowledged write is gone.
                second.call("records/changes", self.token, ZONE | {"syncToken": start}),
                second.call("zones/list", newcomer),
            ]
            self.assertEqual([(r.status, r.json["serverErrorCode"]) for r in refused], [(503, "TRY_AGAIN_LATER")] * 8)
            self.assertIn("PostgreSQL", refused[0].json["reason"])
            self.assertNotIn(str(self.postgres.port), refused[0].json["reason"])
            self.assertEqual(self.names(second, syncToken=start, resultsLimit=1), ["older"])
            self.assertEqual(send(url).body, b"picture")
        finally:
            self.postgres.start()
        wait_until(lambda: second.get("/health").status == 200)
        self.assertEqual(self.names(second), ["older", "a", "b"])

    def test_without_object_storage_only_assets_fail(self):
        (node,) = self.start(1)
        self.save_file(node, "a", b"picture")
        self.objects.stop()
        try:
            self.assertEqual([send(self.upload_url(node), b"x").status, self.download(node, "a").status], [503, 503])
            self.save(node, "b")
        finally:
            self.objects.start()
        self.assertEqual(self.download(node, "a").body, b"picture")

    def test_a_commit_that_is_cut_off_is_settled_from_the_log(self):
        (direct,) = self.start(1)
        proxy = self.enterContext(Proxy([self.postgres.port]))
        node = self.cluster.node(self.postgres.conninfo(self.cluster.name, port=proxy.ports[0], sslmode="disable"))
        node.start()
        for name, passes_commit, status in (("kept", True, 200), ("dropped", False, 503)):
            with ThreadPoolExecutor() as pool:
                cut = pool.submit(proxy.cut, name.encode(), passes_commit=passes_commit)
                wait_until(lambda: node.get("/health").status == 200 and proxy.is_armed)
                self.assertEqual(
                    node.call("records/modify", self.token, ZONE | {"operations": [creation(name)]}).status, status
                )
                cut.result()
        self.assertEqual(self.names(direct), ["kept"])


class StandbyTests(ClusterTest):
    postgres_options = {"standby": True}

    def test_a_commit_that_is_visible_but_not_replicated_is_neither_acknowledged_nor_shown(self):
        # None of these may weaken a commit, or hide that its wait was cancelled.
        for setting in ("synchronous_commit = local", "client_min_messages = error"):
            self.sql(f"ALTER DATABASE {self.cluster.name} SET {setting}")
        first, second = self.start(2)
        start = self.call(first, "changes/token")["syncToken"]
        request = ZONE | {"operations": [creation("a")], "requestID": "once"}
        rows = self.sql("SELECT count(*) FROM zonelog_log")
        self.postgres.stop_standby()
        with ThreadPoolExecutor() as pool:
            reply = pool.submit(first.call, "records/modify", self.token, request)
            waiting = "SELECT pg_cancel_backend(pid) FROM pg_stat_activity JOIN pg_locks USING (pid)"
            wait_until(lambda: self.sql(f"{waiting} WHERE wait_event = 'SyncRep' AND locktype = 'advisory'"))
            wait_until(lambda: self.sql("SELECT count(*) FROM zonelog_log") != rows)
            self.assertEqual(reply.result().status, 500)
            self.assertIn("may or may not be stored", reply.result().json["reason"])
            for node in (first, second):
                self.assertEqual(node.call("records/changes", self.token, ZONE | {"syncToken": start}).status, 503)
                node.options, options = [], node.options
                self.assertNotEqual(node.attempt("fetch", "Notes", "a", "--user", "ann").returncode, 0)
                node.options = options
        self.postgres.start_standby()
        wait_until(lambda: second.call("records/modify", self.token, request).status == 200)
        self.assertEqual(self.names(second), ["a"])
        self.assertEqual(self.call(second, "changes/token")["sequence"], 1)
