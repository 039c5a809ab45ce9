"""What can be checked of the deployment files without a Docker engine."""

import os
import re
import shutil
import subprocess

import pytest

from tests.support.processes import ENVIRONMENT, ROOT
from tests.support.stack import COMPOSE, SERVICES
from veriroute.runtime.wiring import PIPELINE

DOCKERFILE = (ROOT / "deploy/Dockerfile").read_text()


def test_compose_accepts_the_file():
    for client in (["docker-compose"], ["docker", "compose"]):
        if shutil.which(client[0]) and not subprocess.run([*client, "version"]).returncode:
            subprocess.run([*client, "config", "-q"], cwd=ROOT, check=True)
            return
    pytest.skip("Docker Compose is missing; install its plugin, or conda-forge's docker-compose")


def test_every_service_runs_restarts_and_is_checked_and_ports_stay_on_loopback():
    assert set(SERVICES) == {*PIPELINE, "agents", "gateway"}
    for name, service in COMPOSE.items():
        assert name == "sample" or (service["restart"] and service["healthcheck"]["test"])
        assert all(port.startswith("127.0.0.1:") for port in service.get("ports", ()))


def test_every_file_that_is_built_or_mounted_exists():
    volumes = [volume for service in COMPOSE.values() for volume in service["volumes"]]
    mounted = [volume.split(":")[0] for volume in volumes if volume.startswith("./")]
    lines = re.findall(r"^COPY (.+) \S+$", DOCKERFILE, re.MULTILINE)
    copied = [name for line in lines for name in line.split()]
    assert [name for name in mounted + copied if not (ROOT / name).exists()] == []
    assert {f"!{name}" for name in copied} <= set((ROOT / ".dockerignore").read_text().split())


def test_no_image_runs_as_root_and_only_the_trainers_has_torch():
    stages = dict(re.findall(r"^FROM \S+ AS (\w+)\n((?:(?!FROM).*\n)*)", DOCKERFILE, re.MULTILINE))
    for name in ("sample", *SERVICES):
        build = COMPOSE[name]["build"]
        steps = stages["base"] + stages[build["target"]]
        assert build["dockerfile"] == "deploy/Dockerfile"
        assert re.findall(r"^USER (\w+)", steps, re.MULTILINE) == ["veriroute"]
        assert ("[train]" in steps) == (name == "trainer")


def test_the_sample_fills_an_empty_folder_and_leaves_any_other_alone(tmp_path):
    *shell, script = COMPOSE["sample"]["command"]
    for name in ("empty", "own/extractions"):
        (tmp_path / name).mkdir(parents=True)
    for name in ("empty", "own"):
        command = [*shell, script.replace("/data", name)]
        subprocess.run(command, cwd=tmp_path, env=os.environ | ENVIRONMENT, check=True)
    assert (tmp_path / "empty/documents.jsonl").stat().st_size > 0
    assert os.listdir(tmp_path / "own") == ["extractions"]
