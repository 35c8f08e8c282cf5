// Starts the page, and shows the view that the address names.

import { current, from, go, href, watch } from "./address.js";
import { loadCatalog } from "./api.js";
import { showItems } from "./browse.js";
import { byId, failure, fill, h, latest, placeholders } from "./dom.js";
import { showReport } from "./report.js";
import { showSearch } from "./search.js";
import { buildControls } from "./steering.js";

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
  const place = href({ ...state, toward: [], away: [], keep: [], strength: 1, where: "" });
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

/** The three ways to give a photo: choose it, drop it or paste it. */
function acceptPhotos() {
  const chooser = byId("file");
  const zone = byId("drop-zone");
  byId("by-photo").onclick = () => chooser.click();
  chooser.onchange = () => {
    searchWith(chooser.files[0]);
    chooser.value = ""; // so that the same file can be chosen again
  };
  addEventListener("paste", (event) => searchWith(event.clipboardData.files[0]));
  addEventListener("dragover", (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    zone.hidden = false;
  });
  zone.ondragleave = () => (zone.hidden = true);
  addEventListener("drop", (event) => {
    zone.hidden = true;
    if (event.dataTransfer.files.length) event.preventDefault();
    searchWith(event.dataTransfer.files[0]);
  });
}

function searchWith(file) {
  if (file) go(from({ photo: file.name, file }));
}

byId("finder").onsubmit = (event) => {
  event.preventDefault();
  go(from({ [event.submitter?.value || "find"]: byId("words").value.trim() }));
};
acceptPhotos();
watch(show);
start();
