"""How a store becomes a cluster, how nodes join one, and what is refused."""

import hashlib
import os
import shutil

from cases import ClusterTest
from rig import Cluster, Node, free_port, wait_until
from rig.processes import ROOT


def files(directory):
    found = (path for path in directory.rglob("*") if path.is_file() and path.name != "lock.mdb")
    return {path: hashlib.sha256(path.read_bytes()).digest() for path in found}


class JoiningTests(ClusterTest):
    def ordinary_store(self):
        """A stopped server's, with a record and a file."""
        alone = self.enterContext(Node())
        self.token = alone.run("credential", "user", "ann")
        alone.start()
        self.create_zone(alone)
        self.picture = os.urandom(600_000)
        self.save_file(alone, "a", self.picture)
        self.sync_token = self.call(alone, "changes/token")["syncToken"]
        alone.stop()
        return alone

    def adopt(self, alone):
        node = self.cluster.node()
        shutil.copytree(alone.directory, node.directory)
        node.start()
        return node

    def test_a_store_becomes_a_cluster_and_a_backup_an_ordinary_store_again(self):
        first = self.adopt(self.ordinary_store())
        (second,) = self.cluster.start(1)
        self.save(first, "b")
        self.assertEqual(self.names(second, syncToken=self.sync_token), ["b"])
        self.assertEqual(list(first.directory.glob("assets/*")), [])
        self.assertIn("sound", second.run("verify"))

        restored = self.enterContext(Node())
        second.run("backup", str(restored.directory))
        restored.start()
        self.save(restored, "c")
        self.assertEqual(self.names(restored, syncToken=self.sync_token), ["b", "c"])
        self.assertEqual(self.download(restored, "a").body, self.picture)

    def test_a_snapshot_of_several_parts_fills_a_new_node(self):
        alone = self.ordinary_store()
        alone.start()
        texts = {f"n{number}": os.urandom(450_000).hex() for number in range(12)}
        for name, text in texts.items():
            self.save(alone, name, text=text)
        alone.stop()
        self.adopt(alone)
        self.assertGreater(int(self.sql("SELECT size FROM zonelog_cluster")), 8 << 20)
        (second,) = self.cluster.start(1)
        self.assertTrue({name: self.fetch(second, name)["fields"]["text"]["value"] for name in texts} == texts)

        (key,) = self.keys("snapshots")
        with (self.objects.directory / self.objects.bucket / self.cluster.name / "snapshots" / key).open("r+b") as file:
            file.seek(9 << 20)
            file.write(b"damage")
        self.assertIn("fails its checksum", self.cluster.node().attempt("zones").stderr)

    def test_without_its_cluster_a_copy_is_read_and_not_written(self):
        node = self.adopt(self.ordinary_store())
        options, node.options = node.options, []
        self.assertIn("a", node.run("fetch", "Notes", "a", "--user", "ann"))
        self.assertIn("sound", node.run("verify"))
        for command, message in (
            (("credential", "user", "bo"), "can only be read"),
            (("backup", str(node.scratch / "backup")), "assets are in object storage"),
        ):
            self.assertIn(message, node.attempt(*command).stderr)
        names = ("ZONELOG_POSTGRES", "ZONELOG_OBJECTS", "ZONELOG_OBJECTS_ENDPOINT")
        node.environment |= dict(zip(names, options[1::2], strict=True))
        self.assertEqual(node.call("zones/list", node.run("credential", "user", "bo")).status, 200)

    def test_a_command_that_creates_no_store_founds_no_cluster(self):
        node = self.cluster.node()
        shutil.copytree(self.ordinary_store().directory, node.directory)
        before = files(node.directory)
        self.assertIn("has no cluster", node.attempt("verify").stderr)
        self.assertEqual((files(node.directory), self.objects.keys(self.cluster.name)), (before, []))
        node.start()
        self.assertIn("Founded a cluster", node.errors())

    def test_another_store_is_refused_before_it_is_migrated(self):
        self.cluster.start(1)
        node = self.cluster.node()
        shutil.copytree(ROOT / "Tests/Compatibility/format-1/store", node.directory)
        before = files(node.directory)
        self.assertIn("belongs to another store", node.attempt("zones").stderr)
        self.assertEqual(files(node.directory), before)

    def test_a_copy_and_the_objects_outlive_the_database(self):
        node = self.adopt(self.ordinary_store())
        node.stop()
        assets = self.objects.directory / self.objects.bucket / self.cluster.name / "assets"
        shutil.copytree(assets, node.directory / "assets", dirs_exist_ok=True)
        node.options, restored = [], self.enterContext(Cluster.on(self.postgres, self.objects)).node()
        node.run("backup", str(restored.directory))
        restored.start()
        self.assertEqual(self.download(restored, "a").body, self.picture)

    def test_nodes_that_start_together_found_one_cluster(self):
        nodes = [self.cluster.node() for _ in range(3)]
        for node in nodes:
            node.launch()
        wait_until(lambda: all(node.is_listening or not node.is_running for node in nodes))
        token = nodes[0].run("credential", "user", "ann")
        self.assertEqual([node.call("zones/list", token).status for node in nodes], [200] * 3)

    def test_founding_takes_up_after_its_commit_has_failed(self):
        node = self.cluster.node()
        shutil.copytree(self.ordinary_store().directory, node.directory)
        self.sql(
            """
            CREATE FUNCTION forbid() RETURNS event_trigger LANGUAGE plpgsql AS $$ BEGIN
                IF to_regclass('zonelog_log') IS NOT NULL AND tg_tag = 'CREATE INDEX' THEN
                    ALTER TABLE zonelog_log ADD CHECK (false);
                END IF; END $$;
            CREATE EVENT TRIGGER forbid ON ddl_command_end EXECUTE FUNCTION forbid()
            """
        )
        self.assertIn("check constraint", node.attempt("serve", "--port", "0").stderr)
        self.sql("DROP EVENT TRIGGER forbid")
        node.start()
        self.assertEqual(self.download(node, "a").body, self.picture)

    def test_what_belongs_to_another_is_refused(self):
        alone = self.ordinary_store()
        (member,) = self.cluster.start(1)
        member.stop()
        other = self.enterContext(Cluster.on(self.postgres, self.objects))
        other.start(1)
        empty = self.enterContext(Cluster.on(self.postgres, self.objects))
        newcomer = self.cluster.node()
        for node, options, message in (
            (alone, self.cluster.options(), "belongs to another store"),
            (member, other.options(), "belongs to another store"),
            (member, empty.options(), "the database has no cluster"),
            (newcomer, self.cluster.options(other.conninfo), "another cluster's objects"),
            (newcomer, self.cluster.options(empty.conninfo), "another cluster's objects"),
            (alone, self.cluster.options(empty.conninfo), "another cluster's objects"),
            (newcomer, empty.options(self.cluster.conninfo), "does not hold this cluster's objects"),
        ):
            with self.subTest(message):
                node.options, before = options, files(node.directory)
                node.environment |= self.objects.environment
                self.assertIn(message, node.attempt("serve", "--port", "0").stderr)
                self.assertEqual(files(node.directory), before)
        self.assertEqual(self.postgres.sql("SELECT to_regclass('zonelog_log')", empty.name), "")

    def test_a_newer_log_is_refused(self):
        (node,) = self.start(1)
        self.sql("UPDATE zonelog_cluster SET version = 2")
        wait_until(lambda: node.get("/health").status == 503)
        self.assertIn("Upgrade ZoneLog", node.errors())
        self.assertIn("Upgrade ZoneLog", self.cluster.node().attempt("zones").stderr)


