"""Fits an agent's record. Known truth is seldom a random sample, and the fit allows for that.

Picking candidates by their truth, or by the agent's answer, leaves the odds ratio between the two
as it is, so any truth can show skill. Only fair truth shows the agent's bias to yes or no.
"""

from collections.abc import Sequence

import numpy as np
from scipy import sparse
from scipy.special import bdtr, logsumexp, softmax

from veriroute.core.arrays import Floats
from veriroute.core.logistic import fit_logistic, log_loss, log_odds
from veriroute.core.reliability.answers import Answered, Answers, credit
from veriroute.core.reliability.people import fit_people, fit_shared_errors, regulars_among
from veriroute.core.reliability.record import UNMEASURED, TrackRecord, split_yes
from veriroute.core.reliability.weighing import answer_weights, repetition

_SKILLS = np.linspace(0, 9, 46)  # 4.4 is 90% accuracy, and 9 is 99%
_SKILL_SPREADS = (0.1, 0.3, 0.6, 1.2)  # how far attributes may differ from the agent's overall
_SCORE_WEIGHTS = np.linspace(0, 12, 61)
_PROVEN = 0.95
_WORTH_ASKING = 0.25  # true_yes - false_yes of an agent that is right 5 times in 8
_RULED_OUT = 0.05
_FEWEST_ANSWERS = 30  # fewer can all be alike by chance, which looks like a habit
_RECALIBRATION_SPREADS = np.array([4.0, 0.5])
_ENOUGH_FAIR = 0.5  # of credit
_RECENT = 12
_SUSPICIOUS = 0.02


def fit_record(answered: Sequence[Answered]) -> TrackRecord:
    usable = [one for one in answered if one.fair]
    picked = [one for one in answered if not one.fair]
    lean_credit = credit(np.array([one.truth for one in usable]))
    if lean_credit < _ENOUGH_FAIR and picked and not _look_like_corrections(Answers.of(picked)):
        usable, lean_credit = list(answered), 0.0
    if not usable:
        return UNMEASURED
    answers = Answers.of(usable)
    record = _habit(answers)
    record.lean_credit = round(lean_credit, 3)
    record.skill_credit = round(min(credit(answers.truth), credit(answers.yes_shares)), 3)
    _measure_skill(record, answers)
    _weigh_scores(record, answers)
    if record.skill:
        record.people = fit_people(record, answers)
        record.regulars = regulars_among(record.people, answers)
        record.shared_errors = fit_shared_errors(record, answers)
    # Probation brings probes, which soon show whether the agent has changed.
    record.probation |= _has_slipped(answers)
    return record


def _has_slipped(answers: Answers) -> bool:
    """Whether its latest tasks went worse than its earlier ones can explain."""
    tasks = [row for row, item in enumerate(answers.items) if item.task]
    tasks.sort(key=lambda row: answers.items[row].at)
    right = (answers.said_yes == answers.truth[answers.question])[tasks]
    before, lately = right[:-_RECENT], right[-_RECENT:]
    usual = (before.sum() + 1) / (len(before) + 2)
    return len(before) >= _RECENT and bool(bdtr(lately.sum(), _RECENT, usual) < _SUSPICIOUS)


def _look_like_corrections(answers: Answers) -> bool:
    """People put right what is wrong and pass over the rest, which makes any agent look bad."""
    return bool((answers.truth - answers.truth.mean()) @ answers.yes_shares < 0)


def _habit(answers: Answers) -> TrackRecord:
    names, membership = _attributes(answers)
    cues, claimed = answers.questions.cues(), log_odds(answers.questions.priors)
    spread = np.r_[np.full(cues.shape[1], 4.0), np.full(len(names), 0.5)]
    inputs = sparse.hstack([sparse.csr_array(cues), membership], format="csr")
    weights = fit_logistic(inputs, answers.yes_shares, spread).round(4).tolist()
    line = np.column_stack([np.ones(len(claimed)), claimed])
    intercept, tilt = fit_logistic(line, answers.truth, _RECALIBRATION_SPREADS, claimed)
    return TrackRecord(
        habit=weights[: cues.shape[1]],
        habit_by_attribute=dict(zip(names, weights[cues.shape[1] :], strict=True)),
        recalibration=(round(float(intercept), 4), round(float(1 + tilt), 4)),
        answers=len(answers.items),
    )


def _attributes(answers: Answers) -> tuple[list[str], sparse.csr_array]:
    names, groups = np.unique(answers.questions.attributes, return_inverse=True)
    return names.tolist(), sparse.eye_array(len(names), format="csr")[groups]


