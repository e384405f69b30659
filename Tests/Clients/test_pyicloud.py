"""Zones, records, queries, feeds and assets, through pyicloud."""

import random
from datetime import datetime, timedelta, timezone

from pyicloud.common.cloudkit import (
    CKErrorItem,
    CKModifyOperation,
    CKQueryObject,
    CKRecord,
    CKTombstoneRecord,
    CKZoneChangesZoneReq,
    CKZoneIDReq,
    CKZoneModifyOperation,
)
from pyicloud.common.cloudkit.client import CloudKitZoneNotFoundError

from pyicloud_rig import ServerTest, base64_text, field, operation, values


def where(key, comparator, type, value):
    return {"fieldName": key, "comparator": comparator, "fieldValue": field(type, value)}


def names(records):
    return [record.recordName for record in records]


class ZoneTests(ServerTest):
    def custom_zones(self):
        return sorted({zone.zoneID.zoneName for zone in self.client.zones_list().zones} - {"_defaultZone"})

    def test_create_and_list(self):
        created = self.modify_zone("create", "Photos").zoneID
        self.assertEqual(
            (created.zoneName, created.ownerRecordName, created.zoneType), ("Photos", self.user, "REGULAR_CUSTOM_ZONE")
        )
        self.assertEqual(self.custom_zones(), ["Notes", "Photos"])
        types = {zone.zoneID.zoneName: zone.zoneID.zoneType for zone in self.client.zones_list().zones}
        self.assertEqual(types["_defaultZone"], "DEFAULT_ZONE")

    def test_creating_again_keeps_the_records(self):
        self.save("create", "n", title="Milk")
        self.create_zone("Notes")
        self.assertEqual(values(self.fetch("n")), {"title": "Milk"})

    def test_delete(self):
        self.save("create", "n")
        deleted = self.modify_zone("delete", "Notes")
        self.assertEqual((deleted.zoneID.zoneName, deleted.deleted), ("Notes", True))
        self.assertEqual(self.custom_zones(), [])
        self.create_zone("Notes")
        self.assert_absent("n")

    def test_a_missing_zone_has_its_own_error(self):
        with self.assertRaises(CloudKitZoneNotFoundError):
            self.modify_zone("delete", "Nowhere")
        with self.assertRaises(CloudKitZoneNotFoundError):
            self.client.lookup(["n"], zone_id=CKZoneIDReq(zoneName="Nowhere"))
        with self.assertRaises(CloudKitZoneNotFoundError) as raised:
            self.client.changes(zone_req=CKZoneChangesZoneReq(zoneID={"zoneName": "Nowhere"}))
        self.assertEqual(raised.exception.zone_name, "Nowhere")


