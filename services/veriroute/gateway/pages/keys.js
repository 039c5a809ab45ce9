// What a key does, on any layout.

import { pickKeys } from "./layout.js";

/** @type {Record<string, Action>} */
const ALWAYS = { Enter: { type: "next" }, Escape: { type: "cancel" } };
/** @type {Record<string, Action>} */
const ANY_SHEET = {
  ...ALWAYS,
  ArrowUp: { type: "move", down: -1, right: 0 },
  ArrowDown: { type: "move", down: 1, right: 0 },
  "=": { type: "same" },
  a: { type: "add" },
  f: { type: "edit" },
  n: { type: "clear" },
  s: { type: "skip" },
  u: { type: "undo" },
};
/** @type {Record<string, Action>} */
const LIST = { ...ANY_SHEET, y: { type: "all" }, ArrowRight: { type: "turnLetters" } };
/** @type {Record<string, Action>} */
const FORM = {
  ...ANY_SHEET,
  ArrowLeft: { type: "move", down: 0, right: -1 },
  ArrowRight: { type: "move", down: 0, right: 1 },
  "Shift+Enter": { type: "confirm" },
  l: { type: "addLine" },
  m: { type: "mergeLine" },
  x: { type: "toggleLine" },
};

/**
 * A letter or digit as typed or, on a layout that has none there, the one at the key's place.
 * @param {{key: string, code: string, shiftKey?: boolean}} event
 */
export function keyOf({ key, code, shiftKey }) {
  if (shiftKey && !/\d/.test(key)) return key === "Enter" ? "Shift+Enter" : key;
  if (/^[a-z0-9]$/i.test(key)) return key.toLowerCase();
  return /^(?:Key|Digit)(.)$/.exec(code)?.[1].toLowerCase() ?? key;
}

/**
 * In a form, a character that is no command begins a value, as it does in a spreadsheet.
 * @type {(key: string, sheet?: Sheet, character?: string) => Action | undefined}
 */
export function actionFor(key, sheet, character = key) {
  if (!sheet) return ANY_SHEET[key];
  if (sheet.editing) return ALWAYS[key];
  const pick = pickKeys(sheet).keys.find((one) => one.key === key);
  if (pick) return { type: "pick", ...pick };
  if (!sheet.isForm) return LIST[key];
  return FORM[key] ?? (/^\S$/u.test(character) ? { type: "edit", text: character } : undefined);
}
