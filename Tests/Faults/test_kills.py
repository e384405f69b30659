import concurrent.futures
import http.client
import random
import subprocess
import time
import unittest

from rig import SEED, Rig, flaw, report, size
from served import TOOL


class KillTests(unittest.TestCase):
    def test_a_killed_server_or_command_loses_nothing(self):
        source, runs, total = random.Random(SEED), size(20, 200), 0
        # A new store now and then keeps verifying quick.
        for _ in range(runs // 10):
            rig, acknowledged = Rig(), []
            self.addCleanup(rig.close)
            for run in range(10):
                self.run_and_kill(rig, f"r{run}", source, acknowledged)
                self.assertIsNone(flaw(rig.store, acknowledged))
            total += len(acknowledged)
        report(f"Kills: {runs} runs kept all {total} acknowledged commits")
        self.assertGreater(total, runs)

    def run_and_kill(self, rig, prefix, source, acknowledged):
        def keep_writing(writer):
            for number in range(2_000):
                name = f"{prefix}w{writer}n{number}"
                try:
                    rig.write(name, with_asset=writer == 0)
                    acknowledged.append(name)
                    if writer == 1:
                        rig.query(number)
                except (OSError, http.client.HTTPException):
                    return

        rig.start()
        upkeep = source.choice(
            [["compact", rig.store, "--before", "9999-01-01"], ["erase", rig.store, "Zone", "busy0"]]
        )
        with concurrent.futures.ThreadPoolExecutor(4) as pool:
            writers = [pool.submit(keep_writing, writer) for writer in range(4)]
            with subprocess.Popen([TOOL, *upkeep], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as command:
                # Whichever goes first may hold the write lock, which the other then has to recover.
                for process in source.sample([rig.process, command], 2):
                    time.sleep(source.uniform(0, 0.1))
                    process.kill()
            rig.stop()
        for writer in writers:
            writer.result()
