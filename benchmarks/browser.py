"""The review page in Chromium, for a simulated person whose keys and taps are counted."""

import shutil
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

from tests.gateway.reviewing import screen

DESKTOP = {"viewport": {"width": 1440, "height": 900}}
_MILLISECONDS_TO_LOOK = 420
_WORK_OR_DONE = """() => {
    const [workspace, title, saved] = ["workspace", "empty-title", "saved"].map(
        id => document.getElementById(id));
    const isDone = title.textContent === "All done" && saved.textContent !== "Saving";
    return !workspace.hidden || isDone;
}"""


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


class Desk:
    """`keys` counts keys and taps, and `typed` the characters of values."""

    def __init__(self, browser, site, **device):
        self.keys = self.typed = 0
        self.by_touch = device.get("has_touch", False)
        self.page = page = browser.new_context(**DESKTOP | device).new_page()
        page.set_default_timeout(120_000)
        page.on("pageerror", print)
        page.goto(f"{site.url}/review")
        page.get_by_label("Your name").fill("Simulated")
        page.get_by_label("Token").fill(site.token("agent", "expert"))
        page.keyboard.press("Enter")

    def sheets(self):
        """Each as it comes on screen, until all is done."""
        while self.page.wait_for_function(_WORK_OR_DONE) and (shown := screen(self.page)):
            yield shown

    def press(self, key, button=None):
        """On a phone it taps the button of that name."""
        if self.by_touch:
            self.tap(self.page.get_by_role("button", name=button, exact=True))
        else:
            self.keys += 1
            self.page.keyboard.press(key)

    def tap(self, target):
        self.keys += 1
        target.tap()

    def type(self, text):
        self.typed += len(text)
        self.page.keyboard.insert_text(text)

    def save(self, key):
        """A list that is longer than the window takes a key for each screenful."""
        sheet = screen(self.page)
        while (now := screen(self.page)) and now["sheet"] == sheet["sheet"]:
            self.page.wait_for_timeout(_MILLISECONDS_TO_LOOK)
            has_both = self.page.get_by_role("button", name="Confirm all").count()
            self.press(key, "Confirm all" if has_both else now["main"])
            assert now["main"] == "More below" or screen(self.page) != now, "it was not saved"
