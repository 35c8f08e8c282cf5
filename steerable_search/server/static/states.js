// Notes, and what stands in for content that is loading, missing or broken.

import { h } from "./dom.js";

export function placeholders(count) {
  return Array.from({ length: count }, () =>
    h("li.card.placeholder", { "aria-hidden": "true" }, h("span.picture")),
  );
}

export function empty(title, ...explanation) {
  return h("div.notice", {}, h("h2", {}, title), explanation);
}

export function failure(error, retry) {
  const message = error.message.charAt(0).toUpperCase() + error.message.slice(1);
  return h(
    "div.notice.failure",
    { role: "alert" },
    h("h2", {}, "That did not work"),
    h("p", {}, message),
    h("button.button", { type: "button", onclick: retry }, "Try again"),
  );
}

export function noteList(notes) {
  return h(
    "ul.notes",
    {},
    notes.map((note) => h("li", {}, note)),
  );
}

export function noProbes() {
  return empty(
    "No probes yet",
    h("p", {}, "A probe learns one attribute from the catalog’s photos. Train one, then reload:"),
    h("code", {}, "steer probe train color"),
  );
}
