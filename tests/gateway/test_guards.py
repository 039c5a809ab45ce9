import http.client
import socket
import threading
from urllib.parse import urlsplit

import pytest
import schemathesis
from hypothesis import HealthCheck, given, settings
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import response_schema_conformance, status_code_conformance
from typer.testing import CliRunner

from tests.gateway.site import EXPERT, answer, claim_one, lakes
from tests.originals.files import pdf_bytes
from tests.support.processes import eventually
from veriroute.cli import app
from veriroute.errors import VerirouteError
from veriroute.gateway.server import serve
from veriroute.runtime.home import Home
from veriroute.settings import Settings

TWO_AGENTS = {"expert": EXPERT, "other": {"capacity": 0}}
ROLES = {"records": "ingest", "tasks": "agent", "facts": "operator", "rulings": "operator"}


def operations(site):
    paths = site.client().get(f"{site.url}/openapi.json").json()["paths"]
    for path, methods in paths.items():
        for method, operation in methods.items():
            yield method, path, ROLES.get(operation["tags"][0])


def test_each_route_refuses_no_token_a_wrong_token_and_another_role(start):
    site = start(lakes(1))
    task = claim_one(site.agent())
    site.settle()
    real = site.token("operator")
    strangers = [site.client(token) for token in (None, "secret", real[:16] + "0" * 48)]
    roles = {"ingest": site.producer, "agent": site.agent(), "operator": site.operator}
    ids = {"task_id": task["id"], "fact_id": site.facts()[0]["id"], "number": 1, "alias_id": "a"}
    writes, tried = site.home.backend.writes, 0
    for method, path, role in operations(site):
        url = site.url + path.format(**ids)
        others = [client for name, client in roles.items() if role not in (name, None)]
        for clients, status in ((strangers, 401), (others, 403)):
            for client in clients:
                assert client.request(method, url, json={"verdict": True}).status_code == status
        tried += 1
    assert tried == 30
    assert site.home.backend.writes == writes


def test_task_of_another_agent_or_invented_or_unclaimed_is_refused_and_changes_nothing(start):
    site = start(lakes(2), agents=TWO_AGENTS)
    site.await_offers(2)
    expert, other = site.agent(), site.agent("other")
    held = claim_one(expert)
    site.settle()
    unclaimed = next(task.id for task in site.assignments() if task.state == "offered")
    writes = site.home.backend.writes
    for client, task, status in [
        (other, held["id"], 404),
        (expert, "0" * 20, 404),
        (expert, unclaimed, 409),
    ]:
        replies = [
            answer(client, {"id": task}, True),
            client.post(f"tasks/{task}/extension", json={}),
            client.post(f"tasks/{task}/release"),
            client.get(f"tasks/{task}/document"),
        ]
        assert [reply.status_code for reply in replies] == [status] * 4
    assert site.home.backend.writes == writes


def test_document_is_readable_only_while_its_task_is_held(start):
    site = start(lakes(1))
    client = site.agent()
    task = claim_one(client)
    assert client.get(f"tasks/{task['id']}/document").json()["text"].startswith("Lake 0 holds")
    answer(client, task, True)
    site.settle()
    assert client.get(f"tasks/{task['id']}/document").status_code == 409


@pytest.mark.parametrize(
    ("header", "beginning"),
    [
        (("Content-Length", "1000000"), b"{"),
        (("Transfer-Encoding", "chunked"), b"1000\r\n" + b" " * 4096 + b"\r\n"),
    ],
    ids=["declared", "chunked"],
)
def test_body_past_the_limit_is_refused_before_its_end_is_sent(start, header, beginning):
    site = start(gateway={"max_body": 2048})
    connection = http.client.HTTPConnection(urlsplit(site.url).netloc, timeout=30)
    connection.putrequest("POST", "/v1/records")
    connection.putheader("Authorization", f"Bearer {site.token('ingest')}")
    connection.putheader(*header)
    connection.endheaders(beginning)
    reply = connection.getresponse()
    assert (reply.status, b"2,048 bytes" in reply.read()) == (413, True)
    connection.close()


