import subprocess
import sys
import tempfile
import zipfile

import pandas as pd
import pytest

import veriroute
from tests.support.folds import read_rows, replayed, write_rows
from veriroute.sample.invoices import write_invoices
from veriroute.sample.lakes import write_sample

KINDS = ("extractions", "documents", "gold", "verdicts")
TRUSTED = "[agents.expert]\ntrusted = true\n"


def lakes(folder, gold=0, verdicts=0, settings=TRUSTED):
    write_sample(folder, documents=24, labelled=gold)
    if not gold:
        (folder / "gold.jsonl").unlink()
    if verdicts:
        rows = read_rows(folder / "expert.jsonl")[-3 * verdicts :: 3]
        write_rows(folder / "verdicts.jsonl", ({**row, "agent": "expert"} for row in rows))
    (folder / "veriroute.toml").write_text(settings)
    return folder


def rows_in(folder):
    files = {kind: folder / f"{kind}.jsonl" for kind in KINDS}
    return {kind: read_rows(file) for kind, file in files.items() if file.exists()}


def records(result):
    return result.facts.to_dict("records")


@pytest.mark.parametrize(
    "labels",
    [
        {},
        {"gold": 8},
        {"verdicts": 60},
        {"gold": 8, "verdicts": 60},
        {"verdicts": 60, "settings": f"{TRUSTED}[trainer]\nretrain = false"},
        {"gold": 8, "settings": replayed("expert", trusted=True, capacity=15)},
    ],
    ids=["none", "gold", "verdicts", "both", "no retraining", "a replay agent"],
)
def test_fuse_gives_what_run_and_export_give_and_leaves_no_file(
    labels, exported, tmp_path, monkeypatch
):
    data = lakes(tmp_path / "data", **labels)
    expected = exported(data, "--all")
    for name in ("HOME", "XDG_CACHE_HOME"):
        monkeypatch.setenv(name, str(tmp_path))
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    files = set(tmp_path.rglob("*"))

    frames = {kind: pd.DataFrame(rows) for kind, rows in rows_in(data).items()}
    result = veriroute.fuse(**frames, settings=data / "veriroute.toml")

    assert list(result.facts.columns) == list(expected[0])
    assert records(result) == expected
    assert set(tmp_path.rglob("*")) == files


def test_a_folder_lists_of_dicts_and_files_by_system_are_the_same_input(exported, tmp_path):
    write_invoices(data := tmp_path / "data", documents=12)
    files = {path.stem: path for path in (data / "extractions").iterdir()}
    rows = [{"system": name, **row} for name, path in files.items() for row in read_rows(path)]
    documents, expected = read_rows(data / "documents.jsonl"), exported(data, "--all")
    assert records(veriroute.fuse(data)) == expected
    assert records(veriroute.fuse(rows, documents)) == expected
    assert records(veriroute.fuse(files, documents)) == expected
    assert veriroute.fuse(data).documents() == exported(data, "--by", "document")


def test_partial_gold_and_wide_letters_survive_the_asking_of_agents(tmp_path):
    (answers := tmp_path / "crowd.jsonl").touch()
    rows = [{"doc_id": 1, "attribute": "ｆｉｓｈ", "value": fish} for fish in ("pike", "eel")]
    given = {"extractions": {"a": rows}, "gold": [rows[0], {"doc_id": 1, "partial": True}]}
    with pytest.warns(UserWarning, match="partial"):
        plain, asked = (
            veriroute.fuse(**given, settings={"agents": agents}).facts[["attribute", "basis"]]
            for agents in ({}, {"crowd": {"kind": "replay", "file": answers}})
        )
    assert asked.values.tolist() == plain.values.tolist()
    assert plain.values.tolist() == [["ｆｉｓｈ", "votes"], ["ｆｉｓｈ", "gold"]]


def test_a_bad_row_is_named_or_left_out():
    good = {"system": "a", "doc_id": "1", "attribute": "fish", "value": "pike"}
    rows = [good, good | {"start": "first"}]
    with pytest.raises(veriroute.VerirouteError, match=r"extractions, row 2: `start` must be"):
        veriroute.fuse(rows)
    result = veriroute.fuse(rows, strict=False)
    assert (result.facts["value"].tolist(), result.problems["row"].tolist()) == (["pike"], [2])
    with pytest.raises(veriroute.VerirouteError, match="did you mean ensemble"):
        veriroute.fuse([good], settings={"ensembel": {}})


def test_no_rows_give_no_facts():
    with pytest.warns(UserWarning, match="no documents"):
        result = veriroute.fuse([])
    assert (len(result.accepted), len(result.questions()), result.documents()) == (0, 0, [])
    assert "0 of 0" in result._repr_html_()


def test_a_notebook_shows_values_as_text():
    html = veriroute.fuse({"a": [{"doc_id": "<i>", "<b>": "<script>"}]})._repr_html_()
    assert "&lt;script&gt;" in html
    assert not any(tag in html for tag in ("<i>", "<b>", "<script>"))


