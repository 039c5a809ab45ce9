// A sheet, and the pure reducer that edits it. Nothing here is sent, so all of it can be undone.

import {
  cellAt,
  DIGITS,
  doubtsLeft,
  factsOf,
  gridOf,
  isLeftOut,
  LETTERS,
  lineAbove,
  pickKeys,
  rowOf,
  tableOf,
  valuesOf,
} from "./layout.js";

/** @type {Api["Objections"]} */
const NO_OBJECTIONS = { misfits: {}, rules: [] };
const WITHOUT_SPACES = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}]$/u;

/**
 * The document's form, and then its questions in lists of as many as there are digits for.
 * @type {(form: Api["Form"], id: string) => Sheet[]}
 */
export function sheetsOf(form, id) {
  /** @type {Api["Cell"][][]} */
  const lists = [];
  for (const question of form.questions) {
    const options = [...(lists.at(-1) ?? []), question].flatMap((one) => one.options);
    if (lists.length === 0 || options.length > DIGITS) lists.push([]);
    lists.at(-1)?.push(question);
  }
  const { doc_id, revision, rulings, blind, attributes } = form;
  const subjects = [...form.cells, ...form.questions].flatMap(({ subject }) => subject ?? []);
  return [form.cells, ...lists].map((cells, at) => {
    const isForm = at === 0;
    /** @type {Sheet} */
    const sheet = {
      id: `${id}-${at}`,
      doc_id,
      revision,
      rulings,
      blind,
      isForm,
      attributes: attributes.filter((name) => !cells.some((c) => c.whole && c.attribute === name)),
      subjects: [...new Set(subjects)],
      cells: cells.map((cell) => ({ ...cell, typed: [] })),
      tables: isForm ? form.tables : [],
      order: isForm ? form.order : cells.map((cell) => cell.id),
      cursor: "",
      visited: [],
      editing: null,
      lettered: 0,
      digits: "",
      showsLeftOut: false,
      saves: 0,
      objections: NO_OBJECTIONS,
      past: [],
    };
    return goTo(sheet, doubtsLeft(sheet)[0] ?? gridOf(sheet)[0]?.[0]);
  });
}

/** @type {(sheet: Sheet, edit: Edit) => Sheet} */
export function reduce(sheet, edit) {
  if (edit.type === "checked") return { ...sheet, objections: edit.objections };
  const digits = edit.type === "pick" && edit.key ? sheet.digits + edit.key : "";
  if (edit.type !== "edit" || !edit.text) return { ...edited(sheet, edit), digits };
  const text = (/[\d.,/-]/.test(edit.text) ? sheet.digits : "") + edit.text;
  return { ...typing(edited(sheet, edit), { type: "type", text }), digits };
}

/** @type {(sheet: Sheet, edit: Edit) => Sheet} */
function edited(sheet, edit) {
  if (edit.type === "undo" || (edit.type === "cancel" && sheet.editing)) return undo(sheet);
  if (sheet.editing && ["type", "word", "place"].includes(edit.type)) return typing(sheet, edit);
  if (edit.type === "next") return next(sheet);
  const here = goTo(closed(sheet), cellAt(sheet, edit.cell));
  const cell = cellAt(here);
  switch (edit.type) {
    case "move":
      return move(here, edit.down, edit.right);
    case "add":
      return addValue(here, cell);
    case "addLine":
      return addLine(here, edit.table, cell);
    case "showLeftOut":
      return { ...here, showsLeftOut: true };
    case "turnLetters": {
      const lettered = here.lettered + LETTERS.length;
      return { ...here, lettered: lettered < pickKeys(here).places ? lettered : 0 };
    }
    case "all":
      return tickAll(here);
    default:
      return cell && !cell.locked ? change(here, cell, edit) : here;
  }
}

/** @type {(sheet: Sheet, cell: Cell, edit: Edit) => Sheet} */
function change(sheet, cell, edit) {
  const row = rowOf(sheet, cell.item);
  if (edit.type === "toggleLine" && row) return withRow(remembered(sheet), row, !row.kept);
  if (edit.type === "skip" && cell.tasks.length > 0) {
    return withCell(remembered(sheet), { ...cell, skipped: !cell.skipped });
  }
  // The values of a line that is left out are not saved, so they cannot be changed either.
  if (isLeftOut(sheet, cell.item)) return sheet;
  switch (edit.type) {
    case "pick":
      return filledIn(remembered(sheet), picked(cell, edit.facts, sheet.isForm));
    case "same":
      return cell.alike[0] ? filledIn(remembered(sheet), joined(cell, edit.keep)) : sheet;
    case "clear":
      return filledIn(remembered(sheet), { ...cell, chosen: [], typed: [] });
    case "insist":
      return filledIn(sheet, { ...cell, typed: cell.typed.map((t) => ({ ...t, insist: true })) });
    case "edit":
      return editing(remembered(sheet), cell);
    case "mergeLine":
      return row ? mergeLine(sheet, row) : sheet;
    default:
      return sheet;
  }
}

