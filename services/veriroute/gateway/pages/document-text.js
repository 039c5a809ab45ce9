// The document's text, with every question's places marked. It scrolls only when it must.

import { byId, codePoints, element, languageOf } from "./dom.js";

// Where places overlap, the first of these shows.
const STATES = ["pointed", "asked", "unticked", "yes", "open", "no"];
const ASKED = STATES.slice(0, 3);

const box = byId("passage");
let shown = { text: null, origin: 0, letters: [], painted: "" };

/** The whole document or, if that is unread or has changed since, the task's own passage. */
function textFor({ task, source }) {
  const passage = task.before + task.marked + task.after;
  if (!source) return [passage, task.context_start];
  const letters = source.text === shown.text ? shown.letters : [...source.text];
  const there = letters.slice(task.context_start, task.context_start + codePoints(passage));
  return there.join("") === passage ? [source.text, 0] : [passage, task.context_start];
}

/** `places` are `{start, end, state}`. The text is also cut at `position`, to scroll there. */
export function showText(question, places, position) {
  const [text, origin] = textFor(question);
  if (text !== shown.text || origin !== shown.origin) {
    shown = { text, origin, letters: [...text], painted: "" };
    box.lang = byId("asking").lang = languageOf(text);
    box.scrollTop = 0;
  }
  // Painting again would undo the person's selection.
  const painted = JSON.stringify([places, position]);
  if (painted === shown.painted) return;
  shown.painted = painted;
  const { letters } = shown;
  const inside = (offset) => Math.min(Math.max(offset - origin, 0), letters.length);
  const ends = places.flatMap(({ start, end }) => [start, end]);
  const cuts = [...new Set([0, letters.length, ...[position, ...ends].map(inside)])];
  cuts.sort((a, b) => a - b);
  const pieces = cuts.slice(0, -1).map((from, at) => {
    const over = places.filter(({ start, end }) => inside(start) <= from && from < inside(end));
    const state = STATES.find((name) => over.some((place) => place.state === name)) ?? "";
    const words = letters.slice(from, cuts[at + 1]).join("");
    return element(ASKED.includes(state) ? "mark" : "span", { className: state }, words);
  });
  box.replaceChildren(...pieces);
  shown.target = pieces[cuts.indexOf(inside(position))];
}

/** Brings the last `position` into view, high enough that the next few are in view too. */
export function reveal() {
  const line = shown.target?.getClientRects()[0];
  if (!line) return;
  const { top, height } = box.getBoundingClientRect();
  if (line.top < top || line.bottom > top + 0.85 * height) {
    box.scrollTop += line.top - top - 0.2 * height;
  }
}

/** What is selected in the text, as `{value, start, end}`, or null. */
export function selectedValue() {
  const selection = getSelection();
  const range = selection.rangeCount ? selection.getRangeAt(0) : null;
  if (!range || !box.contains(range.commonAncestorContainer)) return null;
  const [chosen, value] = [range.toString(), range.toString().trim()];
  if (!value) return null;
  const lead = new Range();
  lead.setStart(box, 0);
  lead.setEnd(range.startContainer, range.startOffset);
  const start = shown.origin + codePoints(lead.toString() + chosen.slice(0, chosen.indexOf(value)));
  return { value, start, end: start + codePoints(value) };
}

export const textLacks = (value) => Boolean(shown.text) && !shown.text.includes(value);