class ModifyTests(ServerTest):
    def test_create(self):
        self.save("create", "folder", type="Folder")
        note = self.save("create", "n", parent="folder", title="Milk")
        self.assertIsInstance(note, CKRecord)
        self.assertEqual((note.recordName, note.recordType, note.parent.recordName), ("n", "Note", "folder"))
        self.assertEqual(values(note), {"title": "Milk"})
        self.assertEqual(note.created.userRecordName, self.user)
        self.assertAlmostEqual(note.created.timestamp, datetime.now(timezone.utc), delta=timedelta(minutes=1))
        self.assertEqual(self.fetch("n").recordChangeTag, note.recordChangeTag)

    def test_updates_keep_other_fields_and_replacements_clear_them(self):
        kept, cleared = {"title": "Eggs", "rank": 1}, {"title": "Eggs"}
        outcomes = {"update": kept, "forceUpdate": kept, "replace": cleared, "forceReplace": cleared}
        for kind, expected in outcomes.items():
            with self.subTest(kind):
                old_tag = self.save("create", kind, title="Milk", rank=1).recordChangeTag
                saved = self.save(kind, kind, tag=None if kind.startswith("force") else old_tag, title="Eggs")
                self.assertEqual(values(saved), expected)
                self.assertEqual(values(self.fetch(kind)), expected)
                self.assertNotIn(saved.recordChangeTag, (old_tag, None))

    def test_forced_saves_create_what_is_absent(self):
        for kind in ("forceUpdate", "forceReplace"):
            with self.subTest(kind):
                self.save(kind, kind, title="Milk")
                self.assertEqual(values(self.fetch(kind)), {"title": "Milk"})

    def test_none_clears_a_field(self):
        self.save("create", "n", title="Milk", rank=1)
        # pyicloud leaves out whatever is None, so this arrives as a type with no value.
        self.save("forceUpdate", "n", title=field("STRING", None))
        self.assertEqual(values(self.fetch("n")), {"rank": 1})

    def test_deletions(self):
        for kind in ("delete", "forceDelete"):
            with self.subTest(kind):
                tag = self.save("create", kind).recordChangeTag
                deleted = self.save(kind, kind, tag=tag if kind == "delete" else None)
                self.assertIsInstance(deleted, CKTombstoneRecord)
                self.assertEqual(deleted.recordName, kind)
                self.assert_absent(kind)

    def test_every_value_type(self):
        place = {"latitude": 51.5, "longitude": -0.125, "altitude": 11.0, "timestamp": 1_700_000_000_000}
        samples = {
            "STRING": ['"quoted" \\ <b>\n\u0000 é 日本語 🦆', ""],
            "INT64": [2**63 - 1, -(2**63), 2**53 + 1],
            "DOUBLE": [0.1, 2.0, -1.7976931348623157e308, 5e-324],
            "TIMESTAMP": [1_700_000_000_125, -86_400_000],
            "BYTES": [base64_text(bytes(range(256))), ""],
            "LOCATION": [place, {"latitude": -90.0, "longitude": 180.0}],
            "REFERENCE": [{"recordName": "target", "action": action} for action in ("NONE", "DELETE_SELF", "VALIDATE")],
        }
        fields = {}
        for type, members in samples.items():
            fields.update({f"{type}_{index}": field(type, member) for index, member in enumerate(members)})
            fields[f"{type}_list"] = field(f"{type}_LIST", members)
            fields[f"{type}_empty"] = field(f"{type}_LIST", [])
        self.save("create", "target")
        saved = self.save("create", "n", type="Sampler", **fields)

        self.maxDiff = None
        for record in (saved, self.fetch("n")):
            returned = {key: value.model_dump(mode="json", exclude_none=True) for key, value in record.fields.items()}
            self.assertEqual(returned, fields)
        self.assertEqual(saved.fields.get_value("BYTES_0"), bytes(range(256)))
        self.assertEqual(saved.fields.get_value("TIMESTAMP_1"), datetime(1969, 12, 31, tzinfo=timezone.utc))

    def test_a_stale_tag_conflicts(self):
        stale = self.save("create", "n", title="Milk").recordChangeTag
        current = self.save("update", "n", tag=stale, title="Eggs").recordChangeTag
        for kind in ("update", "replace", "delete"):
            with self.subTest(kind):
                (item,) = self.refused(operation(kind, "n", tag=stale, title="Tea"))
                self.assertEqual((item["recordName"], item["serverErrorCode"]), ("n", "CONFLICT"))
                self.assertEqual(CKRecord.model_validate(item["serverRecord"]).recordChangeTag, current)
                self.assertEqual(values(self.fetch("n")), {"title": "Eggs"})

    def test_an_atomic_batch_fails_whole(self):
        self.save("create", "taken")
        items = self.refused(*(operation("create", name) for name in ("before", "taken", "after")), atomic=True)
        self.assertEqual(
            [(item["recordName"], item["serverErrorCode"]) for item in items],
            [("before", "ATOMIC_ERROR"), ("taken", "CONFLICT"), ("after", "ATOMIC_ERROR")],
        )
        self.assert_absent("before")
        self.assert_absent("after")

    def test_other_batches_fail_item_by_item(self):
        self.save("create", "taken")
        items = self.refused(operation("create", "taken"), operation("create", "new", title="Milk"), atomic=False)
        self.assertEqual([item.get("serverErrorCode") for item in items], ["CONFLICT", None])
        self.assertEqual(values(self.fetch("new")), {"title": "Milk"})


class LookupTests(ServerTest):
    def test_a_miss_keeps_its_place(self):
        self.modify(operation("create", "a", rank=1), operation("create", "b", rank=2))
        second, miss, first = self.client.lookup(["b", "missing", "a"], zone_id=self.zone).records
        self.assertEqual((values(first), values(second)), ({"rank": 1}, {"rank": 2}))
        self.assertIsInstance(miss, CKErrorItem)
        self.assertEqual((miss.recordName, miss.serverErrorCode), ("missing", "NOT_FOUND"))

    def test_desired_keys(self):
        self.save("create", "n", title="Milk", rank=1)
        (note,) = self.client.lookup(["n"], zone_id=self.zone, desired_keys=["rank", "unheardOf"]).records
        self.assertEqual(values(note), {"rank": 1})


