import assert from "node:assert/strict";
import { test } from "node:test";
import { gridOf, isLeftOut, valuesOf } from "../../services/veriroute/gateway/pages/layout.js";
import { leasesOf } from "../../services/veriroute/gateway/pages/queue.js";
import { invoice, Person } from "./forms.js";

const linesIn = ({ lines }) => lines.map(({ item, kept }) => `${kept ? "+" : "-"}${item}`).join("");

test("one key confirms every cell and line as shown, and the empty cells as empty", () => {
  const person = new Person(invoice()).presses("Enter");
  assert.deepEqual([person.said.shop, person.said.total, person.said.tax], [["Avel"], ["10"], []]);
  assert.equal(linesIn(person.answer), "+a+b-c+d");
  assert.ok(!("c.name" in person.said));
});

test("Enter says nothing of what was never in view, and Shift+Enter confirms that too", () => {
  const unseen = ["tax", "d.qty"];
  const person = new Person(invoice()).does({ type: "next", unseen });
  assert.deepEqual(
    Object.keys(person.said).filter((id) => unseen.includes(id)),
    [],
  );
  assert.deepEqual([person.said.shop, linesIn(person.answer)], [["Avel"], "+a+b"]);
  assert.equal(linesIn(person.presses("u Shift+Enter").answer), "+a+b-c+d");
});

test("a blind form speaks only of what was asked or changed", () => {
  const person = new Person(invoice("d", { blind: true })).presses("ArrowDown f").types("1");
  assert.deepEqual(person.presses("Enter Shift+Enter").said, { total: ["10"], tax: ["1"] });
  assert.deepEqual(person.answer.lines, []);
});

test("Enter visits every doubt before it confirms, and a doubled one passes none", () => {
  const form = invoice();
  for (const at of [0, 4]) form.cells[at].tasks = [`task-${at}`];
  const person = new Person(form).presses("Enter").presses("Enter", 100);
  assert.equal(person.sheet.cursor, "total");
  assert.deepEqual([person.presses("Enter").sheet.cursor, person.queue.outbox], ["a.qty", []]);
  assert.equal(person.presses("Enter").queue.outbox.length, 1);
});

test("a cell follows the typing, picks a value that is on offer, and Escape takes it back", () => {
  const person = new Person(invoice()).presses("f").types("7");
  const total = () => person.sheet.cells[1];
  assert.deepEqual(valuesOf(total()), ["7"]);
  person.types("70 ");
  assert.deepEqual([total().chosen, total().typed], [["70"], []]);
  person.presses("Escape");
  assert.deepEqual([valuesOf(total()), total().changed], [["10"], undefined]);
});

test("a value that is typed straight into a cell is that value, and confirms nothing", () => {
  for (const value of ["610", "125.5", "Chicago", "-3"]) {
    const person = new Person(invoice());
    for (const key of value) {
      if (person.sheet.editing) person.types(person.sheet.editing.text + key);
      else person.presses(key);
    }
    person.presses("Enter");
    assert.deepEqual([valuesOf(person.sheet.cells[1]), person.queue.outbox], [[value], []]);
  }
});

test("clicked words replace the value and then join, without spaces in Japanese", () => {
  const person = new Person(invoice()).presses("ArrowUp f");
  for (const text of ["Bank", "of", "東京", "銀行"]) person.does({ type: "word", text });
  assert.deepEqual(person.presses("Enter Shift+Enter").said.shop, ["Bank of 東京銀行"]);
});

test("a line is added, removed and merged in one action each", () => {
  const person = new Person(invoice()).presses("ArrowDown ArrowDown x l").types("Ink");
  person.presses("Enter").types("5").presses("Enter ArrowDown ArrowDown m Shift+Enter");
  const added = person.answer.lines.find((line) => line.added);
  assert.equal(linesIn(person.answer), `-a+${added.item}+b-c-d`);
  assert.equal(added.before, "b");
  assert.deepEqual([person.said[`${added.item}-1`], person.said["b.qty"]], [["5"], ["4"]]);
});

