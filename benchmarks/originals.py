"""Originals and no texts: the values that get a box, whether it is right, quality and memory.

It needs the `ocr` extra, and Poppler's `pdftotext` as a second reader of the PDFs.
"""

import argparse
import json
import re
import shutil
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from functools import cache
from html import unescape
from pathlib import Path
from unicodedata import normalize

import numpy as np
from rapidfuzz.fuzz import partial_ratio

import veriroute
from benchmarks.quality import DATA
from tests.originals.files import pdf_bytes
from tests.support.folds import read_rows
from tests.support.measures import cell_accuracy, key, letters

SETTINGS = {"scorer": {"encoder": "none"}}
_NUMERAL = re.compile(r"\d[\d.,' ]*\d|\d")


def without_texts(data, name, scratch, ids=None):
    """A data folder of the set's extractions and originals."""
    folder = scratch / name
    shutil.copytree(data / "originals" / name, folder / "originals")
    for kind in ("documents", "extractions"):
        rows = (row for row in rows_of(data, name, kind) if ids is None or row["doc_id"] in ids)
        lines = (json.dumps({k: cell for k, cell in row.items() if k != "text"}) for row in rows)
        (folder / f"{kind}.jsonl").write_text("\n".join(lines))
    return folder


def rows_of(data, name, kind):
    return read_rows(data / name / f"{kind}.jsonl")


def with_and_without(folder):
    read = veriroute.fuse(folder, settings=SETTINGS, strict=False)
    (folder / "originals").rename(folder / "unread")
    return read, veriroute.fuse(folder, settings=SETTINGS)


def holds(printed, value):
    """By letters and digits, as a number, or by a date's day and year. Long texts may slip."""
    own, text = (letters(normalize("NFKC", one)) for one in (value, printed))
    if re.fullmatch(r"-?\d+(\.\d+)?", value):
        digits = re.sub(r"\D", "", f"{abs(float(value)):f}").strip("0")
        pieces = (p for numeral in _NUMERAL.findall(printed) for p in (numeral, *numeral.split()))
        return digits in (re.sub(r"\D", "", piece).strip("0") for piece in pieces) or own in text
    if date := re.fullmatch(r"\d\d(\d\d)-\d\d-0?(\d\d?)", value):
        return date[1] in text and date[2] in text
    is_long = len(own) >= 12 and len(text) >= len(own) * 0.8
    return own in text or (is_long and partial_ratio(own, text) >= 85)


def touches(box, other):
    return box[0] < other[2] and other[0] < box[2] and box[1] < other[3] and other[1] < box[3]


def boxed(facts):
    return [row for row in facts.to_dict("records") if isinstance(row["box"], list | tuple)]


def receipts(data, scratch):
    lines = {row["doc_id"]: row["lines"] for row in read_rows(data / "raw/sroie-boxes.jsonl")}
    ids = {path.stem for path in (data / "originals/sroie").iterdir()}
    results = with_and_without(without_texts(data, "sroie", scratch, ids))
    facts, wrong = results[0].accepted, []
    for row in boxed(facts):
        touched = (one["text"] for one in lines[row["doc_id"]] if touches(row["box"], one["box"]))
        if not holds(printed := " ".join(touched), row["value"]):
            wrong.append((row["doc_id"], row["value"], printed))
    report("Receipts", facts, wrong)
    gold = {key(row) for row in rows_of(data, "sroie", "gold") if row["doc_id"] in ids}
    for label, result in zip(("with", "without"), results, strict=True):
        found = {
            key(row) for row in result.accepted[["doc_id", "attribute", "value"]].to_dict("records")
        }
        print(f"  F1 {label} originals: {200 * len(found & gold) / (len(found) + len(gold)):.2f}")
    return results[0]


