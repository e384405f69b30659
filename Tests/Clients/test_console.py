"""Drives the console in headless Chromium, against `zonelog serve`."""

import json
import os
import re
import shutil
import unittest
import urllib.parse
import urllib.request

from playwright.sync_api import expect, sync_playwright

from served import Served

MARKUP = '<img src=x onerror="window.ran=1"><script>window.ran=1</script>'
MARKUP_USER = f"<b>eve</b>{MARKUP}"
MARKUP_ZONE = f"<i>zone</i>&a=#{MARKUP}"
MARKUP_NAME = f"<u>name</u>{MARKUP}"
LARGEST = 2**63 - 1
ASSET = bytes(range(256))


def save(name, type="Note", parent=None, **fields):
    fields = {key: value if isinstance(value, dict) else {"value": value} for key, value in fields.items()}
    record = {"recordName": name, "recordType": type, "fields": fields}
    if parent:
        record["parent"] = {"recordName": parent}
    return {"operationType": "forceUpdate", "record": record}


def delete(name):
    return {"operationType": "forceDelete", "record": {"recordName": name}}


def reference(name, action="NONE"):
    return {"value": {"recordName": name, "action": action}, "type": "REFERENCE"}


# A commit a day. They end at events 2, 3, 4, 6 and 8.
NOTES = [
    [save("list", "List", title="Shopping"), save("milk", parent="list", title="Milk", rank=1, list=reference("list"))],
    [save("eggs", title="Eggs", rank=2, note="free range")],
    [save("milk", title="Oat milk")],
    [save("bread", title="Bread", rank=3), save("jam", title="Jam", rank=4, on=reference("bread", "DELETE_SELF"))],
    [delete("bread")],
]


