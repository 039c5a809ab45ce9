"""Large data folders, made by repeating the lake documents under new ids."""

import json
from collections import defaultdict

from benchmarks.quality import NO_TEXT
from tests.support.folds import read_rows


def write_corpus(source, folder, documents):
    """Unlabelled, with the extractions in order of system. Gives their number."""
    originals = read_rows(source / "documents.jsonl")
    copies = [(f"{n:07}", originals[n % len(originals)]) for n in range(documents)]
    reports = defaultdict(lambda: defaultdict(list))
    for row in read_rows(source / "extractions.jsonl"):
        doc_id = row.pop("doc_id")
        reports[row["system"]][doc_id].append(json.dumps(row, ensure_ascii=False)[1:])
    pairs = [(system, copy) for system in reports for copy in copies]
    folder.mkdir(parents=True)
    (folder / "veriroute.toml").write_text(NO_TEXT)
    with open(folder / "documents.jsonl", "w", encoding="utf-8") as file:
        for doc_id, row in copies:
            print(json.dumps({**row, "doc_id": doc_id}, ensure_ascii=False), file=file)
    count = 0
    with open(folder / "extractions.jsonl", "w", encoding="utf-8") as file:
        for system, (doc_id, row) in pairs:
            rests = reports[system][row["doc_id"]]
            file.writelines(f'{{"doc_id": "{doc_id}", {rest}\n' for rest in rests)
            count += len(rests)
    return count
