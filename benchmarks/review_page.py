"""The keys that one long document takes on the review page, in Chromium.

Every other lake is labelled. A simulated reviewer answers from the gold, by keyboard alone and
without corrections, until the page says that all is done: first by yes or no, then by choices.
"""

import argparse
import shutil
import tempfile
import tomllib
from contextlib import closing
from pathlib import Path

from playwright.sync_api import sync_playwright

from benchmarks.quality import DATA, LAKE, NO_TEXT
from tests.gateway.site import Site
from tests.support.folds import Fold, key, read_rows
from tests.support.processes import eventually

_LETTERS = "cdeghjklmopqrtvwxz"
_NEXT = """last => {
    const id = document.getElementById("task").dataset.id;
    const done = !id && document.getElementById("empty-title").textContent === "All done";
    return done ? {} : id && id !== last && !document.getElementById("no").disabled &&
        {id, top: document.getElementById("passage").scrollTop};
}"""


def keys_for(task, truth):
    def is_true(option, at):
        return (
            key(task | {"attribute": option["attribute"], "value": option["value"]} | at) in truth
        )

    if task["asks"] != "choice":
        return ["y" if key(task) in truth else "n"]
    options = task["options"]
    picked = [o for o in options if any(is_true(o, mention) for mention in o["mentions"])]
    picked = picked[:1] if task["single"] else picked
    if not picked:
        return ["n"]
    repeats = [(o, at) for o in options if len(o["mentions"]) > 1 for at in o["mentions"]]
    right = {n: is_true(o, at) for n, (o, at) in enumerate(repeats) if o in picked}
    unticking = min(
        _letters(n for n in right if not right[n]),
        ["i", *_letters(n for n in right if right[n])],
        key=len,
    )
    digits = [option["id"] for option in picked]
    return [*unticking, *(digits if len(digits) == 1 else ["b", *digits, "Enter"])]


def _letters(mentions):
    keys = []
    for turns, at in (divmod(number, len(_LETTERS)) for number in mentions):
        keys += [*["ArrowRight"] * (turns - keys.count("ArrowRight")), _LETTERS[at]]
    return keys


def review(site, page, fold, doc_id, limit):
    tasks, passes = {}, {}

    def note(response):
        if response.url.endswith("/claims") and response.ok:
            for task in response.json()["tasks"]:
                tasks[task["id"]], passes[task["id"]] = task, response

    def f1():
        eventually(lambda: page.locator("#saved").text_content() != "Saving")
        site.settle()
        site.resume()
        return fold.score(site.facts(doc_id=doc_id)).f1

    def say(moment):
        print(f"  {moment}: {pressed} keys, {len(seen)} questions, F1 {f1():.1f}", flush=True)

    page.on("response", note)
    page.goto(f"{site.url}/review")
    page.get_by_label("Your name").fill("Simulated")
    page.get_by_label("Token").fill(site.token("agent", "expert"))
    page.keyboard.press("Enter")
    pressed, seen, backwards, now = 0, [], 0, {"id": None, "top": 0}
    say("before")
    while True:
        last, now = now, page.wait_for_function(_NEXT, arg=now["id"], timeout=300_000).json_value()
        if not now:
            break
        eventually(lambda task=now["id"]: page.wait_for_timeout(1) or task in tasks)
        if seen and passes[now["id"]] is not passes[last["id"]]:
            say("after a pass")
        elif seen:
            backwards += now["top"] < last["top"]
        keys = keys_for(tasks[now["id"]], fold.truth)
        if pressed <= limit < pressed + len(keys):
            say("at the limit")
        for one in keys:
            page.keyboard.press(one)
        pressed += len(keys)
        seen.append(tasks[now["id"]])
    say("all done")
    options = sum(len(task["options"]) or 1 for task in seen) / len(seen)
    print(f"  {options:.1f} options a question; {backwards} jumps backwards within a pass")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=DATA)
    parser.add_argument("--title", default="カスピ海")
    parser.add_argument("--asks", nargs="+", default=["yes-no", "choice"])
    parser.add_argument("--keys", type=int, default=200, help="also score after so many")
    options = parser.parse_args()
    fold = Fold(options.data / LAKE, 0)
    documents = read_rows(fold.source / "documents.jsonl")
    doc_id = next(row["doc_id"] for row in documents if row["title"] == options.title)
    fold.hidden = {doc_id}
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for asks in options.asks:
            print(asks)
            with tempfile.TemporaryDirectory() as scratch:
                data = fold.write(Path(scratch, "data"), NO_TEXT)
                settings = tomllib.loads((data / "veriroute.toml").read_text(encoding="utf-8"))
                settings["agents"] = {"expert": {"trusted": True, "asks": asks}}
                with closing(Site(data.parent, settings | {"gateway": {"port": 0}})) as site:
                    site.settle()
                    site.resume()
                    with browser.new_page() as page:
                        review(site, page, fold, doc_id, options.keys)


if __name__ == "__main__":
    main()
