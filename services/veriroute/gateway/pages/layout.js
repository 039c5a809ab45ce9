// What follows from a sheet: where its cells stand, what they show, and the answer that it makes.

export const DIGITS = 9;
/** The letters that no action of a list uses. Each stands for one place of a repeated value. */
export const LETTERS = "bcdeghijklmopqtvwxz";

/** @param {Sheet} sheet */
export const cellAt = (sheet, id = sheet.cursor) => sheet.cells.find((cell) => cell.id === id);

/** @param {Api["Value"]} option */
export const factsOf = (option) => option.spots.map((spot) => spot.id);

/** @type {(cell: Cell, option: Api["Value"]) => boolean} */
export const isChosen = (cell, option) => factsOf(option).some((id) => cell.chosen.includes(id));

/** @param {Cell} cell */
export const valuesOf = (cell) =>
  [...cell.options.filter((one) => isChosen(cell, one)), ...cell.typed].map(({ value }) => value);

/**
 * A reviewer is asked by a task, and an operator by the model's doubt.
 * @param {Cell} cell
 */
export const isAsked = (cell) => cell.tasks.length > 0 || cell.in_doubt;

/** @param {Sheet} sheet */
export const tasksOf = (sheet) => [...new Set(sheet.cells.flatMap((cell) => cell.tasks))];

/** @param {Sheet} sheet */
export const isChanged = (sheet) =>
  [...sheet.cells, ...sheet.tables.flatMap((table) => table.rows)].some((one) => one.changed);

/** @type {(sheet: Sheet, item?: string | null) => Table | undefined} */
export const tableOf = (sheet, item) =>
  sheet.tables.find((table) => table.rows.some((row) => row.item === item));

/** @type {(sheet: Sheet, item?: string | null) => Row | undefined} */
export const rowOf = (sheet, item) => tableOf(sheet, item)?.rows.find((row) => row.item === item);

/**
 * Whether a line is left out, or is inside one that is.
 * @type {(sheet: Sheet, item?: string | null) => boolean}
 */
export const isLeftOut = (sheet, item) =>
  Boolean(item) && (!rowOf(sheet, item)?.kept || isLeftOut(sheet, tableOf(sheet, item)?.holder));

/**
 * Where a line stands, now that others may have been added before it or before its holder.
 * @type {(sheet: Sheet, item: string | null) => (string | number)[]}
 */
function pathOf(sheet, item) {
  const table = tableOf(sheet, item);
  if (!table) return [];
  const outer = pathOf(sheet, table.holder);
  return [
    ...outer,
    ...table.path.slice(outer.length),
    table.rows.findIndex((r) => r.item === item),
  ];
}

/**
 * The line that this one would be merged into.
 * @type {(sheet: Sheet, item?: string | null) => Row | undefined}
 */
export function lineAbove(sheet, item) {
  const rows = tableOf(sheet, item)?.rows ?? [];
  const at = rows.findIndex((row) => row.item === item);
  return rows[at]?.kept ? rows.slice(0, at).findLast((row) => row.kept) : undefined;
}

/**
 * A table's lines that are on screen, each as its cells.
 * @type {(sheet: Sheet, table: Table) => Cell[][]}
 */
export const linesOf = (sheet, table) =>
  table.rows.flatMap((row) => {
    const cells = sheet.cells.filter((cell) => cell.item === row.item);
    const matters = row.changed || cells.some(isAsked);
    return matters || sheet.showsLeftOut || !isLeftOut(sheet, row.item) ? [cells] : [];
  });

/**
 * The cells on screen, row by row.
 * @param {Sheet} sheet
 */
export const gridOf = (sheet) =>
  sheet.order.flatMap((id) => {
    const table = sheet.tables.find((one) => one.id === id);
    return table ? linesOf(sheet, table) : [sheet.cells.filter((cell) => cell.id === id)];
  });

/**
 * The cells that a form asks about and that have not been looked at, from the cursor on.
 * @param {Sheet} sheet
 */
export function doubtsLeft(sheet) {
  const cells = sheet.isForm ? gridOf(sheet).flat() : [];
  const at = cells.findIndex((cell) => cell.id === sheet.cursor);
  return [...cells.slice(at + 1), ...cells.slice(0, at + 1)].filter(
    (cell) => isAsked(cell) && !sheet.visited.includes(cell.id),
  );
}

/**
 * What each key picks. A digit stands for an option, and a letter for one of its places.
 * @param {Sheet} sheet
 */
export function pickKeys(sheet) {
  const cells = sheet.cells.filter((cell) => !sheet.isForm || cell.id === sheet.cursor);
  const options = cells.flatMap((cell) =>
    cell.options.map((option) => ({ cell: cell.id, facts: factsOf(option) })),
  );
  const places = options
    .filter(({ facts }) => facts.length > 1 && !sheet.isForm)
    .flatMap(({ cell, facts }) => facts.map((fact) => ({ cell, facts: [fact] })));
  const lettered = places.slice(sheet.lettered, sheet.lettered + LETTERS.length);
  return {
    places: places.length,
    keys: [
      ...options.slice(0, DIGITS).map((pick, at) => ({ key: String(at + 1), ...pick })),
      ...lettered.map((pick, at) => ({ key: LETTERS[at], ...pick })),
    ],
  };
}

/**
 * The answer that says what the sheet shows: what was asked or changed and, with `all`, the rest
 * but for the cells that are `unseen`.
 * @type {(sheet: Sheet, all: boolean, unseen?: string[]) => Omit<Api["Filled"], "person">}
 */
export function answerOf(sheet, all, unseen = []) {
  const passed = new Set(unseen);
  const passedLines = new Set(sheet.cells.flatMap(({ id, item }) => (passed.has(id) ? item : [])));
  const lines = sheet.tables.flatMap(({ rows, holder }) =>
    rows.flatMap(({ item, added = false, changed }, at) => {
      const [kept, path] = [!isLeftOut(sheet, item), pathOf(sheet, item)];
      const own = sheet.cells.filter((cell) => cell.item === item && !cell.locked);
      const asked = own.filter((cell) => cell.tasks.length > 0);
      const isOpen = asked.length > 0 && asked.every((cell) => cell.skipped);
      // It takes the whole of a table to tell that a line is not in it.
      const isSeen = !(kept ? [{ item }] : rows).some((row) => passedLines.has(row.item));
      const speaks = changed || (!isOpen && (asked.length > 0 || (all && isSeen && own[0])));
      const before = rows.slice(at + 1).find((row) => row.kept && !row.added)?.item ?? null;
      return speaks ? [{ item, kept, added, before, holder, path }] : [];
    }),
  );
  const cells = sheet.cells.flatMap((cell) => {
    const { id, attribute, subject, item, single, whole, same = null, tasks } = cell;
    const [isOut, isNew] = [isLeftOut(sheet, item), rowOf(sheet, item)?.changed];
    const speaks =
      tasks.length > 0 || (!isOut && ((all && !passed.has(id)) || cell.changed || isNew));
    if (!speaks || cell.skipped || cell.locked) return [];
    const [right, typed] = isOut ? [[], []] : [cell.chosen, cell.typed];
    const wrong = cell.options.flatMap(factsOf).filter((fact) => !right.includes(fact));
    return [{ id, attribute, subject, item, single, whole, right, wrong, typed, same, tasks }];
  });
  const skipped = sheet.cells.flatMap((cell) => (cell.skipped ? cell.tasks : []));
  const { id, doc_id, revision, rulings } = sheet;
  return { id, number: sheet.saves + 1, doc_id, revision, rulings, cells, lines, skipped };
}
