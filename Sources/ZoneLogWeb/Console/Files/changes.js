// The Changes tab: a zone's or a database's feed, a page at a time, exactly as a device would get it.

import { checked } from "./api.js";
import {
  badge, button, copyable, count, form, h, input, labelled, load, notice, setOptions, text, tokenAtNow,
} from "./dom.js";
import { recordTable, table } from "./records.js";

const defaultPageSize = "50";

export function changesTab(app) {
  const feeds = [app.zoneID && ["zone", "This zone"], ["database", "This database"]].filter(Boolean);
  // One feed's token means nothing to the other.
  const feed = setOptions(h("select", { onchange: () => submit("") }), feeds);
  const since = input("None: start from the beginning");
  const size = h("select");
  const results = h("div.card.results");
  const next = button("Next page", () => nextToken && submit(nextToken));
  let signal;
  let nextToken;

  const submit = (token) => app.submit({ feed: feed.value, since: token, size: size.value });
  const inFeed = (...call) => (feed.value === "zone" ? app.inZone : app.inDatabase)(...call);

  function zoneTable(zones) {
    return table(["Zone", "Owner", "Change"], zones.map(({ zoneID, deleted, purged }) => {
      const kind = deleted ? badge(purged ? "purged" : "deleted", "deleted") : badge("changed", "updated");
      const name = text(zoneID.zoneName);
      return [deleted ? name : app.zoneLink(zoneID, name), text(zoneID.ownerRecordName ?? ""), kind];
    }));
  }

  async function run(signal) {
    const request = { syncToken: since.value || undefined, resultsLimit: Number(size.value) };
    const isZone = feed.value === "zone";
    const zones = [{ zoneID: app.zoneID, ...request }];
    const page = isZone
      ? checked((await app.inDatabase("changes/zone", { zones }, signal)).zones[0])
      : await app.inDatabase("changes/database", request, signal);
    const { length } = isZone ? page.records : page.zones;
    nextToken = page.syncToken;
    next.ariaDisabled = null;
    return [
      h("header",
        h("strong", { role: "status" }, count(length, "change")),
        page.moreComing ? badge("More coming", "updated") : badge("Up to date", "created"),
        page.digest && copyable("Digest", page.digest),
        copyable("Token", page.syncToken)),
      !length && notice(request.syncToken ? "Nothing has changed since that token." : "There is nothing here yet."),
      length && (isZone ? recordTable(app, page.records) : zoneTable(page.zones)),
    ];
  }

  return {
    keys: ["feed", "since", "size"],
    worksWithoutZone: true,
    content: [
      form(() => submit(since.value.trim()),
        h("div.row", labelled("Feed", feed), labelled("Page size", size), labelled("Since token", since, "wide"),
          tokenAtNow(since, results, () => signal, inFeed), h("button.primary", "Fetch changes"), next)),
      results,
    ],
    show(route, newSignal) {
      signal = newSignal;
      feed.value = route.feed === "database" || !app.zoneID ? "database" : "zone";
      since.value = route.since ?? "";
      setOptions(size, [["10"], ["50"], ["200"]], route.size ?? defaultPageSize);
      // Not `disabled`, which would drop the keyboard's focus between pages.
      next.ariaDisabled = "true";
      nextToken = undefined;
      load(results, signal, () => run(newSignal));
    },
  };
}
