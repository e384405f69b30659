"""Faults, while writers and devices use three nodes on a PostgreSQL with automatic failover.

FAULTS=full runs each kind three times. ZONELOG_SEED picks their order and their victims, though not their timing.
"""

import contextlib
import os
import random
import sys
import time
import unittest

from faults.scene import Scene

IS_FULL = os.environ.get("FAULTS") == "full"
SEED = int(os.environ.get("ZONELOG_SEED", "1"))

FAILOVERS = [Scene.kill_primary, Scene.freeze_primary]
SLOW = [Scene.freeze_node_past_a_trim]
OTHERS = [
    Scene.kill_node,
    Scene.freeze_node,
    Scene.wipe_node,
    Scene.cut_before_commit,
    Scene.cut_after_commit,
    Scene.stop_objects,
]


class FaultTests(unittest.TestCase):
    def test_no_commit_is_lost_or_doubled(self):
        source = random.Random(SEED)
        faults = (OTHERS + FAILOVERS + SLOW) * 3 if IS_FULL else [*OTHERS, source.choice(FAILOVERS)]
        source.shuffle(faults)
        ledger = self.endure(faults, options=("--snapshot-every", "64K"))
        self.assertEqual(ledger.complaints(), [], f"ZONELOG_SEED={SEED}")
        for checked in ("lookups", "pages", "uploads", "downloads"):
            self.assertGreater(ledger.counts[checked], 0, checked)

    @unittest.skipUnless(IS_FULL, "needs FAULTS=full")
    def test_asynchronous_replication_fails_the_checks(self):
        ledger = self.endure([Scene.kill_primary_ahead_of_its_standbys], synchronous=False)
        for kind in ("an acknowledged commit is lost", "a commit that was shown is gone", "an expired token"):
            self.assertIn(kind, ledger.violations)

    def endure(self, faults, **settings):
        with Scene(SEED, **settings) as scene, reporting(scene):
            for fault in faults:
                start = time.monotonic()
                scene.suffer(fault)
                say(f"{fault.__name__}: {time.monotonic() - start:.1f} s, {scene.ledger.counts['writes']:,} writes")
            scene.audit()
        return scene.ledger


@contextlib.contextmanager
def reporting(scene):
    say(f"\nSeed {SEED}")
    try:
        yield
    except Exception:
        for node in scene.nodes:
            say(f"{node.url} is {'running' if node.is_running else 'down'}:\n{node.errors()[-3_000:]}")
        raise
    finally:
        counts = sorted(item for item in scene.ledger.counts.copy().items() if isinstance(item[0], str))
        say("; ".join(f"{event}: {count:,}" for event, count in counts), *scene.ledger.complaints())


def say(*lines):
    print(*lines, sep="\n", file=sys.stderr, flush=True)
