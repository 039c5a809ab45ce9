// The facts that a search finds. Rows are updated in place, so that the keyboard keeps its position.

import { call } from "./api.js";
import { byId, count, element, setText } from "./dom.js";
import { nameOf, outcomeTag } from "./explanation.js";

const PAGE = 25;
const STEPS = { ArrowDown: "nextElementSibling", ArrowUp: "previousElementSibling" };

const body = byId("found");

export class FactList {
  #query = null;
  #wanted = PAGE;
  #reads = 0;
  #rows = new Map();
  #chosen = null;
  #onChoose;

  /** `onChoose` is given a fact, and whether the person wants to go to it. */
  constructor(onChoose) {
    this.#onChoose = onChoose;
    body.onkeydown = (event) => {
      const row = event.key in STEPS && event.target.closest("tr")[STEPS[event.key]];
      if (!row) return;
      event.preventDefault();
      row.querySelector("button").focus();
      onChoose(row.fact, false);
    };
  }

  search(query) {
    [this.#query, this.#wanted] = [query, PAGE];
    byId("searched").textContent = "Searching…";
    return this.refresh();
  }

  more() {
    this.#wanted += PAGE;
    return this.refresh();
  }

  async refresh() {
    const [query, read, facts] = [this.#query, ++this.#reads, []];
    let [cursor, page] = ["", null];
    while (facts.length < this.#wanted && cursor !== null) {
      const limit = Math.min(this.#wanted - facts.length, 1000);
      page = await call("GET", `facts?${new URLSearchParams({ ...query, cursor, limit })}`);
      if (read !== this.#reads) return;
      facts.push(...page.facts);
      cursor = page.next;
    }
    this.#show(facts);
    const total = `${page.exact ? "" : "more than "}${count(page.total)}`;
    setText({ searched: facts.length ? `${count(facts.length)} of ${total}` : "No such facts." });
    byId("more").hidden = cursor === null;
  }

  /** If the chosen fact's outcome has changed, its rivals' may have too. */
  async mark(fact) {
    const listed = this.#rows.get(fact.id)?.fact;
    this.#chosen = fact.id;
    this.#markChosen();
    if (listed && JSON.stringify(listed) !== JSON.stringify(fact)) await this.refresh();
  }

  #show(facts) {
    this.#rows = new Map(facts.map((fact) => [fact.id, this.#row(fact)]));
    for (const row of [...body.rows]) if (!this.#rows.has(row.fact.id)) row.remove();
    [...this.#rows.values()].forEach((row, at) => {
      if (body.rows[at] !== row) body.insertBefore(row, body.rows[at] ?? null);
    });
    this.#markChosen();
  }

  /** The list is one stop for Tab, and the arrows move within it. */
  #markChosen() {
    const stop = this.#rows.get(this.#chosen) ?? body.rows[0];
    for (const [id, row] of this.#rows) {
      row.ariaCurrent = id === this.#chosen ? "true" : null;
      row.querySelector("button").tabIndex = row === stop ? 0 : -1;
    }
  }

  #row(fact) {
    const row = this.#rows.get(fact.id) ?? this.#newRow(fact);
    row.fact = fact;
    row.querySelector("button").textContent = fact.value;
    row.cells[1].replaceChildren(outcomeTag(fact));
    row.cells[2].textContent = fact.confidence.toFixed(3);
    return row;
  }

  #newRow(fact) {
    const row = element(
      "tr",
      { onclick: () => this.#onChoose(row.fact, true) },
      element(
        "td",
        {},
        element("button", { className: "plain", dir: "auto" }),
        element("small", { className: "quiet" }, `${nameOf(fact)} · ${fact.doc_id}`),
      ),
      element("td", {}),
      element("td", { className: "number" }),
    );
    return row;
  }
}
