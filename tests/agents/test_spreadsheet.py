"""`benchmarks/spreadsheet.py` takes the same trip through LibreOffice."""

import json
import time
import zipfile
from datetime import UTC, datetime, timedelta

import pytest
from python_calamine import CalamineWorkbook
from typer.testing import CliRunner
from xlsxwriter import Workbook

from tests.agents.doubts import choice_task, doubts_about
from tests.support.bench import Bench, Clock
from tests.support.builders import settings_with
from tests.support.folds import write_rows
from veriroute.assigner.tables import LEDGER, TASKS
from veriroute.cli import app
from veriroute.cli.options import existing_home
from veriroute.errors import VerirouteError
from veriroute.exchange.exchange import Exchange
from veriroute.messages.doubts import Doubts
from veriroute.messages.tasks import Same, Verdict
from veriroute.runtime.home import Home
from veriroute.runtime.wiring import build_service
from veriroute.runtime.worker import Worker
from veriroute.spreadsheet.answers import read_answers
from veriroute.spreadsheet.questions import write_questions

AWKWARD = ["007", "-5.00", "=1+1", "2024-03-04", "琵琶湖", "<r>a</r>", "a\x01_x000D_\r\nb"]
LONG_AGO = datetime(2020, 1, 1, tzinfo=UTC)


def rows_of(file):
    header, *rows = CalamineWorkbook.from_path(file).get_sheet_by_index(0).to_python()
    return [dict(zip(header, row, strict=True)) for row in rows]


def save(file, rows, at=None):
    with Workbook(file, {"strings_to_formulas": False}) as book:
        book.set_properties({"created": at} if at else {})
        page = book.add_worksheet()
        for number, row in enumerate([list(rows[0]), *(row.values() for row in rows)]):
            page.write_row(number, 0, row)
    return file


def command(home, *arguments):
    arguments = [*map(str, arguments), "--home", str(home)]
    return CliRunner().invoke(app, arguments, catch_exceptions=False)


@pytest.fixture
def written(tmp_path):
    def write(*tasks):
        with (tmp_path / "questions.xlsx").open("wb") as out:
            write_questions(tasks, out)
        return tmp_path / "questions.xlsx"

    return write


@pytest.fixture
def filled(written):
    def fill(*entries):
        file = written(choice_task({"Mira": 2, "Mira Holt": 1}))
        (row,) = rows_of(file)
        return read_answers(save(file, [row | entry for entry in entries]), "team")

    return fill


def test_values_stay_text_and_every_row_has_the_same_list(written):
    tasks = [choice_task({value: 1}, id=f"t{n}") for n, value in enumerate(AWKWARD)]
    file = written(*tasks, choice_task({"a": 1, "b": 1}), choice_task({}))
    assert [row["Value"] for row in rows_of(file)[:6]] == [f"[1] {value}" for value in AWKWARD[:6]]
    assert read_answers(file, "team") == ({}, 9, [])
    sheet = zipfile.ZipFile(file).read("xl/worksheets/sheet1.xml").decode()
    assert "<f>" not in sheet
    assert 'sqref="D2:D10"><formula1>"1,2,None of these,Cannot tell"' in sheet


@pytest.mark.parametrize(
    ("entry", "expected"),
    [
        ({"Answer": 2}, (True, ["2"], [], [])),
        ({"Answer": "２、１", "Wrong places": "1.2"}, (True, ["1", "2"], ["1.2"], [])),
        ({"Answer": 1.2}, (True, ["1", "2"], [], [])),
        ({"Answer": " none of these "}, (False, [], [], [])),
        ({"Right value": "=1+1"}, (False, [], [], ["=1+1"])),
        ({"Right value": 12, "Context": "It is 12."}, (False, [], [], ["12"])),
        ({"Answer": "Cannot tell"}, (None, None, [], [])),
    ],
)
def test_what_a_person_enters_becomes_a_verdict(filled, entry, expected):
    (read,) = filled(entry, entry).verdicts.values()
    assert (read.verdict, read.picked, read.unticked, [v.value for v in read.values]) == expected


def test_a_person_can_insist_on_a_value_and_say_that_there_is_no_such_line(filled):
    (insisted,) = filled({"Right value": "!! 12.5O"}).verdicts.values()
    assert [(one.value, one.insist) for one in insisted.values] == [("12.5O", True)]
    (gone,) = filled({"Answer": "no such line"}).verdicts.values()
    assert (gone.picked, [edit.says for edit in gone.lines]) == ([], ["absent"])


