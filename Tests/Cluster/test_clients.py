"""Runs the tests of Tests/Clients with each request sent to another node. FAULTS=full adds the slow ones."""

import os
import subprocess
import unittest

from rig.processes import ROOT, environment

# The tests of the deployment page start their own server, with that page's commands.
QUICK = ["test_pyicloud", "test_serving", "test_sign_in", "test_webhook"]
SLOW = ["test_console", "test_openapi"]


class ClientTests(unittest.TestCase):
    def test_the_client_tests_pass_on_a_cluster(self):
        modules = QUICK + SLOW if os.environ.get("FAULTS") == "full" else QUICK
        done = subprocess.run(
            [ROOT / ".build/clients/bin/python", "-m", "clients", *modules],
            cwd=ROOT,
            env=environment(PYTHONPATH="Tests/Cluster:Tests/Clients"),
            capture_output=True,
            text=True,
        )
        self.assertEqual(done.returncode, 0, done.stderr[-10_000:])
