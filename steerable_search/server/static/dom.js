// Builds elements, and what stands in for content that is loading, missing or broken.
// Strings become text nodes, so catalog text can never turn into markup.

/** h("a.card", {href, onclick}, "text", child): false, null and undefined are left out. */
export function h(selector, ...children) {
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value !== false && value != null) element.setAttribute(name, value);
  }
  return fill(element, children);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
  return element;
}

export const byId = (id) => document.getElementById(id);
export const label = (name) => name.replaceAll("_", " ");
export const count = (number) => number.toLocaleString("en-US");
export const percent = (share) => `${Math.round(100 * share)}%`;

/**
 * Make a runner for a part of the page. Each run cancels the one before, so that a slow answer
 * never replaces a newer one, and marks the part as busy meanwhile.
 */
export function latest(region) {
  let controller;
  return async (load, show, fail) => {
    controller?.abort();
    const { signal } = (controller = new AbortController());
    region.setAttribute("aria-busy", "true");
    try {
      const loaded = await load(signal);
      if (!signal.aborted) show(loaded);
    } catch (error) {
      if (!signal.aborted) fail(error);
    }
    if (!signal.aborted) region.setAttribute("aria-busy", "false");
  };
}

export function placeholders(count) {
  return Array.from({ length: count }, () =>
    h("li.card.placeholder", { "aria-hidden": "true" }, h("span.picture")),
  );
}

export function empty(title, ...explanation) {
  return h("div.notice", h("h2", title), explanation);
}

export function failure(error, retry) {
  const message = error.message.charAt(0).toUpperCase() + error.message.slice(1);
  return h(
    "div.notice.failure",
    { role: "alert" },
    h("h2", "That did not work"),
    h("p", message),
    h("button.button", { type: "button", onclick: retry }, "Try again"),
  );
}

export function noteList(notes) {
  return h("ul.notes", notes.map((note) => h("li", note)));
}

export function noProbes() {
  return empty(
    "No probes yet",
    h("p", "A probe learns one attribute from the catalog’s photos. Train one, then reload:"),
    h("code", "steer probe train color"),
  );
}
