"""Which model versions are kept."""

from veriroute.core.training.card import Card
from veriroute.storage.models import Loaded, Models


def prune(models: Models, keep: int) -> None:
    """Keep the newest versions, and the last fusions that were live, each with its last rates.

    Refreshed rates make many versions of one fusion, and must not push the others out.
    """
    cards, stored = Loaded(models, Card.from_files), models.versions()
    if len(stored) <= keep:
        return
    fusions: dict[int, int] = {}
    for version in filter(models.is_intact, reversed(models.promotions())):
        if len(fusions) == keep:
            break
        fusions.setdefault(cards[version].fusion_of(version), version)
    newest = stored[-keep:]
    bases = [cards[version].fusion_of(version) for version in filter(models.is_intact, newest)]
    models.remove(set(stored).difference(fusions, fusions.values(), newest, bases))