class MistakeTests(ClusterTest):
    postgres_options = {"password": "right", "tls": True}

    def test_each_mistake_is_named_and_changes_nothing(self):
        def conninfo(**overrides):
            return {"--postgres": self.postgres.conninfo(self.cluster.name, **overrides)}

        self.sql("CREATE ROLE reader LOGIN PASSWORD 'right'")
        node = self.enterContext(Node())
        node.run("credential", "user", "ann")
        before, sound = files(node.directory), self.cluster.options()
        for options, variables, message in (
            (conninfo(password="wrong"), {}, "password authentication failed"),
            (conninfo(host="localhost", hostaddr="127.0.0.1"), {}, "does not match host name"),
            (conninfo(dbname="absent"), {}, '"absent" does not exist'),
            (conninfo(user="reader"), {}, "permission denied"),
            ({"--postgres": " "}, {}, "is empty"),
            ({"--postgres": f"{sound[1]} dbname= password=wrong"}, {}, "is malformed"),
            ({"--postgres": f"postgresql://127.0.0.1:wrong/x@127.0.0.1:{self.postgres.port}/d"}, {}, "is malformed"),
            ({"--postgres": f"{sound[1]} password=also wrong"}, {}, "is malformed"),
            ({"--postgres": f"postgresql://u:wrong%@127.0.0.1:{self.postgres.port}/d"}, {}, "is malformed"),
            ({"--objects": "s3://absent/prefix"}, {}, "The bucket does not exist"),
            ({"--objects": "/a/folder"}, {}, "s3://BUCKET/PREFIX"),
            ({"--objects-endpoint": f"http://127.0.0.1:{free_port()}"}, {}, "Could not reach the object storage"),
            ({}, {"AWS_SECRET_ACCESS_KEY": "wrong"}, "Check the access key"),
            ({}, {"AWS_ACCESS_KEY_ID": ""}, "needs AWS_ACCESS_KEY_ID"),
        ):
            with self.subTest(message):
                given = dict(zip(sound[::2], sound[1::2], strict=True)) | options
                node.options = [word for pair in given.items() for word in pair]
                node.environment |= self.objects.environment | variables
                done = node.attempt("serve", "--port", "0")
                self.assertEqual(done.returncode, 1)
                self.assertIn(message, done.stderr)
                self.assertNotIn("wrong", done.stderr)
        self.assertEqual((files(node.directory), self.objects.keys()), (before, []))
        self.assertEqual(self.sql("SELECT to_regclass('zonelog_log')"), "")

        self.sql("GRANT CREATE ON SCHEMA public TO reader")
        node.options = self.cluster.options(conninfo(user="reader")["--postgres"])
        node.environment |= self.objects.environment
        node.run("credential", "admin")
        node.run("users", "--erase", "ann")
        self.assertEqual(self.sql("SELECT sum(length(groups)) FROM zonelog_log"), "0")
