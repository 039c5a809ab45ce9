import json
import logging

import pytest
from structlog.testing import capture_logs

from tests.agents.mock_llm import NO, YES, Reply, completion, mock_llm
from tests.support.folds import read_rows, write_rows
from tests.support.processes import Process
from veriroute.runtime.kafka.client_logs import relay_client_logs
from veriroute.runtime.monitor import url_of
from veriroute.sample.lakes import write_sample
from veriroute.settings.kafka import KafkaSettings

KEY = "sk-never-in-a-log"
SETTINGS = """
scorer.encoder = "none"
[agents.llm]
kind = "llm"
base_url = "{url}"
model = "simulated"
api_key_env = "LLM_KEY"
trusted = true
retries = 0
capacity = 20
"""


@pytest.mark.parametrize("private", [True, False])
def test_a_plain_login_is_warned_of_unless_the_network_is_private(private, monkeypatch):
    for library in ("aiokafka", "faust", "mode"):
        monkeypatch.setattr(logging.getLogger(library), "handlers", [])
    relay_client_logs(KafkaSettings(private_network=private))
    with capture_logs() as logs:
        logging.getLogger("aiokafka.conn").warning("Sending username and password in the clear")
    assert len(logs) == (not private)


@pytest.mark.parametrize(
    ("host", "url"),
    [("0.0.0.0", "http://127.0.0.1:1"), ("::", "http://[::1]:1"), ("here", "http://here:1")],
)
def test_a_printed_link_names_an_address_that_can_be_opened(host, url):
    assert url_of(host, 1) == url


def indiscreet(request):
    """An endpoint that quotes the text and the key in every way that it can fail."""
    quote = f"{request.record} {request.headers['authorization']}"
    failures = [Reply(400, quote), Reply(500, quote), Reply(200, quote), completion(quote)]
    if request.value == "Japan":
        return YES
    return [YES, NO, *failures][sum(request.value.encode()) % 6]


def test_logs_hold_no_document_text_and_neither_they_nor_the_home_hold_the_key(tmp_path):
    data, home = tmp_path / "data", tmp_path / "home"
    write_sample(data, documents=12, labelled=0)
    rows, documents = read_rows(data / "extractions.jsonl"), read_rows(data / "documents.jsonl")
    misplaced = rows[0] | {"value": "a confidential value"}
    write_rows(data / "extractions.jsonl", [*rows, misplaced, {"text": documents[0]["text"]}])
    with mock_llm() as endpoint:
        endpoint.script = indiscreet
        (data / "veriroute.toml").write_text(SETTINGS.format(url=endpoint.url))
        command = ["veriroute", "run", data, "--until-idle", "--home", home]
        run = Process(command, tmp_path / "run.log", {"LLM_KEY": KEY}).start()
        assert run.wait() == 3, run.output

    logged = [line for line in run.output.splitlines() if line.startswith("{")]
    assert {"refused", "abstaining"} <= {json.loads(line)["event"] for line in logged}
    texts = [row["value"] for row in [*rows, misplaced] if "value" in row]
    texts += [document["title"] for document in documents]
    assert [text for text in texts if len(text) > 5 and text in "\n".join(logged)] == []
    assert KEY not in run.output
    assert not [f for f in home.rglob("*") if f.is_file() and KEY.encode() in f.read_bytes()]
