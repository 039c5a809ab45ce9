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


@pytest.mark.parametrize(
    ("content", "text", "spans"),
    [
        ("1 Ada B-PER\n2 Lee I-PER\n3 left O\n", "Ada Lee left", ["PER=Ada Lee"]),
        ("1998 CD B-DATE\nleft VB O\n", "1998 left", ["DATE=1998"]),
        ("Ada NNP B-NP B-PER\nleft VBD B-VP O\n", "Ada left", ["PER=Ada"]),
        ("Ada B-PER B-NP\nleft O B-VP\n", "Ada left", ["PER=Ada"]),
        ("1\tFC\tB-ORG\tO\n2\tOslo\tI-ORG\tB-LOC\n", "FC Oslo", ["ORG=FC Oslo", "LOC=Oslo"]),
        ("TOKEN\tNE\tMISC\nAda\tB-PER\t_\nleft\tO\tEndOfLine\n", "Ada left", ["PER=Ada"]),
        ("# text = take B-12\n#tag O\nAda B-PER\n# id = 2\nleft O\n", "#tag Ada left", ["PER=Ada"]),
        (
            "Ada PERSON\nLee PERSON\nin O\nOslo PLACE\n",
            "Ada Lee in Oslo",
            ["PERSON=Ada Lee", "PLACE=Oslo"],
        ),
        ("New York\tB-LOC\n \tO\nwins\tO\n", "New York wins", ["LOC=New York"]),
        ("New York B-LOC\n  O\nwins O\nit O\nall O\n", "New York wins it all", ["LOC=New York"]),
    ],
)
def test_the_columns_are_found_from_the_file_as_a_whole(conll, content, text, spans):
    folder = conll(content, content)
    (snapshot,) = folder.snapshots
    assert list(folder.texts.values()) == [text]
    assert [f"{value.attribute}={value.value}" for value in snapshot.gold] == spans
    assert snapshot.reports["crf"] == snapshot.gold


def test_a_span_without_a_label_leaves_the_gold_partial(conll):
    content = "Ada B-null\nin O\nOslo B-LOC\n"
    (snapshot,) = conll(content, content).snapshots
    assert ([value.value for value in snapshot.gold], snapshot.partial_gold) == (["Oslo"], True)


def test_an_option_chooses_among_tag_columns(conll):
    content = "Ada B-PER O\nOslo O B-LOC\n"
    assert [v.value for v in conll(content, content, "--tag-column", "2").snapshots[0].gold] == [
        "Ada"
    ]
