from contextlib import closing

import pytest

from tests.gateway.site import Site, answer, claim_one, doubtful, lakes, quick_settings, totals

FISH = ("pike", "perch", "ＲＯＡＣＨ")
TEXT = " ".join(FISH)


@pytest.fixture(scope="module")
def stocked(tmp_path_factory):
    """Seven documents, each with three candidates, of which gold accepts the first."""
    values = [
        {
            "attribute": "fish",
            "value": name,
            "start": (at := TEXT.index(name)),
            "end": at + len(name),
        }
        for name in FISH
    ]
    ids = [f"a/{n}?#" for n in range(7)]
    with closing(Site(tmp_path_factory.mktemp("site"), quick_settings())) as site:
        site.post(
            {
                "documents": [{"doc_id": i, "text": TEXT, "title": f"Loch {i[2]}x"} for i in ids],
                "reports": [{"system": "rules", "doc_id": i, "extractions": values} for i in ids],
                "gold": [{"doc_id": i, "values": values[:1]} for i in ids],
            }
        )
        site.settle()
        yield site


@pytest.mark.parametrize(
    ("query", "count"),
    [
        ({"show": "accepted"}, 7),
        ({"show": "rejected"}, 14),
        ({"show": "disputed"}, 0),
        ({"q": "roach"}, 7),
        ({"q": "PERCH 3x"}, 1),
        ({"attribute": "depth"}, 0),
        ({"doc_id": "a/2?#"}, 3),
        ({"basis": "gold", "system": "rules", "sort": "-confidence"}, 21),
        ({"basis": "votes"}, 0),
        ({"system": "rule"}, 0),
    ],
)
def test_search_filters(stocked, query, count):
    assert len(stocked.facts(**query)) == count


def test_a_fact_that_a_verdict_on_another_decided_says_so(start):
    site = start(totals("d", 10, 70))
    client = site.agent()
    answer(client, claim_one(client), True)
    site.settle()
    [loser] = site.facts("rejected")
    found = site.operator.get(f"facts/{loser['id']}", params={"doc_id": "d"}).json()
    assert "after a verdict on its rival" in found["explanation"]["grounds"]


def test_cursor_goes_on_over_http_and_an_invented_one_is_refused(stocked):
    first = stocked.operator.get("facts", params={"limit": 5}).json()
    rest = stocked.operator.get("facts", params={"cursor": first["next"]}).json()
    assert (len(first["facts"]), len(rest["facts"]), rest["next"]) == (5, 2, None)
    assert first["total"] == rest["total"] == 7
    for query in ({"cursor": "nonsense"}, {"cursor": first["next"], "sort": "confidence"}):
        assert stocked.operator.get("facts", params=query).status_code == 422


def test_ruling_outranks_gold_until_it_is_lifted(start):
    labelled = lakes(1) | {"gold": [{"doc_id": "d000", "values": []}]}
    site = start(labelled, attributes={"fish": {"labelled": True}})
    site.settle()
    path = f"facts/{site.facts()[0]['id']}/ruling?doc_id=d000"
    for verdict, outcome in [(True, (True, "override")), (None, (False, "gold"))]:
        site.operator.put(path, json={"verdict": verdict, "person": "Olga"}).raise_for_status()
        site.settle()
        [fact] = site.facts()
        assert (fact["accepted"], fact["basis"]) == outcome
        assert fact["verdicts"][0]["person"] == "Olga"


def test_ruling_needs_a_candidate_of_that_document(start):
    gold = [{"doc_id": "d", "values": [{"attribute": "fish", "value": "eel"}]}]
    site = start(doubtful("d", "pike, eel", "pike") | {"gold": gold})
    site.settle()
    ids = {fact["value"]: fact["id"] for fact in site.facts()}
    for fact_id, doc_id, status in [
        (ids["pike"], "e", 404),
        ("0", "d", 404),
        (ids["eel"], "d", 409),
    ]:
        reply = site.operator.put(
            f"facts/{fact_id}/ruling?doc_id={doc_id}", json={"verdict": False}
        )
        assert reply.status_code == status
    assert site.operator.get(f"facts/{ids['eel']}?doc_id=d").json()["marked"] == "eel"
