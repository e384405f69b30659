"""Signals that ask a command to stop, at the moments when one is easiest to lose."""

import json
import signal
import subprocess
import unittest
from pathlib import Path

from served import TOOL, Served


class SignalTests(unittest.TestCase):
    def setUp(self):
        self.served = Served()
        self.addCleanup(self.served.close)
        creation = {"operationType": "create", "record": {"recordType": "Note", "recordName": "n"}}
        self.served.run("modify", "Z", input=json.dumps({"operations": [creation]}))

    def start(self, command):
        process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
        self.enterContext(process)
        self.addCleanup(process.kill)
        return process

    def bisect(self, script):
        return [TOOL, "bisect", self.served.store, "Z", "--run", script]

    def test_a_server_that_has_only_just_started_stops(self):
        for attempt in range(200):
            server = self.start([TOOL, "serve", self.served.store, "--port", "0"])
            self.assertIn("listening on", server.stdout.readline())
            server.send_signal([signal.SIGTERM, signal.SIGINT][attempt % 2])
            server.communicate(timeout=60)
            self.assertEqual(server.returncode, 0)

    def test_a_signal_ends_a_child_that_has_only_just_started(self):
        for name in ["TERM", "INT", "HUP"] * 20:
            _, errors = self.start(self.bisect(f"kill -{name} $PPID; sleep 100; true")).communicate(timeout=60)
            self.assertIn(f"stopped by signal {signal.Signals['SIG' + name].value}", errors)

    def test_a_signal_does_not_wait_for_a_command_in_another_group(self):
        gate = Path(self.served.directory, "gate")
        script = f"timeout 100 sh -c 'kill -TERM $0; until test -e {gate}; do sleep 0.1; done' $PPID; true"
        process = self.start(self.bisect(script))
        try:
            self.assertEqual(process.wait(timeout=60), 1)
        finally:
            gate.touch()
        self.assertIn("stopped by signal 15", process.communicate(timeout=60)[1])

    def test_a_signal_is_not_lost_when_the_child_ends_by_itself(self):
        for _ in range(20):
            process = self.start(self.bisect('kill -TERM $PPID; test "$ZONELOG_SEQUENCE" = 0'))
            output, _ = process.communicate(timeout=60)
            self.assertNotEqual(process.returncode, 0)
            self.assertEqual(output, "")

    def test_nohup_keeps_a_command_running(self):
        process = self.start(["nohup", *self.bisect('kill -HUP $PPID; sleep 0.2; test "$ZONELOG_SEQUENCE" = 0')])
        output, errors = process.communicate(timeout=60)
        self.assertEqual(process.returncode, 0, errors)
        self.assertIn("It first fails after the commit of events 1 to 1", output)
