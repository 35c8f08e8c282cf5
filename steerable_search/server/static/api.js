// The service's routes. Addresses are relative, so that the page works under a proxy's prefix.

import { byId } from "./dom.js";

const IDS_AT_ONCE = 50;
const STORED_AS = "steer-api-key";
let asking;

/** The API key is kept for this tab only, and never enters the address or a snippet. */
export const storedKey = () => sessionStorage.getItem(STORED_AS);

export async function loadCatalog(signal) {
  const [info, { probes }] = await Promise.all([
    json("info", { signal }),
    json("probes", { signal }),
  ]);
  return { ...info, probes };
}

export function browse(words, cursor, limit, signal) {
  return json(`items?${pairs({ q: words, cursor: cursor ?? [], limit })}`, { signal });
}

/** Return a function from an id to its item. One that has left the catalog has no fields. */
export async function lookUp(ids, signal) {
  const known = new Map();
  for (let first = 0; first < ids.length; first += IDS_AT_ONCE) {
    const id = ids.slice(first, first + IDS_AT_ONCE);
    for (const item of (await json(`items?${pairs({ id })}`, { signal })).items) {
      known.set(item.id, item);
    }
  }
  return (id) => known.get(id) ?? { id, fields: {} };
}

/** Fetched, since an <img> cannot send the key. */
export async function thumbnail(id) {
  return (await send(`thumbnails/${encodeURIComponent(id)}`)).blob();
}

export const searchRoute = (file) => (file ? "search/image" : "search");

export function search(request, file, signal) {
  let body = new Blob([JSON.stringify(request)], { type: "application/json" });
  if (file) {
    body = new FormData();
    body.append("image", file);
    for (const [name, value] of pairs(request)) body.append(name, value);
  }
  return json(searchRoute(file), { method: "POST", body, signal });
}

/** Options as the pairs of a form or an address, where a list repeats its name. */
export function pairs(options) {
  const spread = ([name, values]) => [values].flat().map((value) => [name, value]);
  return new URLSearchParams(Object.entries(options).flatMap(spread));
}

async function json(route, options) {
  return (await send(route, options)).json();
}

async function send(route, options) {
  const key = storedKey();
  const headers = key ? { Authorization: `Bearer ${key}` } : {};
  const response = await fetch(route, { ...options, headers }).catch(() => {
    throw new Error("The service does not answer. Check that steer serve is running.");
  });
  if (response.ok) return response;
  if (response.status === 401) {
    if (key !== storedKey() || (await askForKey())) return send(route, options);
    throw new Error("The service needs an API key.");
  }
  const answer = await response.json().catch(() => null); // a proxy's error is not JSON
  throw new Error(answer?.error?.message ?? `The service answered with status ${response.status}.`);
}

/** Resolve to whether a key was given. Requests that are refused together share one prompt. */
function askForKey() {
  asking ??= new Promise((resolve) => {
    const dialog = byId("key-prompt");
    byId("key-reason").textContent = storedKey()
      ? "The service refused that key. Check it and try again."
      : "Whoever runs the service has it. It is kept until you close this tab.";
    dialog.returnValue = "";
    dialog.onclose = () => {
      const given = dialog.returnValue === "given";
      if (given) sessionStorage.setItem(STORED_AS, byId("key").value.trim());
      byId("key-form").reset();
      asking = undefined;
      resolve(given);
    };
    dialog.showModal();
  });
  return asking;
}
