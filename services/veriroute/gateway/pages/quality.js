// How good each attribute and each system is, and two systems side by side.

import { call, explained } from "./api.js";
import {
  byId,
  count,
  counted,
  element,
  fill,
  inputById,
  labelOf,
  percent,
  setText,
} from "./dom.js";
import { offer } from "./listing.js";

const MEASURED =
  "In percent, each with its 95% interval. From audits, recall is among the values that someone found.";

/** @param {Api["Interval"] | null} interval */
function measure(interval) {
  if (!interval) return element("td", "quiet", "–");
  const range = `${percent(interval.low)} to ${percent(interval.high)}`;
  return element("td", "", percent(interval.value), element("small", "quiet range", range));
}

/** @param {Api["QualityRow"]} row */
function rowOf({ attribute, system, basis, checked, precision, recall, f1 }) {
  const evidence =
    basis === "gold" ? `${counted(checked, "value")} of gold` : counted(checked, "audit");
  return element(
    "tr",
    "",
    element("td", { dir: "auto" }, element("strong", "", system ?? labelOf(attribute ?? ""))),
    ...[precision, recall, f1].map(measure),
    element("td", "quiet", evidence),
  );
}

/** @type {(rows: Api["QualityRow"][], lack: string) => HTMLElement[]} */
const orElse = (rows, lack) =>
  rows.some((row) => row.checked)
    ? rows.filter((row) => row.checked).map(rowOf)
    : [element("tr", "", element("td", { colSpan: 5 }, lack))];

/** The weakest attribute comes first, and so does the best system. */
export async function showQuality() {
  setText({ "quality-note": "Measuring…" });
  const { rows } = await call("get", "/v1/quality");
  const attributes = rows.filter((row) => row.attribute !== null);
  const systems = rows.filter((row) => row.system !== null);
  attributes.sort((one, other) => (one.f1?.value ?? 2) - (other.f1?.value ?? 2));
  systems.sort((one, other) => (other.f1?.value ?? -1) - (one.f1?.value ?? -1));
  fill(byId("by-attribute"), ...orElse(attributes, "A trusted agent's audits will measure these."));
  fill(byId("by-system"), ...orElse(systems, "Gold or audits will measure these."));
  setText({ "quality-note": MEASURED });
  const names = systems.map(({ system }) => system ?? "");
  offer(byId("first"), names);
  offer(byId("second"), [...names.slice(1), ...names.slice(0, 1)]);
  byId("comparison").hidden = names.length < 2;
}

/** @param {Api["Comparison"]} comparison */
function inWords({ first, second, documents, basis, difference, better, more }) {
  const { value, low, high } = difference;
  const unit = basis === "gold" ? "labelled documents" : "audits";
  const outlook = more ? `About ${count(more)} more ${unit} would tell.` : "They are level so far.";
  return (
    `${better ? `${better} is better.` : outlook} On the ${counted(documents, "document")} that ` +
    `both read, ${first} less ${second} is ${percent(value)} F1 ` +
    `(95% interval ${percent(low)} to ${percent(high)}).`
  );
}

byId("comparison").onsubmit = async (event) => {
  event.preventDefault();
  const query = { first: inputById("first").value, second: inputById("second").value };
  const compared = await call("get", "/v1/quality/comparison", { query }).then(inWords, explained);
  setText({ compared });
};
