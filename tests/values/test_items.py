from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.objects import fuse, one_each

PEN, INK, PAD = (
    {"name": n, "qty": q, "price": p} for n, q, p in [("Pen", 2, 4), ("Ink", 1, 9), ("Pad", 5, 3)]
)


def output(*lists, **options):
    return fuse(one_each("lines", *lists), **options).documents()[0]["output"]


def test_items_are_aligned_by_content_and_each_cell_is_fused():
    slipped = [INK | {"qty": 7}, PEN | {"name": "Pan", "price": "$4.00"}]
    assert output([PEN, INK], slipped, [PEN, INK]) == {"lines": [PEN, INK]}


def test_an_item_needs_most_systems():
    assert output([PEN, INK], [PEN, INK], [PEN, PAD]) == {"lines": [PEN, INK]}
    assert output([PEN], [], []).get("lines", []) == []


def test_two_identical_lines_stay_two():
    assert output([PEN, PEN], [PEN, PEN], [PEN]) == {"lines": [PEN, PEN]}
    assert output([PEN, PEN], [PEN], [PEN]) == {"lines": [PEN]}


def test_lists_inside_items_are_aligned_within_their_item():
    first, second = {"box": "A", "parts": [PEN, INK]}, {"box": "B", "parts": [PEN, PAD]}
    turned = [second | {"parts": [PAD, PEN]}, first | {"parts": [INK]}]
    assert output([first, second], turned, [first, second]) == {"lines": [first, second]}


def test_gold_joins_the_items_and_adds_what_none_found():
    gold = {"lines": [PEN | {"qty": 3}, PAD]}
    assert output([PEN, INK], [PEN, INK], gold=gold) == gold


def test_it_takes_two_confirmed_cells_to_bring_in_the_rest_of_an_item():
    yes = [{"attribute": "lines.name", "value": "Pad", "verdict": True}]
    assert output([PEN], [PEN], [PEN, PAD], verdicts=yes) == {"lines": [PEN]}
    yes += [{"attribute": "lines.qty", "value": 5, "verdict": True}]
    assert output([PEN], [PEN], [PEN, PAD], verdicts=yes) == {"lines": [PEN, PAD]}


def test_refuting_one_cell_keeps_an_item_that_all_systems_list():
    no = [{"attribute": "lines.name", "value": "Pen", "verdict": False}]
    (line,) = output([PEN], [PEN], [PEN], verdicts=no)["lines"]
    assert (line.get("name"), line["qty"], line["price"]) == (None, 2, 4)


LINES = st.fixed_dictionaries(
    {
        "name": st.sampled_from(["Pen", "Pens", "Ink"]),
        "qty": st.integers(1, 3),
        "price": st.integers(1, 2),
    }
)


@settings(max_examples=30)
@given(st.lists(st.lists(LINES, min_size=1, max_size=5), min_size=2, max_size=4), st.randoms())
def test_neither_the_order_of_items_nor_that_of_systems_matters(lists, draw):
    def outcomes(lists):
        facts = fuse(one_each("lines", *lists)).facts
        return sorted(facts[["id", "value", "accepted", "confidence"]].values.tolist())

    shuffled = [draw.sample(own, len(own)) for own in draw.sample(lists, len(lists))]
    assert outcomes(shuffled) == outcomes(lists)
