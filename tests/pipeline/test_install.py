"""What a user gets without the checkout."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
UV = [sys.executable, "-m", "uv", "--quiet", "--system-certs"]


def from_wheel(folder):
    subprocess.run([*UV, "build", "--wheel", "--out-dir", folder, ROOT], check=True)
    return str(next(folder.glob("*.whl")))


def from_git_with_the_encoder(folder):
    return f"veriroute[train] @ git+{ROOT.as_uri()}"


@pytest.mark.parametrize("source", [from_wheel, from_git_with_the_encoder])
def test_the_demo_runs_from_an_installed_package(source, tmp_path):
    venv, pins = tmp_path / "venv", ROOT / "constraints.txt"
    subprocess.run([*UV, "venv", "--python", sys.executable, venv], check=True)
    install = ["pip", "install", "--python", venv / "bin/python", "--constraint", pins]
    subprocess.run([*UV, *install, source(tmp_path / "dist")], check=True)

    demo = subprocess.run(
        [venv / "bin/veriroute", "demo"], cwd=tmp_path, capture_output=True, text=True, check=False
    )

    assert demo.returncode == 0, demo.stderr
    assert ("without the encoder" in demo.stderr) == (source is from_wheel)
    single, vote, fused, verified = map(float, re.findall(r"\d\.\d +[\d.]+ +([\d.]+)", demo.stdout))
    assert single < vote < fused < verified
