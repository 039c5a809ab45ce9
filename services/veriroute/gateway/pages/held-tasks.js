// The tasks that this page holds: the one on screen, and one more so that the next is there at once.
// Each is charged to the agent, so none is claimed or kept for a person who has walked away.

import { call, explained, keep, kept } from "./api.js";

const SIZE = 2;
const POLL_SECONDS = 2;
const LEAST_ABSENCE_SECONDS = 30;
const REMEMBERED = 200;

const now = () => Date.now() / 1000;
const newRequest = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

export class HeldTasks {
  tasks = [];
  outlook = null;
  problem = "";
  #person;
  #onChange;
  #seenAt = now();
  #busy = null;
  #closed = false;
  // The gateway lists a lease until the assigner has seen its answer or its release.
  #done = kept("done", []);

  constructor(person, onChange) {
    this.#person = person;
    this.#onChange = onChange;
    setInterval(() => this.refresh(), 1000 * POLL_SECONDS);
  }

  get away() {
    const absence = Math.max((this.outlook?.lease ?? Infinity) / 2, LEAST_ABSENCE_SECONDS);
    return now() - this.#seenAt > absence;
  }

  noteActivity() {
    const back = this.away;
    this.#seenAt = now();
    if (back) this.refresh();
  }

  /** Moves on from the task on screen, which has been answered. */
  advance() {
    this.#letGo(this.tasks.shift());
    this.refresh();
  }

  putBack(task) {
    this.tasks.unshift(task);
  }

  refresh() {
    if (this.#closed) return;
    this.#busy ??= this.#refresh()
      .then(() => "", explained)
      .then((problem) => {
        [this.problem, this.#busy] = [problem, null];
        this.#onChange();
      });
  }

  /** Hands back all but the first `keeping` tasks. The requests outlive the page. */
  release(keeping) {
    const held = this.tasks.splice(keeping).filter((task) => !this.#done.includes(task.id));
    held.forEach((task) => this.#letGo(task));
    return Promise.allSettled(held.map(({ id }) => call("POST", `tasks/${id}/release`, {}, true)));
  }

  async close() {
    this.#closed = true;
    await this.#busy;
    await this.release(0);
  }

  async #refresh() {
    const person = this.#person;
    if (this.outlook === null) {
      // These are of unknown age, so they are extended at once.
      this.#take(await call("GET", `tasks?${new URLSearchParams({ person })}`), 0);
    } else if (this.away) {
      await this.release(1);
      this.outlook = (await call("GET", `tasks?${new URLSearchParams({ person })}`)).outlook;
    }
    while (!this.away && !this.#closed && this.tasks.length < SIZE) {
      // The id changes only once its claim is answered, so no grant is left uncollected.
      const request = kept("request", null) ?? newRequest();
      keep("request", request);
      const leases = await call("POST", "claims", {
        request,
        person,
        count: SIZE - this.tasks.length,
      });
      keep("request", null);
      this.#take(leases, now());
      if (!leases.tasks.length) break;
    }
    if (!this.away) this.#extend();
  }

  #take({ tasks, outlook }, renewedAt) {
    const known = new Set([...this.#done, ...this.tasks.map((task) => task.id)]);
    this.tasks.push(
      ...tasks.filter(({ id }) => !known.has(id)).map((task) => ({ ...task, renewedAt })),
    );
    this.outlook = outlook;
    this.#onChange();
  }

  #extend() {
    for (const task of this.tasks) {
      if (this.#done.includes(task.id) || now() - task.renewedAt < this.outlook.lease / 3) continue;
      task.renewedAt = now();
      // If the lease has run out, the answer is late and still counts.
      call("POST", `tasks/${task.id}/extension`, {}).catch(() => {});
    }
  }

  #letGo(task) {
    this.#done = [...this.#done, task.id].slice(-REMEMBERED);
    keep("done", this.#done);
  }
}
