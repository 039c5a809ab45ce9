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

/** Pairs of a name and a value, as the children of a `dl`. */
export const namedValues = (pairs) =>
  pairs.map(([name, value]) =>
    element("div", {}, element("dt", { dir: "auto" }, name), element("dd", { dir: "auto" }, value)),
  );

/** An item's cells, without the list's name that they all share with `attribute`. */
export function itemCells(cells, attribute) {
  const list = attribute.slice(0, attribute.lastIndexOf(".") + 1);
  const short = (name) => (name.startsWith(list) ? name.slice(list.length) : name);
  return namedValues(Object.entries(cells).map(([name, value]) => [short(name), value]));
}

/** Shows `before + marked + after`, with the marked part in the middle of the box. */
export function showPassage(box, { before, marked, after }) {
  const mark = marked ? element("mark", {}, marked) : "";
  // Han characters are drawn differently in Japanese, which kana give away.
  box.lang = /[\p{sc=Hiragana}\p{sc=Katakana}]/u.test(before + marked + after) ? "ja" : "";
  box.replaceChildren(before, mark, after);
  box.scrollTop = mark ? mark.offsetTop - Math.max(box.clientHeight - mark.offsetHeight, 0) / 2 : 0;
}
