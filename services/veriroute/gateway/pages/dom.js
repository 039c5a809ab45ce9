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

// The API counts code points, and JavaScript UTF-16 units.
export const codePoints = (text) => [...text].length;

// Han characters are drawn differently in Japanese, which kana give away.
export const languageOf = (text) => (/[\p{sc=Hiragana}\p{sc=Katakana}]/u.test(text) ? "ja" : "");

/** Text that is unchanged is left alone, or a screen reader would say it again. */
export function setText(texts) {
  for (const [id, text] of Object.entries(texts)) {
    if (byId(id).textContent !== text) byId(id).textContent = text;
  }
}

/** Pairs of a name and a value, as the children of a `dl`. */
export const namedValues = (pairs) =>
  pairs.map(([name, value]) =>
    element("div", {}, element("dt", { dir: "auto" }, name), element("dd", { dir: "auto" }, value)),
  );

/** What the names of an item's cells begin with: `items.` for `items.qty`. */
export const listOf = (attribute) => attribute.slice(0, attribute.lastIndexOf(".") + 1);

export const shortName = (name, list) => (name.startsWith(list) ? name.slice(list.length) : name);

/** Shows `before + marked + after`, with the marked part in the middle of the box. */
export function showPassage(box, { before, marked, after }) {
  const mark = marked ? element("mark", {}, marked) : "";
  box.lang = languageOf(before + marked + after);
  box.replaceChildren(before, mark, after);
  box.scrollTop = mark ? mark.offsetTop - Math.max(box.clientHeight - mark.offsetHeight, 0) / 2 : 0;
}
