// Shows records: as values, as a table, in full, and as the difference between two versions.

import { badge, button, count, failure, h, more, notice, number, put, text, time } from "./dom.js";
import { ApiError, point } from "./api.js";

const maximumColumns = 12;

/** Opens a record in the inspector, as it was at the point `at`, or as it is now. */
export const recordLink = (app, name, at) => app.link({ record: name, recordAt: at }, text(name));

export const pastLink = (app, name, label) =>
  app.hasHistory && app.link({ tab: "history", past: name, record: "" }, label);

const fieldsOf = (record) => new Map(Object.entries(record?.fields ?? {}));

function assetLink({ downloadURL, size }, fileName) {
  const label = count(Number(size), "byte");
  if (!/^https?:\/\//.test(downloadURL ?? "")) return `Asset of ${label}`;
  const href = downloadURL.replace("${f}", encodeURIComponent(fileName));
  return h("a", { href, download: true }, `Download ${label}`);
}

function longText(string, limit, full) {
  if (string === "") return h("i.muted", "empty");
  const box = h("span", text(string, limit));
  if (full && string.length > limit) box.append(button("Show all", () => put(box, text(string, Infinity)), "quiet"));
  return box;
}

function bareValue(type, value, { app, at, key, full }) {
  if (value === null) return h("i.muted", "not finite");
  switch (type) {
    case "STRING":
      return longText(value, full ? 2000 : 200, full);
    case "BYTES":
      return h("code", longText(value, full ? 400 : 40, full));
    case "INT64":
    case "DOUBLE":
      return h("span.number", String(value));
    case "TIMESTAMP":
      return time(value, { exact: true });
    case "REFERENCE":
      return [recordLink(app, value.recordName, at), full && value.action !== "NONE" && [" ", badge(value.action)]];
    case "ASSETID":
      return assetLink(value, key);
    case "LOCATION": {
      const { latitude, longitude, ...readings } = value;
      const details = Object.entries(full ? readings : {}).map(([name, reading]) =>
        h("div.muted", `${name} ${name === "timestamp" ? time(reading, { exact: true }) : reading}`));
      return [h("span.number", `${latitude}, ${longitude}`), details];
    }
    default:
      return text(JSON.stringify(value));
  }
}

function fieldValue({ type, value }, options) {
  if (!Array.isArray(value)) return bareValue(type, value, options);
  if (!value.length) return h("i.muted", "empty list");
  const member = (bare) => bareValue(type.replace(/_LIST$/, ""), bare, options);
  if (!options.full) {
    const shown = value.slice(0, 8).map((bare, index) => [index && ", ", member(bare)]);
    return ["[", shown, value.length > 8 && ", …", "]"];
  }
  const from = (start) => {
    const end = start + 100;
    const rest = end < value.length &&
      h("div", button(`${number(value.length - end)} more`, () => put(rest, from(end)), "quiet"));
    return [h("ol", { start: String(start) }, value.slice(start, end).map((bare) => h("li", member(bare)))), rest];
  };
  return from(0);
}

export function author(user, device) {
  return [user && ["by ", text(user)], device && [" on ", text(device)]];
}

export const causeOf = (app, record, at) =>
  record.cause && h("span.muted", "went with ", recordLink(app, record.cause.recordName, at));

export const typeOf = (record) => record.recordType ?? record.deletedRecordType;

/** A record in full, or the error that a lookup gave in its place. */
export function recordDetail(app, record, at) {
  const heading = h("header", h("h3", text(record.recordName ?? "")), typeOf(record) && badge(typeOf(record)),
    pastLink(app, record.recordName, "Its past"));
  if (record.serverErrorCode) return h("article.record", heading, failure(new ApiError(record)));

  const row = (name, ...value) => [h("dt", name), h("dd", value)];
  const stamp = (name, value) => value && row(name, time(value.timestamp, { exact: true }),
    h("div.muted", author(value.userRecordName, value.deviceID)));
  const fields = [...fieldsOf(record)].map(([key, field]) =>
    row([key, h("small", field.type)], fieldValue(field, { app, at, key, full: true })));
  return h("article.record", heading,
    fields.length ? h("dl.fields", fields) : notice("This record has no fields."),
    h("dl.metadata",
      record.parent && row("Parent", recordLink(app, record.parent.recordName, at)),
      record.recordChangeTag && row("Change tag", h("code", record.recordChangeTag)),
      stamp("Created", record.created),
      stamp("Modified", record.modified)),
    h("details", {
      ontoggle: ({ target }) => put(target.lastChild, JSON.stringify(record, null, 2).split("\n").map((line) =>
        h("div", text(line, 2000)))),
    }, h("summary", "JSON"), h("pre")));
}

export async function lookUp(app, names, at, signal) {
  const records = names.map((recordName) => ({ recordName }));
  return app.inZone("records/lookup", { records, at: point(at) }, signal);
}

export function table(headings, rows) {
  // The arrow keys go from row to row, and a click anywhere in a row follows its first link.
  const onkeydown = (event) => {
    const sibling = { ArrowDown: "nextSibling", ArrowUp: "previousSibling" }[event.key];
    const link = event.target.closest("tr")[sibling]?.querySelector("a");
    if (!link) return;
    event.preventDefault();
    link.focus();
  };
  const onclick = ({ target }) => {
    if (!target.closest("a") && getSelection().isCollapsed) target.closest("tr")?.querySelector("a")?.click();
  };
  return h("div.table", h("table",
    h("thead", h("tr", headings.flat().filter(Boolean).map((heading) => h("th", { scope: "col" }, heading)))),
    h("tbody", { onkeydown, onclick },
      rows.map((cells) => h("tr", cells.filter(Boolean).map((cell) => h("td", cell)))))));
}

/** Records of one type get a column for each field. Mixed ones, and `compact` ones, get a summary. */
export function recordTable(app, records, { at, compact } = {}) {
  const keys = [...new Set(records.flatMap((record) => [...fieldsOf(record).keys()]))].sort();
  const isUniform = !compact && keys.length <= maximumColumns &&
    records.every((record) => !record.deleted && record.recordType === records[0].recordType);
  const cells = (record) => {
    const fields = fieldsOf(record);
    const value = (key) => [fields.has(key) && fieldValue(fields.get(key), { app, at, key })];
    if (isUniform) return keys.map(value);
    if (record.deleted) return [[badge("deleted", "deleted"), " ", causeOf(app, record, at)]];
    const pairs = [...fields.keys()].slice(0, maximumColumns);
    return [h("div.pairs", pairs.map((key) => h("span", h("span.muted", key), " ", value(key))))];
  };
  return table(["Name", "Type", isUniform ? keys : "Fields", !compact && "Modified"], records.map((record) => [
    recordLink(app, record.recordName, at),
    h("span.muted", typeOf(record)),
    ...cells(record),
    !compact && h("span.muted", record.modified && time(record.modified.timestamp)),
  ]));
}

/** A table that grows a page at a time. `ask` takes a continuation marker, and returns a page. */
export function pagedTable(app, first, ask, { signal, onGrow, ...options }) {
  const box = h("div");
  const records = [];
  const add = (page) => {
    records.push(...page.records);
    onGrow?.(records.length, Boolean(page.continuationMarker));
    put(box, recordTable(app, records, options));
    return page.continuationMarker && more("More records", signal, async () => add(await ask(page.continuationMarker)));
  };
  return [box, add(first)];
}

/** What an event did to each field, and to the parent. `before` is absent for a creation. */
export function fieldChanges(app, before, after, { atBefore, atAfter }) {
  const [old, current] = [before, after].map((record) => {
    const fields = fieldsOf(record);
    if (record?.parent) fields.set("(parent)", { type: "REFERENCE", value: { ...record.parent, action: "NONE" } });
    return fields;
  });
  // One asset may be given a different download link each time.
  const identity = (field) => JSON.stringify(field, (key, value) => (key === "downloadURL" ? undefined : value));
  const rows = [...new Set([...old.keys(), ...current.keys()])].sort().map((key) => {
    const [from, to] = [old.get(key), current.get(key)];
    if (identity(from) === identity(to)) return null;
    const side = (tag, field, at, full) => h(tag, fieldValue(field, { app, at, key, full }));
    // A short form can hide the change, as when the end of a long text or a reference's action differs.
    const looksSame = from && to && side("del", from).textContent === side("del", to).textContent;
    return [h("dt", key), h("dd",
      from && side("del", from, atBefore, looksSame),
      from && !after.deleted && h("span.muted", to ? " → " : " removed"),
      to && side("ins", to, atAfter, looksSame))];
  }).filter(Boolean);
  return rows.length ? h("dl.changes", rows) : before && !after.deleted && h("p.muted", "No field changed.");
}
