// A query, with its steered results beside the unsteered ones.

import { amend } from "./address.js";
import { search } from "./api.js";
import { markControls } from "./controls.js";
import { byId, fill } from "./dom.js";
import { HITS, showHits, showLoading } from "./hits.js";
import { latest } from "./latest.js";
import { showOrigin, showOwnAttributes } from "./origin.js";
import { showSentence } from "./sentence.js";
import { showSnippets } from "./snippets.js";
import { failure, noteList } from "./states.js";
import { allTerms, attributeOf } from "./terms.js";

const SLIDER_PAUSE_MS = 70;
const ATTRIBUTES_WHEN_UNSTEERED = 2;
const [steered, unsteered, slider] = ["steered", "unsteered", "strength"].map(byId);
const run = latest(byId("results"));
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
    [steered, unsteered].forEach(showLoading);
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
  showOwnAttributes(before.query);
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
