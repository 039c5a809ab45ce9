// A sheet beside its document, as both pages show it. Keys and clicks become actions.

import { call } from "./api.js";
import { byId, element, fill, inputById, labelOf, nameOf, setText } from "./dom.js";
import { actionFor, keyOf } from "./keys.js";
import { answerOf, cellAt, gridOf } from "./layout.js";
import { aimOf, loadOriginal, showOriginal } from "./original-view.js";
import { actions, marksOf, objectionsOf, partsOf, questionOf } from "./sheet-view.js";
import { selected, showText } from "./text-view.js";

const CHECK_MILLISECONDS = 150;
/** @type {Record<string, string>} */
const TOOL_KEYS = {
  PageUp: "page-back",
  PageDown: "page-on",
  r: "rotate",
  "[": "zoom-out",
  "]": "zoom-in",
};

const [value, attribute, subject] = ["typed", "typed-attribute", "typed-subject"].map(inputById);
/** @type {Sheet | undefined} */
let shown;
/** @type {(action: Action) => void} */
let act = () => {};
let checking = 0;

/** The cells that have been in view, each named with its sheet. */
const seen = new Set();
const watcher = new IntersectionObserver(
  (entries) => {
    for (const { target, isIntersecting } of entries) {
      if (isIntersecting) seen.add(target.getAttribute("name"));
    }
    byId("sheet").dispatchEvent(new Event("scroll"));
  },
  { threshold: 0.25 },
);

/**
 * The cells of a form that have never been scrolled into view.
 * @param {Sheet} sheet
 */
export const unseenOf = (sheet) =>
  (sheet.isForm ? gridOf(sheet).flat() : [])
    .map(({ id }) => id)
    .filter((id) => !seen.has(`${sheet.id} ${id}`));

/** @type {(sheet: Sheet) => string} */
const nameOfSource = (sheet) => `${sheet.doc_id} ${sheet.revision}`;

/**
 * Fetches what a sheet will show first.
 * @type {(sheet: Sheet, originals: Originals) => Promise<unknown>}
 */
export const prefetch = (sheet, originals) =>
  loadOriginal(nameOfSource(sheet), originals, aimOf(marksOf(sheet))?.page ?? 1);

/** @type {(sheet: Sheet | undefined, source: Source, originals: Originals) => void} */
export function showWorkspace(sheet, source, originals) {
  const before = shown;
  shown = sheet;
  byId("workspace").hidden = !sheet;
  if (!sheet || sheet === before) return;
  if (sheet.id !== before?.id) byId("sheet").scrollTop = 0;
  byId("workspace").dataset.sheet = sheet.id;
  byId("workspace").classList.toggle("wide", sheet.tables.length > 0);
  byId("workspace").classList.toggle("form", sheet.isForm);
  byId("workspace").classList.toggle("editing", Boolean(sheet.editing));
  showSource(sheet, source, originals, sheet.doc_id !== before?.doc_id);
  const cell = cellAt(sheet);
  const across = [...byId("sheet").querySelectorAll(".scroll")].map((one) => one.scrollLeft);
  fill(byId("sheet"), ...partsOf(sheet));
  for (const [at, one] of byId("sheet").querySelectorAll(".scroll").entries()) {
    one.scrollLeft = sheet.id === before?.id ? across[at] : 0;
  }
  watcher.disconnect();
  for (const one of byId("sheet").querySelectorAll(".cell")) {
    if (!seen.has(one.getAttribute("name"))) watcher.observe(one);
  }
  fill(byId("dock"), sheet.isForm && cell && questionOf(sheet, cell));
  fill(byId("objections"), ...objectionsOf(sheet));
  showEditor(sheet, cell);
  if (sheet.cursor !== before?.cursor || sheet.editing || sheet.id !== before.id) {
    byId("sheet").querySelector("[aria-current]")?.scrollIntoView({ block: "nearest" });
  }
  if (sheet.cells !== before?.cells || sheet.tables !== before.tables) check(sheet);
}

