"""Good requests for every operation of the OpenAPI document, which leave a store with something of each kind in it."""

from urllib.parse import urlsplit

RULES = '[{"name": "few", "recordType": "Note", "operations": ["update"], "require": "$new.likes != 13"}]'
ZONE = {"zoneID": {"zoneName": "Notes"}}
PACKED = "application/vnd.zonelog.packed"


def operations(kind, key, *items):
    return {"operations": [{"operationType": kind, key: item} for item in items]}


def records(kind, *items, **more):
    return {**ZONE, **operations(kind, "record", *items), **more}


def note(name, **fields):
    return {"recordName": name, "recordType": "Note", "fields": fields}


def steps(url):
    return urlsplit(url).path.split("/")[2:]


def tour(send):
    """Returns values that lead somewhere, by the key that takes them. `send` returns the reply's JSON."""
    send("modifyZones", operations("create", "zone", ZONE, {"zoneID": {"zoneName": "Gone"}}))
    start = send("fetchToken", ZONE)["syncToken"]
    before = send("fetchToken", {})["syncToken"]
    send("modifyZones", operations("purge", "zone", {"zoneID": {"zoneName": "Gone"}}))
    push = notifications(send)
    asset = assets(send)
    link = writes(send, asset)
    reads(send, start, before)
    for _ in range(3):
        assert send("pollNotifications", secret=push)
    send("requestDownloadURLs", {**ZONE, "assets": [asset]})
    (copy,) = send("rereferenceAssets", {**ZONE, "assets": [{"recordName": "a", "fieldName": "photo"}]})["assets"]
    secret, name, _ = steps(copy["downloadURL"])
    for headers in {}, {"Range": "bytes=1-2"}:
        send("download", secret=secret, asset=name, fileName="a.txt", headers=headers)
    for operation in "resolveShares", "acceptShares":
        send(operation, {"shortGUIDs": [{"value": link, "shouldFetchRootRecord": True}]}, user="bo")
    send("listZones", user="bo", database="shared")
    the_rest(send)
    return {
        "zoneName": ["Notes"],
        "ownerRecordName": ["ann"],
        "userRecordName": ["ann", "bo"],
        "recordType": ["Note"],
        "recordName": ["a", "b", "c", "share"],
        "fieldName": ["text", "likes", "tags", "place", "photo"],
        "subscriptionID": ["query", "zone"],
        "predicate": ["likes > %@", "TRUEPREDICATE"],
        **dict.fromkeys(["syncToken", "ifUnexpired", "at", "since", "until"], [start]),
    }


def notifications(send):
    info = {"alertBody": "New", "shouldBadge": True, "soundName": "ping", "additionalFields": ["text"]}
    query = {"query": {"recordType": "Note"}, "firesOn": ["create"], "notificationInfo": info}
    kinds = {"query": {**ZONE, **query}, "zone": ZONE, "database": {}}
    saved = [{"subscriptionID": kind, "subscriptionType": kind, **more} for kind, more in kinds.items()]
    send("modifySubscriptions", operations("create", "subscription", *saved, {**saved[2], "subscriptionID": "gone"}))
    send("modifySubscriptions", operations("delete", "subscription", {"subscriptionID": "gone"}))
    send("lookUpSubscriptions", {"subscriptions": [{"subscriptionID": "query"}]})
    send("listSubscriptions")
    send("listSubscriptionsByPost", {})
    for create, register in ("createToken", "registerToken"), ("createDeviceToken", "registerDeviceToken"):
        token = send(create, {"apnsEnvironment": "production"})["apnsToken"]
        (secret,) = steps(send(register, {"apnsToken": token})["webcourierURL"])
    return secret


def assets(send):
    (place,) = send("requestUploadURLs", {**ZONE, "tokens": [{"recordName": "a", "fieldName": "photo"}]})["tokens"]
    (secret,) = steps(place["url"])
    send("uploadByPut", b"some bytes", secret=secret)
    return send("upload", b"other bytes", secret=secret)["singleFile"]


