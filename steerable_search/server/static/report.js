// A probe's report: how well it reads, what it finds typical, and the labels that it disputes.

import { href } from "./address.js";
import { lookUp } from "./api.js";
import { card, readings, swatch } from "./cards.js";
import { byId, count, empty, failure, fill, h, label, latest } from "./dom.js";
import { noProbes, noteList, percent, placeholders } from "./dom.js";

const KINDS = {
  "one-of": "Each item has one value.",
  several: "An item can have several values.",
  "yes-no": "Each item has it or not.",
  numeric: "Each item has a number.",
};
const view = byId("probes");
const run = latest(view);

export function showReport(state, { probes, reload }) {
  const report = state.probe ? probes.find(({ name }) => name === state.probe) : probes[0];
  const tab = ({ name }) => {
    const isShown = name === report?.name && "page";
    const link = { href: href({ view: "probes", probe: name }), "aria-current": isShown };
    return h("a.button", link, label(name));
  };
  const top = [h("nav", { "aria-label": "Probes" }, probes.map(tab)), report && overview(report)];
  const missing = probes.length ? empty(`There is no probe “${state.probe}”`) : noProbes();
  document.title = `${report ? label(report.name) : "Probes"} · Steerable search`;
  fill(view, top, report ? h("ul.grid", placeholders(6)) : missing);
  run(
    async (signal) => report && lookUp(idsIn(report), signal),
    (itemOf) =>
      report && view.lastChild.replaceWith(typical(report, itemOf), disputed(report, itemOf)),
    (error) => view.lastChild.replaceWith(failure(error, reload)),
  );
}

function idsIn({ typical, disputed }) {
  return [
    ...typical.flatMap(({ most, least }) => [...most, ...least]),
    ...disputed.map((d) => d.id),
  ];
}

function overview(report) {
  const { kind, labels, accuracy, majority, auc, required_auc, photos, items, disputed } = report;
  const figure = (name, value, meaning) =>
    h("div", h("dt", name), h("dd", value), h("dd", meaning));
  const day = new Date(1000 * report.trained_at).toLocaleDateString("en-US", { dateStyle: "long" });
  const source = `${KINDS[kind]} Learned from ${labels} on ${day}.`;
  const toDisputes = h("a", { href: "#disputed" }, "See the labels");
  return [
    h("header.intro", h("h1", label(report.name)), h("p", source)),
    h(
      "dl.figures",
      figure("Read correctly", percent(accuracy), `Guessing gets ${percent(majority)}`),
      figure("Tells values apart (AUC)", auc.toFixed(2), `${required_auc.toFixed(2)} is needed`),
      figure("Photos learned from", count(photos), `Among ${count(items)} items`),
      figure("Surest disputes", count(disputed.length), toDisputes),
    ),
    noteList(notes(report)),
  ];
}

function notes({ notes, entangled, rare }) {
  const listed = (counts, show) => Object.entries(counts).map(show).join(", ");
  const tied = listed(entangled, ([name, strength]) => `${label(name)} (${strength.toFixed(2)})`);
  const few = listed(rare, ([value, photos]) => `${value} (${photos})`);
  return [
    ...notes,
    tied && `It goes together with ${tied}, which steering may also shift.`,
    few && `Too few photos to learn: ${few}.`,
  ].filter(Boolean);
}

function typical(report, itemOf) {
  const strip = (title, ids) =>
    ids.length > 0 && h("div", h("h4", title), h("ul", ids.map((id) => card(itemOf(id)))));
  const row = ({ value, photos, auc }) => {
    const { most = [], least = [] } = report.typical.find((each) => each.value === value) ?? {};
    return h(
      "div.value-row",
      h(
        "div",
        h("h3", swatch(value), report.kind === "numeric" && "About ", value),
        h("p", `${count(photos)} photos`, auc !== null && ` · AUC ${auc.toFixed(2)}`),
      ),
      strip("Most typical", most),
      strip("Least typical", least),
    );
  };
  return h(
    "section",
    h("h2", "Most and least typical items"),
    h("p", "Among the items labeled with each value. Every score is on products it had not seen."),
    report.values.map(row),
  );
}

function disputed({ name, disputed }, itemOf) {
  const dispute = ({ id, value, probability, stated }) =>
    card(
      itemOf(id),
      readings({ [name]: { value: stated, stated: true } }),
      readings({ [name]: { value, probability, stated: false } }),
    );
  return h(
    "section",
    { id: "disputed", tabindex: -1 },
    h("h2", "Disputed labels"),
    disputed.length
      ? h("p", "The catalog states one value, and the photo looks like another. Surest first.")
      : h("p", "None: the probe is sure of no mistake in the catalog’s labels."),
    h("ul.grid", disputed.map(dispute)),
  );
}
