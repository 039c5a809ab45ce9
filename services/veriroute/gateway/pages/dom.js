// Everything reaches the page as a text node, so nothing in a document is ever markup.

/** @typedef {Node | string | false | null | undefined} Child */

export const byId = (/** @type {string} */ id) =>
  /** @type {HTMLElement} */ (document.getElementById(id));

export const inputById = (/** @type {string} */ id) => /** @type {HTMLInputElement} */ (byId(id));

/** @type {(parent: Element, ...children: Child[]) => void} */
export function fill(parent, ...children) {
  parent.replaceChildren(...children.filter((child) => child !== false && child != null));
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]> | string} properties or its classes alone
 * @param {Child[]} children
 */
export function element(tag, properties, ...children) {
  const made = document.createElement(tag);
  Object.assign(made, typeof properties === "string" ? { className: properties } : properties);
  fill(made, ...children);
  return made;
}

/**
 * Text that is unchanged is left alone, or a screen reader would say it again.
 * @param {Record<string, string>} texts
 */
export function setText(texts) {
  for (const [id, text] of Object.entries(texts)) {
    if (byId(id).textContent !== text) byId(id).textContent = text;
  }
}

export const notify = (message = "") => setText({ notice: message });

/** @param {number} number */
export const count = (number) => number.toLocaleString("en", { maximumFractionDigits: 2 });

/** @type {(number: number, noun: string) => string} */
export const counted = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;

/** @param {number} share */
export const percent = (share) => (100 * share).toFixed(1);

/** @param {number} seconds */
export const pause = (seconds) => new Promise((resolve) => setTimeout(resolve, 1000 * seconds));

export const newId = () => crypto.getRandomValues(new Uint32Array(3)).join("-");

/**
 * `vendor.taxId` reads as "Vendor › Tax id".
 * @param {string} attribute
 */
export const labelOf = (attribute) =>
  attribute
    .replace(/(\p{Ll})(\p{Lu})(?=\p{Ll})/gu, (_, last, first) => `${last} ${first.toLowerCase()}`)
    .replace(/(^|\.)(.)/gu, (_, dot, first) => (dot && " › ") + first.toUpperCase())
    .replaceAll("_", " ");

/** @param {{attribute: string, subject: string | null}} place */
export const nameOf = ({ attribute, subject }) =>
  labelOf(attribute) + (subject ? ` of ${subject}` : "");

/**
 * Han characters are drawn differently in Japanese, which kana give away.
 * @param {string} text
 */
export const languageOf = (text) => (/[\p{sc=Hiragana}\p{sc=Katakana}]/u.test(text) ? "ja" : "");
