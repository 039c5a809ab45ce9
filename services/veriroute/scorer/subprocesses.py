"""Runs what needs PyTorch in a child process, so that the caller never loads it."""

import subprocess
import sys
from importlib.util import find_spec

from veriroute.errors import VerirouteError

_TRAIN_EXTRA = ("torch", "transformers", "onnxscript")


def missing_for_training() -> list[str]:
    return [package for package in _TRAIN_EXTRA if find_spec(package) is None]


def require_train_extra(job: str, instead: str) -> None:
    if missing := missing_for_training():
        raise VerirouteError(
            f"{job} needs {', '.join(missing)}: install the `train` extra "
            f'(pip install "veriroute[train]"), or {instead}'
        )


def run_in_child(job: str, module: str, *arguments: str) -> None:
    """Run a module as a program. Its libraries' chatter is dropped unless it fails."""
    command = [sys.executable, "-P", "-m", module, *arguments]
    child = subprocess.run(
        command, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace"
    )
    if child.returncode < 0:
        raise VerirouteError(f"{job} was ended by signal {-child.returncode}; is memory short?")
    if child.returncode:
        cause = child.stderr.strip().rpartition("\n")[2]
        raise VerirouteError(f"{job} failed: {cause}")
