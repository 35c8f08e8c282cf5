// The API key. It is kept for this tab only, and never enters the address or a snippet.

import { byId } from "./dom.js";

const STORED_AS = "steer-api-key";
let asking;

export const storedKey = () => sessionStorage.getItem(STORED_AS);

/** Resolve to whether a key was given. Requests that are refused together share one prompt. */
export function askForKey() {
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
