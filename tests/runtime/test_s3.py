"""`blobs = "s3://..."`, against a real S3-compatible server."""

import os
import random
import sys
import uuid
from unittest.mock import patch

import pytest
from s3fs import S3FileSystem

from tests.changes.project import TEXT, Project, holds
from tests.support.processes import free_port, running
from tests.support.s3_server import S3Server
from veriroute.errors import VerirouteError
from veriroute.ingest.tables import current_revision
from veriroute.sample.lakes import write_sample
from veriroute.storage.blobs import Blobs, Texts


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with running(S3Server(tmp_path_factory.mktemp("s3"))) as server:
        with patch.dict(os.environ, server.variables()):
            S3FileSystem(skip_instance_cache=True).mkdir("bucket")
        yield server


@pytest.fixture
def act_as(server, monkeypatch):
    def switch(key, **others):
        for name, value in (server.variables(key) | others).items():
            monkeypatch.setenv(name, value)
        S3FileSystem.clear_instance_cache()

    return switch


@pytest.fixture
def location(act_as):
    act_as("admin")
    return f"s3://bucket/{uuid.uuid4().hex}"


def objects_in(location):
    files = S3FileSystem(skip_instance_cache=True)
    return {path: files.cat_file(path) for path in files.find(location)}


def test_blobs_behave_as_in_a_folder_while_another_process_changes_them(location, tmp_path):
    folder, one = Blobs(str(tmp_path)), Blobs(location)
    S3FileSystem.clear_instance_cache()
    other, chance = Blobs(location), random.Random(0)
    names = ["models/1/a", "models/1/b", "models/10/a", "models/1.json", "tokens/湖 x"]
    for _ in range(20):
        writer, reader = chance.sample([one, other], 2)
        if chance.random() < 0.7:
            name, data = chance.choice(names), chance.randbytes(chance.choice([0, 9]))
            folder.write(name, data)
            writer.write(name, data)
        else:
            name = chance.choice(["models/1", "models/10", "models/1.json"])
            folder.delete(name)
            writer.delete(name)
        asked = chance.choice(names)
        assert reader.read(asked) == folder.read(asked)
        assert reader.names("models/1") == folder.names("models/1")
    # SeaweedFS, unlike S3, lists a folder for a while after it was emptied.
    assert set(one.names("models")) >= set(folder.names("models")) != set()


def test_a_home_fits_serves_and_erases_with_its_blobs_in_a_bucket(location, tmp_path, monkeypatch):
    write_sample(tmp_path / "data", documents=6, labelled=4)
    local, remote = (Project(tmp_path, tmp_path / name) for name in ("local", "remote"))
    local.run()
    expected = local.facts()
    monkeypatch.setenv("VERIROUTE_BLOBS", location)
    remote.run()
    assert remote.facts() == expected
    assert {fact["model"] for fact in expected} == {1}
    assert not (remote.home / "blobs").exists()
    before = objects_in(location)
    assert any(path.endswith("/models/1/manifest.json") for path in before)

    with remote.opened() as home:
        revision = current_revision(home.view, expected[0]["doc_id"])
        text = home.texts.read(revision).encode()
    assert any(holds(content, text) for content in before.values())
    remote("delete", expected[0]["doc_id"])
    after = objects_in(location)
    assert not any(revision in path or holds(content, text) for path, content in after.items())
    assert sum(path.endswith("/text") for path in after) == 5


def test_a_home_is_refused_a_new_store_until_its_blobs_are_there(location, tmp_path, monkeypatch):
    project = Project(tmp_path).write(d=TEXT)
    project.run()
    expected = project.facts()
    monkeypatch.setenv("VERIROUTE_BLOBS", location)
    with pytest.raises(VerirouteError, match=f"{location} is empty"):
        project.run()
    S3FileSystem().put(str(project.home / "blobs/v1"), f"{location}/v1", recursive=True)
    project.run()
    assert project.facts() == expected


def test_a_refusal_is_an_error_that_names_the_store(location, act_as):
    Blobs(location).write("documents/a/text", b"private")
    act_as("reader")
    with pytest.raises(VerirouteError, match="s3://no-bucket/x, a"):
        Blobs("s3://no-bucket/x").write("a", b"")
    with pytest.raises(VerirouteError, match=f"{location}, documents/a"):
        Blobs(location).delete("documents/a")
    act_as("admin", AWS_SECRET_ACCESS_KEY="dummy-wrong")
    for ask in (Blobs(location).read, Blobs(location).names):
        with pytest.raises(VerirouteError, match=location):
            ask("documents/a")


def test_a_server_that_is_down_stops_the_run_and_loses_nothing(
    location, act_as, tmp_path, monkeypatch
):
    monkeypatch.setenv("VERIROUTE_BLOBS", location)
    project, write = Project(tmp_path).write(d=TEXT), Texts.write
    down = {"AWS_ENDPOINT_URL": f"http://127.0.0.1:{free_port()}", "AWS_MAX_ATTEMPTS": "1"}

    def write_when_down(texts, revision, text):
        act_as("admin", **down)
        write(Texts(Blobs(location)), revision, text)

    monkeypatch.setattr(S3FileSystem, "retries", 1)
    with (
        patch.object(Texts, "write", write_when_down),
        pytest.raises(VerirouteError, match=location),
    ):
        project.run()
    act_as("admin")
    project.run()
    assert (len(project.facts()), project.status()["dead_letters"]) == (3, 0)


def test_without_the_extra_the_error_names_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "s3fs", None)
    monkeypatch.delitem(sys.modules["fsspec.registry"]._registry, "s3", raising=False)
    with pytest.raises(VerirouteError, match=r'pip install "\.\[s3\]"'):
        Blobs("s3://bucket/path")


def test_a_url_that_holds_a_key_is_refused_without_being_quoted():
    with pytest.raises(VerirouteError, match="environment") as refusal:
        Blobs("s3://key:hunter2@bucket/path")
    assert "hunter2" not in str(refusal.value)