/** @type {(sheet: Sheet, cell?: Cell) => Sheet} */
function goTo(sheet, cell) {
  if (!cell) return sheet;
  // One look is enough for a line that is left out.
  const isOut = isLeftOut(sheet, cell.item);
  const seen = sheet.cells.filter((one) => one.id === cell.id || (isOut && one.item === cell.item));
  const visited = [...new Set([...sheet.visited, ...seen.map(({ id }) => id)])];
  return { ...sheet, cursor: cell.id, visited };
}

/** @type {(sheet: Sheet, down: number, right: number) => Sheet} */
function move(sheet, down, right) {
  const grid = gridOf(sheet);
  const at = grid.findIndex((cells) => cells.some(({ id }) => id === sheet.cursor));
  const column = grid[at]?.findIndex(({ id }) => id === sheet.cursor) ?? 0;
  const cells = grid[at + down] ?? [];
  return goTo(sheet, cells[Math.min(column + right, cells.length - 1)]);
}

/**
 * On to the next cell of a new line, or else to the next doubt.
 * @param {Sheet} sheet
 */
function next(sheet) {
  const item = cellAt(sheet)?.item;
  const beside = move(closed(sheet), 0, 1);
  const cell = cellAt(beside);
  if (sheet.editing && rowOf(sheet, item)?.added && cell && cell.id !== sheet.cursor) {
    return editing(remembered(beside), cell);
  }
  return goTo(closed(sheet), doubtsLeft(sheet)[0]);
}

/** @type {(sheet: Sheet) => Sheet} */
function remembered(sheet) {
  const { cells, tables, order, cursor } = sheet;
  return { ...sheet, past: [...sheet.past, { cells, tables, order, cursor }] };
}

/** @type {(sheet: Sheet) => Sheet} */
const undo = (sheet) => ({
  ...sheet,
  ...sheet.past.at(-1),
  past: sheet.past.slice(0, -1),
  editing: null,
  objections: NO_OBJECTIONS,
});

/** @type {(sheet: Sheet, cell: Cell) => Sheet} */
const withCell = (sheet, cell) => ({
  ...sheet,
  cells: sheet.cells.map((one) => (one.id === cell.id ? { ...cell, changed: true } : one)),
});

/** @type {(sheet: Sheet, cell: Cell) => Sheet} */
function filledIn(sheet, cell) {
  const { [cell.id]: _, ...misfits } = sheet.objections.misfits;
  const objections = { ...sheet.objections, misfits };
  return withCell({ ...sheet, objections }, { ...cell, skipped: false });
}

/**
 * Ticks these facts or, if all are ticked, unticks them. A form's field keeps its one value.
 * @type {(cell: Cell, facts: string[], isForm: boolean) => Cell}
 */
function picked(cell, facts, isForm) {
  const ticked = cell.skipped ? [] : cell.chosen;
  if (facts.every((fact) => ticked.includes(fact)) && !(isForm && cell.single)) {
    return { ...cell, chosen: ticked.filter((fact) => !facts.includes(fact)) };
  }
  const own = cell.options.map(factsOf).find((ids) => ids.includes(facts[0])) ?? [];
  const kept = ticked.filter((fact) => !cell.single || own.includes(fact));
  return {
    ...cell,
    chosen: [...new Set([...kept, ...facts])],
    typed: cell.single ? [] : cell.typed,
  };
}

/**
 * Says that the spellings are the same, or takes that back. The key goes through the spellings to
 * keep, and a cell that has either shows the one that will be exported.
 * @type {(cell: Cell, keep?: string) => Cell}
 */
function joined(cell, keep = cell.alike[cell.alike.indexOf(cell.same ?? "") + 1]) {
  if (!keep || keep === cell.same) return { ...cell, same: undefined };
  const option = cell.options.find(({ value }) => value === keep);
  const hasEither = valuesOf(cell).some((value) => cell.alike.includes(value));
  return { ...cell, same: keep, chosen: option && hasEither ? factsOf(option) : cell.chosen };
}

/**
 * Every option of a list, but for those of which only one can be right.
 * @param {Sheet} sheet
 */
function tickAll(sheet) {
  const open = sheet.cells.filter((c) => !(c.skipped || c.whole || (c.single && c.options[1])));
  return open
    .filter((cell) => !(cell.single && cell.typed[0]))
    .map((cell) => ({ ...cell, chosen: cell.options.flatMap(factsOf) }))
    .reduce(filledIn, remembered(sheet));
}

/** @type {(sheet: Sheet, cell: Cell) => Sheet} */
function editing(sheet, cell) {
  const text = (cell.single && valuesOf(cell)[0]) || "";
  return { ...goTo(sheet, cell), editing: { before: cell, text, fresh: true } };
}

/**
 * Typing that has changed nothing leaves nothing to undo, and no empty cell of its own making.
 * @type {(sheet: Sheet) => Sheet}
 */
function closed(sheet) {
  const cell = cellAt(sheet);
  if (!sheet.editing) return sheet;
  const isIdle = sheet.editing.fresh && !rowOf(sheet, cell?.item)?.added;
  return isIdle ? undo(sheet) : { ...sheet, editing: null };
}

