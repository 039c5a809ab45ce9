import csv
import gzip
import io
import json
import os
import random
import shutil

import pytest

from tests.ingest.folders import append, doc, fill, found, gold, values, write
from veriroute.errors import VerirouteError
from veriroute.inputs import chunks
from veriroute.inputs.cursors import REST_SECONDS
from veriroute.inputs.folder import read_folder
from veriroute.messages.records import Deletion, Restoration


@pytest.fixture
def small_chunks(monkeypatch):
    monkeypatch.setattr(chunks, "CHUNK_ROWS", 3)


def test_a_finished_systems_silence_is_an_empty_report_only_in_its_categories(data, pipeline):
    fill(
        data,
        documents=[doc("1", category="x"), doc("2", category="x"), doc("3", category="y")],
        extractions=[found("Ada", "a", "1"), found("Bob", "b", "3")],
    )
    assert [values(s) for s in pipeline.run()] == [{"a": ["Ada"]}, {"a": []}, {"b": ["Bob"]}]


def test_an_unchanged_touched_or_copied_folder_sends_nothing(data, pipeline, tmp_path):
    fill(data, documents=[doc()], extractions=[found("Ada"), "{oops", found("Bob", end=9)])
    pipeline.run()
    assert len(pipeline.letters()) == 2
    os.utime(data / "extractions.jsonl", (1, 1))
    assert not pipeline.restart().reader.worker.tick(draining=True)
    pipeline.folder = shutil.copytree(data, tmp_path / "copy")
    pipeline.restart().reader.tick(draining=True)
    assert pipeline.reader.sent("records") == []
    assert pipeline.run() == pipeline.letters() == []


def test_appended_lines_extend_a_report(data, pipeline):
    fill(data, documents=[doc(), doc("other")], extractions=[found("Ada")])
    pipeline.run()
    append(data / "extractions.jsonl", found("Bob"), found("Ada"), "{oops")
    assert [values(s) for s in pipeline.run()] == [{"a": ["Ada", "Bob"]}]
    assert [letter.line for letter in pipeline.letters()] == [4]


def test_a_live_system_is_missing_until_its_end_marker(data, pipeline):
    fill(data, documents=[doc("1"), doc("2")], extractions=[found("Ada", "a", "1")])
    pipeline.run()
    append(data / "extractions.jsonl", found("Bob", "b", "1"))
    assert [s.doc_id for s in pipeline.run()] == ["1"]
    append(data / "extractions.jsonl", {"system": "b", "finished": True})
    assert [(s.doc_id, values(s)) for s in pipeline.run()] == [("2", {"a": [], "b": []})]


def test_a_restart_finishes_the_systems_of_the_files_present(data, pipeline):
    fill(data, documents=[doc("1"), doc("2")])
    pipeline.run()
    write(data / "extractions.jsonl", found("Ada", "a", "1"))
    pipeline.run()
    assert [(s.doc_id, values(s)) for s in pipeline.restart().run()] == [("2", {"a": []})]


def test_a_busy_file_is_read_again_without_waiting_for_it_to_rest(data, pipeline):
    fill(data, documents=[doc()], extractions=[found("Ada")])
    pipeline.run()
    pipeline.send(Deletion(doc_id="d"), Restoration(doc_id="d"))
    append(data / "extractions.jsonl", found("Bob"))
    assert values(*pipeline.run()) == {"a": ["Ada", "Bob"]}


def test_a_half_written_line_waits(data, pipeline):
    fill(data, documents=[doc()], extractions=[found("Ada")])
    pipeline.run()
    line = json.dumps(found("Bob"))
    with (data / "extractions.jsonl").open("a", buffering=1) as file:
        print(json.dumps(found("Oslo")) + "\n" + line[:20], end="", file=file, flush=True)
        assert [values(s) for s in pipeline.run()] == [{"a": ["Ada", "Oslo"]}]
        print(line[20:], end="", file=file, flush=True)
        assert [values(s) for s in pipeline.run()] == [{"a": ["Ada", "Bob", "Oslo"]}]
        print("\n{oops", file=file)
    pipeline.run()
    assert [letter.line for letter in pipeline.letters()] == [4]


