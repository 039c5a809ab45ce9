import json

import pytest

from tests.ingest.folders import values, write
from veriroute.errors import VerirouteError

PAGE = "琵琶湖\u2028😀\n滋賀県\nの湖"


def row(start, end, page_id=1, attribute="所在地", **span):
    points = {"start": start, "end": end}
    span |= {key: {"line_id": line, "offset": offset} for key, (line, offset) in points.items()}
    return {
        "page_id": page_id,
        "title": "湖",
        "ENE": "1.5",
        "attribute": attribute,
        "text_offset": span,
    }


@pytest.fixture
def shinra(tmp_path, imported):
    write(tmp_path / "text/Lake/1.txt", PAGE)

    def run(gold, rows):
        write(tmp_path / "gold.json", *gold)
        write(tmp_path / "run.json", *rows)
        files = tmp_path / "gold.json", "--text", tmp_path / "text", tmp_path / "run.json"
        return imported("shinra", "--gold", *files)

    return run


def test_lines_split_on_line_feeds_only_and_a_span_may_cross_them(shinra):
    rows = [row((1, 0), (2, 1)), row((0, 4), (0, 5), "1"), row((1, 0), (2, 1))]
    result, folder = shinra(rows[:1], rows)
    (snapshot,) = folder.snapshots
    assert (result.exit_code, snapshot.category, snapshot.title) == (0, "1.5", "湖")
    assert values(snapshot) == {"run": ["😀", "滋賀県\nの"]}


def test_the_offsets_overrule_a_rows_own_text(shinra):
    result, folder = shinra([row((1, 0), (1, 3))], [row((1, 0), (1, 2), text="滋賀県")])
    assert (result.exit_code, values(*folder.snapshots)) == (0, {"run": ["滋賀"]})
    assert "run.json, line 1: the row's text '滋賀県' differs" in result.stderr


def test_full_width_and_ascii_names_are_one_attribute(shinra, micro_scores):
    gold, run = (row((1, 0), (1, 3), attribute=name) for name in ("ＩＡＴＡ（番号）", "IATA(番号)"))
    assert micro_scores(shinra([gold], [run])[1], "run") == (1, 1, 1)


def test_a_refused_gold_row_leaves_its_page_unlabelled(shinra):
    good = row((1, 0), (1, 3))
    result, folder = shinra([good, row((1, 0), (1, 9))], [good])
    assert (result.exit_code, folder.snapshots[0].gold) == (3, None)
    assert "gold.json, line 2: offset 9 is past the 3 code points of line_id 1" in result.stderr


def test_a_run_about_other_pages_is_named(shinra):
    with pytest.raises(VerirouteError, match=r"run.json does not match .* such as 2.txt"):
        shinra([row((1, 0), (1, 3))], [row((1, 0), (1, 3), page_id=2)])


@pytest.mark.parametrize("indent", [None, 2])
def test_the_2018_form_has_no_offsets(shinra, indent):
    attributes = {"所在地": ["滋賀県", "滋賀県", ""], "別名": []}
    entry = {"WikipediaID": 1, "Name": "琵琶湖", "ENE": "湖", "Attributes": attributes}
    content = [json.dumps({"entry": [entry]}, indent=indent)]
    (snapshot,) = shinra(content, content)[1].snapshots
    assert (snapshot.title, values(snapshot)) == ("琵琶湖", {"run": ["滋賀県"]})
    assert snapshot.gold[0].start is None


def test_the_airport_sample_scores_as_the_official_scorer_says(shared_data, imported, micro_scores):
    raw = shared_data / "raw" / "shinra2019-airport"
    gold, run = raw / "Airport_Mini_Answer.json", raw / "Airport_Dummy_Result.json"
    result, folder = imported("shinra", "--gold", gold, "--text", raw / "Airport_TEXT", run)
    assert (result.exit_code, folder.problems) == (0, [])
    assert micro_scores(folder, run.stem) == pytest.approx((0.9649, 0.6180, 0.7534), abs=5e-5)
