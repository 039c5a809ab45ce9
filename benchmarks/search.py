"""Searches over 100,000 and a million facts, against reading every document."""

import argparse
import tempfile
import time
from itertools import count, cycle
from pathlib import Path
from statistics import median

from msgspec.structs import replace

from benchmarks.quality import DATA, LAKE, NO_TEXT, veriroute
from tests.support.bench import Bench
from tests.support.folds import Fold
from veriroute.cli.options import existing_home
from veriroute.messages.identity import digest, normal_form
from veriroute.queries.search import Search
from veriroute.resolver.service import Resolver
from veriroute.resolver.tables import CASES
from veriroute.runtime.home import INDEX_FILE, Home

RARE = "Neuchâtel"
SEARCHES = {
    "a rare word": Search("all", "neuchatel"),
    "a word of one lake": Search("all", "カスピ海"),
    "a common word": Search("all", "日本"),
    "a very common character": Search("all", "湖", sort="-confidence"),
    "the least sure accepted": Search(sort="confidence"),
    "the surest of a system": Search("all", system="{system}", sort="-confidence"),
    "an attribute, sorted": Search(attribute="所在地", sort="confidence"),
    "the disputed": Search("disputed"),
}


def copies(originals):
    """The scored lakes under new ids. Three of the first thousand have the rare word."""
    for number, scored in zip(count(), cycle(originals)):
        doc_id = f"{number:07}"
        candidates = [replace(c, id=digest(doc_id, c.id)) for c in scored.tally.candidates]
        if number in (100, 500, 900):
            candidates[0].value = RARE
        tally = replace(scored.tally, doc_id=doc_id, candidates=candidates, gold=None)
        yield replace(scored, doc_id=doc_id, tally=replace(tally, collected=[], unfound=[]))


def seconds(call, times=1):
    spent = []
    for _ in range(times):
        started = time.process_time()
        call()
        spent.append(time.process_time() - started)
    return median(spent)


def scan(home, word):
    """What a search without an index does."""
    facts = (fact for _, case in home.view.scan(CASES) for fact in case.facts())
    return [f for f in facts if word in normal_form(f"{f.value} {f.attribute} {f.doc_id}")]


def filled(folder, lakes, originals, facts):
    home = Home(folder, lakes.settings)
    resolver = Bench(
        Resolver(home.settings, home.texts, lakes.models, publish_facts=False), home.backend
    )
    made, source = 0, copies(originals)
    while made < facts:
        resolver.send(*(batch := [next(source) for _ in range(20)]))
        made += sum(len(scored.priors) for scored in batch)
    building = seconds(lambda: Search().page(home.index, None, 1))
    size = (folder / INDEX_FILE).stat().st_size
    print(f"{made:,} facts: indexed in {building:.0f} CPU-s, {size / made:.0f} bytes each")
    return home


def main(data, scratch, sizes):
    folder = Fold(data / LAKE, 0).write(scratch / "data", NO_TEXT)
    veriroute("run", folder, "--until-idle", "--home", scratch / "lakes")
    with existing_home(scratch / "lakes", None) as lakes:
        originals = [case.scored for _, case in lakes.view.scan(CASES)]
        homes = [filled(scratch / str(size), lakes, originals, size) for size in sizes]
    for name, search in SEARCHES.items():
        if search.system:
            search = Search(**vars(search) | {"system": originals[0].tally.voters[0]})
        pages = [lambda h=home, s=search: s.page(h.index, None, 100) for home in homes]
        small, large = (1000 * seconds(page, 21) for page in pages)
        totals = " and ".join(f"{p.total:,}{'' if p.exact else '+'}" for p in (f() for f in pages))
        print(f"{name} ({totals}): {small:.1f} and {large:.1f} ms, {large / small:.1f} times")
    rare = SEARCHES["a rare word"]
    assert scan(homes[0], RARE.lower()) == rare.page(homes[0].index, None, 100).facts
    reading = seconds(lambda: scan(homes[-1], RARE.lower()))
    indexed = seconds(lambda: rare.page(homes[-1].index, None, 100), 21)
    print(f"the rare word by reading: {reading:.1f} s, {reading / indexed:,.0f} times as long")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=DATA)
    parser.add_argument("--sizes", nargs=2, type=int, default=[100_000, 1_000_000])
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        main(options.data, Path(scratch), options.sizes)
