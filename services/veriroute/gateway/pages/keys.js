// The review page's keys, on any layout. Most stand for a button, and do nothing while it cannot.

import { isCorrecting } from "./correction.js";
import { byId } from "./dom.js";

const BUTTONS = {
  y: "yes", n: "no", b: "several", Enter: "done",
  f: "correct", a: "add", s: "skip", u: "undo", Escape: "cancel",
};
const STEPS = { ArrowDown: 1, ArrowUp: -1 };

/** A letter or digit as typed or, on a layout that has none there, the one at the key's place. */
function keyOf({ key, code }) {
  if (/^[a-z0-9]$/i.test(key)) return key.toLowerCase();
  return /^(?:Key|Digit)(.)$/.exec(code)?.[1].toLowerCase() ?? key;
}

export function listen({ digit, point, untick }) {
  function actionFor(key, { target, repeat }) {
    if (key === "Enter" && target.matches("button, #corrected")) return null;
    if (isCorrecting()) {
      if (key === "Enter") return () => byId("correction").requestSubmit();
      return key === "Escape" && !byId("correction").inert && (() => byId("cancel").click());
    }
    if (key in STEPS) return target !== byId("passage") && (() => point(STEPS[key]));
    // A key that is held down must not answer questions that nobody has read.
    if (repeat) return null;
    if (/^[1-9]$/.test(key)) return () => digit(key);
    if (key === "x") return untick;
    const button = key in BUTTONS && byId(BUTTONS[key]);
    return button && !button.hidden && (() => button.click());
  }

  addEventListener("keydown", (event) => {
    if (event.isComposing || event.ctrlKey || event.metaKey || event.altKey) return;
    const action = !byId("page").inert && actionFor(keyOf(event), event);
    if (!action) return;
    event.preventDefault();
    action();
  });
}