class QueryTests(ServerTest):
    def setUp(self):
        super().setUp()

        def note(name, title, rank, tags, folder):
            link = field("REFERENCE", {"recordName": folder, "action": "NONE"})
            return operation("create", name, title=title, rank=rank, tags=field("STRING_LIST", tags), folder=link)

        self.modify(
            note("a", "green tea", 3, ["drink", "hot"], "home"),
            note("b", "milk", 1, ["drink"], "work"),
            note("c", "green beans", 5, ["food", "hot"], "home"),
            note("d", "bread", 2, ["food"], "work"),
            note("e", "black tea", 3, ["drink"], "work"),
            operation("create", "home", type="Folder", title="milk", rank=3),
        )

    def query(self, *filters, sort=None, **options):
        query = CKQueryObject(recordType="Note", filterBy=list(filters) or None, sortBy=sort)
        return self.client.query(query=query, zone_id=None if options.get("zone_wide") else self.zone, **options)

    def test_filters(self):
        for *filters, expected in [
            ("abcde",),
            (where("title", "EQUALS", "STRING", "milk"), "b"),
            (where("rank", "NOT_EQUALS", "INT64", 3), "bcd"),
            (where("rank", "LESS_THAN", "INT64", 3), "bd"),
            (where("rank", "LESS_THAN_OR_EQUALS", "INT64", 3), "abde"),
            (where("rank", "GREATER_THAN", "INT64", 3), "c"),
            (where("rank", "GREATER_THAN_OR_EQUALS", "INT64", 3), "ace"),
            (where("title", "IN", "STRING_LIST", ["milk", "bread", "jam"]), "bd"),
            (where("title", "NOT_IN", "STRING_LIST", ["milk", "bread"]), "ace"),
            (where("title", "BEGINS_WITH", "STRING", "green"), "ac"),
            (where("title", "CONTAINS_ALL_TOKENS", "STRING", "tea green"), "a"),
            (where("title", "CONTAINS_ANY_TOKENS", "STRING", "tea green"), "ace"),
            (where("tags", "LIST_CONTAINS", "STRING", "hot"), "ac"),
            (where("folder", "EQUALS", "REFERENCE", {"recordName": "work"}), "bde"),
            (where("rank", "EQUALS", "INT64", 3), where("title", "BEGINS_WITH", "STRING", "b"), "e"),
            (where("rank", "EQUALS", "INT64", 4), ""),
        ]:
            with self.subTest(filters):
                self.assertCountEqual(names(self.query(*filters).records), expected)

    def test_sort(self):
        order = [{"fieldName": "rank", "ascending": False}, {"fieldName": "title", "ascending": True}]
        self.assertEqual(names(self.query(sort=order).records), list("ceadb"))

    def test_paging(self):
        pages, marker = [], None
        for _ in range(3):
            page = self.query(sort=[{"fieldName": "title"}], results_limit=2, continuation=marker)
            pages.append(names(page.records))
            marker = page.continuationMarker
        self.assertEqual(pages, [["e", "d"], ["c", "a"], ["b"]])
        self.assertIsNone(marker)

    def test_desired_keys(self):
        (note,) = self.query(where("rank", "EQUALS", "INT64", 1), desired_keys=["title"]).records
        self.assertEqual(values(note), {"title": "milk"})

    def test_zone_wide(self):
        self.modify(operation("create", "z", rank=4), zone=self.create_zone("Archive"))
        search = where("rank", "GREATER_THAN", "INT64", 3)
        self.assertEqual(names(self.query(search).records), ["c"])
        found = self.query(search, sort=[{"fieldName": "rank"}], zone_wide=True).records
        self.assertEqual(names(found), ["z", "c"])
        self.assertEqual([note.zoneID.zoneName for note in found], ["Archive", "Notes"])


