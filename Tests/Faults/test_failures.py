import collections
import errno
import itertools
import os
import resource
import subprocess
import unittest

import disk
from rig import Refused, Rig, flaw, report


class FailureTests(unittest.TestCase):
    def rig(self):
        rig = Rig()
        self.addCleanup(rig.close)
        rig.errors = subprocess.DEVNULL
        return rig

    def test_each_write_and_sync_fails_in_turn(self):
        outcomes = collections.Counter()
        for code in (errno.EIO, errno.ENOSPC):
            for number in itertools.count(1):
                with self.subTest(code=code, number=number):
                    outcome = "wrong"
                    outcome = self.fail_one(number, code)
                if outcome is None or number > 500:
                    break
                outcomes[outcome] += 1
        report(f"Failed calls: {dict(outcomes)}")
        self.assertEqual(set(outcomes), {"resumed at once", "resumed once reopened"})

    def fail_one(self, number, code):
        """Returns None if the work has fewer calls than that."""
        rig, acknowledged = self.rig(), []
        rig.preload(FAULT_AT=str(number), FAULT_ERRNO=str(code))
        rig.start()
        try:
            for name in ("first", "second"):
                rig.write(name, with_asset=name == "second")
                acknowledged.append(name)
        except Refused as refusal:
            self.assertIn(refusal.code, ["storageFailure", "storeFull"] if code == errno.ENOSPC else ["storageFailure"])
        failed = [entry for entry in disk.read(rig.log) if entry.kind == disk.FAILED]
        self.assertEqual(bool(failed), len(acknowledged) < 2, "Every failure must be reported")
        if not failed:
            return None
        self.assertGreaterEqual(len(rig.call("records/changes")["records"]), 4 * len(acknowledged))

        # LMDB's one code covers its writes and its sync, so only a lack of room is known to be harmless.
        is_uncertain = failed[0].name == "/data.mdb" and (code == errno.EIO or failed[0].offset == disk.DURABLE)
        if is_uncertain:
            self.assertRaises(Refused, rig.write, "too soon")
            self.assertRaises(Refused, rig.request, "GET", "/health")
            rig.stop()
            rig.preload()
            rig.start()
        rig.write("afterwards", with_asset=True)
        rig.stop()
        self.assertIsNone(flaw(rig.store, acknowledged + ["afterwards"]))
        return "resumed once reopened" if is_uncertain else "resumed at once"

    def test_a_full_disk(self):
        rig = self.rig()
        small = os.path.join(rig.directory, "small")
        os.mkdir(small)
        if (
            subprocess.run(["mount", "-t", "tmpfs", "-o", "size=6m", "tmpfs", small], capture_output=True).returncode
            != 0
        ):
            self.skipTest("Mounting a small file system needs root.")
        self.addCleanup(subprocess.run, ["umount", "--lazy", small], check=True)
        rig.run("backup", small + "/store")
        rig.store = small + "/store"
        with open(small + "/ballast", "wb") as ballast:
            ballast.write(bytes(3 << 20))
        rig.start()
        self.fill(rig, make_room=lambda: os.remove(small + "/ballast"))

    def test_a_limit_on_file_size(self):
        rig = self.rig()
        rig.start()

        def limit(size):
            resource.prlimit(rig.process.pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))

        limit(2 << 20)
        self.fill(rig, make_room=lambda: limit(resource.RLIM_INFINITY))

    def test_a_full_map(self):
        rig = self.rig()
        rig.start("--maximum-size", "2M")

        def reopen():
            rig.stop()
            rig.start("--maximum-size", "20M")

        self.fill(rig, make_room=reopen)

    def fill(self, rig, make_room):
        acknowledged = []
        with self.assertRaises(Refused) as refusal:
            for number in range(500):
                rig.write(f"n{number}", with_asset=True, padding=20_000)
                acknowledged.append(f"n{number}")
        self.assertEqual(refusal.exception.code, "storeFull")
        self.assertGreater(len(acknowledged), 5)
        self.assertEqual(len(rig.call("records/changes", resultsLimit=5)["records"]), 5)
        make_room()
        rig.write("afterwards", with_asset=True, padding=20_000)
        rig.stop()
        self.assertIsNone(flaw(rig.store, acknowledged + ["afterwards"]))
