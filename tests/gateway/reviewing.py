"""What a person does and sees on the review page."""

from playwright.sync_api import expect

_AROUND_THE_MARK = """box => {
    const mark = box.querySelector("mark"), [before, after] = [new Range(), new Range()];
    for (const range of [before, after]) range.selectNodeContents(box);
    before.setEndBefore(mark);
    after.setStartAfter(mark);
    return [before.toString(), mark.textContent, after.toString()];
}"""
_BOX_OF_THE_LAST = """(box, words) => {
    const node = [...box.querySelectorAll("span, mark")]
        .findLast(one => one.textContent.includes(words)).firstChild;
    const range = new Range(), start = node.data.lastIndexOf(words);
    range.setStart(node, start);
    range.setEnd(node, start + words.length);
    return range.getBoundingClientRect();
}"""


def review(sign_in, site, **options):
    return sign_in(site, "review", site.token("agent", "expert"), **options)


def on_screen(page):
    """The id of the task's document, once there is a task."""
    expect(page.locator("#task")).to_be_visible()
    return page.locator("#title").text_content()


def passage(page):
    return page.locator("#passage").evaluate(_AROUND_THE_MARK)


def select(page, words):
    """Drags the mouse over their last occurrence."""
    box = page.locator("#passage").evaluate(_BOX_OF_THE_LAST, words)
    middle = box["top"] + box["height"] / 2
    page.mouse.move(box["left"] + 1, middle)
    page.mouse.down()
    page.mouse.move(box["right"] - 1, middle)
    page.mouse.up()
