// A document's text, with the sheet's places marked. Offsets count code points, as in the API.

import { byId, element, fill, languageOf } from "./dom.js";

/** Where places overlap, the first of these shows. */
const STATES = ["current", "rival", "asked"];
const [LEAD, TAIL] = [14, 22];

const box = byId("passage");
let shown = { text: "", letters: [""], marks: "" };

/** @type {(text: string, marks: Mark[]) => void} */
export function showText(text, marks) {
  const painted = JSON.stringify(marks);
  // A text that has not changed is left alone, and keeps the person's selection.
  if (text === shown.text && painted === shown.marks) return;
  if (text !== shown.text) box.scrollTop = 0;
  const letters = text === shown.text ? shown.letters : [...text];
  shown = { text, letters, marks: painted };
  const ends = marks.flatMap(({ start, end }) => [start ?? 0, end ?? 0]);
  const cuts = [...new Set([0, letters.length, ...ends])].sort((one, other) => one - other);
  const pieces = cuts.slice(0, -1).map((from, at) => {
    const words = letters.slice(from, cuts[at + 1]).join("");
    const over = marks.filter(({ start, end }) => (start ?? 0) <= from && from < (end ?? 0));
    const state = STATES.find((name) => over.some((mark) => mark.state === name));
    if (!state) return words;
    const piece = element("mark", state, words);
    piece.dataset.key = over.find(({ start, key }) => key && start === from)?.key ?? "";
    return piece;
  });
  byId("workspace").lang = languageOf(text);
  fill(box, ...pieces);
  reveal(box, box.querySelector(".current") ?? box.querySelector(".rival"));
}

/**
 * Scrolls only if it must, and then so far that what follows is in view too.
 * @type {(frame: Element, mark: Element | null) => void}
 */
export function reveal(frame, mark) {
  if (!mark) return;
  const [own, all] = [mark, frame].map((node) => node.getBoundingClientRect());
  if (own.top < all.top || own.bottom > all.top + 0.85 * all.height) {
    frame.scrollTop += own.top - all.top - 0.25 * all.height;
  }
  if (own.left < all.left || own.right > all.right) {
    frame.scrollLeft += own.left - all.left - Math.max(all.width - own.width, 0) / 2;
  }
}

/**
 * A place with the words around it, if it is in the text.
 * @param {Api["Spot"]} spot
 */
export function excerptOf({ start, end }) {
  if (start === null || end === null) return null;
  /** @type {(from: number, to: number) => string} */
  const words = (from, to) => shown.letters.slice(Math.max(from, 0), to).join("");
  return element(
    "small",
    { className: "excerpt", dir: "auto" },
    start > LEAD && "…",
    [...words(start - 8 * LEAD, start).replace(/\s+/g, " ")].slice(-LEAD).join(""),
    element("mark", "", words(start, end)),
    [...words(end, end + 8 * TAIL).replace(/\s+/g, " ")].slice(0, TAIL).join(""),
    end + TAIL < shown.letters.length && "…",
  );
}

/** What is selected in the text, and where it starts. */
export function selected() {
  const selection = getSelection();
  const range = selection?.rangeCount ? selection.getRangeAt(0) : null;
  const text = range?.toString() ?? "";
  if (!(range && text.trim() && box.contains(range.commonAncestorContainer))) return null;
  const lead = new Range();
  lead.setStart(box, 0);
  lead.setEnd(range.startContainer, range.startOffset);
  const before = lead.toString() + text.slice(0, text.indexOf(text.trim()));
  return { text: text.trim(), start: [...before].length };
}
