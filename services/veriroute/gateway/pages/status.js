// What `status` says: warnings, figures and agents.

import { linkTo } from "./address.js";
import { byId, count, counted, element, fill, percent, setText } from "./dom.js";

/** @type {(label: string, value: string, note: string, className?: string) => HTMLElement} */
const figure = (label, value, note, className = "") =>
  element(
    "div",
    "card",
    element("h3", "", label),
    element("strong", className, value),
    element("p", "quiet", note),
  );

/** @type {(label: string, interval: Api["Interval"] | null, audits: number, missing: number) => HTMLElement} */
function estimated(label, interval, audits, missing) {
  const progress = `${count(audits)} so far, ${count(missing)} missing`;
  if (!interval) return figure(label, "Too few audits", progress, "unknown");
  const range = `95% interval: ${percent(interval.low)} to ${percent(interval.high)}`;
  return figure(label, `${percent(interval.value)}%`, `${range}\nfrom ${counted(audits, "audit")}`);
}

/** @param {Api["Status"]} status */
function figures(status) {
  const { precision, recall, accepted_audits, rejected_audits } = status.estimate;
  const { missing_for_precision, missing_for_recall } = status.estimate;
  /** @type {(name: "spend" | "offered" | "claimed") => number} */
  const total = (name) => Object.values(status.agents).reduce((sum, one) => sum + one[name], 0);
  const open = total("offered") + total("claimed");
  const { ready, checked } = status.readiness;
  const budget =
    status.budget === null ? "" : `\nbudget: ${count(status.spent)} of ${count(status.budget)}`;
  return [
    figure(
      "Ready",
      count(ready),
      `of ${counted(status.documents, "document")}\n${count(checked)} checked whole`,
    ),
    figure(
      "Questions left",
      count(open + status.backlog),
      `${count(open)} offered or held\n${count(status.backlog)} not offered yet`,
    ),
    figure("Facts", count(status.accepted), `accepted, of ${count(status.candidates)}`),
    estimated("Precision", precision, accepted_audits, missing_for_precision),
    estimated("Candidate recall", recall, accepted_audits + rejected_audits, missing_for_recall),
    figure("Spend", count(total("spend")), counted(status.verdicts, "verdict") + budget),
  ];
}

/** @param {[string, Api["AgentStatus"]]} entry */
function agentRow([name, agent]) {
  const { capacity, charged, per, accuracy, weight } = agent;
  const period = per === "total" ? "" : ` per ${per}`;
  const measured =
    accuracy === null ? "untested" : `${percent(accuracy)}% of ${count(agent.tested)}`;
  const numbers = [
    ...[agent.offered, agent.claimed, agent.answered, agent.expired].map(count),
    agent.trusted ? "trusted" : measured,
    agent.trusted || weight === null ? "–" : weight.toFixed(2),
    count(agent.spend),
  ];
  return element(
    "tr",
    "",
    element("td", "", element("strong", "", `${name} `), element("span", "tag", agent.kind)),
    element(
      "td",
      "",
      capacity !== null && element("progress", { max: capacity || 1, value: charged }),
      capacity === null ? "no limit" : `${count(charged)} of ${count(capacity)}${period}`,
    ),
    ...numbers.map((text) => element("td", "number", text)),
  );
}

let warned = "";

/** @param {Api["Status"]} status */
export function showStatus(status) {
  const { model, disputed, warnings } = status;
  const queued = Object.values(status.lag).reduce((sum, lag) => sum + lag, 0);
  const lag = queued ? ` · ${counted(queued, "message")} queued` : "";
  setText({
    progress: `Model ${model.version} (${model.method})${lag}`,
    promise: status.readiness.promise.replaceAll("`", ""),
  });
  fill(byId("figures"), ...figures(status));
  const agents = Object.entries(status.agents).map(agentRow);
  const nobody = element("tr", "", element("td", { colSpan: 9 }, "The settings name no agent."));
  fill(byId("agents"), ...agents, agents.length === 0 && nobody);
  if (warned === [disputed, ...warnings].join()) return;
  warned = [disputed, ...warnings].join();
  const href = linkTo({ view: "facts", show: "disputed" });
  fill(
    byId("warnings"),
    disputed > 0 &&
      element("li", "", element("a", { href }, counted(disputed, "disputed fact")), " to settle."),
    ...warnings.map((text) => element("li", "", text)),
  );
}
