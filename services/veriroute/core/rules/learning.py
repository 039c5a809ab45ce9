"""What a sample of documents shows of rules. It takes the votes alone, so it needs no labels."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import compress

import numpy as np
from msgspec.structs import asdict, replace

from veriroute.core.belief.decisions import Decisions, Joint
from veriroute.core.fusion.model import Ensemble
from veriroute.core.profile.coverage import profiles_of
from veriroute.core.rules.cases import has_rules
from veriroute.core.rules.grid import Grid
from veriroute.core.rules.rates import learn_rules
from veriroute.core.rules.suggestions import suggested_rules
from veriroute.core.rules.weighing import Weighing
from veriroute.core.values.reading import AMOUNTS
from veriroute.messages.candidates import Scored, Tally
from veriroute.messages.profile import Profile, RuleProfile, SystemProfile
from veriroute.settings import Settings
from veriroute.settings.expressions import parse_rule


def rules_in(
    tallies: Sequence[Tally], systems: Mapping[str, SystemProfile], settings: Settings
) -> dict[str, RuleProfile]:
    """The weight of each rule and checksum."""
    ruled = [
        replace(tally, systems=profiles_of(tally.voters, systems, settings))
        for tally in tallies
        if has_rules(settings, tally.attributes)
    ]
    weighings = (
        Weighing(one, settings, own, joint) for one, own, joint in _decided(ruled, settings)
    )
    return learn_rules(case for weighing in weighings for case in weighing.cases())


def suggestions_for(
    tallies: Iterable[Tally], profile: Profile, settings: Settings
) -> dict[str, float]:
    """Suggests rules that the fused values keep, on attributes that no rule relates yet."""
    if sum(own.type in AMOUNTS for own in profile.attributes.values()) < 2:
        return {}
    grids = [
        Grid.of(list(compress(scored.tally.candidates, decisions.accepted(joint, 0.5, False))))
        for scored, decisions, joint in _decided(list(tallies), settings)
    ]
    texts = (rule for rule in settings.documents.rules if isinstance(rule, str))
    return dict(suggested_rules(grids, [set(parse_rule(text).attributes) for text in texts]))


def _decided(
    tallies: Sequence[Tally], settings: Settings
) -> Iterator[tuple[Scored, Decisions, Joint]]:
    tallies = list(filter(Decisions.any_in, tallies))
    for fused in Ensemble().fuse(tallies, settings) if tallies else ():
        decisions, priors = Decisions(scored := Scored(**asdict(fused))), np.array(fused.priors)
        yield scored, decisions, decisions.joint(priors, np.zeros(len(priors), dtype=bool), {})