/**
 * The cell follows every key, so that it never shows one value and saves another.
 * @type {(sheet: Sheet, edit: Edit) => Sheet}
 */
function typing(sheet, edit) {
  const cell = cellAt(sheet);
  if (!(sheet.editing && cell)) return sheet;
  const { before, text, fresh } = sheet.editing;
  if (edit.type === "place") {
    const place = { attribute: edit.attribute, subject: edit.subject };
    const editing = { ...sheet.editing, before: { ...before, ...place } };
    return filledIn({ ...sheet, editing }, { ...cell, ...place });
  }
  if (edit.type === "word") {
    const lead = fresh || !text ? "" : text + (WITHOUT_SPACES.test(text) ? "" : " ");
    return typing(sheet, { type: "type", text: lead + edit.text });
  }
  if (edit.type !== "type") return sheet;
  const editing = { before, text: edit.text, fresh: false };
  return filledIn({ ...sheet, editing }, given(before, edit.text.trim(), edit.start));
}

/**
 * A value that is on offer is picked, and any other is typed.
 * @type {(cell: Cell, value: string, start?: number) => Cell}
 */
function given(cell, value, start) {
  const base = cell.single ? { ...cell, chosen: [], typed: [] } : cell;
  const option = cell.options.find((one) => one.value === value);
  const spots = option?.spots.filter(
    (spot) => !cell.spans || [undefined, spot.start].includes(start),
  );
  if (spots?.[0] && (cell.single || cell.spans || !cell.chosen.includes(spots[0].id))) {
    return { ...base, chosen: [...new Set([...base.chosen, ...spots.map(({ id }) => id)])] };
  }
  const near = cell.spans ? (start ?? cell.options[0]?.spots[0].start ?? 0) : null;
  return value ? { ...base, typed: [...base.typed, { value, start: near, insist: false }] } : base;
}

/** @type {(id: string, attribute: string) => Cell} */
const newCell = (id, attribute) => ({
  id,
  attribute,
  description: "",
  subject: null,
  item: null,
  single: true,
  whole: false,
  spans: false,
  locked: false,
  options: [],
  chosen: [],
  typed: [],
  tasks: [],
  alike: [],
  in_doubt: false,
});

/**
 * A value that every system missed. It starts with the attribute and subject of its neighbour.
 * @type {(sheet: Sheet, near?: Cell) => Sheet}
 */
function addValue(sheet, near) {
  const attribute = sheet.attributes.find((one) => one === near?.attribute) ?? sheet.attributes[0];
  if (attribute === undefined) return sheet;
  const cell = {
    ...newCell(`new-${sheet.cells.length}`, attribute),
    subject: near?.subject ?? null,
    spans: near?.spans ?? false,
  };
  const grown = { cells: [...sheet.cells, cell], order: [...sheet.order, cell.id] };
  return editing({ ...remembered(sheet), ...grown }, cell);
}

/** @type {(sheet: Sheet, row: Row, kept: boolean) => Sheet} */
const withRow = (sheet, { item }, kept) => ({
  ...sheet,
  tables: sheet.tables.map((table) => ({
    ...table,
    rows: table.rows.map((row) => (row.item === item ? { ...row, kept, changed: true } : row)),
  })),
});

/**
 * At the end of the table that is named, or else under the line of the cursor.
 * @type {(sheet: Sheet, tableId?: string, near?: Cell) => Sheet}
 */
function addLine(sheet, tableId, near) {
  const table = sheet.tables.find(({ id }) => id === tableId) ?? tableOf(sheet, near?.item);
  if (!table || isLeftOut(sheet, table.holder)) return sheet;
  const item = `new-${sheet.cells.length}`;
  const at = tableId ? table.rows.length : 1 + table.rows.findIndex((r) => r.item === near?.item);
  const rows = table.rows.toSpliced(at, 0, { item, kept: true, added: true, changed: true });
  const cells = table.columns.map((name, column) => ({
    ...newCell(`${item}-${column}`, name),
    item,
  }));
  const tables = sheet.tables.map((one) => (one === table ? { ...table, rows } : one));
  return editing({ ...remembered(sheet), tables, cells: [...sheet.cells, ...cells] }, cells[0]);
}

/**
 * The line fills the empty cells of the one above it, and is left out.
 * @type {(sheet: Sheet, row: Row) => Sheet}
 */
function mergeLine(sheet, row) {
  const above = lineAbove(sheet, row.item);
  if (!above) return sheet;
  let merged = withRow(remembered(sheet), row, false);
  for (const own of sheet.cells.filter((cell) => cell.item === row.item && valuesOf(cell)[0])) {
    const cell = sheet.cells.find((c) => c.item === above.item && c.attribute === own.attribute);
    if (!cell || cell.locked || valuesOf(cell)[0]) continue;
    merged = filledIn(
      merged,
      valuesOf(own).reduce((one, value) => given(one, value), cell),
    );
  }
  return merged;
}
