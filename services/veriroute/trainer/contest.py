"""A challenger goes live only if it is no worse than the live model on held-out documents."""

from dataclasses import dataclass, replace

import msgspec

from veriroute.core.training.bundle import Bundle
from veriroute.core.training.card import Card
from veriroute.core.training.comparison import compare
from veriroute.core.training.fit import Training
from veriroute.storage.models import Models


@dataclass(frozen=True)
class ContestResult:
    version: int
    promoted: bool
    card: Card


def challenge(training: Training, models: Models, *, force: bool = False) -> ContestResult:
    """Fit and store a challenger. If it loses, the agents' rates still move on without it."""
    live = models.live()
    incumbent, challenger = Bundle.from_files(models.open(live)), training.fit()
    given = (training.examples, training.features, training.settings)
    if force:
        return _enter(challenger, models, True, note="promoted by hand")
    if not live and any(example.complete for example in training.examples):
        return _enter(challenger, models, True, note="the first model")
    if live and incumbent.card.settings != challenger.card.settings:
        return _enter(challenger, models, True, note="the settings changed")
    priors = incumbent.honest_priors(*given)
    result = compare(training.examples, priors, challenger.honest_priors(*given))
    note = f"{'no worse' if result.no_worse else 'worse'} than model {live}"
    outcome = _enter(challenger, models, result.no_worse, note=note, rival=live, comparison=result)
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
        note = f"model {live} with the agents measured again"
        _enter(refreshed, models, True, note=note, rival=None, comparison=None)


def _enter(bundle: Bundle, models: Models, promote: bool, **remarks: object) -> ContestResult:
    card = msgspec.structs.replace(bundle.card, **remarks)
    version = models.save(replace(bundle, card=card).to_files())
    if promote:
        models.promote(version)
    return ContestResult(version, promote, card)
