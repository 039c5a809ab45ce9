// What is asked on screen, and what has been ticked so far: one question, or a list of neighbours.

import { byId, element } from "./dom.js";
import { placeOf } from "./question.js";

const [LEAD, TAIL] = [16, 24];
const LONG = 60;
const DIGITS = 9;
// Those that no action uses. Each stands for a mention, of as many at a time as there are letters.
const LETTERS = "cdeghjkmopqrtvwxz";

const strong = (text) => element("strong", { dir: "auto" }, text);
const repeatsIn = (options) => options.flatMap(({ mentions }) => (mentions[1] ? mentions : []));
const toggle = (set, member) => set.delete(member) || set.add(member);

function excerpt({ before, marked, after }) {
  if (!marked) return null;
  const [lead, tail] = [before, after].map((text) => [...text.replace(/\s+/g, " ")]);
  return element(
    "small",
    { className: "excerpt", dir: "auto" },
    (lead.length > LEAD ? "…" : "") + lead.slice(-LEAD).join(""),
    element("mark", {}, marked),
    tail.slice(0, TAIL).join("") + (tail.length > TAIL ? "…" : ""),
  );
}

function wording([{ task, options }, ...more], mixed) {
  const what = [strong(task.attribute), ...(task.subject ? [" of ", strong(task.subject)] : [])];
  if (more.length && mixed) return ["Pick all that are correct", ...what.slice(1)];
  if (more.length) return ["Pick each correct ", ...what];
  if (!options.length) return ["No system found the ", ...what, ". What is it?"];
  if (options.length === 1) return ["Is this a correct ", ...what, "?"];
  if (mixed) return ["Which is correct", ...what.slice(1), "?"];
  return [task.single ? "Which is the " : "Which is a correct ", ...what, "?"];
}

function absence({ task, options }) {
  if (!(task.marked || task.after)) {
    return `There is no text here. Check against the original of ${task.doc_id}`;
  }
  if (options.length !== 1 || task.marked) return "";
  return `This value is not in the text${task.item ? " near its item" : ""}`;
}

/** The first of the `open` questions, with as many that follow it as there are keys for. */
export function neighbours(open) {
  const [{ task }] = open;
  const list = [];
  for (const question of open) {
    const options = [...list, question].flatMap((one) => one.options);
    const alike = question.task.doc_id === task.doc_id && question.task.subject === task.subject;
    const keyed = options.length <= DIGITS && repeatsIn(options).length <= LETTERS.length;
    if (!(question.isAboutSpans && alike && keyed)) break;
    list.push(question);
  }
  return list.length ? list : open.slice(0, 1);
}

export class Prompt {
  /** While `several` is on, no digit answers. */
  several = false;
  pointed = null;
  #rows = new Map();
  #options;
  #repeats;
  #lettered = 0;
  #onAnswer;

