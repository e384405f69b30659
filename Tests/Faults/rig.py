"""A server with one user, and batches whose presence in a store can be checked afterwards."""

import collections
import http.client
import json
import os
import random
import subprocess
import sys
from urllib.parse import urlsplit

from served import TOOL, Served

IS_FULL = os.environ.get("FAULTS") == "full"
SEED = int(os.environ.get("ZONELOG_SEED", "1"))
ZONE = {"zoneName": "Zone"}
PARTS = 3


def size(quick, full):
    return full if IS_FULL else quick


def report(text):
    print(f"\n{text}", file=sys.stderr)


class Refused(Exception):
    def __init__(self, reply):
        super().__init__(reply)
        self.code = reply["zoneLogCode"]


class Rig(Served):
    def __init__(self):
        super().__init__()
        self.store = os.path.realpath(self.store)
        self.log = os.path.join(self.directory, "log")
        self.token = self.run("credential", "user", "local")
        self.run("zones", "--create", ZONE["zoneName"])

    def preload(self, **faults):
        """Later commands run under the shim, or without it if there are no faults."""
        shim = {
            "LD_PRELOAD": os.path.abspath(os.environ["FAULT_SHIM"]),
            "FAULT_ROOT": self.store,
            "FAULT_LOG": self.log,
        }
        self.environment = {**os.environ, **shim, **faults} if faults else None

    def request(self, method, url, body=None):
        connection = http.client.HTTPConnection("127.0.0.1", urlsplit(self.url).port, timeout=120)
        try:
            connection.request(method, urlsplit(url).path, body, {"Authorization": f"Bearer {self.token}"})
            response = connection.getresponse()
            reply = response.read()
        finally:
            connection.close()
        if response.status != 200:
            raise Refused(json.loads(reply))
        return reply

    def call(self, route, **members):
        body = json.dumps({"zoneID": ZONE, **members})
        return json.loads(self.request("POST", f"/database/1/c/development/private/{route}", body))

    def write(self, name, with_asset=False, padding=300):
        """One commit. It creates the batch's own records, and updates one that gives compaction something to drop."""
        records = {f"{name}.{part}": {"text": {"value": text_of(name, padding)}} for part in range(PARTS)}
        if with_asset:
            url = self.call("assets/upload", tokens=[{}])["tokens"][0]["url"]
            records[f"{name}.0"]["file"] = {
                "value": json.loads(self.request("POST", url, asset_of(name)))["singleFile"]
            }
        records[f"busy{len(name) % 3}"] = {"text": {"value": name}}
        operations = [
            {"operationType": "forceUpdate", "record": {"recordName": key, "recordType": "Note", "fields": fields}}
            for key, fields in records.items()
        ]
        reply = self.call("records/modify", operations=operations, desiredKeys=[])
        assert "syncToken" in reply, reply

    def query(self, number):
        """Each of these starts building an index, the first time."""
        comparator = ["EQUALS", "CONTAINS_ANY_TOKENS", "BEGINS_WITH"][number % 3]
        test = {"fieldName": "text", "comparator": comparator, "fieldValue": {"value": "word"}}
        sort = [[], [{"systemFieldName": "modifiedTimestamp"}], [{"fieldName": "text", "ascending": False}]][
            number // 3 % 3
        ]
        self.call("records/query", query={"recordType": "Note", "filterBy": [test], "sortBy": sort})


def text_of(name, length):
    return f"{name} word " * (length // (len(name) + 6) + 1)


def asset_of(name):
    return random.Random(name).randbytes(5_000)


def zonelog(*arguments):
    """The status is None if it had to be stopped."""
    try:
        done = subprocess.run(
            [TOOL, *arguments], capture_output=True, timeout=30, env={**os.environ, "SWIFT_BACKTRACE": "enable=no"}
        )
    except subprocess.TimeoutExpired:
        return None, "", ""
    return done.returncode, done.stdout.decode(errors="replace"), done.stderr.decode(errors="replace")


def flaw(store, acknowledged):
    """What is wrong with a store, or None. `verify` reads every asset too."""
    for command in (["verify", store], ["show", store, ZONE["zoneName"], "--json", "--keys", "none"]):
        status, output, errors = zonelog(*command)
        if status != 0:
            return f"{command[0]} ended with {status}: {errors}"
    names = [record["recordName"] for line in output.splitlines() for record in json.loads(line)["records"]]
    counts = collections.Counter(name.split(".")[0] for name in names if "." in name)
    if partial := [name for name, count in counts.items() if count != PARTS]:
        return f"partial: {partial}"
    if missing := set(acknowledged) - set(counts):
        return f"acknowledged and missing: {sorted(missing)[:5]}"
    return None


def write_files(directory, files):
    for name, contents in files.items():
        os.makedirs(os.path.dirname(directory + name), exist_ok=True)
        with open(directory + name, "wb") as file:
            file.write(contents)
