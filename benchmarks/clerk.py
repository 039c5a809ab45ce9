"""A simulated clerk makes real receipts and documents with tables right, beside their originals.

No texts and no labels are given. The clerk knows each true object, reads the form off the screen,
and corrects what differs: by keys on a desktop, and by taps on a phone. It also times how soon the
next document is drawn, once that has been fetched ahead.
"""

import argparse
import json
import shutil
import statistics
import tempfile
from contextlib import closing, suppress
from pathlib import Path

from benchmarks.browser import Desk, chromium
from benchmarks.quality import DATA
from tests.gateway.reviewing import screen
from tests.gateway.site import PHONE, Site
from tests.support.folds import read_rows
from tests.support.measures import letters
from veriroute.runtime.embedded import Embedded
from veriroute.runtime.home import Home
from veriroute.settings import Settings

_SIZES = {"desktop": {}, "phone": PHONE}
_MOST_CELLS = 200
# From the key that saves to the first frame after the next document's original is decoded.
_TIMER = """() => {
    window.delays = [];
    const time = async ({ timeStamp }) => {
        const workspace = document.getElementById("workspace");
        const [sheet, ahead] = [workspace.dataset.sheet, workspace.parentNode.dataset.ahead];
        await new Promise(requestAnimationFrame);
        if (ahead !== "true" || workspace.dataset.sheet === sheet) return;
        while (!document.querySelector("#original image")) await new Promise(requestAnimationFrame);
        await document.querySelector("#original image").decode();
        await new Promise(requestAnimationFrame);
        delays.push(performance.now() - timeStamp);
    };
    for (const kind of ["keydown", "click"]) addEventListener(kind, time, true);
}"""


def parts(value, prefix=""):
    """An object's values by attribute, and its lists of objects as lists of the same."""
    cells, lists = {}, {}
    for name, inner in value.items():
        many = [
            one for one in (inner if isinstance(inner, list) else [inner]) if one not in (None, "")
        ]
        if isinstance(inner, dict):
            own_cells, own_lists = parts(inner, f"{prefix}{name}.")
            cells, lists = cells | own_cells, lists | own_lists
        elif any(isinstance(one, dict) for one in many):
            lists[prefix + name] = [parts(one, f"{prefix}{name}.")[0] for one in many]
        elif many:
            cells[prefix + name] = [v if isinstance(v, str) else json.dumps(v) for v in many]
    return cells, lists


def meaning(value):
    """Numbers are compared as numbers, and other values by their letters and digits."""
    with suppress(ValueError):
        return str(round(float(value.removeprefix("RM").lstrip("$ ").replace(",", "")), 6))
    return letters(value)


def is_right(output, truth):
    """Every cell and line, in any order."""

    def plain(cells):
        return sorted((name, sorted(map(meaning, own))) for name, own in cells.items())

    def whole(cells, lists):
        return plain(cells), {name: sorted(map(plain, own)) for name, own in lists.items()}

    return whole(*parts(output)) == whole(*parts(truth))


class Clerk:
    def __init__(self, desk):
        self._desk, self._page = desk, desk.page

    def correct(self, truth):
        fields, lists = parts(truth)
        for at, row in enumerate(self._rows()):
            if row["table"] < 0:
                self._correct_row(at, fields)
        for name in set(fields) - {row["cells"][0]["attribute"] for row in self._rows()}:
            self._desk.press("a", "Add")
            self._page.get_by_label("Attribute").select_option(name)
            self._enter(fields[name][0])
        for table in sorted({row["table"] for row in self._rows()} - {-1}):
            self._correct_table(table, lists)

    def _correct_table(self, table, lists):
        rows = {at: row for at, row in enumerate(self._rows()) if row["table"] == table}
        column = next(iter(rows.values()))["cells"][0]["attribute"]
        lines = next((own for name, own in lists.items() if column.startswith(f"{name}.")), [])

        def agreeing(at, number):
            cells = [one for one in rows[at]["cells"] if one["values"]]
            return sum(_has(one, lines[number]) for one in cells) + rows[at]["kept"] / 2

        pairs = {}
        every = ((at, number) for at in rows for number in range(len(lines)))
        for at, number in sorted(every, key=lambda pair: -agreeing(*pair)):
            if at not in pairs and number not in pairs.values() and agreeing(at, number) >= 1:
                pairs[at] = number
        for at, row in rows.items():
            if row["kept"] != (at in pairs):
                self._go(at, 0)
                self._desk.press("x", "Remove line" if row["kept"] else "Keep line")
            if at in pairs:
                self._correct_row(at, lines[pairs[at]])
        for number in sorted(set(range(len(lines))) - set(pairs.values())):
            self._go(max(rows), 0)
            self._desk.press("l", "Add line below")
            for one in rows[max(rows)]["cells"]:
                self._enter(lines[number].get(one["attribute"], [""])[0])

    def _correct_row(self, at, truth):
        for column, one in enumerate(self._rows()[at]["cells"]):
            if _has(one, truth):
                continue
            self._go(at, column)
            true = truth.get(one["attribute"], [])
            if len(true) != 1 or len(one["values"]) > 1:
                self._desk.press("n", "Empty")
            for value in true:
                self._go(at, column)
                self._give(value)

    def _give(self, value):
        for number, option in enumerate(screen(self._page)["options"]):
            if option["key"] and meaning(option["value"] or "") == meaning(value):
                if self._desk.by_touch:
                    return self._desk.tap(self._page.locator(".option").nth(number))
                return self._desk.press(option["key"])
        is_list = self._page.locator("#dock").get_by_role("button", name="Other").count()
        self._desk.press("f", "Other" if is_list else "Edit")
        return self._enter(value)

    def _enter(self, value):
        if value:
            self._desk.type(value)
            self._page.wait_for_timeout(400)  # for the page to say that it does not fit
        self._desk.press("Enter", "Done")
        if (insist := self._page.get_by_role("button", name="Keep it as typed")).count():
            self._desk.keys += 1
            insist.first.click()

    def _go(self, at, column):
        while (now := self._cursor()) != (at, column):
            if self._desk.by_touch:
                row = self._page.locator("#sheet .field, #sheet tbody tr").nth(at)
                self._desk.tap(row.locator(".cell").nth(column))
            elif now[0] != at:
                self._desk.press("ArrowDown" if now[0] < at else "ArrowUp")
            else:
                self._desk.press("ArrowRight" if now[1] < column else "ArrowLeft")

    def _cursor(self):
        rows = enumerate(self._rows())
        return next((at, n) for at, r in rows for n, one in enumerate(r["cells"]) if one["current"])

    def _rows(self):
        return screen(self._page)["rows"]


