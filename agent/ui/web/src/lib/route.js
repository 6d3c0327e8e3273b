// The route says which page is shown. It follows the '#', as in "#/jobs/nightly/logs?run=17".

/** @typedef {{path: string[], query: Record<string, string | undefined>}} Route */

/**
 * A path of the API, or of the dashboard.
 * @param {string[]} segments
 * @param {Record<string, string | number | null | undefined>} [query]
 */
export function pathOf(segments, query = {}) {
  const parameters = Object.entries(query)
    .filter(([, value]) => value !== null && value !== undefined)
    .map(([name, value]) => `${name}=${encodeURIComponent(String(value))}`);
  return (
    segments.map(encodeURIComponent).join("/") +
    (parameters.length > 0 ? "?" : "") +
    parameters.join("&")
  );
}

/** @type {typeof pathOf} */
export const linkTo = (segments, query) => `#/${pathOf(segments, query)}`;

/** @returns {Route} */
export function currentRoute() {
  const [path, query] = location.hash.slice(1).split("?");
  try {
    return {
      path: path.split("/").filter(Boolean).map(decodeURIComponent),
      query: Object.fromEntries(new URLSearchParams(query)),
    };
  } catch {
    return { path: [path], query: {} }; // A broken escape names no page.
  }
}
