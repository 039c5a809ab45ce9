"""What a user gets without the checkout."""

import json
import os
import re
import subprocess
import sys

import pytest

import veriroute
from tests.support.encoder import CITIES, ENCODER, FOODS
from tests.support.examples import ROOT, Snippet, snippets

UV = [sys.executable, "-m", "uv", "--quiet", "--system-certs"]
APPLY = """
import importlib.util, json, veriroute
assert importlib.util.find_spec("torch") is None
result = veriroute.load("model.zip").apply(**json.load(open("new.json")))
print(*result.accepted["value"])
"""


def inside(venv):
    """The environment of a user who has activated it, and has no encoder cached."""
    unset = ("PYTHONPATH", "PIP_CONSTRAINT", "PYTHONDONTWRITEBYTECODE")
    environment = {name: value for name, value in os.environ.items() if name not in unset}
    path = f"{venv / 'bin'}{os.pathsep}{os.environ['PATH']}"
    return environment | {"PATH": path, "XDG_CACHE_HOME": str(venv / "cache")}


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    """The README's first line, with the bundled pip and no constraints."""
    venv = tmp_path_factory.mktemp("plain")
    subprocess.run([sys.executable, "-m", "venv", venv], check=True)
    install = snippets("README.md")[0]
    assert install.code == "pip install .\n"
    # pip keeps its own cache, and compiles nothing ahead (it reads this variable's 0 as "off").
    quicker = {"XDG_CACHE_HOME": os.environ.get("XDG_CACHE_HOME", ""), "PIP_COMPILE": "0"}
    install.run(ROOT, inside(venv) | quicker)
    return inside(venv)


def test_a_plain_install_runs_the_readme(plain, tmp_path):
    _, python, commands, *_ = snippets("README.md")
    assert python.printed
    python.check(python.run(tmp_path, plain).stdout)
    commands.run(tmp_path, plain)
    assert (tmp_path / "invoices.xlsx").exists()


def test_a_plain_install_fits_without_text_and_says_so_once(plain, tmp_path):
    script = "veriroute init data --sample; veriroute run data --until-idle"
    said = Snippet("sh", script, "").run(tmp_path, plain).stderr
    assert said.count("without text features") == 1


def test_a_plain_install_names_the_extra_that_kafka_needs(plain, tmp_path):
    script = "VERIROUTE_RUNTIME=kafka veriroute status || true"
    assert 'pip install ".[kafka]"' in Snippet("sh", script, "").run(tmp_path, plain).stderr


def talks(pairs):
    """The system takes both words for a city, so only the text can tell."""
    documents, found = [], []
    for number, words in enumerate(pairs):
        text = "We talked about {} and {}.".format(*words)
        documents.append({"doc_id": number, "text": text})
        found += [{"doc_id": number, "attribute": "city", "value": word} for word in words]
    return {"extractions": {"tagger": found}, "documents": documents}


def test_a_plain_install_serves_a_model_that_reads_text(plain, tmp_path):
    pairs = [(city, FOODS[(n + turn) % 12]) for n, city in enumerate(CITIES) for turn in range(5)]
    gold = [{"doc_id": n, "attribute": "city", "value": pair[0]} for n, pair in enumerate(pairs)]
    mixed = [pair[::-1] if n % 2 else pair for n, pair in enumerate(pairs)]
    # A plain vote, since the default would learn these few words by heart and need no text.
    settings = {"scorer": {"encoder": ENCODER}, "ensemble": {"method": "simple"}}
    veriroute.fit(**talks(mixed), gold=gold, settings=settings).save(tmp_path / "model.zip")
    new = talks([("carrots", "Lisbon"), ("Lima", "noodles")])
    (tmp_path / "new.json").write_text(json.dumps(new))
    assert Snippet("python", APPLY, "").run(tmp_path, plain).stdout == "Lisbon Lima\n"


def test_the_demo_runs_with_the_encoder_from_an_installed_package(tmp_path):
    venv, pins = tmp_path / "venv", ROOT / "constraints.txt"
    subprocess.run([*UV, "venv", "--python", sys.executable, venv], check=True)
    install = ["pip", "install", "--python", venv / "bin/python", "--constraint", pins]
    subprocess.run([*UV, *install, f"veriroute[train] @ git+{ROOT.as_uri()}"], check=True)

    demo = subprocess.run(
        [venv / "bin/veriroute", "demo"], cwd=tmp_path, capture_output=True, text=True, check=False
    )

    assert demo.returncode == 0, demo.stderr
    assert "without the encoder" not in demo.stderr
    single, vote, fused, verified = map(float, re.findall(r"\d\.\d +[\d.]+ +([\d.]+)", demo.stdout))
    assert single < vote < fused < verified
