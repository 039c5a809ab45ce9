import shutil
from contextlib import closing
from random import Random

import pytest

from tests.changes.project import files_holding
from tests.queries.happenings import ATTRIBUTES, VALUES, document, gone, happening
from veriroute.queries.search import Search
from veriroute.resolver.tables import CASES
from veriroute.runtime.home import INDEX_FILE
from veriroute.runtime.index import FactIndex


def values(index, text):
    return {fact.value for fact in Search("all", text).page(index, None, 100).facts}


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("neuchatel", {"Neuchâtel"}),
        ("NEUCHA\u0302TEL", {"Neuchâtel"}),
        ("lodz", {"Łódź"}),
        ("see", {"Bodensee"}),
        ("ns", {"Bodensee"}),
        ("湖", {"琵琶湖"}),
        ("滋賀", {"滋賀県"}),
        ("滋県", set()),
        ("ｶﾞｽ", {"ガス"}),
        ("カス", {"カス"}),
        ('"5%" rul', {'the "5%" rule'}),
        ("name 湖", {"琵琶湖"}),
        ("place 湖", set()),
        ("d-1", {"Bodensee"}),
        *[(text, set()) for text in ("a* OR NEAR(", "b_d", "'; DROP TABLE facts", "x\0yz")],
    ],
)
def test_words_are_found_as_people_type_them(home, resolver, text, found):
    resolver.send(document("d", VALUES, [0.9] * len(VALUES)))
    assert values(home.index, text) == found


def every_page(index, search, limit, few):
    pages = [search.page(index, None, limit, few)]
    while pages[-1].next:
        assert len(pages[-1].facts) == limit
        pages.append(search.page(index, pages[-1].next, limit, few))
        assert pages[-1].facts
    return pages


def by_reading_everything(home, search):
    def matches(fact):
        shown = {"accepted": fact.accepted, "rejected": not fact.accepted, "all": True}
        return (
            shown.get(search.show, fact.basis == "disputed")
            and search.text in fact.value
            and search.attribute in (None, fact.attribute)
            and search.doc_id in (None, fact.doc_id)
            and search.basis in (None, fact.basis)
            and search.system in (None, *fact.systems)
        )

    facts = [fact for _, case in home.view.scan(CASES) for fact in case.facts() if matches(fact)]
    if search.sort == "document":
        return sorted(facts, key=lambda fact: (fact.doc_id, fact.attribute, fact.id))
    return sorted(facts, key=lambda f: (f.confidence, f.id), reverse=search.sort[0] == "-")


@pytest.mark.parametrize("seed", range(4))
def test_after_any_history_the_pages_are_those_of_reading_everything(home, resolver, seed):
    random, found = Random(seed), 0
    for _ in range(40):
        resolver.send(*(happening(random) for _ in range(random.randrange(1, 5))))
        for few in (0, 3, 1000):
            search = Search(
                show=random.choice(["accepted", "rejected", "disputed", "all", "all"]),
                text=random.choice(["", "", "", "see", "湖", "ns"]),
                attribute=random.choice([None, None, *ATTRIBUTES]),
                doc_id=random.choice([None, None, None, "d1"]),
                basis=random.choice([None, None, None, "votes", "trusted"]),
                system=random.choice([None, None, "b"]),
                sort=random.choice(["document", "confidence", "-confidence"]),
            )
            pages = every_page(home.index, search, random.randrange(1, 4), few)
            expected = by_reading_everything(home, search)
            assert [fact for page in pages for fact in page.facts] == expected
            capped = bool(search.text or search.doc_id) and len(expected) > few
            assert (pages[0].total, pages[0].exact) == (
                few if capped else len(expected),
                not capped,
            )
            found += len(expected)
    assert found > 50


def test_an_index_from_another_home_is_built_again(home, resolver, tmp_path):
    resolver.send(document("d", ["Bodensee"], [0.9]))
    assert values(home.index, "") == {"Bodensee"}
    home.index.scrub()
    with type(home)(tmp_path / "other", home.settings) as other:
        shutil.copy(home.folder / INDEX_FILE, other.folder)
        assert values(other.index, "see") == values(other.index, "") == set()


def test_an_index_without_a_file_has_the_same_facts(home, resolver):
    resolver.send(document("d", ["Bodensee"], [0.9]))
    with closing(FactIndex(home.view, None)) as index:
        assert values(index, "see") == {"Bodensee"}


@pytest.mark.parametrize("built_with_them", [True, False])
def test_an_sqlite_without_trigrams_finds_the_same(home, resolver, monkeypatch, built_with_them):
    def found(knows_trigrams):
        monkeypatch.setattr("veriroute.runtime.index.sqlite_knows_trigrams", lambda: knows_trigrams)
        with closing(FactIndex(home.view, home.folder / INDEX_FILE)) as index:
            assert index.scrub()
            return values(index, "see") | values(index, "chat")

    resolver.send(document("d", ["Bodensee", "Łódź"], [0.9, 0.9]))
    assert found(built_with_them) == {"Bodensee"}
    resolver.send(gone("d"), document("e", ["Neuchâtel"], [0.9]))
    assert found(False) == found(True) == {"Neuchâtel"}


def test_a_scrub_leaves_not_even_pieces_of_a_deleted_value(home, resolver):
    resolver.send(document("d", ["Bodensee"], [0.9]), document("e", ["Łódź"], [0.9]))
    assert values(home.index, "see") == {"Bodensee"}
    assert all(files_holding(home.folder, piece) for piece in ("Bodensee", "nse"))
    resolver.send(gone("d"))
    assert home.index.scrub()
    content = b"".join(path.read_bytes() for path in home.folder.glob(f"{INDEX_FILE}*"))
    assert (b"nse" in content, b"lodz" in content) == (False, True)
