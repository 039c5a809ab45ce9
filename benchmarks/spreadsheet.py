"""A review by spreadsheet through real LibreOffice, on values that spreadsheets like to change.

Each value is once a system's answer, which is confirmed, and once a correction, which is typed in.
The rows are then sorted, one is hidden and one deleted. Needs libreoffice-calc and python3-uno.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

from python_calamine import CalamineWorkbook

VALUES = [
    *("007", "-5.00", "=1+1", "2024-03-04", "3/4/2024", "1-2", "12:30", "1E5", "50%", "TRUE"),
    *("12345678901234567890", "琵琶湖", "令和6年3月4日", "𠮷野家", "１２３", "<r>&amp;</r>"),
]
SETTINGS = """
scorer.encoder = "none"
attributes.code.type = "code"
[agents.team]
trusted = true
asks = "{asks}"
"""


def round_trip(folder: Path, asks: str) -> bool:
    data, file = folder / "data", folder / "questions.xlsx"

    def veriroute(*arguments: object) -> str:
        command = [sys.executable, "-m", "veriroute", *arguments, "--home", folder / "home"]
        return subprocess.run(
            list(map(str, command)), check=True, stdout=subprocess.PIPE, text=True
        ).stdout

    shown = {f"shown-{n:02}": value for n, value in enumerate(VALUES)}
    typed = {f"typed-{n:02}": value for n, value in enumerate(VALUES)}
    truth = shown | typed
    documents = [{"doc_id": doc, "text": f"Code {truth.get(doc)} here."} for doc in [*truth, "z"]]
    reports = [
        {"doc_id": doc, "system": system, "output": output}
        for doc in [*truth, "z"]
        for system, output in (("a", {"code": shown.get(doc, "Code")}), ("b", {}))
    ]
    data.mkdir()
    for name, rows in (("documents", documents), ("extractions", reports)):
        (data / f"{name}.jsonl").write_text("".join(f"{json.dumps(row)}\n" for row in rows))
    (data / "veriroute.toml").write_text(SETTINGS.format(asks=asks))
    veriroute("run", data, "--until-idle")
    print(veriroute("spreadsheet", "export", "team", "--out", file), end="")

    yes, no = ("Yes", "No") if asks == "yes-no" else ("1", "None of these")
    entries = {doc: {"Answer": yes} for doc in shown}
    entries |= {doc: {"Answer": no, "Right value": value} for doc, value in typed.items()}
    person = Path(__file__).with_name("libreoffice.py")
    subprocess.run(["/usr/bin/python3", "-I", person, file, json.dumps(entries)], check=True)
    for _ in range(2):
        print(veriroute("spreadsheet", "import", "team", file), end="")

    _, *rows = CalamineWorkbook.from_path(file).get_sheet_by_index(0).to_python()
    assert [row[0] for row in rows] == sorted(truth, reverse=True), "the rows were not sorted"
    cells = {row[0]: row[2].removeprefix("[1] ") for row in rows}
    facts = map(json.loads, veriroute("export").splitlines())
    settled = {fact["doc_id"]: fact["value"] for fact in facts if fact["verdicts"]}
    changed = [doc for doc, value in truth.items() if settled.get(doc) != value]
    changed += [doc for doc, value in shown.items() if cells[doc] != value]
    print(f"{asks}: {len(truth) - len(set(changed))} of {len(truth)} values intact", *changed)
    return not changed


def main() -> None:
    intact = []
    for asks in ("yes-no", "choice"):
        with tempfile.TemporaryDirectory() as folder:
            intact.append(round_trip(Path(folder), asks))
    sys.exit(not all(intact))


if __name__ == "__main__":
    main()
