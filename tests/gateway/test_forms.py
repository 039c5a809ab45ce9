"""A document as a form: what it shows to whom, and what its answer records."""

import msgspec
import pytest
from msgspec.structs import replace

from tests.gateway.site import EXPERT, claim, invoice, lakes, spans, vendors
from tests.support.processes import eventually
from veriroute.queries.form import form_of
from veriroute.resolver.tables import CASES

LAMP = {"name": "Lamp", "qty": 2, "price": 40}
CHAIR = {"name": "<b>Chair</b>", "qty": 2, "price": 240}


def held_form(client, doc_id="d", count=99):
    tasks = eventually(lambda: claim(client, by_document=True, count=count, doc_id=doc_id))
    body = {"doc_id": doc_id, "tasks": [task["id"] for task in tasks]}
    return client.post("form", json=body).raise_for_status().json()


def operators_form(site):
    eventually(site.facts)
    return site.operator.post("form", json={"doc_id": "d"}).raise_for_status().json()


def shown(cell):
    return [one["value"] for one in cell["options"] if one["spots"][0]["id"] in cell["chosen"]]


def confirmed(form, typed=(), **more):
    """The answer that all is as shown, but for the values that are `typed`, by attribute."""
    rows = [row for table in form["tables"] for row in table["rows"]]
    left_out, cells = {row["item"] for row in rows if not row["kept"]}, []
    for cell in form["cells"]:
        own = [{"value": value} for name, value in typed if name == cell["attribute"]]
        right = [] if own or cell["item"] in left_out else cell["chosen"]
        facts = [spot["id"] for option in cell["options"] for spot in option["spots"]]
        said = {"right": right, "wrong": [f for f in facts if f not in right], "typed": own}
        cells.append({k: cell[k] for k in ("id", "attribute", "item", "single", "tasks")} | said)
    about = {key: form[key] for key in ("doc_id", "revision", "rulings")}
    cells = [cell | {"whole": True} for cell in cells]
    return about | {"id": "an-answer", "cells": cells, "lines": rows} | more


def test_a_form_has_every_field_and_line_in_the_systems_order(start):
    form = operators_form(start(invoice()))
    [table], cells = form["tables"], {cell["id"]: cell for cell in form["cells"]}
    names = [cells[part]["attribute"] if part in cells else "items" for part in form["order"]]
    assert names == ["shop", "items", "tax", "total"]
    assert table["columns"] == ["items.name", "items.qty", "items.price"]
    assert [row["kept"] for row in table["rows"]] == [True, True, False]
    assert [shown(cell) for cell in form["cells"] if not cell["item"]] == [["Avel"], ["560"], []]


def test_near_equal_options_have_their_differences_marked(start):
    records = invoice()
    records["reports"][2]["output"]["shop"] = "Anvel"
    [shop] = (cell for cell in operators_form(start(records))["cells"] if "Avel" in shown(cell))
    marked = {option["value"]: "".join(option["parts"][1::2]) for option in shop["options"]}
    assert marked == {"Avel": "", "Anvel": "n"}
    assert all("".join(option["parts"]) == option["value"] for option in shop["options"])


@pytest.mark.parametrize("asks", ["choice", "yes-no"])
def test_confirming_settles_what_was_shown_whatever_systems_say_later(start, asks):
    site = start(invoice(), agents={"expert": EXPERT | {"asks": asks, "capacity": 2}})
    site.await_offers(2)
    client = site.agent(person="Ann")
    answer = confirmed(held_form(client), [("shop", "AVEL"), ("total", "560.00")])
    client.post("form/answer", json=answer).raise_for_status()
    eventually(lambda: site.account().answered == 2)
    later = invoice()
    for report in later["reports"]:
        report["output"] |= {"tax": 5, "items": invoice()["reports"][2]["output"]["items"]}
    site.post(later)
    site.settle()
    assert site.output() == {"shop": "AVEL", "items": [LAMP, CHAIR], "tax": None, "total": 560}
    assert {fact["basis"] for fact in site.facts()} == {"trusted"}
    assert site.home.view.get(CASES, "d").readiness.ready


@pytest.mark.parametrize("asks", ["choice", "yes-no"])
def test_two_spellings_are_joined_from_a_form_whichever_was_filled_in(start, asks):
    site = start(vendors(), agents={"expert": EXPERT | {"asks": asks}})
    [task] = eventually(lambda: [one for one in site.assignments() if one.alike])
    client = site.agent()
    form = held_form(client, task.doc_id)
    assert [cell["alike"] for cell in form["cells"]] == [["Helios Energie GmbH", "Helios Energie"]]
    answer = confirmed(form)
    answer["cells"][0]["same"] = "Helios Energie GmbH"
    client.post("form/answer", json=answer).raise_for_status()
    site.settle()
    assert {(f["value"], f["accepted"]) for f in site.facts()} == {("Helios Energie GmbH", True)}
    assert [fact["basis"] for fact in site.facts(doc_id=task.doc_id)] == ["trusted"]


