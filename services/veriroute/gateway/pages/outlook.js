// What to tell a reviewer who has no task.

/** @type {Record<string, string>} */
const PERIODS = { day: "Today's", hour: "This hour's" };
/** @type {Record<string, number>} */
const SECONDS = { day: 86400, hour: 3600 };
const STAY = "Keep this page open, and they will appear here.";

/** @type {(what: string, per: string) => string[]} */
function used(what, per) {
  if (!(per in PERIODS))
    return [`The ${what} is used`, "An operator can raise it in the settings."];
  const length = 1000 * SECONDS[per];
  const renewal = new Date((Math.floor(Date.now() / length) + 1) * length);
  const time = renewal.toLocaleTimeString([], { timeStyle: "short" });
  return [`${PERIODS[per]} ${what} is used`, `It starts afresh at ${time}.`];
}

/**
 * A heading, and a sentence under it.
 * @type {(outlook: Api["Outlook"], away: boolean) => string[]}
 */
export function describeOutlook({ state, per }, away) {
  switch (state) {
    case "ready":
      return away
        ? ["Tasks are waiting", "Press a key or touch the page to go on."]
        : ["One moment", ""];
    case "soon":
      return ["More tasks are on their way", STAY];
    case "paced":
      return [`More tasks are released later ${per === "hour" ? "this hour" : "today"}`, STAY];
    case "held":
      return ["The remaining tasks are held by others", "Any that they leave will appear here."];
    case "capacity_used":
      return used("capacity", per);
    case "budget_used":
      return used("budget", per);
    default:
      return ["All done", "Nothing is waiting for review. New tasks will appear here."];
  }
}