class FeedTests(ServerTest):
    def pages(self, token=None, limit=None, **options):
        request = CKZoneChangesZoneReq(zoneID={"zoneName": "Notes"}, syncToken=token, **options)
        return list(self.client.iter_changes(zone_req=request, results_limit=limit))

    def test_zone_changes_come_in_pages(self):
        for rank in range(7):
            self.save("create", f"n{rank}", rank=rank)
        pages = self.pages(limit=3)
        self.assertEqual([(len(page.records), page.moreComing) for page in pages], [(3, True), (3, True), (1, False)])
        self.assertEqual([values(note) for page in pages for note in page.records], [{"rank": n} for n in range(7)])
        self.assertEqual({page.zoneID.zoneName for page in pages}, {"Notes"})
        (after,) = self.pages(pages[-1].syncToken)
        self.assertEqual(after.records, [])

    def test_a_token_leads_to_later_saves_and_tombstones(self):
        owner = field("REFERENCE", {"recordName": "deleted", "action": "DELETE_SELF"})
        self.modify(*(operation("create", name) for name in ("untouched", "edited", "deleted")))
        self.save("create", "owned", owner=owner)
        token = self.pages()[-1].syncToken
        self.save("forceUpdate", "edited", title="Milk")
        self.save("forceUpdate", "edited", title="Eggs")
        self.save("forceDelete", "deleted")

        (page,) = self.pages(token)
        self.assertCountEqual(
            [(change.recordName, type(change)) for change in page.records],
            [("edited", CKRecord), ("deleted", CKTombstoneRecord), ("owned", CKTombstoneRecord)],
        )
        self.assertEqual(values(page.records[0]), {"title": "Eggs"})

    def test_desired_types_and_keys(self):
        self.modify(operation("create", "n", title="Milk", rank=1), operation("create", "f", type="Folder", rank=2))
        (page,) = self.pages(desiredRecordTypes=["Note"], desiredKeys=["rank"])
        self.assertEqual([(note.recordName, values(note)) for note in page.records], [("n", {"rank": 1})])

    def test_a_query_gives_a_token_for_the_feed(self):
        self.save("create", "earlier")
        token = self.client.query_sync_token(query=CKQueryObject(recordType="Note"), zone_id=self.zone)
        self.save("create", "later")
        (page,) = self.pages(token)
        self.assertEqual(names(page.records), ["later"])

    def test_database_changes(self):
        def changes(token):
            page = self.client.database_changes(sync_token=token)
            self.assertIs(page.moreComing, False)
            return {zone.zoneID.zoneName: zone.deleted for zone in page.zones}, page.syncToken

        self.create_zone("Quiet")
        self.create_zone("Doomed")
        zones, token = changes(None)
        self.assertEqual(zones, {"Notes": False, "Quiet": False, "Doomed": False})
        self.save("create", "n")
        self.modify_zone("delete", "Doomed")
        zones, token = changes(token)
        self.assertEqual(zones, {"Notes": False, "Doomed": True})
        self.assertEqual(changes(token)[0], {})

    def test_database_changes_come_in_pages(self):
        # pyicloud cannot ask for smaller pages than the default of 200.
        created = [f"zone-{number}" for number in range(200)]
        self.client.zones_modify(
            [CKZoneModifyOperation(operationType="create", zone={"zoneID": {"zoneName": name}}) for name in created]
        )
        first = self.client.database_changes()
        second = self.client.database_changes(sync_token=first.syncToken)
        self.assertEqual((first.moreComing, second.moreComing), (True, False))
        self.assertCountEqual([zone.zoneID.zoneName for zone in first.zones + second.zones], ["Notes", *created])


class AssetTests(ServerTest):
    # The rest is random, so that a chunk which was repeated or out of order would show.
    CONTENT = bytes(range(256)) + random.Random(1).randbytes(1_500_001)

    def upload(self, data, key="file"):
        return self.client.upload_asset(
            record_type="Note", field_name=key, record_name="n", data=data, zone_id=self.zone
        )

    def assert_holds(self, asset, data):
        self.assertEqual(asset.size, len(data))
        # The URL is its own credential: pyicloud adds no token to it.
        self.assertEqual(self.client.download_asset_bytes(asset.downloadURL), data)

    def test_round_trip(self):
        saved = self.save("create", "n", file=field("ASSETID", self.upload(self.CONTENT)))
        self.assert_holds(saved.fields.file.value, self.CONTENT)
        asset = self.fetch("n").fields.file.value
        self.assert_holds(asset, self.CONTENT)
        self.assertIn("${f}", asset.downloadURL)
        chunks = self.client.download_asset_stream(asset.downloadURL.replace("${f}", "photo.jpg"))
        self.assertEqual(b"".join(chunks), self.CONTENT)

    def test_a_fetched_record_can_be_saved_back(self):
        self.save("create", "n", title="Milk", file=field("ASSETID", self.upload(self.CONTENT)))
        for kind in ("update", "replace"):
            with self.subTest(kind):
                fetched = self.fetch("n").model_dump(mode="json", exclude_none=True, warnings=False)
                fetched["fields"]["title"]["value"] = kind
                self.modify(CKModifyOperation(operationType=kind, record=fetched))
                note = self.fetch("n")
                self.assertEqual(note.fields.title.value, kind)
                self.assert_holds(note.fields.file.value, self.CONTENT)

    def test_a_list_of_assets_in_the_feed(self):
        contents = [b"\x00\xff", b"", b"third"]
        self.save("create", "n", files=field("ASSETID_LIST", [self.upload(data, "files") for data in contents]))
        (page,) = self.client.changes(zone_req=CKZoneChangesZoneReq(zoneID={"zoneName": "Notes"})).zones
        for asset, data in zip(page.records[0].fields.files.value, contents, strict=True):
            self.assert_holds(asset, data)
