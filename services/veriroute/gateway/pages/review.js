// The review page: a document at a time, its questions answered by key or by button.

import { revealInAgenda, showAgenda } from "./agenda.js";
import { isSignedIn, signIn, signOut } from "./api.js";
import { closeCorrection, isCorrecting, openCorrection } from "./correction.js";
import { reveal, showText } from "./document-text.js";
import { byId, count, notify, setText } from "./dom.js";
import { HeldQuestions } from "./held-questions.js";
import { listen } from "./keys.js";
import { Outbox } from "./outbox.js";
import { describeOutlook } from "./outlook.js";
import { Prompt } from "./prompt.js";

const WORDS = { yes: "Yes", no: "No", skipped: "Skipped" };
// A key that was meant for a question that has just dropped out must not answer the next.
const SECONDS_TO_NOTICE = 0.7;

const session = await signIn("agent", "Sign in to review");
const outbox = new Outbox(session.agent, render);
const held = new HeldQuestions(session, render, dropped);
const undoable = [];
let [prompt, reading, revealed] = [null, null, null];
let [answered, trail, swapping] = [0, "", false];

function render() {
  const { current } = held;
  if (current !== (prompt?.question ?? null)) {
    if (isCorrecting() && prompt) closeCorrection();
    prompt = current && new Prompt(current, (id) => answer(prompt.answerWith([id])), render);
  }
  // The last document stays, so that a value can still be added to it.
  reading = current ?? held.all.findLast(({ task }) => task.doc_id === reading?.task.doc_id);
  byId("task").hidden = !current;
  byId("task").dataset.id = current?.task.id ?? "";
  byId("task").dataset.ahead = held.open.length - 1;
  byId("empty").hidden = Boolean(current) || !(held.outlook || held.problem);
  if (!byId("empty").hidden) {
    const [title, text] = held.problem
      ? [held.problem, "This page keeps trying."]
      : describeOutlook(held.outlook, held.away);
    setText({ "empty-title": title, "empty-text": text });
  }
  showButtons(current);
  showDocument();
  showWhetherMoreIsBelow();
  const left = held.outlook?.left ?? null;
  const room = left === null ? "" : ` · capacity for ${count(left + held.open.length)} more`;
  setText({ progress: `${count(answered)} answered${room}`, last: trail, saved: describeOutbox() });
}

function showDocument() {
  const same = held.all.filter(({ task }) => task.doc_id === reading?.task.doc_id);
  byId("document").hidden = !reading;
  showAgenda(same, held.current, (question) => {
    held.current = question;
    render();
  });
  if (!reading) return;
  const open = same.filter(({ answer }) => !answer).length;
  setText({
    title: reading.task.title || reading.task.doc_id,
    left: `${count(same.length - open)} answered, ${count(open)} left`,
  });
  const current = same.filter(({ source }) => source?.text === reading.source?.text);
  const places = [...(prompt?.places ?? []), ...current.flatMap((question) => question.places)];
  const position = prompt?.position ?? reading.position;
  showText(reading, places, position);
  const spot = prompt && `${reading.task.id} ${position} ${Boolean(reading.source)}`;
  if (spot && spot !== revealed) reveal();
  revealed = spot;
}

function showButtons(question) {
  const options = question?.options.length ?? 1;
  const free = !isCorrecting() && !swapping;
  byId("yes").hidden = options !== 1;
  byId("several").hidden = options < 2 || question.task.single || prompt.several;
  byId("done").hidden = !prompt?.several;
  for (const id of ["yes", "several", "no", "skip", "correct"]) byId(id).disabled = !(free && question);
  byId("done").disabled = !(free && prompt?.picked.size);
  byId("add").disabled = !(free && reading);
  byId("undo").disabled = !(free && undoable.length);
  byId("options").inert = !free;
  setText({
    "no-label": ["It has none", "No"][options] ?? "None of these",
    "fix-label": ["Give it", "Fix"][options] ?? "Other",
  });
}

function showWhetherMoreIsBelow() {
  const { scrollTop, scrollHeight, clientHeight } = byId("prompt");
  byId("below").hidden = isCorrecting() || scrollHeight - scrollTop - clientHeight < 8;
}

function describeOutbox() {
  if (outbox.stalled) return `${outbox.size} not saved yet; retrying`;
  if (outbox.size) return "Saving";
  return undoable.length ? "Saved" : "";
}

function dropped(number, onScreen) {
  trail = `${number === 1 ? "1 question is" : `${number} questions are`} no longer needed`;
  if (!onScreen) return;
  swapping = true;
  setTimeout(() => {
    swapping = false;
    render();
  }, 1000 * SECONDS_TO_NOTICE);
}

