"""Writers and devices, which send each request to any node, and note what they are told in a ledger.

A write saves an entry that is named after its request ID, and adds one to its zone's counter. Neither checks a tag, so
nothing but the ID keeps a retry from counting twice.
"""

import itertools
import random
import threading
import time
import traceback
from urllib.parse import urlsplit

from rig import send

from .ledger import version

COUNTER = "counter"
ENTRY_PREFIX = "entry-"


def asset_of(name):
    return random.Random(name).randbytes(20_000)


def download_path(record):
    """Where any node serves the record's asset, if it has one."""
    asset = record["fields"].get("asset")
    return asset and urlsplit(asset["value"]["downloadURL"].replace("${f}", "asset")).path


class Client(threading.Thread):
    """Repeats `step` until `stopping` is set. After `seconds` without an answer, it tries another node."""

    def __init__(self, name, load, zone, seconds):
        super().__init__(name=name, daemon=True)
        self.zone = zone
        self.ledger = load.ledger
        self.stopping = threading.Event()
        self.random = random.Random(f"{load.seed} {name}")
        self._load = load
        self._seconds = seconds

    def run(self):
        try:
            while not self.stopping.wait(self.random.uniform(0, 0.05)):
                self.step()
        except Exception:
            self.ledger.violate("a client failed", traceback.format_exc())

    def attempts(self):
        """Yields a node for each try at something."""
        while not self._load.is_over:
            yield self.random.choice(self._load.serving)
            time.sleep(0.05)
        raise SystemExit

    def call(self, node, route, body):
        return self._outcome(route, lambda: node.call(route, self._load.tokens[self.zone], body, seconds=self._seconds))

    def transfer(self, node, kind, path, body=None):
        return self._outcome(kind, lambda: send(node.url + path, body, seconds=self._seconds))

    def _outcome(self, kind, request):
        """A reply, "refused" if it was not carried out, or "unknown"."""
        try:
            reply = request()
        except OSError:
            self.ledger.count(f"{kind} unanswered")
            return "unknown"
        if reply.status == 200:
            return reply
        self.ledger.count(f"{kind} {reply.status}")
        if reply.status not in (500, 503):
            self.ledger.violate("a wrong error", f"{kind} got {reply}")
        return "refused" if reply.status == 503 else "unknown"

    def insist(self, request):
        for node in self.attempts():
            if not isinstance(reply := request(node), str):
                return reply


class Writer(Client):
    def __init__(self, name, load, zone, seconds, has_assets=False):
        super().__init__(name, load, zone, seconds)
        self._has_assets = has_assets
        self._numbers = itertools.count()

    def step(self):
        name = f"{ENTRY_PREFIX}{self.name}-{next(self._numbers)}"
        fields = {"text": {"value": self.random.randbytes(150).hex()}}
        if self._has_assets:
            fields["asset"] = {"value": self._upload(asset_of(name))}
        if saved := self._save(name, fields):
            self._read_back(saved)
        if self._has_assets:
            self.stopping.wait(0.2)

    def _upload(self, contents):
        body = {"zoneID": {"zoneName": self.zone}, "tokens": [{"recordType": "Entry", "fieldName": "asset"}]}

        def upload(node):
            # A new URL each time, and from any node.
            url = self.insist(lambda issuer: self.call(issuer, "assets/upload", body)).json["tokens"][0]["url"]
            reply = self.transfer(node, "upload", urlsplit(url).path, contents)
            self.ledger.count("uploads that failed" if isinstance(reply, str) else "uploads")
            return reply

        return self.insist(upload).json["singleFile"]

    def _save(self, name, fields):
        entry = {"recordName": name, "recordType": "Entry", "fields": fields}
        counter = {"recordName": COUNTER, "recordType": "Counter", "fields": {"entries": {"increment": 1}}}
        operations = [
            {"operationType": "forceReplace", "record": entry},
            {"operationType": "forceUpdate", "record": counter},
        ]
        body = {"zoneID": {"zoneName": self.zone}, "requestID": name, "operations": operations}
        may_be_stored = False
        for node in self.attempts():
            reply = self.call(node, "records/modify", body)
            if not isinstance(reply, str):
                return self._acknowledge(node, reply.json["records"])
            may_be_stored |= reply == "unknown"
            # Some are left at that, to check that a refusal stores nothing.
            if not may_be_stored and self.random.random() < 0.5:
                self.ledger.refused[self.zone].add(name)
                return None

    def _acknowledge(self, node, records):
        if any("serverErrorCode" in record for record in records):
            self.ledger.violate("a wrong error", f"a write got {records}")
            return None
        self.ledger.acknowledged[self.zone].add(version(records[0]))
        self.ledger.count("writes", self, node)
        return records[0]

    def _read_back(self, saved):
        body = {"zoneID": {"zoneName": self.zone}, "records": [{"recordName": saved["recordName"]}]}
        reply = self.call(next(self.attempts()), "records/lookup", body)
        if isinstance(reply, str):
            return
        self.ledger.count("lookups")
        if (found := reply.json["records"][0]).get("recordChangeTag") != saved["recordChangeTag"]:
            self.ledger.violate("a stale read", f"{version(saved)} was read as {found}")


class Device(Client):
    def __init__(self, name, load, zone, seconds):
        super().__init__(name, load, zone, seconds)
        self.tags = {}
        self._token = None
        self._counted = 0

    def step(self):
        entry = {"zoneID": {"zoneName": self.zone}} | ({"syncToken": self._token} if self._token else {})
        body = {"zones": [entry], "resultsLimit": 50, "wait": 1}
        page = self.insist(lambda node: self.call(node, "changes/zone", body)).json["zones"][0]
        error = page.get("serverErrorCode")
        if not error:
            self._apply(page)
        elif error != "TRY_AGAIN_LATER":
            self.ledger.violate("an expired token" if "expiry" in page else "a wrong error", f"a fetch got {page}")
            self.tags, self._token = {}, None

    def _apply(self, page):
        for record in page["records"]:
            name, tag = version(record)
            self.tags[name] = tag
            self.ledger.shown[self.zone].add((name, tag))
            if name == COUNTER:
                self._counted = record["fields"]["entries"]["value"]
            elif path := download_path(record):
                self._download(name, path)
        self._token = page["syncToken"]
        self.ledger.count("pages", self)
        if not page["moreComing"] and self._counted != len(self.tags) - 1:
            self.ledger.violate("a device's copy is wrong", f"{len(self.tags) - 1} entries, counted as {self._counted}")

    def _download(self, name, path):
        reply = self.transfer(next(self.attempts()), "download", path)
        if not isinstance(reply, str):
            self.ledger.count("downloads")
            if reply.body != asset_of(name):
                self.ledger.violate("a wrong asset", name)
