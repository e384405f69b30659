import collections
import concurrent.futures
import json
import os
import pathlib
import random
import tempfile
import unittest

from rig import SEED, Rig, report, size, write_files, zonelog

PAGE = os.sysconf("SC_PAGE_SIZE")
WITH_ASSETS = [f"n{number}.0" for number in range(0, 60, 10)]


class BitFlipTests(unittest.TestCase):
    def test_a_damaged_record_is_never_served_and_verify_finds_any_wrong_answer(self):
        rig = Rig()
        self.addCleanup(rig.close)
        rig.start()
        for number in range(60):
            rig.write(f"n{number}", with_asset=number % 10 == 0)
        rig.stop()
        # A backup has few free pages, where a flip would do nothing.
        good = pathlib.Path(rig.directory, "good")
        rig.run("backup", str(good))
        paths = [good / "data.mdb", *sorted(good.glob("assets/*"))]
        files = {f"/{path.relative_to(good)}": path.read_bytes() for path in paths}
        self.truth = self.read(str(good))
        self.assertEqual([status for status, _ in self.truth], [0] * len(self.truth))
        self.true_items = {item for _, items in self.truth for item in items}

        source, flips = random.Random(SEED), []
        for number in range(size(90, 1_000)):
            name = source.choices(list(files), [len(contents) for contents in files.values()])[0]
            offset = source.randrange(len(files[name]))
            # Every third goes to the start of a page, where LMDB keeps its own structure.
            flips.append(
                (name, offset - offset % PAGE + offset % 64 if number % 3 == 0 else offset, source.randrange(8))
            )
        with concurrent.futures.ThreadPoolExecutor(os.cpu_count()) as pool:
            outcomes = list(pool.map(lambda flip: self.outcome(files, *flip), flips))
        report(f"Bit flips: {dict(collections.Counter(outcomes))}")
        bad = [
            (flip, outcome)
            for flip, outcome in zip(flips, outcomes)
            if outcome[0] == "damage served" or outcome[0] != "same" and not outcome[1]
        ]
        self.assertEqual(bad, [])
        self.assertIn(("error", True), outcomes)

    def outcome(self, files, name, offset, bit):
        """What reading gave, and whether verify failed."""
        damaged = bytearray(files[name])
        damaged[offset] ^= 1 << bit
        with tempfile.TemporaryDirectory(prefix="zonelog-") as store:
            write_files(store, {**files, name: damaged})
            answers, is_found = self.read(store), zonelog("verify", store)[0] == 1
        if any(item not in self.true_items for _, items in answers for item in items):
            return "damage served", is_found
        if any(status not in (0, 1) for status, _ in answers):
            return "crash", is_found
        if any(status == 0 and items != truth for (status, items), (_, truth) in zip(answers, self.truth)):
            return "records left out", is_found
        return "same" if answers == self.truth else "error", is_found

    @staticmethod
    def read(store):
        """For each way to read, its exit status, and the records and assets that it gave."""
        answers = []
        with tempfile.TemporaryDirectory(prefix="zonelog-") as assets:
            for command, *more in (["changes"], ["log"], ["fetch", *WITH_ASSETS, "--assets", assets]):
                status, output, _ = zonelog(command, store, "Zone", "--json", *more)
                pages = [json.loads(line) for line in output.split("\n")[:-1]]
                items = [item for page in pages for item in page.get("records", page.get("events", []))]
                answers.append((status, [json.dumps(item) for item in items if "serverErrorCode" not in item]))
            answers[-1][1].extend(
                path.read_bytes() for path in sorted(pathlib.Path(assets).glob("*")) if path.suffix != ".part"
            )
        return answers
