// Signs in, and keeps the page in step with the address, whose fragment holds everything that has been chosen.

import { connect, forgetToken, listUsers, readSchema, savedToken, saveToken, session } from "./api.js";
import { changesTab } from "./changes.js";
import { button, count, escaped, failure, h, latest, load, notice, put, setOptions } from "./dom.js";
import { fetchTab } from "./fetch.js";
import { findTab } from "./find.js";
import { historyTab } from "./history.js";
import { queryTab } from "./query.js";
import { lookUp, recordDetail } from "./records.js";
import { sharingTab } from "./sharing.js";

const tabMakers = {
  query: queryTab, fetch: fetchTab, changes: changesTab, history: historyTab, find: findTab, sharing: sharingTab,
};
const scopeKeys = ["user", "database", "zone", "owner"];

const byID = (id) => document.getElementById(id);
const tabButtons = [...byID("tabs").children];
const [nextScopeSignal, nextTabSignal, nextRecordSignal, nextSearchSignal] = [latest(), latest(), latest(), latest()];

let route = {};
let app; // What the tabs are given. It is absent until a scope, which is a user, database and zone, has loaded.
let tabs = {};
let shown = {}; // What the scope, the tab and the inspector were last drawn from.
let opener; // The link that opened the inspector, which gets the focus back.
let addressTimer;

const withoutBlanks = (values) => Object.fromEntries(Object.entries(values).filter(([, value]) => value));
const fragment = (values) => `#${new URLSearchParams(withoutBlanks(values))}`;
const fingerprint = (keys) => JSON.stringify(keys.map((key) => route[key]));
const zoneKeys = ({ zoneName, ownerRecordName }) =>
  ({ zone: zoneName, owner: route.database === "shared" ? ownerRecordName : undefined });

function readAddress() {
  clearTimeout(addressTimer);
  const { token, ...rest } = Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
  route = withoutBlanks(rest);
  if (token !== undefined) {
    saveToken(token);
    replaceAddress();
    shown = {};
  }
  render();
}

function replaceAddress() {
  clearTimeout(addressTimer);
  addressTimer = undefined;
  history.replaceState(null, "", fragment(route));
}

/** With `replace`, Back skips the change. The address then lags a little, as browsers limit how often it may change. */
function go(changes, { replace = false } = {}) {
  if (addressTimer && !replace) replaceAddress();
  route = withoutBlanks({ ...route, ...changes });
  clearTimeout(addressTimer);
  if (replace) addressTimer = setTimeout(replaceAddress, 200);
  else if (fragment(route) !== location.hash) history.pushState(null, "", fragment(route));
  render();
}

/** Tokens, points and record names belong to one zone, so a new scope starts without them. */
const inScope = (changes) => ({
  ...Object.fromEntries(Object.keys(route).map((key) => [key, ""])),
  user: route.user, database: route.database, tab: route.tab, ...changes,
});

function link(changes, label) {
  const onclick = (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    const { record, tab } = changes;
    if (record && !byID("inspector").contains(element)) opener = element;
    go(changes);
    if (record) byID("inspector").focus();
    else if (tab) byID(`tab-${tab}`).focus();
  };
  const element = h("a", { href: fragment({ ...route, ...changes }), onclick }, label);
  return element;
}

function render() {
  if (shown.scope !== fingerprint(scopeKeys)) return void openScope();
  if (!app) return;
  renderTab();
  renderInspector();
}

function closeScope() {
  app = undefined;
  tabs = {};
  shown = { scope: fingerprint(scopeKeys) };
  nextTabSignal();
  nextRecordSignal();
  byID("workspace").hidden = true;
  return nextScopeSignal();
}

async function openScope() {
  const signal = closeScope();
  put(byID("status"), notice("Loading…"));
  try {
    const { users, moreComing } = await listUsers("", signal);
    const schema = await readSchema(signal);
    const database = ["shared", "public"].includes(route.database) ? route.database : "private";
    const user = route.user ?? users[0];
    route.database = database;
    showPickers(users, moreComing, user, schema.environment);

    const zones = user || database === "public"
      ? (await connect({ user, database }).inDatabase("zones/list", {}, signal)).zones
      : [];
    // The default zone is always listed, but is seldom where the data is.
    const first = zones.find((zone) => zone.recordCount) ?? zones[0];
    const { zone, owner } = route.zone || !first ? route : zoneKeys(first.zoneID);
    showZones(zones, zone, owner);

    const zoneID = zone && { zoneName: zone, ownerRecordName: owner };
    route = withoutBlanks({ ...route, user, zone, owner });
    shown.scope = fingerprint(scopeKeys);
    document.title = `${zone ? `${escaped(zone)} · ` : ""}ZoneLog console`;
    if (!user && database !== "public") {
      return put(byID("status"), notice("This store has no users yet. They appear once they have saved something."));
    }
    app = {
      ...connect({ user, database, zoneID }),
      zoneID, recordTypes: schema.recordTypes, hasHistory: database !== "shared", go, link,
      zoneLink: (zoneID, label) => link(inScope(zoneKeys(zoneID)), label),
      submit(changes) {
        shown.tab = undefined; // Asking the same again should read it again.
        go(changes);
      },
    };
    put(byID("status"));
    byID("workspace").hidden = false;
    replaceAddress();
    render();
  } catch (error) {
    if (!signal.aborted) put(byID("status"), failure(error), button("Try again", openScope));
  }
}

