// The review page's keys, on any layout. Most stand for a button, and do nothing while it cannot.

import { isCorrecting } from "./correction.js";
import { byId } from "./dom.js";

const BUTTONS = {
  y: "yes", n: "no", b: "several", Enter: "done", i: "invert",
  f: "correct", a: "add", l: "line", s: "skip", u: "undo", Escape: "cancel",
};
const STEPS = { ArrowDown: 1, ArrowUp: -1 };
const TURNS = { ArrowRight: 1, ArrowLeft: -1 };

/** A letter or digit as typed or, on a layout that has none there, the one at the key's place. */
function keyOf({ key, code }) {
  if (/^[a-z0-9]$/i.test(key)) return key.toLowerCase();
  return /^(?:Key|Digit)(.)$/.exec(code)?.[1].toLowerCase() ?? key;
}

export function listen({ press, point, turn }) {
  function actionFor(key, { target, repeat }) {
    if (key === "Enter" && target.matches("button, #corrected")) return null;
    if (isCorrecting()) {
      const form = document.querySelector("#prompt form:not([hidden])");
      if (key === "Enter") return () => form.requestSubmit();
      return key === "Escape" && !form.inert && (() => byId("cancel").click());
    }
    if (key in STEPS) return target !== byId("passage") && (() => point(STEPS[key]));
    // A key that is held down must not answer questions that nobody has read.
    if (repeat) return null;
    if (key in TURNS) return () => turn(TURNS[key]);
    if (key in BUTTONS) return () => byId(BUTTONS[key]).hidden || byId(BUTTONS[key]).click();
    return /^[a-z1-9]$/.test(key) && (() => press(key));
  }

  addEventListener("keydown", (event) => {
    if (event.isComposing || event.ctrlKey || event.metaKey || event.altKey) return;
    const action = !byId("page").inert && actionFor(keyOf(event), event);
    if (!action) return;
    event.preventDefault();
    action();
  });
}
