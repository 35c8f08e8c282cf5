// Terms such as "color=blue": which ones a query has, and how a click changes them.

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
