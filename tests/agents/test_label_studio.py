"""The items here have the shape of an export from Label Studio 1.23."""

import json
import re
import threading
from contextlib import contextmanager
from html.parser import HTMLParser
from xml.etree import ElementTree

import pytest
from msgspec import to_builtins
from msgspec.structs import replace
from typer.testing import CliRunner

from tests.agents.doubts import choice_task, doubts_about
from tests.support.builders import settings_with
from veriroute.assigner.tables import LEDGER, TASKS
from veriroute.cli import app
from veriroute.core.answers.last_words import PlacedRemark
from veriroute.errors import VerirouteError
from veriroute.exchange.exchange import Exchange
from veriroute.labelstudio.annotations import read_export
from veriroute.labelstudio.tasks import HOLDER, import_item, labelling_config
from veriroute.messages import decode
from veriroute.messages.tasks import Claim
from veriroute.runtime.home import Home
from veriroute.runtime.wiring import build_service
from veriroute.runtime.worker import Worker

AGENTS = {"team": {"capacity": 5}, "other": {}}
NOON = 1_704_110_400.0  # of the first of January 2024


def annotation(choice, minute=0, user=1, **more):
    region = {"from_name": "verdict", "to_name": "question", "type": "choices"}
    return {
        "completed_by": user,
        "result": [region | {"value": {"choices": [choice]}}] if choice else [],
        "was_cancelled": choice is None,
        "created_at": "2024-01-01T11:00:00.000000Z",
        "updated_at": f"2024-01-01T12:{minute:02}:00.000000Z",
    } | more


def item(task, *annotations, changed=None, options=None):
    data = {"veriroute_task": task, "veriroute_format": 1}
    data |= {} if options is None else {"veriroute_options": options}
    times = {"created_at": "2024-01-01T10:00:00Z", "updated_at": f"2024-01-01T{changed}:00Z"}
    return {"data": data, "annotations": annotations} | (times if changed else {})


def picks(*choices, user=1, places=(), value=()):
    controls = {"verdict": {"choices": choices}, "wrong_places": {"choices": places}}
    controls["right_value"] = {"text": value}
    result = [{"from_name": name, "value": given} for name, given in controls.items()]
    return annotation("Yes", user=user, result=result)


@pytest.fixture
def saved(tmp_path):
    def save(*items, encoding="utf-8"):
        file = tmp_path / "export.json"
        file.write_text(json.dumps(items), encoding=encoding)
        return file

    return save


def take_turn(home, topic):
    worker = Worker(build_service("assigner", home), home.backend)
    worker.consume(list(home.backend.history(topic)))
    return worker


@contextmanager
def with_offers(folder, settings):
    with Home(folder, settings) as home:
        home.save_settings()
        home.backend.publish([doubts_about(home, "team", 8)])
        take_turn(home, "doubts").tick(draining=True)
        yield home


@pytest.fixture
def home(tmp_path):
    with with_offers(tmp_path / "home", settings_with(agents=AGENTS)) as home:
        yield home


def command(home, *arguments):
    arguments = ["label-studio", *map(str, arguments), "--home", str(home.folder)]
    return CliRunner().invoke(app, arguments, catch_exceptions=False)


def exported(home, *options):
    out = home.folder / "out"
    assert command(home, "export", "team", "--out", out, *options).exit_code == 0
    return [each["data"]["veriroute_task"] for each in json.loads((out / "tasks.json").read_text())]


def account(home):
    return home.view.get(LEDGER, "all").accounts["team"]


def judged(home):
    answers = (decode(incoming.payload) for incoming in home.backend.history("evidence"))
    return [(each.id, PlacedRemark(each, each.remarks[0]).verdict) for each in answers]


@pytest.mark.parametrize(
    ("annotations", "verdict"),
    [
        ([annotation("Yes")], True),
        ([annotation("No")], False),
        ([annotation("Cannot tell")], None),
        ([annotation(None)], None),
        ([annotation("No", was_cancelled=True)], None),
        ([annotation("Yes"), annotation(None, 1, user=2)], True),
        ([annotation("No", 1), annotation("Yes")], False),
        ([annotation("Yes"), annotation("Cannot tell", 1)], None),
        ([annotation("Yes"), annotation(None, 1), annotation("No", user=2)], False),
        ([annotation("Yes"), annotation("No", 1, user=2)], None),
        ([annotation("Yes"), annotation("Yes", user=2), annotation("No", 1, user=3)], True),
        ([annotation("No", ground_truth=True), annotation("Yes", 1, user=2)], False),
    ],
)
def test_a_tasks_annotations_make_one_verdict(saved, annotations, verdict):
    (read,) = read_export(saved(item("t", *annotations)), "team").verdicts
    assert read.verdict is verdict


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_verdict_has_the_annotations_time_and_person(saved, encoding):
    by_ann = annotation("Yes", 2, user={"id": 7, "email": "ann@example.com"})
    file = saved(item("t", by_ann), item("t"), item("untouched"), encoding=encoding)
    export = read_export(file, "team")
    assert [(v.task, v.given_at, v.person) for v in export.verdicts] == [
        ("t", NOON + 120, "ann@example.com")
    ]
    assert export.unanswered == 1


