// Pictures, each loaded when it comes near the screen.

import { h } from "./dom.js";

const loaders = new WeakMap();
const nearScreen = new IntersectionObserver(
  (entries) =>
    entries.filter((entry) => entry.isIntersecting).forEach(({ target }) => show(target)),
  { rootMargin: "600px" },
);

/** `load` resolves to the image's bytes. */
export function picture(load) {
  const frame = h("span.picture");
  loaders.set(frame, load);
  nearScreen.observe(frame);
  return frame;
}

async function show(frame) {
  nearScreen.unobserve(frame);
  const image = h("img", { alt: "", draggable: "false" });
  try {
    image.src = URL.createObjectURL(await loaders.get(frame)());
    await image.decode();
    frame.replaceChildren(image);
  } catch {
    frame.replaceChildren(h("span.no-picture", {}, "No picture"));
  } finally {
    URL.revokeObjectURL(image.src);
  }
}
