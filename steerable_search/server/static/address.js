// The address holds the page's state. A photo does not fit there, so it rides in the history entry.

const LISTS = ["toward", "away", "keep"];
const TEXTS = ["item", "text", "photo", "find", "where", "view", "probe"];

export function current() {
  const given = new URLSearchParams(location.search);
  const strength = Number.parseFloat(given.get("strength"));
  return {
    ...Object.fromEntries(TEXTS.map((name) => [name, given.get(name) ?? ""])),
    ...Object.fromEntries(LISTS.map((name) => [name, given.getAll(name)])),
    strength: Number.isFinite(strength) ? strength : 1,
    file: given.has("photo") ? history.state?.file : undefined,
  };
}

export function href(state) {
  const query = new URLSearchParams();
  for (const name of TEXTS) if (state[name]) query.set(name, state[name]);
  for (const name of LISTS) for (const term of state[name] ?? []) query.append(name, term);
  if ((state.strength ?? 1) !== 1) query.set("strength", state.strength);
  return query.size ? `?${query}` : location.pathname;
}

export function go(state, gesture) {
  visit(href(state), state.file, gesture);
}

/** Change part of the query. A run of changes by one named gesture is one step of the history. */
export function amend(changes, gesture) {
  go({ ...current(), ...changes }, gesture);
}

/** The state that searches from another item, text or photo, with the same steering. */
export function from(origin) {
  const { toward, away, keep, strength, where } = current();
  return { toward, away, keep, strength, where, ...origin };
}

export function watch(show) {
  addEventListener("popstate", show);
  document.addEventListener("click", (event) => {
    const link = event.target.closest("a[href]:not([target])");
    if (!link || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
    event.preventDefault();
    // A jump within the page is no step of the history, which would leave the photo behind.
    if (link.hash) document.querySelector(link.hash)?.focus();
    else visit(link.href);
  });
}

function visit(address, file, gesture) {
  const isNew = file !== current().file || new URL(address, location).href !== location.href;
  const goesOn = gesture && gesture === history.state?.gesture;
  history[isNew && !goesOn ? "pushState" : "replaceState"]({ file, gesture }, "", address);
  dispatchEvent(new PopStateEvent("popstate"));
}
