import shutil
from contextlib import ExitStack, closing

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.gateway.site import Site, quick_settings


@pytest.fixture
def start(tmp_path):
    """Starts a site with these settings and records."""
    with ExitStack() as running:

        def start_site(records=None, **settings):
            site = running.enter_context(closing(Site(tmp_path, quick_settings(**settings))))
            if records:
                site.post(records)
            return site

        yield start_site


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if program is None:
        pytest.skip("chromium is missing; install it (Debian: chromium)")
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def sign_in(browser, start):
    """Opens a page as a person. A script error or a request to another host fails the test."""
    faults, contexts = [], []

    def open_page(site, name, token, person="Ann", **device):
        contexts.append(browser.new_context(**device))
        page = contexts[-1].new_page()
        page.on("pageerror", faults.append)
        own = (site.url, f"blob:{site.url}")
        page.on("request", lambda r: r.url.startswith(own) or faults.append(r.url))
        page.on("request", lambda r: token in r.url and faults.append("a token in a URL"))
        page.on("console", lambda m: "Security Policy" in m.text and faults.append(m.text))
        page.goto(f"{site.url}/{name}")
        page.get_by_label("Your name").fill(person)
        page.get_by_label("Token").fill(token)
        page.keyboard.press("Enter")
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert faults == []
