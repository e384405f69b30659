"""What the clients were told, to be compared with what the cluster holds at the end."""

import collections
import threading


class Ledger:
    def __init__(self):
        # Each is by zone. A version is a record's name and change tag.
        self.acknowledged = collections.defaultdict(set)
        self.shown = collections.defaultdict(set)
        self.refused = collections.defaultdict(set)
        self.counts = collections.Counter()
        self.violations = collections.defaultdict(list)
        self._lock = threading.Lock()

    def count(self, *events):
        with self._lock:
            self.counts.update(events)

    def violate(self, kind, detail):
        with self._lock:
            self.violations[kind].append(detail)

    def complaints(self):
        return [f"{kind}: {len(details):,}, such as {details[0]}" for kind, details in list(self.violations.items())]


def version(record):
    return record["recordName"], record["recordChangeTag"]
