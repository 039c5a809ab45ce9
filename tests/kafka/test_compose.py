"""What can be checked of the deployment files without a Docker engine."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.support.compose import COMPOSE, localised
from tests.support.processes import ENVIRONMENT, ROOT
from tests.support.stack import SERVICES
from veriroute.cli.compose import prepare, require_readable
from veriroute.errors import VerirouteError
from veriroute.runtime.wiring import PIPELINE

DOCKERFILE = (ROOT / "deploy/Dockerfile").read_text()


@pytest.fixture
def resolve(tmp_path):
    """The services as Compose reads them, in a copy of the project with these lines in `.env`."""
    client = ["docker-compose"] if shutil.which("docker-compose") else ["docker", "compose"]
    if not shutil.which(client[0]) or subprocess.run([*client, "version"]).returncode:
        pytest.skip("Docker Compose is missing; install its plugin, or conda-forge's")
    shutil.copy(ROOT / "docker-compose.yml", tmp_path)
    shutil.copytree(ROOT / "deploy", tmp_path / "deploy")

    def services(*lines):
        (tmp_path / ".env").write_text("\n".join(lines))
        command = [*client, "config", "--format", "json"]
        return json.loads(subprocess.check_output(command, cwd=tmp_path))["services"]

    return services


def mount_at(target, service):
    [mount] = [volume for volume in service["volumes"] if volume["target"] == target]
    return mount


def test_without_data_the_services_read_the_demo_that_setup_writes(resolve):
    services = resolve()
    assert mount_at("/data", services["setup"]).get("read_only") is None
    assert {mount_at("/data", services[name])["source"] for name in ("setup", *SERVICES)} == {
        "sample"
    }
    assert mount_at("/home/veriroute/.cache", services["trainer"])["type"] == "volume"
    assert services["agents"]["extra_hosts"] == ["host.docker.internal=host-gateway"]


@pytest.mark.parametrize("data", ["my-data", "./my-data", "/srv/my data"])
def test_data_is_a_folder_however_it_is_written_and_is_never_made(resolve, data, tmp_path):
    services = resolve(f"DATA={data}")
    for name in ("setup", *SERVICES):
        mount = mount_at("/data", services[name])
        assert (mount["source"], mount["read_only"]) == (str(tmp_path / data), True)
        assert not mount["bind"].get("create_host_path")


def test_env_may_name_another_server_which_is_then_not_sent_our_login(resolve):
    def of(server, services):
        variables = services["gateway"]["environment"]
        prefix = f"VERIROUTE_{server}__"
        return {k.removeprefix(prefix): v for k, v in variables.items() if k.startswith(prefix)}

    services = resolve("VERIROUTE_KAFKA__BOOTSTRAP_SERVERS=broker:9092")
    assert of("KAFKA", services) == {"BOOTSTRAP_SERVERS": "broker:9092"}
    assert of("REDIS", services) == {
        "URL": "redis://redis:6379/0",
        "PASSWORD_FILE": "/secrets/redis",
    }
    services = resolve("VERIROUTE_REDIS__URL=redis://state", "VERIROUTE_REDIS__PASSWORD=own")
    assert of("REDIS", services) == {"URL": "redis://state", "PASSWORD": "own"}
    assert of("KAFKA", services)["PASSWORD_FILE"] == "/secrets/kafka"


def test_every_listener_that_the_host_can_reach_needs_a_login():
    broker = COMPOSE["kafka"]["environment"]
    protocols = broker["KAFKA_LISTENER_SECURITY_PROTOCOL_MAP"].split(",")
    for listener in broker["KAFKA_LISTENERS"].split(","):
        name, address = listener.split("://")
        assert address.startswith("127.0.0.1:") or f"{name}:SASL_PLAINTEXT" in protocols


def test_every_service_runs_restarts_and_is_checked_and_ports_stay_on_loopback():
    assert set(SERVICES) == {*PIPELINE, "agents", "gateway"}
    for name, service in COMPOSE.items():
        assert name == "setup" or (service["restart"] and service["healthcheck"]["test"])
        assert all(port.startswith("127.0.0.1:") for port in service.get("ports", ()))


def test_every_file_that_is_built_or_mounted_exists():
    volumes = [volume for service in COMPOSE.values() for volume in service["volumes"]]
    mounted = [volume.split(":")[0] for volume in map(str, volumes) if volume.startswith("./")]
    lines = re.findall(r"^COPY (.+) \S+$", DOCKERFILE, re.MULTILINE)
    copied = [name for line in lines for name in line.split()]
    assert [name for name in mounted + copied if not (ROOT / name).exists()] == []
    assert {f"!{name}" for name in copied} <= set((ROOT / ".dockerignore").read_text().split())


def test_no_image_runs_as_root_and_only_the_trainers_has_torch():
    stages = dict(re.findall(r"^FROM \S+ AS (\w+)\n((?:(?!FROM).*\n)*)", DOCKERFILE, re.MULTILINE))
    for name in ("setup", *SERVICES):
        build = COMPOSE[name]["build"]
        steps = stages["base"] + stages[build["target"]]
        assert build["dockerfile"] == "deploy/Dockerfile"
        assert re.findall(r"^USER (\w+)", steps, re.MULTILINE) == ["veriroute"]
        assert ("train]" in steps) == (name == "trainer")


@pytest.fixture
def volumes(tmp_path):
    for name in ("secrets", "data"):
        (tmp_path / name).mkdir()
    return tmp_path / "secrets", tmp_path / "data"


def test_setup_makes_the_passwords_and_the_demo_once(volumes):
    def contents():
        return {file: file.read_bytes() for folder in volumes for file in folder.rglob("*.*")}

    secrets, data = volumes
    local = {"/secrets": str(secrets), "/data": str(data)}
    command = [localised(part, local) for part in COMPOSE["setup"]["command"]]
    output = subprocess.check_output(command, env=os.environ | ENVIRONMENT, text=True)
    passwords = {(secrets / name).read_text() for name in ("kafka", "redis")}
    assert [len(password) for password in passwords if password not in output] == [48, 48]
    assert not any(file.stat().st_mode & 0o007 for file in secrets.iterdir())
    first = contents()
    assert first[data / "documents.jsonl"]
    prepare(secrets, data, "")
    assert contents() == first
    assert {(secrets / name).read_text() for name in ("kafka", "redis")} == passwords


def test_setup_names_a_data_folder_that_cannot_be_used(volumes, tmp_path, monkeypatch):
    secrets, data = volumes
    with pytest.raises(VerirouteError, match="DATA=my-dta is empty"):
        prepare(secrets, data, "my-dta")
    (data / "documents.jsonl").touch()
    with pytest.raises(VerirouteError, match=r"DATA=d\.jsonl is not a folder"):
        prepare(secrets, data / "documents.jsonl", "d.jsonl")
    prepare(secrets, data, "mine")
    assert os.listdir(data) == ["documents.jsonl"]

    def forbidden(path, *_):  # root, who may run these tests, can read any file
        raise PermissionError(13, "Permission denied", str(path))

    monkeypatch.setattr(Path, "open", forbidden)
    with pytest.raises(VerirouteError, match=r"may not read mine/documents\.jsonl.*setfacl"):
        require_readable(data, "mine")
