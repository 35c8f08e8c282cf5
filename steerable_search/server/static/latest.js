/**
 * Make a runner for a part of the page. Each run cancels the one before, so that a slow answer
 * never replaces a newer one, and marks the part as busy meanwhile.
 */
export function latest(region) {
  let controller;
  return async (load, show, fail) => {
    controller?.abort();
    const { signal } = (controller = new AbortController());
    region.setAttribute("aria-busy", "true");
    try {
      const loaded = await load(signal);
      if (!signal.aborted) show(loaded);
    } catch (error) {
      if (!signal.aborted) fail(error);
    }
    if (!signal.aborted) region.setAttribute("aria-busy", "false");
  };
}
