"""Runs the Swift tests of the replica with each request sent to another node."""

import re
import subprocess
import unittest

from rig import Objects, Postgres
from rig.node import TOOL
from rig.postgres import program
from rig.processes import ROOT, environment


class ReplicaTests(unittest.TestCase):
    def test_the_replicas_tests_pass_on_a_cluster(self):
        postgres, objects = self.enterContext(Postgres()), self.enterContext(Objects())
        variables = environment(
            ZONELOG_TEST_POSTGRES=postgres.conninfo(),
            ZONELOG_TEST_PSQL=str(program("psql")),
            ZONELOG_TEST_OBJECTS=objects.url("replica"),
            ZONELOG_TEST_ENDPOINT=objects.endpoint,
            ZONELOG_TEST_PROGRAM=str(ROOT / TOOL),
            **objects.environment,
        )
        command = ["swift", "test", "--no-parallel", "--filter", r"\.ReplicaTests"]
        done = subprocess.run(command, cwd=ROOT, env=variables, capture_output=True, text=True)
        self.assertEqual(done.returncode, 0, done.stdout[-10_000:] + done.stderr[-3_000:])
        count = int(re.findall(r"Test run with (\d+) tests", done.stdout)[0])
        self.assertGreaterEqual(
            int(postgres.sql("SELECT count(*) FROM pg_database WHERE datname LIKE 'replica%'")), count
        )
