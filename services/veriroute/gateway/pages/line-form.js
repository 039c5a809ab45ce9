// The form in which a reviewer says what is so of a line, or gives one that every system missed.

import { byId, element, listOf, setText, shortName } from "./dom.js";

const [form, choice, cells] = ["line-form", "line-says", "line-cells"].map(byId);

export const isEditingLine = () => !form.hidden;

export function closeLineForm() {
  if (form.contains(document.activeElement)) document.activeElement.blur();
  form.hidden = true;
}

const summary = (line) => Object.values(line.cells).join(" · ");
const ownerOf = ({ path }) => JSON.stringify(path.slice(0, -1));

/** Pairs of a label and what it says. A missing line also has the columns of its list. */
function offers(item, lines) {
  const listed = Object.entries(lines).sort(([, a], [, b]) => a.path.at(-1) - b.path.at(-1));
  const lists = Map.groupBy(listed, ([, line]) => ownerOf(line));
  const columnsOf = (list) => [...new Set(list.flatMap(([, line]) => Object.keys(line.cells)))];
  const own = lines[item] && lists.get(ownerOf(lines[item]));
  const outermost = [...lists.values()].filter(([[, { path }]]) => !path.slice(0, -1).some(Number.isInteger));
  const nameOf = ([[, { path }]]) => path.filter((step) => !Number.isInteger(step)).join(".");
  const missing = outermost.map((list) => [
    `A line is missing at the end of ${nameOf(list)}`,
    { says: "missing" },
    columnsOf(list),
  ]);
  if (!own) return missing;
  return [
    ["The document has no such line", { says: "absent" }],
    ["The document has this line", { says: "present" }],
    ...own
      .filter(([other]) => other !== item)
      .map(([other, line]) => [`It is the same line as: ${summary(line)}`, { says: "same", same_as: other }]),
    ["A line is missing just before it", { says: "missing", before: item }, columnsOf(own)],
    ...missing,
  ];
}

/** `save` is given the edit. What it throws is shown, and the form stays open. */
export function openLineForm(item, lines, save) {
  const possible = offers(item, lines);
  form.hidden = false;
  setText({ "line-label": lines[item] ? summary(lines[item]) : "Lines", "line-hint": "" });
  choice.replaceChildren(...possible.map(([label]) => element("option", {}, label)));
  choice.onchange = () => {
    const columns = possible[choice.selectedIndex][2] ?? [];
    const field = (name) =>
      element("label", {}, shortName(name, listOf(name)), element("input", { name, dir: "auto" }));
    cells.replaceChildren(...columns.map(field));
  };
  choice.onchange();
  choice.focus();
  form.onsubmit = async (event) => {
    event.preventDefault();
    if (form.inert) return;
    const given = [...cells.querySelectorAll("input")].filter(({ value }) => value.trim());
    const typed = Object.fromEntries(given.map(({ name, value }) => [name, value.trim()]));
    const insist = event.submitter?.id === "line-insist";
    form.inert = true;
    try {
      await save({ ...possible[choice.selectedIndex][1], cells: typed, insist });
    } catch (error) {
      setText({ "line-hint": `Not saved: ${error.message}.` });
      byId("line-insist").hidden = !error.message.includes("insist");
    }
    form.inert = false;
  };
  byId("line-insist").hidden = true;
}