def documents(data, scratch):
    results = with_and_without(without_texts(data, "docubench", scratch))
    files = {path.stem: path for path in (data / "originals/docubench").glob("*.pdf")}
    facts, wrong, scanned = results[0].accepted, [], 0
    facts = facts[facts["doc_id"].isin([i for i, path in files.items() if poppler_words(path)])]
    for row in boxed(facts):
        words = poppler_words(files[row["doc_id"]])[row["page"]]
        printed = " ".join(text for text, box in words if touches(row["box"], box))
        scanned += not printed and len(words) < 10
        # Poppler gives Hebrew and Arabic from left to right, so there the order is ignored.
        is_reversed = re.search("[\u0590-\u08ff]", printed)
        missing = Counter(letters(row["value"])) - Counter(letters(printed))
        if missing if is_reversed else not holds(printed, row["value"]):
            wrong.append((row["doc_id"], row["value"], printed))
    report(f"{facts['doc_id'].nunique()} PDFs with text", facts, wrong)
    print(f"  Of the {len(wrong)} that do not, {scanned} are on scans, which Poppler cannot read")
    gold = {row["doc_id"]: row["output"] for row in rows_of(data, "docubench", "gold")}
    for label, result in zip(("with", "without"), results, strict=True):
        scores = [cell_accuracy(one["output"], gold[one["doc_id"]]) for one in result.documents()]
        print(f"  Accuracy {label} originals: {100 * np.mean(scores):.2f}")
    return results[0]


@cache
def poppler_words(path):
    """By page, each word with its box as shares of the page."""
    about = subprocess.run(["pdfinfo", "-l", "9999", path], capture_output=True).stdout
    turned = set(map(int, re.findall(rb"Page +(\d+) rot: +(?:90|270)", about)))
    command = ["pdftotext", "-q", "-cropbox", "-bbox", path, "-"]
    pages, words = subprocess.run(command, capture_output=True, text=True).stdout, defaultdict(list)
    for number, page in enumerate(pages.split("<page ")[1:], 1):
        size = np.array(re.findall(r'"([\d.]+)"', page)[:2] * 2, float)
        size = size[::-1] if number in turned else size
        for corners, text in re.findall(r"<word (.*?)>(.*?)</word>", page):
            box = np.array(re.findall(r'"(.*?)"', corners), float) / size
            words[number].append((unescape(text), box))
    return words


def report(name, facts, wrong):
    count = len(boxed(facts))
    print(
        f"{name}: {count / len(facts):.1%} of {len(facts):,} accepted values have a box, ", end=""
    )
    print(f"and {1 - len(wrong) / count:.1%} of those boxes hold the value")
    for example in wrong[:: len(wrong) // 25 + 1]:
        print("   ", *(repr(part[:70]) for part in example))


_RUN_AND_RENDER = """
import re, sys
from pathlib import Path
from veriroute.originals import process
from veriroute.runtime.embedded import Embedded
from veriroute.runtime.home import Home
from veriroute.runtime.originals import HeldOriginal
from veriroute.settings import Settings

data = Path(sys.argv[1])
with Home(data / "home", Settings(scorer={"encoder": "none"})) as home:
    Embedded(home, data).run_until_idle()
    original = HeldOriginal.of(home, "long")
    for number in range(len(original.pages())):
        process.render_page(original.content(), number + 1)
for pid in ("self", process._READER._child.pid, process._RENDERER._child.pid):
    print(int(re.search(r"VmHWM:\\s+(\\d+)", Path(f"/proc/{pid}/status").read_text())[1]) >> 10)
"""


def memory(data, scratch):
    """Each process's peak, on Linux, in running a synthetic PDF and rendering every page."""
    for count in (10, 100):
        (folder := scratch / str(count) / "originals").mkdir(parents=True)
        pages = [[f"Line {n} of page {p} " * 3 for n in range(40)] for p in range(count)]
        (folder / "long.pdf").write_bytes(pdf_bytes(pages))
        row = {"doc_id": "long", "system": "a", "output": {"last": "Line 39 of page 9"}}
        (folder.parent / "extractions.jsonl").write_text(json.dumps(row))
        command = [sys.executable, "-c", _RUN_AND_RENDER, folder.parent]
        peaks = subprocess.check_output(command, text=True).split()[-3:]
        print("{} pages: {} MB in the services, {} reading, {} rendering".format(count, *peaks))


if __name__ == "__main__":
    parts = {part.__name__: part for part in (receipts, documents, memory)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--data", type=Path, default=DATA)
    arguments = parser.parse_args()
    for name in arguments.parts:
        with tempfile.TemporaryDirectory() as scratch:
            parts[name](arguments.data, Path(scratch))