def _measure_skill(record: TrackRecord, answers: Answers) -> None:
    names, membership = _attributes(answers)
    yes, priors = record.yes_chances(answers.questions), record.true_chances(answers.questions)
    doubt, fits, measured = priors * (1 - priors) + 1e-6, [], []
    for skill in _SKILLS:
        true_yes, false_yes = split_yes(yes, priors, skill)
        fits.append(membership.T @ -_losses(record, answers, true_yes, false_yes))
        measured.append(np.average(true_yes - false_yes, weights=doubt))
    belief, skills = _believe_skill(np.column_stack(fits))

    unbiased = np.tanh(_SKILLS / 4)
    margins = unbiased + record.lean_credit * (np.array(measured) - unbiased)
    proven = 1 - belief[0] >= _PROVEN
    promising = belief[margins >= _WORTH_ASKING].sum() > _RULED_OUT
    record.probation = bool(not proven and (promising or len(priors) < _FEWEST_ANSWERS))
    if proven or record.probation:
        record.skill = round(float(belief @ _SKILLS), 3)
        record.skill_by_attribute = dict(zip(names, skills.round(3).tolist(), strict=True))
    else:
        record.skill_credit = 1.0
    if record.probation and not record.lean_credit:
        record.skill_credit = 0.0  # picked truth counts only where it settles the matter


def _losses(
    record: TrackRecord,
    answers: Answers,
    true_yes: Floats,
    false_yes: Floats,
    from_scores: Floats | float = 0.0,
) -> Floats:
    """By candidate, how badly its answers predict its truth at these rates."""
    rows, before = answers.question, log_odds(record.true_chances(answers.questions))
    weights = answer_weights(answers.said_yes, true_yes[rows], false_yes[rows]) + from_scores
    if record.lean_credit:
        return answers.means(log_loss(before[rows] + weights, answers.truth[rows]))
    # Truth is often sought where people disagree. Each of them then looks like a guesser.
    people = np.bincount(rows).astype(float)
    pooled = np.bincount(rows, weights) / repetition(people, people, record.shared_errors)
    return log_loss(before + pooled, answers.truth)


def _believe_skill(fits: Floats) -> tuple[Floats, Floats]:
    """The posterior of the overall skill, and each attribute's expected skill.

    `fits[attribute, skill]` is a log likelihood. Beforehand it is even odds that the agent has no
    skill anywhere; otherwise each attribute's skill is normal around the overall one.
    """
    overall = _SKILLS[1:]
    near = -0.5 * ((_SKILLS - overall[:, None]) / np.reshape(_SKILL_SPREADS, (-1, 1, 1))) ** 2
    near -= logsumexp(near, axis=-1, keepdims=True)
    joint = near[:, :, None, :] + fits  # spread, overall skill, attribute, attribute's skill
    skilled = logsumexp(joint, axis=-1).sum(axis=-1) - 0.5 * (overall / 4) ** 2
    skilled -= logsumexp(-0.5 * (overall / 4) ** 2) + np.log(len(_SKILL_SPREADS))
    posterior = softmax(np.r_[fits[:, 0].sum(), skilled.ravel()])
    weights = posterior[1:].reshape(skilled.shape)
    skills = np.einsum("so,soa->a", weights, softmax(joint, axis=-1) @ _SKILLS)
    return np.r_[posterior[0], weights.sum(axis=0)], skills


def _weigh_scores(record: TrackRecord, answers: Answers) -> None:
    """Set what a score adds to its verdict: nothing, until that is proven."""
    scores = np.array([item.score for item in answers.items], dtype=float)
    given, said_yes = ~np.isnan(scores), answers.said_yes
    if not given.any():
        return
    if (given & said_yes).any():
        record.usual_yes_score = round(float(scores[given & said_yes].mean()), 4)
    if (given & ~said_yes).any():
        record.usual_no_score = round(float(scores[given & ~said_yes].mean()), 4)
    usual = np.where(said_yes, record.usual_yes_score, record.usual_no_score)
    surplus = np.nan_to_num(scores - usual)
    rates = record.measured(answers.questions)
    fits = np.array([-_losses(record, answers, *rates, w * surplus).sum() for w in _SCORE_WEIGHTS])
    fits[1:] -= np.log(len(_SCORE_WEIGHTS) - 1)
    belief = softmax(fits)
    if 1 - belief[0] >= _PROVEN:
        record.score_weight = round(float(belief @ _SCORE_WEIGHTS), 3)
