"""Where in the text a candidate stands, and the few characters around it."""

from collections.abc import Sequence

from ahocorasick import Automaton

from veriroute.identity import normal_form
from veriroute.messages.candidates import Candidate

CONTEXT = 12
# Longer values would bloat the automaton, and a plain search for them takes long strides.
_SHORT = 64


def add_context(candidates: Sequence[Candidate], text: str) -> None:
    """One without a span stands at its first mention. With none in any spelling, it is flagged."""
    mentions = _first_mentions({c.value for c in candidates if c.start is None}, text)
    unplaced = []
    for candidate in candidates:
        start = mentions.get(candidate.value) if candidate.start is None else candidate.start
        if start is None:
            unplaced.append(candidate)
        else:
            end = start + len(candidate.value)
            candidate.before = text[max(start - CONTEXT, 0) : start]
            candidate.after = text[end : end + CONTEXT]
    if unplaced:
        respelled = _first_mentions({normal_form(c.value) for c in unplaced}, normal_form(text))
        for candidate in unplaced:
            candidate.in_text = normal_form(candidate.value) in respelled


def _first_mentions(values: set[str], text: str) -> dict[str, int]:
    """In one pass over the text, however many values there are."""
    starts = {v: start for v in values if len(v) > _SHORT and (start := text.find(v)) >= 0}
    if short := [value for value in values if 0 < len(value) <= _SHORT]:
        automaton = Automaton()
        for value in short:
            automaton.add_word(value, value)
        automaton.make_automaton()
        for last, value in automaton.iter(text):
            starts.setdefault(value, last + 1 - len(value))
    return starts