def test_a_line_refused_as_half_written_is_read_once_it_is_whole(data, pipeline):
    fill(data, documents=[doc()])
    line = json.dumps(found("Bob"))
    (data / "extractions.jsonl").write_text(line[:20])
    pipeline.run()
    assert len(pipeline.letters()) == 1
    append(data / "extractions.jsonl", line[20:])
    assert [values(s) for s in pipeline.run(draining=True)] == [{"a": ["Bob"]}]


def test_an_edit_in_the_middle_changes_only_its_document(data, pipeline):
    rows = [found("Ada", doc_id=str(n)) for n in range(3)]
    fill(data, documents=[doc(str(n)) for n in range(3)], extractions=rows)
    pipeline.run()
    rows[1] = found("Ada", doc_id="1", attribute="nome")
    fill(data, extractions=rows)
    assert pipeline.run() == []  # it may still be being written
    (snapshot,) = pipeline.run(after=REST_SECONDS)
    assert (snapshot.doc_id, snapshot.reports["a"][0].attribute) == ("1", "nome")


def test_a_rewrite_retracts_what_it_no_longer_mentions(data, pipeline):
    fill(
        data,
        documents=[doc("1"), doc("2")],
        extractions=[found("Ada", "a", "1"), found("Bob", "a", "2"), found("Bob", "gone", "2")],
        gold=[gold("Ada", doc_id="1")],
    )
    pipeline.run()
    fill(data, extractions=[found("Ada", "a", "1")], gold=[])
    pipeline.restart().run()
    assert [(values(s), s.gold) for s in pipeline.current()] == [
        ({"a": ["Ada"]}, None),
        ({"a": []}, None),
    ]


def test_a_removed_file_is_retracted_once_it_has_stayed_away(data, pipeline):
    fill(data, documents=[doc()], extractions=[found("Ada")])
    pipeline.run()
    (data / "extractions.jsonl").rename(data / "saving")
    assert pipeline.run() == []
    (data / "saving").rename(data / "extractions.jsonl")
    assert pipeline.run(after=REST_SECONDS) == []
    (data / "extractions.jsonl").unlink()
    assert pipeline.run() == []
    assert values(*pipeline.run(after=REST_SECONDS)) == {}


def test_a_file_renamed_while_running_votes_once_and_its_silence_still_counts(data, pipeline):
    fill(data, documents=[doc(), doc("e")])
    write(data / "extractions/a.jsonl", gold("Ada"))
    pipeline.run()
    (data / "extractions/a.jsonl").rename(data / "extractions/b.jsonl")
    assert pipeline.run() == []
    assert list(map(values, pipeline.run(after=REST_SECONDS))) == [{"b": ["Ada"]}, {"b": []}]


def test_files_add_up_whenever_they_come(data, pipeline):
    fill(data, documents=[doc()])
    write(data / "extractions/persons.jsonl", found("Ada"))
    write(data / "gold/persons.jsonl", gold("Ada"))
    pipeline.run()
    write(data / "extractions/places.jsonl", found("Oslo"))
    write(data / "gold/places.jsonl", gold("Oslo"))
    pipeline.run()
    append(data / "extractions/persons.jsonl", found("Bob"))
    (snapshot,) = pipeline.run()
    assert values(snapshot) == {"a": ["Ada", "Bob", "Oslo"]}
    assert [value.value for value in snapshot.gold] == ["Ada", "Oslo"]


