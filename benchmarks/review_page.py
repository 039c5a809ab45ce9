"""The keys that one long document takes on the review page, in Chromium.

Every other lake is labelled. A simulated reviewer answers from the gold, by keyboard alone and
without corrections, until the page says that all is done: first by yes or no, then by choices.
"""

import argparse
import tempfile
import tomllib
from contextlib import closing
from pathlib import Path

from benchmarks.browser import Desk, chromium
from benchmarks.quality import DATA, LAKE, NO_TEXT
from tests.gateway.reviewing import screen
from tests.gateway.site import Site
from tests.support.folds import Fold, key, read_rows


def tick(desk, true):
    """Ticks the true facts of the list on screen, from none or from all, whichever is quicker."""
    options = [one for one in screen(desk.page)["options"] if one["value"]]
    wanted = [true.intersection(one["facts"]) for one in options]

    def keys_from(ticked, option, own):
        wrong = len(option["facts"]) - len(own)
        return min(wrong, 1 + len(own)) if ticked else min(len(own), 1 + wrong)

    costs = [sum(map(keys_from, [start] * 9, options, wanted)) for start in (False, True)]
    if 1 + costs[1] < costs[0]:
        desk.press("y")
    for at, (option, own) in enumerate(zip(options, wanted, strict=True)):
        now = [one for one in screen(desk.page)["options"] if one["value"]][at]
        if now["ticked"] != (2 * len(own) > len(option["facts"]) + 1 or own == set(now["facts"])):
            desk.press(now["key"])
    for _ in range(60):  # two true values of one field could take turns for ever
        places = [one for one in screen(desk.page)["options"] if not one["value"]]
        wrong = [one for one in places if one["ticked"] != (one["facts"][0] in true)]
        if not wrong:
            return
        desk.press(next((one["key"] for one in wrong if one["key"]), "ArrowRight"))


def review(site, desk, fold, doc_id):
    facts = site.facts(doc_id=doc_id)
    true = {fact["id"] for fact in facts if key(fact) in fold.truth}
    print(f"  before: F1 {fold.score(facts).f1:.1f}", flush=True)
    screens = 0
    for _ in desk.sheets():
        tick(desk, true)
        desk.save("Enter")
        screens += 1
    site.settle()
    asked = f"{site.account().answered} questions on {screens} screens"
    print(f"  {desk.keys} keys, {asked}, F1 {fold.score(site.facts(doc_id=doc_id)).f1:.1f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=DATA)
    parser.add_argument("--title", default="カスピ海")
    parser.add_argument("--asks", nargs="+", default=["yes-no", "choice"])
    options = parser.parse_args()
    fold = Fold(options.data / LAKE, 0)
    documents = read_rows(fold.source / "documents.jsonl")
    doc_id = next(row["doc_id"] for row in documents if row["title"] == options.title)
    fold.hidden = {doc_id}
    for asks in options.asks:
        print(asks)
        with tempfile.TemporaryDirectory() as scratch:
            data = fold.write(Path(scratch, "data"), NO_TEXT)
            settings = tomllib.loads((data / "veriroute.toml").read_text(encoding="utf-8"))
            settings["agents"] = {"expert": {"trusted": True, "asks": asks}}
            with closing(Site(data.parent, settings | {"gateway": {"port": 0}})) as site:
                site.settle()
                site.resume()
                with chromium() as browser:
                    review(site, Desk(browser, site), fold, doc_id)


if __name__ == "__main__":
    main()
