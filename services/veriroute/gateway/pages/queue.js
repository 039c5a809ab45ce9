// The review page's state, and the pure reducer over what the person does and the gateway says.

import { answerOf, doubtsLeft, isChanged, tasksOf } from "./layout.js";
import { reduce as edit, sheetsOf } from "./sheet.js";

/** A key that comes this soon after the page has moved on was meant for what it showed before. */
export const MILLISECONDS_TO_LOOK = 400;
const REMEMBERED = 20;

/** @type {Queue} */
export const EMPTY = {
  unread: [],
  sheets: [],
  done: [],
  outbox: [],
  sources: {},
  movedAt: 0,
  notice: "",
};

/** @type {(queue: Queue, event: Action | News, now: number) => Queue} */
export function reduce(queue, event, now) {
  const next = changed(queue, event, now);
  return next.sheets[0]?.id === queue.sheets[0]?.id ? next : { ...next, movedAt: now };
}

/**
 * The tasks that the page holds. Those that the person has not come to are `spare`.
 * @param {Queue} queue
 */
export function leasesOf({ sheets, unread }) {
  const open = sheets.filter((sheet) => sheet.saves === 0);
  const inUse = open.filter((sheet) => sheet === sheets[0] || isChanged(sheet)).flatMap(tasksOf);
  const all = [...open.flatMap(tasksOf), ...unread.flatMap(({ tasks }) => tasks)];
  return { all, inUse, spare: all.filter((task) => !inUse.includes(task)) };
}

/** @type {(queue: Queue, event: Action | News, now: number) => Queue} */
function changed(queue, event, now) {
  switch (event.type) {
    case "claimed":
      return claimed(queue, event.tasks);
    case "read":
      return read({ ...queue, unread: queue.unread.slice(1) }, event.form, event.id);
    case "held":
      return held(queue, event.tasks);
    case "sent":
      return { ...queue, outbox: queue.outbox.slice(1) };
    case "refused":
      return refused(queue, event.cause, event.stale);
    default:
      return acted(queue, event, now);
  }
}

/** @type {(queue: Queue, action: Action, now: number) => Queue} */
function acted(queue, action, now) {
  const [sheet, ...rest] = queue.sheets;
  const last = queue.done.at(-1);
  if (action.type === "undo" && last && !sheet?.past.length) {
    // Going back sends nothing. The saved answer stands until it is saved again.
    return { ...queue, sheets: [last, ...queue.sheets], done: queue.done.slice(0, -1), notice: "" };
  }
  if (!sheet) return queue;
  if (action.type === "checked") return { ...queue, sheets: [edit(sheet, action), ...rest] };
  if (action.type !== "next" && action.type !== "confirm") {
    return { ...queue, sheets: [edit(sheet, action), ...rest], movedAt: 0, notice: "" };
  }
  if (!sheet.editing && now - queue.movedAt < MILLISECONDS_TO_LOOK) return queue;
  const moved = edit(sheet, { type: "next" });
  if (action.type === "next" && (sheet.editing || doubtsLeft(sheet).length > 0)) {
    return { ...queue, sheets: [moved, ...rest], movedAt: now };
  }
  // What is said of two spellings holds for every document, so it is never confirmed unseen.
  const sameness = doubtsLeft(sheet).find(({ alike }) => alike[0])?.id;
  const cell = Object.keys(sheet.objections.misfits)[0] ?? sameness;
  if (cell) return { ...queue, sheets: [edit(sheet, { type: "go", cell }), ...rest], movedAt: now };
  const unseen = action.type === "next" ? action.unseen : [];
  const saved = { ...moved, saves: sheet.saves + 1, past: [] };
  return {
    ...queue,
    sheets: rest,
    done: [...queue.done, saved].slice(-REMEMBERED),
    outbox: [...queue.outbox, answerOf(moved, !sheet.blind, unseen)],
    notice: "",
  };
}

