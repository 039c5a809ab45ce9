// Why a fact stands as it does, and the operator's buttons to rule otherwise.

import { linkTo, place } from "./address.js";
import { call, explained, Refusal } from "./api.js";
import { byId, element, fill, labelOf, languageOf, nameOf, notify, pause } from "./dom.js";
import { reveal } from "./text-view.js";

/** @typedef {import("./dom.js").Child} Child */

/** @type {Record<string, string>} */
const SAID = { true: "said yes", false: "said no", null: "abstained" };
/** @type {Record<string, string>} */
const RULED = { true: "accepted it", false: "rejected it", null: "lifted the ruling" };
/** @type {Record<string, string>} */
const UNSETTLED = { disputed: "Disputed", outdated: "Asked again" };
const LOOKS_FOR_A_RULING = 20;

const panel = byId("explanation");
let [chosen, shown, looks] = ["?", "", 0];

const fixed = (/** @type {number} */ number) => number.toFixed(3);

/** @param {Api["Fact"]} fact */
export function outcomeOf({ accepted, basis }) {
  if (basis in UNSETTLED) {
    return element("span", "tag warn", `${UNSETTLED[basis]}, ${accepted ? "" : "not "}exported`);
  }
  return element("span", accepted ? "tag yes" : "tag no", accepted ? "Accepted" : "Rejected");
}

/** @type {(what: Child, confidence: string, why?: string) => HTMLElement} */
const line = (what, confidence, why) =>
  element(
    "li",
    "",
    element("span", "", what),
    element("span", "number", confidence),
    element("small", "quiet", why),
  );

/** @type {(title: string, list: HTMLElement) => Child[]} */
const section = (title, list) => (list.firstChild ? [element("h3", "", title), list] : []);

/** @param {string[][]} pairs */
const namedValues = (pairs) =>
  element(
    "dl",
    "",
    ...pairs.map(([name, value]) =>
      element("div", { dir: "auto" }, element("dt", "", name), element("dd", "", value)),
    ),
  );

/** @param {Api["Explanation"]} explanation */
function pathOf({ fact, method, prior, steps, related }) {
  const step = (/** @type {Api["Step"]} */ { agent, person, verdict, score, ...move }) => {
    const who = person ? `${person} (${agent})` : agent;
    const did = (agent === "operator" ? RULED : SAID)[String(verdict)];
    const what = `${who} ${did}${score === null ? "" : `, score ${score}`}`;
    return line(what, `${fixed(move.before)} → ${fixed(move.after)}`, move.reason);
  };
  const others = related.map((other) => `${nameOf(other)}: ${other.value}`).join("; ");
  return element(
    "ol",
    "",
    prior === null
      ? line("No system found this gold value", fixed(1))
      : line(`Model ${fact.model} (${method})`, fixed(prior)),
    ...steps.map(step),
    others && line("Verdicts on related candidates", `→ ${fixed(fact.confidence)}`, others),
  );
}

/** @param {Api["Explanation"]} explanation */
function meaningOf({ fact, type, spellings, cells, rivals, votes }) {
  const reading = fact.normalized === fact.value ? [] : [[`Read as ${type}`, fact.normalized]];
  const rival = (/** @type {Api["Fact"]} */ { id, value, confidence, systems }) => {
    const link = element("a", { href: linkTo({ ...place(), id }), dir: "auto" }, value);
    return line(link, fixed(confidence), systems.join(", "));
  };
  const vote = (/** @type {Api["CastVote"]} */ { system, voted, weight }) => {
    const text = `${voted ? "✓" : "✗"} ${system} ${weight?.toFixed(2) ?? ""}`;
    return element("span", voted ? "tag yes" : "tag quiet", text);
  };
  const item = Object.entries(cells).map(([name, value]) => [labelOf(name), value]);
  const voters = `${votes.filter(({ voted }) => voted).length} of ${votes.length}`;
  return [
    namedValues([...reading, ...spellings.map((spelling) => ["Also written", spelling])]),
    ...section("In the item with", namedValues(item)),
    ...section("Rivals", element("ol", "", ...rivals.map(rival))),
    ...section(`Votes and their weights: ${voters}`, element("div", "row", ...votes.map(vote))),
  ];
}

