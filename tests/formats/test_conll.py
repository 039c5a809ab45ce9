import pytest

from veriroute.errors import VerirouteError
from veriroute.inputs.importers.conll import spans_of
from veriroute.inputs.importers.draft import drafting

GOLD = "Ada B-PER\nLee I-PER\n# O\n\nIn O\nOslo B-LOC\n"


@pytest.fixture
def conll(tmp_path, imported):
    def run(content, gold=GOLD, *options, encoding="utf-8"):
        (tmp_path / "gold.txt").write_bytes(gold.encode(encoding))
        (tmp_path / "crf.txt").write_bytes(content.encode(encoding))
        return imported("conll", "--gold", tmp_path / "gold.txt", tmp_path / "crf.txt", *options)[1]

    return run


@pytest.mark.parametrize(
    ("tags", "spans"),
    [
        ("B-x I-x B-x O", [("x", 0, 1), ("x", 2, 2)]),
        ("O I-x I-x I-y", [("x", 1, 2), ("y", 3, 3)]),
        ("B-x E-x E-x S-x", [("x", 0, 1), ("x", 2, 2), ("x", 3, 3)]),
        ("S-x I-x U-a-b L-a-b", [("x", 0, 0), ("x", 1, 1), ("a-b", 2, 2), ("a-b", 3, 3)]),
    ],
)
def test_tags_become_spans(tags, spans):
    assert spans_of(tags.split(), [True, False, False, False]) == spans


@pytest.mark.parametrize(
    "content",
    [
        GOLD,
        "\ufeff" + GOLD.replace(" ", "\t").replace("\n", "\r\n"),
        "# produced by crf\n\n\n" + GOLD.replace(" ", " NN ") + "\n\n",
        GOLD.replace("\n\n", "\n").replace("Lee", "<unk>"),
        "B-PER\nE-PER\nO\n\nO\nS-LOC",
    ],
)
def test_a_run_is_aligned_by_position_whatever_its_layout(conll, content):
    folder = conll(content)
    assert list(folder.texts.values()) == ["Ada Lee #", "In Oslo"]
    assert [[e.value for e in s.gold] for s in folder.snapshots] == [["Ada Lee"], ["Oslo"]]
    assert [s.reports["crf"] for s in folder.snapshots] == [s.gold for s in folder.snapshots]


def test_docstart_groups_sentences_and_no_span_crosses_one(conll):
    text = "-DOCSTART- O\n\nAda I-PER\n\nBob I-PER\n\n-DOCSTART- O\n\nNothing O\n"
    folder = conll(text, text)
    assert list(folder.texts.values()) == ["Ada\nBob", "Nothing"]
    assert [[e.value for e in s.gold] for s in folder.snapshots] == [["Ada", "Bob"], []]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (GOLD.replace("Lee I-PER\n", ""), "crf.txt does not match .* 4 tokens and the gold 5"),
        ("Ada O\nLee O\n\nIn O\nOslo O\n. O\n", "sentences begin at other tokens"),
        ("a O\nb O\nc O\nd O\ne O\n", "other words"),
        (GOLD.replace("B-LOC", "LOC"), "crf.txt, line 6: 'LOC' is not a BIO or BIOES tag"),
    ],
)
def test_a_run_that_does_not_fit_is_named_and_nothing_is_written(conll, tmp_path, content, message):
    with pytest.raises(VerirouteError, match=message):
        conll(content)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["crf.txt", "gold.txt"]


def test_another_encoding_is_named_and_the_option_reads_it(conll):
    with pytest.raises(VerirouteError, match=r"line 1: the text is not UTF-8.*--encoding"):
        conll("é O", "é O", encoding="cp1252")
    assert [*conll("é O", "é O", "--encoding", "cp1252", encoding="cp1252").texts.values()] == ["é"]


def test_an_import_overwrites_nothing_unasked(tmp_path):
    (tmp_path / "gold.jsonl").write_text("mine")
    with pytest.raises(VerirouteError, match="--replace"), drafting(tmp_path, print):
        pass


def test_wnut17_scores_as_published(shared_data, imported, micro_scores):
    raw = shared_data / "raw" / "wnut17"
    runs = (raw / "submissions").iterdir()
    result, folder = imported("conll", "--gold", raw / "emerging.test.annotated", *runs)
    assert (result.exit_code, folder.problems, len(folder.snapshots)) == (0, [], 1287)
    scores = [round(100 * micro_scores(folder, s)[2], 2) for s in folder.snapshots[0].reports]
    assert sorted(scores) == [26.30, 37.06, 38.35, 39.98, 40.42, 40.78, 41.86]