def test_importing_the_package_loads_no_library():
    check = "import sys, veriroute; sys.exit(bool({'pandas', 'numpy'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", check], check=False).returncode == 0


@pytest.mark.parametrize("sample", ["lakes", "invoices"])
def test_a_saved_model_reads_one_document_as_it_read_it_among_all(sample, tmp_path):
    data = tmp_path / "data"
    if sample == "lakes":
        given = rows_in(lakes(data, gold=8))
        # A system that has no row for a document has found nothing there.
        silent = ("rules", "lake-0020")
        given["extractions"] = [
            row for row in given["extractions"] if (row["system"], row["doc_id"]) != silent
        ]
    else:
        write_invoices(data)
        files = (data / "extractions").iterdir()
        rows = [{"system": path.stem, **row} for path in files for row in read_rows(path)]
        given = {"extractions": rows, "documents": read_rows(data / "documents.jsonl")}
    whole = veriroute.fuse(**given)
    whole.model.save(tmp_path / "model.zip")
    model = veriroute.load(tmp_path / "model.zip")
    for doc_id in [row["doc_id"] for row in given["documents"]][18:23]:
        own = {kind: [r for r in given[kind] if r["doc_id"] == doc_id] for kind in KINDS[:2]}
        assert records(model.apply(**own)) == [f for f in records(whole) if f["doc_id"] == doc_id]


def test_a_damaged_or_newer_model_is_refused(tmp_path):
    veriroute.fit(lakes(tmp_path / "data", gold=4)).save(good := tmp_path / "good.zip")
    for name, change, cause in [
        ("fusion.json", lambda data: data + b" ", "fusion.json is missing or damaged"),
        ("model.json", lambda data: data.replace(b'"format":2', b'"format":3'), "newer veriroute"),
    ]:
        with zipfile.ZipFile(good) as old, zipfile.ZipFile(tmp_path / "bad.zip", "w") as new:
            for one in old.namelist():
                new.writestr(one, change(old.read(one)) if one.endswith(name) else old.read(one))
        with pytest.raises(veriroute.VerirouteError, match=cause):
            veriroute.load(tmp_path / "bad.zip")
    with pytest.raises(veriroute.VerirouteError, match="not a saved model"):
        veriroute.load(tmp_path / "data" / "gold.jsonl")


def test_evaluate_ranks_fusion_above_every_system(tmp_path):
    scores = veriroute.evaluate(lakes(tmp_path, gold=24))
    systems = scores[scores["kind"] == "system"]
    assert sorted(systems.index) == ["llm", "reader", "rules", "tagger"]
    assert scores.loc["auto", "f1"] > systems["f1"].max()


def test_answers_to_the_questions_mend_facts_and_can_be_given_again(tmp_path):
    data = lakes(tmp_path, settings="")
    key = ("doc_id", "attribute", "start", "end")
    truth = {tuple(map(row.get, key)) for row in read_rows(data / "truth.jsonl")}

    def true(frame):
        return pd.Series([row in truth for row in frame[list(key)].itertuples(index=False)])

    first = veriroute.fuse(data)
    asked = first.questions(30)
    assert (asked["marked"] == asked["value"]).all()
    assert asked["gain"].is_monotonic_decreasing
    second = first.answer(asked.assign(verdict=true(asked)), person="Ann")

    before, after = ((r.facts["accepted"] != true(r.facts)).sum() for r in (first, second))
    assert after <= before - 10
    assert not set(asked["id"]) & set(second.questions(500)["id"])
    settings = {"agents": {"reviewer": {"trusted": True}}}
    again = veriroute.fuse(data, verdicts=second.verdicts, settings=settings)
    assert records(again) == records(second)


def test_an_answer_names_its_row_if_it_cannot_be_used():
    result = veriroute.fuse({"a": [{"doc_id": 1, "fish": "pike"}]})
    (known,) = result.facts["id"]
    assert result.answer({known: "No"}).facts["accepted"].tolist() == [False]
    with pytest.raises(veriroute.VerirouteError, match="row 2: no candidate has the `id` 'x'"):
        result.answer({known: True, "x": True})
    with pytest.raises(veriroute.VerirouteError, match="row 1: `verdict` must be true"):
        result.answer([{"id": known, "verdict": "maybe"}])


def test_a_correction_replaces_its_cell_and_no_other():
    lamp, chair = {"name": "Lamp", "qty": 2}, {"name": "Chair", "qty": 2}
    rows = [{"system": s, "doc_id": 1, "output": {"items": [lamp, chair]}} for s in "abc"]
    result = veriroute.fuse(rows)
    facts = result.facts
    own = facts[facts["item"] == facts[facts["value"] == "Chair"]["item"].item()]
    wrong = own[own["value"] == "2"]
    items = result.answer({wrong["id"].item(): "3"}).tables()["items"]
    assert items[["name", "qty"]].astype(str).values.tolist() == [["Lamp", "2"], ["Chair", "3"]]
