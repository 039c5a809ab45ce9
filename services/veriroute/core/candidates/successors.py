"""Which of a document's candidates an earlier one has become, so that its verdicts can follow.

Ids change when the text is edited, when spellings come to mean the same, and when an item gains or
loses a cell. A candidate passes only to one of the same attribute, subject and value. Where there
are several, its surroundings decide: the characters around a span, or the other cells of an item.
Where they cannot, it has no successor.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from itertools import product

from veriroute.core.candidates.mentions import CONTEXT
from veriroute.messages.base import Part
from veriroute.messages.candidates import Tally
from veriroute.messages.identity import digest, normal_form

# The share of its surroundings that a place must keep, and that of a value's only place.
_ALIKE, _ALIKE_IF_ALONE = 0.5, 0.125
_MOST_COMPARISONS = 250_000


class Trace(Part, kw_only=True):
    """Enough of a candidate to know it again. `forms` has the spelling that people saw first."""

    id: str
    revision: str
    forms: tuple[str, ...]
    attribute: str = ""
    subject: str | None = None
    start: int | None = None
    before: str = ""
    after: str = ""
    cells: tuple[str, ...] = ()


def traces_of(tally: Tally) -> list[Trace]:
    candidates = [*tally.candidates, *tally.unfound]
    items: dict[str, set[str]] = defaultdict(set)
    for one in candidates:
        if one.item:
            items[one.item].update(
                digest(one.attribute.casefold(), normal_form(value))[:8]
                for value in (one.value, *one.spellings)
            )
    cells = {item: tuple(sorted(content)) for item, content in items.items()}
    return [
        Trace(
            id=one.id,
            revision=tally.revision,
            attribute=one.attribute.casefold(),
            subject=one.subject and normal_form(one.subject),
            forms=_forms([one.value, *one.spellings], one.key, one.start is not None),
            start=one.start if one.start is None else one.start + _indent(one.value),
            before="" if one.start is None else one.before,
            after="" if one.start is None else one.after,
            cells=cells.get(one.item or "", ()),
        )
        for one in candidates
    ]


def mention_traces(value: str, text: str, revision: str) -> Iterator[Trace]:
    """Every place at which the text has the value."""
    start = text.find(value)
    while start >= 0:
        end = start + len(value)
        before, after = text[max(start - CONTEXT, 0) : start], text[end : end + CONTEXT]
        name = digest(value, start)
        yield Trace(
            id=name, revision=revision, forms=(value,), start=start, before=before, after=after
        )
        start = text.find(value, start + 1)


def successors(earlier: Iterable[Trace], now: Sequence[Trace]) -> dict[str, str]:
    """The present id of each earlier candidate that has a successor. Several may share one."""
    by_id = {trace.id: trace for trace in now}
    by_form = defaultdict(list)
    for trace in now:
        for form in trace.forms:
            by_form[trace.attribute, trace.subject, form].append(trace)
    unchanged: dict[str, Trace] = {}
    groups = defaultdict(list)
    for old in earlier:
        same = by_id.get(old.id)
        if same and (old.start is None or old.revision == same.revision):
            unchanged[old.id] = old
        else:
            keys = ((old.attribute, old.subject, form) for form in old.forms)
            if key := next((key for key in keys if key in by_form), None):
                groups[key].append(old)
    found = {name: name for name in unchanged}
    for key, olds in groups.items():
        found.update(_follow(olds, by_form[key], unchanged))
    return found


def _indent(value: str) -> int:
    """State format 1 has spans with white space at their edges."""
    return len(value) - len(value.lstrip())


def _forms(spellings: list[str], key: str, is_span: bool) -> tuple[str, ...]:
    # White space may be added inside a span, as when a line is wrapped.
    forms = [normal_form(value) for value in spellings]
    forms += [f"\0{key}"] if key else []
    return tuple(dict.fromkeys([*forms, *(["\1" + _squeezed(forms[0])] if is_span else [])]))


def _follow(olds: list[Trace], news: list[Trace], unchanged: dict[str, Trace]) -> dict[str, str]:
    """Earlier and present candidates of one value."""
    found: dict[str, str] = {}
    starts = {new.start: new.id for new in news}
    spans, cells = [], []
    for old in olds:
        if None not in (old.start, news[0].start):
            if old.revision != news[0].revision:
                spans.append(old)
            elif old.start in starts:  # in the same text, another place is another mention
                found[old.id] = starts[old.start]
        elif old.cells and news[0].cells:
            cells.append(old)
        elif len(news) == 1 and (old.start is None or len(olds) == 1):
            found[old.id] = news[0].id
    if spans:
        taken = set(found.values())
        free = [new for new in news if new.id not in unchanged and new.id not in taken]
        found |= _follow_spans(spans, free, alone=len(olds) == len(news) == 1)
    for old, new in _pairs(cells, news, _ALIKE) if cells else ():
        # A cell that was there all along takes in another spelling, but not a lost twin.
        twin = unchanged.get(new.id)
        if twin is None or (twin.forms[0] != old.forms[0] and set(old.cells) <= set(new.cells)):
            found[old.id] = new.id
    return found


def _follow_spans(olds: list[Trace], news: list[Trace], alone: bool) -> dict[str, str]:
    least = _ALIKE_IF_ALONE if alone else _ALIKE
    found = {old.id: new.id for old, new in _pairs(olds, news, least)}
    if len(olds) == len(news):
        # Look-alikes are told apart by their order, unless the edit has changed it.
        in_order = list(zip(sorted(olds, key=_start), sorted(news, key=_start), strict=True))
        if all(found.get(old.id, new.id) == new.id for old, new in in_order):
            for old, new in in_order:
                if _likeness(old, new) >= least or (alone and old.start == new.start):
                    found[old.id] = new.id
    return found


def _pairs(olds: list[Trace], news: list[Trace], least: float) -> Iterator[tuple[Trace, Trace]]:
    """Those whose surroundings are the same, or each other's one best match."""
    old_runs, new_runs = _runs(olds, _surroundings), _runs(news, _surroundings)
    matches = {key: key for key in old_runs if key in new_runs}
    old_rest, new_rest = (
        [key for key in runs if key not in matches] for runs in (old_runs, new_runs)
    )
    if len(old_rest) * len(new_rest) <= _MOST_COMPARISONS:
        scores = {
            (old, new): score
            for old, new in product(old_rest, new_rest)
            if (score := _likeness(old_runs[old][0], new_runs[new][0])) >= least
        }
        backward = _best((new, old, score) for (old, new), score in scores.items())
        forward = _best((old, new, score) for (old, new), score in scores.items())
        matches |= {old: new for old, new in forward.items() if backward.get(new) == old}
    for old_key, new_key in matches.items():
        # The spellings of one cell may have been several candidates.
        for run in _runs(old_runs[old_key], lambda old: (old.revision, old.forms[0])).values():
            if len(run) == len(new_runs[new_key]):
                yield from zip(run, new_runs[new_key], strict=True)