function showPickers(users, hasMoreUsers, user, environment) {
  byID("sign-in").hidden = true;
  byID("pickers").hidden = byID("environment").hidden = false;
  byID("sign-out").hidden = !savedToken();
  byID("user-prefix").hidden = !hasMoreUsers;
  byID("environment").textContent = environment;
  byID("database").value = route.database;
  // The public database is the same for everyone, and is read as its operator.
  setOptions(byID("user"), users.map((name) => [name]), user).parentNode.hidden = route.database === "public";
}

function showZones(zones, zone, owner) {
  const option = ({ zone, owner }, detail) =>
    [JSON.stringify({ zone, owner }), `${zone}${owner ? ` (${owner})` : ""}${detail}`];
  const options = zones.map(({ zoneID, recordCount }) =>
    option(zoneKeys(zoneID), recordCount === undefined ? "" : ` · ${count(recordCount, "record")}`));
  const chosen = zone ? option({ zone, owner }, " · not found") : ["", "None"];
  if (!options.some(([value]) => value === chosen[0])) options.push(chosen);
  setOptions(byID("zone"), options, chosen[0]).disabled = !zone;
}

function renderTab() {
  const name = Object.hasOwn(tabMakers, route.tab) ? route.tab : "query";
  const tab = (tabs[name] ??= tabMakers[name](app));
  const state = name + fingerprint(tab.keys);
  if (shown.tab === state) return;
  shown.tab = state;
  const signal = nextTabSignal();

  for (const button of tabButtons) {
    button.ariaSelected = String(button.value === name);
    button.tabIndex = button.value === name ? 0 : -1;
  }
  const panel = byID("panel");
  panel.setAttribute("aria-labelledby", `tab-${name}`);
  if (!app.zoneID && !tab.worksWithoutZone) {
    put(panel, notice(app.hasHistory ? "This database has no zones." : "Nothing is shared with this user."));
  } else if (["history", "find", "sharing"].includes(name) && !app.hasHistory) {
    const { zone, owner } = route;
    put(panel, notice("Only a zone's owner has its history. ",
      link(inScope({ user: owner, database: "private", zone }), "Open it as the owner")));
  } else {
    // Putting the same elements back would drop the focus, and end a drag.
    if (panel.firstChild !== tab.content[0]) put(panel, tab.content);
    tab.show(route, signal);
  }
}

function renderInspector() {
  const state = fingerprint(["record", "recordAt"]);
  if (shown.record === state) return;
  shown.record = state;
  const signal = nextRecordSignal();
  const { record, recordAt } = route;
  byID("inspector").hidden = !record;
  if (!record) return void put(byID("inspector-body"));
  put(byID("inspector-point"), recordAt ? `at ${escaped(recordAt).replace(/^\d+$/, "event $&")}` : "now");
  load(byID("inspector-body"), signal, async () =>
    recordDetail(app, (await lookUp(app, [record], recordAt, signal)).records[0], recordAt));
}

function closeInspector() {
  go({ record: "", recordAt: "" });
  (opener?.isConnected ? opener : tabButtons.find((button) => button.tabIndex === 0)).focus();
}

function askForToken(message) {
  closeScope();
  forgetToken();
  for (const id of ["pickers", "environment", "sign-out"]) byID(id).hidden = true;
  for (const id of ["status", "panel", "inspector-body"]) put(byID(id));
  byID("sign-in").hidden = false;
  byID("sign-in-error").textContent = message;
  byID("token").focus();
}

const on = (id, type, listener) => byID(id).addEventListener(type, listener);

session.addEventListener("refused", () =>
  askForToken(savedToken() ? "That token is not an admin's, or has been revoked." : ""));
on("sign-out", "click", () => askForToken(""));
on("sign-in", "submit", (event) => {
  event.preventDefault();
  saveToken(byID("token").value.trim());
  byID("token").value = "";
  openScope();
});

on("user", "change", ({ target }) => go(inScope({ user: target.value })));
on("database", "change", ({ target }) => go(inScope({ database: target.value })));
on("zone", "change", ({ target }) => go(inScope(JSON.parse(target.value))));
on("reload", "click", openScope);
on("user-prefix", "input", async ({ target }) => {
  const signal = nextSearchSignal();
  try {
    setOptions(byID("user"), (await listUsers(target.value, signal)).users.map((name) => [name]), route.user);
  } catch (error) {
    if (!signal.aborted) put(byID("status"), failure(error));
  }
});

for (const button of tabButtons) button.addEventListener("click", () => go({ tab: button.value }));
on("tabs", "keydown", (event) => {
  const index = tabButtons.indexOf(event.target);
  const next = { ArrowLeft: index - 1, ArrowRight: index + 1, Home: 0, End: -1 }[event.key];
  if (next === undefined || event.altKey || event.metaKey) return;
  event.preventDefault();
  const button = tabButtons.at(next % tabButtons.length);
  button.focus();
  button.click();
});

on("close-inspector", "click", closeInspector);
addEventListener("keydown", (event) => {
  if (event.key === "Escape" && app && route.record) closeInspector();
});
addEventListener("hashchange", readAddress);
readAddress();
