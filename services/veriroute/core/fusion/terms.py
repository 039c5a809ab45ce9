"""The terms of an option's score, and the weights that they have before any label is seen.

`python -m benchmarks.priors` fits those weights on public data sets, and writes `priors.json`.
"""

from collections import defaultdict
from functools import cached_property
from importlib.resources import files
from typing import NamedTuple

import msgspec
import numpy as np

from veriroute.core.arrays import Floats, Ints, crossed, group_max, group_sum, numbered
from veriroute.core.candidates.support import support_among
from veriroute.core.fusion.options import Kind, Options
from veriroute.messages.profile import SystemProfile

PRIORS = msgspec.json.decode(
    files(__package__).joinpath("priors.json").read_bytes(), type=dict[str, float]
)
# A wrong value is seldom on a list, so a listed one outweighs one vote more. No public set has one.
_SET_BY_HAND = {"known value": 2.0}
_UNSEEN = SystemProfile()
_OWN_SCORE = 0.3  # of a vote, at most. No public set has scores to fit this on.
_MOST_COMPARED = 50  # values of one field


class Voices(NamedTuple):
    """By opinion: its `share` of a vote, and its system's rate of `error` there and `recall`."""

    share: Floats
    error: Floats
    recall: Floats

    @classmethod
    def of(cls, options: Options) -> "Voices":
        """As each tally's own profile has them. Systems of one group divide one vote."""
        said = options.opinions
        topic = crossed(options.document, options.attribute * options.answered)[said.row]
        _, first, seat = np.unique(topic << 32 | said.system, True, True)
        rows, groups, traits = said.row[first], [], []
        for at, attribute, system in zip(
            options.document[rows].tolist(),
            options.attribute[rows].tolist(),
            said.system[first].tolist(),
            strict=True,
        ):
            own = options.tallies[at].systems.get(options.systems[system], _UNSEEN)
            error = own.errors.get(options.attributes[attribute], own.error)
            traits.append((1.0 if own.group else own.share, error, own.recall))
            groups.append(own.group or system)
        share, error, recall = np.array(traits).reshape(-1, 3)[seat].T
        if any(isinstance(group, str) for group in groups):
            share = share / group_sum(crossed(said.row, numbered(groups)[seat]), share)
        return cls(share, error, recall)

    @property
    def weight(self) -> Floats:
        """An answer weighs the logarithm of how seldom its system errs."""
        return -np.log(self.error) * self.share


class Terms:
    """Columns over a table's rows, by name."""

    def __init__(self, options: Options) -> None:
        self.options = options

    def of(self, voices: Voices) -> dict[str, Floats]:
        answered, terms = self.options.answered, dict[str, Floats]()
        for rows, part in ((answered, self._answered), (~answered, self._found)):
            if rows.any():
                terms |= {name: column * rows for name, column in part(voices).items()}
        if any(known := [one.known_id is not None for one in self.options.candidates]):
            terms["known value"] = self.options.padded(known)
        return terms

    def _answered(self, voices: Voices) -> dict[str, Floats]:
        """Fields and items. Errors are not independent, so evidence grows as the root of weight."""
        options, said, weight = self.options, self.options.opinions, voices.weight
        unknown, whole = options.kind == Kind.UNKNOWN, options.total(weight)
        backing = options.total(weight * (said.backs + _OWN_SCORE * said.score))
        none, voters = options.total(weight * ~said.fills), np.bincount(said.row)
        doubt = (1 - 1 / voters) / np.sqrt(whole)  # Among few systems, an omission says less.
        return {
            "value": 1.0 * ~unknown,
            "unknown value": 1.0 * unknown,
            "backing": backing / np.sqrt(whole),
            "backing of near values": self.from_near(backing) / np.sqrt(whole),
            "votes for none": none * doubt,
            "explicit nulls": options.total(weight * said.denies) * doubt,
            "text from every system": self._worded() * (none == 0) * (voters > 1),
            "not in the text": self.out_of_text,
        }

    def _found(self, voices: Voices) -> dict[str, Floats]:
        """Spans, triples and elements.

        Spans count systems alike, since their agreement says little of which is right. Elsewhere
        a system that finds little of what the others agree on counts as a small part of a voter.
        """
        options, said = self.options, self.options.opinions
        recall = np.where(options.kind[said.row] == Kind.SPAN, 1, voices.recall)
        weight = voices.share * recall / group_max(said.row, recall)
        whole = options.total(weight)
        share = np.maximum(options.total(weight * said.backs) / whole, 1e-3)
        rival = (said.fills | options.backs_for(*options.overlaps)) & ~said.backs
        elsewhere = options.backs_in(options.value) & ~said.backs
        return {
            "found": np.ones(len(options)),
            "share of the votes": np.log(share),
            "few voters": 1 / np.maximum(whole, 1),
            "votes for a rival": options.total(weight * rival) / whole,
            "votes for another mention": options.total(weight * elsewhere) / whole,
        }

    def from_near(self, amounts: Floats) -> Floats:
        """What each value gets of the amounts of its field's other values."""
        row, other, support = self._near
        return np.bincount(row, support * amounts[other], len(amounts)).astype(float)

    @cached_property
    def out_of_text(self) -> Floats:
        """1 for a value that the text lacks, though it has a rival."""
        options = self.options
        in_text = options.padded([float(c.in_text) for c in options.candidates])
        return np.where(
            options.kind == Kind.VALUE, group_max(options.decision, in_text) - in_text, 0
        )

    @cached_property
    def _near(self) -> tuple[Ints, Ints, Floats]:
        options, fields = self.options, defaultdict(list)
        contested = np.bincount(options.decision)[options.decision] > 2
        for row in np.flatnonzero(contested & (options.kind == Kind.VALUE)).tolist():
            fields[options.decision[row]].append(row)
        pairs = []
        for rows in fields.values():
            rows = sorted(rows, key=lambda r: -len(options.candidates[r].systems))[:_MOST_COMPARED]
            rivals = [options.candidates[row] for row in rows]
            labels = options.tallies[options.document[rows[0]]].labels.get(rivals[0].attribute)
            support = support_among(rivals, labels)
            pairs += [(rows[i], rows[j], support[i, j]) for i, j in np.argwhere(support) if i != j]
        row, other, support = np.array(pairs).reshape(-1, 3).T
        return row.astype(np.int64), other.astype(np.int64), support

    def _worded(self) -> Floats:
        """1 for the options of a text field. Its values may all differ, and yet be one answer."""
        options = self.options
        return group_max(
            options.decision, options.padded([c.type == "text" for c in options.candidates])
        )


def prior_scores(terms: dict[str, Floats], rows: int) -> Floats:
    priors = PRIORS | _SET_BY_HAND
    return sum((priors[name] * column for name, column in terms.items()), np.zeros(rows))