/** @type {(sheet: Sheet, source: Source, originals: Originals, isNew: boolean) => Promise<void>} */
async function showSource(sheet, { title, text }, originals, isNew) {
  const marks = marksOf(sheet);
  setText({ title });
  if (isNew) byId("source").className = "card loading";
  showText(text, marks);
  const pick = (/** @type {string} */ word) => act({ type: "word", text: word });
  const onWord = sheet.editing ? pick : undefined;
  const original = await showOriginal(nameOfSource(sheet), originals, marks, onWord).catch(
    () => {},
  );
  if (shown?.doc_id !== sheet.doc_id) return;
  byId("source").className = `card ${original?.pages.length ? "paged" : ""}`;
  Object.assign(byId("link"), { href: original?.link ?? "", hidden: !original?.link });
  const lack = original ? "has no text and no original here" : "cannot be shown now";
  setText({ lack: text || original?.pages.length ? "" : `${sheet.doc_id} ${lack}.` });
}

/** @type {(sheet: Sheet, cell?: Cell) => void} */
function showEditor({ editing, attributes, subjects }, cell) {
  const opens = byId("editor").hidden || byId("editor").dataset.cell !== cell?.id;
  byId("editor").hidden = !editing;
  if (!(editing && cell)) {
    // The cursor has the focus, so that Enter or Space never presses the last button again.
    const cursor = byId("sheet").querySelector("button[aria-current]") ?? byId("sheet");
    return /** @type {HTMLElement} */ (cursor).focus({ preventScroll: true });
  }
  const isAdded = !(cell.whole || cell.item || cell.tasks[0]);
  setText({ "typed-label": isAdded ? "A missed value of" : nameOf(cell) });
  if (value.value !== editing.text) value.value = editing.text;
  if (!opens) return;
  byId("editor").dataset.cell = cell.id;
  fill(attribute, ...attributes.map((name) => new Option(labelOf(name), name)));
  fill(byId("subjects"), ...subjects.map((name) => element("option", { value: name })));
  Object.assign(attribute, { value: cell.attribute, hidden: !isAdded });
  Object.assign(subject, { value: cell.subject ?? "", hidden: !(isAdded && subjects[0]) });
  value.focus();
  if (editing.fresh) value.select();
}

/**
 * Asks the gateway what speaks against the values. Saving asks again, so a failure can pass.
 * @param {Sheet} sheet
 */
function check(sheet) {
  clearTimeout(checking);
  if (!(sheet.isForm || sheet.cells.some((cell) => cell.typed[0]))) return;
  checking = setTimeout(async () => {
    // Rules are about all that is shown, also where the person has no say.
    const cells = sheet.cells.map((cell) => ({ ...cell, locked: false, skipped: false }));
    const body = answerOf({ ...sheet, cells }, true);
    const objections = await call("post", "/v1/form/check", { body }).catch(() => {});
    const stands = shown?.cells === sheet.cells && shown.tables === sheet.tables;
    if (objections && stands && JSON.stringify(objections) !== JSON.stringify(shown?.objections)) {
      act({ type: "checked", objections });
    }
  }, CHECK_MILLISECONDS);
}

/** @param {(action: Action) => void} onAction */
export function listen(onAction) {
  act = (action) => {
    const selection = selected();
    onAction(action);
    if (selection && (action.type === "edit" || action.type === "add")) {
      onAction({ type: "type", ...selection });
    }
  };
  addEventListener("click", ({ target }) => {
    const pressed = target instanceof Element && target.closest("button");
    const action = pressed && actions.get(pressed);
    if (action) act(action);
  });
  addEventListener("keydown", (event) => {
    if (event.isComposing || event.ctrlKey || event.metaKey || event.altKey) return;
    const [key, target] = [keyOf(event), /** @type {Element} */ (event.target)];
    const isOwn = target.matches("a, button:not([aria-current])") && key === "Enter";
    if (isOwn || (target.matches("input, select") && !shown?.editing)) return;
    const tool = shown && !shown.editing && TOOL_KEYS[key];
    const action = actionFor(key, shown, event.key);
    if (!(tool || (action && (shown || action.type === "undo")))) return;
    event.preventDefault();
    if (tool) byId(tool).click();
    // A key that is held down only moves.
    else if (action && (!event.repeat || action.type === "move")) act(action);
  });
  byId("source").addEventListener("click", () => shown?.editing && !selected() && value.focus());
  document.addEventListener("selectionchange", () => {
    const selection = shown?.editing && selected();
    if (selection) act({ type: "type", ...selection });
  });
  value.oninput = () => act({ type: "type", text: value.value });
  attribute.oninput = subject.oninput = () =>
    act({ type: "place", attribute: attribute.value, subject: subject.value.trim() || null });
  byId("typed-done").onclick = () => act({ type: "next" });
  byId("typed-cancel").onclick = () => act({ type: "cancel" });
}
