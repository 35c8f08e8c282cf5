// The query as curl and as Python. Both read the key from the environment.

import { pairs, searchRoute, storedKey } from "./api.js";
import { byId, fill, h } from "./dom.js";

const forShell = (text) => `'${text.replaceAll("'", "'\\''")}'`;
// JSON's strings, numbers and lists are also Python's.
const forPython = (value) =>
  Array.isArray(value) ? `[${value.map(forPython).join(", ")}]` : JSON.stringify(value);

export function showSnippets(request, photo) {
  const url = new URL(searchRoute(photo), location.origin + location.pathname).href;
  fill(
    byId("snippets"),
    snippet("curl", curl(url, request, photo)),
    snippet("Python", python(url, request, photo)),
    photo && h("p", "Run it in the folder that holds the photo."),
    storedKey() && h("p", "Set STEER_API_KEY to your key first."),
  );
  byId("code").showModal();
}

function curl(url, request, photo) {
  const lines = [`curl ${forShell(url)}`];
  if (storedKey()) lines.push('-H "Authorization: Bearer $STEER_API_KEY"');
  if (photo) {
    // -F gives meaning to ; , @ and <, which the inner quotes and --form-string turn off.
    lines.push(`-F ${forShell(`image=@"./${photo.replace(/["\\]/g, "\\$&")}"`)}`);
    for (const pair of pairs(request)) lines.push(`--form-string ${forShell(pair.join("="))}`);
  } else {
    lines.push("-H 'Content-Type: application/json'", `-d ${forShell(JSON.stringify(request))}`);
  }
  return lines.join(" \\\n  ");
}

function python(url, request, photo) {
  const option = ([name, value]) => `        "${name}": ${forPython(value)},`;
  const lines = [
    storedKey() && "import os",
    "import httpx\n",
    "response = httpx.post(",
    `    ${forPython(url)},`,
    storedKey() && `    headers={"Authorization": "Bearer " + os.environ["STEER_API_KEY"]},`,
    photo && `    files={"image": open(${forPython(photo)}, "rb")},`,
    `    ${photo ? "data" : "json"}={`,
    ...Object.entries(request).map(option),
    "    },",
    "    timeout=60,",
    ")",
    'for hit in response.raise_for_status().json()["hits"]:',
    '    print(hit["id"], hit["attributes"])',
  ];
  return lines.filter(Boolean).join("\n");
}

function snippet(language, code) {
  const block = h("pre", { tabindex: 0 }, code);
  const copy = async ({ target }) => {
    try {
      await navigator.clipboard.writeText(code);
      target.textContent = "Copied";
    } catch {
      // Browsers keep the clipboard from a page on another machine that is served without TLS.
      getSelection().selectAllChildren(block);
      target.textContent = "Selected: copy it by hand";
    }
  };
  const button = h("button.quiet", { type: "button", onclick: copy }, `Copy ${language}`);
  return [h("header", h("h3", language), button), block];
}