/** @type {(found: Api["FactInContext"], rule: (verdict: boolean | null) => void) => void} */
function show({ explanation, title, rulings, before, marked, after }, rule) {
  const { fact, grounds, threshold, prior } = explanation;
  const last = rulings.at(-1)?.verdict ?? null;
  // A later ruling on a rival may have overtaken this fact's own, which can then be given again.
  const stands = last === null || (fact.basis === "override" && fact.accepted === last);
  /** @type {(id: string, label: string, verdict: boolean | null) => HTMLElement} */
  const button = (id, label, verdict) => {
    const isIdle = stands && verdict === last;
    const onclick = () => isIdle || rule(verdict);
    return element("button", { id, ariaDisabled: String(isIdle), onclick }, label);
  };
  const mark = element("mark", "", marked);
  const style = { className: "passage", dir: "auto", lang: languageOf(before + marked + after) };
  const passage = element("div", { ...style, hidden: !(marked || after) }, before, mark, after);
  const focused = panel.querySelector("button:focus")?.id;
  const link = element("a", { href: linkTo({ document: fact.doc_id }) }, title || fact.doc_id);
  fill(
    panel,
    element("p", "quiet", `${nameOf(fact)} in `, link),
    element("h2", { dir: "auto" }, fact.value),
    element(
      "p",
      "",
      outcomeOf(fact),
      ` ${grounds}. Confidence ${fixed(fact.confidence)}`,
      `${fact.calibrated ? "" : " (not calibrated)"}, threshold ${fixed(threshold)}.`,
      !(fact.in_text || passage.hidden) && " The value is not in the text.",
    ),
    prior !== null &&
      element(
        "div",
        { className: "row", role: "group", ariaLabel: "Your ruling" },
        button("accept", "Accept", true),
        button("reject", "Reject", false),
        button("lift", "Lift ruling", null),
      ),
    passage,
    ...section("How the confidence moved", pathOf(explanation)),
    ...meaningOf(explanation),
  );
  reveal(passage, mark);
  if (focused) byId(focused)?.focus({ preventScroll: true });
}

function say(text = "", role = "status") {
  shown = "";
  fill(panel, element("p", { className: "quiet", role }, text));
}

/**
 * Shows the fact that the address names. `onRuling` is called once a ruling has taken effect.
 * @type {(person: string, onRuling: () => Promise<void>) => Promise<Api["FactInContext"] | void>}
 */
export async function showExplanation(person, onRuling) {
  const { id: fact_id = "", doc_id = "" } = place();
  const [isNew, look, where] = [
    fact_id !== chosen,
    ++looks,
    { path: { fact_id }, query: { doc_id } },
  ];
  chosen = fact_id;
  // The last fact's buttons go at once, so that they cannot be taken for this one's.
  if (isNew) say(fact_id ? "Loading…" : "Choose a fact to see why it stands as it does.");
  if (!fact_id) return;
  if (isNew) panel.focus();

  /** @type {(verdict: boolean | null, seen: number) => Promise<void>} */
  async function rule(verdict, seen) {
    notify();
    try {
      await call("put", "/v1/facts/{fact_id}/ruling", {
        ...where,
        body: { verdict, person, seen },
      });
    } catch (error) {
      const last = (await showExplanation(person, onRuling))?.rulings.slice(seen).at(-1);
      const other = last && `${last.person ?? "Another operator"} ${RULED[String(last.verdict)]}`;
      const cause = other ? `${other} just now. Press again to overrule that.` : explained(error);
      return notify(`The ruling was not saved. ${cause}`);
    }
    for (let tries = 1; tries <= LOOKS_FOR_A_RULING && chosen === fact_id; tries++) {
      await pause(0.05 * tries);
      if ((await showExplanation(person, onRuling))?.rulings[seen]) return onRuling();
    }
    if (chosen === fact_id) notify("The ruling is saved, and takes effect in a while.");
  }

  try {
    const found = await call("get", "/v1/facts/{fact_id}", where);
    if (look === looks && shown !== JSON.stringify(found)) {
      const isFirst = !shown;
      shown = JSON.stringify(found);
      show(found, (verdict) => rule(verdict, found.rulings.length));
      if (isFirst) panel.scrollIntoView({ block: "nearest" });
    }
    return found;
  } catch (error) {
    if (look === looks && (!shown || error instanceof Refusal)) {
      say(`This fact cannot be shown. ${explained(error)}`, "alert");
    }
  }
}
