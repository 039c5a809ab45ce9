import json

import pytest
from typer.testing import CliRunner

from tests.support.bench import Bench
from tests.support.builders import settings_with
from veriroute.cli import app
from veriroute.errors import VerirouteError
from veriroute.messages import encode
from veriroute.messages.candidates import Retrain
from veriroute.messages.records import DeadLetter
from veriroute.messages.tasks import Verdict
from veriroute.runtime.dead_letters import read_letters
from veriroute.runtime.home import Home
from veriroute.runtime.replay import replay
from veriroute.service import Service

ROW = DeadLetter(service="reader", source="gold.jsonl", line=7, cause="bad \x1b[2J value")


class Fragile(Service):
    name, topics, broken, handled = "fragile", (Retrain.TOPIC,), True, 0

    def handle(self, messages, turn):
        if self.broken:
            raise KeyError("a fault")
        self.handled += len(messages)


@pytest.fixture
def home(tmp_path):
    with Home(tmp_path, settings_with()) as home:
        home.save_settings()
        yield home


def command(home, *arguments):
    arguments = ["dead-letters", *map(str, arguments), "--home", str(home.folder)]
    return CliRunner().invoke(app, arguments, catch_exceptions=False)


def listed(home, *options):
    return list(map(json.loads, command(home, "list", "--json", *options).stdout.splitlines()))


def test_the_list_gives_place_and_cause_as_text(home):
    home.backend.publish([ROW])
    Bench(Fragile(), home.backend).send(Retrain())
    first, second = command(home, "list").stdout.splitlines()
    assert first.endswith("reader  gold.jsonl, line 7: bad \\x1b[2J value")
    assert second.endswith("2023-11-15T00:00:00Z  fragile  labels, offset 2: KeyError: 'a fault'")
    assert [row["source"] for row in listed(home, "--service", "reader")] == ["gold.jsonl"]


def test_a_message_that_failed_twice_takes_effect_once_after_the_fix(home):
    service = Fragile()
    bench = Bench(service, home.backend)
    bench.send(Retrain(), ROW)
    command(home, "replay", listed(home, "--service", "fragile")[0]["id"])
    bench.send()
    assert len(listed(home, "--service", "fragile")) == 2
    service.broken = False
    assert command(home, "replay", "--all").exit_code == 0
    bench.send()
    assert service.handled == 1


@pytest.mark.parametrize(
    ("payload", "told"),
    [
        (None, "fix the row in its file"),
        (b"\xff{", "not a valid message"),
        (encode(Verdict(agent="expert", task="t", verdict=True)), "belongs on verdicts.expert"),
    ],
)
def test_what_cannot_be_replayed_says_why(home, payload, told):
    letter = DeadLetter(service="assigner", source="verdicts.crowd", cause="", payload=payload)
    home.backend.publish([letter])
    result = command(home, "replay", listed(home)[0]["id"])
    assert result.exit_code == 3
    assert told in result.stderr
    assert home.backend.lag("assigner", ["verdicts.expert", "verdicts.crowd"]) == 0


@pytest.mark.parametrize("arguments", [[], [2, 99], [2, "--all"]])
def test_an_unclear_request_replays_nothing(home, arguments):
    Bench(Fragile(), home.backend).send(Retrain())
    with pytest.raises(VerirouteError):
        command(home, "replay", *arguments)
    assert home.backend.lag("fragile", [Retrain.TOPIC]) == 0


def test_letters_are_listed_and_replayed_on_kafka(tmp_path, kafka_settings):
    refused = DeadLetter(service="trainer", source="labels", cause="", payload=encode(Retrain()))
    with Home(tmp_path, kafka_settings()) as home:
        home.backend.publish([ROW, refused])
        sent, left = replay(home.backend, read_letters(home.backend))
        assert (sent, list(left)) == (1, [0])
        assert [each.payload for each in home.backend.history("labels")] == [refused.payload]
