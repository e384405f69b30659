// The Sharing tab: what one participant could see at a point, and what has happened to the zone's shares.

import { point } from "./api.js";
import { badge, form, h, input, labelled, load, more, notice, number, pointInput, text, time } from "./dom.js";
import { author, pagedTable, recordLink, table } from "./records.js";

const eventNames = {
  permissionChanged: "permission changed", linkOpened: "link opened", linkClosed: "link closed",
};

export function sharingTab(app) {
  const user = input("A participant");
  const at = pointInput();
  const seen = h("div");
  const events = h("div");

  async function seenBy(route, signal) {
    if (!route.seenBy) return notice("Name a participant. The point may be one of their tokens.");
    // A page of the zone may have nothing that they could see.
    async function ask(continuationMarker) {
      const request = { seenBy: route.seenBy, at: point(route.seenAt), resultsLimit: 50, continuationMarker };
      const page = await app.inZone("records/list", request, signal);
      return page.records.length || !page.continuationMarker ? page : ask(page.continuationMarker);
    }
    const page = await ask();
    const title = [text(route.seenBy), ` at event ${number(page.sequence)}`];
    if (!page.records.length) return notice("Nothing was shared with ", title, ".");
    return [notice(title), pagedTable(app, page, ask, { signal, at: String(page.sequence), compact: true })];
  }

  async function eventsAfter(skip, signal) {
    const page = await app.inZone("changes/shares", { skip }, signal);
    if (!skip && !page.events.length) return notice("This zone has never been shared.");
    return [
      table(["When", "Share of", "What", "Who"], page.events.map((event) => [
        [time(event.time), h("div.muted", author(event.user, event.device))],
        event.root ? recordLink(app, event.root) : "the zone",
        [badge(eventNames[event.shareEvent] ?? event.shareEvent), " ", event.permission],
        [event.participant && text(event.participant)],
      ])),
      page.moreComing && more("Later events", signal, () => eventsAfter(skip + page.events.length, signal)),
    ];
  }

  return {
    keys: ["seenBy", "seenAt"],
    content: [
      form(() => app.submit({ seenBy: user.value, seenAt: at.value.trim() }),
        h("div.row", labelled("Seen by", user, "wide"), labelled("Seen at", at, "wide"),
          h("button.primary", "Show their records"))),
      h("div.columns",
        h("section.card", { "aria-label": "What they saw" }, h("header", h("h2", "What they saw")), seen),
        h("section.card", { "aria-label": "History of shares" }, h("header", h("h2", "History of shares")), events)),
    ],
    show(route, signal) {
      user.value = route.seenBy ?? "";
      at.value = route.seenAt ?? "";
      load(seen, signal, () => seenBy(route, signal));
      load(events, signal, () => eventsAfter(0, signal));
    },
  };
}
