import json

import jsonschema_rs
import pytest

from tests.support.processes import ROOT
from tests.support.toys import task_named
from veriroute.cli.schemas import schema_files
from veriroute.messages import decode, encode
from veriroute.messages.records import Report
from veriroute.messages.tasks import Grant, Verdict
from veriroute.messages.values import Extraction
from veriroute.runtime.kafka.topics import topics_of
from veriroute.settings import Settings


def stored(name):
    return json.loads((ROOT / "schemas" / f"{name}.json").read_text())


def test_the_stored_schemas_match_the_message_types():
    found = {path.name: path.read_text() for path in (ROOT / "schemas").glob("*.json")}
    assert found == schema_files(), "run `python -m veriroute.cli.schemas schemas`"


@pytest.mark.parametrize(
    ("message", "mistake"),
    [
        (Verdict(agent="a", task="t", verdict=None), {"score": 1.5}),
        (Grant(agent="a", request="r", tasks=[task_named("t")]), {"tasks": [{"id": "t"}]}),
        (
            Report(doc_id="d", system="s", extractions=[Extraction(attribute="a", value="v")]),
            {"format": 2},
        ),
    ],
)
def test_a_schema_accepts_a_message_and_refuses_a_mistake(message, mistake):
    validator = jsonschema_rs.validator_for(stored(type(message).__name__))
    fields = json.loads(encode(message))
    assert validator.is_valid(fields)
    assert not validator.is_valid(fields | mistake)


def test_the_asyncapi_document_names_every_topic_that_is_created():
    settings = Settings(agents={"ann": {}})
    channels = stored("asyncapi")["channels"].values()
    assert {channel["address"].format(agent="ann") for channel in channels} == {
        settings.kafka.prefix + topic for topic in topics_of(settings)
    }


@pytest.mark.parametrize("page", ["kafka.md", "agents/custom.md"])
def test_the_messages_in_the_docs_are_valid(page):
    pieces = (ROOT / "docs" / page).read_text().replace("`", "\n").splitlines()
    examples = [piece for piece in pieces if piece.startswith('{"type"')]
    assert examples
    for example in examples:
        kind = type(decode(example.encode())).__name__
        assert jsonschema_rs.is_valid(stored(kind), json.loads(example))