def test_an_empty_field_that_others_fill_is_a_doubt_of_the_form(start):
    records = {"documents": [], "reports": []}
    for number in range(30):
        output = {"shop": f"Shop {number}"} | ({"total": 10 + number} if number else {})
        records["documents"].append({"doc_id": number, "text": f"Shop {number}: {10 + number}"})
        records["reports"] += [{"system": s, "doc_id": number, "output": output} for s in "abc"]
    site = start(records, agents={"expert": EXPERT | {"asks": "choice"}})
    eventually(lambda: any(task.blank for task in site.assignments()))
    client = site.agent()
    form = held_form(client, "0")
    assert [bool(cell["tasks"]) for cell in form["cells"] if not cell["options"]] == [True]
    client.post("form/answer", json=confirmed(form, [("total", "10")])).raise_for_status()
    site.settle()
    assert str(site.output("0")["total"]) == "10"


def test_questions_on_spans_are_in_reading_order(start):
    fish = ["pike", "carp", "tench", "bream", "roach", "rudd"]
    site = start(spans(" and ".join(fish), sorted(fish), []))
    site.await_offers(6)
    assert [one["options"][0]["value"] for one in held_form(site.agent())["questions"]] == fish


def test_a_revised_answer_takes_the_place_of_the_first(start):
    site = start(invoice(), agents={"expert": EXPERT | {"asks": "choice"}})
    client = site.agent()
    form = held_form(client)
    first = confirmed(form, [("tax", "5")])
    first["lines"] = [*first["lines"], {"item": "new", "kept": True, "added": True}]
    first["cells"].append({"id": "n", "attribute": "items.name", "item": "new"})
    first["cells"][-1]["typed"] = [{"value": "Ink"}]
    for number in (1, 2):
        client.post("form/answer", json=first | {"number": number}).raise_for_status()
        assert [line["name"] for line in site.output()["items"]][2:] == ["Ink"]
    client.post("form/answer", json=confirmed(form, number=3)).raise_for_status()
    site.settle()
    assert site.output() == {"shop": "Avel", "items": [LAMP, CHAIR], "tax": None, "total": 560}


def test_an_untrusted_agent_learns_nothing_of_gold_or_answers_from_the_form(start):
    records = invoice()
    records["gold"] = [{"doc_id": "d", "output": {"shop": "Secret", "total": 1760, "items": []}}]
    site = start(records, agents={"expert": EXPERT, "crowd": {"capacity": 0}})
    site.post(invoice("unlabelled"))
    eventually(lambda: site.facts(doc_id="d"))
    ink = {"says": "missing", "cells": {"items.name": "Ink"}}
    corrections = {"values": [{"attribute": "tax", "value": "47"}], "lines": [ink]}
    site.operator.post("corrections?doc_id=d", json=corrections).raise_for_status()
    site.settle()

    def seen_by(agent, doc_id):
        case = site.home.view.get(CASES, doc_id)
        [shop] = (one.id for one in case.scored.tally.candidates if one.value == "Avel")
        task = replace(site.assignments()[0], agent=agent, candidate=shop, members={})
        form = msgspec.to_builtins(form_of(site.home, case, [task]))
        cells = [([one["value"] for one in c["options"]], shown(c)) for c in form["cells"]]
        return cells, [row["kept"] for row in form["tables"][0]["rows"]], form["rulings"]

    assert seen_by("crowd", "d") == seen_by("crowd", "unlabelled")
    assert seen_by("expert", "d") != seen_by("expert", "unlabelled")


def test_an_agent_reaches_only_the_documents_and_attributes_of_its_tasks(start):
    site = start(invoice(), agents={"expert": EXPERT | {"attributes": ["total"]}})
    client = site.agent()
    form = held_form(client)
    site.post(lakes(1))
    eventually(lambda: site.facts(doc_id="d000"))
    tasks = [task for cell in form["cells"] for task in cell["tasks"]]
    assert {cell["attribute"] for cell in form["cells"] if not cell["locked"]} == {"total"}
    for body in ({"doc_id": "d"}, {"doc_id": "d000", "tasks": tasks}):
        assert client.post("form", json=body).status_code == 404
    for route in ("form/check", "form/answer"):
        assert client.post(route, json=confirmed(form, doc_id="d000")).status_code == 404
        assert site.producer.post(route, json=confirmed(form)).status_code == 403
    assert "does not answer for" in client.post("form/answer", json=confirmed(form)).text
    for task in tasks:
        client.post(f"tasks/{task}/release")
    eventually(lambda: client.post("form", json={"doc_id": "d", "tasks": tasks}).status_code == 409)


def test_a_slip_a_changed_text_and_another_operators_change_are_refused(start):
    site = start(invoice())
    form = operators_form(site)

    def refusal(**more):
        reply = site.operator.post("form/answer", json=confirmed(form, **more))
        return reply.status_code, reply.json().get("detail", "")

    assert "is not a valid" in refusal(typed=[("total", "56O")])[1]
    assert refusal(revision="earlier") == (409, "this document has changed since it was shown")
    assert refusal(person="Otto") == (202, "")
    assert refusal(id="another-one") == (409, "Otto has changed this document since it was shown")


def test_add_offers_only_this_kind_of_documents_attributes(start):
    records = invoice("other")
    for report in records["reports"]:
        report["output"] = {f"field_{number}_x": number for number in range(60)}
    site = start(records)
    site.post(invoice())
    site.settle()
    assert set(operators_form(site)["attributes"]) <= {"shop", "tax", "total"}
