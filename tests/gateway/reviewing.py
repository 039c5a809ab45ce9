"""What a person does and sees on the pages. It reads the screen, and never the pages' state."""

from playwright.sync_api import expect

_BOX_OF_THE_LAST = """(box, words) => {
    const node = [...box.childNodes].findLast(one => one.textContent.includes(words));
    const text = node.firstChild ?? node;
    const range = new Range(), start = text.data.lastIndexOf(words);
    range.setStart(text, start);
    range.setEnd(text, start + words.length);
    return range.getBoundingClientRect();
}"""
_SCREEN = """() => {
    const all = (selector, within = document) => [...within.querySelectorAll(selector)];
    const cell = one => ({
        attribute: one.dataset.attribute,
        values: all("span", one).map(span => span.textContent),
        current: one.ariaCurrent === "true",
        skipped: one.matches(".skipped"),
    });
    const option = one => ({
        key: one.querySelector("b").textContent,
        value: one.querySelector("strong")?.textContent,
        facts: one.value?.split(" ") ?? [],
        ticked: one.matches(".typed") || one.ariaChecked === "true",
        skipped: Boolean(one.closest(".skipped")),
    });
    const workspace = document.getElementById("workspace");
    return workspace.hidden ? null : {
        sheet: workspace.dataset.sheet,
        title: document.getElementById("title").textContent,
        editing: workspace.matches(".editing"),
        main: document.querySelector("#commands .primary").firstChild.textContent,
        rows: all("#sheet .field, #sheet tbody tr").map(row => ({
            table: all("#sheet .lines").indexOf(row.closest(".lines")),
            kept: !row.matches(".left-out"),
            cells: all(".cell", row).map(cell),
        })),
        options: all(".option").map(option),
    };
}"""


def review(sign_in, site, **options):
    page = sign_in(site, "review", site.token("agent", "expert"), **options)
    on_screen(page)
    return page


def on_screen(page):
    """The title of the document, once there is one."""
    expect(page.locator("#workspace")).to_be_visible()
    return page.locator("#title").text_content()


def screen(page):
    """The form's rows and the options in view, or `None` while no document is."""
    return page.evaluate(_SCREEN)


def press(page, keys):
    for key in keys.split():
        page.keyboard.press(key)


def save(page):
    """Any other key shows that the person is looking, so Enter need not wait."""
    press(page, "Escape Enter")


def await_next(page):
    """Until what follows the sheet on screen has been fetched."""
    expect(page.locator("#page")).to_have_attribute("data-ahead", "true")


def cell(page, attribute, line=0):
    return page.locator(f".cell[data-attribute='{attribute}']").nth(line)


def select(page, words):
    """Drags the mouse over their last occurrence."""
    box = page.locator("#passage").evaluate(_BOX_OF_THE_LAST, words)
    middle = box["top"] + box["height"] / 2
    page.mouse.move(box["left"] + 1, middle)
    page.mouse.down()
    page.mouse.move(box["right"] - 1, middle)
    page.mouse.up()
