// The Find tab: commits narrowed by author, type and key, and what reverting them would do.

import { point } from "./api.js";
import {
  badge, button, copyable, count, form, h, input, labelled, load, more, notice, number, pointInput, text, time,
} from "./dom.js";
import { author, causeOf, fieldChanges, recordLink, typeOf } from "./records.js";

const eventsShown = 10; // Of each commit.
const commitsInPage = 20;

const list = (words) => words?.split(/[\s,]+/).filter(Boolean);

/** As one word of a shell command, whatever it holds. */
function shellWord(word) {
  if (/^[\w/.:@+=-]+$/.test(word)) return word;
  if (!/[\p{C}\p{Zl}\p{Zp}]/u.test(word)) return `'${word.replaceAll("'", "'\\''")}'`;
  return `$'${[...new TextEncoder().encode(word)].map((byte) => `\\x${byte.toString(16).padStart(2, "0")}`).join("")}'`;
}

function revertCommand(route, { commit, since, until, byUser, byDevice }) {
  const scope = route.database === "public" ? { database: "public" } : { user: route.user };
  const options = Object.entries({ ...scope, commit, since, until, "by-user": byUser, "by-device": byDevice })
    .filter(([, value]) => value !== undefined)
    .map(([name, value]) => `--${name}=${shellWord(String(value))}`);
  return ["zonelog revert", ...options, route.zone.startsWith("-") && "--", "STORE", shellWord(route.zone)]
    .filter(Boolean).join(" ");
}

export function findTab(app) {
  const fields = {
    byUser: input("Anyone"),
    byDevice: input("Any"),
    findTypes: input("Chat, Message"),
    findKeys: input("title, text"),
    findSince: pointInput(),
    findUntil: pointInput(),
  };
  const results = h("div.card.results");

  // Spaces are kept in a name, which may begin or end with one.
  const submit = (revert) => app.submit({
    ...Object.fromEntries(Object.entries(fields).map(([key, { value }]) =>
      [key, key.startsWith("by") ? value : value.trim()])),
    revert,
  });

  function changeView({ sequence, record, previous, previousOmitted, erased }, points) {
    const kind = record.deleted ? "deleted" : erased ? "erased" : previous || previousOmitted ? "updated" : "created";
    return h("li.event",
      h("div.line", badge(kind, kind),
        recordLink(app, record.recordName, record.deleted ? points.atBefore : points.atAfter),
        h("span.muted", typeOf(record)), causeOf(app, record, points.atBefore),
        sequence && h("span.aside", `#${number(sequence)}`)),
      !erased && !previousOmitted && fieldChanges(app, previous, record, points));
  }

  function commitView(commit) {
    const points = { atBefore: String(commit.events[0].sequence - 1), atAfter: commit.syncToken };
    const left = commit.eventCount - commit.events.length;
    return h("article.commit",
      h("header", app.link({ tab: "history", at: commit.syncToken, live: "", past: "" }, time(commit.time)),
        h("span.muted", author(commit.user, commit.device)),
        commit.requestID && h("span.muted", "request ", text(commit.requestID, 60)),
        h("span.aside", app.link({ revert: commit.syncToken }, "Preview its revert"))),
      h("ul", commit.events.map((event) => changeView(event, points))),
      left > 0 && h("p.muted", count(left, "more event")));
  }

  /** Oldest first. A page of the log may have no match, so this reads on until it has some. */
  async function commitsSince(since, route, signal) {
    const request = {
      until: point(route.findUntil), byUser: route.byUser, byDevice: route.byDevice,
      desiredRecordTypes: list(route.findTypes), changedKeys: list(route.findKeys),
      includePrevious: true, eventsPerCommit: eventsShown,
    };
    const found = [];
    let page = { syncToken: since };
    do {
      page = await app.inZone("changes/history", { ...request, since: page.syncToken }, signal);
      found.push(...page.commits);
    } while (page.moreComing && found.length < commitsInPage);
    return [
      found.map(commitView),
      !found.length && notice("No commit matches."),
      page.moreComing && more("Later commits", signal, () => commitsSince(page.syncToken, route, signal)),
    ];
  }

  async function preview(route, signal) {
    const isRange = route.revert === "all";
    if (isRange && !route.findSince) return notice("To preview a revert, give the point that it starts after.");
    const request = isRange
      ? { since: point(route.findSince), until: point(route.findUntil), byUser: route.byUser, byDevice: route.byDevice }
      : { commit: route.revert };
    const plan = await app.inZone("changes/revert-preview", request, signal);
    // Without an end, the command would also undo what is written before it is run.
    if (isRange && (request.until ?? "now") === "now") request.until = plan.syncToken;
    const left = plan.recordCount - plan.changes.length;
    const points = { atBefore: plan.syncToken, atAfter: plan.syncToken };
    return [
      h("header",
        h("strong", { role: "status" },
          `Reverting ${count(plan.commitCount, "commit")} would change ${count(plan.recordCount, "record")}`),
        app.link({ revert: "" }, "Back to the commits")),
      notice("Nothing has been changed. To revert, run this with the store's directory in place of STORE.",
        (route.findTypes || route.findKeys) && " A revert undoes whole commits, whatever their types and keys."),
      h("div.command", copyable("Command", revertCommand(route, request))),
      plan.conflictCount > 0 && h("article.commit", { "aria-label": "Left as it is" },
        h("header", h("strong", `Left as it is: ${number(plan.conflictCount)}`)),
        h("ul", plan.conflicts.map(({ recordName, field, explanation }) =>
          h("li.event", field && `${field} of `, text(recordName), `: ${explanation}`)))),
      h("article.commit", h("ul", plan.changes.map((change) => changeView(change, points))),
        left > 0 && h("p.muted", count(left, "more record"))),
    ];
  }

  return {
    keys: [...Object.keys(fields), "revert"],
    content: [
      form(() => submit(""),
        h("div.row", labelled("By user", fields.byUser, "wide"), labelled("By device", fields.byDevice, "wide"),
          labelled("Of types", fields.findTypes, "wide"), labelled("Changing keys", fields.findKeys, "wide")),
        h("div.row", labelled("After", fields.findSince, "wide"), labelled("Up to", fields.findUntil, "wide"),
          h("button.primary", "Find commits"), button("Preview revert", () => submit("all")))),
      results,
    ],
    show(route, signal) {
      for (const [key, field] of Object.entries(fields)) field.value = route[key] ?? "";
      load(results, signal, () =>
        route.revert ? preview(route, signal) : commitsSince(point(route.findSince), route, signal));
    },
  };
}
