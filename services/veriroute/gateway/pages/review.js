// The review page: it shows the queue's first sheet, and keeps the queue in step with the gateway.

import { call, explained, isSignedIn, keep, kept, Refusal, signIn, signOut } from "./api.js";
import { byId, count, element, fill, newId, notify, setText } from "./dom.js";
import { doubtsLeft, isChanged, tasksOf, valuesOf } from "./layout.js";
import { describeOutlook } from "./outlook.js";
import { EMPTY, leasesOf, reduce } from "./queue.js";
import { command } from "./sheet-view.js";
import { listen, prefetch, showWorkspace, unseenOf } from "./workspace.js";

const PASS = 200;
const POLL_MILLISECONDS = 2000;
const LEAST_ABSENCE_SECONDS = 30;

const { agent, person } = await signIn("agent");
const STORE = `queue ${agent} ${person}`;

let queue = kept(STORE, EMPTY);
/** @type {Api["Outlook"] | undefined} */
let outlook;
/** @type {string[]} */
let live = [];
let [seenAt, renewedAt, problem, leaving] = [Date.now(), 0, "", false];
let [syncing, syncsAgain, prefetched] = [false, false, ""];

/** @param {Action | News} event */
function dispatch(event) {
  const before = queue;
  queue = reduce(queue, event, Date.now());
  // The rest can wait until the page is hidden, and would delay the next document.
  if (queue.outbox !== before.outbox) (document.hidden ? store : storeOutbox)();
  render();
  if (queue.outbox.length > before.outbox.length) sync();
}

/** What can be undone is left out, and so is all but the unsent answers if there is no room. */
function store() {
  const [sheets, done] = [queue.sheets, queue.done].map((all) =>
    all.map((sheet) => ({ ...sheet, past: [], editing: null })),
  );
  try {
    keep(STORE, { ...queue, sheets, done });
  } catch {
    storeOutbox();
  }
}

const storeOutbox = () => keep(STORE, { ...EMPTY, outbox: queue.outbox });

/** Every task is charged to the agent, so none is claimed or kept for a person who has gone. */
const isAway = () =>
  Date.now() - seenAt > 1000 * Math.max((outlook?.lease ?? Infinity) / 2, LEAST_ABSENCE_SECONDS);

const hasMoreBelow = () => {
  const { scrollTop, scrollHeight, clientHeight } = byId("sheet");
  return !queue.sheets[0]?.isForm && scrollHeight - scrollTop - clientHeight >= 8;
};

/** @type {(sheet?: Sheet) => Originals} */
function originalsOf(sheet) {
  const tasks = sheet ? tasksOf(sheet) : [];
  const task_id = tasks.find((task) => live.includes(task)) ?? tasks[0];
  return {
    summary: () => call("get", "/v1/tasks/{task_id}/original", { path: { task_id } }),
    image: (number) =>
      call("get", "/v1/tasks/{task_id}/original/pages/{number}", { path: { task_id, number } }),
    words: (number) =>
      call("get", "/v1/tasks/{task_id}/original/pages/{number}/words", {
        path: { task_id, number },
      }),
  };
}

function render() {
  const [sheet] = queue.sheets;
  showWorkspace(sheet, queue.sources[sheet?.doc_id], originalsOf(sheet));
  if (sheet) showCommands(sheet);
  byId("empty").hidden = Boolean(sheet) || !(outlook || problem);
  byId("page").dataset.ahead = String(queue.sheets[1]?.id === prefetched);
  byId("back").hidden = queue.done.length === 0;
  // The gateway takes a person who holds every task to be done.
  const prospect = outlook && { ...outlook, state: queue.unread[0] ? "ready" : outlook.state };
  const [title, text] =
    prospect && !problem
      ? describeOutlook(prospect, isAway())
      : [problem, "This page keeps trying."];
  const unsent = problem ? `${queue.outbox.length} not saved yet; retrying` : "Saving";
  const left = outlook?.left ?? null;
  setText({
    "empty-title": title,
    "empty-text": text,
    progress: left === null ? "" : `Capacity for ${count(left + leasesOf(queue).all.length)} more`,
    saved: queue.outbox.length > 0 ? unsent : queue.done.length > 0 ? "Saved" : "",
  });
  notify(queue.notice);
}

let commands = "";

/**
 * The main button says what it will save.
 * @param {Sheet} sheet
 */
function showCommands(sheet) {
  const doubts = doubtsLeft(sheet).length;
  const right = sheet.cells.filter((cell) => !cell.skipped).flatMap(valuesOf).length;
  const isPartly = !sheet.blind && unseenOf(sheet).length > 0;
  const confirms = isPartly ? "Confirm what you saw" : "Confirm document";
  const saves = sheet.isForm ? confirms : `Save: ${right || "none"} right`;
  const main = hasMoreBelow() ? "More below" : doubts ? `Next doubt (${doubts})` : saves;
  const ask = sheet.isForm
    ? "Check the yellow cells, and correct whatever is wrong."
    : "Tick all that are right. The others are saved as wrong.";
  const saved = "Saved before. That answer stands until you save again.";
  setText({ instruction: sheet.saves > 0 ? saved : ask });
  // Buttons that have not changed are left alone, or a click on one could be lost.
  if (commands === `${sheet.id} ${main}`) return;
  commands = `${sheet.id} ${main}`;
  fill(
    byId("commands"),
    command({ type: "undo" }, "Undo", "U"),
    sheet.attributes.length > 0 && command({ type: "add" }, "Add", "A"),
    !sheet.isForm && command({ type: "all" }, "Tick all", "Y"),
    element("span", "gap"),
    (doubts > 0 || isPartly) && command({ type: "confirm" }, "Confirm all", "⇧ Enter"),
    command({ type: "next" }, main, "Enter", "primary"),
  );
}

