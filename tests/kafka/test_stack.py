"""The whole pipeline on Kafka, started as docker-compose.yml starts it."""

import json
import shutil
import sys
from collections import Counter

import pytest

from tests.originals.files import pdf_bytes
from tests.support.folds import Fold, replayed
from tests.support.processes import Process, eventually
from tests.support.stack import Stack
from veriroute.messages import decode
from veriroute.messages.records import Deletion, Document, Finished, Report
from veriroute.messages.values import Extraction
from veriroute.originals.records import original_of

NO_ENCODER = '[scorer]\nencoder = "none"\n'
CAPACITIES = {"expert": 366, "crowd": 1000}


def embedded(folder, *arguments):
    log = folder / f"{arguments[0]}.log"
    command = Process(["veriroute", *arguments, "--home", folder / "home"], log).start()
    assert command.wait(300) == 0, command.output
    return command.output


def by_id(facts):
    return {fact["id"]: fact for fact in facts}


def test_lake_gives_the_embedded_facts_and_verification_improves_them(
    shared_data, kafka_server, redis_server, tmp_path
):
    fold = Fold(shared_data / "shinra2022-lake", 0)
    data = fold.write(tmp_path / "data", NO_ENCODER + "[trainer]\nretrain = false\n")
    embedded(tmp_path / "embedded", "run", data, "--until-idle")
    exported = embedded(tmp_path / "embedded", "export", "--all")
    expected = list(map(json.loads, exported.splitlines()))

    with Stack(tmp_path / "kafka", data, kafka_server, redis_server) as stack:
        models = "home/blobs/v1/models"
        shutil.copytree(tmp_path / "embedded" / models, stack.folder / models)
        fitted = stack.start().wait_until_idle(quiet=2).model.version
        assert len(expected) == 8651
        assert by_id(stack.facts()) == by_id(expected)
        assert set(stack.stop().values()) == {0}

        agents = replayed("expert", trusted=True, capacity=CAPACITIES["expert"], max_open=100)
        agents += replayed("crowd", capacity=CAPACITIES["crowd"], cost=0.05, max_open=200)
        settings = (data / "veriroute.toml").read_text().replace("retrain = false", "")
        (data / "veriroute.toml").write_text(f'{settings}[assigner]\nwindow = "1s"\n{agents}')
        stack.start().wait_until_idle(
            lambda status: (
                status.agents["expert"].answered == CAPACITIES["expert"]
                and status.model.version > fitted
            ),
            quiet=2,
        )
        facts = stack.facts()
        assert min(fact["model"] for fact in facts) > fitted
        assert fold.score(facts).f1 > fold.score(expected).f1 + 3
        for agent, capacity in CAPACITIES.items():
            grants = [
                decode(each.payload) for each in stack.home.backend.history(f"grants.{agent}")
            ]
            leases = Counter(task.id for grant in grants for task in grant.tasks)
            assert 0 < leases.total() == len(leases) <= capacity
        assert stack.status().dead_letters == 0


@pytest.fixture(scope="module")
def live(kafka_server, redis_server, tmp_path_factory):
    """An empty deployment, with the agent of docs/agents/custom.md."""
    folder = tmp_path_factory.mktemp("live")
    (folder / "data").mkdir()
    (folder / "data" / "veriroute.toml").write_text(
        f'{NO_ENCODER}[ingest]\ngrace = "1s"\n[assigner]\nwindow = "1s"\n'
        "[agents.checker]\ntrusted = true\n"
    )
    with Stack(folder, folder / "data", kafka_server, redis_server) as stack:
        stack.start("ingest", "ensemble", "scorer", "resolver", "assigner")
        stack.home.backend.publish([Finished(systems=["one", "two"])])
        yield stack


def send(stack, doc_id, text, values):
    """One system finds the values and the other nothing, so each is in doubt."""
    found = [
        Extraction(attribute="name", value=v, start=text.index(v), end=text.index(v) + len(v))
        for v in values
    ]
    stack.home.backend.publish(
        [
            Document(doc_id=doc_id, text=text),
            Report(doc_id=doc_id, system="one", extractions=found),
            Report(doc_id=doc_id, system="two", extractions=[]),
        ]
    )


def offered(stack, doc_id):
    tasks = (decode(each.payload).task for each in stack.home.backend.history("tasks.checker"))
    return {task.value: task for task in tasks if task.doc_id == doc_id}


def test_three_candidates_on_a_silent_stream_reach_the_documented_agent(live, pytestconfig):
    send(live, "small", "Biwa and Towada are lakes", ["Biwa", "Towada", "lakes"])
    eventually(lambda: len(offered(live, "small")) == 3, "three offers", every=0.3)

    page = (pytestconfig.rootpath / "docs/agents/custom.md").read_text()
    program = page.split("```python\n")[1].split("```")[0]
    agent = Process(
        [sys.executable, "-c", program], live.folder / "agent.log", live.environment("agents")
    )
    try:
        agent.start().wait_until(lambda: live.status().verdicts >= 3, "three verdicts", every=0.3)
    finally:
        agent.kill()
    outcomes = {
        f["value"]: (f["accepted"], f["basis"]) for f in live.facts() if f["doc_id"] == "small"
    }
    assert outcomes == {
        "Biwa": (True, "trusted"),
        "Towada": (True, "trusted"),
        "lakes": (False, "trusted"),
    }


def test_a_document_of_two_megabytes_becomes_a_task_and_a_fact(live):
    text = " ".join(f"湖{number:x}" for number in range(250_000)) + " Suwa lies here"
    assert len(text.encode()) > 2_000_000
    send(live, "large", text, ["Suwa"])
    task = eventually(lambda: offered(live, "large"), "the offer", every=0.3)["Suwa"]
    assert (task.marked, task.after) == ("Suwa", " lies here")
    assert [f["start"] for f in live.facts() if f["doc_id"] == "large"] == [text.index("Suwa")]


def test_an_original_gives_a_task_its_text_and_box_and_goes_with_its_document(live):
    home, found = live.home, [Extraction(attribute="name", value="Suwa")]
    original = original_of("scan", pdf_bytes([[], ["Lake Suwa"]]), home.settings, home.texts)
    reports = (
        Report(doc_id="scan", system=s, extractions=own) for s, own in (("one", found), ("two", []))
    )
    home.backend.publish([original, Document(doc_id="scan"), *reports])
    task = eventually(lambda: offered(live, "scan"), "the offer", every=0.3)["Suwa"]
    assert (task.before, task.page, task.box) == ("Lake ", 2, original.pages[1].words[1].box)
    assert home.texts.original(original.revision) == original.content
    home.backend.publish([Deletion(doc_id="scan")])
    eventually(lambda: home.texts.original(original.revision) is None, "its erasure", every=0.3)
