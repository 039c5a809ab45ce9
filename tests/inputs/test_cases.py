from tests.inputs.samples import read

REFUSED = {"excel-sci-ids": "was rounded", "spans-utf16-no-text": "UTF-16"}
REAL = {"person", "place", "org", "loc"}


def test_the_shared_cases_give_their_values_and_no_metadata(shared_data):
    cases = [
        case for case in (shared_data.parent / "cases/files").iterdir() if "conll" not in case.name
    ]
    assert cases
    for case in cases:
        folder = read(case)
        if case.name in REFUSED:
            assert REFUSED[case.name] in folder.problems[0].cause
            continue
        own = [
            v
            for s in folder.snapshots
            for name, report in s.reports.items()
            if name != "rules"
            for v in report
        ]
        assert folder.problems == [], case.name
        assert own or folder.has_gold, case.name
        assert {value.attribute.lower() for value in own} <= REAL, case.name
