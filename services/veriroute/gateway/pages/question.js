// A task, and what the person has said of it. Offsets count code points, as in the API.

import { codePoints } from "./dom.js";

/** Where a task's or a mention's `marked` stands in the document, if it does. */
export function placeOf({ before, marked, context_start }) {
  const start = context_start + codePoints(before);
  return marked ? { start, end: start + codePoints(marked) } : null;
}

/** A passage that marks nothing is all in `after`, around the longest cell of the value's item. */
function itemPosition({ cells, after, context_start }) {
  const values = Object.values(cells).sort((one, other) => other.length - one.length);
  const found = values.map((value) => after.toLowerCase().indexOf(value.toLowerCase()));
  return context_start + codePoints(after.slice(0, found.find((at) => at >= 0) ?? 0));
}

export class Question {
  /** `{verdict, picked, unticked, correction}`, or null while it is open. */
  answer = null;
  /** Values that every system missed. They travel with this task's verdict. */
  added = [];
  /** What was said of lines, which does too. */
  lines = [];
  /** Once the gateway has had any verdict, the lease is over and the verdict can be revised. */
  leased = true;
  /** It has dropped out, or has been handed back. */
  gone = false;

  constructor(task, renewedAt) {
    this.task = task;
    this.renewedAt = renewedAt;
    const { attribute, description, value } = task;
    const only = { id: "1", attribute, description, value, mentions: [task] };
    this.options = this.isChoice ? task.options : [only];
    const starts = this.mentions.map(placeOf).filter(Boolean).map(({ start }) => start);
    this.position = starts.length ? Math.min(...starts) : itemPosition(task);
  }

  get isChoice() {
    return this.task.asks === "choice";
  }

  /** Fields and cells are asked one at a time, since they often need a correction. */
  get isAboutSpans() {
    const { single, item, start } = this.task;
    return this.isChoice && !single && !item && start !== null;
  }

  get mentions() {
    return this.options.flatMap((option) => option.mentions);
  }

  get state() {
    if (!this.answer) return "open";
    if (this.answer.verdict === null) return "skipped";
    return this.answer.verdict || this.answer.correction ? "yes" : "no";
  }

  /** The values that the answer holds true or, without any, the first that was offered. */
  get label() {
    const { picked = [], correction } = this.answer ?? {};
    const chosen = this.options.filter(({ id }) => picked.includes(id));
    const values = [...chosen, ...(correction ? [correction] : [])].map(({ value }) => value);
    return values.join(" + ") || this.options[0]?.value || this.task.attribute;
  }

  /** Each place in the text that it is about, with what was said of that place. */
  get places() {
    const { picked = [], unticked = [], correction } = this.answer ?? {};
    const stateOf = (option, mention) => {
      if (!this.answer || this.state === "skipped") return this.state;
      return picked.includes(option.id) && !unticked.includes(mention.id) ? "yes" : "no";
    };
    const offered = this.options.flatMap((option) =>
      option.mentions.map((mention) => ({ ...placeOf(mention), state: stateOf(option, mention) })),
    );
    const given = [correction, ...this.added].map((value) => ({ ...value, state: "yes" }));
    return [...offered, ...given].filter(({ start }) => start !== undefined);
  }

  offers({ attribute, value, start }) {
    const there = (mention) => [undefined, placeOf(mention)?.start].includes(start);
    return this.options.some(
      (one) => one.attribute === attribute && one.value === value && one.mentions.some(there),
    );
  }

  /** The whole verdict, which replaces any that was sent before. */
  body(changes = {}) {
    const { answer, added, lines } = { ...this, ...changes };
    const { verdict = null, picked, unticked, correction } = answer ?? {};
    const choice = this.isChoice && verdict !== null ? { picked, unticked } : {};
    return { verdict, ...choice, values: [...(correction ? [correction] : []), ...added], lines };
  }
}
