// The buttons that steer, for each kind of attribute.

import { amend, current } from "./address.js";
import { byId, fill, h } from "./dom.js";
import { noProbes } from "./states.js";
import { swatch } from "./swatches.js";
import { has, label, toggled } from "./terms.js";

const VALUES_IN_VIEW = 12;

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
  const whole = (way, text, relative) =>
    h(
      "span.chip",
      {},
      toggle(
        way,
        name,
        { "aria-label": `${text} ${words}`, "data-relative": relative && "" },
        text,
      ),
    );
  const group = (shortcuts, chips) =>
    h(
      "div.attribute",
      { role: "group", "aria-label": words },
      h("header", {}, h("h2", {}, words), shortcuts),
      h("div.chips", {}, chips),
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
