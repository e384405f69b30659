"""Runs the tests of Tests/Clients that the arguments name, as unittest does, with each request sent to another node."""

import sys
import unittest

import served
from rig import Objects, Postgres

from .spread import NODES, Spread

served.Served = Spread

with Postgres() as Spread.postgres, Objects() as Spread.objects:
    result = unittest.main(module=None, exit=False).result

replies = [Spread.replies[place] for place in range(NODES)]
print(f"Replies from each node: {replies}", file=sys.stderr)
sys.exit(0 if result.wasSuccessful() and all(replies) else 1)