def test_schemathesis_finds_no_server_error_and_no_reply_outside_the_document(start):
    gold = [{"doc_id": "d003", "values": [{"attribute": "fish", "value": "pike"}]}]
    site = start(lakes(4) | {"gold": gold}, agents={"expert": EXPERT | {"capacity": 2}})
    task = claim_one(site.agent())
    fact = site.facts(doc_id=task["doc_id"])[0]
    about = {"doc_id": fact["doc_id"]}
    site.producer.put("original", params=about, content=pdf_bytes([["Lake"]])).raise_for_status()
    eventually(lambda: site.operator.get("original", params=about).json()["pages"], "the original")
    alias = {"attribute": "fish", "spellings": ["trout", "brown trout"]}
    site.operator.post("aliases", params=about, json=alias).raise_for_status()
    (alias,) = eventually(lambda: site.operator.get("aliases").json()["aliases"], "the alias")
    tokens = {
        role: site.token(role, "expert" if role == "agent" else None) for role in ROLES.values()
    }
    schema = schemathesis.openapi.from_url(f"{site.url}/openapi.json")
    checks = [not_a_server_error, status_code_conformance, response_schema_conformance]
    succeeded = set()

    def fuzz(operation, role, mode):
        @settings(max_examples=15, suppress_health_check=list(HealthCheck))
        @given(operation.as_strategy(generation_mode=mode))
        def check(case):
            # Invented ids would never get past the first look-up.
            if "{task_id}" in case.path:
                case.path_parameters = {"task_id": task["id"], "number": 1}
            elif "original" in case.path:
                case.path_parameters, case.query = {"number": 1}, about
            elif "{fact_id}" in case.path:
                case.path_parameters = {"fact_id": fact["id"]}
                case.query = {"doc_id": fact["doc_id"]}
            elif "/form" in case.path and isinstance(case.body, dict):
                case.body |= about
            elif "{alias_id}" in case.path:
                case.path_parameters = {"alias_id": alias["id"]}
            elif "comparison" in case.path:
                case.query = {"first": "rules", "second": "tagger"}
            elif "corrections" in case.path:
                case.query = {"doc_id": fact["doc_id"]}
            reply = case.call(headers={"Authorization": f"Bearer {tokens[role or 'operator']}"})
            case.validate_response(reply, checks=checks)
            if reply.status_code < 300:
                succeeded.add(case.path)

        check()

    # Only claims need the services. Paused for the rest, they leave the task held and the fact be.
    site.pause()
    everything = sorted(operations(site), key=lambda operation: "claims" not in operation[1])
    for method, path, role in everything:
        if "claims" in path:
            site.resume()
        for mode in GenerationMode:
            fuzz(schema[path][method], role, mode)
        site.pause()
    site.settle()
    assert succeeded == {path for _, path, _ in everything}


def test_token_works_at_once_until_revoked_and_is_never_stored(start):
    site = start()
    site.home.save_settings()

    def run(*words):
        command = ["token", *words, "--home", str(site.home.folder)]
        return CliRunner().invoke(app, command, catch_exceptions=False).stdout

    secret = run("create", "--agent", "expert", "--person", "Ann").strip()
    _, token_id, random_part = secret.split("_")
    client = site.client(secret)
    assert client.get("me").json() == {"role": "agent", "agent": "expert", "person": "Ann"}
    assert token_id in run("list")
    assert random_part not in run("list")
    stored = [path.read_bytes() for path in site.home.folder.glob("blobs/*/tokens/*")]
    assert len(stored) == 3
    assert not any(random_part.encode() in content for content in stored)
    run("revoke", token_id)
    assert client.get("me").status_code == 401
    for words, cause in [
        (("create",), "give one of"),
        (("create", "--ingest", "--operator"), "give one of"),
        (("create", "--agent", "nobody"), "no external agent nobody"),
        (("revoke", token_id), "no token has that id"),
    ]:
        with pytest.raises(VerirouteError, match=cause):
            run(*words)


def test_token_of_an_agent_that_left_the_settings_is_refused(start):
    assert start().agent("gone").post("claims", json={}).status_code == 403


def test_gateway_binds_loopback_and_its_pages_allow_no_other_source(start):
    site = start()
    assert urlsplit(site.url).hostname == "127.0.0.1"
    for page in ("review", "overview"):
        policy = site.client().get(f"{site.url}/{page}").headers["Content-Security-Policy"]
        assert "default-src 'none'" in policy
        assert "unsafe" not in policy


def test_taken_port_is_a_clear_error(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        with (
            Home(tmp_path, Settings(gateway={"port": port})) as home,
            pytest.raises(VerirouteError, match=rf"127\.0\.0\.1:{port}.*gateway\.port"),
        ):
            serve(home, threading.Event())


def test_nothing_is_acknowledged_while_the_store_fails(start):
    site = start()
    site.pause()
    site.home.backend.query("PRAGMA query_only = ON")
    reply = site.producer.post("records", json=lakes(1))
    assert reply.status_code == 503
    assert str(site.home.folder) not in reply.text
