// The query in words, such as "Like this item, but blue or green and not leather".

import { amend, current } from "./address.js";
import { byId, fill, h } from "./dom.js";
import { allTerms, attributeOf, label, toggled } from "./terms.js";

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
