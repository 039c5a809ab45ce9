// Everything reaches the page as a text node, so nothing in a document is ever markup.

export const byId = (id) => document.getElementById(id);

export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter((child) => child !== null && child !== false));
  return made;
}

export function notify(message = "") {
  Object.assign(byId("notice"), { textContent: message, hidden: !message });
}

export const count = (number) => number.toLocaleString("en", { maximumFractionDigits: 2 });

export const pause = (seconds) => new Promise((resolve) => setTimeout(resolve, 1000 * seconds));

/** Shows `before + marked + after`, with the marked part in the middle of the box. */
export function showPassage(box, { before, marked, after }) {
  const mark = marked ? element("mark", {}, marked) : "";
  // Han characters are drawn differently in Japanese, which kana give away.
  box.lang = /[\p{sc=Hiragana}\p{sc=Katakana}]/u.test(before + marked + after) ? "ja" : "";
  box.replaceChildren(before, mark, after);
  box.scrollTop = mark ? mark.offsetTop - Math.max(box.clientHeight - mark.offsetHeight, 0) / 2 : 0;
}
