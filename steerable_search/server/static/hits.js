// One column of results.

import { card, readings } from "./cards.js";
import { fill, h } from "./dom.js";
import { empty, placeholders } from "./states.js";

export const HITS = 12;

export function showLoading(column) {
  showColumn(column, "Searching…", h("ol.grid", {}, placeholders(HITS)));
}

/** `names` are the attributes to show for each hit. */
export function showHits(column, summary, { hits }, names, isNew = () => false) {
  const earlier = cardsIn(column);
  const cards = hits.map((hit) => {
    const shown = names.map((name) => [name, hit.attributes[name]]);
    return card(
      hit,
      isNew(hit) && h("span.new", {}, "Brought in"),
      readings(Object.fromEntries(shown)),
    );
  });
  showColumn(column, summary, hits.length ? h("ol.grid", {}, cards) : empty("No hits"));
  for (const each of cards) takeOver(each, earlier.get(each.dataset.id));
}

function showColumn(column, summary, ...content) {
  const heading = h("h2", {}, column.getAttribute("aria-label"));
  fill(column, h("header", {}, heading, h("p", {}, summary)), content);
}

function cardsIn(column) {
  const state = (each) => ({
    picture: each.querySelector(".picture"),
    focused: each.matches(":focus-within"),
    x: each.offsetLeft,
    y: each.offsetTop,
  });
  return new Map([...column.querySelectorAll("[data-id]")].map((c) => [c.dataset.id, state(c)]));
}

/** A hit that stays keeps its picture and slides to its place, so that the eye can follow it. */
function takeOver(shown, earlier) {
  if (!earlier) return;
  shown.querySelector(".picture").replaceWith(earlier.picture);
  if (earlier.focused) shown.firstChild.focus();
  if (matchMedia("(prefers-reduced-motion: reduce)").matches) return;
  const start = `${earlier.x - shown.offsetLeft}px ${earlier.y - shown.offsetTop}px`;
  shown.animate({ translate: [start, "0 0"] }, { duration: 240, easing: "ease-out" });
}
