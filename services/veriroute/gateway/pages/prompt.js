// The question on screen: its wording, its options, and what has been ticked so far.

import { byId, element } from "./dom.js";
import { placeOf } from "./question.js";

const [LEAD, TAIL] = [16, 24];
const LONG = 60;
// Those that no action uses. Each stands for a mention, of as many at a time as there are letters.
const LETTERS = "cdeghjklmopqrtvwxz";

const strong = (text) => element("strong", { dir: "auto" }, text);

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

function wording({ task, options }, mixed) {
  const what = [strong(task.attribute), ...(task.subject ? [" of ", strong(task.subject)] : [])];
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

export class Prompt {
  /** While `several` is on, a digit ticks its option and does not answer. */
  several = false;
  pointed = null;
  #rows = new Map();
  #repeats;
  #lettered = 0;
  #onPick;
  #onChange;

  constructor(question, onPick, onChange) {
    this.question = question;
    this.#onPick = onPick;
    this.#onChange = onChange;
    this.picked = new Set(question.answer?.picked);
    this.unticked = new Set(question.answer?.unticked);
    this.several = this.picked.size > 1;
    const { task, options } = question;
    this.#repeats = options.flatMap(({ mentions }) => (mentions.length > 1 ? mentions : []));
    const mixed = new Set(options.map(({ attribute }) => attribute)).size > 1;
    const texts = {
      value: options.length === 1 ? options[0].value : "",
      description: mixed ? "" : task.description,
      absent: absence(question),
    };
    for (const [id, text] of Object.entries(texts)) {
      Object.assign(byId(id), { textContent: text, hidden: !text });
    }
    byId("value").className = texts.value.length > LONG ? "long" : "";
    byId("question").replaceChildren(...wording(question, mixed));
    byId("options").replaceChildren(...options.map((option) => this.#option(option, mixed)));
    byId("ticking").hidden = !this.#repeats.length;
    byId("more-letters").hidden = this.#repeats.length <= LETTERS.length;
    byId("prompt").scrollTop = 0;
    this.#mark();
  }

  /** Where the text should be: at the mention that the arrows point to, or else at the first. */
  get position() {
    return (this.pointed && placeOf(this.pointed)?.start) ?? this.question.position;
  }

  get places() {
    const stateOf = (mention) => {
      if (this.unticked.has(mention.id)) return "unticked";
      return mention === this.pointed ? "pointed" : "asked";
    };
    return this.question.mentions
      .filter(placeOf)
      .map((mention) => ({ ...placeOf(mention), state: stateOf(mention) }));
  }

  /** An option with every mention unticked is not picked. */
  answerWith(ids) {
    const stands = ({ id }) => !this.unticked.has(id);
    const chosen = this.question.options.filter((o) => ids.includes(o.id) && o.mentions.some(stands));
    const struck = chosen.flatMap(({ mentions }) => mentions).filter((mention) => !stands(mention));
    const [picked, unticked] = [chosen, struck].map((parts) => parts.map(({ id }) => id));
    return { verdict: picked.length > 0, picked, unticked };
  }

  /** An option's digit, or a mention's letter. */
  press(key) {
    const mention = LETTERS.includes(key) && this.#repeats[this.#lettered + LETTERS.indexOf(key)];
    if (mention) this.#toggle(this.unticked, mention.id);
    else if (!this.question.options.some(({ id }) => id === key)) return;
    else if (this.several) this.#toggle(this.picked, key);
    else this.#onPick(key);
  }

  allowSeveral(on) {
    this.several = on;
    this.picked.clear();
    this.#mark();
  }

  point(step) {
    const { mentions } = this.question;
    if (mentions.length < 2) return;
    const at = this.pointed ? mentions.indexOf(this.pointed) + step : Math.min(step, 0);
    this.pointed = mentions.at(at % mentions.length);
    this.#mark();
    this.#rows.get(this.pointed)?.scrollIntoView({ block: "nearest" });
  }

  /** Moves the letters on to the next mentions, or back. */
  turn(step) {
    const first = this.#lettered + step * LETTERS.length;
    if (!this.#repeats[first]) return;
    this.#lettered = first;
    this.#mark();
    this.#rows.get(this.#repeats[first]).scrollIntoView({ block: "start" });
  }

  /** For a value that is right in only a few of its places. */
  invert() {
    const ticked = this.#repeats.filter(({ id }) => !this.unticked.has(id));
    this.unticked = new Set(ticked.map(({ id }) => id));
    this.#mark();
  }

  #toggle(ids, id) {
    if (!ids.delete(id)) ids.add(id);
    this.#mark();
    this.#onChange();
  }

  #mark() {
    for (const [part, row] of this.#rows) {
      row.classList.toggle("pointed", part === this.pointed);
      if (part.mentions) row.ariaPressed = this.picked.has(part.id);
      else row.firstChild.checked = !this.unticked.has(part.id);
    }
    this.#repeats.forEach((mention, at) => {
      this.#rows.get(mention).children[1].textContent = LETTERS[at - this.#lettered] ?? "";
    });
  }

  #option(option, mixed) {
    const { id, attribute, description, value, mentions } = option;
    const repeated = mentions.length > 1;
    const parts = repeated ? mentions.map((mention) => this.#mention(mention)) : [];
    if (this.question.options.length === 1) return element("li", {}, ...parts);
    const { marked, after } = this.question.task;
    const absent = (marked || after) && element("small", { className: "quiet" }, "Not in the text");
    const button = element(
      "button",
      { className: "option", ariaKeyShortcuts: id, value: id },
      element("b", {}, id),
      element(
        "span",
        {},
        strong(value),
        mixed && element("span", { className: "tag", title: description }, attribute),
        repeated && element("span", { className: "tag" }, `${mentions.length} places`),
      ),
      !repeated && (excerpt(mentions[0]) ?? (absent || null)),
    );
    this.#rows.set(option, button);
    return element("li", {}, button, ...parts);
  }

  #mention(mention) {
    const onchange = ({ target }) => {
      target.blur();
      this.#toggle(this.unticked, mention.id);
    };
    const box = element("input", { type: "checkbox", tabIndex: -1, onchange });
    const words = excerpt(mention) ?? "Not in the text";
    const row = element("label", { className: "mention" }, box, element("kbd", {}), words);
    this.#rows.set(mention, row);
    return row;
  }
}
