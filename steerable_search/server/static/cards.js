// An item, as a picture with a caption.

import { from, href } from "./address.js";
import { thumbnail } from "./api.js";
import { h } from "./dom.js";
import { picture } from "./pictures.js";
import { swatch } from "./swatches.js";
import { label } from "./terms.js";

export const titleOf = (item) => String(item.fields.title ?? item.id);
export const percent = (share) => `${Math.round(100 * share)}%`;

/** A link that searches from the item, with the steering that is set now. */
export function card(item, ...details) {
  const { price } = item.fields;
  return h(
    "li.card",
    { "data-id": item.id },
    h(
      "a",
      { href: href(from({ item: item.id })) },
      picture(() => thumbnail(item.id)),
      h("span.title", { title: titleOf(item) }, titleOf(item)),
    ),
    price !== undefined && h("span.price", {}, priceText(price)),
    details,
  );
}

export function priceText(price) {
  const digits = { minimumFractionDigits: 2, maximumFractionDigits: 2 };
  return typeof price === "number" ? price.toLocaleString("en-US", digits) : String(price);
}

export function shopLink(item) {
  const { link } = item.fields;
  const attributes = { href: link, target: "_blank", rel: "noopener noreferrer" };
  return /^https?:\/\//i.test(link) && h("a.shop-link", attributes, "Open in the shop ↗");
}

/** An item's attributes, each marked as stated by the catalog or predicted from the photo. */
export function readings(attributes) {
  const reading = ([name, { value, probability, stated }]) => {
    const needsName = typeof value === "number" || value === "yes" || value === "no";
    return h(
      `li.${stated ? "stated" : "predicted"}`,
      { title: label(name) },
      h("span.value", {}, swatch(value), needsName && `${label(name)}: `, String(value)),
      " ",
      h("small", {}, stated ? "stated" : `predicted ${percent(probability)}`),
    );
  };
  return h("ul.readings", {}, Object.entries(attributes).map(reading));
}
