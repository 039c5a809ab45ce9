// Answers on their way to the gateway: one at a time, in order, and kept until it has them.

import { call, keep, kept, Refusal } from "./api.js";
import { notify, pause } from "./dom.js";

export class Outbox {
  #key;
  #waiting = [];
  #last = Promise.resolve();
  #onChange;
  stalled = false;

  constructor(agent, onChange) {
    this.#key = `outbox ${agent}`;
    this.#onChange = onChange;
  }

  get size() {
    return this.#waiting.length;
  }

  /** Sends what a reload interrupted. */
  resume() {
    for (const { task, body } of kept(this.#key, [])) this.post(task, body);
  }

  /** For an answer that nobody waits for. */
  post(task, body) {
    this.send(task, body).catch((error) => notify(`An answer was not saved: ${error.message}.`));
  }

  /** Resolves once the answer is durable, and rejects if the gateway refuses it. */
  send(task, body) {
    this.#waiting.push({ task, body });
    this.#changed();
    const sent = this.#last
      .then(() => this.#deliver(task, body))
      .finally(() => {
        this.#waiting.shift();
        this.stalled = false;
        this.#changed();
      });
    this.#last = sent.catch(() => {});
    return sent;
  }

  drained() {
    return this.#last;
  }

  async #deliver(task, body) {
    for (let seconds = 0.25; ; seconds = Math.min(2 * seconds, 5)) {
      try {
        return await call("POST", `tasks/${task}/verdict`, body);
      } catch (error) {
        if (error instanceof Refusal) throw error;
        this.stalled = true;
        this.#changed();
        await pause(seconds);
      }
    }
  }

  #changed() {
    keep(this.#key, this.#waiting);
    this.#onChange();
  }
}
