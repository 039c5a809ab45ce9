"""brat's standoff format: a file of annotations for each document, with its text beside it."""

import re
from pathlib import Path
from typing import Any

from veriroute.inputs.formats.json_text import NumberedRows
from veriroute.inputs.formats.lines import BrokenFileError, read_text
from veriroute.messages.limits import MAX_DOCUMENT_CHARACTERS, MAX_LINE_BYTES

_SPAN = re.compile(r"(T\w+)\t(\S+) (\d{1,9}) (\d{1,9})((?:;\d{1,9} \d{1,9})*+)(?:\t(.*))?")
_RELATION = re.compile(r"R\w+\t(\S+) [^\s:]+:(\w+) [^\s:]+:(\w+)\s*")


def brat_rows(path: Path, encoding: str) -> NumberedRows:
    """Reads a file as one row. A span in pieces gets no offsets, and a relation is a triple."""
    spans: dict[str, dict[str, Any]] = {}
    relations = []
    for number, line in enumerate(
        re.split(r"\r\n?|\n", read_text(path, encoding, MAX_LINE_BYTES)), 1
    ):
        if span := _SPAN.fullmatch(line):
            offsets = {} if span[5] else {"start": int(span[3]), "end": int(span[4])}
            spans[span[1]] = {"attribute": span[2], "value": span[6], **offsets}
        elif relation := _RELATION.fullmatch(line):
            relations.append(relation.groups())
        elif line.strip() and not re.match(r"[EAMN#*]\w*\t", line):
            raise BrokenFileError(
                f"line {number} is not a brat annotation, such as T1<tab>person 0 3<tab>Ada"
            )
    triples = [
        {"subject": spans[head]["value"], "attribute": name, "value": spans[tail]["value"]}
        for name, head, tail in relations
        if head in spans and tail in spans
    ]
    row: dict[str, Any] = {"doc_id": path.stem, "extractions": [*spans.values(), *triples]}
    if (text := path.with_suffix(".txt")).is_file():
        row["text"] = read_text(text, encoding, MAX_DOCUMENT_CHARACTERS)
    yield 1, row
