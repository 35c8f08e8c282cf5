// The three ways to give a photo: choose it, drop it or paste it.

import { from, go } from "./address.js";
import { byId } from "./dom.js";

export function acceptPhotos() {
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
