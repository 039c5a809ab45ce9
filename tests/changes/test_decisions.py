"""Verdicts, corrections and rulings outlive edits, absences and changes of staff."""

from contextlib import closing

import pytest

from tests.changes.project import EXPERT, TEXT, mentions
from tests.gateway.site import Gateway, answer, claim
from tests.ingest.folders import doc, write
from tests.support.processes import eventually
from veriroute.errors import VerirouteError
from veriroute.resolver.tables import AUDITS, current_totals


@pytest.fixture
def reviewed(project):
    """The expert has accepted the first Bob and rejected the second."""
    project.configure(EXPERT + "max_open = 9\n").write(d=TEXT).run()
    with project.served() as site:
        expert = site.agent()
        for task in claim(expert, count=9):
            answer(expert, task, task["start"] < 20).raise_for_status()
    return project


def decided(project):
    return [(f["value"], f["accepted"], f["basis"]) for f in project.facts() if f["verdicts"]]


def rule(operator, fact, verdict, **more):
    place = f"facts/{fact['id']}/ruling?doc_id={fact['doc_id']}"
    return operator.put(place, json={"verdict": verdict, **more})


def detached(project):
    with project.opened() as home:
        return current_totals(home.view).set_aside


@pytest.mark.parametrize("in_two_steps", [False, True])
def test_verdicts_and_a_ruling_follow_an_added_space(reviewed, in_two_steps):
    oslo = reviewed.facts()[1]
    with reviewed.served() as site:
        rule(site.operator, oslo, False).raise_for_status()
    before, paid = decided(reviewed), reviewed.status()["agents"]["expert"]["paid"]
    assert before == [
        ("Bob", True, "trusted"),
        ("Oslo", False, "override"),
        ("Bob", False, "trusted"),
    ]
    if in_two_steps:  # the extractors are run again only later
        write(reviewed.data / "documents.jsonl", doc("d", f" {TEXT}"))
        reviewed.run(code=3)
    reviewed.write(d=f" {TEXT}").run()
    expert = reviewed.status()["agents"]["expert"]
    assert (decided(reviewed), expert["paid"], expert["offered"]) == (before, paid, 0)
    with reviewed.served() as site:
        told = site.operator.get(f"facts/{oslo['id']}", params={"doc_id": "d"}).json()
    assert told["explanation"]["fact"]["start"] == oslo["start"] + 1


def test_a_verdict_whose_place_is_in_doubt_is_counted_and_asked_again(reviewed):
    reviewed.write(d=f"{TEXT} So Oslo, and then Bob left for Bergen.").run()
    assert [fact["start"] for fact in reviewed.facts() if fact["value"] == "Bob"] == [8, 30, 69]
    assert [entry for entry in decided(reviewed) if entry[0] == "Bob"] == [("Bob", True, "trusted")]
    assert (detached(reviewed), reviewed.status()["agents"]["expert"]["offered"]) == (1, 3)
    reviewed.write(d=TEXT).run()
    assert (detached(reviewed), reviewed.status()["agents"]["expert"]["offered"]) == (0, 0)


def test_verdicts_wait_for_a_document_that_has_left(reviewed):
    before = decided(reviewed)
    reviewed.write(other="Nothing here, says Oslo.").run()
    assert {fact["doc_id"] for fact in reviewed.facts()} == {"other"}
    reviewed.write(d=f"At noon {TEXT}").run()
    assert decided(reviewed) == before


@pytest.mark.parametrize("meanwhile", [{"d": f"At noon {TEXT}"}, {"other": "Nothing."}])
def test_an_open_task_is_not_set_twice_and_its_late_verdict_counts(project, meanwhile):
    project.configure(EXPERT + "max_open = 9\n").write(d=TEXT).run()
    with project.served() as site:
        tasks = claim(site.agent(), count=9)
    project.write(**meanwhile).run()
    assert project.status()["agents"]["expert"]["offered"] == 0
    with project.served() as site:
        for task in tasks:
            answer(site.agent(), task, True).raise_for_status()
    project.write(d=f"At noon {TEXT}").run()
    assert len(decided(project)) == len(tasks) == project.status()["agents"]["expert"]["paid"]