/** @type {(queue: Queue, tasks: Pick<Api["Task"], "id" | "doc_id">[]) => Queue} */
function claimed(queue, tasks) {
  const known = leasesOf(queue).all;
  const ids = tasks.map(({ id }) => id).filter((id) => !known.includes(id));
  if (ids.length === 0) return queue;
  return { ...queue, unread: [...queue.unread, { doc_id: tasks[0].doc_id, tasks: ids }] };
}

/** @type {(queue: Queue, form: Api["Form"] | null, id: string) => Queue} */
function read(queue, form, id) {
  if (!form) return queue;
  let added = sheetsOf(form, id).filter((sheet) => tasksOf(sheet).length > 0);
  let { sheets } = queue;
  // A second form of one document would show it as it was before the first was corrected.
  const open = sheets.find((one) => one.isForm && one.doc_id === form.doc_id && one.saves === 0);
  if (open) {
    const more = (/** @type {Cell} */ { id, tasks, alike }) => {
      const asked = form.cells.find((cell) => cell.id === id);
      return {
        tasks: [...tasks, ...(asked?.tasks ?? [])],
        alike: asked?.alike[0] ? asked.alike : alike,
      };
    };
    sheets = sheets.map((sheet) => (sheet === open ? withTasks(sheet, more) : sheet));
    added = added.filter((sheet) => !sheet.isForm);
  }
  const wanted = [...sheets, ...queue.done].map(({ doc_id }) => [doc_id, queue.sources[doc_id]]);
  const source = { title: form.title || form.doc_id, text: form.text };
  const sources = { ...Object.fromEntries(wanted), [form.doc_id]: source };
  return { ...queue, sheets: [...sheets, ...added], sources };
}

/**
 * Other tasks have been settled, handed back or have run out. A sheet that the person has begun
 * stays as it is, since a late answer counts.
 * @type {(queue: Queue, live: string[]) => Queue}
 */
function held(queue, live) {
  const isLive = (/** @type {string} */ task) => live.includes(task);
  const sheets = queue.sheets.flatMap((sheet, at) => {
    const tasks = tasksOf(sheet);
    if (sheet.saves > 0 || isChanged(sheet) || tasks.every(isLive)) return [sheet];
    if (!tasks.some(isLive)) return [];
    if (at === 0) return [sheet];
    const fewer = withTasks(sheet, (cell) => ({ tasks: cell.tasks.filter(isLive) }));
    if (sheet.isForm) return [fewer];
    const cells = fewer.cells.filter((cell) => cell.tasks.length > 0);
    return [{ ...fewer, cells, order: cells.map(({ id }) => id), cursor: cells[0].id }];
  });
  const isGone = queue.sheets.length > 0 && sheets[0] !== queue.sheets[0];
  const notice = isGone ? "Those questions are no longer needed." : queue.notice;
  return { ...queue, sheets, notice };
}

/**
 * The sheet comes back after the one on screen: as it was or, if it is `stale`, read anew.
 * @type {(queue: Queue, cause: string, stale: boolean) => Queue}
 */
function refused(queue, cause, stale) {
  const [{ id, doc_id }, ...outbox] = queue.outbox;
  const sheet = queue.done.find((one) => one.id === id);
  const title = queue.sources[doc_id]?.title ?? doc_id;
  const notice = `Your answer on ${title} was not saved: ${cause}.`;
  const rest = { ...queue, outbox, notice, done: queue.done.filter((one) => one !== sheet) };
  if (!sheet) return rest;
  if (stale) return { ...rest, unread: [...queue.unread, { doc_id, tasks: tasksOf(sheet) }] };
  return { ...rest, sheets: queue.sheets.toSpliced(1, 0, { ...sheet, saves: sheet.saves - 1 }) };
}

/** @type {(sheet: Sheet, tasksFor: (cell: Cell) => Partial<Cell>) => Sheet} */
function withTasks(sheet, tasksFor) {
  /** @type {<Part extends Draft>(draft: Part) => Part} */
  const asking = (draft) => ({
    ...draft,
    cells: draft.cells.map((cell) => ({ ...cell, ...tasksFor(cell) })),
  });
  return { ...asking(sheet), past: sheet.past.map(asking) };
}
