import assert from "node:assert/strict";
import { test } from "node:test";
import { keyOf } from "../../services/veriroute/gateway/pages/keys.js";
import { form, Person, question } from "./forms.js";

const fish = (doc_id, more = {}) =>
  form(doc_id, { questions: ["pike", "carp", "rudd"].map((n) => question(n, [n])), ...more });

test("a list is saved by Enter alone, even when every row has a tick", () => {
  const person = new Person(fish("one"), fish("two")).presses("1 2 3 2");
  assert.deepEqual([person.queue.outbox, person.sheet.doc_id], [[], "one"]);
  assert.deepEqual(person.presses("Enter").said, { pike: ["pike"], carp: [], rudd: ["rudd"] });
  assert.ok(person.sheet.cells.every(({ chosen }) => chosen.length === 0));
});

test("a place that is ticked is saved as right, whether or not its value was picked", () => {
  const questions = [
    question("q", [
      ["p1", "p2", "p3"],
      ["c1", "c2"],
    ]),
  ];
  const person = new Person(form("d", { questions })).presses("1 c g Enter");
  assert.deepEqual(person.said, { q: ["p1", "p3", "c2"] });
  assert.deepEqual(person.answer.cells[0].wrong, ["p2", "c1"]);
});

test("the letters move on to the places that had none", () => {
  const places = Array.from({ length: 25 }, (_, at) => `p${at}`);
  const person = new Person(form("d", { questions: [question("q", [places])] }));
  assert.deepEqual(person.presses("ArrowRight c ArrowRight c Enter").said, { q: ["p20", "p1"] });
});

test("a doubled key does not answer the next document", () => {
  const person = new Person(fish("one"), fish("two")).presses("y Enter").presses("Enter Enter", 90);
  assert.deepEqual([person.queue.outbox.length, person.sheet.doc_id], [1, "two"]);
});

test("a sheet that has just taken the place of another takes no key that was meant for that", () => {
  const person = new Person(fish("one"), form("two", { questions: [question("eel", ["eel"])] }));
  person.does({ type: "held", tasks: ["task-eel"] }).presses("Enter", 50);
  assert.deepEqual([person.queue.outbox, person.sheet.doc_id], [[], "two"]);
});

test("a question that was settled meanwhile drops out of the lists to come", () => {
  const person = new Person(form("one", { questions: [question("eel", ["eel"])] }), fish("two"));
  person.does({ type: "held", tasks: ["task-eel", "task-carp", "task-rudd"] });
  assert.deepEqual(person.presses("Enter 1 Enter").said, { carp: ["carp"], rudd: [] });
});

test("a row's Skip and Other act on that row, wherever the cursor is", () => {
  const person = new Person(fish("d")).does({ type: "skip", cell: "rudd" });
  person.does({ type: "edit", cell: "carp" }).types("tench").presses("Enter Enter");
  assert.deepEqual(person.said, { pike: [], carp: ["tench"] });
  assert.deepEqual(person.answer.skipped, ["task-rudd"]);
});

test("of a field's values at most one is ticked", () => {
  const questions = [question("area", ["5 km", "7 km"], { single: true })];
  const person = new Person(form("d", { questions })).presses("1 2 y Enter");
  assert.deepEqual(person.said, { area: ["7 km"] });
});

test("an added value has the attribute and the subject that the editor shows", () => {
  const questions = [question("country", ["Norway"], { subject: "Oslo", spans: false })];
  const person = new Person(form("d", { questions, attributes: ["capital", "country"] }));
  const added = () => person.sheet.cells.at(-1);
  person.presses("a").types("Sweden");
  assert.deepEqual([added().attribute, added().subject], ["country", "Oslo"]);
  person.does({ type: "place", attribute: "capital", subject: "Norway" }).types("Oslo");
  const { attribute, subject, typed } = person.presses("Enter Enter").answer.cells.at(-1);
  assert.deepEqual([attribute, subject, typed[0].value], ["capital", "Norway", "Oslo"]);
});

test("an Add that is left empty leaves nothing", () => {
  const person = new Person(fish("d", { attributes: ["fish"] })).presses("a Enter a Escape");
  assert.equal(person.sheet.cells.length, 3);
});

test("undo goes back to a saved list and sends nothing, so it makes no skip", () => {
  const person = new Person(fish("one"), fish("two")).presses("1 Enter u");
  assert.deepEqual([person.queue.outbox.length, person.sheet.cells[0].chosen], [1, ["pike"]]);
  person.does({ type: "held", tasks: [] }).presses("2 Enter");
  assert.deepEqual([person.answer.number, person.answer.id], [2, person.queue.outbox[0].id]);
  assert.deepEqual(person.said, { pike: ["pike"], carp: ["carp"], rudd: [] });
});

test("a list has no more options than there are digits", () => {
  const questions = [4, 4, 2, 7, 1].map((n, at) => question(at, [..."abcdefg".slice(0, n)]));
  const { sheets } = new Person(form("d", { questions })).queue;
  assert.deepEqual(
    sheets.map(({ order }) => order),
    [[0, 1], [2, 3], [4]],
  );
});

test("keys go by their place on a layout without Latin letters", () => {
  assert.equal(keyOf({ key: "н", code: "KeyY" }), "y");
  assert.equal(keyOf({ key: "z", code: "KeyY" }), "z");
});
