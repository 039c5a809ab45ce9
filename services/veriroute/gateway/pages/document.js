// One whole document on the overview, beside its original, for an operator to correct or confirm.

import { linkTo } from "./address.js";
import { call, explained, Refusal } from "./api.js";
import { byId, element, fill, inputById, newId, notify } from "./dom.js";
import { answerOf, cellAt, doubtsLeft, factsOf, isChanged } from "./layout.js";
import { reduce, sheetsOf } from "./sheet.js";
import { command } from "./sheet-view.js";
import { listen, showWorkspace } from "./workspace.js";

/**
 * Documents with changes that are not saved stay here, while the operator looks elsewhere.
 * @type {Map<string, {sheet: Sheet, source: Source}>}
 */
const opened = new Map();
let [current, person] = ["", ""];

/** @param {Api["ListedDocument"]} document */
export const stateOf = ({ ready, reasons }) =>
  element(
    "span",
    { className: "state", title: reasons.join("\n") },
    element("span", ready ? "tag yes" : "tag warn", ready ? "Ready" : "Waiting"),
    ` ${reasons.join("\n")}`,
  );

/** @param {{ready?: boolean, doc_id?: string}} which */
export async function download(which) {
  const format = inputById("format").value === "xlsx" ? "xlsx" : "jsonl";
  try {
    const file = await call("get", "/v1/export", { query: { by: "document", format, ...which } });
    const href = URL.createObjectURL(file);
    element("a", { href, download: `${which.doc_id ?? "documents"}.${format}` }).click();
    URL.revokeObjectURL(href);
  } catch (error) {
    notify(`The download failed. ${explained(error)}`);
  }
}

/** Shows this document or, with no id, none. */
export async function showDocument(doc_id = "", operator = "") {
  if (doc_id !== current) fill(byId("instruction"));
  [current, person] = [doc_id, operator];
  for (const [id, { sheet }] of opened) if (id !== doc_id && !isChanged(sheet)) opened.delete(id);
  render();
  if (!doc_id) return;
  if (!opened.has(doc_id)) await read(doc_id);
  const { documents } = await call("get", "/v1/documents", { query: { doc_id } });
  // What has not changed is left alone, and keeps how far it was scrolled.
  const [state] = documents.map(stateOf);
  const isNew = state?.textContent !== byId("instruction").textContent;
  if (doc_id === current && isNew) fill(byId("instruction"), state);
}

/** @param {string} doc_id */
async function read(doc_id) {
  const form = await call("post", "/v1/form", { body: { doc_id } });
  const cell = opened.get(doc_id)?.sheet.cursor;
  const sheet = reduce(sheetsOf(form, newId())[0], { type: "go", cell });
  opened.set(doc_id, { sheet, source: { title: form.title || doc_id, text: form.text } });
  render();
}

function render() {
  const { sheet, source = { title: "", text: "" } } = opened.get(current) ?? {};
  const query = { doc_id: current };
  showWorkspace(sheet, source, {
    summary: () => call("get", "/v1/original", { query }),
    image: (number) => call("get", "/v1/original/pages/{number}", { path: { number }, query }),
    words: (number) =>
      call("get", "/v1/original/pages/{number}/words", { path: { number }, query }),
  });
  if (!sheet || byId("commands").dataset.shown === commandsFor(sheet)) return;
  byId("commands").dataset.shown = commandsFor(sheet);
  const [cell, doubts] = [cellAt(sheet), doubtsLeft(sheet).length];
  const id = cell?.chosen[0] ?? cell?.options.flatMap(factsOf)[0];
  const why = linkTo({ view: "facts", show: "all", q: current, doc_id: current, id });
  fill(
    byId("commands"),
    doubts > 0 && command({ type: "next" }, `Next doubt (${doubts})`, "Enter"),
    sheet.past.length > 0 && command({ type: "undo" }, "Undo", "U"),
    sheet.attributes.length > 0 && command({ type: "add" }, "Add", "A"),
    element("button", { className: "plain", onclick: () => download(query) }, "Download"),
    id && element("a", { href: why }, "Why this value?"),
    element("span", "gap"),
    isChanged(sheet) &&
      element("button", { onclick: () => save(sheet.doc_id, false) }, "Save changes"),
    element(
      "button",
      { onclick: () => save(sheet.doc_id, true), className: "primary" },
      "Confirm document",
    ),
  );
}

/** @param {Sheet} sheet */
const commandsFor = (sheet) =>
  [sheet.id, sheet.cursor, cellAt(sheet)?.chosen, isChanged(sheet), sheet.past[0]].join();

/** @type {(doc_id: string, all: boolean) => Promise<void>} */
async function save(doc_id, all) {
  const sheet = opened.get(doc_id)?.sheet;
  if (!sheet) return;
  byId("work").inert = true;
  try {
    await call("post", "/v1/form/answer", { body: { ...answerOf(sheet, all), person } });
    await read(doc_id);
    await showDocument(current, person);
  } catch (error) {
    const isStale = error instanceof Refusal && error.status === 409;
    notify(isStale ? `Not saved: ${error.message}. Here it is as it is now.` : explained(error));
    if (isStale) await read(doc_id).catch(() => {});
  }
  byId("work").inert = false;
}

listen((action) => {
  const document = opened.get(current);
  // A ruling outranks every reviewer, so no single key makes one.
  if (!document || action.type === "confirm" || byId("work").inert) return;
  if (action.type !== "checked") notify();
  document.sheet = reduce(document.sheet, action);
  render();
});
addEventListener("beforeunload", (event) => {
  if ([...opened.values()].some(({ sheet }) => isChanged(sheet))) event.preventDefault();
});
