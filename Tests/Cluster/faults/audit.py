"""Compares the ledger with what the nodes hold, once the clients have stopped. It adds to the ledger's violations."""

import collections

from .clients import COUNTER, asset_of, download_path
from .ledger import version


def audit(load, nodes):
    """The first node's history is taken for the truth."""
    for zone, token in load.tokens.items():
        copies = [_fetch(node, zone, token) for node in nodes]
        digests = [digest for _, digest in copies]
        if len(set(digests)) != 1:
            load.ledger.violate("the nodes differ", f"{zone} has the digests {digests}")
        for node, (records, _) in zip(nodes, copies, strict=True):
            _check_copy(load, zone, node, records)
        _check_history(load.ledger, zone, list(_commits(nodes[0], zone, token)))
    for node in nodes:
        if (verified := node.attempt("verify")).returncode != 0:
            load.ledger.violate("a damaged store", verified.stdout + verified.stderr)


def _check_copy(load, zone, node, records):
    ledger, tags = load.ledger, dict(map(version, records.values()))
    if (counted := records[COUNTER]["fields"]["entries"]["value"]) != len(records) - 1:
        ledger.violate("a wrong counter", f"{node.url} counts {counted} of {len(records) - 1} entries")
    for device in load.devices:
        if device.zone == zone and device.tags != tags:
            ledger.violate("a device's copy is wrong", f"{device.name} differs from {node.url}")
    for name, record in records.items():
        if (path := download_path(record)) and node.get(path).body != asset_of(name):
            ledger.violate("a wrong asset", f"{name} on {node.url}")


def _check_history(ledger, zone, commits):
    stored = {version(event["record"]) for commit in commits for event in commit["events"]}
    requests = collections.Counter(commit["requestID"] for commit in commits if "requestID" in commit)
    acknowledged = {name for name, _ in ledger.acknowledged[zone]}
    for kind, culprits in {
        "an acknowledged commit is lost": ledger.acknowledged[zone] - stored,
        "a commit is doubled": {name for name, count in requests.items() if count > 1},
        "a commit that was shown is gone": ledger.shown[zone] - stored,
        "a refused commit is stored": ledger.refused[zone] & requests.keys(),
        "a stored commit was never acknowledged": requests.keys() - acknowledged - ledger.refused[zone],
    }.items():
        for culprit in sorted(culprits):
            ledger.violate(kind, culprit)


def _fetch(node, zone, token):
    """The zone's records by name, and its digest."""
    records, entry = {}, {"zoneID": {"zoneName": zone}}
    while True:
        page = _call(node, "changes/zone", token, {"zones": [entry], "resultsLimit": 5_000})["zones"][0]
        records |= {record["recordName"]: record for record in page["records"]}
        if not page["moreComing"]:
            return records, page["digest"]
        entry["syncToken"] = page["syncToken"]


def _commits(node, zone, token):
    body = {"zoneID": {"zoneName": zone}}
    while True:
        page = _call(node, "changes/history", token, body)
        yield from page["commits"]
        if not page["moreComing"]:
            return
        body["since"] = page["syncToken"]


def _call(node, route, token, body):
    reply = node.call(route, token, body)
    assert reply.status == 200, reply
    return reply.json
