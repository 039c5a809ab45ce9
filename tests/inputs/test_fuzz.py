"""No input raises anything but a refusal, or gives a message that cannot be sent."""

import json
from contextlib import suppress

from hypothesis import given
from hypothesis import strategies as st

from tests.ingest.folders import doc, fill, write
from tests.inputs.samples import EMOJI, TEXT
from veriroute.errors import VerirouteError
from veriroute.inputs.chunks import chunks_of
from veriroute.inputs.formats.json_text import parse_answer, parse_literal
from veriroute.inputs.importers.conll import import_conll
from veriroute.inputs.importers.draft import drafting
from veriroute.inputs.inspection import inspect_folder
from veriroute.inputs.layout import sources_in
from veriroute.messages import decode, encode
from veriroute.settings import Settings

KEYS = """doc_id id custom_id system text attribute value start end score confidence subject output
    spans ents entities label word entity_group response result type choices error model answer
    _is_binary annotator offset length category relation object documents data item basis accepted
    verdict agent partial status finished columns a.b"""
WORDS = [
    "1",
    "",
    " ",
    "NA",
    "reject",
    "B-x",
    "I-x",
    "O",
    "##a",
    "Ada",
    TEXT,
    EMOJI,
    "\0",
    '{"a":',
    "[1]",
    '{"a":1}',
]
SCALARS = st.sampled_from(
    [None, True, False, -1, 0, 1, 3, 7, 2**70, 0.5, 1e300, float("nan"), *WORDS]
)
OBJECTS = lambda inner: st.dictionaries(st.sampled_from(KEYS.split()), inner, max_size=4)  # noqa: E731
VALUES = st.recursive(
    SCALARS, lambda inner: st.lists(inner, max_size=3) | OBJECTS(inner), max_leaves=6
)
SPAN = {"start": 0, "end": 3, "label": "x"}
BASES = [
    {},
    {"doc_id": "1"},
    {"doc_id": "1", "attribute": "x", "value": "Ada", "start": 0, "end": 3, "verdict": True},
    {"text": TEXT, "spans": [SPAN]},
    {"id": "1", "spans": {"a": [SPAN], "b": []}},
    {"id": "1", "text": EMOJI, "label": [[8, 11, "x"]]},
    {"doc_id": "1", "output": {"entities": [SPAN]}},
    {"custom_id": "1", "response": {"body": {"choices": [{"message": {"content": "{}"}}]}}},
]
ROWS = st.builds(dict.__or__, st.sampled_from(BASES), OBJECTS(VALUES))
ELEMENTS = st.builds(
    lambda change: {"doc_id": "1", "spans": [SPAN, SPAN | change]}, OBJECTS(VALUES)
)


def pieces(*words):
    return st.lists(st.sampled_from(words), max_size=30).map("".join)


def survives(data):
    inspect_folder(data, Settings())
    for source in sources_in(data):
        for chunk in chunks_of(source, Settings()):
            for message in (*chunk.records, *chunk.problems):
                assert decode(encode(message)) == message


@given(st.lists(ROWS | ELEMENTS, max_size=4), st.booleans())
def test_any_rows(tmp_path_factory, rows, has_documents):
    data = tmp_path_factory.mktemp("rows")
    fill(data, gold=rows, **{"extractions/x": rows, "verdicts/x": rows})
    write(data / "extractions/y/1.json", json.dumps(rows, indent=1))
    survives(fill(data, documents=[doc("1", EMOJI), *rows]) if has_documents else data)


@given(
    st.lists(st.sampled_from(KEYS.split()), max_size=5),
    pieces(
        ",", ",", "\n", '"', "1", "1.0", "Ada", "[", "]", "{", "'a'", ":", "NaN", "\r", "\0", "'-"
    ),
    pieces(
        "T1\t", "T2\t", "R1\t", "x", " ", "0 3", ";", "\t", "Ada", "\n", "Arg1:T1 Arg2:T2", "9" * 12
    ),
)
def test_any_table_or_brat_file(tmp_path_factory, header, table, brat):
    data = fill(tmp_path_factory.mktemp("table"), documents=[doc("1", TEXT)])
    for folder in ("extractions", "gold"):
        write(data / folder / "x.csv", ",".join(["doc_id", *header]), f"1,{table}")
        write(data / folder / "1.ann", brat)
    survives(data)


@given(
    pieces(
        *"[]{}()'\":,\\ \n", "```", "np.f(", "None", "1.", "\\x9", "\\U0000d800", "</think>", "NaN"
    )
)
def test_any_answer(text):
    json.dumps(parse_answer(text)).encode()


@given(
    st.recursive(
        st.none() | st.booleans() | st.integers(-(2**60), 2**60) | st.text(),
        lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
        max_leaves=8,
    )
)
def test_pythons_repr_is_read_back(value):
    assert parse_literal(repr([value])) == [value]


@given(
    st.lists(
        pieces("\n", "\n", "\t", " ", "O", "B-x", "I-", "1", "2", "#", "Ada", "_", "-DOCSTART-"),
        min_size=2,
        max_size=2,
    )
)
def test_any_conll_file(tmp_path_factory, contents):
    folder = tmp_path_factory.mktemp("conll")
    for name, content in zip(("gold", "run"), contents, strict=True):
        (folder / name).write_text(content)
    for run in ("gold", "run"):
        with suppress(VerirouteError), drafting(folder / "out", len, replace=True) as draft:
            import_conll(folder / "gold", [folder / run], draft, "utf-8")
