"""Where the quality comes from and where it is lost (the ensemble paper's tables 3 to 5)."""

from collections.abc import Sequence
from dataclasses import dataclass

from veriroute.core.arrays import numbered
from veriroute.evaluation.fusion import Fusion
from veriroute.evaluation.scores import Score


@dataclass(frozen=True)
class Breakdown:
    """A category or an attribute. `union` is the recall of all systems together."""

    name: str
    gold: int
    union: float
    methods: dict[str, Score]

    @property
    def lost(self) -> float:
        """The share of gold that some system found and `auto` rejected."""
        return self.union - self.methods["auto"].recall


def by_category(fusion: Fusion) -> list[Breakdown]:
    categories = [example.tally.category for example in fusion.key.examples]
    return parts(fusion, [categories[document] for document in fusion.key.document])


def by_attribute(fusion: Fusion) -> list[Breakdown]:
    return parts(fusion, [value.attribute for value in fusion.key.values])


def parts(fusion: Fusion, labels: Sequence[str]) -> list[Breakdown]:
    """The scores of the key's rows with each label, the part with most gold first."""
    key, names, group = fusion.key, list(dict.fromkeys(labels)), numbered(labels)
    union = key.counts(key.truth, group, len(names))
    counts = {m: key.counts(one.accepted, group, len(names)) for m, one in fusion.outcomes.items()}
    found = (
        Breakdown(
            name,
            gold=int(union[number, 2]),
            union=Score.of(*union[number]).recall,
            methods={method: Score.of(*own[number]) for method, own in counts.items()},
        )
        for number, name in enumerate(names)
    )
    return sorted(found, key=lambda part: (-part.gold, part.name))
