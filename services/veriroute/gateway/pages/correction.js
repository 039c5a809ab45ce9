// The form in which a reviewer types the right value, or selects it in the passage.

import { byId } from "./dom.js";

const [form, input, hint, passage] = ["correction", "corrected", "correction-hint", "passage"].map(
  byId,
);

// The API counts code points, and JavaScript UTF-16 units.
const codePoints = (text) => [...text].length;

let selected = null;

export const isCorrecting = () => !form.hidden;

export function closeCorrection() {
  input.blur();
  form.hidden = true;
}

/** `save` is given `{value, start, end}`. What it throws is shown, and the form stays open. */
export function openCorrection(task, save) {
  form.hidden = false;
  input.value = task.value;
  selected = null;
  takeSelection();
  describe();
  input.focus();
  input.select();
  form.onsubmit = async (event) => {
    event.preventDefault();
    if (form.inert) return;
    form.inert = true;
    try {
      await save(selected ?? { value: input.value.trim() });
    } catch (error) {
      hint.textContent = `Not saved: ${error.message}.`;
    }
    form.inert = false;
    if (isCorrecting()) input.focus();
  };
}

function takeSelection() {
  const selection = getSelection();
  const range = selection.rangeCount ? selection.getRangeAt(0) : null;
  if (!isCorrecting() || !range || !passage.contains(range.commonAncestorContainer)) return;
  const [chosen, value] = [range.toString(), range.toString().trim()];
  if (!value) return;
  const lead = new Range();
  lead.setStart(passage, 0);
  lead.setEnd(range.startContainer, range.startOffset);
  const skipped = lead.toString() + chosen.slice(0, chosen.indexOf(value));
  const start = Number(passage.dataset.start) + codePoints(skipped);
  selected = { value, start, end: start + codePoints(value) };
  input.value = value;
  describe();
}

function describe() {
  const shown = selected || !passage.textContent || passage.textContent.includes(input.value.trim());
  hint.textContent = shown ? "" : "This value is not in the text shown.";
}

document.addEventListener("selectionchange", takeSelection);
input.addEventListener("input", () => {
  selected = null;
  describe();
});