def test_an_item_that_cannot_be_read_is_named_and_spoils_no_other(saved):
    renamed = annotation("Yes", result=[{"from_name": "answer", "value": {"choices": ["Yes"]}}])
    foreign = {"data": {"text": "from another project"}, "annotations": []}
    items = item("a", annotation("Maybe")), item("b", renamed), foreign, item("c", annotation("No"))
    export = read_export(saved(*items), "team")
    assert [verdict.task for verdict in export.verdicts] == ["c"]
    causes = ["item 1: .*Maybe", "item 2: .*`verdict`", "item 3: .*veriroute_task"]
    assert all(re.match(*pair) for pair in zip(causes, export.refusals, strict=True))


@pytest.mark.parametrize("content", ['[{"verdict": "Yes"}]', "id,verdict\n1,Yes", "{}", "[" * 9999])
def test_another_export_format_is_refused_with_the_right_one(tmp_path, content):
    (tmp_path / "export").write_text(content)
    with pytest.raises(VerirouteError, match="choose Export and then JSON"):
        read_export(tmp_path / "export", "team")


def test_the_highlight_is_exact_and_text_stays_text(home):
    before, marked = "😀𠮷\r\n<script>x()</script> &amp; ", "<b>鮎</b>"
    (task,) = Exchange(home, "team", HOLDER).claim(1, 60)
    task = replace(task, title="<i>", before=before, marked=marked, after="。")
    data, seen, parser = to_builtins(import_item(task))["data"], [], HTMLParser()
    parser.handle_starttag = lambda tag, _: seen.append(tag)
    parser.handle_data = seen.append
    parser.feed(data["passage"])
    assert seen == ["p", "b", "<i>", "p", before, "mark", marked, "。"]
    for asks in ("yes-no", "choice"):
        tags = ElementTree.fromstring(labelling_config(asks)).iter()
        shown = {tag.get("value", "") for tag in tags}
        assert {value[1:] for value in shown if value.startswith("$")} <= set(data)


def test_a_choice_shows_users_text_escaped_and_offers_only_numbers():
    data = import_item(choice_task({"<i>$passage": 2, "Holt": 1}))["data"]
    assert "[1] &lt;i&gt;$passage" in data.passage
    assert "<b>2.1</b> …Ask <mark>Holt</mark>" in data.passage
    assert [one["value"] for one in data.answers] == ["1", "2", "None of these", "Cannot tell"]
    assert [one["value"] for one in data.places] == ["1.1", "1.2"]


@pytest.mark.parametrize(
    ("annotations", "expected"),
    [
        ([picks("2", "1", places=["1.2"])], (True, ["1", "2"], ["1.2"], [])),
        ([picks("None of these", value=["007"])], (False, [], [], ["007"])),
        ([picks("1"), picks("2", user=2), picks("2", user=3)], (True, ["2"], [], [])),
        ([picks("1"), picks("2", user=2)], (None, None, [], [])),
    ],
)
def test_a_choices_annotations_make_one_verdict(saved, annotations, expected):
    (read,) = read_export(saved(item("t", *annotations, options=2)), "team").verdicts
    assert (read.verdict, read.picked, read.unticked, [v.value for v in read.values]) == expected


@pytest.mark.parametrize("wrong", [picks("Yes"), picks("1", "None of these"), picks("3")])
def test_an_answer_that_does_not_fit_a_choice_is_refused(saved, wrong):
    (refusal,) = read_export(saved(item("t", wrong, options=2)), "team").refusals
    assert "is not one of 1, 2, None of these" in refusal


def test_an_export_includes_what_is_held_and_charges_each_task_once(home):
    first = exported(home, "--count", 2)
    rest = exported(home, "--only-new")
    assert (len(first), len(rest)) == (2, 3)
    assert sorted(exported(home, "--lease", "30d")) == sorted(first + rest)
    assert account(home).charged == 5
    renewed = home.view.get(TASKS, first[0])
    assert renewed.task.expires_at > renewed.offered_at + 29 * 86400