class ConsoleCase(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.served = Served()
        cls.addClassCleanup(cls.served.close)
        cls.fill_store()
        cls.admin_token = cls.served.run("credential", "admin")
        cls.served.start()

        chromium = shutil.which("chromium")
        if not chromium:
            raise RuntimeError("Chromium is not installed.")
        playwright = sync_playwright().start()
        cls.addClassCleanup(playwright.stop)
        cls.browser = playwright.chromium.launch(executable_path=chromium, chromium_sandbox=os.geteuid() != 0)
        cls.addClassCleanup(cls.browser.close)
        expect.set_options(timeout=20_000)

    def setUp(self):
        context = self.browser.new_context(
            viewport={"width": 1280, "height": 900}, permissions=["clipboard-read", "clipboard-write"]
        )
        self.addCleanup(context.close)
        self.page = context.new_page()
        self.refusals_expected = False
        # A breach of the content security policy is reported as a console error.
        self.errors = []
        self.page.on("console", lambda message: message.type == "error" and self.errors.append(message.text))
        self.page.on("pageerror", lambda error: self.errors.append(str(error)))

        self.panel = self.page.get_by_role("tabpanel")
        self.inspector = self.page.get_by_role("complementary", name="Record")
        self.slider = self.page.get_by_role("slider")
        self.commits = self.page.get_by_role("region", name="Commits")
        self.names = self.panel.locator("tbody td:first-child")

    def tearDown(self):
        # Chromium logs every reply with an error status.
        refusal = re.compile(r"Failed to load resource: .* status of 4\d\d")
        self.assertEqual([error for error in self.errors if not (self.refusals_expected and refusal.match(error))], [])

    def open(self, **route):
        route = {"token": self.admin_token, "user": "ann", "zone": "Notes", **route}
        self.page.goto(f"{self.served.url}/console/#{urllib.parse.urlencode(route)}")
        expect(self.panel).to_be_visible()

    def api(self, operation, body, user="ann"):
        request = urllib.request.Request(
            f"{self.served.url}/database/1/test/development/private/{operation}?asUser={user}",
            json.dumps(body).encode(),
            {"Authorization": f"Bearer {self.admin_token}"},
        )
        with urllib.request.urlopen(request) as response:
            return json.load(response)

    def modify(self, zone, *operations):
        reply = self.api("records/modify", {"zoneID": {"zoneName": zone}, "operations": operations})
        self.assertEqual([record for record in reply["records"] if "serverErrorCode" in record], [])

    def token(self, *arguments):
        return self.served.run("token", *arguments, "--user", "ann")

    def control(self, label):
        return self.page.get_by_label(label, exact=True)

    def click(self, name, role="button"):
        self.page.get_by_role(role, name=name, exact=True).click()

    def shown(self, label):
        return self.panel.locator(f'[data-label="{label}"] code')

    def tab_to(self, target):
        expect(target).to_be_visible()
        for _ in range(40):
            self.page.keyboard.press("Tab")
            if target.evaluate("element => element === document.activeElement"):
                return
        self.fail(f"The Tab key does not reach {target}.")


class ConsoleTests(ConsoleCase):
    @classmethod
    def fill_store(cls):
        def commit(user, zone, *batches):
            lines = [
                json.dumps({"operations": operations, "time": f"2024-03-{day:02}T09:00:00Z"})
                for day, operations in enumerate(batches, start=1)
            ]
            cls.served.run("modify", zone, "--user", user, "--device", "phone", input="\n".join(lines))

        commit("ann", "Notes", *NOTES)
        commit("ann", "Many", [save(f"item-{index:03}", "Item", index=index) for index in range(120)])
        commit("ann", "Tail", [save("first", title="First")])
        kinds = save(
            "kinds",
            "Kinds",
            big=LARGEST,
            bigs={"value": [-LARGEST, 2**53 + 1], "type": "INT64_LIST"},
            ratio=0.25,
            due={"value": 1_700_000_000_123, "type": "TIMESTAMP"},
            place={"value": {"latitude": 51.5, "longitude": -0.12}, "type": "LOCATION"},
            sly="invoice\u202efdp.exe\x1b",
        )
        commit("ann", "Values", [kinds])
        commit(MARKUP_USER, MARKUP_ZONE, [save(MARKUP_NAME, title=MARKUP)], [save(MARKUP_NAME, title=f"{MARKUP}!")])

        commit("ann", "Pruned", *NOTES)
        cls.served.run("erase", "Pruned", "eggs", "--user", "ann")
        cls.served.run("compact", "Pruned", "--before", "2", "--user", "ann")

        share = cls.served.run("share", "Notes", "--user", "ann", "--root", "list", "--invite", "bo", "--json")
        cls.served.run("accept", json.loads(share)["link"], "--user", "bo")

    def expect_point(self, sequence, names):
        expect(self.slider).to_have_attribute("aria-valuenow", str(sequence))
        expect(self.names).to_have_text(names)

    # Signing in

    def test_the_printed_link_signs_in_and_leaves_the_address(self):
        token = self.served.console_link.split("#token=")[1]
        self.page.goto(self.served.console_link)
        expect(self.panel).to_be_visible()
        self.assertNotIn(token, self.page.url)
        self.page.reload()
        expect(self.panel).to_be_visible()

        self.click("Sign out")
        expect(self.control("Admin token")).to_be_focused()
        self.assertEqual(self.page.evaluate("sessionStorage.length + localStorage.length"), 0)

    def test_only_an_admin_token_signs_in(self):
        self.refusals_expected = True
        self.page.goto(f"{self.served.url}/console/")
        expect(self.control("Admin token")).to_be_visible()
        expect(self.page.locator("#sign-in-error")).to_be_empty()

        for wrong in ["0" * 64, "\u2603", self.served.run("credential", "user", "ann")]:
            self.page.reload()
            self.control("Admin token").fill(wrong)
            self.click("Sign in")
            expect(self.page.get_by_role("alert")).to_contain_text("not an admin's")
            expect(self.panel).to_be_hidden()

        self.control("Admin token").fill(self.admin_token)
        self.click("Sign in")
        expect(self.panel).to_be_visible()

    # Choosing what to look at

    def test_reload_and_back_keep_the_selection(self):
        self.open()
        self.control("Zone").select_option(label="Values · 1 record")
        expect(self.names).to_have_text(["kinds"])
        self.click("Changes", "tab")
        self.page.reload()
        expect(self.page.get_by_role("tab", selected=True)).to_have_text("Changes")
        expect(self.names).to_have_text(["kinds"])

        self.page.go_back()
        expect(self.page.get_by_role("tab", selected=True)).to_have_text("Query")
        self.page.go_back()
        expect(self.names).to_have_text(["list", "eggs", "milk"])

    def test_the_shared_database_shows_what_a_guest_sees(self):
        self.open(user="bo", database="shared", zone="", tab="changes")
        expect(self.control("Zone")).to_contain_text("Notes (ann)")
        expect(self.names.filter(has_text="milk")).to_be_visible()
        expect(self.panel).not_to_contain_text("eggs")
        self.click("Query", "tab")
        expect(self.panel.get_by_role("button", name="Run query")).to_be_visible()
        expect(self.names.filter(has_text="milk")).to_be_visible()

        self.click("History", "tab")
        self.click("Open it as the owner", "link")
        self.expect_point(8, ["list", "eggs", "milk"])

    def test_a_late_reply_does_not_replace_a_newer_one(self):
        self.open(tab="fetch")
        held = []
        self.page.route("**/records/lookup*", lambda route: held.append(route), times=1)
        self.control("Record names").fill("milk")
        with self.page.expect_request("**/records/lookup*"):
            self.click("Fetch records")

        self.control("Record names").fill("eggs")
        with self.page.expect_event("requestfailed") as abandoned:
            self.click("Fetch records")
        self.assertIn("milk", abandoned.value.post_data)
        expect(self.panel.get_by_role("heading")).to_have_text(["eggs"])
        held[0].continue_()
        expect(self.panel.get_by_role("heading")).to_have_text(["eggs"])

    # Query and Fetch

    def test_query_filters_sorts_and_reads_the_past(self):
        self.open()
        self.control("Record type").select_option("Note")
        self.control("Predicate").fill("rank >= %@")
        self.control("Arguments for %@").fill('[{"value": 1}]')
        self.control("Sort by").select_option("rank")
        self.control("Order").select_option("Descending")
        self.click("Run query")
        expect(self.names).to_have_text(["eggs", "milk"])
        expect(self.shown("Token")).to_have_text(self.token("Notes"))

        self.control("At").fill("2024-03-04T12:00:00Z")
        self.click("Run query")
        expect(self.names).to_have_text(["jam", "bread", "eggs", "milk"])

        self.click("Token at now")
        expect(self.control("At")).to_have_value(self.token("Notes"))
        expect(self.names).to_have_text(["eggs", "milk"])

    def test_query_explains_an_empty_result_and_a_bad_predicate(self):
        self.refusals_expected = True
        self.open(type="Note", where="rank > 100")
        expect(self.panel).to_contain_text("No record matches.")
        self.control("Predicate").fill("rank == 1 OR rank == 2")
        self.click("Run query")
        expect(self.panel.get_by_role("alert")).to_contain_text(re.compile("BAD_REQUEST.*OR"))

    def test_query_pages(self):
        self.open(zone="Many", type="Item")
        for count in [50, 100]:
            expect(self.names).to_have_count(count)
            self.click("More records")
        expect(self.names).to_have_text([f"item-{index:03}" for index in range(120)])
        expect(self.panel.get_by_role("button", name="More records")).to_have_count(0)

    def test_fetch_finds_records_and_follows_references(self):
        self.open(tab="fetch")
        self.control("Record names").fill("milk\nbread")
        self.click("Fetch records")
        expect(self.panel.get_by_role("status")).to_have_text("1 of 2 found")
        expect(self.panel).to_contain_text("Oat milk")
        expect(self.panel).to_contain_text("by ann on phone")
        expect(self.panel.get_by_role("alert")).to_contain_text("NOT_FOUND")
        expect(self.shown("Token")).to_have_text(self.token("Notes"))

        self.control("At").fill(self.token("Notes", "--at", "6"))
        self.click("Fetch records")
        expect(self.panel.get_by_role("status")).to_have_text("2 of 2 found")

        self.panel.get_by_role("link", name="list").first.click()
        expect(self.inspector).to_contain_text("Shopping")

    def test_values_are_shown_exactly(self):
        self.open(zone="Values")
        expect(self.panel).to_contain_text(str(LARGEST))
        self.click("kinds", "link")
        expect(self.inspector.locator(".fields dt small")).to_have_text(
            ["INT64", "INT64_LIST", "TIMESTAMP", "LOCATION", "DOUBLE", "STRING"]
        )
        expect(self.inspector.locator(".fields dd")).to_have_text(
            [
                str(LARGEST),
                f"{-LARGEST}{2**53 + 1}",
                "2023-11-14 22:13:20.123 UTC",
                "51.5, -0.12",
                "0.25",
                r"invoice\u{202e}fdp.exe\u{1b}",
            ]
        )

    def test_an_asset_downloads(self):
        zone = {"zoneName": "Files"}
        self.api("zones/modify", {"operations": [{"operationType": "create", "zone": {"zoneID": zone}}]})
        upload = self.api("assets/upload", {"zoneID": zone, "tokens": [{"recordType": "File", "fieldName": "data"}]})
        with urllib.request.urlopen(upload["tokens"][0]["url"], ASSET) as response:
            self.modify("Files", save("file", "File", data={"value": json.load(response)["singleFile"]}))

        self.open(zone="Files", tab="fetch", names="file")
        with self.page.expect_download() as download:
            self.click("Download 256 bytes", "link")
        self.assertEqual(download.value.path().read_bytes(), ASSET)

    def test_markup_is_only_ever_text(self):
        def expect_text(place):
            expect(place).to_contain_text(MARKUP_NAME)
            expect(place).to_contain_text(f"{MARKUP}!")
            expect(self.page.locator("body").locator("img, script, b, u")).to_have_count(0)

        self.open()
        self.control("User").select_option(label=MARKUP_USER)
        expect(self.control("Zone").locator(":checked")).to_contain_text(MARKUP_ZONE)
        expect_text(self.panel)
        self.click(MARKUP_NAME, "link")
        self.inspector.get_by_text("JSON").click()
        expect(self.inspector.locator("pre")).to_contain_text("<script>")
        expect(self.inspector).to_contain_text(f"by {MARKUP_USER}")
        expect_text(self.inspector)

        self.click("Its past", "link")
        expect(self.commits.get_by_role("heading")).to_contain_text(MARKUP_NAME)
        expect_text(self.commits)
        self.click("Fetch", "tab")
        self.control("Record names").fill(f"{MARKUP_NAME}\n{MARKUP}")
        self.click("Fetch records")
        expect_text(self.panel)
        self.click("Changes", "tab")
        expect_text(self.panel)
        self.control("Feed").select_option("database")
        expect(self.names).to_have_text([MARKUP_ZONE])
        self.assertIsNone(self.page.evaluate("window.ran"))

    # Changes

    def test_changes_pages_with_the_tokens_of_the_api(self):
        self.open(zone="Many", tab="changes")
        request = {"zoneID": {"zoneName": "Many"}, "resultsLimit": 50}
        while True:
            page = self.api("changes/zone", {"zones": [request]})["zones"][0]
            expect(self.shown("Token")).to_have_text(page["syncToken"])
            expect(self.names).to_have_text([record["recordName"] for record in page["records"]])
            if not page["moreComing"]:
                break
            expect(self.panel).to_contain_text("More coming")
            request["syncToken"] = page["syncToken"]
            self.click("Next page")
        expect(self.shown("Digest")).to_have_text(page["digest"])

        self.click("Copy token")
        expect(self.panel).to_contain_text("Copied")
        self.assertEqual(self.page.evaluate("navigator.clipboard.readText()"), page["syncToken"])

    def test_changes_takes_a_token_from_the_command_line(self):
        self.refusals_expected = True
        self.open(tab="changes")
        self.control("Since token").fill(self.token("Notes", "--at", "6"))
        self.click("Fetch changes")
        expect(self.panel.locator("tbody .badge")).to_have_text(["deleted", "deleted"])
        expect(self.panel.get_by_role("row", name="jam")).to_contain_text("went with bread")

        self.control("Since token").fill(self.token("Many"))
        self.click("Fetch changes")
        expect(self.panel.get_by_role("alert")).to_contain_text("BAD_REQUEST")

    def test_token_at_now_skips_the_history_of_either_feed(self):
        self.open(zone="Tail", tab="changes")
        for feed, zone, changed in [("zone", ["Tail"], "later"), ("database", [], "Tail")]:
            self.control("Feed").select_option(feed)
            self.click("Token at now")
            expect(self.control("Since token")).to_have_value(self.token(*zone))
            expect(self.panel).to_contain_text("Nothing has changed since that token.")

            self.modify("Tail", save("later", title=feed))
            self.click("Fetch changes")
            expect(self.names).to_have_text([changed])
            expect(self.shown("Token")).to_have_text(self.token(*zone))

    # History

    def test_dragging_the_timeline_shows_the_zone_at_that_point(self):
        self.open(tab="history")
        self.expect_point(8, ["list", "eggs", "milk"])
        box = self.slider.bounding_box()

        def drag_to(fraction):
            self.page.mouse.move(box["x"] + box["width"] * fraction, box["y"] + box["height"] / 2, steps=5)

        drag_to(0.99)
        self.page.mouse.down()
        drag_to(0.85)
        self.expect_point(6, ["list", "eggs", "milk", "bread", "jam"])
        drag_to(0.4)
        self.page.mouse.up()
        self.expect_point(3, ["list", "milk", "eggs"])
        expect(self.panel.get_by_role("row", name="milk")).to_contain_text("title Milk")
        expect(self.shown("Token")).to_have_text(self.token("Notes", "--at", "3"))

        expect(self.page).to_have_url(re.compile("at=3"))
        self.page.reload()
        self.expect_point(3, ["list", "milk", "eggs"])
        self.click("Token at now")
        self.expect_point(8, ["list", "eggs", "milk"])
        expect(self.control("Go to")).to_have_value(self.token("Notes"))

    def test_the_keyboard_moves_the_timeline_a_commit_at_a_time(self):
        self.open(tab="history")
        self.expect_point(8, ["list", "eggs", "milk"])
        self.tab_to(self.slider)
        for keys, sequence, names in [
            (["ArrowLeft"], 6, ["list", "eggs", "milk", "bread", "jam"]),
            (["ArrowLeft", "ArrowLeft"], 3, ["list", "milk", "eggs"]),
            (["Home", "ArrowLeft"], 0, []),
            (["ArrowRight"], 2, ["list", "milk"]),
            (["PageUp"], 3, ["list", "milk", "eggs"]),
            (["End", "ArrowRight"], 8, ["list", "eggs", "milk"]),
        ]:
            for key in keys:
                self.page.keyboard.press(key)
            self.expect_point(sequence, names)

    def test_commits_show_what_changed(self):
        self.open(tab="history")
        expect(self.commits.get_by_role("article")).to_have_count(5)
        deletion = self.commits.get_by_role("article").first
        expect(deletion).to_contain_text("2024-03-05 09:00:00 UTC")
        expect(deletion).to_contain_text("went with bread")
        update = self.commits.get_by_role("listitem").filter(has_text="updated")
        expect(update.locator("dt")).to_have_text(["title"])
        expect(update.locator("dd")).to_have_text(["Milk → Oat milk"])

        # A deleted record opens as it last was.
        deletion.get_by_role("link", name="jam").click()
        expect(self.inspector).to_contain_text("DELETE_SELF")

    def test_history_says_what_was_erased_or_compacted(self):
        self.open(zone="Pruned", tab="history")
        expect(self.commits).to_contain_text("Its contents have been erased.")
        expect(self.commits).to_contain_text("Earlier history has been compacted.")
        self.slider.press("Home")
        self.expect_point(2, ["list", "milk"])

    def test_a_large_commit_opens_on_request(self):
        self.open(zone="Many", tab="history")
        expect(self.commits.get_by_role("listitem")).to_have_count(5)
        self.click("115 more events")
        expect(self.commits.get_by_role("listitem")).to_have_count(120)

    def test_one_record_s_past(self):
        self.open(tab="history")
        self.control("Record name").fill("milk")
        self.control("Record name").press("Enter")
        expect(self.commits.locator(".badge")).to_have_text(["created", "updated"])
        self.click("2024-03-01 09:00:00 UTC", "link")
        self.expect_point(2, ["list", "milk"])
        self.click("All commits", "link")
        expect(self.commits.locator(".badge")).to_have_text(["created", "created"])

    def test_the_live_tail_shows_commits_as_they_happen(self):
        self.open(zone="Tail", tab="history")
        with self.page.expect_request(lambda request: '"wait"' in (request.post_data or "")):
            self.click("Live tail")
        newest = self.commits.get_by_role("article").first
        for title, change in [("One", "One"), ("Two", "One → Two")]:
            self.modify("Tail", save("live", title=title))
            expect(newest.locator("dd")).to_have_text([change])
            expect(self.panel.get_by_role("row", name="live")).to_contain_text(title)
            expect(self.shown("Token")).to_have_text(self.token("Tail"))

        self.click("Previous commit")
        expect(self.page.get_by_role("button", name="Live tail")).to_have_attribute("aria-pressed", "false")
        expect(newest.locator("dd")).to_have_text(["One"])

    # Access

    def test_everything_works_from_the_keyboard(self):
        self.open()
        keyboard = self.page.keyboard
        self.tab_to(self.panel.get_by_role("link", name="list").first)
        keyboard.press("ArrowDown")
        keyboard.press("Enter")
        expect(self.inspector).to_be_focused()
        expect(self.inspector).to_contain_text("free range")
        keyboard.press("Escape")
        expect(self.inspector).to_be_hidden()
        expect(self.panel.get_by_role("link", name="eggs")).to_be_focused()

        self.page.reload()
        selected = self.page.get_by_role("tab", selected=True)
        self.tab_to(selected)
        moves = [("ArrowLeft", "History"), ("ArrowLeft", "Changes"), ("Home", "Query"), ("ArrowRight", "Fetch")]
        for key, name in moves:
            keyboard.press(key)
            expect(selected).to_have_text(name)
            expect(selected).to_be_focused()
        keyboard.press("Tab")
        keyboard.type("milk\n")
        expect(self.panel).to_contain_text("Oat milk")

    def test_a_narrow_dark_window_needs_no_sideways_scrolling(self):
        self.page.set_viewport_size({"width": 380, "height": 700})
        self.page.emulate_media(color_scheme="dark")
        self.open(names="milk")
        for tab in ["Query", "Fetch", "Changes", "History"]:
            self.click(tab, "tab")
            expect(self.panel).to_contain_text("Oat milk")
            for element in [self.page.locator("html"), self.panel]:
                self.assertEqual(element.evaluate("element => element.scrollWidth - element.clientWidth"), 0, tab)


if __name__ == "__main__":
    unittest.main()
