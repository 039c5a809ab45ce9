"""To say once that two spellings are the same holds for every document, until it is undone."""

import json

import pytest

import veriroute
from tests.agents.test_spreadsheet import rows_of, save
from tests.answers.office import records
from tests.changes.project import Project, files_holding
from tests.gateway.site import answer, claim
from tests.support.folds import write_rows
from tests.support.processes import eventually
from tests.support.vendors import VENDOR_OF, VENDORS, invoices
from veriroute.messages.records import Deletion
from veriroute.messages.tasks import Same, Verdict
from veriroute.queries.aliases import standing_aliases

FULL, SHORT, NORTH = "Helios Energie GmbH", "Helios Energie", "Helios Energie Nord GmbH"
PREFERRED = {own[0] for own in VENDORS}
NO_MODEL = {"trainer": {"retrain": False}}


def read_as(*vendors):
    return {system: {"vendor": vendor} for system, vendor in zip("abc", vendors, strict=True)}


def fused(*documents, **settings):
    rows = [
        {"doc_id": str(number), "system": system, "output": output}
        for number, vendors in enumerate(documents)
        for system, output in read_as(*vendors).items()
    ]
    return veriroute.fuse(rows, settings=NO_MODEL | settings)


def vendors_in(result):
    return result.accepted.query("attribute == 'vendor'")["value"].tolist()


@pytest.fixture
def helios(office):
    readings = [(FULL, SHORT, SHORT)] * 4 + [(SHORT,) * 3, (NORTH,) * 3]
    posts = (records(f"d{n}", f"From {own[1]}.", read_as(*own)) for n, own in enumerate(readings))
    return office.send(*(record for post in posts for record in post))


def the_one_on_spellings(office):
    (task,) = (one for one in office.claim() if one.alike)
    return task


@pytest.mark.parametrize("asks", ["choice", "yes-no"])
def test_twenty_questions_leave_eight_vendors(office, asks):
    documents, extractions, truth = invoices(160)
    office.restart({"asks": asks, "capacity": 20, "max_open": 5})
    office.send(
        *(record for one in documents for record in records(one["doc_id"], one["text"], {})),
        *(
            r
            for one in extractions
            for r in records(one["doc_id"], None, {one["system"]: one["output"]})
        ),
    )
    while tasks := office.claim():
        office.send(*(clerks_word(task, truth) for task in tasks))
    found = {doc_id: office.output(doc_id)["vendor"] for doc_id in truth}
    assert found == {doc_id: own["vendor"] for doc_id, own in truth.items()}


def clerks_word(task, truth):
    if len(vendors := {VENDOR_OF[one] for one in task.alike}) == 1:
        return Verdict(agent="clerk", task=task.id, verdict=None, same=Same(preferred=min(vendors)))
    right = truth[task.doc_id][task.attribute]
    picked = [one.id for one in task.options if VENDOR_OF.get(one.value, one.value) == right][:1]
    verdict = bool(picked) or VENDOR_OF.get(task.value, task.value) == right
    return Verdict(agent="clerk", task=task.id, verdict=verdict, picked=picked or None)


def test_it_is_asked_once_and_outlasts_a_restart_but_not_its_document(helios):
    task = the_one_on_spellings(helios)
    assert task.alike == [FULL, SHORT]
    helios.answer(task, verdict=None, picked=None, same=Same()).restart()
    assert all(helios.output(f"d{n}")["vendor"] == FULL for n in range(5))
    assert not any(one.alike for one in helios.claim())
    (alias,) = standing_aliases(helios.home)
    assert (alias.preferred, alias.spellings, alias.doc_id) == (FULL, [SHORT], task.doc_id)
    helios.send(Deletion(doc_id=task.doc_id))
    assert (standing_aliases(helios.home), helios.output("d4")["vendor"]) == ([], SHORT)


def test_an_ordinary_answer_ends_the_asking_and_joins_nothing(helios):
    task = the_one_on_spellings(helios)
    later = helios.answer(task, pick=FULL).claim()
    assert [one.alike for one in later if one.doc_id < "d4"] == [[]] * 3
    assert helios.output("d4")["vendor"] == SHORT


