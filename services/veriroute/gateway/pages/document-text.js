// The document's text, with every question's places marked. It scrolls only when it must.

import { byId, codePoints, element, languageOf } from "./dom.js";

// Where places overlap, the first of these shows.
const STATES = ["pointed", "asked", "unticked", "yes", "open", "no"];
const ASKED = STATES.slice(0, 3);
const BLOCK = 500;

const box = byId("passage");
let shown = { text: null, origin: 0, letters: [], blocks: [] };

/** The whole document or, if that is unread or has changed since, the task's own passage. */
function textFor({ task, source }) {
  const passage = task.before + task.marked + task.after;
  if (!source) return [passage, task.context_start];
  const letters = source.text === shown.text ? shown.letters : [...source.text];
  const there = letters.slice(task.context_start, task.context_start + codePoints(passage));
  return there.join("") === passage ? [source.text, 0] : [passage, task.context_start];
}

/** Runs of whole lines, so that a change of marks lays out a small part of a long text. */
function blocksOf(letters, origin) {
  const blocks = [];
  for (let from = 0, to; from < letters.length; from = to) {
    to = letters.indexOf("\n", from + BLOCK) + 1 || letters.length;
    blocks.push({ from: origin + from, to: origin + to, node: element("div", {}) });
  }
  return blocks;
}

/** `places` are `{start, end, state, listed, digit}`. The text is also cut at `position`, to scroll there. */
export function showText(question, places, position) {
  const [text, origin] = textFor(question);
  if (text !== shown.text || origin !== shown.origin) {
    const letters = [...text];
    shown = { text, origin, letters, blocks: blocksOf(letters, origin) };
    box.lang = byId("asking").lang = languageOf(text);
    box.replaceChildren(...shown.blocks.map(({ node }) => node));
    box.scrollTop = 0;
  }
  for (const block of shown.blocks) {
    const own = places.filter(({ start, end }) => start < block.to && block.from < end);
    paint(block, own, block.from <= position && position < block.to ? position : null);
  }
}

/** A block that has not changed is left alone, and keeps the person's selection. */
function paint(block, places, position) {
  const painted = JSON.stringify([places, position]);
  if (painted === block.painted) return;
  block.painted = painted;
  const ends = [block.from, block.to, position, ...places.flatMap(({ start, end }) => [start, end])];
  const cuts = [...new Set(ends)].filter((at) => at !== null && block.from <= at && at <= block.to);
  cuts.sort((one, other) => one - other);
  const pieces = cuts.slice(0, -1).map((from, at) => {
    const over = places.filter(({ start, end }) => start <= from && from < end);
    const state = STATES.find((name) => over.some((place) => place.state === name)) ?? "";
    const words = shown.letters.slice(from - shown.origin, cuts[at + 1] - shown.origin).join("");
    const piece = element(ASKED.includes(state) ? "mark" : "span", { className: state }, words);
    const listed = over.filter(({ start, listed }) => listed && start === from);
    const digit = listed.find((place) => place.digit)?.digit ?? "";
    if (listed.length) Object.assign(piece.dataset, { listed: listed.length, digit });
    return piece;
  });
  block.node.replaceChildren(...pieces);
  if (position !== null) shown.target = pieces[cuts.indexOf(position)];
}

/** Brings the last `position` into view, high enough that the next few are in view too. */
export function reveal() {
  const line = shown.target?.getClientRects()[0];
  if (!line) return;
  const { top, height } = box.getBoundingClientRect();
  const lead = line.top - top - 0.2 * height;
  const low = line.bottom > top + 0.85 * height || !listed().every(isInView);
  if (line.top < top || (low && lead > 0)) box.scrollTop += lead;
}

const listed = () => [...box.querySelectorAll("[data-listed]")];

function isInView(piece) {
  const [own, all] = [piece, box].map((node) => node.getBoundingClientRect());
  return all.top <= own.top && own.bottom <= all.bottom;
}

export const listedInView = () =>
  listed().filter(isInView).reduce((sum, { dataset }) => sum + Number(dataset.listed), 0);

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