@pytest.mark.parametrize(
    ("entries", "told"),
    [
        ([{"Answer": "Yes"}], "not one of 1, 2, None of these"),
        ([{"Answer": "1", "Right value": "Holt"}], "goes with 'None of these'"),
        ([{"Answer": "2", "Wrong places": "1.2"}], "not places of a picked option"),
        ([{"Right value": 7, "Context": "Agent 007"}], "saved as the number 7"),
        ([{"Answer": "1", "Value": "[1] Another"}], "sort only whole rows"),
        ([{"Value": "Holt"}], "Type a correction under 'Right value'"),
        ([{"Answer": "1", "ID": ""}], "its ID is ''"),
        ([{"Answer": "1"}, {"Answer": "2"}], "row 3 answers the same question"),
    ],
)
def test_a_row_that_is_unclear_is_refused_by_its_number(filled, entries, told):
    read = filled(*entries)
    assert not read.verdicts
    assert read.refusals[0].startswith("row 2: ")
    assert told in read.refusals[0]


def test_libreoffices_local_time_does_not_date_the_answers(written, tmp_path):
    file, resaved = written(choice_task({"Mira": 1})), tmp_path / "resaved.xlsx"
    save(file, [row | {"Answer": "1"} for row in rows_of(file)], LONG_AGO + timedelta(hours=9))
    with zipfile.ZipFile(file) as old, zipfile.ZipFile(resaved, "w") as new:
        for name in old.namelist():
            content = old.read(name).replace(b">Microsoft Excel", b">LibreOffice/7.4")
            new.writestr(zipfile.ZipInfo(name, LONG_AGO.timetuple()[:6]), content)
    (verdict,) = read_answers(resaved, "team").verdicts.values()
    assert verdict.given_at == LONG_AGO.timestamp()


def test_a_file_of_another_kind_is_refused(tmp_path):
    (tmp_path / "a.csv").write_text("ID,Answer\n")
    with pytest.raises(VerirouteError, match=r"saved in \.xlsx"):
        read_answers(tmp_path / "a.csv", "team")
    with pytest.raises(VerirouteError, match="keep the header row"):
        read_answers(save(tmp_path / "a.xlsx", [{"Value": "a", "Answer": "Yes"}]), "team")


@pytest.fixture
def home(tmp_path):
    """150 doubts, of which those with higher numbers are worth more."""
    settings = settings_with(agents={"team": {"capacity": 140}})
    with Home(tmp_path / "home", settings) as home:
        home.save_settings()
        doubts = doubts_about(home, "team", 150)
        for number, doubt in enumerate(doubts.doubts):
            doubt.weights["team"] += number / 1000
        home.backend.publish([doubts])
        worker = Worker(build_service("assigner", home), home.backend)
        worker.consume(home.backend.fetch(["doubts"], 1))
        worker.tick(draining=True)
        yield home


def exported(home, name, *options):
    file = home.folder / name
    command(home.folder, "spreadsheet", "export", "team", "--out", file, *options)
    return [row["Value"] for row in rows_of(file)]


def test_an_export_takes_the_most_valuable_and_charges_them_once(home):
    best = ["v147", "v148", "v149"]
    assert exported(home, "a.xlsx", "--count", 3) == exported(home, "b.xlsx", "--count", 3) == best
    assert exported(home, "c.xlsx", "--count", 1, "--person", "ann") == ["v146"]
    with pytest.raises(VerirouteError, match="may hold answers"):
        exported(home, "a.xlsx")
    assert home.view.get(LEDGER, "all").accounts["team"].charged == 4


def test_an_export_is_bounded_by_capacity_and_not_by_the_offers_that_a_run_left(home):
    assert len(exported(home, "a.xlsx", "--count", 500)) == 140
    with pytest.raises(VerirouteError, match="nothing was written"):
        exported(home, "b.xlsx", "--person", "ann")
    assert not (home.folder / "b.xlsx").exists()


