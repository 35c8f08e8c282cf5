// An item, as a picture with a caption.

import { from, href } from "./address.js";
import { thumbnail } from "./api.js";
import { h, label, percent } from "./dom.js";

// CSS's own names will not do: its brown is red, and its canvas and linen are materials.
const COLORS = {
  beige: "#dfcfb0",
  black: "#1c1c1c",
  blue: "#2f66c8",
  brown: "#7a4a2b",
  burgundy: "#721f33",
  cream: "#f5ecd5",
  gold: "#cfa93c",
  gray: "#8c8f91",
  green: "#3c8d4f",
  grey: "#8c8f91",
  ivory: "#f8f3e3",
  khaki: "#b5a47a",
  navy: "#1f2f5a",
  olive: "#6f7436",
  orange: "#ec8628",
  pink: "#f0a0bb",
  purple: "#7b4bab",
  red: "#d13434",
  silver: "#c6c9cc",
  tan: "#c59a68",
  teal: "#1f8a8a",
  turquoise: "#3cc1c1",
  white: "#ffffff",
  yellow: "#f3cf3a",
};

export const titleOf = (item) => String(item.fields.title ?? item.id);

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
    price !== undefined && h("span.price", priceText(price)),
    details,
  );
}

export function priceText(price) {
  const digits = { minimumFractionDigits: 2, maximumFractionDigits: 2 };
  return typeof price === "number" ? price.toLocaleString("en-US", digits) : String(price);
}

/** An item's attributes, each marked as stated by the catalog or predicted from the photo. */
export function readings(attributes) {
  const reading = ([name, { value, probability, stated }]) => {
    const needsName = typeof value === "number" || value === "yes" || value === "no";
    return h(
      `li.${stated ? "stated" : "predicted"}`,
      { title: label(name) },
      h("span.value", swatch(value), needsName && `${label(name)}: `, String(value)),
      " ",
      h("small", stated ? "stated" : `predicted ${percent(probability)}`),
    );
  };
  return h("ul.readings", Object.entries(attributes).map(reading));
}

/** A dot, if the value names a color. */
export function swatch(value) {
  if (!Object.hasOwn(COLORS, value)) return null;
  const dot = h("span.swatch");
  dot.style.backgroundColor = COLORS[value];
  return dot;
}

/** `load` resolves to the image's bytes, and is called when the picture comes near the screen. */
export function picture(load) {
  const frame = h("span.picture");
  const onMove = (entries) => {
    if (!entries.some((entry) => entry.isIntersecting)) return;
    nearScreen.disconnect();
    showPicture(frame, load);
  };
  const nearScreen = new IntersectionObserver(onMove, { rootMargin: "600px" });
  nearScreen.observe(frame);
  return frame;
}

async function showPicture(frame, load) {
  const image = h("img", { alt: "", draggable: "false" });
  try {
    image.src = URL.createObjectURL(await load());
    await image.decode();
    frame.replaceChildren(image);
  } catch {
    frame.replaceChildren(h("span.no-picture", "No picture"));
  } finally {
    URL.revokeObjectURL(image.src);
  }
}