def test_a_spools_rows_stay_until_a_later_file_replaces_them(data, pipeline):
    def feed(**files):
        pipeline.run(draining=True)
        for path in data.iterdir():
            path.unlink()
        assert pipeline.run(draining=True) == []
        fill(data, **files)
        pipeline.run(draining=True)
        return {s.doc_id: values(s) for s in pipeline.current()}

    pipeline.restart(ingest={"spool": True})
    feed(documents=[doc("1")], extractions=[found("Ada", doc_id="1")])
    both = feed(documents=[doc("2")], extractions=[found("Bob", doc_id="2")])
    assert both == {"1": {"a": ["Ada"]}, "2": {"a": ["Bob"]}}
    assert feed(extractions=[found("Oslo", doc_id="1")]) == both | {"1": {"a": ["Oslo"]}}
    assert list(feed(documents=[{"doc_id": "1", "deleted": True}])) == ["2"]
    assert list(feed(documents=[doc("1")])) == ["2"]
    assert [(x.line, "undo its deletion" in x.cause) for x in pipeline.letters()] == [(1, True)]


@pytest.mark.parametrize("fault", ["emptied", "truncated", "unmounted"])
def test_a_folder_that_is_suddenly_empty_or_unreadable_retracts_nothing(data, pipeline, fault):
    fill(data, documents=[doc()], extractions=[found("Ada")])
    pipeline.run()
    if fault == "truncated":
        fill(data, documents=[], extractions=[])
    else:
        (data / "extractions.jsonl").unlink()
    if fault == "emptied":
        (data / "documents.jsonl").unlink()
    elif fault == "unmounted":
        (data / "extractions.jsonl").symlink_to(data / "nowhere")
    with pytest.raises(VerirouteError, match="nothing was retracted"):
        pipeline.restart().run()
    assert pipeline.send(draining=True) == []
    if fault == "emptied":
        assert pipeline.restart(ingest={"spool": True}).run() == []


def test_a_corrected_text_revives_a_refused_row(data, pipeline):
    fill(data, documents=[doc(text="Eve met Bob in Oslo.")], extractions=[found("Ada")])
    assert values(*pipeline.run()) == {"a": []}
    (letter,) = pipeline.letters()
    assert (letter.source, letter.line) == ("extractions.jsonl", 1)
    append(data / "extractions.jsonl", found("Bob"))
    pipeline.run()
    append(data / "documents.jsonl", doc())
    assert values(*pipeline.run()) == {"a": ["Ada", "Bob"]}
    assert pipeline.letters() == []


def test_a_row_without_its_document_is_refused_once_and_kept(data, pipeline):
    fill(data, documents=[], extractions=[found("Ada"), {"system": "b", "doc_id": "d"}])
    assert pipeline.run() == []
    assert [(x.line, "no document 'd'" in x.cause) for x in pipeline.letters()] == [
        (1, True),
        (2, True),
    ]
    append(data / "documents.jsonl", doc())
    assert values(*pipeline.run()) == {"a": ["Ada"], "b": []}


def test_a_deleted_document_loses_its_text_and_can_come_back_with_its_rows(data, pipeline):
    fill(data, documents=[doc()], extractions=[found("Ada")])
    (first,) = pipeline.run()
    append(data / "documents.jsonl", {"doc_id": "d", "deleted": True})
    assert [s.deleted for s in pipeline.run()] == [True]
    assert pipeline.texts.read(first.revision) is None
    fill(data, documents=[doc()])
    assert values(*pipeline.run(draining=True)) == {"a": ["Ada"]}
    assert pipeline.letters() == []


def test_changed_settings_have_refused_rows_read_again(data, pipeline):
    fill(data, extractions=[found("Ada", start=-1)])
    (data / "documents.jsonl").write_bytes('{"doc_id": "d", "text": "Ada é"}'.encode("cp1252"))
    assert pipeline.run() == []
    pipeline.restart(ingest={"encoding": "cp1252"}, systems={"a": {"ignore_offsets": True}})
    assert values(*pipeline.run()) == {"a": ["Ada"]}


@pytest.mark.usefixtures("small_chunks")
def test_nothing_is_released_while_a_pass_is_open(data, pipeline):
    fill(data, documents=[doc()], extractions=[found("Ada", system) for system in "abcdefg"])
    pipeline.reader.worker.tick()
    assert pipeline.send(after=3600, draining=True) == []
    assert len(values(*pipeline.run())) == 7


