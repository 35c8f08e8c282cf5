// The catalog's items, all of them or those with some words.

import { browse } from "./api.js";
import { card } from "./cards.js";
import { byId, count, empty, failure, fill, h, latest, placeholders } from "./dom.js";

const PAGE = 48;
const run = latest(byId("browse"));
let listed; // the address of the list, which is kept for the way back from a search

export function showItems({ find }, catalog) {
  document.title = `${find || "Catalog"} · Steerable search`;
  fill(byId("browse-title"), find ? `Items with “${find}”` : "Pick an item, then steer from it");
  const size = `${count(catalog.items)} item${catalog.items === 1 ? "" : "s"}`;
  fill(byId("browse-hint"), `${size} in the catalog. You can also drop or paste a photo here.`);
  if (listed === location.search) return;
  listed = location.search;
  fill(byId("items"), placeholders(PAGE / 2));
  addPage(find, null);
}

function addPage(words, cursor) {
  const [list, end] = [byId("items"), byId("browse-end")];
  const clear = () => cursor || fill(list);
  const more = (next) =>
    h("button.button", { type: "button", onclick: () => addPage(words, next) }, "Show more");
  fill(end, cursor && "Loading…");
  run(
    (signal) => nextItems(words, cursor, signal),
    ({ items, next }) => {
      const cards = items.map((item) => card(item));
      clear();
      list.append(...cards);
      fill(end, next && more(next), !list.children.length && nothing(words));
      if (cursor) cards[0]?.firstChild.focus();
    },
    (error) => {
      clear();
      fill(end, failure(error, () => addPage(words, cursor)));
    },
  );
}

/** The service looks through part of a large catalog at a time, so a page can be empty. */
async function nextItems(words, cursor, signal) {
  const page = await browse(words, cursor, PAGE, signal);
  return page.items.length || !page.next ? page : nextItems(words, page.next, signal);
}

function nothing(words) {
  return words
    ? empty("No item has these words", h("p", "Try fewer words, or an item’s id."))
    : empty("The catalog is empty", h("code", "steer ingest products.csv"));
}
