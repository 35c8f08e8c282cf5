// Terms such as "color=blue": which ones a probe offers, and how they read in a sentence.

const folded = (term) => term.replace(/@[\d.]+$/, "").toLowerCase();

export const attributeOf = (term) => folded(term).split("=")[0];
export const label = (name) => name.replaceAll("_", " ");
export const has = (state, way, term) => state[way].some((each) => folded(each) === folded(term));
export const allTerms = (state) =>
  ["toward", "away", "keep"].flatMap((way) => state[way].map((term) => ({ way, term })));

/** The lists after switching one term on or off. Terms that would contradict it are dropped. */
export function toggled(state, way, term) {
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

export function phrase({ way, term }, probes) {
  const name = label(attributeOf(term));
  if (way === "keep") return `same ${name}`;
  const toward = way === "toward";
  if (term.includes("=")) return `${toward ? "" : "not "}${term.slice(term.indexOf("=") + 1)}`;
  const kind = probes.find((probe) => probe.name === attributeOf(term))?.kind;
  if (kind === "numeric") return `${toward ? "more" : "less"} ${name}`;
  if (kind === "yes-no") return `${toward ? "with" : "without"} ${name}`;
  return `another ${name}`;
}