test("a line that was left out comes back with its values", () => {
  const person = new Person(invoice("d", { blind: true })).does({ type: "showLeftOut" });
  person.does({ type: "toggleLine", cell: "c.name" }).presses("Shift+Enter");
  assert.deepEqual([linesIn(person.answer), person.said["c.qty"]], ["+c", ["3"]]);
});

test("a value that does not fit holds the form back until it is insisted on", () => {
  const objections = { misfits: { total: "no amount" }, rules: [] };
  const person = new Person(invoice()).presses("f").types("1O").presses("Enter ArrowUp");
  person.does({ type: "checked", objections }).presses("Shift+Enter");
  assert.deepEqual([person.queue.outbox, person.sheet.cursor], [[], "total"]);
  person.does({ type: "insist", cell: "total" }).presses("Shift+Enter");
  assert.equal(person.answer.cells[1].typed[0].insist, true);
});

test("two spellings are the same only if that was ticked, and never confirmed unseen", () => {
  const form = invoice();
  Object.assign(form.cells[0], { tasks: ["first"] });
  Object.assign(form.cells[1], { alike: ["70", "10"] });
  const person = new Person(form).presses("Shift+Enter");
  assert.deepEqual([person.queue.outbox, person.sheet.cursor], [[], "total"]);
  for (const [same, shown] of [
    ["70", "70"],
    ["10", "10"],
    [null, "10"],
  ]) {
    person.presses("= Enter");
    assert.deepEqual([person.answer.cells[1].same, person.said.total], [same, [shown]]);
    person.presses("u");
  }
});

test("more tasks on an open form join it, and make no second form", () => {
  const later = invoice();
  [later.cells[0].tasks, later.cells[1].tasks] = [["late"], []];
  const person = new Person(invoice()).presses("2").does({ type: "read", form: later, id: "2" });
  assert.equal(person.queue.sheets.length, 1);
  assert.deepEqual(leasesOf(person.presses("u").queue).all, ["late", "task-invoice"]);
});

test("a form that was begun outlives its leases, and one that was not is dropped", () => {
  const person = new Person(invoice("one"), invoice("two")).presses("2");
  assert.deepEqual(leasesOf(person.queue).spare, ["task-two"]);
  const { sheets } = person.does({ type: "held", tasks: [] }).queue;
  assert.deepEqual(
    sheets.map(({ doc_id }) => doc_id),
    ["one"],
  );
});

test("a refused answer comes back with its changes, and a stale one is read anew", () => {
  const person = new Person(invoice("one"), invoice("two")).presses("2 Enter");
  person.does({ type: "refused", cause: "it is odd", stale: false });
  assert.deepEqual(person.queue.sheets[1].cells[1].chosen, ["70"]);
  assert.match(person.queue.notice, /one was not saved: it is odd/);
  person.presses("Enter").does({ type: "refused", cause: "it has changed", stale: true });
  assert.deepEqual(person.queue.unread, [{ doc_id: "two", tasks: ["task-two"] }]);
});

test("whatever is pressed, an answer has the values of the cells on screen, and no others", () => {
  const keys =
    "1 2 f n s u u x l m Shift+Enter Enter Enter Escape ArrowDown ArrowDown ArrowUp ArrowRight";
  let [seed, answers] = [1, 0];
  const draw = (count) => {
    seed = (seed * 48271) % 2147483647;
    return seed % count;
  };
  for (let round = 0; round < 300; round++) {
    const person = new Person(invoice("one"), invoice("two"));
    for (let press = 0; press < 40; press++) {
      if (person.sheet?.editing && draw(2)) person.types(["", "70", "new"][draw(3)]);
      const [{ sheet }, sent] = [person, person.queue.outbox.length];
      person.presses(keys.split(" ").at(draw(18)), draw(2) ? 50 : 1000);
      if (person.queue.outbox.length === sent) continue;
      const shown = gridOf(sheet)
        .flat()
        .filter((c) => !(c.skipped || isLeftOut(sheet, c.item)));
      assert.deepEqual(person.said, Object.fromEntries(shown.map((c) => [c.id, valuesOf(c)])));
      answers++;
    }
  }
  assert.ok(answers > 300);
});
