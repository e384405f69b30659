// The Fetch tab: records by name, now or at a past point.

import { copyable, form, h, input, labelled, load, notice, number, pointInput, tokenAtNow } from "./dom.js";
import { lookUp, recordDetail } from "./records.js";

export function fetchTab(app) {
  const names = input("One to a line. Shift+Enter adds a line.", "textarea");
  const at = pointInput();
  const results = h("div.card.results");
  let signal;

  names.rows = 1;
  names.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    names.form.requestSubmit();
  });

  async function run(route, signal) {
    // Spaces are kept, because a name may begin or end with one.
    const wanted = [...new Set((route.names ?? "").split("\n").filter(Boolean))];
    if (!wanted.length) return notice("Enter a record's name to see all of its fields.");
    const { records, syncToken } = await lookUp(app, wanted, route.fetchAt, signal);
    const found = records.filter((record) => !record.serverErrorCode).length;
    return [
      h("header", h("strong", { role: "status" }, `${number(found)} of ${number(wanted.length)} found`),
        copyable("Token", syncToken)),
      h("div.records", records.map((record) => recordDetail(app, record, route.fetchAt))),
    ];
  }

  return {
    keys: ["names", "fetchAt"],
    content: [
      form(() => app.submit({ names: names.value, fetchAt: at.value.trim() }),
        h("div.row", labelled("Record names", names, "wide"),
          app.hasHistory && [labelled("At", at, "wide"), tokenAtNow(at, results, () => signal, app.inZone)],
          h("button.primary", "Fetch records"))),
      results,
    ],
    show(route, newSignal) {
      signal = newSignal;
      names.value = route.names ?? "";
      at.value = route.fetchAt ?? "";
      load(results, signal, () => run(route, newSignal));
    },
  };
}