@pytest.mark.usefixtures("small_chunks")
def test_a_file_rewritten_during_its_pass_is_read_again_before_the_release(data, pipeline):
    fill(data, documents=[doc()], extractions=[found("Ada", system) for system in "abcdefg"])
    pipeline.reader.worker.tick()
    fill(data, extractions=[found("Bob", system) for system in "abcdefg"])
    assert values(*pipeline.run()) == {system: ["Bob"] for system in "abcdefg"}


@pytest.mark.usefixtures("small_chunks")
@pytest.mark.parametrize("name", ["jsonl", "jsonl.gz", "csv", "csv.gz"])
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_restart_after_every_chunk_resumes_where_it_stopped(data, pipeline, name, encoding):
    text = "é\n😀 " * 10
    rows = [found(text[n : n + 9], f"s{n}", text=text) for n in range(10)]
    content = io.StringIO()
    if "csv" in name:
        table = csv.DictWriter(content, list(rows[0]))
        table.writeheader()
        table.writerows(rows)
    else:
        content.writelines(json.dumps(row, ensure_ascii=False) + "\r\n" for row in rows)
    pack = gzip.compress if name.endswith("gz") else bytes
    (data / f"extractions.{name}").write_bytes(pack(content.getvalue().encode(encoding)))
    (data / "documents.jsonl").write_bytes(json.dumps(doc(text=text)).encode(encoding))
    while pipeline.restart(ingest={"encoding": encoding}).reader.worker.tick():
        pipeline.reader.worker.service.close()
    assert len(pipeline.reader.sent("records")) == 1 + len(rows) + 1
    assert values(*pipeline.run()) == {row["system"]: [row["value"].strip()] for row in rows}


@pytest.mark.usefixtures("small_chunks")
@pytest.mark.parametrize("seed", range(8))
def test_any_history_of_edits_ends_as_a_fresh_reading_would(data, pipeline, seed):
    rng = random.Random(seed)
    ids, words = "1234", ["Ada", "Bob", "Oslo"]

    def value():
        return gold(rng.choice(words), doc_id=rng.choice(ids))

    def document(doc_id=None):
        if doc_id is None and rng.random() < 0.2:
            return {"doc_id": rng.choice(ids), "deleted": True}
        text = rng.choice(["Ada met Bob in Oslo.", "Eve met Bob in Oslo."])
        return doc(doc_id or rng.choice(ids), text, category=rng.choice("xy"))

    makers = {
        "documents": document,
        "extractions": lambda: {**value(), "system": rng.choice("abc")},
        "gold": value,
        "verdicts": lambda: {**value(), "agent": "crowd", "verdict": rng.random() < 0.5},
    }
    fill(data, documents=map(document, ids))
    for _ in range(12):
        kind = rng.choice(list(makers))
        rows = [makers[kind]() for _ in range(rng.randrange(8))]
        if rng.random() < 0.6:
            append(data / f"{kind}.jsonl", *rows)
        else:
            write(
                data / f"{kind}.jsonl", *(map(document, ids) if kind == "documents" else ()), *rows
            )
        for _ in range(rng.randrange(4)):
            pipeline.reader.worker.tick(draining=rng.random() < 0.5)
            pipeline.send()
        if rng.random() < 0.3:
            pipeline.reader.worker.service.close()
            pipeline.restart()
    pipeline.run(draining=True)
    pipeline.restart().run()
    assert pipeline.current() == read_folder(data, pipeline.settings).snapshots
    for snapshot in pipeline.current():
        assert pipeline.texts.read(snapshot.revision)


def test_real_data_gives_the_same_snapshots_either_way(shared_data, pipeline):
    pipeline.folder = shared_data / "shinra2022-lake"
    assert len(pipeline.restart().run()) == 100
    folder = read_folder(pipeline.folder, pipeline.settings)
    assert pipeline.current() == folder.snapshots
    assert folder.problems == pipeline.letters() == []
