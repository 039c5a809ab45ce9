// A sheet as elements. A button carries the action that it stands for, and nothing else has state.

import { counted, element, labelOf, nameOf } from "./dom.js";
import {
  factsOf,
  isAsked,
  isChosen,
  isLeftOut,
  lineAbove,
  linesOf,
  pickKeys,
  rowOf,
  valuesOf,
} from "./layout.js";
import { excerptOf } from "./text-view.js";

/** @typedef {import("./dom.js").Child} Child */

/** @type {WeakMap<Element, Action>} */
export const actions = new WeakMap();

/** @type {(action: Action, properties: Partial<HTMLButtonElement> | string, ...children: Child[]) => HTMLButtonElement} */
export function button(action, properties, ...children) {
  const made = element("button", properties, ...children);
  actions.set(made, action);
  return made;
}

/** @type {(action: Action, label: string, key: string, className?: string) => HTMLButtonElement} */
export const command = (action, label, key, className = "") =>
  button(action, className, label, key && element("kbd", { ariaHidden: "true" }, key));

/**
 * A form's fields and tables, or a list's questions.
 * @param {Sheet} sheet
 */
export function partsOf(sheet) {
  return sheet.order.map((id) => {
    const table = sheet.tables.find((one) => one.id === id);
    const cell = sheet.cells.find((one) => one.id === id);
    if (!cell) return table && tableOf(sheet, table);
    if (!sheet.isForm) return questionOf(sheet, cell);
    const label = element("span", { dir: "auto", title: cell.description }, nameOf(cell));
    return element("div", "field", label, cellOf(sheet, cell));
  });
}

/** @type {(sheet: Sheet, cell: Cell) => HTMLElement} */
function cellOf(sheet, cell) {
  const isCurrent = cell.id === sheet.cursor;
  const states = {
    cell: true,
    asked: isAsked(cell),
    visited: sheet.visited.includes(cell.id),
    changed: cell.changed,
    skipped: cell.skipped,
    broken: cell.id in sheet.objections.misfits,
  };
  const className = Object.entries(states).flatMap(([name, is]) => (is ? name : []));
  const made = button(
    { type: isCurrent ? "edit" : "go", cell: cell.id },
    { className: className.join(" "), dir: "auto", tabIndex: isCurrent ? 0 : -1 },
    ...valuesOf(cell).map((value) => element("span", "", value)),
  );
  Object.assign(made, { ariaCurrent: isCurrent ? "true" : null, title: nameOf(cell) });
  made.name = `${sheet.id} ${cell.id}`;
  made.dataset.attribute = cell.attribute;
  const others = cell.options.filter((option) => !isChosen(cell, option)).length;
  if (others > 0 && states.asked && !states.visited) made.dataset.others = String(others);
  return made;
}

/** @type {(sheet: Sheet, table: Table) => HTMLElement | null} */
function tableOf(sheet, table) {
  const lines = linesOf(sheet, table);
  if (lines.length === 0 && isLeftOut(sheet, table.holder)) return null;
  const list = table.path.filter((step) => typeof step === "string").join(".");
  const holder = sheet.cells.filter((cell) => cell.item && cell.item === table.holder);
  const hidden = table.rows.length - lines.length;
  const heading = (/** @type {string} */ name) =>
    element("th", { dir: "auto" }, labelOf(name.slice(list.length + 1)));
  const row = (/** @type {Cell[]} */ cells) =>
    element(
      "tr",
      isLeftOut(sheet, cells[0].item) ? "left-out" : "",
      ...cells.map((cell) => element("td", "", cellOf(sheet, cell))),
    );
  const head = element("thead", "", element("tr", "", ...table.columns.map(heading)));
  return element(
    "section",
    "lines",
    element(
      "header",
      "",
      element("h3", {}, nameOf({ attribute: list, subject: holder.flatMap(valuesOf)[0] })),
      hidden > 0 && button({ type: "showLeftOut" }, "plain", `Show ${hidden} left out`),
      button({ type: "addLine", table: table.id }, "plain", "Add a line"),
    ),
    element("div", "scroll", element("table", "", head, element("tbody", "", ...lines.map(row)))),
  );
}

/** @param {Cell} cell */
const isMixed = (cell) => cell.options.some(({ attribute }) => attribute !== cell.attribute);

/**
 * One cell's options. Its buttons act on this cell, wherever the cursor is.
 * @type {(sheet: Sheet, cell: Cell) => HTMLElement}
 */
