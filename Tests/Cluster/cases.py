"""What the tests of a cluster share: one PostgreSQL and S3 server for a class, and a new cluster for each test."""

import unittest

from rig import Cluster, Objects, Postgres, send

ZONE = {"zoneID": {"zoneName": "Notes"}}


def creation(name, **fields):
    record = {"recordName": name, "recordType": "Note", "fields": {k: {"value": v} for k, v in fields.items()}}
    return {"operationType": "create", "record": record}


class ClusterTest(unittest.TestCase):
    postgres_options = {}

    @classmethod
    def setUpClass(cls):
        cls.postgres = cls.enterClassContext(Postgres(**cls.postgres_options))
        cls.objects = cls.enterClassContext(Objects())

    def setUp(self):
        self.cluster = self.enterContext(Cluster.on(self.postgres, self.objects))

    def start(self, count, *options):
        """Starts nodes, with a user who has a zone."""
        nodes = self.cluster.start(count, *options)
        self.token = nodes[0].run("credential", "user", "ann")
        self.create_zone(nodes[-1])
        return nodes

    def create_zone(self, node):
        self.call(node, "zones/modify", operations=[{"operationType": "create", "zone": ZONE}])

    def sql(self, statement):
        return self.postgres.sql(statement, self.cluster.name)

    def keys(self, folder):
        return self.objects.keys(f"{self.cluster.name}/{folder}")

    def call(self, node, route, **body):
        reply = node.call(route, self.token, ZONE | body)
        self.assertEqual(reply.status, 200, reply.body + node.errors().encode())
        return reply.json

    def save(self, node, name, **fields):
        (record,) = self.call(node, "records/modify", operations=[creation(name, **fields)])["records"]
        self.assertIn("recordChangeTag", record)
        return record

    def fetch(self, node, name):
        return self.call(node, "records/lookup", records=[{"recordName": name}])["records"][0]

    def names(self, node, **body):
        return [record["recordName"] for record in self.call(node, "records/changes", **body)["records"]]

    def upload_url(self, node):
        return self.call(node, "assets/upload", tokens=[{"fieldName": "file"}])["tokens"][0]["url"]

    def save_file(self, node, name, contents):
        return self.save(node, name, file=send(self.upload_url(node), contents).json["singleFile"])

    def download(self, node, name):
        return send(self.download_url(node, name))

    def download_url(self, node, name):
        return self.fetch(node, name)["fields"]["file"]["value"]["downloadURL"].replace("${f}", "file")
