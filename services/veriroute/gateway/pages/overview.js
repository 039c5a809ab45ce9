// The overview page: status, a search of the facts and one fact's explanation, all kept current.

import { call, explained, signIn, signOut } from "./api.js";
import { byId, notify, pause } from "./dom.js";
import { ExplanationPanel } from "./explanation.js";
import { FactList } from "./fact-list.js";
import { showStatus } from "./status.js";

const REFRESH_SECONDS = 3;
const TYPING_SECONDS = 0.2;

const { person } = await signIn("operator", "Sign in to the overview");
const [words, aside] = ["words", "explanation"].map(byId);
const choices = ["show", "sort", "basis", "attribute", "system"].map(byId);
const complain = (error) => notify(explained(error));
const chosen = () => choices.filter(({ value }) => value).map(({ id, value }) => [id, value]);
const query = () => ({ q: words.value, ...Object.fromEntries(chosen()) });

const panel = new ExplanationPanel(person, (fact) => {
  list.mark(fact).catch(complain);
  remember();
});
const list = new FactList(async (fact, goThere) => {
  list.mark(fact);
  if (goThere) aside.focus({ preventScroll: true });
  await panel.open(fact);
  if (goThere) aside.scrollIntoView({ block: "nearest" });
});

/** In the fragment, which survives a reload and makes a link, but is never sent to a server. */
function remember() {
  history.replaceState(null, "", `#${new URLSearchParams({ ...query(), ...panel.fact })}`);
}

/** Options are only ever added, so an open list stays as it is. */
function offer(id, names) {
  const known = new Set([...byId(id).options].map(({ value }) => value));
  byId(id).append(...names.filter((name) => !known.has(name)).map((name) => new Option(name, name)));
}

function recall() {
  const place = Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
  words.value = place.q ?? "";
  for (const id of ["attribute", "system"]) offer(id, place[id] ? [place[id]] : []);
  for (const choice of choices) {
    choice.value = place[choice.id];
    choice.selectedIndex = Math.max(choice.selectedIndex, 0);
  }
  if (place.id) panel.open(place);
  list.search(query()).catch(complain);
}

let typing;
function searchAfter(seconds) {
  remember();
  clearTimeout(typing);
  typing = setTimeout(() => list.search(query()).catch(complain), 1000 * seconds);
}

words.oninput = () => searchAfter(TYPING_SECONDS);
for (const choice of choices) choice.oninput = () => searchAfter(0);
byId("search").onsubmit = (event) => {
  event.preventDefault();
  searchAfter(0);
};
byId("more").onclick = () => list.more().catch(complain);
byId("leave").onclick = () => signOut();
aside.onkeydown = ({ key }) => {
  if (key === "Escape") byId("found").querySelector("[tabindex='0']")?.focus();
};
onhashchange = recall;

recall();
for (let failing = false; ; await pause(REFRESH_SECONDS)) {
  if (document.hidden) continue;
  try {
    const status = await call("GET", "status");
    showStatus(status);
    offer("attribute", Object.keys(status.profile.attributes ?? {}).sort());
    offer("system", Object.keys(status.profile.systems ?? {}).sort());
    await Promise.all([list.refresh(), panel.refresh()]);
    if (failing) notify();
    failing = false;
  } catch (error) {
    notify(`${explained(error)} What is shown may be out of date.`);
    failing = true;
  }
}
