// Starts the page, and shows the view that the address names.

import { current, from, go, watch } from "./address.js";
import { loadCatalog } from "./api.js";
import { showItems } from "./browse.js";
import { buildControls } from "./controls.js";
import { byId, fill, h } from "./dom.js";
import { latest } from "./latest.js";
import { acceptPhotos } from "./photo.js";
import { showReport } from "./report.js";
import { showSearch } from "./search.js";
import { failure, placeholders } from "./states.js";

const VIEWS = { browse: showItems, search: showSearch, probes: showReport };
const run = latest(byId("start"));
let catalog, shownPlace;

function start() {
  catalog = undefined;
  reveal("start");
  fill(byId("start"), h("ul.grid.intro", { "aria-label": "Loading" }, placeholders(12)));
  run(
    loadCatalog,
    (loaded) => {
      catalog = { ...loaded, reload: start };
      byId("by-text").hidden = !catalog.reads_text;
      if (catalog.reads_text) byId("words").placeholder = "Title, id or description";
      buildControls(catalog.probes);
      show();
    },
    (error) => fill(byId("start"), failure(error, start)),
  );
}

function show() {
  if (!catalog) return;
  const state = current();
  const hasOrigin = state.item || state.text || state.photo;
  const view = state.view === "probes" ? "probes" : hasOrigin ? "search" : "browse";
  reveal(view);
  byId("to-catalog").ariaCurrent = view === "probes" ? null : "page";
  byId("to-probes").ariaCurrent = view === "probes" ? "page" : null;
  VIEWS[view](state, catalog);

  // Steering stays where it is. Anything else is a new page, to the eye and to the keyboard.
  const place = JSON.stringify([
    view,
    state.item,
    state.text,
    state.photo,
    state.find,
    state.probe,
  ]);
  if (place === shownPlace) return;
  byId("words").value = state.find || state.text;
  if (shownPlace) {
    byId("main").focus({ preventScroll: true });
    scrollTo(0, 0);
  }
  shownPlace = place;
}

function reveal(id) {
  for (const view of document.querySelectorAll(".view")) view.hidden = view.id !== id;
}

byId("finder").onsubmit = (event) => {
  event.preventDefault();
  go(from({ [event.submitter?.value || "find"]: byId("words").value.trim() }));
};
acceptPhotos();
watch(show);
start();
