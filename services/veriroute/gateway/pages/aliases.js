// The spellings that people have called the same, each with a button to undo that.

import { linkTo } from "./address.js";
import { call, explained } from "./api.js";
import { byId, element, fill, labelOf, notify } from "./dom.js";

let shown = "";

/** @type {(alias: Api["Alias"], operator: string) => HTMLElement} */
function rowOf({ id, attribute, preferred, spellings, agent, person, at, doc_id }, operator) {
  const undo = element("button", { className: "plain", ariaLabel: `Undo ${preferred}` }, "Undo");
  undo.onclick = async () => {
    undo.disabled = true;
    const which = { path: { alias_id: id }, query: { person: operator } };
    await call("delete", "/v1/aliases/{alias_id}", which).catch((error) => {
      undo.disabled = false;
      notify(`The alias was not undone. ${explained(error)}`);
    });
  };
  const day = new Date(1000 * at).toLocaleDateString();
  return element(
    "tr",
    "",
    element(
      "td",
      { dir: "auto" },
      element("a", { href: linkTo({ document: doc_id }) }, preferred),
      element("small", "quiet", labelOf(attribute)),
    ),
    element("td", { dir: "auto" }, spellings.join("; ")),
    element("td", "", person ?? agent, element("small", "quiet range", day)),
    element("td", "number", undo),
  );
}

/**
 * The newest come first.
 * @param {string} operator
 */
export async function showAliases(operator) {
  const { aliases } = await call("get", "/v1/aliases");
  if (shown === JSON.stringify(aliases)) return;
  shown = JSON.stringify(aliases);
  const none = element("tr", "", element("td", { colSpan: 4 }, "There are none."));
  const rows = aliases.toReversed().map((alias) => rowOf(alias, operator));
  fill(byId("aliases"), ...rows, rows.length === 0 && none);
}
