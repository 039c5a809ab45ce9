// The overview page: status that refreshes itself, and a search of the facts.

import { call, explained, signIn, signOut } from "./api.js";
import { byId, count, element, notify, pause } from "./dom.js";
import { nameOf, openExplanation, outcomeTag } from "./explanation.js";
import { showStatus } from "./status.js";

const PAGE = 25;
const REFRESH_SECONDS = 3;
const TYPING_SECONDS = 0.2;

const { person } = await signIn("operator", "Sign in to the overview");
const found = byId("found");
let current;

function factRow(fact) {
  const row = element("tr", {});
  const fill = (now) =>
    row.replaceChildren(
      element(
        "td",
        {},
        element("button", { className: "plain", dir: "auto" }, now.value),
        element("small", { className: "quiet" }, `${nameOf(now)} · ${now.doc_id}`),
      ),
      element("td", {}, outcomeTag(now)),
      element("td", { className: "number" }, now.confidence.toFixed(3)),
    );
  row.onclick = () => {
    for (const other of found.rows) other.ariaCurrent = other === row ? "true" : null;
    // Refilled only on a change, since that takes the keyboard's focus away.
    openExplanation(fact, person, (now) => {
      if (JSON.stringify(now) !== JSON.stringify(fact)) fill(Object.assign(fact, now));
    });
  };
  fill(fact);
  return row;
}

/** Each request reads a bounded share of the documents, so a page may take several. */
async function more(search) {
  byId("more").hidden = true;
  byId("searched").textContent = "Searching…";
  try {
    for (let limit = PAGE; limit > 0 && search.cursor !== null;) {
      const page = await call("GET", `facts?${new URLSearchParams({ ...search, limit })}`);
      if (search !== current) return;
      if (!search.cursor) found.replaceChildren();
      found.append(...page.facts.map(factRow));
      search.cursor = page.next;
      limit -= page.facts.length;
    }
  } catch (error) {
    notify(explained(error));
  }
  byId("searched").textContent = found.rows.length
    ? `${count(found.rows.length)} shown`
    : "No such facts.";
  byId("more").hidden = search.cursor === null;
}

async function searchAfter(seconds) {
  const search = (current = { q: byId("words").value, show: byId("show").value, cursor: "" });
  await pause(seconds);
  if (search === current) await more(search);
}

byId("search").oninput = () => searchAfter(TYPING_SECONDS);
byId("search").onsubmit = (event) => {
  event.preventDefault();
  searchAfter(0);
};
byId("more").onclick = () => more(current);
byId("leave").onclick = signOut;

searchAfter(0);
for (let failing = false; ; await pause(REFRESH_SECONDS)) {
  if (document.hidden) continue;
  try {
    showStatus(await call("GET", "status"));
    if (failing) notify();
    failing = false;
  } catch (error) {
    notify(`${explained(error)} The figures below are stale.`);
    failing = true;
  }
}
