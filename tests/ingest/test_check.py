import json
import os
from pathlib import Path

import pytest
from structlog.testing import capture_logs
from typer.testing import CliRunner

from tests.ingest.folders import doc, fill, found, gold, values, write
from veriroute.cli import app
from veriroute.errors import VerirouteError
from veriroute.inputs import inspection
from veriroute.inputs.folder import read_folder
from veriroute.inputs.layout import sources_in
from veriroute.settings import Settings

IDS = [str(n) for n in range(10)]


def run_of(system, ids=IDS, words=("Ada",), **more):
    return [found(word, system, doc_id, **more) for doc_id in ids for word in words]


def gold_of(ids=IDS, **more):
    return [gold("Ada", doc_id=doc_id, **more) for doc_id in ids]


@pytest.fixture
def sound(data):
    return fill(data, documents=map(doc, IDS), extractions=run_of("a"), gold=gold_of())


def check(*arguments):
    return CliRunner().invoke(app, ["check", *map(str, arguments)])


def test_a_subfolder_that_cannot_be_listed_is_named(sound, monkeypatch):
    write(sound / "extractions" / "locked" / "b.jsonl", *run_of("b"))
    monkeypatch.chdir(sound)
    for path in (sound, *sound.rglob("*")):
        path.chmod(0 if path.name == "locked" else 0o755)
    user = os.geteuid()
    os.seteuid(user or 65534)  # root can list any folder
    try:
        with pytest.raises(PermissionError, match="extractions/locked"):
            sources_in(Path())
    finally:
        os.seteuid(user)
        (sound / "extractions" / "locked").chmod(0o755)


@pytest.mark.parametrize("labelled_only", [False, True])
@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"gold": gold_of("xyz")}, "gold.jsonl does not match the document list"),
        ({"gold": gold_of(attribute="PER")}, "gold.jsonl does not match the runs.*'PER'.*'name'"),
        ({"gold": gold_of(start=1, end=4)}, "gold.jsonl does not match the documents' text"),
        ({"documents": [doc(n) for n in "xyz"]}, "document list does not match the extractions"),
        ({"extractions/b": run_of("b", "xyz")}, r"run b \(extractions/b.jsonl\) does not match"),
        ({"extractions/b": run_of("b", attribute="PER")}, "run b .* does not match the gold"),
        ({"extractions/b": run_of("b", end=2)}, "run b .* does not match .* inclusive"),
        ({"extractions/b": ["a b c"] * 10}, "extractions/b.jsonl is mostly unreadable"),
        ({"extractions": run_of("a", "012"), "gold": gold_of("345")}, "no system has a row"),
        ({"extractions": []}, "no extractions"),
    ],
)
def test_a_file_that_does_not_match_the_others_is_named(sound, files, message, labelled_only):
    folder = read_folder(fill(sound, **files), Settings(), labelled_only=labelled_only)
    with pytest.raises(VerirouteError, match=message):
        folder.require_sound()


def test_a_stray_row_is_a_problem_and_not_a_mismatch(sound):
    folder = read_folder(fill(sound, **{"extractions/b": run_of("b", "x")}), Settings())
    assert (len(folder.problems), folder.mismatches) == (1, [])


def test_a_few_bad_rows_or_a_folder_without_gold_stop_nothing(sound):
    fill(sound, **{"extractions/b": run_of("b", "012", end=2)})
    folder = read_folder(sound, Settings())
    with capture_logs() as logs:
        folder.require_sound()
    assert (logs[0]["count"], logs[0]["source"]) == (3, "extractions/b.jsonl")
    assert "the run b (extractions/b.jsonl) does not match" in logs[1]["event"]
    assert "Ada" not in str(logs)
    folder = read_folder(fill(sound, gold=[], documents=[]), Settings())
    folder.require_sound()
    assert "no documents" in folder.mismatches[0]


def test_labelled_only_keeps_the_coverage_of_the_other_documents(sound):
    fill(sound, gold=gold_of("0"), extractions=run_of("a") + run_of("b", "5"))
    folder = read_folder(sound, Settings(), labelled_only=True)
    assert [values(s) for s in folder.snapshots] == [{"a": ["Ada"], "b": []}]
    assert len(folder.texts) == 1
    assert "the run b (extractions.jsonl) has no row on any labelled document" in folder.warnings


def test_check_counts_and_lists_every_problem(sound):
    assert check(sound).exit_code == 0
    write(sound / "extractions/b.jsonl", *run_of("b", "012"), "{", found("Bob", "b", "0", end=9))
    result = check(sound)
    assert result.exit_code == 3
    assert "extractions/b.jsonl, line 4: not valid JSON" in result.stdout
    assert "extractions/b.jsonl, line 5: document '0'" in result.stdout
    report = json.loads(check(sound, "--json").stdout)
    assert (report["documents"], report["extractions"], report["gold"]) == (10, 13, 10)
    assert report["systems"]["b"]["coverage"] == 0.3


def test_check_flags_sparse_gold_near_miss_names_and_unread_files(sound):
    rows = run_of("a", words=("Ada", "Bob", "Oslo")) + run_of("a", "0", attribute="Name.")
    fill(sound, extractions=rows, extractions_2=[])
    output = check(sound).stdout
    assert "probably partial" in output
    assert "'name' and 'name.' count as two attributes" in output
    assert "extractions_2.jsonl is not read" in output


def test_check_reads_replay_files(sound):
    write(sound / "veriroute.toml", "[agents.expert]", 'kind = "replay"', 'file = "expert.jsonl"')
    fill(sound, expert=gold_of("xyz", verdict=True))
    assert "expert.jsonl does not match the document list" in check(sound).stdout


def test_a_folder_sorted_through_temporary_files_gives_the_same_report(sound, monkeypatch):
    fill(sound, **{"extractions/b": run_of("b", "01x") + run_of("b", "2", end=2)})
    whole = inspection.inspect_folder(sound, Settings())
    monkeypatch.setattr(inspection, "_PILE_BYTES", 300)
    assert inspection.inspect_folder(sound, Settings()) == whole


@pytest.mark.parametrize("name", ["shinra2022-lake", "wnut17", "hipe2020-fr"])
def test_real_data_raises_no_alarm(shared_data, name):
    report = inspection.inspect_folder(shared_data / name, Settings())
    assert report.problems == report.mismatches == report.warnings == []