def writes(send, asset):
    values = {
        "text": ("STRING", "hello"),
        "likes": ("INT64", 1),
        "score": ("DOUBLE", 0.5),
        "due": ("TIMESTAMP", 1700000000000),
        "data": ("BYTES", "aGk="),
        "place": ("LOCATION", {"latitude": 1, "longitude": 2, "altitude": 3, "timestamp": 1700000000000}),
        "photo": ("ASSETID", asset),
        "tags": ("STRING_LIST", ["x", "y"]),
    }
    first = note("a", **{key: {"type": kind, "value": value} for key, (kind, value) in values.items()})
    owned = note("e", owner={"type": "REFERENCE", "value": {"recordName": "d", "action": "DELETE_SELF"}})
    child = {**note("b"), "parent": {"recordName": "a"}}
    send("modifyRecords", records("create", first, child, note("d"), owned, requestID="first"))
    send("modifyRecords", records("forceDelete", {"recordName": "d"}))
    changes = note("a", likes={"increment": 1}, tags={"add": ["z"]}), note("b", tags={"remove": ["x"]})
    send("modifyRecords", records("forceUpdate", *changes))
    refused = send("modifyRecords", records("forceUpdate", note("a", likes={"value": 13}), note("b")), fails=True)
    assert refused["records"][0]["rule"] == "few"
    assert "serverRecord" in send("modifyRecords", records("create", note("a")), fails=True)["records"][0]
    guest = {"userIdentity": {"lookupInfo": {"userRecordName": "bo"}}, "permission": "READ_WRITE"}
    share = {"recordName": "share", "recordType": "cloudkit.share", "forRecord": {"recordName": "a"}}
    return send("modifyRecords", records("create", {**share, "participants": [guest]}))["records"][0]["shortGUID"]


def reads(send, start, before):
    liked = {"fieldName": "likes", "comparator": "GREATER_THAN", "fieldValue": {"value": 0}}
    for spelling in {}, {"exactDates": True, "numbersAsStrings": True, "resultsLimit": 1}:
        asked = {**ZONE, **spelling}
        send("queryRecords", {**asked, "query": {"recordType": "Note"}})
        send("queryRecords", {**asked, "query": {"recordType": "Note", "filterBy": [liked]}, "explain": True})
        send("listRecords", asked)
        send("backfill", asked)
        send("fetchRecordChanges", {**asked, "syncToken": start, "includeShares": True})
        send("fetchZoneChanges", {**spelling, "zones": [ZONE]})
        send("fetchHistory", {**asked, "includePrevious": True})
    send("fetchRecordChanges", ZONE, headers={"Accept": PACKED})
    send("lookUpRecords", {**ZONE, "records": [{"recordName": "a"}, {"recordName": "share"}], "exactDates": True})
    send("fetchActivity", {**ZONE, "buckets": 2})
    send("fetchHistory", {**ZONE, "byUser": "ann", "changedKeys": ["likes"]})
    as_ann = {"user": "admin", "query": {"asUser": "ann"}}
    send("listRecords", {**ZONE, "seenBy": "bo"}, **as_ann)
    for name, body in [("fetchShareHistory", ZONE), ("previewRevert", {**ZONE, "since": 0})]:
        send(name, body, fails=True)
        send(name, body, **as_ann)
    send("fetchDatabaseChanges", {"syncToken": before})
    send("fetchChangedZones", {"metaSyncToken": before})
    send("lookUpZones", {"zones": [ZONE["zoneID"]]})
    send("listZonesByPost", {"callID": "one"}, query={"callID": "one"})


def the_rest(send):
    send("discoverUsers", {"lookupInfos": [{"userRecordName": "bo"}]})
    send("lookUpUsersByName", {"users": [{"userRecordName": "bo"}]})
    send("lookUpUsersByEmail", {"users": [{"emailAddress": "bo@example.org"}]})
    for operation in "fetchCaller", "fetchCurrentUser", "lookUpContacts":
        send(operation)
        send(operation + "ByPost", {})
    for operation in "signIn", "checkHealth", "fetchMetrics", "fetchOpenAPI", "findConsole", "fetchConsole":
        send(operation)
    for file in "style.css", "main.js":
        send("fetchConsoleFile", file=file)
    for operation in "listUsers", "fetchSchema":
        send(operation, user="admin")
    send("listZones", user="nobody", fails=True)