def test_two_corrections_to_one_value_are_undone_apart_and_outlive_an_edit(project):
    def corrected():
        return [(f["start"], f["accepted"]) for f in project.facts() if f["value"] == "Ada"]

    project.configure(EXPERT + "max_open = 9\n").write(d=TEXT).run()
    with project.served() as site:
        first, second = (t for t in claim(site.agent(), count=9) if t["value"] == "Bob")
        for task in (first, second):
            answer(site.agent(), task, False, correction={"value": "Ada"}).raise_for_status()
        answer(site.agent(), first, None, retract={"value": "Ada"}).raise_for_status()
    assert corrected() == [(0, True)]
    for start in (3, 6):
        project.write(d="So " * (start // 3) + TEXT).run()
        assert corrected() == [(start, True)]
    with project.served() as site:
        answer(site.agent(), second, None, retract={"value": "Ada"}).raise_for_status()
    assert corrected() == []


def test_a_verdict_and_a_correction_stay_with_an_item_that_changes(project):
    def extract(**more):
        pen, ink = {"name": "Pen", "qty": 1, "sku": "P"}, {"name": "Ink", "qty": 1, "sku": "I"}
        for system, qty in (("a", 1), ("b", 7)):
            row = {"doc_id": "d", "output": {"lines": [pen | more | {"qty": qty}, ink]}}
            write(project.data / f"extractions/{system}.jsonl", row)
        project.run()
        items = {f["item"]: f["value"] for f in project.facts() if f["attribute"] == "lines.name"}
        judged = (f for f in project.facts() if f["verdicts"])
        return {f["id"]: (items[f["item"]], f["value"], f["accepted"]) for f in judged}

    write(project.data / "documents.jsonl", doc("d", "Pen, 4 of P. Ink, 1 of I."))
    project.configure(EXPERT + "max_open = 9\n")
    extract()
    with project.served() as site:
        task = next(t for t in claim(site.agent(), count=9) if t["attribute"] == "lines.qty")
        answer(site.agent(), task, False, correction={"value": "4"}).raise_for_status()
    before, after = extract(), extract(colour="red")
    assert ("Pen", "4", True) in before.values()
    assert sorted(before.values()) == sorted(after.values())
    assert before.keys().isdisjoint(after)


def test_collected_verdicts_follow_their_words(project):
    rows = [row | {"verdict": row["start"] < 20} for row in mentions("d", TEXT, ["Bob"])]
    write(project.data / "verdicts/expert.jsonl", *rows)
    project.configure(EXPERT + "capacity = 0\n").write(d=TEXT).run()
    project.write(other="Nothing.").run(code=3)
    project.write(d=TEXT.replace("met", "first met")).run()
    assert decided(project) == [("Bob", True, "trusted"), ("Bob", False, "trusted")]


@pytest.mark.parametrize("staff", ["", "[agents.renamed]\ntrusted = true\n"])
def test_decisions_keep_their_trust_when_their_agent_goes(reviewed, staff):
    before = decided(reviewed)
    reviewed.configure(staff).run()
    reviewed.write(d=f" {TEXT}").run()
    assert decided(reviewed) == before
    assert sum(agent["offered"] for agent in reviewed.status()["agents"].values()) == 0


def test_trust_is_withdrawn_only_on_purpose_and_the_run_says_what_changes(project):
    project.configure(EXPERT + "max_open = 9\n").write(d=TEXT, e=TEXT, f=TEXT)
    settings = project.data / "veriroute.toml"
    settings.write_text(settings.read_text().replace("audit_share = 0", "audit_share = 1"))
    project.run()
    undecided = [fact["accepted"] for fact in project.facts()]
    with project.served() as site:
        for task in claim(site.agent(), count=9):
            answer(site.agent(), task, False).raise_for_status()
    facts = project.facts()
    settled = sum(fact["basis"] == "trusted" for fact in facts)
    changed = sum(fact["accepted"] != was for fact, was in zip(facts, undecided, strict=True))
    with project.opened() as home:
        assert list(home.view.scan(AUDITS))
    with pytest.raises(VerirouteError, match="Write `trusted = false`"):
        project.configure("[agents.expert]\n").run()
    told = " ".join(project.configure("[agents.expert]\ntrusted = false\n").run().stderr.split())
    assert f"the {settled} facts that it settled, and {changed} of them go the other way" in told
    assert "Withdrawing" not in project.configure().run().stderr
    assert "trusted" not in {fact["basis"] for fact in project.facts()}
    with project.opened() as home:
        assert list(home.view.scan(AUDITS)) == []


def test_a_fact_keeps_its_rulings_and_none_is_overwritten_unseen(project):
    project.write(d=TEXT).run()
    fact = project.facts()[0]
    with project.served() as site:
        ann, bo = (site.client(site.token("operator", person=name)) for name in ("Ann", "Bo"))

        def history():
            told = ann.get(f"facts/{fact['id']}", params={"doc_id": "d"}).json()
            return [(ruling["person"], ruling["verdict"]) for ruling in told["rulings"]]

        for verdict in (True, True, False):
            rule(ann, fact, verdict).raise_for_status()
        eventually(lambda: len(history()) == 2)
        refusal = rule(bo, fact, True, seen=1)
        assert (refusal.status_code, "Ann has rejected" in refusal.text) == (409, True)
        rule(bo, fact, True, seen=2).raise_for_status()
        eventually(lambda: len(history()) == 3)
        assert history() == [("Ann", True), ("Ann", False), ("Bo", True)]
    assert decided(project) == [("Bob", True, "override")]


def test_of_two_rulings_at_one_moment_the_second_is_refused(project):
    project.write(d=TEXT).run()
    with closing(Gateway(project.opened())) as site:
        for verdict in (True, False):
            rule(site.client(site.token("operator")), project.facts()[0], verdict)
    assert "another operator ruled first" in " ".join(project.run(code=3).stderr.split())
    assert decided(project) == [("Bob", True, "override")]
