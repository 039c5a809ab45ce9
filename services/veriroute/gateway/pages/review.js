// The review page: a document at a time, its questions answered by key or by button.

import { revealInAgenda, showAgenda } from "./agenda.js";
import { isSignedIn, signIn, signOut } from "./api.js";
import { closeCorrection, isCorrecting, openCorrection } from "./correction.js";
import { listedInView, reveal, showText } from "./document-text.js";
import { byId, count, notify, setText } from "./dom.js";
import { HeldQuestions } from "./held-questions.js";
import { listen } from "./keys.js";
import { openLineForm } from "./line-form.js";
import { Outbox } from "./outbox.js";
import { describeOutlook } from "./outlook.js";
import { neighbours, Prompt } from "./prompt.js";

const WORDS = { yes: "Yes", no: "No", skipped: "Skipped" };
const LINE_WORDS = {
  present: "Kept the line of", absent: "Removed the line of", same: "Joined the line of", missing: "Added a line near",
};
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
  // The last document stays, so that a value can still be added to it.
  reading = current ?? held.all.findLast(({ task }) => task.doc_id === reading?.task.doc_id);
  byId("task").hidden = !current;
  byId("document").hidden = !reading;
  if (current ? !prompt?.waiting.includes(current) : prompt) showPrompt();
  prompt?.showTicks();
  byId("task").dataset.ids = prompt?.questions.map(({ task }) => task.id).join(" ") ?? "";
  byId("task").dataset.ahead = held.open.length - 1;
  byId("empty").hidden = Boolean(current) || !(held.outlook || held.problem);
  if (!byId("empty").hidden) {
    const [title, text] = held.problem
      ? [held.problem, "This page keeps trying."]
      : describeOutlook(held.outlook, held.away);
    setText({ "empty-title": title, "empty-text": text });
  }
  showButtons();
  showDocument();
  showWhetherMoreIsBelow();
  const left = held.outlook?.left ?? null;
  const room = left === null ? "" : ` · capacity for ${count(left + held.open.length)} more`;
  setText({ progress: `${count(answered)} answered${room}`, last: trail, saved: describeOutbox() });
}

/** A list has only what is in view, here and in the text, so no key answers what was not seen. */
function showPrompt() {
  const { current, open } = held;
  if (prompt) closeCorrection();
  prompt = null;
  if (!current) return;
  const questions = current.answer ? [current] : neighbours(open.slice(open.indexOf(current)));
  byId("below").hidden = byId("empty").hidden = true;
  showButtons();
  for (; ; questions.pop()) {
    prompt = new Prompt([...questions], answer);
    held.shown = questions.length;
    if (!prompt.isList) return;
    prompt.showTicks();
    if (hasMoreBelow()) continue;
    showDocument();
    if (listedInView() === questions.flatMap(({ options }) => options).length) return;
  }
}

