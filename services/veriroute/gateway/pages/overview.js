// The overview page: each of its views has an address of its own, and is kept current.

import { linkTo, place } from "./address.js";
import { showAliases } from "./aliases.js";
import { call, explained, signIn, signOut } from "./api.js";
import { download, showDocument, stateOf } from "./document.js";
import { byId, nameOf, notify, pause } from "./dom.js";
import { outcomeOf, showExplanation } from "./explanation.js";
import { Listing, offer } from "./listing.js";
import { showQuality } from "./quality.js";
import { showStatus } from "./status.js";

const REFRESH_SECONDS = 3;
const VIEWS = ["documents", "facts", "quality", "aliases", "agents"];

const { person } = await signIn("operator");

const documents = new Listing("documents", async (query) => {
  const found = await call("get", "/v1/documents", { query });
  const entries = found.documents.map((one) => ({
    key: one.doc_id,
    name: one.title || one.doc_id,
    note: one.title && one.doc_id,
    link: linkTo({ document: one.doc_id }),
    rest: [stateOf(one), new Text(one.confidence.toFixed(3))],
  }));
  return { ...found, entries, exact: true };
});

const facts = new Listing("facts", async (query) => {
  const found = await call("get", "/v1/facts", { query });
  const entries = found.facts.map((fact) => ({
    key: fact.id,
    name: fact.value,
    note: `${nameOf(fact)} · ${fact.doc_id}`,
    link: linkTo({ ...place(), id: fact.id, doc_id: fact.doc_id }),
    rest: [outcomeOf(fact), new Text(fact.confidence.toFixed(3))],
  }));
  return { ...found, entries };
});

async function showSummary() {
  const status = await call("get", "/v1/status");
  showStatus(status);
  offer(byId("attribute"), Object.keys(status.profile.attributes ?? {}).sort());
  offer(byId("system"), Object.keys(status.profile.systems ?? {}).sort());
}

let [failing, measured] = [false, false];

async function refresh() {
  const { view = "documents", document: doc_id, id } = place();
  byId("views").hidden = Boolean(doc_id);
  for (const [at, name] of VIEWS.entries()) {
    byId(`${name}-view`).hidden = name !== view;
    byId("tabs").children[at].ariaCurrent = name === view ? "page" : null;
  }
  try {
    await Promise.all([
      // Measuring reads many documents, so it is done once a visit.
      view === "quality" && !measured && showQuality(),
      view === "aliases" && showAliases(person),
      showDocument(doc_id, person),
      !doc_id && showSummary(),
      !doc_id && view === "documents" && documents.refresh(),
      view === "facts" && facts.refresh(id),
      view === "facts" && showExplanation(person, () => facts.refresh(id)),
    ]);
    if (failing) notify();
    [failing, measured] = [false, place().view === "quality" && view === "quality"];
  } catch (error) {
    notify(`${explained(error)} What is shown may be out of date.`);
    failing = true;
  }
}

byId("download-ready").onclick = () => download({ ready: true });
byId("download-all").onclick = () => download({});
byId("leave").onclick = () => signOut();
byId("explanation").onkeydown = ({ key }) => {
  const stop = byId("facts").querySelector("a[tabindex='0']");
  if (key === "Escape" && stop instanceof HTMLElement) stop.focus();
};
addEventListener("hashchange", refresh);

for (; ; await pause(REFRESH_SECONDS)) {
  if (!document.hidden) await refresh();
}
