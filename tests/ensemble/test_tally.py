from hypothesis import given
from hypothesis import strategies as st

from tests.ensemble.worlds import settings_with
from veriroute.core.candidates.tally import tally_of
from veriroute.core.examples import Example
from veriroute.messages.candidates import Snapshot
from veriroute.messages.identity import candidate_id
from veriroute.messages.values import CollectedVerdict, Extraction
from veriroute.settings import Settings

TEXT = "Lake Biwa, or LAKE  BIWA, feeds the Seta."
FIRST, SECOND, SETA = (0, 9), (14, 24), (36, 40)


def value(what, attribute="name", kind=Extraction, **more):
    if isinstance(what, str):
        return kind(attribute=attribute, value=what, **more)
    return kind(attribute=attribute, value=TEXT[slice(*what)], start=what[0], end=what[1], **more)


def said(what, verdict, agent="crowd", **more):
    return value(what, kind=CollectedVerdict, agent=agent, verdict=verdict, **more)


def example(settings=None, gold=None, collected=(), **reports):
    reports = {
        system: [item if isinstance(item, Extraction) else value(item) for item in items]
        for system, items in reports.items()
    }
    gold = None if gold is None else list(map(value, gold))
    snapshot = Snapshot(
        doc_id="d", revision="r", reports=reports, gold=gold, collected=list(collected)
    )
    settings = settings or Settings(agents={"expert": {"trusted": True}})
    return Example.answered(tally_of(snapshot, TEXT, settings), TEXT, settings)


def tally(*arguments, **more):
    return example(*arguments, **more).tally


def votes(result):
    return [(c.value, c.start, c.systems) for c in result.candidates]


def verdicts(result):
    starts = {candidate.id: candidate.start for candidate in result.tally.candidates}
    return [(starts[item.candidate], item.verdict) for item in result.evidence]


def test_a_span_is_one_candidate_and_a_system_votes_for_it_once():
    result = tally(b=[SETA, FIRST, FIRST], a=[FIRST], silent=[])
    assert votes(result) == [("Lake Biwa", 0, ["a", "b"]), ("Seta", 36, ["b"])]
    assert result.voters == ["a", "b", "silent"]
    assert result.candidates[1].id == candidate_id("d", "name", "Seta", 36, 40)
    assert (result.candidates[1].before, result.candidates[1].after) == (", feeds the ", ".")


def test_another_attribute_is_another_candidate_but_another_letter_case_is_not():
    result = tally(a=[value(SETA, "river")], b=[value(SETA, "RIVER")], c=[SETA])
    assert [candidate.systems for candidate in result.candidates] == [["c"], ["a", "b"]]


def test_a_vote_without_offsets_supports_every_span_with_its_normal_form():
    assert votes(tally(tagger=[FIRST, SECOND, SETA], llm=["ｌａｋｅ biwa"])) == [
        ("Lake Biwa", 0, ["llm", "tagger"]),
        ("LAKE  BIWA", 14, ["llm", "tagger"]),
        ("Seta", 36, ["tagger"]),
    ]


def test_votes_without_offsets_merge_under_their_commonest_spelling():
    assert votes(tally(a=["SETA"], b=["seta"], c=["seta"])) == [("seta", None, ["a", "b", "c"])]


def test_a_value_that_the_text_lacks_is_flagged():
    flags = {c.value: c.in_text for c in tally(llm=["Yodo", "THE  seta"]).candidates}
    assert flags == {"Yodo": False, "THE  seta": True}


def test_a_value_without_offsets_takes_the_context_of_its_first_mention():
    long = "x" * 100
    snapshot = Snapshot(doc_id="d", revision="r", reports={"a": [value("b😀"), value(long)]})
    found = tally_of(snapshot, f"😀ab😀c{long}", Settings()).candidates
    assert [(c.before, c.after[:2]) for c in found] == [("😀a", "cx"), ("😀ab😀c", "")]


def test_matching_by_value_gives_one_candidate_for_all_mentions():
    result = tally(settings_with(match="value"), gold=[SECOND, SETA], a=[FIRST], b=[FIRST, SECOND])
    assert votes(result) == [("Lake Biwa", None, ["a", "b"])]
    assert result.gold == [result.candidates[0].id]
    assert [(c.value, c.start) for c in result.unfound] == [("Seta", None)]


def test_gold_with_offsets_matches_its_own_span_only():
    result = tally(gold=[SECOND, SECOND], a=[FIRST])
    assert (result.gold, [c.start for c in result.unfound]) == ([], [14])


def test_gold_and_candidates_match_by_value_where_either_lacks_offsets():
    result = tally(gold=["lake biwa", SETA], a=[FIRST, SECOND, "seta"])
    assert (len(result.gold), result.unfound) == (3, [])


def test_no_gold_differs_from_gold_with_no_values():
    assert (tally(a=[SETA]).gold, tally(gold=[], a=[SETA]).gold) == (None, [])


def test_the_last_verdict_of_each_agent_and_person_stands():
    collected = [said(SETA, True), said("seta", False), said(SETA, True, person="kim")]
    result = example(collected=collected, a=[SETA])
    assert [(v.person, v.verdict) for v in result.evidence] == [(None, False), ("kim", True)]


def test_a_no_on_one_mention_does_not_undo_a_yes_on_another():
    collected = [said(FIRST, True), said(SECOND, False)]
    assert verdicts(example(collected=collected, a=[FIRST, SECOND])) == [(0, True), (14, False)]
    by_value = settings_with(match="value")
    assert verdicts(example(by_value, collected=collected, a=[FIRST, SECOND])) == [(None, True)]


def test_a_correction_or_a_trusted_yes_proposes_its_value():
    collected = [said(FIRST, True, correction=True), said(SETA, True, "expert")]
    result = tally(collected=collected, gold=[SETA], a=[])
    assert votes(result) == [("Lake Biwa", 0, []), ("Seta", 36, [])]
    assert (result.gold, result.unfound) == ([result.candidates[1].id], [])


def test_other_unmatched_verdicts_lie_dormant_until_a_system_finds_the_value():
    collected = [said(FIRST, True), said(SETA, True, "expert"), said(SETA, False, "expert")]
    assert tally(collected=collected, a=[]).candidates == []
    assert verdicts(example(collected=collected, a=[FIRST, SETA])) == [(0, True), (36, False)]


reports = st.lists(st.sampled_from([FIRST, SECOND, SETA, "seta", "SETA", "lake biwa", "Yodo"]))


@given(reports, reports, reports, st.sampled_from(["span", "value"]))
def test_the_order_of_the_input_does_not_matter(a, b, gold, match):
    settings = settings_with(match=match)
    forwards = tally(settings, gold=gold, a=a, b=b)
    assert forwards == tally(settings, gold=gold[::-1], b=b[::-1], a=a[::-1])
    assert len({candidate.id for candidate in forwards.candidates}) == len(forwards.candidates)
