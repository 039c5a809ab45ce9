"""A batch of tallies as a table of options, and of what each system says of each option.

A decision is a set of options of which at most one is true. "None" is an option of every decision,
and has no row.
"""

from collections.abc import Sequence
from enum import IntEnum
from functools import cached_property
from itertools import chain
from typing import NamedTuple

import numpy as np

from veriroute.core.arrays import Flags, Floats, Ints, crossed, expanded, group_sum, numbered
from veriroute.core.candidates.overlaps import overlaps
from veriroute.messages.candidates import Candidate, Tally

_UNVOTED = 0.2  # stands in training for the prior of a value that someone typed


class Kind(IntEnum):
    SPAN = 0
    ELEMENT = 1  # a triple, or a value in a list
    VALUE = 2  # of a field that every system has answered
    UNKNOWN = 3  # the value of such a field is one that nobody gave
    ITEM = 4  # the item exists


class Opinions(NamedTuple):
    """An entry for each option and each system that has a say on it.

    A system `backs` the option, or at least `fills` its decision with some option. `denies` is an
    explicit null, and `score` ranks the system's own score from -0.5 to 0.5.
    """

    row: Ints
    system: Ints
    backs: Flags
    fills: Flags
    denies: Flags
    score: Floats


class Options:
    """The rows are the `candidates` that have a vote, each field's unknown value, and the items.

    An item's cells are decided given that it exists, by the systems that list it. `owner` is the
    row of each row's item, or -1.
    """

    def __init__(self, tallies: Sequence[Tally]) -> None:
        self.tallies = tallies
        self.systems = sorted({system for tally in tallies for system in tally.voters})
        self._voted = np.array([bool(c.systems) for t in tallies for c in t.candidates], bool)
        voted = [(at, c) for at, t in enumerate(tallies) for c in t.candidates if c.systems]
        self.candidates = [candidate for _, candidate in voted]
        decision = numbered(
            row if c.field is None else (at, c.field) for row, (at, c) in enumerate(voted)
        )
        kind = _kinds(self.candidates, decision)
        first = np.unique(decision, return_index=True)[1]
        self.fields: Ints = first[kind[first] == Kind.VALUE]  # the first row of each
        self.items = list(dict.fromkeys((at, c.item) for at, c in voted if c.item))

        # A field's unknown value stands where its first value does.
        self._stand_in = np.r_[np.arange(len(voted)), self.fields].astype(np.int64)
        places = [(at, c.attribute, c.item) for at, c in map(voted.__getitem__, self._stand_in)]
        places += [(at, _list_name(tallies[at], item), None) for at, item in self.items]
        item_rows = {item: len(self._stand_in) + n for n, item in enumerate(self.items)}
        self.document = np.array([at for at, _, _ in places], np.int64)
        self.attributes = list(dict.fromkeys(name for _, name, _ in places))
        self.attribute = numbered(name for _, name, _ in places)
        self.owner = np.array([item_rows.get((at, i or ""), -1) for at, _, i in places], np.int64)
        self.decision = np.r_[decision[self._stand_in], len(first) + np.arange(len(self.items))]
        self.kind = np.r_[kind, [Kind.UNKNOWN] * len(self.fields), [Kind.ITEM] * len(self.items)]
        self.kind = self.kind.astype(np.int64)
        self._places = places

    def __len__(self) -> int:
        return len(self.kind)

    @cached_property
    def answered(self) -> Flags:
        """The rows that every system was asked about, and did not just happen to find."""
        return np.isin(self.kind, (Kind.VALUE, Kind.UNKNOWN, Kind.ITEM))

    @cached_property
    def value(self) -> Ints:
        """The mentions of one value of an attribute in a document have one number."""
        keys = ((c.attribute, c.subject, c.item, c.match_key) for c in self.candidates)
        own = numbered([*keys, *range(len(self.candidates), len(self))])
        return crossed(self.document, own)

    @cached_property
    def overlaps(self) -> tuple[Ints, Ints]:
        return overlaps(self.candidates, self.document[: len(self.candidates)])

    @cached_property
    def opinions(self) -> Opinions:
        column, width = {name: n for n, name in enumerate(self.systems)}, len(self.systems)

        def pairs(lists: Sequence[Sequence[str]], first_row: int = 0) -> Ints:
            rows = first_row + np.repeat(np.arange(len(lists)), [len(own) for own in lists] or 0)
            systems = np.array([column.get(s, -1) for s in chain.from_iterable(lists)], np.int64)
            keys: Ints = (rows * width + systems)[systems >= 0]
            return keys

        # Many rows have the same voters, so those are looked up once.
        spanned = (self.kind == Kind.SPAN).tolist()
        panels = [
            (at, None if s else n, i) for (at, n, i), s in zip(self._places, spanned, strict=True)
        ]
        members = [self._panel(*panel) for panel in dict.fromkeys(panels)]
        sizes = np.array(list(map(len, members)), np.int64)
        panel, seats = numbered(panels), pairs(members) % max(width, 1)
        row, place = expanded(sizes[panel])
        keys = row * width + seats[(np.cumsum(sizes) - sizes)[panel][row] + place]

        listers = [self.tallies[at].items[item].systems for at, item in self.items]
        votes = np.r_[
            pairs([c.systems for c in self.candidates]), pairs(listers, len(self._stand_in))
        ]
        # A system has a say wherever it votes, though the profile may hold that it never does.
        if len(strays := votes[~np.isin(votes, keys)]):
            rows, systems = np.divmod(strays, width)
            order = np.argsort(self.decision, kind="stable")
            sizes = np.bincount(self.decision)
            stray, place = expanded(sizes[self.decision[rows]])
            rivals = order[(np.cumsum(sizes) - sizes)[self.decision[rows]][stray] + place]
            keys = np.union1d(keys, rivals * width + systems[stray])
        row, system = np.divmod(keys, max(width, 1))
        backs, denies, score = np.zeros(len(keys), bool), np.zeros(len(keys), bool), 0.0 * keys
        backs[np.searchsorted(keys, votes)] = True
        nulls = pairs([self.candidates[row].nulls for row in self._stand_in])
        denies[np.isin(keys, nulls)] = True
        scored = pairs([list(c.scores) for c in self.candidates])
        ranks = [rank for c in self.candidates for s, rank in c.scores.items() if s in column]
        score[np.searchsorted(keys, scored)] = np.array(ranks) - 0.5
        fills = _among(self.decision[row] * width + system, backs)
        return Opinions(row, system, backs, fills, denies & ~fills, score)

    def _panel(self, document: int, attribute: str | None, item: str | None) -> list[str]:
        tally = self.tallies[document]
        voters = set(tally.voters).intersection(tally.items[item].systems if item else tally.voters)
        return sorted(voters.difference(tally.ignored_by.get(attribute or "", ())))

    def backs_in(self, group: Ints) -> Flags:
        """By opinion, whether its system backs any row of the same group."""
        said = self.opinions
        return _among(group[said.row] * len(self.systems) + said.system, said.backs)

    def backs_for(self, row: Ints, other: Ints) -> Flags:
        """By opinion, whether its system backs any `other` row that its row is paired with."""
        said, width = self.opinions, len(self.systems)
        counts, backers = self.total(said.backs).astype(np.int64), said.system[said.backs]
        pair, place = expanded(counts[other])
        keys = row[pair] * width + backers[(np.cumsum(counts) - counts)[other][pair] + place]
        return np.isin(said.row * width + said.system, keys)

    def total(self, per_opinion: Floats | Flags) -> Floats:
        """The sum over each row's opinions."""
        return np.bincount(self.opinions.row, per_opinion, len(self)).astype(float)

    def mean(self, per_opinion: Floats | Flags) -> Floats:
        return self.total(per_opinion) / np.bincount(self.opinions.row, minlength=len(self))

    @cached_property
    def share(self) -> Floats:
        """The plain share of the systems with a say that back each row."""
        return self.mean(self.opinions.backs)

    def padded(self, per_candidate: Sequence[float] | Floats) -> Floats:
        """A column with 0 in the rows that are not candidates."""
        return np.concatenate([per_candidate, np.zeros(len(self) - len(per_candidate))])

    def rows_of(self, per_tally: Sequence[Floats]) -> Floats:
        """A column for the candidates, from an array for each tally."""
        column: Floats = np.concatenate([np.zeros(0), *per_tally])[self._voted]
        return column

    def per_tally(self, column: Floats) -> list[Floats]:
        """An array for each tally, over all of its candidates."""
        values = np.full(len(self._voted), _UNVOTED)
        values[self._voted] = column[: len(self.candidates)]
        return np.split(values, np.cumsum([len(t.candidates) for t in self.tallies]))[:-1]


def _among(keys: Ints, marked: Flags) -> Flags:
    return np.isin(keys, keys[marked])


def _kinds(candidates: Sequence[Candidate], decision: Ints) -> Ints:
    """Systems answer a document's or an item's field. Spans and triples they only find."""
    spanned = np.array([c.start is not None and not c.item for c in candidates], float)
    asked = [c.field is not None and (bool(c.item) or not c.subject) for c in candidates]
    kind = np.where(asked, Kind.VALUE, Kind.ELEMENT)
    return np.where(group_sum(decision, spanned) > 0, Kind.SPAN, kind).astype(np.int64)


def _list_name(tally: Tally, item: str) -> str:
    return ".".join(step for step in tally.items[item].path if isinstance(step, str)) + "[]"
