// Why a fact stands as it does, and the operator's buttons to rule otherwise.

import { call, explained, Refusal } from "./api.js";
import { byId, element, listOf, namedValues, notify, pause, shortName, showPassage } from "./dom.js";

const SAID = { true: "said yes", false: "said no", null: "abstained" };
const RULED = { true: "accepted it", false: "rejected it", null: "lifted the ruling" };
const LOOKS_FOR_A_RULING = 20;

const panel = byId("explanation");

const fixed = (number) => number.toFixed(3);
const pathOf = ({ id, doc_id }, tail = "") =>
  `facts/${id}${tail}?${new URLSearchParams({ doc_id })}`;

export const nameOf = ({ attribute, subject }) =>
  subject ? `${attribute} of ${subject}` : attribute;

export function outcomeTag({ accepted, basis }) {
  if (basis === "outdated") return element("span", { className: "tag warn" }, "Asked again");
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

function meaning({ fact, type, spellings, cells, rivals }, choose) {
  const reading = [
    ...(fact.normalized === fact.value ? [] : [[`Read as ${type}`, fact.normalized]]),
    ...spellings.map((spelling) => ["Also written", spelling]),
  ];
  const cell = ([name, value]) => [shortName(name, listOf(fact.attribute)), value];
  const rival = (other) =>
    line(
      element("button", { className: "plain", onclick: () => choose(other) }, other.value),
      fixed(other.confidence),
      other.systems.join(", "),
    );
  return [
    ...(reading.length ? [element("dl", { className: "cells" }, ...namedValues(reading))] : []),
    ...section("In the item with", "dl", "cells", namedValues(Object.entries(cells).map(cell))),
    ...section("Rivals for this field", "ol", "", rivals.map(rival)),
  ];
}

function rulingButtons({ basis, accepted }, rulings, rule) {
  const last = rulings.at(-1)?.verdict ?? null;
  // A later ruling on a rival may have overtaken this fact's own, which can then be given again.
  const stands = last === null || (basis === "override" && accepted === last);
  const button = (id, label, verdict) => {
    const ariaDisabled = stands && verdict === last;
    const onclick = () => ariaDisabled || rule(verdict, rulings.length);
    return element("button", { id, ariaDisabled, onclick }, label);
  };
  return element(
    "div",
    { className: "row", role: "group", ariaLabel: "Your ruling" },
    button("accept", "Accept", true),
    button("reject", "Reject", false),
    button("lift", "Lift ruling", null),
  );
}

/** The right value for the fact's place and, for a cell, whether the document has its line. */
function correctionForm({ attribute, subject, item, start, end }, correct) {
  const input = element("input", { id: "typed", dir: "auto", ariaLabel: "The right value", placeholder: "The right value" });
  const insist = element("button", { id: "insist", hidden: true }, "Keep it as typed");
  const onsubmit = async (event) => {
    event.preventDefault();
    const value = { attribute, subject, item, value: input.value.trim(), insist: event.submitter === insist };
    insist.hidden = !(value.value && (await correct({ values: [value] }))?.includes("insist"));
  };
  const line = (id, label, says) =>
    element("button", { id, type: "button", onclick: () => correct({ lines: [{ item, says }] }) }, label);
  const lines = item ? [line("keep-line", "Keep line", "present"), line("remove-line", "Remove line", "absent")] : [];
  const typing = start === null && end === null ? [input, element("button", {}, "Correct"), insist] : [];
  return element("form", { className: "row", onsubmit }, ...typing, ...lines);
}

function show({ explanation, title, rulings, ...passage }, rule, correct, choose) {
  const { fact, grounds, threshold, votes, prior } = explanation;
  const box = element("div", { id: "source", className: "passage", dir: "auto", tabIndex: 0 });
  box.hidden = !(passage.marked || passage.after);
  const focused = panel.contains(document.activeElement) && document.activeElement.id;
  const voters = votes.filter(({ voted }) => voted).length;
  panel.replaceChildren(
    element("p", { className: "quiet" }, `${nameOf(fact)} in ${title || fact.doc_id}`),
    element("h2", { dir: "auto" }, fact.value),
    element(
      "p",
      {},
      outcomeTag(fact),
      ` ${grounds}. Confidence ${fixed(fact.confidence)}`,
      `${fact.calibrated ? "" : " (not calibrated)"}, threshold ${fixed(threshold)}.`,
      fact.in_text || box.hidden ? null : " The value is not in the text.",
    ),
    prior === null ? "" : rulingButtons(fact, rulings, rule),
    prior === null ? "" : correctionForm(fact, correct),
    box,
    element("h3", {}, "How the confidence moved"),
    path(explanation),
    ...meaning(explanation, choose),
    element("h3", {}, `Votes and their weights: ${voters} of ${votes.length}`),
    element("div", { className: "row" }, ...votes.map(vote)),
  );
  showPassage(box, passage);
  if (focused) byId(focused)?.focus({ preventScroll: true });
}

/** The panel. `onChange` is given its fact whenever that has been read anew. */
export class ExplanationPanel {
  fact = null;
  #person;
  #onChange;
  #shown = "";
  #looks = 0;

  constructor(person, onChange) {
    this.#person = person;
    this.#onChange = onChange;
  }

  /** The last fact's buttons go at once, so that they cannot be taken for this one's. */
  async open({ id, doc_id }) {
    this.fact = { id, doc_id };
    this.#say("Loading…");
    notify();
    await this.refresh();
  }

  async refresh() {
    if (!this.fact) return null;
    const [fact, look] = [this.fact, ++this.#looks];
    try {
      const found = await call("GET", pathOf(fact));
      if (look === this.#looks && this.#shown !== JSON.stringify(found)) {
        this.#shown = JSON.stringify(found);
        const rule = (verdict, seen) => this.#rule(fact, verdict, seen);
        show(found, rule, (body) => this.#correct(fact, body), (rival) => this.open(rival));
        this.#onChange(found.explanation.fact);
      }
      return found;
    } catch (error) {
      if (look === this.#looks && (!this.#shown || error instanceof Refusal)) {
        this.#say(`This fact cannot be shown. ${explained(error)}`, "alert");
      }
      return null;
    }
  }

  #say(text, role = "status") {
    this.#shown = "";
    panel.replaceChildren(element("p", { className: "quiet", role }, text));
  }

  /** Gives the reason if it was refused. */
  async #correct({ doc_id }, body) {
    notify();
    try {
      await call("POST", `corrections?${new URLSearchParams({ doc_id })}`, { ...body, person: this.#person });
    } catch (error) {
      notify(`The correction was not saved. ${explained(error)}`);
      return error.message;
    }
    await pause(0.3);
    await this.refresh();
    return null;
  }

  async #rule(fact, verdict, seen) {
    notify();
    try {
      await call("PUT", pathOf(fact, "/ruling"), { verdict, person: this.#person, seen });
    } catch (error) {
      notify(`The ruling was not saved. ${explained(error)}`);
      return this.refresh(); // another operator may have ruled meanwhile
    }
    for (let looks = 1; looks <= LOOKS_FOR_A_RULING; looks++) {
      await pause(0.05 * looks);
      if (this.fact !== fact || (await this.refresh())?.rulings.length > seen) return;
    }
    notify("The ruling is saved, and takes effect when the resolver gets to it.");
  }
}
