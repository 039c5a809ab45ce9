// The overview page: status, a search of the facts and one fact's explanation, all kept current.

import { call, explained, signIn, signOut } from "./api.js";
import { byId, notify, pause } from "./dom.js";
import { ExplanationPanel } from "./explanation.js";
import { FactList } from "./fact-list.js";
import { showStatus } from "./status.js";

const REFRESH_SECONDS = 3;
const TYPING_SECONDS = 0.2;
const REST_PER_SECOND_OF_WORK = 5;

const { person } = await signIn("operator", "Sign in to the overview");
const [words, show, aside] = ["words", "show", "explanation"].map(byId);
const complain = (error) => notify(explained(error));
const query = () => ({ q: words.value, show: show.value });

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

function recall() {
  const place = Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
  words.value = place.q ?? "";
  show.value = place.show;
  show.value ||= "accepted";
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
show.oninput = () => searchAfter(0);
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
for (let failing = false, rest = REFRESH_SECONDS; ; await pause(rest)) {
  if (document.hidden) continue;
  const began = performance.now();
  try {
    showStatus(await call("GET", "status"));
    await Promise.all([list.refresh(), panel.refresh()]);
    if (failing) notify();
    failing = false;
    // A search that reads every document must not keep the gateway busy.
    rest = Math.max(REFRESH_SECONDS, (REST_PER_SECOND_OF_WORK * (performance.now() - began)) / 1000);
  } catch (error) {
    notify(`${explained(error)} What is shown may be out of date.`);
    failing = true;
  }
}