export function questionOf(sheet, cell) {
  const isCurrent = cell.id === sheet.cursor;
  const isOpen = !(cell.locked || isLeftOut(sheet, cell.item));
  /** @type {(type: "edit" | "clear" | "skip", label: string, key: string) => HTMLElement} */
  const tool = (type, label, key) => command({ type, cell: cell.id }, label, key, "plain");
  const notes = [
    cell.description,
    cell.skipped && "Skipped. Once you save, your team is not asked this again.",
    isLeftOut(sheet, cell.item) && "This line is left out of the document.",
    !(cell.options[0] || cell.typed[0]) && cell.tasks[0] && "No system found a value.",
    cell.single && cell.options[1] && !sheet.isForm && "At most one is right.",
  ];
  const made = element(
    "div",
    { className: cell.skipped ? "question skipped" : "question", role: "group" },
    element(
      "header",
      "",
      element(
        "h3",
        { dir: "auto" },
        nameOf(isMixed(cell) ? { ...cell, attribute: "Several attributes" } : cell),
      ),
      element("small", { dir: "auto", className: "quiet" }, notes.filter(Boolean).join(" ")),
      isOpen && tool("edit", sheet.isForm && cell.single ? "Edit" : "Other", "F"),
      isOpen && (sheet.isForm || Boolean(cell.typed[0])) && tool("clear", "Empty", "N"),
      cell.tasks[0] && tool("skip", cell.skipped ? "Do not skip" : "Skip for good", "S"),
    ),
    ...(isOpen ? cell.options.flatMap((option) => optionOf(sheet, cell, option)) : []),
    ...(isOpen ? cell.typed : []).map(({ value }) =>
      element(
        "p",
        "option typed",
        element("b", "", "✎"),
        element("strong", { dir: "auto" }, value),
      ),
    ),
    ...(isOpen && cell.tasks[0] && !cell.skipped ? samenessOf(cell) : []),
    sheet.isForm && !cell.locked && lineTools(sheet, cell),
  );
  return Object.assign(made, { ariaCurrent: isCurrent ? "true" : null, ariaLabel: nameOf(cell) });
}

/**
 * A value and, if it is repeated, each of its places. What is ticked here is what is saved.
 * @type {(sheet: Sheet, cell: Cell, option: Api["Value"]) => Child[]}
 */
function optionOf(sheet, cell, option) {
  const { keys } = pickKeys(sheet);
  /** @type {(className: string, facts: string[], ...children: Child[]) => HTMLElement} */
  const box = (className, facts, ...children) => {
    const ticked = facts.filter((fact) => !cell.skipped && cell.chosen.includes(fact)).length;
    const ariaChecked = ticked === facts.length ? "true" : ticked ? "mixed" : "false";
    const key = keys.find((one) => one.facts.join() === facts.join())?.key ?? "";
    const properties = { className, role: "checkbox", ariaChecked, value: facts.join(" ") };
    return button(
      { type: "pick", cell: cell.id, facts },
      properties,
      element("b", "", key),
      ...children,
    );
  };
  const { parts, spots, attribute } = option;
  const spelled = parts.map((part, at) => (at % 2 ? part && element("u", "", part) : part));
  const whole = box(
    "option",
    factsOf(option),
    element("strong", { dir: "auto" }, ...spelled),
    isMixed(cell) && element("span", "tag", labelOf(attribute)),
    spots[1] ? element("span", "tag", counted(spots.length, "place")) : excerptOf(spots[0]),
    !option.in_text && element("small", "quiet", "not in the text"),
  );
  const places = spots[1]
    ? spots.map((spot) => box("option place", [spot.id], excerptOf(spot)))
    : [];
  return [whole, ...places];
}

/**
 * The question whether two spellings are one value, if the cell has it.
 * @param {Cell} cell
 */
function samenessOf({ id, alike, same }) {
  if (!alike[0]) return [];
  const outcome = same ? "joined in every document" : "saved as different";
  const question = `Do “${alike.join("” and “")}” mean the same? As it stands, they are ${outcome}.`;
  const choices = alike.map((keep, at) =>
    button(
      { type: "same", cell: id, keep },
      { className: "option same", role: "checkbox", ariaChecked: String(keep === same) },
      element("b", "", at === alike.indexOf(same ?? "") + 1 ? "=" : ""),
      element("span", { dir: "auto" }, `The same: always write “${keep}”`),
    ),
  );
  return [element("p", { className: "sameness", dir: "auto" }, question), ...choices];
}

/** @type {(sheet: Sheet, cell: Cell) => Child} */
function lineTools(sheet, { item }) {
  const row = rowOf(sheet, item);
  return (
    row &&
    element(
      "footer",
      "",
      command({ type: "toggleLine" }, row.kept ? "Remove line" : "Keep line", "X", "plain"),
      command({ type: "addLine" }, "Add line below", "L", "plain"),
      lineAbove(sheet, item) && command({ type: "mergeLine" }, "Merge up", "M", "plain"),
    )
  );
}

/** @param {Sheet} sheet */
export const objectionsOf = ({ objections }) => [
  ...Object.entries(objections.misfits).map(([cell, cause]) =>
    element(
      "li",
      "",
      element("span", "", cause.replace(/, or insist on it$/, ".")),
      button({ type: "insist", cell }, "plain", "Keep it as typed"),
    ),
  ),
  ...objections.rules.map((sentence) => element("li", "rule", sentence)),
];

/**
 * The places of the cell at the cursor, and of the others that are asked about.
 * @type {(sheet: Sheet) => Mark[]}
 */
export function marksOf(sheet) {
  const { keys } = pickKeys(sheet);
  return sheet.cells
    .filter((cell) => cell.id === sheet.cursor || isAsked(cell))
    .flatMap((cell) =>
      cell.options.flatMap(({ spots }) =>
        spots.flatMap((spot) => {
          const isRival = sheet.isForm && !cell.chosen.includes(spot.id);
          if (isRival && cell.id !== sheet.cursor) return [];
          const state = cell.id !== sheet.cursor ? "asked" : isRival ? "rival" : "current";
          return {
            ...spot,
            state,
            key: keys.findLast((k) => k.facts.includes(spot.id))?.key ?? "",
          };
        }),
      ),
    );
}