/** Resolves once the gateway has the question's verdict as it is after `changes`. */
async function send(question, changes) {
  const { leased } = question;
  question.leased = false;
  try {
    await outbox.send(question.task.id, { ...question.body(changes), person: session.person });
  } catch (error) {
    question.leased = leased;
    throw error;
  }
  held.refresh();
}

function apply(question, changes) {
  answered += Boolean({ ...question, ...changes }.answer) - Boolean(question.answer);
  Object.assign(question, changes);
}

/** For changes that nobody waits for. If they are refused, the question is as it was. */
function post(question, changes) {
  const before = { answer: question.answer, added: question.added };
  send(question, changes).catch((error) => {
    apply(question, before);
    undoable.splice(0, Infinity, ...undoable.filter((step) => step.question !== question));
    if (error.status === 409) held.drop([question]);
    else notify(`The answer on “${question.label}” was not saved: ${error.message}.`);
    if (!held.current) held.advance();
    render();
  });
}

function record(question, changes, words) {
  undoable.push({ question, before: { answer: question.answer, added: question.added } });
  apply(question, changes);
  trail = `${words ?? WORDS[question.state]}: ${changes.added?.at(-1).value ?? question.label}`;
  if (changes.answer) held.advance();
  closeCorrection();
  render();
}

function answer(given) {
  if (held.lapsed) {
    trail = "Checking that this question is still yours…";
    return held.refresh();
  }
  const question = held.current;
  post(question, { answer: given });
  record(question, { answer: given });
}

/** The form waits for the gateway, which may refuse the value. */
function askForValue(question, form, words, changesFor) {
  openCorrection(form, async (value) => {
    if (held.lapsed) throw new Error("the question's lease has run out");
    if (question.offers(value)) throw new Error("that value is on offer, so choose it instead");
    const changes = changesFor(value);
    await send(question, changes);
    record(question, changes, words);
  });
}

function attributesOf({ task, source }) {
  return [...new Set([task.attribute, ...Object.keys(task.cells), ...(source?.attributes ?? [])])];
}

const actions = {
  yes: () => answer(prompt.answerWith(["1"])),
  no: () => answer(prompt.answerWith([])),
  done: () => answer(prompt.answerWith([...prompt.picked])),
  skip: () => answer({ verdict: null }),
  invert: () => prompt?.invert(),
  several: () => prompt.allowSeveral(true),
  correct() {
    const { question, several, picked } = prompt;
    const { task, options } = question;
    const kept = prompt.answerWith(several ? [...picked] : []);
    const form = {
      label: "The right value",
      value: options.length === 1 ? task.value : "",
      attributes: task.single || task.item ? [task.attribute] : attributesOf(question),
    };
    askForValue(question, form, "Corrected", (correction) => ({ answer: { ...kept, correction } }));
  },
  add() {
    const question = reading;
    const form = { label: "A value that was missed", value: "", attributes: attributesOf(question) };
    askForValue(question, form, "Added", (value) => ({ added: [...question.added, value] }));
  },
  undo() {
    const { question, before } = undoable.pop();
    const reopens = question.answer !== before.answer;
    post(question, before);
    apply(question, before);
    if (reopens) [held.current, prompt] = [question, null];
    trail = "Undone";
  },
  cancel() {
    if (isCorrecting()) closeCorrection();
    else prompt?.allowSeveral(false);
  },
  below: () => byId("prompt").scrollBy({ top: 0.8 * byId("prompt").clientHeight }),
  async leave() {
    byId("page").inert = true;
    await Promise.all([held.close(), outbox.drained()]);
    signOut();
  },
};

function act(action) {
  notify();
  action();
  render();
}

addEventListener("click", ({ target, detail: clicks }) => {
  const button = target.closest("button");
  if (!button) return;
  // Neither a double click, nor a later Space to scroll, may answer a question nobody has read.
  if (clicks > 0) button.blur();
  if (clicks > 1 && !["undo", "below"].includes(button.id)) return;
  if (button.id in actions) act(actions[button.id]);
  else if (button.matches(".option")) act(() => prompt.press(button.value));
});
listen({
  press: (key) => prompt && !swapping && act(() => prompt.press(key)),
  point: (step) => prompt && act(() => prompt.point(step)),
  turn: (step) => prompt?.turn(step),
});
for (const kind of ["keydown", "pointerdown", "pointermove", "wheel"]) {
  addEventListener(kind, () => held.noteActivity(), { passive: true });
}
byId("prompt").onscroll = showWhetherMoreIsBelow;
addEventListener("resize", () => {
  if (prompt && !isCorrecting()) reveal();
  revealInAgenda();
  showWhetherMoreIsBelow();
});
// A reload cannot be told from a close, and should come back to the question on screen.
addEventListener("pagehide", () => held.leave());
// After a revoked token, unsent answers wait in the tab for the next sign-in.
addEventListener("beforeunload", (event) => outbox.size && isSignedIn() && event.preventDefault());

outbox.resume();
held.refresh();
render();