def test_an_earlier_pick_takes_the_preferred_spelling(helios):
    first = the_one_on_spellings(helios)
    second = next(one for one in helios.answer(first, pick=SHORT).claim() if one.options[1:])
    options = tuple(one.id for one in sorted(second.options, key=lambda one: one.value != FULL))
    helios.answer(second, pick=SHORT, same=Same(options=options))
    for task in (first, second):
        assert helios.fact(FULL, task.doc_id).basis == "trusted"


@pytest.mark.parametrize(
    ("same", "clerk", "cause"),
    [
        (Same(options=("1", "7")), {}, "no option '7'"),
        (Same(options=("1", "1")), {}, "two spellings"),
        (Same(preferred="N/A"), {}, "stands for no value"),
        (Same(), {"trusted": False}, "only a trusted agent"),
    ],
)
def test_what_cannot_be_an_alias_is_refused(helios, same, clerk, cause):
    task = the_one_on_spellings(helios)
    helios.restart(clerk).answer(task, verdict=None, picked=None, same=same)
    assert cause in helios.refusals[0]


def test_in_python_undoing_restores_the_facts_and_saved_verdicts_and_models_keep_an_alias(tmp_path):
    documents, extractions, _ = invoices(160)
    result = before = veriroute.fuse(extractions, documents, settings=NO_MODEL)
    asked = result.questions(20).dropna(subset="alike")
    same = [
        VENDOR_OF[a] if VENDOR_OF[a] == VENDOR_OF[b] else False
        for a, b in zip(asked["value"], asked["alike"], strict=True)
    ]
    result = result.answer(asked.assign(same=same))
    assert set(vendors_in(result)) == PREFERRED

    settings = NO_MODEL | {"agents": {"reviewer": {"trusted": True}}}
    result.verdicts.to_csv(tmp_path / "verdicts.csv", index=False)
    again = veriroute.fuse(extractions, documents, None, tmp_path / "verdicts.csv", settings)
    result.model.save(tmp_path / "model.zip")
    applied = veriroute.load(tmp_path / "model.zip").apply(extractions, documents)
    assert vendors_in(again) == vendors_in(applied) == vendors_in(result)

    one = before.alias("vendor", FULL, SHORT)
    assert SHORT in set(vendors_in(before)) - set(vendors_in(one))
    assert one.undo_alias(one.aliases["id"][0]).facts.equals(before.facts)


def test_aliases_that_share_a_spelling_keep_the_first_preference_unless_it_is_named():
    result = fused(("A Co",) * 3, ("B Co",) * 3, ("C Co",) * 3).alias("vendor", "A Co", "B Co")
    assert vendors_in(result.alias("vendor", "B Co", "C Co")) == ["A Co"] * 3
    assert vendors_in(result.alias("vendor", "C Co", "A Co")) == ["C Co"] * 3


def test_a_workbook_makes_an_alias_and_an_operator_lists_and_undoes_it(tmp_path):
    project = Project(tmp_path).configure("[agents.clerk]\ntrusted = true\n")
    rows = (
        {"doc_id": n, "system": s, "output": o}
        for n in range(4)
        for s, o in read_as(FULL, SHORT, SHORT).items()
    )
    write_rows(project.data / "extractions.jsonl", rows)
    project.run()
    before, book = project.facts(), tmp_path / "questions.xlsx"
    project("spreadsheet", "export", "clerk", "--out", book)
    (row,) = rows_of(book)
    assert f"Are “{FULL}” and “{SHORT}” the same?" in row["Question"]
    save(book, [row | {"Answer": "Same"}])
    project("spreadsheet", "import", "clerk", book)
    project.run()
    assert [fact["value"] for fact in project.facts()] == [FULL] * 4
    (alias,) = json.loads(project("aliases", "--json").stdout)
    project("aliases", "--undo", alias["id"])
    project.run()
    assert project.facts() == before


