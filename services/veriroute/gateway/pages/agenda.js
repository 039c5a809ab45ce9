// A document's questions at a glance: a chip for each, and the items that they are about as a table.

import { byId, element, listOf, shortName } from "./dom.js";

const SIGNS = { open: "", yes: "✓ ", no: "✗ ", skipped: "– " };
let drawn = "";

export function showAgenda(questions, current, goTo) {
  const states = questions.map(({ task, state, label }) => [task.id, state, label]);
  const wanted = JSON.stringify([states, current?.task.id]);
  if (wanted === drawn) return;
  drawn = wanted;
  const about = (question) => ({
    className: question.state,
    ariaCurrent: question === current ? "true" : null,
    dir: "auto",
    onclick: () => goTo(question),
  });
  const chip = (question) =>
    element(
      "button",
      { ...about(question), title: question.task.attribute },
      SIGNS[question.state] + question.label,
    );
  byId("questions").replaceChildren(...questions.map(chip));
  const cells = questions.filter(({ task }) => task.item);
  const lists = Map.groupBy(cells, ({ task }) => listOf(task.attribute));
  byId("items").hidden = !cells.length;
  byId("items").firstChild.replaceChildren(...[...lists].map((list) => itemRows(...list, about)));
  revealInAgenda();
}

export function revealInAgenda() {
  for (const id of ["questions", "items"]) {
    byId(id).querySelector("[aria-current]")?.scrollIntoView({ block: "nearest", inline: "center" });
  }
}

function itemRows(list, questions, about) {
  const names = ({ task }) => [...Object.keys(task.cells), task.attribute];
  const columns = [...new Set(questions.flatMap(names))];
  const row = (own) => {
    const known = Object.assign(Object.create(null), ...own.map(({ task }) => task.cells));
    const cell = (name) => {
      const asked = own.filter(({ task }) => task.attribute === name);
      const question = asked.find((one) => about(one).ariaCurrent) ?? asked.at(-1);
      if (!question) return element("td", { dir: "auto" }, known[name] ?? "");
      const offered = question.options.map(({ value }) => value).join(" / ") || "?";
      return element("td", about(question), question.state === "yes" ? question.label : offered);
    };
    return element("tr", {}, ...columns.map(cell));
  };
  return element(
    "tbody",
    {},
    element("tr", {}, ...columns.map((name) => element("th", {}, shortName(name, list)))),
    ...[...Map.groupBy(questions, ({ task }) => task.item).values()].map(row),
  );
}
