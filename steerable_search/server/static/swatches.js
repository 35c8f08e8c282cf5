// Dots for values that name a color. CSS's own names will not do: its brown is red, and its canvas
// and linen are materials.

import { h } from "./dom.js";

const COLORS = new Map(
  Object.entries({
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
  }),
);

export function swatch(value) {
  if (!COLORS.has(value)) return null;
  const dot = h("span.swatch");
  dot.style.backgroundColor = COLORS.get(value);
  return dot;
}
