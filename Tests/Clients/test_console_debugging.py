"""Drives the console's Find and Sharing tabs in headless Chromium."""

import json
import os
import subprocess
import unittest

from playwright.sync_api import expect

import test_console
from served import TOOL
from test_console import MARKUP, delete, reference, save

ZONE = f"-it's $(touch ran) \x1b{MARKUP}"
DEVICE = "beta `touch ran`"


class DebuggingTests(test_console.ConsoleCase):
    @classmethod
    def fill_store(cls):
        def commit(zone, *batches):
            lines = [json.dumps({"operations": operations, "device": device}) for device, operations in batches]
            cls.served.run("modify", "--import", "--user", "ann", "--", zone, input="\n".join(lines))

        message = save("hello", "Message", parent="lunch", text=MARKUP, chat=reference("lunch", "DELETE_SELF"))
        history = [
            ("phone", [save("lunch", "Chat", title="Lunch"), save("work", "Chat", title="Work"), message]),
            (DEVICE, [save("lunch", "Chat", title=""), save("work", "Chat", title="")]),
            (DEVICE, [delete("lunch")]),
            ("phone", [save("work", "Chat", title="Mended")]),
        ]
        for zone in ["Notes", ZONE]:
            commit(zone, *history)

        commit("Shared", ("phone", [*history[0][1], *(save(f"private-{number}") for number in range(120))]))
        share = cls.served.run("share", "Shared", "--user", "ann", "--root", "lunch", "--invite", "bo", "--json")
        cls.served.run("accept", json.loads(share)["link"], "--user", "bo")
        commit("Shared", ("phone", [save("last", "Message", parent="lunch")]))
        cls.bos_token = cls.served.run("token", "Shared", "--user", "bo", "--owner", "ann")
        cls.served.run("share", "Shared", "--user", "ann", "--root", "lunch", "--remove", "bo")

    def test_commits_are_narrowed_and_one_is_previewed(self):
        self.open(tab="find")
        found = self.panel.locator("article.commit")
        expect(found).to_have_count(4)
        self.control("By device").fill(DEVICE)
        self.click("Find commits")
        expect(found).to_have_count(2)
        self.control("Changing keys").fill("text")
        self.click("Find commits")
        expect(found.locator(".event")).to_have_count(1)
        expect(found).to_contain_text("went with lunch")

        self.click("Preview its revert", "link")
        expect(self.panel.get_by_role("status")).to_have_text("Reverting 1 commit would change 2 records")
        expect(self.panel).to_contain_text(MARKUP)
        self.assertIsNone(self.page.evaluate("window.ran"))
        self.click("Back to the commits", "link")
        self.control("By user").fill("nobody")
        self.click("Find commits")
        expect(self.panel).to_contain_text("No commit matches.")

    def test_a_previews_command_does_what_it_shows(self):
        def token():
            return self.served.run("token", "--user", "ann", "--", ZONE)

        before = token()
        self.open(zone=ZONE, tab="find", byDevice=DEVICE)
        self.click("Preview revert")
        expect(self.panel).to_contain_text("give the point that it starts after")
        self.control("After").fill("0")
        self.click("Preview revert")
        expect(self.panel.get_by_role("status")).to_have_text("Reverting 2 commits would change 2 records")
        expect(self.page.get_by_label("Left as it is")).to_contain_text("title of work: another commit has changed it")
        self.assertEqual(token(), before)

        self.click("Copy command")
        command = self.page.evaluate("navigator.clipboard.readText()").replace("STORE", "store", 1)
        path = f"{os.path.dirname(os.path.abspath(TOOL))}:{os.environ['PATH']}"
        environment = {**os.environ, "PATH": path}
        subprocess.run(
            ["bash", "-c", command], cwd=self.served.directory, env=environment, check=True, stdout=subprocess.DEVNULL
        )
        records = json.loads(self.served.run("show", "--user", "ann", "--types", "Chat", "--json", "--", ZONE))
        self.assertEqual([each["fields"]["title"]["value"] for each in records["records"]], ["Mended", "Lunch"])
        self.assertNotIn("ran", os.listdir(self.served.directory))

    def test_what_a_participant_saw_stands_beside_the_shares_history(self):
        self.open(zone="Shared", tab="sharing")
        seen = self.page.get_by_role("region", name="What they saw")
        expect(self.page.get_by_role("region", name="History of shares").locator(".badge")).to_have_text(
            ["created", "invited", "joined", "removed"]
        )
        self.control("Seen by").fill("bo")
        self.click("Show their records")
        expect(seen).to_contain_text("Nothing was shared with bo")
        self.control("Seen at").fill(self.bos_token)
        self.click("Show their records")
        expect(seen.locator("td:first-child")).to_have_text(["lunch", "hello", "last"])

    def test_a_narrow_window_needs_no_sideways_scrolling(self):
        self.page.set_viewport_size({"width": 380, "height": 700})
        self.open(tab="find", findSince="0", revert="all")
        for tab, text in [("Find", "zonelog revert"), ("Sharing", "never been shared")]:
            self.click(tab, "tab")
            expect(self.panel).to_contain_text(text)
            for element in [self.page.locator("html"), self.panel]:
                self.assertEqual(element.evaluate("element => element.scrollWidth - element.clientWidth"), 0, tab)


if __name__ == "__main__":
    unittest.main()
