"""The examples on a page of the manual, with what the page says that they print."""

import re
import subprocess
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parents[2]

_BLOCK = re.compile(r"^```(sh|python)\n(.*?)^```\n(?:\n```text\n(.*?)^```\n)?", re.M | re.S)
_CONFIDENCE = re.compile(r"(?<![\d.])(0\.\d+|1\.0+)\b")


class Snippet(NamedTuple):
    language: str
    code: str
    printed: str

    def run(self, folder, environment):
        program = ["bash", "-e", "-c"] if self.language == "sh" else ["python", "-c"]
        done = subprocess.run(
            [*program, self.code], cwd=folder, env=environment, capture_output=True, text=True
        )
        assert done.returncode == 0, (self.code, done.stderr)
        return done

    def check(self, output):
        """Confidences and layout may drift from the page. Values and decisions may not."""
        got, promised = (_CONFIDENCE.sub("p", text).split() for text in (output, self.printed))
        assert got == promised or not promised, f"{self.code}\nnow prints\n{output}"


def snippets(page):
    return [Snippet(*found) for found in _BLOCK.findall((ROOT / page).read_text("utf-8"))]