def _start(trace: Trace) -> int:
    return trace.start or 0


def _runs(traces: list[Trace], key: Callable[[Trace], Hashable]) -> dict[Hashable, list[Trace]]:
    """Places that cannot be told apart keep their order, as long as none is added or lost."""
    runs = defaultdict(list)
    for trace in sorted(traces, key=_start):
        runs[key(trace)].append(trace)
    return runs


def _surroundings(trace: Trace) -> Hashable:
    return trace.before, trace.after, trace.cells


def _best(scores: Iterable[tuple[Hashable, Hashable, float]]) -> dict[Hashable, Hashable]:
    best: dict[Hashable, tuple[float, Hashable]] = {}
    for one, other, score in scores:
        if one not in best or score >= best[one][0]:
            best[one] = score, None if one in best and score == best[one][0] else other
    return {one: other for one, (_, other) in best.items() if other is not None}


def _likeness(old: Trace, new: Trace) -> float:
    if old.cells:
        # The cell itself is in both, and is no evidence.
        shared = len(set(old.cells).intersection(new.cells))
        return (shared - 1) / max(min(len(old.cells), len(new.cells)) - 1, 1)
    return (_agreement(old.before[::-1], new.before[::-1]) + _agreement(old.after, new.after)) / 2


def _agreement(one: str, other: str) -> float:
    """How far two stretches of text agree, going away from the value."""
    # A short stretch ends with the text, and so agrees only with another that ends there.
    one, other = (_squeezed(side) + "\0" * (len(side) < CONTEXT) for side in (one, other))
    same = [mine == theirs for mine, theirs in zip(one, other, strict=False)]
    return [*same, False].index(False) / max(len(same), 1)


def _squeezed(text: str) -> str:
    return "".join(text.casefold().split())
