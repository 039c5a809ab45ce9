"""Small messages and settings, with defaults for whatever a test does not care about."""

from itertools import count

from veriroute.messages.answers import SAYS_OF_A_VALUE, Answer, Remark, Shown
from veriroute.messages.candidates import Candidate, Scored, Tally
from veriroute.messages.evidence import Evidence
from veriroute.messages.rates import Rates
from veriroute.settings import Settings

_NUMBERS = count(1)


def settings_with(**sections):
    return Settings(**{"scorer": {"encoder": "none"}, **sections})


def trusting(agent):
    return settings_with(agents={agent: {"trusted": True}})


def candidate(name, start=None, end=None, attribute="depth", systems=("a",), value=None):
    return Candidate(
        id=name,
        attribute=attribute,
        value=value or name,
        start=start,
        end=end,
        systems=list(systems),
    )


def said(agent, verdict, about="c0", **more):
    return Evidence(
        **{
            "candidate": about,
            "agent": agent,
            "verdict": verdict,
            "task": f"{agent}/{about}",
            **more,
        }
    )


def answered(agent, verdict, value="c0", attribute="depth", doc_id="d", audit=None, **more):
    """The answer to a yes-or-no task. Each call revises the earlier ones on that task."""
    shown = Shown(attribute=attribute, value=value)
    remark = Remark(about=shown, says=SAYS_OF_A_VALUE[verdict], audit=audit)
    own = {"id": f"{agent}/{value}", "source": "task", "revision": "r", "number": next(_NUMBERS)}
    return Answer(doc_id=doc_id, agent=agent, remarks=[remark], **own | more)


def scored(priors, candidates=None, gold=None, rates=None, doc_id="d", **more):
    """`rates` gives each untrusted agent's chance of a true and of a false "yes"."""
    candidates = candidates or [candidate(f"c{index}") for index in range(len(priors))]
    return Scored(
        **{
            "doc_id": doc_id,
            "tally": Tally(
                doc_id=doc_id, revision="r", voters=["a"], candidates=candidates, gold=gold
            ),
            "priors": list(priors),
            "threshold": 0.5,
            "calibrated": True,
            "model": 0,
            "rates": {
                agent: Rates(true_yes=[true] * len(priors), false_yes=[false] * len(priors))
                for agent, (true, false) in (rates or {}).items()
            },
            **more,
        }
    )
