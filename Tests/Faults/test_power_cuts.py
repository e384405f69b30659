import collections
import concurrent.futures
import json
import os
import pathlib
import random
import tempfile
import unittest

import disk
from rig import PARTS, SEED, Rig, flaw, report, size, write_files


def family(owner):
    """A batch that creates a record, and some batches' worth that it owns."""
    link = {"owner": {"value": {"recordName": owner, "action": "DELETE_SELF"}, "type": "REFERENCE"}}
    records = {owner: {}} | {f"{owner}x{batch}.{part}": link for batch in range(PARTS) for part in range(PARTS)}
    return {
        "operations": [
            {"operationType": "create", "record": {"recordName": name, "recordType": "Kin", "fields": fields}}
            for name, fields in records.items()
        ]
    }


class PowerCutTests(unittest.TestCase):
    def test_no_acknowledged_commit_is_lost_and_none_is_partial(self):
        flaws, phases = self.cut(size(120, 9_000))
        report(f"Power cuts: {len(flaws)} bad images of {sum(phases.values())}, by phase {dict(phases)}")
        self.assertEqual(flaws[:3], [])
        self.assertEqual(len(phases), 6)

    def test_without_syncs_the_same_check_fails(self):
        flaws, phases = self.cut(size(20, 100), FAULT_NOSYNC="1")
        report(f"Power cuts without syncs: {len(flaws)} bad images of {sum(phases.values())}")
        self.assertNotEqual(flaws, [])

    def cut(self, count, **faults):
        rig = Rig()
        self.addCleanup(rig.close)
        state = disk.Disk(pathlib.Path(rig.store, "data.mdb").read_bytes())
        rig.preload(FAULT_LOG=rig.log, **faults)
        ends = self.work(rig)

        source, entries = random.Random(SEED), list(disk.read(rig.log))
        # Each phase gets the same share, however few its writes.
        spans = [(phase, range(start, end)) for (phase, end), start in zip(ends.items(), [0, *ends.values()])]
        cuts = collections.defaultdict(list)
        for number in range(count):
            phase, span = spans[number % len(spans)]
            cuts[source.choice(span)].append(phase)
        phases, flaws, checks = collections.Counter(), [], collections.deque()
        with concurrent.futures.ThreadPoolExecutor(os.cpu_count()) as pool:
            for index, entry in enumerate(entries):
                state.apply(entry)
                for phase in cuts[index]:
                    phases[phase] += 1
                    checks.append(pool.submit(self.check, state.cut_power(source), set(state.acknowledged)))
                    if len(checks) > 16:
                        flaws.append(checks.popleft().result())
        return [found for found in flaws + [check.result() for check in checks] if found], phases

    def work(self, rig):
        """Returns the number of entries in the log at the end of each phase."""

        def write(name):
            rig.write(name, with_asset=name.endswith("5"))
            disk.acknowledge(rig.log, name)

        def together(*jobs):
            with concurrent.futures.ThreadPoolExecutor(16) as pool:
                for result in [pool.submit(*job) for job in jobs]:
                    result.result()

        def build_indexes():
            for number in range(9):
                rig.query(number)
                write(f"i{number}")
            # The command returns once its index is whole.
            rig.run("query", "Zone", "Note", "text > 'x'", "--sort", "creationDate")

        def compact():
            for number in range(4):
                together([rig.run, "compact", "Zone", "--before", str(200 * (number + 1))], [write, f"c{number}"])

        def revert():
            # Its records count as acknowledged once they are back, and each batch of them is there whole or not at all.
            for number in range(6):
                rig.run("modify", "Zone", input=json.dumps(family(f"f{number}")))
                deletion = {"operationType": "forceDelete", "record": {"recordName": f"f{number}"}}
                rig.call("records/modify", operations=[deletion])
                rig.run("revert", "Zone", "--commit", "now")
                for part in range(PARTS):
                    disk.acknowledge(rig.log, f"f{number}x{part}")

        def erase_users():
            for number in range(3):
                user = f"user{number}"
                for zone in [["Diary"], ["_defaultZone", "--database", "public"]]:
                    rig.run("modify", *zone, "--user", user, input=json.dumps(family(f"of{user}")))
                together([rig.run, "users", "--erase", user], [write, f"e{number}"])

        phases = {
            "modify": lambda: [write(f"m{number}") for number in range(40)],
            "group commit": lambda: together(*([write, f"g{number}"] for number in range(200))),
            "index building": build_indexes,
            "compaction": compact,
            "revert": revert,
            "user erasure": erase_users,
        }
        rig.start()
        ends = {}
        for phase, work in phases.items():
            work()
            ends[phase] = sum(1 for _ in disk.read(rig.log))
        rig.stop()
        return ends

    @staticmethod
    def check(files, acknowledged):
        with tempfile.TemporaryDirectory(prefix="zonelog-") as store:
            write_files(store, files)
            return flaw(store, acknowledged)
