"""A challenger goes live only if it is no worse than the live model on held-out documents."""

from dataclasses import dataclass, replace

import msgspec

from veriroute.core.training.bundle import Bundle
from veriroute.core.training.card import Card
from veriroute.core.training.comparison import compare_fairly
from veriroute.core.training.fit import Training
from veriroute.storage.models import Models

_NOTICEABLE = 0.001


@dataclass(frozen=True)
class ContestResult:
    version: int
    promoted: bool
    card: Card


def challenge(training: Training, models: Models, *, force: bool = False) -> ContestResult:
    """Fit and store a challenger. If it loses, the agents' rates still move on without it."""
    live = models.live()
    incumbent, challenger = Bundle.from_files(models.open(live)), training.fit()
    if force:
        return _enter(challenger, models, True, note="promoted by hand")
    # It starts from the untrained model, and moves only as far as held-out labels carry.
    if not live:
        return _enter(challenger, models, True, note="the first model")
    given = (training.examples, training.features, training.settings)
    result, (before, after) = compare_fairly([incumbent, challenger], *given)
    wins = result.no_worse
    note = f"{'no worse' if wins else 'worse'} than model {live}"
    if not result.labels:
        note = f"model {live} was trained on other votes"
    if not training.settings.trusted.issuperset(incumbent.card.trusted):
        wins, note = True, f"model {live} learned from an agent that is no longer trusted"
    if incumbent.card.settings != challenger.card.settings:
        wins, note = True, "the settings changed"
        if before is not None and after is not None and before - after > _NOTICEABLE:
            note += f", which costs {100 * (before - after):.1f} F1 against model {live}"
    outcome = _enter(challenger, models, wins, note=note, rival=live, comparison=result)
    if not outcome.promoted:
        refresh_rates(training, models)
    return outcome


def refresh_rates(training: Training, models: Models) -> None:
    """Promote the live fusion with the agents measured anew, if that changes anything."""
    live = models.live()
    incumbent = Bundle.from_files(models.open(live))
    priors = incumbent.honest_priors(training.examples, training.features, training.settings)
    refreshed = training.with_fresh_rates(incumbent, priors)
    if refreshed.scorer.rates != incumbent.scorer.rates:
        fusion = incumbent.card.fusion_of(live)
        note = f"model {fusion} with the agents measured again"
        _enter(refreshed, models, True, note=note, fusion=fusion, rival=None, comparison=None)


def _enter(bundle: Bundle, models: Models, promote: bool, **remarks: object) -> ContestResult:
    card = msgspec.structs.replace(bundle.card, **remarks)
    version = models.save(replace(bundle, card=card).to_files())
    if promote:
        models.promote(version)
    return ContestResult(version, promote, card)