function showDocument() {
  const same = held.all.filter(({ task }) => task.doc_id === reading?.task.doc_id);
  showAgenda(same, held.current, (question) => {
    [held.current, prompt] = [question, null];
    closeCorrection();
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
  const spot = prompt && `${prompt.questions[0].task.id} ${position} ${Boolean(reading.source)}`;
  if (spot && spot !== revealed) reveal();
  revealed = spot;
}

function showButtons() {
  const { waiting = [], rest = [], isList = false } = prompt ?? {};
  const options = prompt?.question.options.length ?? 1;
  const free = !isCorrecting() && !swapping;
  const isField = prompt?.question.task.single;
  const begun = isList && rest.length < waiting.length;
  const mayBeBoth = ({ task, options }) => options.length > 1 && !task.single;
  byId("yes").hidden = rest.some((one) => one.options.length !== 1) || (begun && !rest.length);
  byId("several").hidden = !waiting.some(mayBeBoth) || prompt.several;
  byId("done").hidden = !(begun || prompt?.several);
  byId("no").hidden = begun;
  for (const id of ["yes", "several", "no", "skip", "correct"]) byId(id).disabled = !(free && prompt);
  byId("done").disabled = !(free && prompt?.picked.size);
  byId("add").disabled = !(free && reading && attributesOf(reading).length);
  byId("line").hidden = !Object.keys(reading?.source?.lines ?? {}).length;
  byId("line").disabled = !free;
  byId("undo").disabled = !(free && undoable.length);
  byId("options").inert = !free;
  setText({
    "yes-label": isList ? (begun ? "Rest too" : "All") : "Yes",
    "no-label": isField ? "It has none" : (!isList && options === 1 && "No") || "None of these",
    "fix-label": ["Give it", "Fix"][options] ?? "Other",
  });
}

function hasMoreBelow() {
  const { scrollTop, scrollHeight, clientHeight } = byId("prompt");
  return scrollHeight - scrollTop - clientHeight >= 8;
}

function showWhetherMoreIsBelow() {
  byId("below").hidden = isCorrecting() || !hasMoreBelow();
}

function describeOutbox() {
  if (outbox.stalled) return `${outbox.size} not saved yet; retrying`;
  if (outbox.size) return "Saving";
  return undoable.length ? "Saved" : "";
}

function dropped(number) {
  trail = `${number === 1 ? "1 question is" : `${number} questions are`} no longer needed`;
  if (!prompt || prompt.waiting.length) return;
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

const saidOf = ({ answer, added, lines }) => ({ answer, added, lines });

function apply(question, changes) {
  answered += Boolean({ ...question, ...changes }.answer) - Boolean(question.answer);
  Object.assign(question, changes);
}

/** For changes that nobody waits for. If they are refused, the question is as it was. */
function post(question, changes) {
  const before = saidOf(question);
  send(question, changes).catch((error) => {
    apply(question, before);
    undoable.splice(0, Infinity, ...undoable.filter((step) => !step.has(question)));
    if (error.status === 409) held.drop([question]);
    else notify(`The answer on “${question.label}” was not saved: ${error.message}.`);
    if (!held.current) held.advance();
    render();
  });
}

/** `changed` has pairs of a question and its changes, which are undone as one. */
function record(changed, words) {
  undoable.push(new Map(changed.map(([one]) => [one, saidOf(one)])));
  for (const [question, changes] of changed) apply(question, changes);
  const said = ([one, { added }]) => `${words ?? WORDS[one.state]}: ${added?.at(-1).value ?? one.label}`;
  trail = changed.map(said).join(" · ");
  if (changed[0][1].answer && held.current?.answer) held.advance();
  closeCorrection();
}

function answer(answers) {
  if (held.lapsed) {
    trail = "Checking that this question is still yours…";
    return held.refresh();
  }
  const changed = answers.map(([question, answer]) => [question, { answer }]);
  for (const pair of changed) post(...pair);
  record(changed);
}

/** The form waits for the gateway, which may refuse the value. */
function askForValue(form, words, changeFor) {
  openCorrection(form, async (value) => {
    const [question, changes] = changeFor(value);
    if (held.lapsed) throw new Error("the question's lease has run out");
    if (question.offers(value)) throw new Error("that value is on offer, so choose it instead");
    await send(question, changes);
    record([[question, changes]], words);
    render();
  });
}

/** A value of a field goes with that field's question, so that it stands beside a pick there. */
function carrierOf({ attribute }, { task: { doc_id, subject } }) {
  const own = ({ task }) => task.doc_id === doc_id && task.subject === subject && !task.item;
  return held.all.findLast((one) => own(one) && one.task.single && one.task.attribute === attribute);
}

/** A cell is not added but corrected, or given with the rest of a missing line. */
function attributesOf({ task, source }) {
  return [...new Set([...(task.item && task.single ? [] : [task.attribute]), ...(source?.attributes ?? [])])];
}

const actions = {
  yes() {
    const picked = prompt.isList ? prompt.picked : [];
    prompt.answerWith([...picked, ...prompt.rest.flatMap(({ options }) => options)]);
  },
  no: () => prompt.answerWith([]),
  done: () => prompt.answerWith([...prompt.picked]),
  skip: () => answer([[prompt.question, { verdict: null }]]),
  invert: () => prompt?.invert(),
  several: () => prompt.allowSeveral(true),
  correct() {
    const { question, several, isList, picked } = prompt;
    const { task, options } = question;
    const kept = prompt.answerTo(question, several || isList ? [...picked] : []);
    const form = {
      label: "The right value",
      value: options.length === 1 ? task.value : "",
      attributes: task.single || task.item ? [task.attribute] : attributesOf(question),
    };
    askForValue(form, "Corrected", (correction) => [question, { answer: { ...kept, correction } }]);
  },
  add() {
    const question = reading;
    const form = { label: "A value that was missed", value: "", attributes: attributesOf(question) };
    askForValue(form, "Added", (value) => {
      const carrier = carrierOf(value, question) ?? question;
      return [carrier, { added: [...carrier.added, value] }];
    });
  },
  line() {
    const question = reading;
    const isOpen = question === held.current;
    openLineForm(isOpen ? question.task.item : null, question.source.lines, async (edit) => {
      const changes = { lines: [...question.lines, edit] };
      // A line that is gone has no cell left to ask about.
      if (edit.says === "absent") changes.answer = { verdict: false, picked: [], unticked: [] };
      if (edit.says === "same") changes.answer = { verdict: null };
      await send(question, changes);
      record([[question, changes]], LINE_WORDS[edit.says]);
      render();
    });
  },
  "line-cancel": closeCorrection,
  undo() {
    const step = [...undoable.pop()];
    const reopened = step.find(([question, before]) => question.answer !== before.answer);
    for (const [question, before] of step) {
      post(question, before);
      apply(question, before);
    }
    if (reopened) [held.current, prompt] = [reopened[0], null];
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
byId("options").onchange = ({ target }) => {
  target.blur();
  act(() => prompt.tick(target));
};
listen({
  press: (key) => prompt && !swapping && act(() => prompt.press(key)),
  point: (step) => prompt && act(() => prompt.point(step)),
  turn: (step) => prompt && act(() => prompt.turn(step)),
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
