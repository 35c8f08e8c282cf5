// What the search starts from: an item, a photo or a text.

import { lookUp, thumbnail } from "./api.js";
import { priceText, readings, shopLink, titleOf } from "./cards.js";
import { byId, fill, h } from "./dom.js";
import { latest } from "./latest.js";
import { picture } from "./pictures.js";

const panel = byId("origin");
const run = latest(panel);
const attributes = h("div");
let shown;

export function showOrigin({ item, text, photo, file }) {
  const origin = file ?? JSON.stringify([item, text, photo]);
  if (origin === shown) return;
  shown = origin;
  fill(attributes);
  const caption = h("div", {}, h("h2", {}, photo || item || `“${text}”`), attributes);
  const load = async () => (photo ? file : thumbnail(item));
  fill(panel, (photo || item) && picture(load), caption);
  run(
    async (signal) => item && (await lookUp([item], signal))(item),
    (found) => found && fill(caption, describe(found), attributes, shopLink(found)),
    () => (shown = undefined), // the search beside it shows the error
  );
}

export function showOwnAttributes(own) {
  fill(attributes, readings(own));
}

function describe(item) {
  const { price } = item.fields;
  return [
    h("h2", { title: titleOf(item) }, titleOf(item)),
    h("p", {}, item.id, price !== undefined && ` · ${priceText(price)}`),
  ];
}
