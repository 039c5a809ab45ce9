// Small forms as the gateway gives them, and a person who presses keys.

import { actionFor } from "../../services/veriroute/gateway/pages/keys.js";
import { EMPTY, reduce } from "../../services/veriroute/gateway/pages/queue.js";

/** A value is its own fact's id. One that is given as a list has a fact for each place. */
export function cell(id, values, more = {}) {
  const options = values.map((value) => {
    const facts = [value].flat();
    const spots = facts.map((fact, start) => ({ id: fact, start, end: start + 1 }));
    return { value: facts[0], spots };
  });
  const chosen = more.whole === false ? [] : values.slice(0, 1);
  const place = { attribute: id, subject: null, item: null };
  const asked = { tasks: [], alike: [] };
  return { id, ...place, single: true, whole: true, options, chosen, ...asked, ...more };
}

export const question = (id, values, more = {}) =>
  cell(id, values, { single: false, whole: false, spans: true, tasks: [`task-${id}`], ...more });

export function form(doc_id, { cells = [], tables = [], ...more }) {
  const order = [...cells.filter(({ item }) => !item), ...tables].map(({ id }) => id);
  const empty = { questions: [], attributes: [], blind: false, revision: "r", text: "" };
  return { doc_id, cells, tables, order, ...empty, ...more };
}

/** The total is in doubt. The second line lacks its quantity, and the third is left out. */
export function invoice(doc_id = "invoice", more = {}) {
  const line = (item, name, quantity) => [
    cell(`${item}.name`, name, { item, attribute: "items.name" }),
    cell(`${item}.qty`, quantity, { item, attribute: "items.qty" }),
  ];
  const rows = ["a", "b", "c", "d"].map((item) => ({ item, kept: item !== "c" }));
  return form(doc_id, {
    cells: [
      cell("shop", ["Avel"]),
      cell("total", ["10", "70"], { tasks: [`task-${doc_id}`] }),
      cell("tax", []),
      ...line("a", ["Lamp"], ["2"]),
      ...line("b", ["Chair"], []),
      ...line("c", ["Lamb"], ["3"]),
      ...line("d", [], ["4"]),
    ],
    tables: [
      { id: "items", path: ["items"], holder: null, columns: ["items.name", "items.qty"], rows },
    ],
    ...more,
  });
}

export class Person {
  now = 1000;
  queue = EMPTY;

  constructor(...forms) {
    for (const one of forms) this.does({ type: "read", form: one, id: `${one.doc_id}${this.now}` });
  }

  get sheet() {
    return this.queue.sheets[0];
  }

  get answer() {
    return this.queue.outbox.at(-1);
  }

  /** The values that the last answer holds right, by cell. */
  get said() {
    const values = ({ right, typed }) => [...right, ...typed.map(({ value }) => value)];
    return Object.fromEntries(this.answer.cells.map((one) => [one.id, values(one)]));
  }

  does(event, milliseconds = 1000) {
    this.now += milliseconds;
    if (event) this.queue = reduce(this.queue, event, this.now);
    return this;
  }

  presses(keys, milliseconds = 1000) {
    for (const key of keys.split(" ")) this.does(actionFor(key, this.sheet), milliseconds);
    return this;
  }

  types(text) {
    return this.does({ type: "type", text });
  }
}
