// A search form and its results. Rows are updated in place, so that the keyboard keeps its position.

import { linkTo, place } from "./address.js";
import { byId, count, element, fill, setText } from "./dom.js";

const PAGE = 25;
const MOST_AT_ONCE = 1000;

/**
 * @typedef {{key: string, link: string, name: string, note: string, rest: Node[]}} Entry
 * @typedef {{entries: Entry[], next: string | null, total: number, exact: boolean}} Found
 */

export class Listing {
  #name;
  #read;
  #wanted = PAGE;
  #reads = 0;
  /** @type {Map<string, HTMLTableRowElement>} */
  #rows = new Map();

  /**
   * @param {string} name begins the ids of its elements
   * @param {(query: {cursor: string, limit: number}) => Promise<Found>} read
   */
  constructor(name, read) {
    this.#name = name;
    this.#read = read;
    this.#form.onsubmit = (event) => event.preventDefault();
    this.#form.oninput = ({ target }) => {
      this.#wanted = PAGE;
      const link = linkTo({ ...place(), ...this.#query });
      // Back goes to the last search, and not to the last letter.
      if (target instanceof HTMLInputElement && place().q) location.replace(link);
      else location.assign(link);
    };
    byId(`${name}-more`).onclick = () => {
      this.#wanted += PAGE;
      dispatchEvent(new Event("hashchange"));
    };
    byId(name).onkeydown = (event) => {
      const links = [...byId(name).querySelectorAll("a")];
      const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
      if (!step) return;
      event.preventDefault();
      links[links.indexOf(Object(event.target)) + step]?.focus();
    };
  }

  get #form() {
    return /** @type {HTMLFormElement} */ (byId(`${this.#name}-search`));
  }

  get #query() {
    return Object.fromEntries([...new FormData(this.#form)].map(([key, v]) => [key, String(v)]));
  }

  /** Shows the search that the address has, with the entry whose key is `chosen` marked. */
  async refresh(chosen = "") {
    for (const field of this.#form.querySelectorAll("input, select")) recall(Object(field));
    const [read, query] = [++this.#reads, Object.entries(this.#query).filter(([, v]) => v)];
    /** @type {Found} */
    let found = { entries: [], next: "", total: 0, exact: true };
    while (found.entries.length < this.#wanted && found.next !== null) {
      const limit = Math.min(this.#wanted - found.entries.length, MOST_AT_ONCE);
      const more = await this.#read({ ...Object.fromEntries(query), cursor: found.next, limit });
      if (read !== this.#reads) return;
      found = { ...more, entries: [...found.entries, ...more.entries] };
    }
    this.#show(found.entries, chosen);
    const total = `${found.exact ? "" : "more than "}${count(found.total)}`;
    const shown = found.entries.length;
    setText({ [`${this.#name}-count`]: shown ? `${count(shown)} of ${total}` : "None found." });
    byId(`${this.#name}-more`).hidden = found.next === null;
  }

  /** @type {(entries: Entry[], chosen: string) => void} */
  #show(entries, chosen) {
    const [body, before] = [byId(this.#name), this.#rows];
    this.#rows = new Map(entries.map(({ key }) => [key, before.get(key) ?? newRow()]));
    for (const [key, row] of before) if (!this.#rows.has(key)) row.remove();
    // The list is one stop for Tab, and the arrows move within it.
    const stop = this.#rows.has(chosen) ? chosen : entries[0]?.key;
    for (const [at, { key, link, name, note, rest }] of entries.entries()) {
      const row = this.#rows.get(key) ?? newRow();
      const [anchor, small] = row.cells[0].children;
      Object.assign(anchor, { href: link, tabIndex: key === stop ? 0 : -1 });
      if (anchor.textContent !== name) anchor.textContent = name;
      small.textContent = note;
      for (const [column, node] of rest.entries()) fill(row.cells[column + 1], node);
      row.ariaCurrent = key === chosen ? "true" : null;
      if (body.children[at] !== row) body.insertBefore(row, body.children[at] ?? null);
    }
  }
}

/** @param {HTMLInputElement | HTMLSelectElement} field */
function recall(field) {
  const wanted = place()[field.name];
  if (field instanceof HTMLSelectElement) offer(field, wanted ? [wanted] : []);
  const value = wanted ?? (field instanceof HTMLSelectElement ? field.options[0].value : "");
  if (field.value !== value) field.value = value;
}

/**
 * Options are only ever added, so an open list stays as it is.
 * @type {(select: HTMLElement, names: string[]) => void}
 */
export function offer(select, names) {
  const known = [...select.querySelectorAll("option")].map(({ value }) => value);
  select.append(...names.filter((one) => !known.includes(one)).map((one) => new Option(one, one)));
}

const newRow = () =>
  element(
    "tr",
    "",
    element("td", "", element("a", { dir: "auto" }), element("small", "quiet")),
    element("td", ""),
    element("td", "number"),
  );