def _has(cell, truth):
    true = truth.get(cell["attribute"], [])
    return sorted(map(meaning, cell["values"])) == sorted(map(meaning, true))


def write(folder, data, name, count):
    """The first with an original. Of `docubench`, those with tables that few systems get right."""
    files = {path.stem: path for path in (data / "originals" / name).iterdir()}
    truths = {}
    for row in sorted(read_rows(data / name / "gold.jsonl"), key=lambda row: row["doc_id"]):
        own = row.get("output") or {row["attribute"]: row["value"]}
        truths.setdefault(row["doc_id"], {}).update(own)

    rows = read_rows(data / name / "extractions.jsonl")

    def is_hard(doc_id):
        outputs = (row["output"] or {} for row in rows if row["doc_id"] == doc_id)
        cells = sum(len(line) for own in parts(truths[doc_id])[1].values() for line in own)
        return 0 < cells <= _MOST_CELLS and sum(is_right(o, truths[doc_id]) for o in outputs) < 2

    readable = (one for one in truths if one in files and files[one].suffix in (".pdf", ".jpg"))
    chosen = [one for one in readable if name == "sroie" or is_hard(one)][:count]
    (folder / "originals").mkdir(parents=True, exist_ok=True)
    for doc_id in chosen:
        shutil.copy2(files[doc_id], folder / "originals")
    rows = [row for row in rows if row["doc_id"] in chosen]
    for stem, own in {"extractions": rows, "documents": [{"doc_id": d} for d in chosen]}.items():
        (folder / f"{stem}.jsonl").write_text("".join(json.dumps(row) + "\n" for row in own))
    return {doc_id: truths[doc_id] for doc_id in chosen}


def review(site, desk, truths, shots):
    def count_right():
        return sum(is_right(site.output(doc_id), truth) for doc_id, truth in truths.items())

    before, seen = count_right(), []
    desk.page.evaluate(_TIMER)
    for sheet in desk.sheets():
        seen.append(sheet["title"])
        desk.page.wait_for_selector("#original image")
        if shots:
            desk.page.screenshot(path=shots / f"{seen[-1]}-{desk.page.viewport_size['width']}.png")
        Clerk(desk).correct(truths[seen[-1]])
        desk.page.wait_for_timeout(1000)  # a look, in which the next document is fetched
        desk.save("Shift+Enter")
    site.settle()
    delays = desk.page.evaluate("delays")
    print(
        f"  wholly right: {before} before and {count_right()} after, of {len(truths)}; "
        f"{len(seen)} forms; a document took {desk.keys / len(truths):.1f} keys or taps and "
        f"{desk.typed / len(truths):.1f} typed characters; the next was drawn in a median of "
        f"{statistics.median(delays):.0f} ms, and at most {max(delays):.0f}, over {len(delays)}"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=DATA)
    parser.add_argument("--sroie", type=int, default=20, help="how many receipts")
    parser.add_argument("--docubench", type=int, default=6, help="how many with tables")
    parser.add_argument("--keep", type=Path, help="a folder that spares the next run the OCR")
    parser.add_argument("--shots", type=Path, help="a folder for a screenshot of each form")
    parser.add_argument("--sizes", nargs="+", choices=_SIZES, default=list(_SIZES))
    options = parser.parse_args()
    settings = {
        "agents": {"expert": {"trusted": True, "asks": "choice"}},
        "assigner": {"window": 0.5},
        "gateway": {"port": 0},
        "scorer": {"encoder": "none"},
    }
    for name in (name for name in ("sroie", "docubench") if getattr(options, name)):
        with tempfile.TemporaryDirectory() as scratch, chromium() as browser:
            read = (options.keep or Path(scratch)) / name
            truths = write(read / "data", options.data, name, getattr(options, name))
            with Home(read / "home", Settings(**settings)) as home:
                Embedded(home, read / "data").run_until_idle()
            for size in options.sizes:
                print(name, size, flush=True)
                with closing(Site(shutil.copytree(read, Path(scratch, size)), settings)) as site:
                    review(site, Desk(browser, site, **_SIZES[size]), truths, options.shots)


if __name__ == "__main__":
    main()
