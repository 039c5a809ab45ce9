"""Originals over HTTP: who may send and see them, and what a new one does to an answer."""

from contextlib import closing

import pytest

from tests.gateway.site import Site, answer, claim_one, quick_settings, totals
from tests.originals.files import image_bytes, pdf_bytes
from tests.support.processes import eventually

PARTS = ("original", "original/pages/1", "original/pages/1/words")
SCRIPTED = pdf_bytes([["Total 10"]], "/AA<</O<</S/JavaScript/JS(alert)>>>>")


@pytest.fixture
def site(tmp_path):
    agents = {"expert": {"trusted": True}, "other": {"categories": ["none"]}}
    settings = quick_settings(agents) | {"ingest": {"grace": 0.05, "ocr": False}}
    with closing(Site(tmp_path, settings)) as site:
        yield site


def put(site, content, client=None):
    return (client or site.producer).put("original", params={"doc_id": "d"}, content=content)


def statuses(client, prefix="", **params):
    return {client.get(prefix + part, params=params).status_code for part in PARTS}


def test_pages_go_only_to_an_operator_or_the_holder_of_a_task_and_go_with_a_deletion(site):
    assert put(site, SCRIPTED).status_code == 202
    site.post(totals("d", "10", "70", text=""))
    expert = site.agent()
    task = claim_one(expert)
    own = f"tasks/{task['id']}/"
    assert statuses(expert, own) == statuses(site.operator, doc_id="d") == {200}
    image = expert.get(own + PARTS[1])
    assert (image.headers["content-type"], image.content[:2]) == ("image/jpeg", b"\xff\xd8")
    assert b"alert" not in image.content
    words = expert.get(own + PARTS[2]).json()["words"]
    assert [word["text"] for word in words] == ["Total", "10"]
    assert words[1]["box"] in [fact["box"] for fact in site.facts()]
    assert {expert.get(f"{own}original/pages/{n}").status_code for n in (-1, 0, 2)} == {404}

    assert statuses(site.client(), own) == statuses(site.client(), doc_id="d") == {401}
    assert statuses(expert, doc_id="d") == statuses(site.producer, doc_id="d") == {403}
    assert statuses(site.agent("other"), own) == {404}
    assert put(site, SCRIPTED, expert).status_code == 403
    answer(expert, task, True).raise_for_status()
    eventually(lambda: statuses(expert, own) == {409}, "the end of access")

    site.post({"deletions": ["d"]})
    site.settle()
    assert statuses(site.operator, doc_id="d") == {404}
    assert not list(site.home.folder.rglob("documents/*/*/*"))


def test_a_bad_file_is_refused_and_a_link_is_only_passed_on(site):
    refused = put(site, b"%PDF-1.4 and no more")
    assert refused.status_code == 422
    assert "the original of document 'd' is damaged" in refused.json()["detail"].replace('"', "'")
    assert put(site, bytes(25 << 20)).status_code == 413
    for source in ("javascript:alert(1)", "scans/a.pdf"):
        posted = {"documents": [{"doc_id": "d", "source": source}]}
        assert site.producer.post("records", json=posted).status_code == 422
    site.post({"documents": [{"doc_id": "d", "source": "https://127.0.0.1/d.pdf"}]})
    site.settle()
    summary = site.operator.get("original", params={"doc_id": "d"}).json()
    assert (summary["link"], summary["pages"]) == ("https://127.0.0.1/d.pdf", [])


def test_without_a_text_a_new_original_has_an_answer_asked_again(site):
    put(site, image_bytes("10")).raise_for_status()
    site.post(totals("d", "10", "70", text=""))
    expert = site.agent()
    first = claim_one(expert)
    answer(expert, first, True).raise_for_status()
    put(site, image_bytes("10")).raise_for_status()
    site.settle()
    assert site.account().offered == 0
    site.resume()
    put(site, image_bytes("70")).raise_for_status()
    assert claim_one(expert)["id"] != first["id"]
