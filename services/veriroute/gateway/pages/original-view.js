// A document's original, a page at a time, with the sheet's places marked and its words clickable.

import { byId, fill, inputById, setText } from "./dom.js";
import { reveal } from "./text-view.js";

const CACHED = 24;
const LEAST_VOTES = 4;
/** Small print is enlarged until a word is this high on screen, in pixels. */
const [READABLE, MOST_ENLARGED] = [13, 1.5];
const [LEAST_ZOOM, MOST_ZOOM, ZOOM_STEP] = [0.4, 6, 1.35];

/** @type {Map<string, Promise<unknown>>} */
const cache = new Map();
const frame = byId("original");
let view = { name: "", page: 1, pages: 0, zoom: 1, turns: 0, aim: "", drawn: "", spot: "" };
let looks = 0;
let redraw = async () => {};

/** @type {<Value>(key: string, load: () => Promise<Value>) => Promise<Value>} */
function cached(key, load) {
  const value = cache.get(key) ?? load();
  cache.delete(key);
  cache.set(key, value);
  value.catch(() => cache.delete(key));
  for (const old of [...cache.keys()].slice(0, -CACHED)) {
    const forget = (/** @type {unknown} */ url) => URL.revokeObjectURL(String(url));
    cache.get(old)?.then(forget, forget);
    cache.delete(old);
  }
  return Object(value);
}

/**
 * What it takes to show the page of the first mark, or else the page that is asked for.
 * @param {string} name tells this revision of the document from all others
 * @param {Originals} originals
 * @param {number} page
 */
export async function loadOriginal(name, originals, page) {
  const original = await cached(name, originals.summary);
  const size = original.pages[page - 1];
  if (!size) return { original };
  const key = `${name} ${original.revision} ${page}`;
  const [url, { words }] = await Promise.all([
    cached(`${key} image`, async () => decoded(URL.createObjectURL(await originals.image(page)))),
    cached(`${key} words`, () => originals.words(page)),
  ]);
  return { original, sheet: { ...size, url, words } };
}

/** @param {string} src */
async function decoded(src) {
  await Object.assign(new Image(), { src }).decode();
  return src;
}

/**
 * The scale at which the middling word can be read, whichever way the page is turned.
 * @type {(words: Api["Word"][], width: number, height: number) => number}
 */
function readableScale(words, width, height) {
  const sizes = words.map(({ box }) =>
    Math.min((box[2] - box[0]) * width, (box[3] - box[1]) * height),
  );
  const median = sizes.sort((one, other) => one - other)[sizes.length >> 1] ?? Infinity;
  return Math.min(READABLE / median, MOST_ENLARGED);
}

/**
 * The quarter turns, clockwise, after which the lines run from left to right. Only alphabets that
 * are always written that way have a say.
 * @param {Api["Word"][]} words
 */
function turnsToUpright(words) {
  const votes = [LEAST_VOTES, 0, 0, 0];
  const own = words.filter(({ text }) => /[\p{sc=Latin}\p{sc=Cyrillic}\p{sc=Greek}]/u.test(text));
  for (const [at, { box, line }] of own.slice(1).entries()) {
    const last = own[at];
    const [right, down] = [0, 1].map((i) => box[i] + box[i + 2] - last.box[i] - last.box[i + 2]);
    const ways = [right, -down, -right, down];
    if (line === last.line) votes[ways.indexOf(Math.max(...ways))]++;
  }
  return votes.indexOf(Math.max(...votes));
}

/** @param {Mark[]} marks */
export const aimOf = (marks) =>
  marks.find(({ state, box }) => box && state === "current") ??
  marks.find(({ state, box }) => box && state === "rival");

/**
 * Turns to the current mark whenever that changes, except while words are being picked. Resolves
 * with the original's summary.
 * @type {(name: string, originals: Originals, marks: Mark[], onWord?: (text: string) => void) => Promise<Api["OriginalSummary"]>}
 */
export async function showOriginal(name, originals, marks, onWord) {
  if (name !== view.name) {
    view = { ...view, name, page: 1, turns: 0, aim: "", drawn: "", spot: "" };
    fill(frame);
  }
  const aim = aimOf(marks);
  if (aim && aim.id !== view.aim && !(onWord && view.aim)) {
    view = { ...view, page: aim.page ?? 1, aim: aim.id };
  }
  const look = ++looks;
  redraw = async () => void (await showOriginal(name, originals, marks, onWord));
  const { original, sheet } = await loadOriginal(name, originals, view.page);
  if (look !== looks || !sheet) return original;
  const { width, height, url, words } = sheet;
  /** @type {(className: string, box: number[]) => SVGElement} */
  const rectangle = (className, [left, top, right, bottom]) =>
    shape("rect", {
      class: className,
      x: left * width - 3,
      y: top * height - 3,
      rx: 4,
      width: (right - left) * width + 6,
      height: (bottom - top) * height + 6,
    });
  const turns = (turnsToUpright(words) + view.turns) % 4;
  const drawn = `${url} ${turns}`;
  if (drawn !== view.drawn) {
    const [across, down] = turns % 2 ? [height, width] : [width, height];
    const transform = `rotate(${90 * turns}) translate(${-width / 2} ${-height / 2})`;
    const image = shape("image", { href: url, width, height });
    const turned = shape("g", { transform }, image, shape("g", { id: "marks" }));
    fill(frame, shape("svg", { viewBox: `${-across / 2} ${-down / 2} ${across} ${down}` }, turned));
    frame.style.setProperty("--readable", String(readableScale(words, width, height)));
    frame.scrollTo(0, 0);
  }
  frame.style.setProperty("--zoom", String(view.zoom));
  frame.style.setProperty("--width", `${turns % 2 ? height : width}px`);
  const word = (/** @type {Api["Word"]} */ { text, box }) =>
    Object.assign(rectangle("word", box), { onclick: () => onWord?.(text) });
  const here = marks.filter(({ page }) => page === view.page);
  const marked = here.map(({ state, box }) => box && rectangle(state, box));
  fill(byId("marks"), ...marked, ...(onWord ? words.map(word) : []));
  // The person may have scrolled to the words that they want, and that must not be undone.
  const spot = `${drawn} ${view.aim} ${view.zoom}`;
  if (spot !== view.spot) {
    reveal(frame, frame.querySelector(".current") ?? frame.querySelector(".rival"));
  }
  view = { ...view, drawn, spot, pages: original.pages.length };
  setText({ "page-number": `${view.page} / ${view.pages}` });
  byId("paging").hidden = view.pages < 2;
  inputById("page-back").disabled = view.page === 1;
  inputById("page-on").disabled = view.page === view.pages;
  return original;
}

/** @type {(tag: string, attributes: Record<string, string | number>, ...children: Node[]) => SVGElement} */
function shape(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, String(value));
  made.append(...children);
  return made;
}

/** @type {Record<string, () => Partial<typeof view>>} */
const TOOLS = {
  "page-back": () => ({ page: view.page - 1 }),
  "page-on": () => ({ page: view.page + 1 }),
  "zoom-out": () => ({ zoom: Math.max(view.zoom / ZOOM_STEP, LEAST_ZOOM) }),
  "zoom-in": () => ({ zoom: Math.min(view.zoom * ZOOM_STEP, MOST_ZOOM) }),
  rotate: () => ({ turns: (view.turns + 1) % 4 }),
};
for (const [id, change] of Object.entries(TOOLS)) {
  byId(id).onclick = () => {
    view = { ...view, ...change() };
    redraw().catch(() => setText({ "page-number": "not available" }));
  };
}
