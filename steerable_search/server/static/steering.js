// Terms such as "color=blue": the buttons that switch them, and the sentence that shows them.

import { amend, current } from "./address.js";
import { swatch } from "./cards.js";
import { byId, fill, h, label, noProbes } from "./dom.js";

const VALUES_IN_VIEW = 12;

const folded = (term) => term.replace(/@[\d.]+$/, "").toLowerCase();

export const attributeOf = (term) => folded(term).split("=")[0];
const has = (state, way, term) => state[way].some((each) => folded(each) === folded(term));
export const allTerms = (state) =>
  ["toward", "away", "keep"].flatMap((way) => state[way].map((term) => ({ way, term })));

/** The lists after switching one term on or off. Terms that would contradict it are dropped. */
function toggled(state, way, term) {
  const isWhole = (each) => !each.includes("=");
  const isOn = has(state, way, term);
  const clashes = (each) =>
    folded(each) === folded(term) ||
    (!isOn && attributeOf(each) === attributeOf(term) && (isWhole(each) || isWhole(term)));
  const lists = {};
  for (const name of ["toward", "away", "keep"]) {
    lists[name] = state[name].filter((each) => !clashes(each));
  }
  if (!isOn) lists[way].push(term);
  return lists;
}

/** Built once and then only marked, so that a pressed button keeps the keyboard's focus. */
export function buildControls(probes) {
  fill(byId("attributes"), probes.length ? probes.map(attribute) : noProbes());
}

export function markControls(state) {
  for (const button of byId("attributes").querySelectorAll("[data-term]")) {
    const isOn = has(state, button.dataset.way, button.dataset.term);
    button.setAttribute("aria-pressed", isOn);
    button.disabled = Boolean(state.text) && "relative" in button.dataset && !isOn;
    if (isOn) button.parentElement.hidden = false;
  }
}

function attribute(probe) {
  const { name, kind } = probe;
  const words = label(name);
  // A relative term compares with the query's own value, which a text does not have.
  const whole = (way, text, relative) => {
    const attributes = { "aria-label": `${text} ${words}`, "data-relative": relative && "" };
    return h("span.chip", toggle(way, name, attributes, text));
  };
  const group = (shortcuts, chips) =>
    h(
      "div.attribute",
      { role: "group", "aria-label": words },
      h("header", h("h2", words), shortcuts),
      h("div.chips", chips),
    );
  if (kind === "numeric") {
    return group(null, [whole("away", "Less", true), whole("toward", "More", true)]);
  }
  if (kind === "yes-no") {
    return group(null, [whole("toward", "With", false), whole("away", "Without", false)]);
  }
  return group([whole("keep", "Same", true), whole("away", "Another", true)], valueChips(probe));
}

function valueChips({ name, values }) {
  const commonestFirst = values.toSorted((one, other) => other.photos - one.photos);
  const chips = commonestFirst.map(({ value }, place) => {
    const term = `${name}=${value}`;
    const named = (words) => ({ "aria-label": `${words} ${value}`, title: `${words} ${value}` });
    return h(
      "span.chip",
      { hidden: place >= VALUES_IN_VIEW && "" },
      toggle("toward", term, named("Toward"), swatch(value), value),
      toggle("away", term, named("Away from"), "−"),
    );
  });
  const showAll = (event) => {
    for (const chip of chips) chip.hidden = false;
    chips[VALUES_IN_VIEW].firstChild.focus();
    event.target.remove();
  };
  const all = h("button.quiet", { type: "button", onclick: showAll }, `All ${values.length}`);
  return [chips, values.length > VALUES_IN_VIEW && all];
}

function toggle(way, term, attributes, ...content) {
  const onclick = () => amend(toggled(current(), way, term));
  const own = { type: "button", "data-way": way, "data-term": term, onclick };
  return h("button", { ...own, ...attributes }, content);
}

/** The query in words, such as "Like this item, but blue or green and not leather". */
export function showSentence(state, { probes }) {
  const subject = state.photo ? "your photo" : state.text ? "your words" : "this item";
  // Values that one attribute is steered toward are alternatives. All else must hold at once.
  const clauses = Map.groupBy(allTerms(state), ({ way, term }) =>
    way === "toward" ? attributeOf(term) : `${way} ${term}`,
  );
  const words = [...clauses.values()].map((terms, place) => [
    place ? " and " : ", but ",
    terms.map((each, later) => [later > 0 && " or ", remover(each, probes)]),
  ]);
  fill(byId("sentence"), `Like ${subject}`, words);
}

function remover({ way, term }, probes) {
  const onclick = () => {
    amend(toggled(current(), way, term));
    byId("results").focus({ preventScroll: true });
  };
  const attributes = { type: "button", title: "Remove", onclick };
  return h(`button.term.${way}`, attributes, phrase(way, term, probes));
}

function phrase(way, term, probes) {
  const name = label(attributeOf(term));
  if (way === "keep") return `same ${name}`;
  const toward = way === "toward";
  if (term.includes("=")) return `${toward ? "" : "not "}${term.slice(term.indexOf("=") + 1)}`;
  const kind = probes.find((probe) => probe.name === attributeOf(term))?.kind;
  if (kind === "numeric") return `${toward ? "more" : "less"} ${name}`;
  if (kind === "yes-no") return `${toward ? "with" : "without"} ${name}`;
  return `another ${name}`;
}
