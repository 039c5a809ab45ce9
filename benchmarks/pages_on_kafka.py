"""Both pages in Chromium, on every service over real Kafka and Redis, through a kill and restart.

The documents are synthetic. It fails if an answer or a ruling is lost, or is charged twice.
"""

import shutil
import tempfile
from contextlib import ExitStack
from pathlib import Path

from playwright.sync_api import expect, sync_playwright

from tests.gateway.site import totals
from tests.support.folds import write_rows
from tests.support.kafka_server import KafkaServer
from tests.support.processes import running
from tests.support.redis_server import RedisServer
from tests.support.stack import Stack

SETTINGS = """
scorer.encoder = "none"
trainer.retrain = false
assigner = { window = 1, audit_share = 0 }
agents.expert = { trusted = true, asks = "choice" }
"""
DOCUMENTS = 6
RESTARTED = ("gateway", "assigner", "resolver")


def write_data(folder):
    folder.mkdir()
    each = [totals(f"d{number}", 10, 70, 90) for number in range(DOCUMENTS)]
    for name, part in (("documents", "documents"), ("extractions", "reports")):
        write_rows(folder / f"{name}.jsonl", (row for one in each for row in one[part]))
    (folder / "veriroute.toml").write_text(SETTINGS)
    return folder


def signed_in(browser, stack, name, *role):
    token = stack.command("token", "create", *role).split()[0]
    page = browser.new_page()
    page.goto(f"http://127.0.0.1:{stack.gateway_port}/{name}")
    page.get_by_label("Your name").fill("Simulated")
    page.get_by_label("Token").fill(token)
    page.keyboard.press("Enter")
    return page


def pick_seventy(page):
    expect(page.locator("#no")).to_be_enabled()
    page.keyboard.press(page.locator(".option:has(strong:text-is('70')) b").text_content())


def work(stack, browser):
    review = signed_in(browser, stack, "review", "--agent", "expert")
    overview = signed_in(browser, stack, "overview", "--operator")
    pick_seventy(review)
    expect(review.locator("#saved")).to_have_text("Saved")
    expect(review.locator("#task")).to_have_attribute("data-ahead", "1")
    overview.locator("#found tr").first.click()
    for name in RESTARTED:
        stack.processes[name].kill()
    pick_seventy(review)
    expect(review.locator("#saved")).to_have_text("1 not saved yet; retrying")
    expect(overview.locator("#notice")).to_contain_text("out of date")
    stack.start(*RESTARTED)
    for _ in range(DOCUMENTS - 2):
        pick_seventy(review)
    expect(review.locator("#empty-title")).to_have_text("All done")
    expect(overview.locator("#notice")).to_be_hidden()
    expect(overview.locator("#found button")).to_have_text(["70"] * DOCUMENTS)
    overview.locator("#found tr").last.click()
    overview.get_by_role("button", name="Reject").click()
    expect(overview.locator("#found button")).to_have_text(["70"] * (DOCUMENTS - 1))
    charged = stack.wait_until_idle().agents["expert"].charged
    assert charged == DOCUMENTS, f"{charged} charged"
    print(f"{DOCUMENTS} answers and a ruling stand, and {charged} questions were charged")


def main():
    expect.set_options(timeout=120_000)
    with ExitStack() as held:
        folder = Path(held.enter_context(tempfile.TemporaryDirectory()))
        kafka = held.enter_context(running(KafkaServer(folder / "kafka")))
        redis = held.enter_context(running(RedisServer(folder / "redis")))
        stack = held.enter_context(Stack(folder, write_data(folder / "data"), kafka, redis))
        stack.start().wait_until_idle()
        chromium = held.enter_context(sync_playwright()).chromium
        work(stack, chromium.launch(executable_path=shutil.which("chromium")))


if __name__ == "__main__":
    main()
