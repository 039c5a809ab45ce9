from contextlib import closing

import pytest

from tests.gateway.site import Site, doubtful, lakes, quick_settings
from veriroute.messages.records import RECORDS

PIKE = {"attribute": "fish", "value": "pike"}


def report(doc_id="stored", system="rules", **value):
    return {"reports": [{"system": system, "doc_id": doc_id, "extractions": [PIKE, PIKE | value]}]}


@pytest.fixture(scope="module")
def resting(tmp_path_factory):
    with closing(Site(tmp_path_factory.mktemp("site"), quick_settings())) as site:
        site.post(doubtful("stored", "🐟 pike", "pike"))
        site.settle()
        yield site


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ({"documents": [{"doc_id": 1.5, "text": ""}]}, "$.documents[0].doc_id"),
        ({"documents": [{"doc_id": "a\n1", "text": ""}]}, "documents[0]: `doc_id` holds a control"),
        ({"documents": [{"doc_id": 1, "text": "", "title": "t" * 2001}]}, "the limit is 2,000"),
        ({"document": []}, "unknown field `document`"),
        (report(start=2), "reports[0].extractions[1]: give both"),
        (
            report(start=3, end=7),
            "extractions[1]: the offsets 3 to 7 miss 'pike': they count UTF-16",
        ),
        (report(attribute=" "), "extractions[1]: `attribute` is empty"),
        (lakes(1) | report("d000", start=0, end=4), "the text there is 'Lake'"),
        (
            {"gold": [{"doc_id": "stored", "values": [PIKE | {"start": 0, "end": 4}]}]},
            "gold[0].val",
        ),
        ({"finished": [" "]}, "finished: `system` is empty"),
        ({"deletions": ["x"] * 10_001}, "length <= 10000 - at `$.deletions`"),
        (b'{"documents": [{"doc_id": "a", "text": "\\ud800"}]}', "body: "),
        (b'{"documents": [{"doc_id": "a", "text": "\xff"}]}', "body: "),
        (b'{"documents": ' + b"[" * 5000, "$.documents[0]"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_request_is_refused_whole_and_names_the_place(resting, body, cause):
    given = {"content" if isinstance(body, bytes) else "json": body}
    reply = resting.producer.post("records", **given)
    assert reply.status_code == 422
    assert cause in reply.json()["detail"]
    assert resting.home.backend.lag("ingest", [RECORDS]) == 0


def test_acknowledged_records_wait_for_the_services_and_a_number_is_the_same_id(start):
    site = start()
    site.pause()
    site.post(report("7"))
    site.post({"documents": [{"doc_id": 7, "text": "pike and perch"}]})
    site.post({"gold": [{"doc_id": 7, "values": [{"attribute": "fish", "value": "perch"}]}]})
    site.settle()
    outcomes = {(f["doc_id"], f["value"], f["accepted"], f["basis"]) for f in site.facts()}
    assert outcomes == {("7", "pike", False, "gold"), ("7", "perch", True, "gold")}
    site.post({"deletions": [7]})
    site.settle()
    assert site.facts() == []


def test_report_is_not_checked_against_text_that_a_queued_revision_replaces(start):
    site = start(doubtful("d", "pike", "pike"))
    site.settle()
    revised = doubtful("d", "a big pike", "pike")
    site.post({"documents": revised["documents"]})
    site.post({"reports": revised["reports"]})
    site.settle()
    assert [fact["start"] for fact in site.facts()] == [6]


def test_system_that_ignores_offsets_may_miscount_them(start):
    site = start(systems={"llm": {"ignore_offsets": True}})
    site.post(
        {"documents": [{"doc_id": "d", "text": "a pike"}]} | report("d", "llm", start=0, end=4)
    )
    site.settle()
    assert [(fact["value"], fact["start"]) for fact in site.facts()] == [("pike", None)]


def test_silence_of_a_finished_system_is_a_vote(start):
    agreed = lakes(1)
    agreed["reports"][1]["extractions"] = agreed["reports"][0]["extractions"]
    site = start(agreed)
    site.post(
        {"documents": [{"doc_id": "d", "text": "pike"}], "finished": ["tagger"]} | report("d")
    )
    site.settle()
    [fact] = site.facts(doc_id="d")
    found = site.operator.get(f"facts/{fact['id']}", params={"doc_id": "d"}).json()
    votes = {vote["system"]: vote["voted"] for vote in found["explanation"]["votes"]}
    assert votes == {"rules": True, "tagger": False}


def test_objects_triples_and_typed_values_need_no_text(start):
    site = start()
    triple = {"subject": "Ada", "attribute": "age", "value": 36, "confidence": 0.4}
    reports = [
        {"system": name, "doc_id": "d", "output": {"items": [{"qty": 2}]}, "extractions": [triple]}
        for name in ("a", "b")
    ]
    site.post({"documents": [{"doc_id": "d"}], "reports": reports})
    site.settle()
    found = {(f["subject"], f["attribute"], f["value"], len(f["systems"])) for f in site.facts()}
    assert found == {(None, "items.qty", "2", 2), ("Ada", "age", "36", 2)}
