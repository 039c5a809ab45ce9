import random

import pytest
from stdnum import ean

from tests.support.objects import fuse, one_each
from tests.support.rules import broken, output
from veriroute.errors import VerirouteError

NUMBERS = [
    ("iban", "DE89 3704 0044 0532 0130 00", "DE89 3704 0044 0532 0180 00"),
    ("vat", "DE136695976", "DE136695978"),
    ("isbn", "978-0-306-40615-7", "978-0-306-40675-7"),
    ("br.cnpj", "16.727.230/0001-97", "16.727.230/0001-98"),
    ("ean", 4006381333931, 4006381333981),
]


@pytest.mark.parametrize(("kind", "valid", "misread"), NUMBERS)
def test_a_valid_number_beats_a_misread_majority_and_an_invalid_one_is_reported(
    kind, valid, misread
):
    attributes = {"number": {"type": kind}}
    result = fuse(one_each("number", misread, misread, valid), attributes=attributes)
    assert (output(result), broken(result)) == ({"number": valid}, [])
    result = fuse(one_each("number", misread, misread, misread), attributes=attributes)
    assert output(result) == {"number": misread}
    assert f"{misread}, which is not a valid" in broken(result)[0]


def test_a_person_must_insist_on_an_invalid_number():
    _, valid, misread = NUMBERS[0]
    result = fuse(one_each("account", valid, valid), attributes={"account": {"type": "iban"}})
    typed = {"attribute": "account", "value": misread}
    with pytest.raises(VerirouteError, match="is not a valid iban"):
        result.correct("0", [typed])
    insisted = result.correct("0", [typed | {"insist": True}])
    assert (output(insisted), len(broken(insisted))) == ({"account": misread}, 1)


def test_spellings_of_a_valid_number_vote_together_and_normalise():
    spellings = "de89 3704 0044 0532 0130 00", "DE89-3704-0044-0532-0130-00"
    result = fuse(one_each("account", *spellings), attributes={"account": {"type": "iban"}})
    assert list(result.facts.normalized) == ["DE89370400440532013000"]


def test_a_checksum_is_inferred_only_where_nearly_all_values_pass():
    draw = random.Random(0)
    stems = [str(draw.randrange(4 * 10**11, 5 * 10**11)) for _ in range(30)]
    rows = [
        {"article": s + ean.calc_check_digit(s), "serial": f"{s}7", "own": "4006381333931"}
        for s in stems
    ]
    types = fuse({"a": rows, "b": rows}).model.attributes.set_index("attribute").type
    assert dict(types) == {"article": "ean", "serial": "code", "own": "code"}
    declared = fuse({"a": rows}, attributes={"article": {"type": "code"}})
    assert set(declared.model.attributes.type) == {"code"}


@pytest.mark.parametrize("name", ["ibn", "util", "de", "xx.vat", "../os"])
def test_an_unknown_type_is_refused(name):
    with pytest.raises(VerirouteError, match=r"attributes\.a\.type: .* is no type"):
        fuse(one_each("a", 1), attributes={"a": {"type": name}})
