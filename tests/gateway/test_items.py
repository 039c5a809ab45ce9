"""Typed values and items over HTTP."""

import csv
import io

CHAIR = {"name": "<b>Chair</b>", "price": 240}


def invoice(text="Lamp 2 at $40\n<b>Chair</b> 2 at $240\nTotal $1,080.00"):
    """The systems agree on all but the number of chairs."""
    outputs = {
        "a": {"total": "$1,080.00", "items": [CHAIR | {"qty": 2}]},
        "b": {"total": 1080, "items": [CHAIR | {"qty": 2}]},
        "c": {"total": 1080, "items": [CHAIR | {"qty": 7}]},
    }
    return {
        "documents": [{"doc_id": "d", "text": text}],
        "reports": [{"system": s, "doc_id": "d", "output": own} for s, own in outputs.items()],
    }


def test_the_export_and_a_search_by_any_spelling_come_over_http(start):
    site = start(invoice())
    site.settle()

    def get(**options):
        return site.operator.get("export", params={"by": "document", **options})

    assert get().json()["output"] == {"total": 1080, "items": [CHAIR | {"qty": 2}]}
    (item,) = csv.DictReader(io.StringIO(get(format="csv", table="items").text))
    assert (item["qty"], item["qty:review"]) == ("2", "disagree")
    assert (get(doc_id="other").text, get(format="csv", table="none").status_code) == ("", 422)
    assert [fact["value"] for fact in site.facts(q="$1,080")] == ["1080"]
    assert len(site.facts(q=site.facts(q="chair")[0]["item"])) == 4
