// Small parts that every view is made of. Strings only ever become text nodes, so no data is read as markup.

function build(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name.slice("on".length), value);
    else if (value !== undefined && value !== false) element.setAttribute(name, value === true ? "" : value);
  }
  return put(element, children);
}

/** Replaces an element's children. Arrays are flattened, and anything falsy is left out. */
export function put(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter(Boolean));
  return element;
}

/** `h("p.note", { title }, "text")`, where the attributes are optional. */
export function h(selector, ...rest) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  if (classes.length) element.className = classes.join(" ");
  return build(element, rest[0]?.constructor === Object ? rest.shift() : {}, rest);
}

export const svg = (tag, attributes, ...children) =>
  build(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

// Characters that cannot be seen, or that reorder what is around them. Joiners stay, as emoji and scripts need them.
const hiddenRun = /([\p{Cc}\u00ad\u061c\u200b\u200e\u200f\u2028-\u202e\u2060-\u2069\ufeff]+)/u;
const shortEscapes = { "\n": "\\n", "\r": "\\r", "\t": "\\t" };
const escapeRun = (run) =>
  [...run].map((character) => shortEscapes[character] ?? `\\u{${character.codePointAt(0).toString(16)}}`).join("");

/** Someone's text, for places that hold no elements, such as a menu. */
export const escaped = (string) =>
  string.split(hiddenRun).map((part, index) => (index % 2 ? escapeRun(part) : part)).join("");

/** Someone's text, with its direction isolated and its hidden characters spelt out. */
export function text(string, limit = 1000) {
  const shown = string.length > limit ? `${string.slice(0, limit).replace(/\p{Cs}$/u, "")}…` : string;
  const element = h("bdi");
  shown.split(hiddenRun).forEach((part, index) => {
    if (index % 2) element.append(h("span.escape", { "data-breaks": part.includes("\n") }, escapeRun(part)));
    else element.append(part);
  });
  return element;
}

export const number = (value) => value.toLocaleString("en-US");
export const count = (value, noun) => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;

/** In UTC, as the command line and the API's points are. */
export function time(milliseconds, { exact = false } = {}) {
  const iso = new Date(Number(milliseconds)).toJSON();
  if (!iso) return `${milliseconds} ms`;
  return `${iso.replace("T", " ").replace(exact ? /(\.000)?Z/ : /\.\d+Z/, "")} UTC`;
}

export const button = (label, onclick, kind = "plain") => h(`button.${kind}`, { type: "button", onclick }, label);
export const badge = (label, kind = "plain") => h(`span.badge.${kind}`, label);
export const notice = (...message) => h("p.notice", message);
export const failure = (error) =>
  h("p.notice.error", { role: "alert" }, error.code && h("code", error.code), text(error.message));

export const input = (placeholder, tag = "input") =>
  h(tag, { placeholder, spellcheck: "false", autocomplete: "off", autocapitalize: "off" });

/** Options are [value, label]. A value that is not among them is added, since the address may name anything. */
export function setOptions(select, options, value) {
  const all = value === undefined || options.some(([known]) => known === value) ? options : [...options, [value]];
  put(select, all.map(([value, label = value]) => h("option", { value }, escaped(label))));
  if (value !== undefined) select.value = value;
  return select;
}

let lastID = 0;

export function labelled(label, control, size = "fit") {
  control.id = `control-${++lastID}`;
  return h(`div.control.${size}`, h("label", { for: control.id }, label), control);
}

export function form(submit, ...controls) {
  const onsubmit = (event) => {
    event.preventDefault();
    submit();
  };
  return h("form.controls", { onsubmit }, controls);
}

export function copyable(label, value) {
  const code = h("code", value);
  const copy = h("button.quiet", { type: "button", "aria-label": `Copy ${label.toLowerCase()}` }, "Copy");
  copy.addEventListener("click", async () => {
    try {
      await navigator.clipboard.writeText(value);
      copy.textContent = "Copied";
    } catch {
      // There is no clipboard over plain HTTP, except on loopback.
      getSelection().selectAllChildren(code);
      copy.textContent = "Selected";
    }
    setTimeout(() => (copy.textContent = "Copy"), 1500);
  });
  return h("span.copyable", { "data-label": label }, h("span.muted", label), code, copy);
}

/** Fills `box` with what `make` returns, or with its error. What was there stays, dimmed, until then. */
export async function load(box, signal, make) {
  if (signal.aborted) return;
  box.setAttribute("aria-busy", "true");
  if (!box.firstChild) box.append(notice("Loading…"));
  const content = await make().catch(failure);
  if (signal.aborted) return;
  const hadFocus = box.contains(document.activeElement);
  put(box, content).removeAttribute("aria-busy");
  if (hadFocus) focusWithin(box);
}

/** Keeps the keyboard's place when the control that had the focus has gone. */
function focusWithin(element) {
  element.tabIndex = -1;
  element.focus({ preventScroll: true });
}

/** A button that gives way to what `make` returns. If that fails, it stays to be tried again. */
export function more(label, signal, make) {
  const box = h("div.more");
  const control = button(label, async () => {
    if (box.ariaBusy) return;
    box.ariaBusy = "true";
    try {
      const content = h("div", await make());
      box.replaceWith(content);
      focusWithin(content);
    } catch (error) {
      if (!signal.aborted) put(box, failure(error), control);
    }
    box.ariaBusy = null;
  }, "quiet");
  return put(box, control);
}

export async function pause(milliseconds, signal) {
  await new Promise((resolve) => setTimeout(resolve, milliseconds));
  signal.throwIfAborted();
}

/** Returns a function whose every call aborts the signal that it last gave, and gives a new one. */
export function latest() {
  let controller;
  return () => {
    controller?.abort();
    controller = new AbortController();
    return controller.signal;
  };
}

export const pointInput = () => input("Token, sequence number or time");

/** Puts the token at now in a field, and submits the field's form. `call` is `app.inZone`, or one like it. */
export function tokenAtNow(field, results, currentSignal, call) {
  return button("Token at now", async () => {
    const signal = currentSignal();
    try {
      field.value = (await call("changes/token", {}, signal)).syncToken;
      field.form.requestSubmit();
    } catch (error) {
      if (!signal.aborted) put(results, failure(error));
    }
  });
}
