// The review page: one task at a time, answered by key or by button.

import { call, explained, signIn, signOut } from "./api.js";
import { closeCorrection, isCorrecting, openCorrection } from "./correction.js";
import { byId, count, itemCells, notify, showPassage } from "./dom.js";
import { HeldTasks } from "./held-tasks.js";
import { Outbox } from "./outbox.js";
import { describeOutlook } from "./outlook.js";

const WORDS = { true: "Yes", false: "No", null: "Skipped" };

const { agent, person } = await signIn("agent", "Sign in to review");
const outbox = new Outbox(agent, render);
const held = new HeldTasks(person, render);
const answers = [];
let shown;

function render() {
  const [task, last] = [held.tasks[0], answers.at(-1)];
  byId("task").hidden = !task;
  byId("task").dataset.ahead = held.tasks.length - 1;
  byId("empty").hidden = Boolean(task) || !(held.outlook || held.problem);
  if (task !== shown) {
    shown = task;
    closeCorrection();
    if (task) showTask(task);
  }
  if (!byId("empty").hidden) {
    const [title, text] = held.problem
      ? [held.problem, "This page keeps trying."]
      : describeOutlook(held.outlook, held.away);
    setText({ "empty-title": title, "empty-text": text });
  }
  for (const id of ["yes", "no", "skip", "correct"]) byId(id).disabled = !task || isCorrecting();
  byId("undo").disabled = !last || isCorrecting();
  const left = held.outlook?.left ?? null;
  const room = left === null ? "" : ` · capacity for ${count(left + held.tasks.length)} more`;
  setText({
    progress: `${count(answers.length)} answered${room}`,
    last: last ? describeAnswer(last) : "",
    saved: describeOutbox(),
  });
}

/** Text that is unchanged is left alone, or a screen reader would say it again. */
function setText(texts) {
  for (const [id, text] of Object.entries(texts)) {
    if (byId(id).textContent !== text) byId(id).textContent = text;
  }
}

function describeOutbox() {
  if (outbox.stalled) return `${outbox.size} not saved yet; retrying`;
  if (outbox.size) return "Saving";
  return answers.length ? "Saved" : "";
}

function describeAnswer({ task, verdict, correction }) {
  if (correction) return `Corrected: ${task.value} → ${correction.value}`;
  return `${WORDS[verdict]}: ${task.value}`;
}

function showTask(task) {
  const { attribute, value, description, subject, cells } = task;
  const hasText = Boolean(task.marked || task.after);
  const isCell = Object.keys(cells).length > 0;
  setText({
    attribute,
    value,
    description,
    subject: subject ?? "",
    title: task.title || task.doc_id,
    absent: hasText
      ? `This value is not in the text${isCell ? " near its item" : ""}`
      : `There is no text here. Check against the original of ${task.doc_id}`,
  });
  byId("owner").hidden = !subject;
  byId("cells").replaceChildren(...itemCells(cells, attribute));
  byId("item").hidden = !isCell;
  byId("absent").hidden = task.marked !== "";
  showText(task, task.context_start, !hasText);
  // If that fails, the task itself has the text's beginning.
  if (hasText && !task.marked && !isCell) showWhole(task).catch(() => {});
}

function showText(passage, start, whole) {
  byId("whole").hidden = whole;
  byId("passage").dataset.start = start;
  showPassage(byId("passage"), passage);
  byId("value").lang = byId("passage").lang;
}

async function showWhole(task) {
  task.text ??= (await call("GET", `tasks/${task.id}/document`)).text;
  if (task !== shown) return;
  const { text, before, marked } = task;
  let start = 0;
  for (let n = 0; n < task.context_start; n++) start += text.codePointAt(start) > 0xffff ? 2 : 1;
  if (!text.startsWith(before + marked, start))
    return notify("The document has changed since this task was set.");
  start += before.length;
  showText(
    { before: text.slice(0, start), marked, after: text.slice(start + marked.length) },
    0,
    true,
  );
}

function moveOn(verdict, correction) {
  answers.push({ task: shown, verdict, correction });
  held.advance();
  render();
}

function answer(verdict) {
  outbox.post(shown.id, { verdict, person });
  moveOn(verdict);
}

function correct() {
  openCorrection(shown, async (correction) => {
    byId("cancel").disabled = true;
    try {
      await outbox.send(shown.id, { verdict: false, person, correction });
      moveOn(false, correction);
    } finally {
      byId("cancel").disabled = false;
    }
  });
  render();
}

function undo() {
  const { task, correction } = answers.pop();
  outbox.post(task.id, { verdict: null, person, retract: correction });
  held.putBack(task);
  render();
}

const actions = {
  yes: () => answer(true),
  no: () => answer(false),
  skip: () => answer(null),
  correct,
  undo,
  whole: () => shown && showWhole(shown).catch((error) => notify(explained(error))),
  cancel() {
    closeCorrection();
    render();
  },
  async leave() {
    byId("page").inert = true;
    await Promise.all([held.close(), outbox.drained()]);
    signOut();
  },
};
for (const [id, action] of Object.entries(actions)) {
  byId(id).onclick = ({ detail: clicks, currentTarget: button }) => {
    // Neither a double click, nor a later Space to scroll, may answer a task that nobody has read.
    if (clicks > 0) button.blur();
    if (clicks > 1 && id !== "undo") return;
    notify();
    action();
  };
}

const KEYS = { y: "yes", n: "no", s: "skip", f: "correct", u: "undo", d: "whole" };
addEventListener("keydown", (event) => {
  // A key that is held down must not answer tasks that nobody has read.
  if (event.repeat || event.isComposing || event.ctrlKey || event.metaKey || event.altKey) return;
  const id = isCorrecting() ? event.key === "Escape" && "cancel" : KEYS[event.key.toLowerCase()];
  if (!id || byId("page").inert) return;
  event.preventDefault();
  byId(id).click();
});
for (const kind of ["keydown", "pointerdown", "pointermove", "wheel"]) {
  addEventListener(kind, () => held.noteActivity(), { passive: true });
}
// A reload cannot be told from a close, and should come back to the task on screen.
addEventListener("pagehide", () => held.release(1));
addEventListener("beforeunload", (event) => outbox.size && event.preventDefault());

outbox.resume();
held.refresh();
render();