  /** `onAnswer` is given pairs of a question and its answer. */
  constructor(questions, onAnswer) {
    this.questions = questions;
    this.#onAnswer = onAnswer;
    this.#options = questions.flatMap(({ options }) => options);
    this.#repeats = repeatsIn(this.#options);
    const [first] = questions;
    const { picked = [], unticked = [] } = first.answer ?? {};
    this.picked = new Set(first.options.filter(({ id }) => picked.includes(id)));
    this.unticked = new Set(first.mentions.filter(({ id }) => unticked.includes(id)));
    this.several = this.picked.size > 1;
    const mixed = new Set(this.#options.map(({ attribute }) => attribute)).size > 1;
    const texts = {
      value: this.#options.length === 1 ? first.options[0].value : "",
      description: mixed ? "" : first.task.description,
      absent: absence(first),
    };
    for (const [id, text] of Object.entries(texts)) {
      Object.assign(byId(id), { textContent: text, hidden: !text });
    }
    byId("value").className = texts.value.length > LONG ? "long" : "";
    byId("question").replaceChildren(...wording(questions, mixed));
    byId("options").className = this.isList ? "list" : "";
    byId("options").replaceChildren(...questions.map((question) => this.#row(question, mixed)));
    byId("ticking").hidden = !this.#repeats.length;
    byId("more-letters").hidden = this.#repeats.length <= LETTERS.length;
    byId("prompt").scrollTop = 0;
  }

  get isList() {
    return this.questions.length > 1;
  }

  /** A list keeps its rows and numbers when one of them is corrected, skipped or drops out. */
  get waiting() {
    return this.questions.filter(({ gone, answer }) => !gone && !(this.isList && answer));
  }

  /** Those in which nothing is picked. */
  get rest() {
    return this.waiting.filter((question) => !(this.isList && this.#hasPick(question)));
  }

  /** The one that a correction or a skip is about. */
  get question() {
    const pointed = this.waiting.find(({ mentions }) => mentions.includes(this.pointed));
    return pointed ?? this.rest[0] ?? this.waiting[0];
  }

  /** Where the text should be: at the mention that the arrows point to, or else at the first. */
  get position() {
    return (this.pointed && placeOf(this.pointed)?.start) ?? this.questions[0].position;
  }

  /** In a list, each option's first place must be in view, and a row's first bears its digit. */
  get places() {
    const stateOf = (mention) => {
      if (this.unticked.has(mention)) return "unticked";
      return mention === this.pointed ? "pointed" : "asked";
    };
    const placesOf = (option, place) =>
      option.mentions.filter(placeOf).map((mention, at) => {
        const listed = this.isList && at === 0;
        const digit = listed && place === 0 && this.#digitOf(option);
        return { ...placeOf(mention), state: stateOf(mention), listed, digit };
      });
    return this.waiting.flatMap(({ options }) => options.flatMap(placesOf));
  }

  /** An option with every mention unticked is not picked. */
  answerTo(question, options) {
    const stands = (mention) => !this.unticked.has(mention);
    const chosen = question.options.filter((o) => options.includes(o) && o.mentions.some(stands));
    const struck = chosen.flatMap(({ mentions }) => mentions).filter((mention) => !stands(mention));
    const [picked, unticked] = [chosen, struck].map((parts) => parts.map(({ id }) => id));
    return { verdict: picked.length > 0, picked, unticked };
  }

  /** These options are true, and all the others on screen false. */
  answerWith(options) {
    this.#onAnswer(this.waiting.map((question) => [question, this.answerTo(question, options)]));
  }

  /** An option's digit, or a mention's letter. The digit that leaves no question open answers. */
  press(key) {
    const mention = LETTERS.includes(key) && this.#repeats[this.#lettered + LETTERS.indexOf(key)];
    const option = this.#options[key - 1];
    if (mention) toggle(this.unticked, mention);
    if (!this.waiting.some(({ options }) => options.includes(option))) return;
    if (!(this.several || this.isList)) return this.answerWith([option]);
    toggle(this.picked, option);
    const complete = this.questions.every((question) => this.#hasPick(question));
    if (complete && !this.several) this.answerWith([...this.picked]);
  }

  allowSeveral(on) {
    this.several = on;
    if (!(on && this.isList)) this.picked.clear();
  }

  point(step) {
    const mentions = this.waiting.flatMap((question) => question.mentions);
    if (mentions.length < 2) return;
    const at = this.pointed ? mentions.indexOf(this.pointed) + step : Math.min(step, 0);
    this.pointed = mentions.at(at % mentions.length);
    this.#rows.get(this.pointed)?.scrollIntoView({ block: "nearest" });
  }

  /** Moves the letters on to the next mentions, or back. */
  turn(step) {
    const first = this.#lettered + step * LETTERS.length;
    if (!this.#repeats[first]) return;
    this.#lettered = first;
    this.#rows.get(this.#repeats[first]).scrollIntoView({ block: "start" });
  }

  /** For a value that is right in only a few places. Values that were left alone stay ticked. */
  invert() {
    const touched = this.#options.filter((o) => o.mentions.some((one) => this.unticked.has(one)));
    for (const one of repeatsIn(touched.length ? touched : this.#options)) toggle(this.unticked, one);
  }

  showTicks() {
    for (const question of this.questions) {
      const row = this.#rows.get(question);
      row.inert = !this.waiting.includes(question);
      row.classList.toggle("focus", question === this.question);
    }
    for (const option of this.#options) {
      this.#rows.get(option)?.setAttribute("aria-pressed", this.picked.has(option));
    }
    this.#repeats.forEach((mention, at) => {
      const row = this.#rows.get(mention);
      row.classList.toggle("pointed", mention === this.pointed);
      row.firstChild.checked = !this.unticked.has(mention);
      row.children[1].textContent = LETTERS[at - this.#lettered] ?? "";
    });
  }

  /** The checkbox of a mention has been clicked. */
  tick(box) {
    toggle(this.unticked, this.#repeats[box.value]);
  }

  #hasPick({ options }) {
    return options.some((option) => this.picked.has(option));
  }

  #digitOf(option) {
    return String(this.#options.indexOf(option) + 1);
  }

  #row(question, mixed) {
    const parts = question.options.flatMap((option) => [
      this.#options.length > 1 && this.#button(option, question.task, mixed),
      ...repeatsIn([option]).map((mention) => this.#mention(mention)),
    ]);
    return this.#kept(question, element("li", {}, ...parts));
  }

  /** A list has no excerpts, since all its values are in view in the text. */
  #button(option, { marked, after }, mixed) {
    const { attribute, description, value, mentions } = option;
    const [digit, repeated] = [this.#digitOf(option), mentions.length > 1];
    const absent = (marked || after) && element("small", { className: "quiet" }, "Not in the text");
    const button = element(
      "button",
      { className: "option", ariaKeyShortcuts: digit, value: digit },
      element("b", {}, digit),
      element(
        "span",
        {},
        strong(value),
        mixed && element("span", { className: "tag", title: description }, attribute),
        repeated && element("span", { className: "tag" }, `${mentions.length} places`),
      ),
      !(repeated || this.isList) && (excerpt(mentions[0]) ?? (absent || null)),
    );
    return this.#kept(option, button);
  }

  #mention(mention) {
    const value = this.#repeats.indexOf(mention);
    const box = element("input", { type: "checkbox", tabIndex: -1, value });
    const words = excerpt(mention) ?? "Not in the text";
    const row = element("label", { className: "mention" }, box, element("kbd", {}), words);
    return this.#kept(mention, row);
  }

  #kept(part, row) {
    this.#rows.set(part, row);
    return row;
  }
}