/** One exchange with the gateway at a time, so that its news comes in order. */
async function sync() {
  syncsAgain = syncing;
  if (syncing) return;
  syncing = true;
  problem = await exchange().then(() => "", explained);
  syncing = false;
  render();
  if (syncsAgain && !problem) await sync();
}

async function exchange() {
  while (queue.outbox[0]) {
    const body = { ...queue.outbox[0], person };
    dispatch(await call("post", "/v1/form/answer", { body }).then(() => SENT, refusalAsNews));
  }
  if (leaving) return finish();
  const leases = await call("get", "/v1/tasks", { query: { person } });
  [outlook, live] = [leases.outlook, leases.tasks.map(({ id }) => id)];
  // A tab that was closed has left its sheet's tasks to the next one in this browser.
  const left = localStorage.getItem(STORE) ?? "";
  localStorage.removeItem(STORE);
  dispatch({ type: "claimed", tasks: leases.tasks.filter(({ id }) => left.includes(id)) });
  dispatch({ type: "held", tasks: live });
  if (isAway()) return release(leasesOf(queue).spare);
  if (Date.now() - renewedAt > (1000 * outlook.lease) / 3) await extend();
  if (queue.sheets.length + queue.unread.length <= 1 && !queue.outbox[0]) await claim();
  while (queue.unread[0]) {
    const form = await call("post", "/v1/form", { body: queue.unread[0] }).catch(refusalAsNews);
    dispatch({ type: "read", form: "type" in form ? null : form, id: newId() });
  }
  const next = queue.sheets[1];
  if (next) await prefetch(next, originalsOf(next)).catch(() => {});
  prefetched = next?.id ?? "";
}

/** @type {News} */
const SENT = { type: "sent" };

/** @type {(error: unknown) => News} */
function refusalAsNews(error) {
  if (!(error instanceof Refusal)) throw error;
  return { type: "refused", cause: error.message, stale: error.status !== 422 };
}

async function claim() {
  // The id changes only once its claim is answered, so no grant is left uncollected.
  const request = kept("request", newId());
  keep("request", request);
  const doc_id = (queue.sheets[0] ?? queue.done.at(-1))?.doc_id;
  const body = { request, person, count: PASS, by_document: true, doc_id };
  const leases = await call("post", "/v1/claims", { body });
  keep("request", null);
  [outlook, live] = [leases.outlook, [...live, ...leases.tasks.map(({ id }) => id)]];
  dispatch({ type: "claimed", tasks: leases.tasks });
  syncsAgain ||= leases.tasks.length > 0;
}

async function extend() {
  const extension = (/** @type {string} */ task_id) =>
    call("post", "/v1/tasks/{task_id}/extension", { path: { task_id }, body: {} });
  await Promise.allSettled(leasesOf(queue).all.map(extension));
  renewedAt = Date.now();
}

/**
 * The requests outlive the page.
 * @param {string[]} tasks
 */
async function release(tasks) {
  dispatch({ type: "held", tasks: leasesOf(queue).all.filter((task) => !tasks.includes(task)) });
  const handBack = (/** @type {string} */ task_id) =>
    call("post", "/v1/tasks/{task_id}/release", { path: { task_id }, keepalive: true });
  await Promise.allSettled(tasks.map(handBack));
}

async function finish() {
  await release(leasesOf(queue).all);
  queue = EMPTY;
  signOut();
}

listen((action) => {
  const [sheet] = queue.sheets;
  if (leaving) return;
  if (action.type !== "next" || !sheet) return dispatch(action);
  // A list is saved only once all of it has been in view.
  if (hasMoreBelow() && !sheet.editing) {
    queue = { ...queue, movedAt: Date.now() };
    byId("sheet").scrollTop += 0.9 * byId("sheet").clientHeight;
  } else dispatch({ ...action, unseen: unseenOf(sheet) });
});
byId("sheet").onscroll = render;
addEventListener("resize", render);
byId("back").onclick = () => dispatch({ type: "undo" });
byId("leave").onclick = () => {
  const unsaved = queue.sheets.some((sheet) => sheet.saves === 0 && isChanged(sheet));
  if (unsaved && !confirm("Your changes to this document are not saved. Finish anyway?")) return;
  leaving = byId("page").inert = true;
  sync();
};
for (const kind of ["keydown", "pointerdown", "pointermove", "wheel"]) {
  const noteActivity = () => {
    const wasAway = isAway();
    seenAt = Date.now();
    if (wasAway) sync();
  };
  addEventListener(kind, noteActivity, { passive: true });
}
// A reload cannot be told from a close, and should come back to the sheet on screen.
addEventListener("pagehide", () => {
  const { inUse, spare } = leasesOf(queue);
  localStorage.setItem(STORE, inUse.join());
  release(spare);
  store();
});
document.addEventListener("visibilitychange", store);
// After a revoked token, unsent answers wait in the tab for the next sign-in.
addEventListener("beforeunload", (event) => {
  if (queue.outbox.length > 0 && isSignedIn()) event.preventDefault();
});

setInterval(sync, POLL_MILLISECONDS);
render();
sync();
