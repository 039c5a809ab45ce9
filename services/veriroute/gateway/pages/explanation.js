// Why a fact stands as it does, and the operator's buttons to rule otherwise.

import { call, explained } from "./api.js";
import { byId, element, itemCells, namedValues, notify, pause, showPassage } from "./dom.js";

const SAID = { true: "said yes", false: "said no", null: "abstained" };
const RULED = { true: "accepted it", false: "rejected it", null: "lifted the ruling" };
const BASES = {
  votes: "on the systems' votes",
  evidence: "on votes and verdicts",
  trusted: "on a trusted verdict",
  disputed: "trusted verdicts conflict",
  override: "by an operator's ruling",
  gold: "by the gold",
};
const LOOKS_FOR_A_RULING = 20;

const panel = byId("explanation");
let wanted;

const fixed = (number) => number.toFixed(3);
const pathOf = ({ id, doc_id }, tail = "") =>
  `facts/${id}${tail}?${new URLSearchParams({ doc_id })}`;

export const nameOf = ({ attribute, subject }) =>
  subject ? `${attribute} of ${subject}` : attribute;

export function outcomeTag({ accepted, basis }) {
  if (basis === "disputed") return element("span", { className: "tag warn" }, "Disputed");
  return element(
    "span",
    { className: `tag ${accepted ? "yes" : "no"}` },
    accepted ? "Accepted" : "Rejected",
  );
}

function line(what, confidence, why) {
  return element(
    "li",
    {},
    element("span", {}, what),
    element("span", { className: "number" }, confidence),
    why ? element("small", { className: "quiet" }, why) : null,
  );
}

function path({ fact, method, prior, steps, related }) {
  const step = ({ agent, person, verdict, score, before, after, reason }) => {
    const did =
      (agent === "operator" ? RULED : SAID)[verdict] + (score === null ? "" : `, score ${score}`);
    return line(
      `${person ? `${person} (${agent})` : agent} ${did}`,
      `${fixed(before)} → ${fixed(after)}`,
      reason,
    );
  };
  const others = related.map((other) => `${nameOf(other)}: ${other.value}`).join("; ");
  return element(
    "ol",
    {},
    prior === null
      ? line("No system found this gold value", fixed(1))
      : line(`Model ${fact.model} (${method})`, fixed(prior)),
    ...steps.map(step),
    others ? line("Verdicts on related candidates", `→ ${fixed(fact.confidence)}`, others) : null,
  );
}

function vote({ system, voted, weight }) {
  const text = `${voted ? "✓" : "✗"} ${system}${weight === null ? "" : ` ${weight.toFixed(2)}`}`;
  return element("span", { className: voted ? "tag yes" : "tag quiet" }, text);
}

/** A heading and its content, or nothing if there is none. */
const section = (title, tag, className, children) =>
  children.length ? [element("h3", {}, title), element(tag, { className }, ...children)] : [];

function meaning({ fact, type, spellings, cells, rivals }) {
  const reading = [
    ...(fact.normalized === fact.value ? [] : [[`Read as ${type}`, fact.normalized]]),
    ...spellings.map((spelling) => ["Also written", spelling]),
  ];
  const rival = ({ value, confidence, systems }) =>
    line(value, fixed(confidence), systems.join(", "));
  return [
    ...(reading.length ? [element("dl", { className: "cells" }, ...namedValues(reading))] : []),
    ...section("In the item with", "dl", "cells", itemCells(cells, fact.attribute)),
    ...section("Rivals for this field", "ol", "", rivals.map(rival)),
  ];
}

function show({ explanation, title, ...passage }, rule) {
  const { fact, threshold, votes, prior } = explanation;
  const box = element("div", { className: "passage", dir: "auto", tabIndex: 0 });
  box.hidden = !(passage.marked || passage.after);
  const ruling = fact.basis === "override" ? fact.accepted : null;
  const button = (label, verdict) =>
    element("button", { disabled: verdict === ruling, onclick: () => rule(verdict) }, label);
  panel.replaceChildren(
    element("p", { className: "quiet" }, `${nameOf(fact)} in ${title || fact.doc_id}`),
    element("h2", { dir: "auto" }, fact.value),
    element(
      "p",
      {},
      outcomeTag(fact),
      ` ${BASES[fact.basis]}. Confidence ${fixed(fact.confidence)}`,
      `${fact.calibrated ? "" : " (not calibrated)"}, threshold ${fixed(threshold)}.`,
      fact.in_text || box.hidden ? null : " The value is not in the text.",
    ),
    box,
    ...meaning(explanation),
    element("h3", {}, "Votes and their weights"),
    element("div", { className: "row" }, ...votes.map(vote)),
    element("h3", {}, "How the confidence moved"),
    path(explanation),
  );
  if (prior !== null) {
    const buttons = [button("Accept", true), button("Reject", false), button("Lift ruling", null)];
    box.after(
      element("div", { className: "row", role: "group", ariaLabel: "Your ruling" }, ...buttons),
    );
  }
  showPassage(box, passage);
}

/** `onChange` is given the fact as it stands now, and again after each ruling. */
export async function openExplanation(fact, person, onChange) {
  wanted = fact;

  async function look() {
    const found = await call("GET", pathOf(fact));
    const seen = found.rulings.length;
    if (wanted === fact) show(found, (verdict) => rule(verdict, seen).catch(refused));
    onChange(found.explanation.fact);
    return found.explanation.fact;
  }

  async function rule(verdict, seen) {
    await call("PUT", pathOf(fact, "/ruling"), { verdict, person, seen });
    for (let looks = 0; looks < LOOKS_FOR_A_RULING; looks++) {
      await pause(0.05 * (looks + 1));
      const { basis, accepted } = await look();
      if (verdict === (basis === "override" ? accepted : null)) return;
    }
    notify("The ruling is saved, and takes effect when the resolver gets to it.");
  }

  const complain = (error) => notify(explained(error));
  /** Another operator may have ruled meanwhile, so the fact is read again. */
  function refused(error) {
    complain(error);
    look().catch(complain);
  }

  notify();
  await look().catch(complain);
  panel.scrollIntoView({ block: "nearest" });
}
