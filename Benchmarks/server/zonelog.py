"""Runs `zonelog serve` on a scratch store, and speaks its protocol. `CouchDB` has the same methods."""

import contextlib
import os
import subprocess
import tempfile
from urllib.parse import urlsplit

from connection import compact_json, last_string, request
from workload import PAGE_SIZE

DATABASE = "/database/1/iCloud.bench/development/private"
# One user makes every request, faster than the default limit allows.
REQUESTS_PER_SECOND = 1_000_000


class ZoneLog:
    name = "ZoneLog"

    def __init__(self, port, user_token, process_id):
        self.port = port
        self.process_id = process_id
        self._headers = f"Authorization: Bearer {user_token}\r\n"

    @classmethod
    @contextlib.contextmanager
    def running(cls, program):
        with tempfile.TemporaryDirectory(prefix="zonelog-") as directory:
            store = os.path.join(directory, "store")
            issued = subprocess.run([program, "credential", store, "user", "ann"], capture_output=True, text=True)
            if issued.returncode != 0:
                raise RuntimeError(issued.stderr)
            command = [program, "serve", store, "--port", "0", "--rate", str(REQUESTS_PER_SECOND)]
            with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
                try:
                    line = process.stdout.readline()
                    if not line.startswith("listening on "):
                        raise RuntimeError(f"ZoneLog did not start. It printed {line!r}.")
                    yield cls(urlsplit(line.split()[-1]).port, issued.stdout.strip(), process.pid)
                finally:
                    process.terminate()
                    process.communicate()

    def create_request(self, zone):
        creation = {"operationType": "create", "zone": {"zoneID": {"zoneName": zone}}}
        return self._post("zones/modify", {"operations": [creation]})

    def write_request(self, zone, documents):
        operations = [{"operationType": "create", "record": _record(document)} for document in documents]
        # CouchDB does not send the fields back either.
        return self._post("records/modify", {"zoneID": {"zoneName": zone}, "operations": operations, "desiredKeys": []})

    def names_written(self, reply):
        return [item["recordName"] for item in reply["records"] if "recordChangeTag" in item]

    def feed_request(self, zone, token, **options):
        entry = {"zoneID": {"zoneName": zone}, **({"syncToken": token} if token else {})}
        return self._post("changes/zone", {"zones": [entry], "resultsLimit": PAGE_SIZE, **options})

    def continuation(self, body):
        """The token that a page ends with, and whether more is coming."""
        return last_string(body, b"syncToken"), body.startswith(b'"moreComing":true', body.rfind(b'"moreComing":'))

    def changes(self, page):
        return page["zones"][0]["records"]

    def document(self, change):
        document = {key: field["value"] for key, field in change["fields"].items()}
        document.update(_id=change["recordName"], type=change["recordType"])
        if "chat" in document:
            document["chat"] = document["chat"]["recordName"]
        if "parent" in change:
            document["parent"] = change["parent"]["recordName"]
        return document

    def token_request(self, zone):
        return self._post("changes/token", {"zoneID": {"zoneName": zone}})

    def token(self, body):
        return last_string(body, b"syncToken")

    def _post(self, operation, body):
        return request("POST", f"{DATABASE}/{operation}", self._headers, compact_json(body))


def _record(document):
    fields = {key: {"value": document[key]} for key in ("author", "sentAt", "text")}
    record = {"recordName": document["_id"], "recordType": document["type"], "fields": fields}
    if "chat" in document:
        fields["chat"] = {"value": {"recordName": document["chat"], "action": "DELETE_SELF"}}
        record["parent"] = {"recordName": document["parent"]}
    return record