@pytest.mark.parametrize("asks", ["yes-no", "choice"])
def test_answers_and_corrections_reach_the_facts_once(tmp_path, asks):
    data, home, file = tmp_path / "data", tmp_path / "home", tmp_path / "q.xlsx"
    data.mkdir()
    truth = {f"d{n}": value for n, value in enumerate(AWKWARD[:5])}
    documents = [
        {"doc_id": doc, "text": f"Code {value}; not A or B."} for doc, value in truth.items()
    ]
    write_rows(data / "documents.jsonl", documents)
    wrong = [{"doc_id": d, "system": s, "output": {"code": s}} for d in truth for s in "AB"]
    write_rows(data / "extractions.jsonl", wrong)
    (data / "veriroute.toml").write_text(
        f'scorer.encoder = "none"\n[agents.team]\ntrusted = true\nasks = "{asks}"'
    )
    assert command(home, "run", data, "--until-idle").exit_code == 0
    command(home, "spreadsheet", "export", "team", "--out", file)

    def imported(file):
        assert command(home, "spreadsheet", "import", "team", file).exit_code == 0
        facts = map(json.loads, command(home, "export").stdout.splitlines())
        agent = json.loads(command(home, "status", "--json").stdout)["agents"]["team"]
        return {f["doc_id"]: f["value"] for f in facts if f["verdicts"]}, agent["charged"]

    rows = rows_of(file)
    kept = [row | {"Right value": truth[row["Document"]]} for row in reversed(rows)]
    kept = [row for row in kept if row["Document"] != "d0"]
    first = save(tmp_path / "first.xlsx", kept, LONG_AGO)
    expected = {doc: value for doc, value in truth.items() if doc != "d0"}
    assert imported(first) == imported(first) == (expected, len(rows))
    revised = [row | {"Right value": "Code"} for row in kept if row["Document"] == "d1"]
    expected["d1"] = "Code"
    assert imported(save(file, revised)) == (expected, len(rows))
    first.touch()  # as when it is saved from a mail
    assert imported(first) == (expected, len(rows))
    command(home, "delete", "d1")
    assert command(home, "spreadsheet", "import", "team", file).stdout.startswith("0 new")
    with existing_home(home, None) as opened:
        later = Clock()
        later.now = time.time() + opened.settings.assigner.keep_tasks + 1
        Bench(build_service("assigner", opened), opened.backend, later).tick(0)
        assert not any(task.verdict for _, task in opened.view.scan(TASKS))
    del expected["d1"]
    again = save(first, [row for row in kept if row["Document"] != "d1"], LONG_AGO)
    assert imported(again)[0] == expected


def test_tests_of_known_truth_keep_their_share_and_look_like_the_rest(tmp_path):
    with Home(tmp_path, settings_with(agents={"team": {}}, assigner={"probe_share": 0.2})) as home:
        doubts = doubts_about(home, "team", 200)
        for doubt in doubts.doubts[::2]:
            doubt.known = True
        home.save_settings()
        home.backend.publish([doubts])
        exported(home, "a.xlsx", "--count", 50, "--person", "ann")
        exported(home, "b.xlsx", "--count", 50)
        held = Exchange(home, "team", "spreadsheet").held()
        probes = {task.value for task in held if home.view.get(TASKS, task.id).purpose == "probe"}
    rows = rows_of(tmp_path / "b.xlsx")
    assert 5 <= len(probes) <= 10
    assert [row["Value"] for row in rows] == sorted(
        (t.value for t in held), key=lambda v: int(v[1:])
    )
    assert len({(row["Question"], row["Document"], len(row["ID"])) for row in rows}) == 1


def test_a_spelling_typed_for_a_deleted_document_is_not_stored(home, monkeypatch):
    exchange = Exchange(home, "team", "ann")
    (task,) = exchange.claim(1, 60)
    home.backend.publish([Doubts(doc_id=task.doc_id, revision="", deleted=True)])
    worker = Worker(build_service("assigner", home), home.backend)
    worker.consume(home.backend.fetch(["doubts"], 1))
    sent, publish = [], home.backend.publish
    monkeypatch.setattr(home.backend, "publish", lambda own: (sent.extend(own), publish(own)))
    verdict = Verdict(agent="team", task=task.id, verdict=None, same=Same(preferred="Secret"))
    assert [exchange.submit({"row 2": verdict}).new for _ in range(2)] == [1, 0]
    assert [one.same for one in sent] == [None]
