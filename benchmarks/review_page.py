"""The keys that one long document takes on the review page, in Chromium.

Every other lake is labelled. A simulated reviewer answers from the gold, by keyboard alone and
without corrections, until the page says that all is done: first by yes or no, then by choices.
"""

import argparse
import shutil
import tempfile
import tomllib
from contextlib import closing
from itertools import count
from pathlib import Path

from playwright.sync_api import sync_playwright

from benchmarks.quality import DATA, LAKE, NO_TEXT
from tests.gateway.site import Site
from tests.support.folds import Fold, key, read_rows
from tests.support.processes import eventually

_LETTERS = "cdeghjklmopqrtvwxz"
_NEXT = """last => {
    const ids = document.getElementById("task").dataset.ids;
    const done = !ids && document.getElementById("empty-title").textContent === "All done";
    return done ? {} : ids && ids !== last && !document.getElementById("no").disabled &&
        {ids, top: document.getElementById("passage").scrollTop};
}"""


def keys_for(tasks, truth):
    """The fewest that answer what is on screen: one question, or a list."""
    if tasks[0]["asks"] != "choice":
        return ["y" if key(tasks[0]) in truth else "n"]
    digits, numbers = count(1), count()
    picks, unticks, inverted = [], [], []
    for task in tasks:
        picks.append([])
        for option, digit in zip(task["options"], digits, strict=False):
            right = [key(task | option | at) in truth for at in option["mentions"]]
            places = {next(numbers): one for one in right} if len(right) > 1 else {}
            if any(right) and not (task["single"] and picks[-1]):
                picks[-1].append(str(digit))
                few = 2 * sum(right) + 1 < len(right)
                (inverted if few else unticks).extend(n for n in places if places[n] == few)
    if not any(picks):
        return ["n"]
    return [*_ticking(inverted, unticks), *_picking(tasks, picks)]


def _ticking(inverted, unticks):
    keys, page = [], 0
    for numbers, then in ((inverted, ["i"] * bool(inverted)), (unticks, [])):
        for turns, at in (divmod(number, len(_LETTERS)) for number in numbers):
            keys += ["ArrowRight"] * (turns - page) + ["ArrowLeft"] * (page - turns)
            keys, page = [*keys, _LETTERS[at]], turns
        keys += then
    return keys


def _picking(tasks, picks):
    """The digit that gives the last question a pick answers them all, so it is pressed last."""
    digits = [digit for own in sorted(picks, key=len, reverse=True) for digit in own]
    if not all(picks):
        return [*digits, "Enter"]
    alone = [own[0] for task, own in zip(tasks, picks, strict=True) if len(task["options"]) == 1]
    if alone:
        return [*(digit for digit in digits if digit not in alone), "y"]
    return digits if min(map(len, picks)) == 1 else ["b", *digits, "Enter"]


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
        asked = f"{len(seen)} questions on {screens} screens"
        print(f"  {moment}: {pressed} keys, {asked}, F1 {f1():.1f}", flush=True)

    page.on("response", note)
    page.goto(f"{site.url}/review")
    page.get_by_label("Your name").fill("Simulated")
    page.get_by_label("Token").fill(site.token("agent", "expert"))
    page.keyboard.press("Enter")
    pressed, screens, seen, backwards, now = 0, 0, [], 0, {"ids": None, "top": 0}
    say("before")
    while True:
        last, now = now, page.wait_for_function(_NEXT, arg=now["ids"], timeout=300_000).json_value()
        if not now:
            break
        ids = now["ids"].split()
        eventually(lambda task=ids[-1]: page.wait_for_timeout(1) or task in tasks)
        if seen and passes[ids[0]] is not passes[last["ids"].split()[0]]:
            say("after a pass")
        elif seen:
            backwards += now["top"] < last["top"]
        keys = keys_for([tasks[one] for one in ids], fold.truth)
        if pressed <= limit < pressed + len(keys):
            say("at the limit")
        for one in keys:
            page.keyboard.press(one)
        pressed += len(keys)
        seen += [tasks[one] for one in ids]
        screens += 1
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
