// The questions that this page holds: a pass through one document, and the next as it nears its end.
// Each is charged to the agent, so none is claimed or kept for a person who has walked away.

import { call, explained, keep, kept, Refusal } from "./api.js";
import { Question } from "./question.js";

const PASS = 200;
const POLL_SECONDS = 2;
const LEAST_ABSENCE_SECONDS = 30;
const REMEMBERED = 500;

const now = () => Date.now() / 1000;
const newRequest = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

export class HeldQuestions {
  /** Answered and open, in the order of asking. Each has its `source`, once that has been read. */
  all = [];
  current = null;
  /** How many open questions are on screen. The next pass is claimed when no others are left. */
  shown = 1;
  outlook = null;
  problem = "";
  #person;
  #handover;
  #onChange;
  #onDrop;
  #seenAt = now();
  #busy = null;
  #again = false;
  #closed = false;

  constructor({ agent, person }, onChange, onDrop) {
    this.#person = person;
    this.#handover = `held ${agent} ${person}`;
    this.#onChange = onChange;
    this.#onDrop = onDrop;
    setInterval(() => this.refresh(), 1000 * POLL_SECONDS);
  }

  get open() {
    return this.all.filter((question) => !question.answer);
  }

  get away() {
    const absence = Math.max((this.outlook?.lease ?? Infinity) / 2, LEAST_ABSENCE_SECONDS);
    return now() - this.#seenAt > absence;
  }

  /** After a sleep the lease may be over, and someone else may have answered. */
  get lapsed() {
    return Boolean(this.current?.leased) && now() - this.current.renewedAt > this.outlook.lease;
  }

  get #leased() {
    return this.all.filter((question) => question.leased);
  }

  noteActivity() {
    const back = this.away;
    this.#seenAt = now();
    if (back) this.refresh();
  }

  /** On through the document, and back to what was passed over in it before leaving it. */
  advance() {
    const { current } = this;
    const same = (question) => question.task.doc_id === current?.task.doc_id;
    const later = this.all.slice(this.all.indexOf(current) + 1).filter(({ answer }) => !answer);
    this.current = later.find(same) ?? this.open.find(same) ?? this.open[0] ?? null;
  }

  drop(questions) {
    for (const question of questions) Object.assign(question, { gone: true, answer: { verdict: null } });
    if (this.current?.gone) this.advance();
    this.all = this.all.filter(({ gone }) => !gone);
    if (questions.length) this.#onDrop(questions.length);
  }

  refresh() {
    if (this.#closed) return;
    this.#again = Boolean(this.#busy);
    this.#busy ??= this.#refresh()
      .then(() => "", explained)
      .then((problem) => {
        [this.problem, this.#busy] = [problem, null];
        this.#onChange();
        if (this.#again && !problem) this.refresh();
      });
  }

  /** The page is going. The next one in this browser, and no other, takes up its question. */
  leave() {
    if (this.current?.leased) localStorage.setItem(this.#handover, this.current.task.id);
    this.#release(this.current);
  }

  async close() {
    this.#closed = true;
    await this.#busy;
    await this.#release();
  }

  /** The requests outlive the page. */
  #release(keeping) {
    const going = this.#leased.filter((question) => question !== keeping);
    for (const question of going) question.gone = true;
    this.all = this.all.filter(({ gone }) => !gone);
    if (this.current?.gone) this.current = null;
    const release = ({ task }) => call("POST", `tasks/${task.id}/release`, {}, true);
    return Promise.allSettled(going.map(release));
  }

  async #refresh() {
    if (this.away) await this.#release(this.current);
    await this.#compare();
    if (this.away) return;
    await this.#extend();
    if (this.open.length <= this.shown && !this.#closed) await this.#claim();
    await this.#read(this.open);
  }

  /** What the gateway no longer lists has been settled by another answer, or has run out. */
  async #compare() {
    const query = new URLSearchParams({ person: this.#person });
    const { tasks, outlook } = await call("GET", `tasks?${query}`);
    const first = this.outlook === null;
    this.outlook = outlook;
    if (first) {
      const left = localStorage.getItem(this.#handover);
      localStorage.removeItem(this.#handover);
      // Its lease is of unknown age, so it is extended at once.
      await this.#take(tasks.filter(({ id }) => id === left), now() - outlook.lease / 2);
    }
    const live = new Set(tasks.map(({ id }) => id));
    this.drop(this.#leased.filter(({ task }) => !live.has(task.id)));
  }

  async #claim() {
    // The id changes only once its claim is answered, so no grant is left uncollected.
    const request = kept("request", null) ?? newRequest();
    keep("request", request);
    const { tasks, outlook } = await call("POST", "claims", {
      request,
      person: this.#person,
      count: PASS,
      by_document: true,
      doc_id: this.all.at(-1)?.task.doc_id,
    });
    keep("request", null);
    this.outlook = outlook;
    await this.#take(tasks, now());
    this.#again ||= tasks.length > 0 && this.open.length <= this.shown;
  }

  async #take(tasks, renewedAt) {
    const known = new Set(this.all.map(({ task }) => task.id));
    const pass = tasks.filter(({ id }) => !known.has(id)).map((t) => new Question(t, renewedAt));
    pass.sort((one, other) => one.position - other.position);
    await this.#read(pass).catch(() => {}); // each task has its own passage meanwhile
    const recent = (question, at) => !question.answer || at >= this.all.length - REMEMBERED;
    this.all = [...this.all.filter(recent), ...pass];
    if (!this.current) this.advance();
    this.#onChange();
  }

  /** A document can be read only while one of its tasks is held, so it is read at once. */
  async #read(questions) {
    const unread = questions.filter(({ leased, source }) => leased && source === undefined);
    if (!unread.length) return;
    const { id, doc_id } = unread[0].task;
    const source = await call("GET", `tasks/${id}/document`).catch((error) => {
      if (!(error instanceof Refusal)) throw error;
    });
    if (!source) unread[0].source = null;
    else for (const question of unread) if (question.task.doc_id === doc_id) question.source = source;
  }

  #extend() {
    const due = this.#leased.filter(({ renewedAt }) => now() - renewedAt > this.outlook.lease / 3);
    const extend = async (question) => {
      await call("POST", `tasks/${question.task.id}/extension`, {});
      question.renewedAt = now();
    };
    return Promise.allSettled(due.map(extend));
  }
}
