// A query, with its steered results beside the unsteered ones.

import { amend } from "./address.js";
import { lookUp, search, thumbnail } from "./api.js";
import { card, picture, priceText, readings, titleOf } from "./cards.js";
import { byId, empty, failure, fill, h, latest, noteList, placeholders } from "./dom.js";
import { showSnippets } from "./snippets.js";
import { allTerms, attributeOf, markControls, showSentence } from "./steering.js";

const HITS = 12;
const SLIDER_PAUSE_MS = 70;
const ATTRIBUTES_WHEN_UNSTEERED = 2;
const [steered, unsteered, slider] = ["steered", "unsteered", "strength"].map(byId);
const run = latest(byId("results"));
const runOrigin = latest(byId("origin"));
const ownAttributes = h("div");
let shownOrigin;
let baseline; // the unsteered results, which steering does not change
let sliding;

export function showSearch(state, catalog) {
  document.title = `Like ${state.photo || state.item || state.text} · Steerable search`;
  showOrigin(state);
  markControls(state);
  showSentence(state, catalog);
  byId("where").value = state.where;
  slider.max = Math.max(3, state.strength);
  slider.value = state.strength;
  slider.disabled = !allTerms(state).length;
  showStrength();
  slider.oninput = () => {
    showStrength();
    const preview = () => showResults({ ...state, strength: slider.valueAsNumber }, catalog);
    sliding ??= setTimeout(preview, SLIDER_PAUSE_MS);
  };
  byId("show-code").onclick = () => showSnippets(requestFor(state, catalog), state.photo);
  showResults(state, catalog);
}

slider.onchange = () => amend({ strength: slider.valueAsNumber }, "slide");
byId("where").onchange = ({ target }) => amend({ where: target.value.trim() });

function showStrength() {
  fill(byId("strength-shown"), slider.valueAsNumber.toFixed(2));
}

function requestFor({ item, text, toward, away, keep, strength, where }, { probes }) {
  const describe = probes.map((probe) => probe.name);
  const options = { item, text, toward, away, keep, strength, where, limit: HITS, describe };
  return Object.fromEntries(Object.entries(options).filter(([, value]) => value.length !== 0));
}

function showResults(state, catalog) {
  clearTimeout(sliding);
  sliding = undefined;
  const terms = allTerms(state);
  const plain = requestFor({ ...state, toward: [], away: [], keep: [], strength: 1 }, catalog);
  const key = JSON.stringify(plain);
  if (baseline?.key !== key || baseline.file !== state.file) {
    baseline = undefined;
    for (const column of [steered, unsteered]) {
      showColumn(column, "Searching…", h("ol.grid", placeholders(HITS)));
    }
  }
  steered.hidden = !terms.length;
  unsteered.hidden = false;
  byId("messages").querySelector(".failure")?.remove();

  const load = async (signal) => {
    if (state.photo && !state.file) {
      throw new Error(
        `An address cannot hold a photo. Drop, paste or choose ${state.photo} again.`,
      );
    }
    const after = terms.length
      ? await search(requestFor(state, catalog), state.file, signal)
      : null;
    const isKnown = baseline && baseline.results.version === after?.version;
    return { after, before: isKnown ? baseline.results : await search(plain, state.file, signal) };
  };
  const show = ({ after, before }) => {
    baseline = { key, file: state.file, results: before };
    compare(after, before, terms, catalog);
  };
  run(load, show, (error) => {
    steered.hidden = unsteered.hidden = true;
    fill(byId("messages"), failure(error, catalog.reload));
  });
}

function compare(after, before, terms, { probes }) {
  const isSteered = ({ name }) => terms.some(({ term }) => attributeOf(term) === name);
  const shown = after ? probes.filter(isSteered) : probes.slice(0, ATTRIBUTES_WHEN_UNSTEERED);
  const names = shown.map((probe) => probe.name);
  let summary = probes.length ? "Click a value to go toward it, or its − to go away from it" : "";
  fill(ownAttributes, readings(before.query));
  fill(byId("messages"), noteList((after ?? before).notes));
  showHits(unsteered, after ? "The closest items" : summary, before, names);
  if (after) {
    const old = new Set(before.hits.map((hit) => hit.id));
    const isNew = (hit) => !old.has(hit.id);
    summary = `${after.hits.filter(isNew).length} of ${after.hits.length} brought in`;
    showHits(steered, summary, after, names, isNew);
  }
  fill(byId("announcement"), after ? summary : `${before.hits.length} hits`);
}

/** `names` are the attributes to show for each hit. */
function showHits(column, summary, { hits }, names, isNew = () => false) {
  const earlier = cardsIn(column);
  const cards = hits.map((hit) => {
    const shown = names.map((name) => [name, hit.attributes[name]]);
    return card(
      hit,
      isNew(hit) && h("span.new", "Brought in"),
      readings(Object.fromEntries(shown)),
    );
  });
  showColumn(column, summary, hits.length ? h("ol.grid", cards) : empty("No hits"));
  for (const each of cards) takeOver(each, earlier.get(each.dataset.id));
}

function showColumn(column, summary, ...content) {
  const heading = h("h2", column.getAttribute("aria-label"));
  fill(column, h("header", heading, h("p", summary)), content);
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

/** What the search starts from: an item, a photo or a text. */
function showOrigin({ item, text, photo, file }) {
  const origin = file ?? JSON.stringify([item, text, photo]);
  if (origin === shownOrigin) return;
  shownOrigin = origin;
  const caption = h("div", h("h2", photo || item || `“${text}”`), fill(ownAttributes));
  const load = async () => (photo ? file : thumbnail(item));
  fill(byId("origin"), (photo || item) && picture(load), caption);
  runOrigin(
    async (signal) => item && (await lookUp([item], signal))(item),
    (found) => found && fill(caption, describe(found)),
    () => (shownOrigin = undefined), // the search beside it shows the error
  );
}

function describe(item) {
  const { price, link } = item.fields;
  const outward = { href: link, target: "_blank", rel: "noopener noreferrer" };
  return [
    h("h2", { title: titleOf(item) }, titleOf(item)),
    h("p", item.id, price !== undefined && ` · ${priceText(price)}`),
    ownAttributes,
    /^https?:\/\//i.test(link) && h("a.shop-link", outward, "Open in the shop ↗"),
  ];
}