def test_an_export_leaves_out_what_a_reviewer_holds(home):
    home.backend.publish([Claim(agent="team", request="page", person="ann")])
    take_turn(home, "verdicts.team")
    assert len(exported(home)) == 4


@pytest.mark.parametrize(
    ("arguments", "told"), [(["nobody"], "team, other"), (["team", "--lease", "1y"], "--lease")]
)
def test_a_mistaken_export_claims_nothing(home, arguments, told):
    with pytest.raises(VerirouteError, match=told):
        command(home, "export", *arguments, "--out", home.folder)
    assert account(home).charged == 0


def test_reading_an_export_twice_changes_nothing_and_an_edit_revises(home, saved):
    a, b, *_ = exported(home)
    first = item(a, annotation("Yes")), item(b, annotation(None))
    for _ in range(2):
        assert command(home, "import", "team", saved(*first)).exit_code == 0
    assert judged(home) == [(a, True), (b, None)]
    command(home, "import", "team", saved(item(a, annotation("No", 5))))
    assert (
        "0 new or revised verdicts, 2 unchanged"
        in command(home, "import", "team", saved(*first)).stdout
    )
    assert judged(home) == [(a, True), (b, None), (a, False)]
    assert account(home).answered == 2


def test_a_deleted_annotation_stops_counting_and_an_older_file_does_not_restore_it(home, saved):
    a, b, *_ = exported(home)
    two_to_one = annotation("No"), annotation("Yes", 1, user=2), annotation("Yes", 2, user=3)
    first = item(a, annotation("Yes"), changed="12:00"), item(b, *two_to_one, changed="12:02")
    second = item(a, changed="12:10"), item(b, two_to_one[0], changed="12:10")
    for items in (first, second, first, second):
        assert command(home, "import", "team", saved(*items)).exit_code == 0
    assert judged(home) == [(a, True), (b, True), (b, False), (a, None)]
    command(home, "import", "team", saved(item(a, annotation("No", 20), changed="12:20")))
    assert judged(home)[4:] == [(a, False)]


def test_an_export_from_before_the_annotation_withdraws_nothing(home, saved):
    a, *_ = exported(home)
    command(home, "import", "team", saved(item(a, annotation("Yes"), changed="12:00")))
    command(home, "import", "team", saved(item(a, changed="11:00")))
    assert judged(home) == [(a, True)]


def test_a_task_that_is_left_out_keeps_its_verdict_unless_the_export_is_complete(home, saved):
    a, b, c, *_ = exported(home)
    command(home, "import", "team", saved(*(item(t, annotation("Yes")) for t in (a, b, c))))
    file = saved(item(a, annotation("Yes")), item(c, annotation("Maybe")))
    assert "1 earlier verdicts are not in" in command(home, "import", "team", file).stderr
    assert len(judged(home)) == 3
    command(home, "import", "team", file, "--complete")
    assert judged(home)[3:] == [(b, None)]
    with pytest.raises(VerirouteError, match="not their whole project"):
        command(home, "import", "team", saved(item("other", annotation("No"))), "--complete")


def test_another_agents_task_and_an_unknown_one_are_refused(home, saved):
    file = saved(item(exported(home)[0], annotation("Yes")), item("invented", annotation("Yes")))
    result = command(home, "import", "other", file)
    assert (result.exit_code, result.stderr.count("not a task of other")) == (3, 2)
    assert judged(home) == []


def test_a_running_assigner_is_left_to_do_the_work(home, saved):
    stop, before = threading.Event(), home.backend.checkpoint("assigner", 0).version
    turns = []

    def run():
        worker = Worker(build_service("assigner", home), home.backend)
        while not stop.wait(0.2):
            if batch := home.backend.fetch(["verdicts.team"], 100):
                worker.consume(batch)
                turns.append(batch)

    with home.exclusive():
        (running := threading.Thread(target=run)).start()
        try:
            task, *_ = exported(home)
            command(home, "import", "team", saved(item(task, annotation("Yes"))))
        finally:
            stop.set()
            running.join()
    assert judged(home) == [(task, True)]
    assert home.backend.checkpoint("assigner", 0).version - before == len(turns) == 2


def test_it_works_on_kafka_with_no_assigner_running(tmp_path, kafka_settings, saved):
    with with_offers(tmp_path / "home", kafka_settings(agents=AGENTS)) as home:
        exchange = Exchange(home, "team", HOLDER)
        tasks = exchange.claim(None, 60)
        verdicts = read_export(saved(item(tasks[0].id, annotation("No"))), "team").verdicts
        assert [exchange.submit({"": verdicts[0]}).new for _ in range(2)] == [1, 0]
        assert (len(tasks), judged(home)) == (5, [(tasks[0].id, False)])