def test_over_http_nothing_of_an_alias_is_left_once_its_document_is_deleted(tmp_path):
    marker = "Xq7Zebulon9Kw"
    project = Project(tmp_path).configure('[agents.expert]\ntrusted = true\nasks = "choice"\n')
    readings = {"secret": (marker, SHORT, SHORT), "other": (SHORT,) * 3}
    rows = (
        {"doc_id": d, "system": s, "output": o}
        for d, own in readings.items()
        for s, o in read_as(*own).items()
    )
    write_rows(project.data / "extractions.jsonl", rows)
    project.run()
    with project.served() as site:

        def other():
            return [fact["value"] for fact in site.facts(doc_id="other")]

        task = next(one for one in claim(site.agent(), count=5) if one["doc_id"] == "secret")
        answer(site.agent(), task, None, same={"options": ["1", "2"], "preferred": marker})
        eventually(lambda: other() == [marker])
        body = {"attribute": "vendor", "spellings": [FULL, "HE"]}
        site.operator.post("aliases", params={"doc_id": "other"}, json=body).raise_for_status()
        eventually(lambda: len(site.operator.get("aliases").json()["aliases"]) == 2)
        last = site.operator.get("aliases").json()["aliases"][-1]
        assert site.operator.delete(f"aliases/{last['id']}").status_code == 202
        site.post({"deletions": ["secret"]})
        eventually(lambda: other() == [SHORT])
        eventually(lambda: not files_holding(project.home, marker), seconds=30, every=0.5)
        assert site.operator.get("aliases").json() == {"aliases": []}


def known(tmp_path, text, **more):
    (tmp_path / "vendors.csv").write_text(text)
    return {"attributes": {"vendor": {"known": str(tmp_path / "vendors.csv"), **more}}}


def test_a_known_value_gains_and_is_exported_by_its_name_with_its_id(tmp_path):
    settings = known(
        tmp_path, f"ID;Name;Aliases;City\n007;{FULL};{SHORT}|HE;Kiel\n8;{NORTH};HE;Kiel\n"
    )
    result = fused(
        (SHORT, "Hellas Oil", "Hellas Oil"), (SHORT.upper(), FULL, NORTH), ("HE",) * 3, **settings
    )
    assert result.accepted[["value", "known_id"]].to_numpy().tolist() == [
        [FULL, "007"],
        [FULL, "007"],
        ["HE", None],
    ]
    assert result.values["documents"].tolist() == [["2"], ["0", "1"]]
    with pytest.raises(veriroute.VerirouteError, match="known values have these as 007 and 8"):
        result.alias("vendor", FULL, NORTH)
    assert vendors_in(result.alias("vendor", "HE", SHORT)) == [FULL] * 3


def test_an_unlisted_value_holds_its_document_back_until_it_is_confirmed_or_aliased(tmp_path):
    rows = [
        {"doc_id": vendor, "system": system, "output": {"vendor": vendor, "total": 10}}
        for vendor in (FULL, SHORT, "Hellas Oil")
        for system in "abc"
    ]
    settings = known(tmp_path, f"id,value\n7,{FULL}\n", review_unlisted=True)
    result = veriroute.fuse(rows, settings=settings | NO_MODEL | {"assigner": {"audit_share": 0}})

    def reasons(own):
        return {one["doc_id"]: one["reasons"] for one in own.documents() if not one["ready"]}

    assert reasons(result) == {
        vendor: [f"Confirm vendor: “{vendor}” is not among the known values."]
        for vendor in (SHORT, "Hellas Oil")
    }
    asked = result.questions(10).set_index("value")["id"]
    assert sorted(asked.index[:2]) == [SHORT, "Hellas Oil"]
    assert not reasons(result.answer({asked["Hellas Oil"]: True}).alias("vendor", FULL, SHORT))
    with pytest.raises(veriroute.VerirouteError, match="needs a list of `known`"):
        veriroute.fuse(rows, settings={"attributes": {"vendor": {"review_unlisted": True}}})


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("id,vendor\n1,A\n", "needs a column `value`"),
        ("id,value\n1,A, Inc.\n", "row 2: more cells"),
        ("id,value\n1,\n", "row 2: the value is blank"),
    ],
)
def test_a_bad_list_is_refused_with_its_place(tmp_path, text, cause):
    with pytest.raises(veriroute.VerirouteError, match=cause):
        fused((FULL,) * 3, **known(tmp_path, text))
