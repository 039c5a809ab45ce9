// The form in which a reviewer gives a value: by typing it, or by selecting it in the text.

import { selectedValue, textLacks } from "./document-text.js";
import { byId, element, setText } from "./dom.js";
import { closeLineForm, isEditingLine } from "./line-form.js";

const [form, input, attribute] = ["correction", "corrected", "corrected-attribute"].map(byId);

function hint(text) {
  setText({ "correction-hint": text });
  byId("insist").hidden = !text.includes("insist");
}

let selected = null;

export const isCorrecting = () => !form.hidden || isEditingLine();

export function closeCorrection() {
  if (form.contains(document.activeElement)) document.activeElement.blur();
  form.hidden = true;
  closeLineForm();
}

/**
 * `save` is given `{value, start, end, attribute, insist}`. What it throws is shown, and the form
 * stays open. The first of the `attributes` is the one meant, unless the person chooses another.
 */
export function openCorrection({ label, value, attributes }, save) {
  form.hidden = false;
  setText({ "correction-label": `${label}: type it, or select it in the text` });
  attribute.replaceChildren(...attributes.map((name) => element("option", { value: name }, name)));
  attribute.hidden = attributes.length < 2;
  input.value = value;
  selected = null;
  hint("");
  takeSelection();
  byId("prompt").scrollTop = 0;
  if (!selected) {
    input.focus();
    input.select();
  }
  form.onsubmit = async (event) => {
    event.preventDefault();
    if (form.inert) return;
    const given = selected ?? { value: input.value.trim() };
    if (!given.value) return hint("Type a value first, or select it in the text.");
    const insist = event.submitter?.id === "insist";
    form.inert = true;
    try {
      await save({ ...given, attribute: attribute.value, insist });
    } catch (error) {
      hint(`Not saved: ${error.message}.`);
    }
    form.inert = false;
    if (isCorrecting()) input.focus();
  };
}

function takeSelection() {
  const now = !form.hidden && selectedValue();
  if (!now) return;
  selected = now;
  input.value = now.value;
  hint("");
}

document.addEventListener("selectionchange", takeSelection);
input.addEventListener("input", () => {
  selected = null;
  hint(textLacks(input.value.trim()) ? "This value is not in the text." : "");
});
