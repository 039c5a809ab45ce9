// The overview's place is in the fragment, which makes a link but is never sent to a server.

/** @returns {Record<string, string | undefined>} */
export const place = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

/** @param {Record<string, string | undefined>} parts */
export function linkTo(parts) {
  const given = Object.entries(parts).flatMap(([name, value]) => (value ? [[name, value]] : []));
  return `#${new URLSearchParams(given)}`;
}
