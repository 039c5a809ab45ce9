// The upper half of the overview page: warnings, figures and agents.

import { byId, count, element } from "./dom.js";

const percent = (share) => (100 * share).toFixed(1);
const counted = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;

function age(seconds) {
  const units = { d: 86400, h: 3600, min: 60 };
  const [unit, length] = Object.entries(units).find(([, size]) => seconds >= size) ?? ["s", 1];
  return `${Math.floor(seconds / length)} ${unit}`;
}

function warnings({ model, disputed, dead_letters, agents, systems }) {
  const changed = [...Object.entries(agents), ...Object.entries(systems)]
    .filter(([, one]) => one.changed_at)
    .map(([name]) => name);
  return [
    !model.calibrated &&
      "Confidences are not calibrated. That needs gold, or verdicts from a trusted agent.",
    disputed &&
      `${counted(disputed, "disputed fact")}: choose Disputed under Facts to settle them.`,
    changed.length && `These have changed their behaviour: ${changed.join(", ")}.`,
    model.damaged && `The newest model is damaged, and model ${model.version} serves in its place.`,
    model.failure && `The last training failed with ${model.failure}.`,
    dead_letters &&
      `${counted(dead_letters, "record")} refused: see “veriroute dead-letters list”.`,
  ].filter(Boolean);
}

function figure(label, value, note, className = "") {
  return element(
    "div",
    { className: "card" },
    element("h3", {}, label),
    element("strong", { className }, value),
    element("p", { className: "quiet" }, note),
  );
}

function estimated(label, interval, audits, missing) {
  const progress = `${count(audits)} so far, ${count(missing)} missing`;
  if (!interval) return figure(label, "Too few audits", progress, "unknown");
  const range = `95% interval:\n${percent(interval.low)} to ${percent(interval.high)}`;
  return figure(label, `${percent(interval.value)}%`, `${range}\nfrom ${counted(audits, "audit")}`);
}

function figures(status) {
  const { precision, recall, accepted_audits, rejected_audits } = status.estimate;
  const { missing_for_precision, missing_for_recall } = status.estimate;
  const spend = Object.values(status.agents).reduce((sum, agent) => sum + agent.spend, 0);
  const waited = status.backlog
    ? `the oldest for ${age(status.backlog_age)}`
    : "nothing waits for a task";
  const budget =
    status.budget === null ? "" : `\nbudget: ${count(status.spent)} of ${count(status.budget)}`;
  return [
    figure(
      "Documents",
      count(status.resolved),
      `of ${count(status.documents)} resolved\n${count(status.labelled)} labelled`,
    ),
    figure(
      "Facts accepted",
      count(status.accepted),
      `of ${counted(status.candidates, "candidate")}`,
    ),
    estimated("Precision", precision, accepted_audits, missing_for_precision),
    estimated("Candidate recall", recall, accepted_audits + rejected_audits, missing_for_recall),
    figure("Backlog", count(status.backlog), waited),
    figure("Spend", count(spend), counted(status.verdicts, "verdict") + budget),
  ];
}

function agentRow([name, agent]) {
  const number = (text) => element("td", { className: "number" }, text);
  const { capacity, charged, per, accuracy, weight } = agent;
  const load =
    capacity === null
      ? [element("span", { className: "quiet" }, "no limit")]
      : [
          element("progress", { max: capacity || 1, value: charged }),
          `${count(charged)} of ${count(capacity)}${per === "total" ? "" : ` per ${per}`}`,
        ];
  const measured =
    accuracy === null ? "untested" : `${percent(accuracy)}% of ${count(agent.tested)}`;
  return element(
    "tr",
    {},
    element(
      "td",
      {},
      element("strong", {}, name),
      " ",
      element("span", { className: "tag" }, agent.kind),
    ),
    element("td", {}, ...load),
    ...[agent.offered, agent.claimed, agent.answered, agent.expired].map(count).map(number),
    number(agent.trusted ? "trusted" : measured),
    number(agent.trusted || weight === null ? "–" : weight.toFixed(2)),
    number(count(agent.spend)),
  );
}

export function showStatus(status) {
  const queued = Object.values(status.lag).reduce((sum, lag) => sum + lag, 0);
  const agents = Object.entries(status.agents).map(agentRow);
  const nobody = element(
    "tr",
    {},
    element("td", { colSpan: 9, className: "quiet" }, "The settings name no agent."),
  );
  byId("progress").textContent =
    `Model ${status.model.version} (${status.model.method})` +
    (queued ? ` · ${counted(queued, "message")} queued` : "");
  byId("warnings").replaceChildren(...warnings(status).map((text) => element("li", {}, text)));
  byId("figures").replaceChildren(...figures(status));
  byId("agents").replaceChildren(...(agents.length ? agents : [nobody]));
}
