// The History tab: a point on the timeline, the commits that led to it, and the zone as it then was.

import { point } from "./api.js";
import {
  badge, button, copyable, count, failure, form, h, input, labelled, latest, load, more, notice, number, pause,
  pointInput, put, setOptions, text, time, tokenAtNow,
} from "./dom.js";
import { author, causeOf, fieldChanges, pagedTable, pastLink, recordLink, typeOf } from "./records.js";
import { timeline } from "./timeline.js";

const bucketCount = 120;
const eventsAtFirst = 5; // Of each commit. One commit can hold a whole zone.
const eventsInPage = 30;
const commitsInTail = 100;
const settlingTime = 120; // Milliseconds for which the point must rest before the zone is read at it.
const tailInterval = 400; // Milliseconds between updates of the tail, however busy the zone is.

export function historyTab(app) {
  const slider = timeline({ onMove: (sequence) => enqueue(() => moveTo(sequence)), onStep: step });
  const position = h("div.position");
  const problem = h("div");
  const at = pointInput();
  const live = button("Live tail", () => app.go({ live: route.live ? "" : "1", at: "" }), "live");
  const past = input("One record's past, by name");
  const type = h("select", { "aria-label": "Record type", onchange: () => app.go({ only: type.value }) });
  const commitsTitle = h("h2");
  const commits = h("div.commits");
  const zone = h("div");
  const nextZoneSignal = latest();
  let route, signal, activity;
  let moves = Promise.resolve();

  past.type = "search";
  past.setAttribute("aria-label", "Record name");

  const history = (body, signal) =>
    app.inZone("changes/history", { includePrevious: true, eventsPerCommit: eventsAtFirst, ...body }, signal);
  const locate = (signal) => app.inZone("changes/token", { at: point(route.at) }, signal);
  const startOf = (commit) => commit.events[0].sequence - 1;

  /** Moves are made in order, so that each quick key press starts from where the last one ended. */
  function enqueue(move) {
    moves = moves.then(() => signal.aborted || move()).catch((error) => {
      if (error.name !== "AbortError") put(problem, failure(error));
    });
  }

  // Replaces the address, or one drag would fill the browser's history.
  const moveTo = (sequence) => app.go({ at: String(sequence), live: "" }, { replace: true });

  function step(direction) {
    enqueue(async () => {
      const { sequence } = await locate(signal);
      if (direction < 0) {
        if (sequence <= activity.firstSequence) return;
        return moveTo((await app.inZone("changes/token", { at: sequence - 1 }, signal)).sequence);
      }
      const [commit] = (await history({ since: sequence, resultsLimit: 1, eventsPerCommit: 1 }, signal)).commits;
      if (commit) moveTo(startOf(commit) + commit.eventCount);
    });
  }

  function eventView({ sequence, erased, record, previous, previousOmitted }, commit) {
    // A page that has grown too large leaves out the earlier versions.
    const lacksPrevious = previousOmitted && record.created?.timestamp !== record.modified?.timestamp;
    const kind = record.deleted ? "deleted" : erased ? "erased" : previous || lacksPrevious ? "updated" : "created";
    const gap = erased ? "Its contents have been erased." : lacksPrevious && "Its earlier version was not sent.";
    // A sequence number inside a commit means the commit before it.
    const points = { atBefore: String(sequence - 1), atAfter: commit.syncToken };
    return h("li.event",
      h("div.line", badge(kind, kind),
        recordLink(app, record.recordName, record.deleted ? points.atBefore : points.atAfter),
        h("span.muted", typeOf(record)), causeOf(app, record, points.atBefore),
        h("span.aside", !route.past && pastLink(app, record.recordName, "Past"), `#${number(sequence)}`)),
      gap ? h("p.muted", gap) : fieldChanges(app, previous, record, points));
  }

  function eventsView(commit, from, signal) {
    const { length } = commit.events;
    const left = route.past ? 0 : commit.eventCount - length;
    return [
      h("ul", commit.events.slice(from).map((event) => eventView(event, commit))),
      left > 0 && more(count(left, "more event"), signal, async () => {
        const range = { since: startOf(commit), until: commit.syncToken, eventsPerCommit: length + 200 };
        return eventsView((await history(range, signal)).commits[0], length, signal);
      }),
    ];
  }

  function commitView(commit, signal) {
    const when = app.link({ at: commit.syncToken, live: "" }, time(commit.time));
    when.title = "Move the timeline to this commit";
    return h("article.commit", { "aria-current": commit.syncToken === position.dataset.token && "true" },
      h("header", when, h("span.muted", author(commit.user, commit.device)),
        commit.requestID && h("span.muted", "request ", text(commit.requestID, 40)),
        h("span.aside", !route.past && count(commit.eventCount, "event"))),
      eventsView(commit, 0, signal));
  }

  /** Newest first. The API only reads forwards, so this reads stretches that end ever earlier. */
  async function commitsUntil(end, signal) {
    const { firstSequence } = activity;
    let found = [];
    while (end > firstSequence && found.length < 4) {
      const stretch = [];
      let page = { syncToken: Math.max(firstSequence, end - eventsInPage) };
      do {
        page = await history({ since: page.syncToken, until: end }, signal);
        stretch.push(...page.commits);
      } while (page.moreComing);
      end = stretch.length ? startOf(stretch[0]) : firstSequence;
      found = found.concat(stretch.reverse());
    }
    return [
      found.map((commit) => commitView(commit, signal)),
      end > firstSequence
        ? more("Earlier commits", signal, () => commitsUntil(end, signal))
        : notice(firstSequence ? "Earlier history has been compacted." : "The zone's history starts here."),
    ];
  }

  /** One record's commits, oldest first. */
  async function pastSince(since, signal) {
    const page = await history({ recordName: route.past, since, resultsLimit: 100 }, signal);
    return [
      page.commits.map((commit) => commitView(commit, signal)),
      !since && !page.commits.length && notice("The kept history has no record of that name."),
      page.moreComing && more("Later commits", signal, () => pastSince(page.syncToken, signal)),
    ];
  }

  async function zoneAt({ syncToken, sequence }, signal) {
    const request = { at: syncToken, resultsLimit: 50, desiredRecordTypes: route.only && [route.only] };
    const ask = (continuationMarker) => app.inZone("records/list", { ...request, continuationMarker }, signal);
    const page = await ask();
    if (page.time) position.querySelector("time").textContent = time(page.time);
    if (!page.records.length && !page.continuationMarker) return notice("No records at this point.");
    return pagedTable(app, page, ask, { signal, at: String(sequence), compact: true });
  }

  /** Finds the point, and shows it everywhere but in the list of commits. */
  async function showPoint(signal, delay) {
    const here = await locate(signal);
    if (!activity || !route.at || here.sequence > activity.lastSequence) {
      activity = await app.inZone("changes/activity", { buckets: bucketCount }, signal);
      slider.setActivity(activity);
    }
    slider.setValue(here.sequence);
    position.dataset.token = here.syncToken;
    put(problem);
    put(position,
      h("span", h("strong", `Event ${number(here.sequence)}`), ` of ${number(activity.lastSequence)}`),
      h("time"), copyable("Token", here.syncToken));
    // The tail reads the zone again while this view lasts, so the zone has a signal of its own too.
    const zoneSignal = AbortSignal.any([signal, nextZoneSignal()]);
    const zoneShown = load(zone, zoneSignal, () => pause(delay, zoneSignal).then(() => zoneAt(here, zoneSignal)));
    return { ...here, zoneShown };
  }

  async function tail(since, signal) {
    for (;;) {
      try {
        const page = await history({ since, wait: 30 }, signal);
        if (page.commits.length) {
          const here = await showPoint(signal, 0);
          if (route.past || page.moreComing) {
            // After a burst, skip to its end rather than fall ever further behind.
            const list = () => (route.past ? pastSince(undefined, signal) : commitsUntil(here.sequence, signal));
            await load(commits, signal, list);
            page.syncToken = here.syncToken;
          } else {
            prepend(page.commits, signal);
          }
          await here.zoneShown;
        }
        since = page.syncToken;
        await pause(tailInterval, signal);
      } catch (error) {
        if (!error.isTemporary) throw error;
        put(problem, failure(new Error(`${error.message} Trying again…`)));
        await pause(2000, signal);
        put(problem);
      }
    }
  }

  function prepend(arrivals, signal) {
    commits.querySelector("[aria-current]")?.removeAttribute("aria-current");
    for (const commit of arrivals) {
      const view = commitView(commit, signal);
      view.classList.add("fresh");
      view.dataset.start = startOf(commit);
      commits.prepend(view);
    }
    const last = commits.querySelectorAll(".fresh")[commitsInTail - 1];
    if (!last) return;
    while (last.nextSibling) last.nextSibling.remove();
    last.after(more("Earlier commits", signal, () => commitsUntil(Number(last.dataset.start), signal)));
  }

  async function run(signal) {
    // Both dim at once, so that neither passes for the new point's.
    commits.ariaBusy = zone.ariaBusy = "true";
    const delay = activity ? settlingTime : 0;
    const here = await showPoint(signal, delay);
    await load(commits, signal, async () => {
      await pause(delay, signal);
      return route.past ? pastSince(undefined, signal) : commitsUntil(here.sequence, signal);
    });
    signal.throwIfAborted();
    if (!route.past) commits.scrollTop = 0;
    if (route.live) await tail(here.syncToken, signal);
  }

  const stepButton = (label, symbol, direction) =>
    h("button.step", { type: "button", "aria-label": label, title: label, onclick: () => step(direction) }, symbol);

  return {
    keys: ["at", "live", "past", "only"],
    content: [
      h("section.card.scrubber", position, slider.element,
        form(() => app.submit({ at: at.value.trim(), live: "" }),
          h("div.row", stepButton("Previous commit", "←", -1), stepButton("Next commit", "→", 1),
            labelled("Go to", at, "inline"), h("button", "Go"),
            tokenAtNow(at, problem, () => signal, app.inZone), live)),
        problem),
      h("div.columns",
        h("section.card", { "aria-label": "Commits" },
          h("header", commitsTitle, form(() => app.submit({ past: past.value }), past)), commits),
        h("section.card", { "aria-label": "Zone at this point" },
          h("header", h("h2", "Zone at this point", h("small.muted", "least recently saved first")), type), zone)),
    ],
    show(newRoute, newSignal) {
      route = newRoute.live ? { ...newRoute, at: undefined } : newRoute;
      signal = newSignal;
      at.value = route.at ?? "";
      past.value = route.past ?? "";
      live.ariaPressed = String(Boolean(route.live));
      setOptions(type, [["", "All types"], ...app.recordTypes.map(({ name }) => [name])], route.only ?? "");
      put(commitsTitle, route.past ? ["Past of ", text(route.past), app.link({ past: "" }, "All commits")] : "Commits");
      if (!position.firstChild) put(position, h("span.muted", "Loading…"));
      run(newSignal).catch((error) => {
        if (newSignal.aborted) return;
        put(problem, failure(error));
        live.ariaPressed = "false";
        for (const box of [position, commits, zone]) put(box).ariaBusy = null;
      });
    },
  };
}
