"""A device that is killed, or loses power, while it saves and syncs."""

import contextlib
import json
import os
import pathlib
import random
import shutil
import struct
import subprocess
import time
import unittest

import disk
from rig import PARTS, SEED, Rig, flaw, report, size, write_files, zonelog
from served import TOOL

DEVICE = os.path.join(os.path.dirname(TOOL), "zonelog-test-device")
COUNTER = {"recordName": "counter", "recordType": "Counter", "fields": {"count": {"value": 0}}}


class ReplicaTests(unittest.TestCase):
    def setUp(self):
        self.rig = Rig()
        self.addCleanup(self.rig.close)
        self.rig.start()
        self.rig.call("records/modify", operations=[{"operationType": "create", "record": COUNTER}])
        self.folder = os.path.realpath(self.rig.directory) + "/phone"

    def device(self, prefix, count, environment=None):
        command = [DEVICE, self.folder, self.rig.url, self.rig.token, prefix, str(count)]
        environment = {**os.environ, "SWIFT_BACKTRACE": "enable=no", **(environment or {})}
        return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True, env=environment)

    def syncs(self):
        with self.device("", 0) as device:
            return device.wait(120) == 0

    def kill(self, run, source, environment=None):
        """Returns the transactions that it had saved."""
        with self.device(f"r{run}n", 20, environment) as device:
            # Some are killed as they start, and the others once they have begun to save.
            first = device.stdout.readline() if run % 3 else ""
            time.sleep(source.uniform(0, 0.06))
            device.kill()
            return (first + device.stdout.read()).split()

    def cut_power(self, run, source, **faults):
        """A kill, after which the files keep only some of what was not synced."""
        state, log = disk.Disk(b""), pathlib.Path(self.rig.log)
        for file in pathlib.Path(self.folder).glob("replica.sqlite*"):
            state.apply(disk.Entry(disk.DURABLE, 0, "/" + file.name, file.read_bytes()))
        state.apply(disk.Entry(disk.SYNC, 0, "/", b""))
        log.write_bytes(b"")
        shim = {"LD_PRELOAD": os.path.abspath(os.environ["FAULT_SHIM"]), "FAULT_ROOT": self.folder}
        saved = self.kill(run, source, {**shim, "FAULT_LOG": str(log), **faults})
        # The kill may have cut the last entry short.
        with contextlib.suppress(struct.error):
            for entry in disk.read(log):
                state.apply(entry._replace(name=entry.name or "/"))
        shutil.rmtree(self.folder)
        files = state.cut_power(source)
        write_files(self.folder, {name: files[name] for name in files if name.endswith((".sqlite", "-wal"))})
        return saved

    def flaw_after(self, runs, interrupt):
        source = random.Random(SEED)
        self.assertTrue(self.syncs())
        saved = {name for run in range(runs) for name in interrupt(run, source)}
        if not self.syncs():
            return "It no longer syncs, or an edit was rejected."
        pages = map(json.loads, self.rig.run("show", "Zone", "--json", "--types", "Note").splitlines())
        arrived = sum(len(page["records"]) for page in pages) // PARTS
        (counter,) = json.loads(self.rig.run("fetch", "Zone", "counter", "--json"))["records"]
        if counter["fields"]["count"]["value"] != arrived:
            return f"{arrived} transactions arrived, and the counter has {counter['fields']}."
        lines = zonelog("device", self.folder, "--json", "--against", self.rig.store)[1].splitlines()
        if {json.loads(line)["kind"] for line in lines} != {"device", "zone"}:
            return f"The device differs from the store: {lines[:5]}"
        report(f"{self._testMethodName}: {len(saved)} transactions were saved in {runs} runs")
        self.assertGreater(len(saved), runs / 2)
        return flaw(self.rig.store, saved)

    def test_a_kill_loses_and_doubles_nothing(self):
        self.assertIsNone(self.flaw_after(size(15, 200), self.kill))

    def test_a_power_cut_loses_and_doubles_nothing(self):
        self.assertIsNone(self.flaw_after(size(30, 500), self.cut_power))

    def test_without_syncs_the_same_check_fails(self):
        self.assertIsNotNone(self.flaw_after(20, lambda *run: self.cut_power(*run, FAULT_NOSYNC="1")))
